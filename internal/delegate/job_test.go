//go:build linux

package delegate

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"drawbridge/internal/delegate/agent"
	"drawbridge/internal/sandbox"
	"drawbridge/internal/testkit"
)

func TestEditsBecomeAPlanAndConversationsKeepTheirView(t *testing.T) {
	d := newDesk(t, "")
	first := d.wait(d.start(Request{Prompt: "echo new > a.txt; finish hello", Label: "fix", Settings: Settings{Model: "m1"}}, nil), agent.Success)
	if first.Response != "hello" || first.PlanID == "" || first.Summary != "1 file: 1 updated" || read(d.gate.Workspace.Dir(), "a.txt") != "one\n" {
		t.Fatalf("first turn: %+v", first)
	}
	if info, err := os.Stat(first.LogPath); err != nil || info.Mode().Perm() != 0o600 || !strings.Contains(read(first.LogPath), "hello") {
		t.Errorf("the transcript is %v, %v", info, err)
	}
	for name, follow := range map[string]*Follow{"id": {ConversationID: first.ConversationID}, "session": {Session: "fix"}, "last": {Last: true}} {
		job := d.wait(d.start(Request{Prompt: `touch c.txt; finish "$(cat a.txt) $MODEL"`}, follow), agent.Success)
		if job.Response != "new m1" || job.ConversationID != first.ConversationID || len(job.Changes) != 2 || job.Usage.Total != 10 {
			t.Errorf("by %s: %+v", name, job)
		}
	}
	all, err := Conversations(d.gate, "")
	if err != nil || len(all) != 1 || all[0].Turns != 4 || all[0].Usage.Total != 40 {
		t.Errorf("conversations: %+v, %v", all, err)
	}
	d.wait(d.start(Request{Prompt: "event conversation other; finish hello", Label: "fix"}, &Follow{}), agent.ResumeFailed)
}

func TestBadStreamsGiveTrueResults(t *testing.T) {
	d := newDesk(t, "")
	for _, c := range []struct {
		name, script string
		want         agent.Status
		response     string
	}{
		{"reads its input to the end", "cat; finish ok", agent.Success, "ok"},
		{"a grandchild holds the output", "setsid sleep 600 & finish ok", agent.Success, "ok"},
		{"a 5 MB event", `printf '{"other":"'; many 5000000; echo '"}'; finish ok`, agent.Success, "ok"},
		{"a 20 MB last event", `printf '{"other":"'; many 20000000; echo '","say":"ok","done":true}'`, agent.Success, "ok\n[shortened"},
		{"invalid UTF-8 and unknown events", `printf '\377\376\n{"new":1}\n[]\n{"say":"a\377"}\r\n'; finish b`, agent.Success, "a\uFFFDb"},
		{"no last newline", `printf '{"say":"ok","done":true}'`, agent.Success, "ok"},
		{"stops midway", `event say half; printf '{"done":tr'`, agent.Crashed, "half"},
		{"is killed", `event say half; kill -9 $$`, agent.Crashed, "half"},
		{"fails after its result", "finish ok; exit 3", agent.Failed, "ok"},
		{"only talks of failure", "finish 'permission denied, quota exceeded, please sign in'", agent.Success, "permission denied"},
	} {
		if job := d.run(c.script, c.want); !strings.HasPrefix(job.Response, c.response) {
			t.Errorf("%s: the response is %q", c.name, job.Response)
		}
		if left := d.processes("sleep"); len(left) > 0 {
			t.Errorf("%s: %v was left running", c.name, left)
		}
	}
}

func TestAHugeResultIsShortenedWithAPointer(t *testing.T) {
	d := newDesk(t, "")
	job := d.run(`for i in $(seq 600); do event call "$i$(printf %0900d 0)"; touch file$i; done; finish "$(many 300000)"`, agent.Success)
	if len(read(job.ResponsePath)) != 300000 || !strings.Contains(job.Response, job.ResponsePath) || job.ToolCallCount != 600 {
		t.Errorf("%d calls, and %d bytes in %q", job.ToolCallCount, len(read(job.ResponsePath)), job.ResponsePath)
	}
	brief := job.Brief(d.gate, 28000)
	if text, _ := json.Marshal(brief); len(text) > 28000 || !strings.Contains(read(brief.ResultPath), "file600") {
		t.Errorf("the brief has %d bytes, and points to %q", len(text), brief.ResultPath)
	}
}

func TestStructuredOutputIsValidated(t *testing.T) {
	d := newDesk(t, "")
	schema := json.RawMessage(`{"type":"object","required":["n"],"properties":{"n":{"type":"integer"}}}`)
	for answer, want := range map[string]agent.Status{`{"n":1}`: agent.Success, `{"n":"1"}`: agent.InvalidOutput, `null`: agent.InvalidOutput} {
		job := d.wait(d.start(Request{Prompt: `echo '{"structured":` + answer + `}'; finish`, JSONSchema: schema}, nil), want)
		if (string(job.Structured) == answer) != job.OK {
			t.Errorf("%s came back as %s", answer, job.Structured)
		}
	}
}

