//go:build linux

package e2e

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"drawbridge/internal/testkit"
	"drawbridge/internal/testkit/mcptest"
)

// runningView returns the id of the one view that list shows as running.
func (s *site) runningView(t *testing.T) string {
	t.Helper()
	listed := s.output(t, "list")
	match := regexp.MustCompile(`(?m)^(\w+) +running `).FindStringSubmatch(listed)
	if match == nil {
		t.Fatalf("no view is running:\n%s", listed)
	}
	return match[1]
}

func eachWay(t *testing.T, test func(*testing.T, *site, way)) {
	tools := sandboxTools(t)
	for _, w := range ways {
		t.Run(w.name, func(t *testing.T) {
			t.Parallel()
			needLandlock(t, 1)
			test(t, site{account: asUser, tools: tools, lacks: w.lacks}.build(t), w)
		})
	}
}

func TestASuspendedCommandsWorkLandsAndTheCommandGoesOn(t *testing.T) {
	eachWay(t, func(t *testing.T, s *site, w way) {
		s.env = append(s.env, "PS1=prompt> ", "TERM=dumb")
		s.write(t, "agent.sh", `echo two > a.txt; echo "is $((6*7))"; read line; echo "$line" > b.txt`)
		m := newTerminal(t, s)
		m.start("bash", "--norc", "-i")
		m.await("prompt> ")
		m.press("drawbridge try --isolation " + w.flag + " -- sh ~/agent.sh\r")
		m.await("is 42")
		id := s.runningView(t)
		m.press("\x1a")
		m.await("Stopped")
		m.await("prompt> ")

		wantText(t, "the diff so far", s.output(t, "show", id), "View "+id+" (running): 1 file\n")
		wantText(t, "approving the view", s.run(t, "drawbridge", "approve", id, "--yes").stderr, "`drawbridge snapshot "+id)
		wantText(t, "a second command", s.try(t, "cat a.txt", "--in", id).stderr, "two")
		m.press("drawbridge snapshot " + id + "\r")
		m.await("+two")
		m.await(applyQuestion)
		m.press("y\r")
		m.await("prompt> ")
		s.wantFiles(t, map[string]string{"a.txt": "two\n"})

		m.press("fg\r")
		m.await("agent.sh")
		m.press("typed\r")
		m.await("(pending): 1 file")
		m.await(applyQuestion)
		m.press("y\r")
		m.await("prompt> ")
		m.press("exit\r")
		m.finish()
		s.wantFiles(t, map[string]string{"a.txt": "two\n", "b.txt": "typed\n"})
	})
}

func TestCtrlZStopsACommandWhoseOutputIsRedirected(t *testing.T) {
	s := site{account: asUser, tools: sandboxTools(t)}.build(t)
	s.env = append(s.env, "PS1=prompt> ", "TERM=dumb")
	// It starts nothing while it waits: a shell whose child is stopped between vfork and exec never stops itself.
	s.write(t, "agent.sh", `echo $$ > /tmp/pid; mkfifo /tmp/go; exec 3<> /tmp/go; echo "is $((6*7))"; read line <&3`)
	m := newTerminal(t, s)
	m.start("bash", "--norc", "-i")
	m.press("drawbridge try -- sh ~/agent.sh | wc -c > ~/size\r")
	m.await("is 42")
	m.press("\x1a")
	m.await("prompt> ")
	s.try(t, `until grep -q stopped /proc/$(cat /tmp/pid)/status; do sleep 0.02; done; touch b.txt; echo > /tmp/go`, "--in", s.runningView(t))
	m.press("fg; exit\r")
	m.finish()
	wantText(t, "the queue", s.output(t, "list"), "pending")
}

