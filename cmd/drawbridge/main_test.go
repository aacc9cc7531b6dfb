package main

import (
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"person": person, "drawbridge": func() {
		// approve asks on the controlling terminal, which must not be that of
		// whoever runs the tests.
		if slices.Contains(os.Args, "approve") || slices.Contains(os.Args, "branch") || slices.Contains(os.Args, "record") {
			leaveTerminal()
		}
		main()
	}})
}

// TestScripts runs testdata/*.txtar. A script keeps its project in a folder
// under $WORK, so that the home folder, $WORK/home, lies outside it.
func TestScripts(t *testing.T) { runScripts(t, "testdata") }

func runScripts(t *testing.T, dir string) {
	testscript.Run(t, testscript.Params{
		Dir:                 dir,
		RequireExplicitExec: true,
		Setup:               setUpUser,
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"capture": capture,
			"repo":    repo,
			"state":   state,
			"exits":   exits,
			"serve":   serve,
			"call":    call,
			"hangup":  hangUp,
			"publish": publish,
		},
	})
}

func setUpUser(env *testscript.Env) error {
	home := filepath.Join(env.WorkDir, "home")
	for name, value := range map[string]string{
		"HOME":                home,
		"USERPROFILE":         home,
		"DRAWBRIDGE_HOME":     filepath.Join(home, ".drawbridge"),
		"GIT_CONFIG_NOSYSTEM": "1",
		"GIT_AUTHOR_NAME":     "Test",
		"GIT_AUTHOR_EMAIL":    "test@example.invalid",
		"GIT_COMMITTER_NAME":  "Test",
		"GIT_COMMITTER_EMAIL": "test@example.invalid",
	} {
		env.Setenv(name, value)
	}
	env.Values[agentKey{}] = new(agent)
	return os.MkdirAll(filepath.Join(home, ".drawbridge"), 0o700)
}

// capture VARIABLE FIELD sets a variable to a field of the JSON on the last
// stdout. FIELD is a dotted path, such as changes.0.path.
func capture(ts *testscript.TestScript, negated bool, args []string) {
	if negated || len(args) != 2 {
		ts.Fatalf("usage: capture VARIABLE FIELD")
	}
	var value any
	ts.Check(json.Unmarshal([]byte(ts.ReadFile("stdout")), &value))
	for step := range strings.SplitSeq(args[1], ".") {
		object, _ := value.(map[string]any)
		array, _ := value.([]any)
		value = object[step]
		if i, err := strconv.Atoi(step); err == nil && i >= 0 && i < len(array) {
			value = array[i]
		}
		if value == nil {
			ts.Fatalf("stdout has no field %s", args[1])
		}
	}
	text, ok := value.(string)
	if !ok {
		encoded, err := json.Marshal(value)
		ts.Check(err)
		text = string(encoded)
	}
	ts.Setenv(args[0], text)
}

// state VARIABLE sets a variable to the state folder of the script's one project.
func state(ts *testscript.TestScript, negated bool, args []string) {
	found, _ := filepath.Glob(filepath.Join(ts.Getenv("DRAWBRIDGE_HOME"), "projects", "*"))
	if negated || len(args) != 1 || len(found) != 1 {
		ts.Fatalf("usage: state VARIABLE, with one project; there are %d", len(found))
	}
	ts.Setenv(args[0], found[0])
}

// repo makes the current folder a git repository with its files committed.
func repo(ts *testscript.TestScript, negated bool, args []string) {
	if negated || len(args) != 0 {
		ts.Fatalf("usage: repo")
	}
	ts.Check(ts.Exec("git", "init", "--quiet", "--initial-branch=main"))
	ts.Check(ts.Exec("git", "add", "--all"))
	ts.Check(ts.Exec("git", "commit", "--quiet", "--allow-empty", "--message=Start"))
}

// exits STATUS PROGRAM [ARGUMENT...] is exec for a program that must fail with
// that exit status.
func exits(ts *testscript.TestScript, negated bool, args []string) {
	if negated || len(args) < 2 {
		ts.Fatalf("usage: exits STATUS PROGRAM [ARGUMENT...]")
	}
	err := ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); !ok || strconv.Itoa(exit.ExitCode()) != args[0] {
		ts.Fatalf("got %v, want exit status %s", err, args[0])
	}
}
