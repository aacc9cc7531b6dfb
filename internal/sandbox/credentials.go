package sandbox

import (
	"cmp"
	"fmt"
	"os"
	"os/user"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"drawbridge/internal/sandbox/jail"
	"drawbridge/internal/secret"
	"drawbridge/internal/sys/git"
	"drawbridge/internal/sys/paths"
	"drawbridge/internal/workspace"
)

// credentialPaths would let a command push, publish, deploy or act as the
// person. They are relative to the home folder.
var credentialPaths = []string{
	// Keys and git hosts.
	".ssh", ".gnupg", ".netrc", ".git-credentials", ".git-credential-cache", ".cache/git/credential",
	".config/git/credentials", ".config/gh", ".config/hub", ".config/glab-cli", ".password-store",
	".local/share/keyrings", ".local/share/kwalletd", ".config/op",
	// Clouds and hosts.
	".aws", ".azure", ".config/gcloud", ".boto", ".s3cfg", ".oci", ".kube", ".docker", ".config/containers/auth.json",
	".config/helm", ".terraform.d/credentials.tfrc.json", ".terraformrc", ".pulumi/credentials.json", ".vault-token",
	".config/doctl", ".config/hcloud", ".config/rclone", ".fly/config.yml", ".vercel", ".local/share/com.vercel.cli",
	".config/netlify", ".wrangler", ".config/.wrangler", ".cloudflared", ".railway/config.json", ".supabase",
	".config/configstore", ".config/stripe", ".pgpass", ".my.cnf",
	// Package registries.
	".npmrc", ".yarnrc.yml", ".pypirc", ".cargo/credentials", ".cargo/credentials.toml", ".gem/credentials",
	".cache/huggingface/token",
	// Browsers.
	".mozilla", ".config/mozilla", ".config/google-chrome", ".config/chromium", ".config/BraveSoftware",
	".config/microsoft-edge", ".config/vivaldi", ".config/opera", ".var/app", "snap/firefox", "snap/chromium",
	// Agents, and Drawbridge's own.
	".claude/.credentials.json", ".codex/auth.json", ".gemini/oauth_creds.json", ".local/share/opencode/auth.json",
	".local/share/opencode/mcp-auth.json", ".gemini/antigravity-cli/antigravity-oauth-token",
	".gemini/jetski-standalone-oauth-token", ".config/github-copilot", ".config/cohesivity", ".config/drawbridge",
	".drawbridge", ".claude.json", ".claude.json.backup", ".claude/.claude.json", ".claude/backups",
	".codex/.credentials.json", ".gemini/gemini-credentials.json", ".gemini/mcp-oauth-tokens.json",
	".gemini/a2a-oauth-tokens.json",
	// Where Windows keeps them, as WSL shows it.
	"AppData/Roaming/GitHub CLI", "AppData/Roaming/gcloud", "AppData/Roaming/Mozilla", "AppData/Local/Google/Chrome",
	"AppData/Local/Microsoft/Edge", "AppData/Roaming/Microsoft/Credentials", "_netrc",
}

// movedBy gives the variable that moves each of these folders out of the home folder.
var movedBy = map[string]string{
	".config/": "XDG_CONFIG_HOME", ".local/share/": "XDG_DATA_HOME",
	".codex/": "CODEX_HOME", ".claude/": "CLAUDE_CONFIG_DIR", ".cargo/": "CARGO_HOME",
}

// credentialPointers are variables that name where credentials are.
var credentialPointers = []string{
	"KUBECONFIG", "GOOGLE_APPLICATION_CREDENTIALS", "CLOUDSDK_CONFIG", "AWS_SHARED_CREDENTIALS_FILE", "AWS_CONFIG_FILE",
	"AWS_WEB_IDENTITY_TOKEN_FILE", "AZURE_CONFIG_DIR", "DOCKER_CONFIG", "GH_CONFIG_DIR", "GNUPGHOME", "NETRC",
	"NPM_CONFIG_USERCONFIG",
}

// withheldVariables are patterns for names, in upper case.
var withheldVariables = []string{
	"*TOKEN", "*TOKEN_*", "*SECRET*", "*PASSWORD*", "*PASSWD*", "*PASSPHRASE*", "*_PASS", "*CREDENTIAL*", "*_KEY",
	"*_KEY_ID", "*APIKEY*", "*_PAT", "*_AUTH", "*ASKPASS", "SSH_AUTH_SOCK", "SSH_AGENT_PID", "GPG_AGENT_INFO",
	"DBUS_SESSION_BUS_ADDRESS", "DOCKER_HOST", "OP_SESSION_*", "BW_SESSION", "TMUX", "CLAUDE_CODE_MESSAGING_*",
	"CLAUDE_PROJECT_DIR", "OLDPWD",
}

// credentials lists the paths where this person's credentials may be.
func (r *Reach) credentials() (places []string) {
	homes := []string{r.userHome}
	// ssh goes by the account's home folder, whatever HOME says.
	if account, err := user.Current(); err == nil && account.HomeDir != r.userHome {
		homes = append(homes, account.HomeDir)
	}
	homes = append(homes, windowsProfiles("/mnt")...)
	if dir := os.Getenv("GEMINI_CLI_HOME"); dir != "" {
		homes = append(homes, dir)
	}
	for _, name := range credentialPaths {
		for _, dir := range homes {
			places = append(places, filepath.Join(dir, name))
		}
		for prefix, variable := range movedBy {
			if rest, ok := strings.CutPrefix(name, prefix); ok && os.Getenv(variable) != "" {
				places = append(places, filepath.Join(os.Getenv(variable), rest))
			}
		}
	}
	for _, variable := range credentialPointers {
		places = append(places, filepath.SplitList(os.Getenv(variable))...)
	}
	return places
}

