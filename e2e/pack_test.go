//go:build linux

package e2e

import (
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"drawbridge/internal/testkit"
	"drawbridge/internal/testkit/vendorcli"
)

// bundlingPlugin starts a program of its own, which in turn starts drawbridge.
var bundlingPlugin = map[string]string{
	"plugin.json": `{"$schema": "https://agent-plugins.org/schemas/1.0.0/plugin.schema.json",
		"name": "acme.notes", "version": "1.0.0", "description": "Notes.", "author": {"name": "Test"}}`,
	"mcp.json": `{"$schema": "https://agent-plugins.org/schemas/1.0.0/mcp.schema.json", "mcpServers": {
		"local": {"type": "stdio", "command": "./bin/serve", "args": ["${PLUGIN_ROOT}/lib/café.sh"]}}}`,
	"bin/serve":             "#!/bin/sh\n. \"$1\"\n",
	"lib/café.sh":           "test -d \"$PLUGIN_ROOT/skills\" && exec drawbridge mcp --no-project\n",
	"skills/notes/SKILL.md": "---\nname: notes\ndescription: Keeps a ledger of notes.\n---\nWrite it down.\n",
}

func TestBuildsAreTheSameWhateverTheFolderUmaskAndTimeZone(t *testing.T) {
	program := testkit.Binary(t)
	build := func(folder, umask, zone string) map[string]string {
		dir := filepath.Join(t.TempDir(), folder)
		cmd := exec.Command("sh", "-ec", `umask $1; cp -R "$2" "$3"; rm -rf "$3/.git"; "$0" pack build "$3"`, program, umask, testkit.Repo(t, bundlingPlugin), dir)
		cmd.Env = []string{"PATH=/usr/bin:/bin", "HOME=" + t.TempDir(), "TZ=" + zone}
		if output, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, output)
		}
		files := map[string]string{}
		testkit.Must(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() {
				data, err := os.ReadFile(filepath.Join(dir, name))
				files[name] = string(data)
				return err
			}
			return err
		}))
		return files
	}
	first := build("a", "022", "UTC")
	wantText(t, "the manifest", first["artifacts/v1.0.0/install-manifest.v1.json"], `"mode": "0755"`)
	if !maps.Equal(first, build("dé jà", "077", "Asia/Kathmandu")) || !maps.Equal(first, build("b", "002", "America/St_Johns")) {
		t.Error("the builds differ")
	}
}

// ownPlugin returns what this repository's packages are built from. The paths
// are relative, as the isolated user may not pass through the folders above.
func ownPlugin(t *testing.T) map[string]string {
	t.Helper()
	files := map[string]string{}
	for _, name := range []string{"plugin.json", "mcp.json", "pack.json", "LICENSE", "skills/drawbridge/SKILL.md"} {
		data, err := os.ReadFile("../" + name)
		testkit.Must(t, err)
		files[name] = string(data)
	}
	return files
}

// installPackage uses the client's own commands on a root that has been built.
func installPackage(t *testing.T, w *vendorcli.World, cli *vendorcli.CLI, root, name string) {
	t.Helper()
	id := name + "@" + name
	if cli == vendorcli.Codex {
		testkit.Must(t, w.Command(w.Home, "sed", "-i", "s/^features.plugins = false/features.plugins = true/", ".codex/config.toml").Run())
	}
	for _, args := range map[*vendorcli.CLI][][]string{
		vendorcli.Claude: {
			{"plugin", "validate", root, "--strict"},
			{"plugin", "validate", root + "/packages/claude", "--strict"},
			{"plugin", "marketplace", "add", root},
			{"plugin", "install", id},
		},
		vendorcli.Codex: {{"plugin", "marketplace", "add", root + "/packages/codex"}, {"plugin", "add", id}},
		vendorcli.Gemini: {
			{"extensions", "validate", root + "/packages/gemini"},
			{"extensions", "install", root + "/packages/gemini", "--consent"},
		},
	}[cli] {
		if output, err := w.Command(w.Home, cli.Name, args...).CombinedOutput(); err != nil {
			t.Fatalf("%s %q: %v\n%s", cli.Name, args, err, output)
		}
	}
}

func TestRealCLIsInstallPackagesAndReachTheRightProject(t *testing.T) {
	for _, cli := range []*vendorcli.CLI{vendorcli.Claude, vendorcli.Codex, vendorcli.Gemini} {
		t.Run(cli.Name, func(t *testing.T) {
			vendorcli.Isolated(t, func(t *testing.T, w *vendorcli.World) {
				ours, theirs := testkit.Repo(t, ownPlugin(t)), testkit.Repo(t, bundlingPlugin)
				for name, root := range map[string]string{"drawbridge": ours, "acme-notes": theirs} {
					testkit.Must(t, w.Command(root, "drawbridge", "pack", "build").Run())
					installPackage(t, w, cli, root, name)
				}
				project := testkit.Repo(t, map[string]string{"a.txt": "the right project\n"})
				named := map[string]string{"path": "a.txt", "project_root": project}
				ourServer, theirServer, ourArguments := "drawbridge", "local", map[string]string{"path": "a.txt"}
				skill := "Inspect a project, propose file changes"
				switch cli {
				case vendorcli.Claude:
					ourServer, theirServer = "plugin_drawbridge_drawbridge", "plugin_acme-notes_local"
				case vendorcli.Codex:
					ourArguments, skill = named, "skills/drawbridge/SKILL.md" // it lists no descriptions
				}
				heard := make(chan vendorcli.Request, 8)
				steps := vendorcli.Steps(vendorcli.CallTool(ourServer, "project_read", ourArguments), vendorcli.CallTool(theirServer, "project_read", named))
				w.Script(func(r vendorcli.Request) vendorcli.Step {
					if len(r.Results) == 2 {
						heard <- r
					}
					return steps(r)
				})
				if output, err := w.Headless(cli, project, "Read a.txt.").CombinedOutput(); err != nil || len(heard) == 0 {
					t.Fatalf("%v\n%s", err, output)
				}
				last := <-heard
				wantText(t, "our server's reply", last.Results[0], "the right project")
				wantText(t, "the bundled server's reply", last.Results[1], "the right project")
				wantText(t, "the list of skills", last.Body, skill)
			})
		})
	}
}
