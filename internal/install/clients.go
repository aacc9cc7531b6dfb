package install

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"drawbridge/internal/fault"
	"drawbridge/internal/home"
	"drawbridge/internal/text/configfile"
)

// name is that of the server's entry, and of the skill's folder.
const name = "drawbridge"

// patience is how many seconds a client should wait for a call, which may be
// waiting for the person to read a diff.
const patience = 1800

// A client is a program that starts MCP servers.
type client struct {
	name, title string
	programs    []string // on PATH, a sign that it is installed
	format      configfile.Format
	table       string // the dotted path to its servers
	user        func(machine) places
	project     places // relative to the project; empty if it reads nothing there

	kind      string  // the entry's "type", where it needs one
	argv      bool    // whether "command" holds the arguments too
	envKey    string  // "env" unless set
	noProject bool    // whether it starts servers away from any project
	settings  []field // added to an entry that lacks them
	byHand    string  // what to do about a file that cannot be parsed
}

// places are where a client looks, in one scope.
type places struct {
	files  []string // its settings, best first; the last is made if none exists
	skills string   // empty if it reads no skills from disk
	signs  []string // any one of these shows that it is installed
}

func files(names ...string) []string { return names }

// within is the places of a client that keeps all in one folder.
func within(dir, file, skills string) places {
	return places{files(filepath.Join(dir, file)), skills, files(dir)}
}

const sharedSkills = ".agents/skills"

func clients() []client {
	return []client{
		{
			name: "claude", title: "Claude Code", programs: files("claude"), format: configfile.JSON, table: "mcpServers", kind: "stdio",
			project: places{files: files(".mcp.json"), skills: ".claude/skills"},
			user: func(m machine) places {
				dir, file := m.dir("CLAUDE_CONFIG_DIR", ".claude"), filepath.Join(m.dir("CLAUDE_CONFIG_DIR"), ".claude.json")
				return places{files(file), filepath.Join(dir, "skills"), files(dir, file)}
			},
		},
		{
			name: "claude-desktop", title: "Claude Desktop", format: configfile.JSON, table: "mcpServers", noProject: true,
			user: func(m machine) places {
				dir := filepath.Join(m.appConfig(), "Claude")
				// Windows redirects the roaming folder of the Store's build.
				if store := filepath.Join(m.localAppData(), "Packages/Claude_pzs8sxrjxfjjc/LocalCache/Roaming/Claude"); m.os == "windows" && exists(store) {
					dir = store
				}
				return within(dir, "claude_desktop_config.json", "")
			},
		},
		{
			name: "codex", title: "Codex", programs: files("codex"), format: configfile.TOML, table: "mcp_servers",
			settings: []field{
				set("tool_timeout_sec", patience),
				// Codex withholds these from a server unless it is told otherwise.
				set("env_vars", []string{
					home.Env, "CODEX_HOME", "CLAUDE_CONFIG_DIR", "XDG_CONFIG_HOME", "XDG_DATA_HOME",
					"DRAWBRIDGE_HUB_URL", "DRAWBRIDGE_HUB_POSTGRES_URL_FILE", "DRAWBRIDGE_HUB_REDIS_URL_FILE",
				}),
			},
			project: places{files: files(".codex/config.toml"), skills: sharedSkills},
			user: func(m machine) places {
				return within(m.dir("CODEX_HOME", ".codex"), "config.toml", m.path(sharedSkills))
			},
		},
		{
			name: "gemini", title: "Gemini CLI", programs: files("gemini"), format: configfile.JSONC, table: "mcpServers",
			settings: []field{set("timeout", patience*1000)},
			project:  places{files: files(".gemini/settings.json"), skills: sharedSkills},
			user: func(m machine) places {
				// The folder alone is no sign, since Antigravity uses it too.
				root := m.dir("GEMINI_CLI_HOME")
				file := filepath.Join(root, ".gemini/settings.json")
				return places{files(file), filepath.Join(root, sharedSkills), files(file)}
			},
		},
		{
			name: "antigravity", title: "Antigravity", programs: files("agy", "antigravity"), format: configfile.JSON, table: "mcpServers",
			project: places{files: files(".agents/mcp_config.json"), skills: sharedSkills},
			user: func(m machine) places {
				dir, older, cli := m.path(".gemini/config"), m.path(".gemini/antigravity"), m.path(".gemini/antigravity-cli")
				if !exists(dir) && !exists(cli) && exists(older) {
					dir = older
				}
				return places{files(filepath.Join(dir, "mcp_config.json")), filepath.Join(dir, "skills"), files(dir, cli)}
			},
		},
		{
			name: "cursor", title: "Cursor", programs: files("cursor", "cursor-agent"), format: configfile.JSONC, table: "mcpServers", kind: "stdio",
			project: places{files: files(".cursor/mcp.json"), skills: ".cursor/skills"},
			user:    func(m machine) places { return within(m.path(".cursor"), "mcp.json", m.path(".cursor/skills")) },
		},
		{
			name: "vscode", title: "VS Code", programs: files("code"), format: configfile.JSONC, table: "servers", kind: "stdio",
			project: places{files: files(".vscode/mcp.json"), skills: ".github/skills"},
			user: func(m machine) places {
				dir := filepath.Join(cmp.Or(m.variable("VSCODE_APPDATA"), m.appConfig()), "Code")
				if portable := m.variable("VSCODE_PORTABLE"); portable != "" {
					dir = filepath.Join(portable, "user-data")
				}
				return within(dir, "User/mcp.json", m.path(".copilot/skills"))
			},
		},
		{
			name: "opencode", title: "opencode", programs: files("opencode"), format: configfile.JSONC, table: "mcp",
			kind: "local", argv: true, envKey: "environment", settings: []field{set("timeout", patience*1000)},
			project: places{files: files("opencode.jsonc", "opencode.json"), skills: sharedSkills},
			user: func(m machine) places {
				dir := filepath.Join(m.dir("XDG_CONFIG_HOME", ".config"), "opencode")
				return places{files(filepath.Join(dir, "opencode.jsonc"), filepath.Join(dir, "opencode.json")), m.path(sharedSkills), files(dir)}
			},
		},
		{
			name: "zed", title: "Zed", programs: files("zeditor"), format: configfile.JSONC, table: "context_servers",
			settings: []field{set("timeout", patience)},
			project:  places{files: files(".zed/settings.json"), skills: sharedSkills},
			user: func(m machine) places {
				dir := filepath.Join(m.appConfig(), "zed")
				switch m.os {
				case "darwin":
					dir = m.path(".config/zed")
				case "windows":
					dir = filepath.Join(m.appConfig(), "Zed")
				}
				return within(dir, "settings.json", m.path(sharedSkills))
			},
		},
		{
			name: "openclaw", title: "OpenClaw", programs: files("openclaw"), format: configfile.JSONC, table: "mcp.servers", noProject: true,
			settings: []field{set("requestTimeoutMs", patience*1000)},
			byHand:   "if it is JSON5, with bare keys or single quotes, add the server with `openclaw mcp set`",
			user: func(m machine) places {
				dir := cmp.Or(m.variable("OPENCLAW_STATE_DIR"), filepath.Join(m.dir("OPENCLAW_HOME"), ".openclaw"))
				file := cmp.Or(m.variable("OPENCLAW_CONFIG_PATH"), filepath.Join(dir, "openclaw.json"))
				return places{files(file), filepath.Join(dir, "skills"), files(dir, file)}
			},
		},
		{
			name: "hermes", title: "Hermes", programs: files("hermes"), format: configfile.YAML, table: "mcp_servers", noProject: true,
			settings: []field{set("timeout", patience), set("elicitation.timeout", patience)},
			user: func(m machine) places {
				dir := m.path(".hermes")
				if m.os == "windows" {
					dir = filepath.Join(m.localAppData(), "hermes")
				}
				dir = cmp.Or(m.variable("HERMES_HOME"), dir)
				return within(dir, "config.yaml", filepath.Join(dir, "skills"))
			},
		},
	}
}