// windowsProfiles lists the people's folders on the drives that WSL mounts in dir.
func windowsProfiles(dir string) []string {
	profiles, _ := filepath.Glob(filepath.Join(dir, "?", "Users", "*")) // the pattern is sound
	return slices.DeleteFunc(profiles, func(profile string) bool {
		// Each look at a Windows drive is slow, and these are nobody's.
		return slices.Contains([]string{"Public", "Default", "Default User", "All Users"}, filepath.Base(profile))
	})
}

// hidden lists the paths that the command must not read. Between the settings
// hide and expose, the longer path wins, and hide wins a tie.
func (r *Reach) hidden() []string {
	var places []string
	exposed := r.exposed
	// A hidden folder may hold the project, which has to stay in sight.
	top := r.project.Top()
	spared := append([]string{top, cmp.Or(git.OutsideDir(top), top)}, exposed...)
	for _, path := range r.concealed {
		places = append(places, around(path, spared)...)
	}
	for _, path := range r.credentials() {
		// Most are absent, and resolving their links would cost more than this look.
		if _, err := os.Stat(path); err == nil || strings.HasPrefix(path, "~") {
			path = r.expand(path)
			if !paths.AnyHolds(exposed, path) {
				places = append(places, around(path, spared)...)
			}
		}
	}
	hidden := []string{r.project.Home().Path()} // which no setting exposes
	for _, path := range places {
		if !paths.AnyHolds(hidden, path) && !paths.Holds(path, top) && path != os.DevNull {
			hidden = append(hidden, path)
		}
	}
	return hidden
}

// HiddenNames lists the names in the work tree that no view shows.
func (r *Reach) HiddenNames() []string {
	names := []string{workspace.RecordsDir}
	if !slices.Contains(r.config.Sandbox.Expose, workspace.KeysFile) {
		names = append(names, workspace.KeysFile, path.Join(r.project.Sub(), workspace.KeysFile))
	}
	for _, hidden := range r.hidden() {
		if name, inside := paths.Inside(r.project.Top(), hidden); inside {
			names = append(names, name)
		}
	}
	return names
}

// around returns path or, if something exposed lies below it, all else in it.
func around(path string, exposed []string) (rest []string) {
	if !slices.ContainsFunc(exposed, func(e string) bool { return e != path && paths.Holds(path, e) }) {
		return []string{path}
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		return []string{path}
	}
	for _, entry := range entries {
		// A link's target is hidden, or not, in its own place.
		if child := filepath.Join(path, entry.Name()); entry.Type()&os.ModeSymlink == 0 &&
			!slices.Contains(exposed, child) {
			rest = append(rest, around(child, exposed)...)
		}
	}
	return rest
}

// environment is this process's, without tokens and the ways to agents that hold keys.
func (r *Reach) environment() []string {
	env := slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, value, _ := strings.Cut(entry, "=")
		upper := strings.ToUpper(name)
		switch {
		case matchesAny(r.config.Sandbox.ExposeEnv, name), strings.HasSuffix(upper, "PROXY"),
			strings.HasPrefix(name, "GIT_CONFIG_KEY_"):
			return false
		case strings.HasPrefix(name, "GIT_CONFIG_VALUE_"):
			return false // blanked below, as git needs each one that it counts
		}
		return matchesAny(withheldVariables, upper) || slices.Contains(credentialPointers, upper) ||
			slices.Contains(git.LocationVariables, name) || secret.Redact(value) != value
	})
	for i, entry := range env {
		if strings.HasPrefix(entry, "GIT_CONFIG_VALUE_") {
			env[i] = secret.Redact(entry)
		}
	}
	// Signing keys are hidden, and the commits stay in the view anyway.
	n, _ := strconv.Atoi(cmp.Or(os.Getenv("GIT_CONFIG_COUNT"), "0"))
	return jail.SetEnv(env,
		fmt.Sprintf("GIT_CONFIG_KEY_%d=commit.gpgsign", n),
		fmt.Sprintf("GIT_CONFIG_VALUE_%d=false", n),
		fmt.Sprintf("GIT_CONFIG_COUNT=%d", n+1))
}

func matchesAny(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matched, _ := path.Match(pattern, name) // a bad pattern matches nothing
		return matched
	})
}

const npmrcName = ".drawbridge-npmrc"

// filterNpmrc writes the person's hidden npm settings without their sign-ins,
// so that installs still use their registry. It reports whether there were any.
func (r *Reach) filterNpmrc(spec jail.Spec, to string) bool {
	from := r.expand(cmp.Or(os.Getenv("NPM_CONFIG_USERCONFIG"), "~/.npmrc"))
	text, err := os.ReadFile(from)
	if err != nil || !slices.Contains(spec.Hidden, from) {
		return false
	}
	lines := slices.DeleteFunc(strings.Split(string(text), "\n"), func(line string) bool {
		name, _, _ := strings.Cut(strings.ToLower(strings.TrimSpace(line)), "=")
		return strings.Contains(name, "_auth") || strings.Contains(name, "_password") ||
			strings.TrimSpace(name) == "key" ||
			secret.Redact(line) != line
	})
	return os.WriteFile(to, []byte(strings.Join(lines, "\n")), 0o600) == nil
}