func TestASecondShellJoinsARunningViewWithItsConfinement(t *testing.T) {
	eachWay(t, func(t *testing.T, s *site, w way) {
		s.write(t, ".ssh/id", "made-up")
		s.env = append(s.env, "GH_TOKEN=made-up", "PS1=prompt> ", "TERM=dumb")
		first := newTerminal(t, s)
		first.start(tryArgs(`echo two > a.txt; echo shared > "$TMPDIR/note"; echo ready; read line`, "--isolation", w.flag)...)
		first.await("ready")
		id := s.runningView(t)

		second := newTerminal(t, s)
		second.start("drawbridge", "try", "--in", id, "--", "bash", "--norc")
		second.await("prompt> ")
		second.press(`cat a.txt "$TMPDIR/note" | xargs > /dev/stderr; echo b > b.txt; echo out > ~/outside; sh -c 'stty size; exec sleep 600'` + "\r")
		second.await("two shared")
		second.await("31 97")
		second.press("\x03")
		second.await("prompt> ")
		second.press("cat ~/.ssh/id; env; setsid sleep 600 & exit 3\r")
		if ok, shown := second.finish(); ok || strings.Contains(shown, "made-up") || !strings.Contains(shown, "status 3") {
			t.Errorf("success is %t, and the second terminal shows\n%s", ok, shown)
		}
		wantText(t, "a piped command", s.shell(t, "echo piped | drawbridge try --in "+id+" -- cat 2>&1"), "piped\n{")
		wantText(t, "another setting", s.run(t, tryArgs("true", "--in", id, "--read-only")...).stderr, "has the settings of the first")
		wantText(t, "a wrong name", s.run(t, "drawbridge", "try", "--in", id, "--", "no-such").stderr, "cannot run no-such")

		third := newTerminal(t, s)
		third.start(tryArgs("echo ready; sleep 600", "--in", id)...)
		third.await("ready")
		first.press("\r")
		third.await("has ended, and this one with it")
		third.finish()
		first.await("Then try: bash --norc (exited with status 3)")
		first.await(applyQuestion)
		first.press("y\r")
		first.finish()
		s.wantFiles(t, map[string]string{"a.txt": "two\n", "b.txt": "b\n", "../outside": ""})
		if doors, _ := os.ReadDir(filepath.Join(s.home, ".drawbridge/run")); len(doors) > 0 {
			t.Errorf("%s is left behind", doors[0].Name())
		}
	})
}

func TestAServerInAViewListsOnlyToolsThatWorkThere(t *testing.T) {
	eachWay(t, func(t *testing.T, s *site, w way) {
		// Standard output is try's own, and some clients pass on no variables.
		script := `echo two > a.txt; exec env -i PATH="$PATH" HOME="$HOME" drawbridge mcp --toolsets all >&2`
		flag := strings.Replace(w.isolation, "overlay", "auto", 1) // which spares the notice of a copy
		session := mcptest.Connect(t, s.command(t, "sh", "-c", `drawbridge try --isolation "$1" -- sh -c "$0" 2>&1 >/dev/null`, script, flag))
		wantText(t, "the instructions", session.InitializeResult().Instructions, "Just edit files")
		arguments := map[string]map[string]any{
			"api_lookup": {"query": "a"}, "component_find": {"query": "a"}, "docs_search": {"query": "a"},
			"project_doctor": {}, "project_inspect": {}, "project_read": {"path": "a.txt"},
		}
		var names []string
		for tool, err := range session.Tools(t.Context(), nil) {
			testkit.Must(t, err)
			names = append(names, tool.Name)
		}
		if !slices.Equal(names, slices.Sorted(maps.Keys(arguments))) {
			t.Fatalf("the tools are %v", names)
		}
		for _, name := range names {
			result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: name, Arguments: arguments[name]})
			testkit.Must(t, err)
			text, _ := json.Marshal(result.StructuredContent)
			if result.IsError || strings.Contains(string(text), `"status":"error"`) || name == "project_read" && !strings.Contains(string(text), "two") {
				t.Errorf("%s answers %s", name, text)
			}
		}
		testkit.Must(t, session.Close())
	})
}