// Clients lists the names that [Options] takes.
func Clients() []string {
	var names []string
	for _, c := range clients() {
		names = append(names, c.name)
	}
	return names
}

// CheckClients refuses a name that is not a client's.
func CheckClients(names []string) error {
	for _, name := range names {
		if _, ok := clientNamed(name); !ok {
			return fault.New(fault.InvalidInput, "there is no client named %q", name).Then("choose from %s", strings.Join(Clients(), ", "))
		}
	}
	return nil
}

// clientNamed also knows a client by its title and its programs, such as
// claude-code and agy.
func clientNamed(name string) (client, bool) {
	name = strings.ReplaceAll(strings.ToLower(strings.TrimSpace(name)), " ", "-")
	for _, c := range clients() {
		if name == c.name || name == strings.ReplaceAll(strings.ToLower(c.title), " ", "-") || slices.Contains(c.programs, name) {
			return c, true
		}
	}
	return client{}, false
}

func (c client) among(names []string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		named, _ := clientNamed(name)
		return named.name == c.name
	})
}

// places returns where c looks for the user, or for a project if one is given.
func (c client) places(m machine, project string) places {
	if project == "" {
		return c.user(m)
	}
	var p places
	for _, file := range c.project.files {
		p.files = append(p.files, filepath.Join(project, file))
	}
	if c.project.skills != "" {
		p.skills = filepath.Join(project, c.project.skills)
	}
	return p
}

// settingsFile picks the file that has the entry, else the best that exists.
func (c client) settingsFile(p places, project string) string {
	best := slices.IndexFunc(p.files, exists)
	if best < 0 || best == len(p.files)-1 {
		return p.files[len(p.files)-1]
	}
	for _, path := range p.files[best:] {
		if e, err := c.entryAt(path, project); err != nil && path == p.files[best] || e != nil {
			return path
		}
	}
	return p.files[best]
}