func TestStructuredOutputThatWasCutIsNoSuccess(t *testing.T) {
	d := newDesk(t, "")
	script := `printf '{"structured":{"text":"'; many 7000000; echo '"}}'; finish`
	d.wait(d.start(Request{Prompt: script, JSONSchema: json.RawMessage(`{"type":"object"}`)}, nil), agent.InvalidOutput)
}

func TestTheSummaryCountsFilesThatWereLeftOut(t *testing.T) {
	if job := newDesk(t, "").run("echo A=b > .env; finish", agent.Success); job.Summary != "no files changed; 1 file left out" {
		t.Errorf("the summary is %q", job.Summary)
	}
}

func TestAConversationThatBeganInACopyStaysAtItsPath(t *testing.T) {
	d := newDesk(t, "")
	d.isolation = sandbox.Copy
	first := d.run(`finish "$PWD"`, agent.Success)
	d.isolation = sandbox.Auto
	if next := d.wait(d.start(Request{Prompt: `finish "$PWD"`}, &Follow{Last: true}), agent.Success); next.Response != first.Response {
		t.Errorf("it moved from %s to %s", first.Response, next.Response)
	}
}

func TestAProgramThatCannotGiveItsVersionIsNotReady(t *testing.T) {
	broken := &agent.CLI{Name: "false", SignIn: func(context.Context, agent.Ask, bool) agent.SignIn { return agent.SignInUnknown }}
	if s := StateOf(t.Context(), broken, false); !strings.Contains(s.Error, "exited with status 1") {
		t.Errorf("the state is %+v", s)
	}
}

func TestAStoppedJobKeepsItsEdits(t *testing.T) {
	d := newDesk(t, "")
	late := d.wait(d.start(Request{Prompt: "echo half > a.txt; trap '' TERM INT; sleep 600", TimeoutSeconds: new(1)}, nil), agent.Timeout)
	for _, job := range []*Job{late, d.cancel(d.startBusy(""))} {
		if job.PlanID == "" || len(job.Warnings) != 1 || !strings.Contains(job.Warnings[0].Message, string(job.Status)) {
			t.Errorf("%s: plan %q, warnings %v", job.Status, job.PlanID, job.Warnings)
		}
	}
}

func TestADeadWorkerIsReportedAndItsConversationGoesOn(t *testing.T) {
	d := newDesk(t, "")
	id := d.startBusy("fix")
	d.await("the conversation's id", func() bool {
		all, _ := Conversations(d.gate, "")
		return len(all) == 1 && all[0].ID != ""
	})
	pid, err := strconv.Atoi(filepath.Base(d.processes(workerName)[0]))
	d.check(err)
	d.check(syscall.Kill(pid, syscall.SIGKILL))
	if job := d.wait(id, agent.Crashed); !strings.Contains(job.Error, "worker died") {
		t.Errorf("the error is %q", job.Error)
	}
	d.await("its CLI to end", func() bool { return len(d.processes("")) == 0 })
	if job := d.wait(d.start(Request{Prompt: `finish "$(cat a.txt)"`, Label: "fix"}, &Follow{}), agent.Success); job.Response != "half" || job.PlanID == "" {
		t.Errorf("the next turn: %+v", job)
	}
}

func TestJobsQueueAtTheCapAndTurnsDoNotOverlap(t *testing.T) {
	d := newDesk(t, "[delegate]\nmax_jobs = 2\n")
	busy := []string{d.startBusy("a"), d.startBusy("b")}
	if _, err := Start(d.gate, Bounds{Isolation: d.isolation}, Request{Prompt: "finish", Label: "a"}, &Follow{}); err == nil || !strings.Contains(err.Error(), busy[0]) {
		t.Errorf("a second turn at once: %v", err)
	}
	var queued []string
	for i := range 5 {
		queued = append(queued, d.start(Request{Prompt: "finish " + strconv.Itoa(i), Label: strconv.Itoa(i)}, nil))
	}
	for _, id := range queued {
		if status := d.find(id).Status; status != agent.Queued {
			t.Errorf("a job past the cap is %s", status)
		}
	}
	d.cancel(queued[4])
	d.cancel(busy[0])
	for i, id := range queued[:4] {
		if job := d.wait(id, agent.Success); job.Response != strconv.Itoa(i) {
			t.Errorf("job %d answered %q", i, job.Response)
		}
	}
	d.cancel(busy[1])
	if all, err := Conversations(d.gate, ""); err != nil || len(all) != 6 {
		t.Errorf("%d conversations, %v", len(all), err)
	}
}

