package agy

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"drawbridge/internal/delegate/agent"
)

// recordingsVariable names a folder of recordings of the real agy. They are
// other projects' files, and so are not in this repository, nor required by CI.
const recordingsVariable = "DRAWBRIDGE_AGY_RECORDINGS"

// turnsIn splits a recording into what a process for each turn would have printed.
func turnsIn(t *testing.T, name string, exit int, resumed bool) (turns []run) {
	t.Helper()
	stdout, err := os.ReadFile(name + ".ndjson")
	if err != nil {
		t.Fatal(err)
	}
	stderr, _ := os.ReadFile(name + ".stderr") // most have none
	all := strings.Split(strings.TrimSpace(string(stdout)), "\n")
	id := run{stdout: all}.progress().Conversation
	next := run{exit: exit, stderr: string(stderr)}
	for _, line := range all {
		if next.stdout = append(next.stdout, line); strings.HasPrefix(line, `{"event":"result"`) {
			if resumed || len(turns) > 0 {
				next.turn.Resume = id
			}
			turns, next = append(turns, next), run{exit: exit, stdout: []string{all[0]}}
		}
	}
	if len(turns) > 1 { // such a recording has at most a line of standard error for each turn
		lines := append(strings.Split(string(stderr), "\n"), make([]string, len(turns))...)
		for i := range turns {
			turns[i].stderr = lines[i]
		}
	}
	return turns
}

func TestRecordingsOfTheRealAgy(t *testing.T) {
	dir := cmp.Or(os.Getenv(recordingsVariable), "../../../../shared/recordings/agy")
	if _, err := os.Stat(dir); err != nil {
		t.Skip("there are no recordings of agy; name their folder in " + recordingsVariable)
	}
	type turn struct {
		status             agent.Status
		tokens             int64
		answer, structured string
		calls              []agent.CallState
	}
	done, denied := agent.CallDone, []agent.CallState{agent.CallDenied}
	recordings := map[string]struct {
		exit    int
		resumed bool
		turns   []turn
	}{
		"01-success":  {turns: []turn{{agent.Success, 11325, "MAGENTA-42", "", []agent.CallState{done}}}},
		"02-resume":   {resumed: true, turns: []turn{{agent.Success, 2486, "7731", "", nil}}},
		"03-tool-use": {turns: []turn{{agent.Success, 106485, "all done", "", []agent.CallState{done, done, done, done, done, agent.CallFailed}}}},
		"04-denied": {turns: []turn{
			{agent.Denied, 14253, "", "", denied}, {agent.Denied, 14523, "", "", denied}, {agent.Success, 14687, "plain answer", "", nil},
		}},
		"05-auth-failure":        {exit: 1, turns: []turn{{status: agent.SignedOut}}},
		"06-quota":               {exit: 3, turns: []turn{{status: agent.Quota}}},
		"08-structured":          {turns: []turn{{agent.Success, 35881, `"ok"`, `{"ok":true}`, nil}}},
		"09-resume-sticky-error": {resumed: true, turns: []turn{{agent.Success, 14401, "A ok", "", nil}, {agent.Success, 14471, "B ok", "", nil}}},
		"10-interrupted":         {exit: 1, turns: []turn{{status: agent.Cancelled, tokens: 8336}}},
	}
	for name, recording := range recordings {
		t.Run(name, func(t *testing.T) {
			turns := turnsIn(t, filepath.Join(dir, name), recording.exit, recording.resumed)
			if len(turns) != len(recording.turns) {
				t.Fatalf("it has %d turns, want %d", len(turns), len(recording.turns))
			}
			for i, want := range recording.turns {
				a := turns[i].progress()
				got := turn{a.Status, a.Usage.Total, a.Answer(), string(a.Structured), states(a)}
				if got.status != want.status || got.tokens != want.tokens || !strings.Contains(got.answer, want.answer) ||
					got.structured != want.structured || !slices.Equal(got.calls, want.calls) {
					t.Errorf("turn %d is %+v (%s), want %+v", i+1, got, a.Error, want)
				}
			}
		})
	}
}
