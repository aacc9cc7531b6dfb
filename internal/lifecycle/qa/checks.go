package qa

import (
	"context"
	"encoding/json"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"drawbridge/internal/fault"
	"drawbridge/internal/gate"
	"drawbridge/internal/lifecycle/artifact"
	"drawbridge/internal/project"
	"drawbridge/internal/sandbox/jail"
	"drawbridge/internal/sys/blob"
	"drawbridge/internal/text/textfile"
	"drawbridge/internal/workspace"
)

// A check is a command that the project offers.
type check struct {
	Gate
	argv       []string
	definition string
	// usual checks run unasked. Any other script could be one that deploys, so
	// naming it in qa.json is not enough.
	usual bool
}

func (s *subject) check(g Gate) check {
	if i := slices.IndexFunc(s.checks, func(c check) bool { return c.Script == g.Script }); i >= 0 {
		return s.checks[i]
	}
	return check{}
}

// readFile reads a file as a pending plan, if there is one, would leave it.
func readFile(w *workspace.Workspace, pending *gate.Review, name string) ([]byte, error) {
	if pending != nil {
		if i, changed := pending.Changes.Index(name); changed {
			if _, content := pending.Content(pending.Changes[i]); content != nil {
				return content, nil
			}
			return nil, fs.ErrNotExist
		}
	}
	return artifact.ReadFile(w, name)
}

func (s *subject) findChecks(w *workspace.Workspace, pending *gate.Review) error {
	if _, err := readFile(w, pending, "go.mod"); !artifact.Missing(err) {
		for _, verb := range []string{"vet", "test"} {
			s.checks = append(s.checks,
				check{Gate{ID: "go-" + verb, Script: "go:" + verb}, []string{"go", verb, "./..."}, verb, true})
		}
	}
	data, err := readFile(w, pending, "package.json")
	if artifact.Missing(err) {
		return nil
	} else if err != nil {
		return err
	}
	data = textfile.Decode(data)
	s.cocoFrame = project.IsCocoFrame(data)
	var manifest struct {
		Scripts map[string]json.RawMessage `json:"scripts"`
	}
	if err := json.Unmarshal(data, &manifest); err != nil {
		return artifact.Invalid("package.json", "%v", err)
	}
	usual, manager := []string{"check", "test", "inspect", "build", "test:e2e"}, packageManager(w)
	scripts := slices.Sorted(maps.Keys(manifest.Scripts))
	slices.SortStableFunc(scripts, func(a, b string) int { return slices.Index(usual, a) - slices.Index(usual, b) })
	for _, script := range scripts {
		text := manifest.Scripts[script]
		// npm init writes a test script that only fails.
		if id, err := artifact.Slug(script); err == nil && script[0] != '-' &&
			!strings.Contains(string(text), "Error: no test specified") {
			s.checks = append(s.checks, check{Gate{ID: id, Script: script}, []string{manager, "run", script}, blob.Hash(text), slices.Contains(usual, script)})
		}
	}
	return nil
}

// packageManager looks from the project up to the top of its work tree.
func packageManager(w *workspace.Workspace) string {
	for dir := w.Dir(); ; dir = filepath.Dir(dir) {
		var manifest struct{ PackageManager string }
		if data, err := os.ReadFile(filepath.Join(dir, "package.json")); err == nil &&
			json.Unmarshal(textfile.Decode(data), &manifest) == nil {
			if name, _, _ := strings.Cut(manifest.PackageManager,
				"@"); slices.Contains([]string{"npm", "pnpm", "yarn", "bun"}, name) {
				return name
			}
		}
		for _, lock := range [][2]string{{"pnpm-lock.yaml", "pnpm"}, {"yarn.lock", "yarn"}, {"bun.lock", "bun"}, {"bun.lockb", "bun"}, {"package-lock.json", "npm"}} {
			if exists(dir, lock[0]) {
				return lock[1]
			}
		}
		if len(dir) <= len(w.Top()) {
			return "npm"
		}
	}
}

func exists(dir, name string) bool {
	_, err := os.Stat(filepath.Join(dir, name))
	return err == nil
}

// runUnconfined runs a command as the person would. The supervisor is there to end whatever it leaves running.
func runUnconfined(ctx context.Context, argv []string, dir string, output *os.File) (status int, err error) {
	if _, err := exec.LookPath(argv[0]); err != nil {
		return 0, fault.New(fault.Unavailable, "the project's checks need %s, which is not on PATH", argv[0]).
			Then("install it")
	}
	p, err := jail.Start(jail.Spec{}, jail.Files{nil, output, output})
	if err != nil {
		return 0, err
	}
	defer p.Close()
	// CI keeps test runners from waiting for changes.
	env := append(os.Environ(), "CI=1", "npm_config_update_notifier=false")
	return p.Run(ctx, jail.Command{Argv: argv, Dir: dir, Env: env})
}
