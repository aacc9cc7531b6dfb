//go:build linux

package main

import (
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"drawbridge/internal/backend/credentials"
	"drawbridge/internal/testkit"
	"drawbridge/internal/testkit/pgtest"
	"drawbridge/internal/testkit/vendorcli"
)

// An isolated test cannot compile, so this binary is also the app.
func TestMain(m *testing.M) {
	if filepath.Base(os.Args[0]) == "notes" {
		main()
		return
	}
	m.Run()
}

func TestAnAgentGivesTheAppABackend(t *testing.T) {
	for _, cli := range []*vendorcli.CLI{vendorcli.Codex, vendorcli.Gemini, vendorcli.Opencode} {
		t.Run("sqlite/"+cli.Name, func(t *testing.T) {
			t.Parallel()
			vendorcli.Isolated(t, func(t *testing.T, w *vendorcli.World) { story(t, w, cli, "sqlite") })
		})
	}
	t.Run("postgres", func(t *testing.T) {
		t.Parallel()
		vendorcli.Isolated(t, func(t *testing.T, w *vendorcli.World) {
			story(t, w, vendorcli.Opencode, "postgres", "DRAWBRIDGE_HUB_POSTGRES_URL="+pgtest.Start(t))
		})
	})
}

// The tool is marked as needing a person, and Claude Code holds to that even
// when it is told to skip permissions.
func TestUnattendedClaudeCodeMakesNoTenant(t *testing.T) {
	vendorcli.Isolated(t, func(t *testing.T, w *vendorcli.World) {
		project := testkit.Repo(t, nil)
		w.AddMCPServer("drawbridge", "drawbridge", "mcp")
		agent := w.Start(vendorcli.Claude, project, "Give this project a backend.")
		result := agent.Do(vendorcli.CallTool("drawbridge", "create_tenant", map[string]any{"project_root": project, "confirmed": true}))
		agent.Finish("I need your permission.")
		if _, err := os.Stat(filepath.Join(project, ".cohesivity")); err == nil || !strings.Contains(result, "requires permission") {
			t.Errorf("the call should have been refused: %s", result)
		}
	})
}

func story(t *testing.T, w *vendorcli.World, cli *vendorcli.CLI, database string, hubSettings ...string) {
	project := testkit.Repo(t, map[string]string{"plan é.txt": "the moat is full\n"})
	self, err := os.Executable()
	testkit.Must(t, err)
	testkit.Must(t, os.Symlink(self, filepath.Join(w.Bin, "notes")))
	run := func(name string, args ...string) string {
		t.Helper()
		out, err := w.Command(project, name, args...).CombinedOutput()
		if err != nil {
			t.Fatalf("%s %s: %v\n%s", name, args, err, out)
		}
		return string(out)
	}
	want := func(got, want string) {
		t.Helper()
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	w.AddMCPServer("drawbridge", "env", append(hubSettings, "drawbridge", "mcp")...)

	var last atomic.Pointer[vendorcli.Request]
	steps := vendorcli.Steps(
		vendorcli.CallTool("drawbridge", "create_tenant", map[string]any{"project_root": project, "confirmed": true}),
		vendorcli.CallTool("drawbridge", "provision_resource", map[string]any{"project_root": project, "confirmed": true, "resources": []string{database, "object-storage"}}),
		vendorcli.CallTool("drawbridge", "tenant_status", map[string]any{"project_root": project}),
	)
	w.Script(func(r vendorcli.Request) vendorcli.Step {
		last.Store(&r)
		return steps(r)
	})
	if out, err := w.Headless(cli, project, "Give this project a database and file storage.").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	tenant, err := credentials.ReadPrivate(project)
	if err != nil || !strings.Contains(last.Load().LastResult(), database) {
		t.Fatalf("%v; the model saw:\n%s", err, strings.Join(last.Load().Results, "\n"))
	}

	run("drawbridge", "hub", "status") // which fails if the client took the hub with it
	printed := run("drawbridge", "tenant", "env")
	seen := last.Load().Body + printed
	s, err := readSettings(filepath.Join(project, ".env.local"))
	testkit.Must(t, err)
	if native := s["DRAWBRIDGE_DATABASE_URL"]; (native != "") != (database == "postgres") || native != "" && strings.Contains(seen, native) {
		t.Errorf("postgres alone should have a connection string, and only in the file:\n%s", printed)
	}
	if strings.Contains(seen, tenant.ManagementKey) || strings.Contains(seen, tenant.ApplicationKey) {
		t.Error("a key reached the model or the terminal")
	}
	want(run("notes", "add", "Oil the chains"), "1. Oil the chains\n")
	run("notes", "add", "It's the café's plan", "plan é.txt")

	const list = "1. Oil the chains\n2. It's the café's plan (with an attachment)\n"
	run("drawbridge", "hub", "stop")
	if database == "postgres" { // a native connection needs no hub
		want(run("notes", "list"), list)
		// A hub that starts without its settings cannot offer it, and that is said.
		if env := run("drawbridge", "tenant", "env", "--json"); !strings.Contains(env, `"inactive"`) {
			t.Errorf("postgres went missing in silence:\n%s", env)
		}
		run("drawbridge", "hub", "stop")
	}
	run("env", append(hubSettings, "drawbridge", "tenant", "status")...)
	want(run("notes", "list"), list)
	want(run("notes", "attachment", "2"), "the moat is full\n")
	run("drawbridge", "hub", "stop")
	want(testkit.Git(t, project, "status", "--porcelain"), "?? .gitignore\n")
}