func TestARunWritesOnlyWhatItsProfileKeeps(t *testing.T) {
	for _, isolation := range []sandbox.Isolation{sandbox.Auto, sandbox.Copy} {
		d := newDesk(t, "")
		d.isolation = isolation
		thrownAway := " x"
		if isolation == sandbox.Copy {
			testkit.Must(t, testkit.WithholdNamespaces())
			thrownAway = ""
		}
		d.write(".shell/settings", "mine")
		d.write(".shell.json", "mine")
		d.write("lent/x", "lent")
		job := d.wait(d.start(Request{Settings: Settings{Mode: PlanMode, AddDirs: []string{filepath.Join(d.home, "lent")}}, Prompt: `
			seen=$(cat ~/.shell/settings ~/.shell.json ` + d.home + `/lent/x); mkdir -p ~/.shell/chats ~/.shell/hooks
			for f in a.txt ` + d.home + `/lent/x ~/.shell/settings ~/.shell.json ~/.shell/hooks/h ~/.shell/chats/c.log ~/.shell/chats/RULES.md ~/.shell-db/db; do
				echo run | tee $f > /dev/null && seen="$seen ${f##*/}"
			done; finish "$seen"`}, nil), agent.Success)
		d.needEnforcement(job)
		if want := "mineminelent" + thrownAway + " settings .shell.json h c.log RULES.md db"; job.Response != want || job.PlanID != "" {
			t.Errorf("%s: it read and wrote %q, not %q", isolation, job.Response, want)
		}
		for name, want := range map[string]string{
			"lent/x": "lent", ".shell/settings": "mine", ".shell.json": "mine", ".shell/hooks/h": "", ".shell/chats/RULES.md": "",
			".shell/chats/c.log": "run\n", ".shell-db/db": "run\n",
		} {
			if got := read(d.home, name); got != want {
				t.Errorf("%s: %s is %q, not %q", isolation, name, got, want)
			}
		}
	}
}

func TestIsolationOffEditsInPlaceAndSaysSo(t *testing.T) {
	d := newDesk(t, "")
	d.isolation = sandbox.Off
	job := d.run("echo new > a.txt; finish", agent.Success)
	if read(d.gate.Workspace.Dir(), "a.txt") != "new\n" || job.PlanID != "" || len(job.Changes) != 1 || !strings.Contains(job.Permissions, "isolation is off") {
		t.Errorf("%+v", job)
	}
	d.needEnforcement(d.wait(d.start(Request{Prompt: "echo newer > a.txt; finish", Settings: Settings{Mode: PlanMode}}, nil), agent.Success))
	if read(d.gate.Workspace.Dir(), "a.txt") != "new\n" {
		t.Error("plan mode wrote to the project")
	}
}

func TestTheCLIsKeyIsInNoRecord(t *testing.T) {
	d := newDesk(t, "")
	const key = "plainlettersonly"
	t.Setenv("SHELL_API_KEY", key)
	job := d.run(`echo $SHELL_API_KEY >&2; event say "${#SHELL_API_KEY} $SHELL_API_KEY"; exit 1`, agent.Crashed)
	files, _ := filepath.Glob(filepath.Join(filepath.Dir(job.LogPath), "*"))
	for _, file := range files {
		if strings.Contains(read(file), key) {
			t.Errorf("%s has the key", file)
		}
	}
	if !strings.HasPrefix(job.Response, "16 ") {
		t.Errorf("the CLI did not get its key: %q", job.Response)
	}
}

func TestBadRequestsStartNoJob(t *testing.T) {
	d := newDesk(t, "")
	for want, c := range map[string]struct {
		Request
		follow *Follow
	}{
		"prompt is empty":       {Request: Request{Prompt: " "}},
		"limit of 1 MiB":        {Request: Request{Prompt: strings.Repeat("x", MaxPrompt+1)}},
		"no effort option":      {Request: Request{Prompt: "x", Settings: Settings{Effort: "low"}}},
		"not a plain name":      {Request: Request{Prompt: "x", Settings: Settings{Model: "--yolo"}}},
		"not a mode":            {Request: Request{Prompt: "x", Settings: Settings{Mode: "yolo"}}},
		"outside the project":   {Request: Request{Prompt: "x", Settings: Settings{Dir: d.home}}},
		"there is no folder":    {Request: Request{Prompt: "x", Settings: Settings{AddDirs: []string{"absent"}}}},
		"from 1 second":         {Request: Request{Prompt: "x", TimeoutSeconds: new(0)}},
		"cannot be read":        {Request: Request{Prompt: "x", JSONSchema: json.RawMessage(`"{"`)}},
		"has the label":         {Request{Prompt: "x", Label: "absent"}, &Follow{}},
		"no conversation to":    {Request{Prompt: "x"}, &Follow{Last: true}},
		"no conversation is na": {Request{Prompt: "x"}, &Follow{}},
	} {
		c.CLI = shell.Name
		if _, err := Start(d.gate, Bounds{Isolation: d.isolation}, c.Request, c.follow); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
	if jobs, err := Jobs(d.gate, 1); len(jobs) > 0 || err != nil {
		t.Errorf("jobs: %v, %v", jobs, err)
	}
}
