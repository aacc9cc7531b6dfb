package mcpserver

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"drawbridge/internal/fault"
	"drawbridge/internal/gate/plan"
	"drawbridge/internal/gate/proposal"
	"drawbridge/internal/testkit"
	"drawbridge/internal/text/clip"
)

// token is assembled here so that scanners do not take this file for a leak.
const token = "ghp_" + "x7Kq2mVb9TzR4wLp8NcY3hJd6FsA1uGe5oXi"

func edit(path, oldText, newText string) object {
	return object{"path": path, "edits": []object{{"oldText": oldText, "newText": newText}}}
}

func TestABadPlanIsRefusedInTheEnvelope(t *testing.T) {
	a := setup{}.on(t, files{"a.txt": "one\ntwo\ntwo\n"})
	good := object{"path": "new.txt", "content": "new\n"}
	with := func(name string, value any) object {
		p := planOf(good)
		p[name] = value
		return p
	}
	for name, tc := range map[string]struct {
		arguments any
		code      fault.Code
		says      string
	}{
		"no arguments":        {nil, fault.InvalidInput, "1 to 20 changes"},
		"arguments in a list": {[]int{1}, fault.InvalidInput, "the arguments must be an object"},
		"an unknown argument": {with("force", true), fault.InvalidInput, `no argument "force"`},
		"a wrong type":        {with("changes", "a.txt"), fault.InvalidInput, "changes must be an array"},
		"a nested wrong type": {with("workflow", object{"version": "1"}), fault.InvalidInput, "workflow.version must be an integer"},
		"another action":      {with("action", "files.delete"), fault.InvalidInput, "files.write"},
		"no workflow":         {with("workflow", nil), fault.WorkflowRequired, "mechanical"},
		"user-facing work":    {with("workflow", object{"version": 1, "intent": "user-facing"}), fault.WorkflowRequired, "project_inspect"},
		"protocol version 1":  {with("protocolVersion", 1), fault.UnsupportedProtocol, "cannot mutate"},
		"protocol version 3":  {with("protocolVersion", 3), fault.UnsupportedProtocol, "unknown"},
		"a way out":           {planOf(good, object{"path": "../out.txt", "content": ""}), fault.AccessDenied, "../out.txt"},
		"a secret":            {planOf(good, object{"path": "b.txt", "content": token}), fault.Sensitive, "line 1 of b.txt"},
		"a secret as a name":  {with(token, 1), fault.InvalidInput, "no argument"},
		"an ambiguous edit":   {planOf(good, edit("a.txt", "two", "2")), fault.InvalidInput, "more than once"},
		"a stale baseHash":    {planOf(object{"path": "a.txt", "content": "", "baseHash": "absent"}), fault.Conflict, "baseHash"},
		"too large a file":    {planOf(object{"path": "a.txt", "content": strings.Repeat("x", proposal.MaxFileSize+1)}), fault.InvalidInput, "limit"},
	} {
		t.Run(name, func(t *testing.T) {
			a := *a
			a.t = t
			r := a.call("mutation_plan", tc.arguments)
			r.refused(tc.code, tc.says)
			if strings.Contains(r.text, token) {
				t.Errorf("the reply repeats the secret: %s", r.text)
			}
		})
	}
	a.wantFiles(files{"new.txt": absent})
}

func TestProtocolVersion1ReadsButCannotExecute(t *testing.T) {
	a := setup{}.on(t, oldFiles)
	id := a.plan(newFiles)
	decide(t, a.dir, id, plan.Approve, "")
	a.call("project_read", object{"path": "a.txt", "protocolVersion": 1}).succeeds()
	a.call("mutation_execute", object{"operationId": id, "protocolVersion": 1}).refused(fault.UnsupportedProtocol)
	a.wantFiles(oldFiles)
}

func TestACocoFrameClientsPlanIsAccepted(t *testing.T) {
	setup{}.on(t, nil).call("mutation.plan", object{
		"protocolVersion": 2, "action": "files.write", "changes": []object{{"path": "a.txt", "content": "a\n"}},
		"workflow": object{"version": 1, "intent": "mechanical", "visual": false, "targets": []object{{"source": "a.txt", "target": "/", "keyboard": true}}},
	}).succeeds()
}

func TestAPlansContentStaysOffTheDisk(t *testing.T) {
	const content = "only in the server's memory"
	a := setup{}.on(t, nil)
	a.plan(files{"a.txt": content})
	for _, dir := range []string{a.dir, os.Getenv("HOME")} {
		testkit.Must(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.Type().IsRegular() {
				if text, _ := os.ReadFile(path); strings.Contains(string(text), content) {
					t.Errorf("%s holds the content", path)
				}
			}
			return err
		}))
	}
}

func TestAnEditOfWhatWasReadKeepsLineEndingsAndBOM(t *testing.T) {
	const name = "mes notes/été.txt"
	a := setup{}.on(t, files{name: "\uFEFFone\r\ntwo\r\nthree\r\n"})
	change := edit(name, "one\ntwo", "$1\n2")
	change["baseHash"] = a.read(object{"path": name}).SHA256
	id := a.propose(change)
	decide(t, a.dir, id, plan.Approve, "")
	a.execute(id).succeeds()
	a.wantFiles(files{name: "\uFEFF$1\r\n2\r\nthree\r\n"})
}

func TestAnEditAfterApprovalRefusesTheWholeWrite(t *testing.T) {
	a := setup{}.on(t, oldFiles)
	id := a.plan(newFiles)
	decide(t, a.dir, id, plan.Approve, "")
	testkit.Must(t, os.WriteFile(filepath.Join(a.dir, "b.txt"), []byte("mine\n"), 0o644))
	a.execute(id).refused(fault.Conflict, "b.txt")
	a.wantFiles(files{"a.txt": "old a\n", "b.txt": "mine\n", "c.txt": "old c\n"})
}

func TestOnlyThePlanningServerCanExecute(t *testing.T) {
	a := setup{}.on(t, oldFiles)
	id := a.plan(newFiles)
	p := &person{answer: submitted}
	other := setup{Options: Options{Project: a.dir}, person: p.fill}.connect(t)
	other.execute(id).refused(fault.Conflict, "another session")
	a.wantUndecided(id, oldFiles)
}

func TestStatusWaitsForTheDecision(t *testing.T) {
	for choice, want := range map[plan.Choice][]string{
		plan.Deny:    {`"status":"denied"`, `"reason":"use tabs"`},
		plan.Approve: {`"status":"approved"`, `"nextAction":"call mutation_execute"`},
	} {
		w := newWire(t, oldFiles)
		id := w.plan()
		w.call(3, "mutation_status", object{"operationId": id})
		w.wantAlive() // and the status has not come yet
		decide(t, w.dir, id, choice, "use tabs")
		contains(t, w.receive(), want...)
	}
}

func TestStatusAndExecuteCheckTheirArguments(t *testing.T) {
	a := setup{}.on(t, oldFiles)
	id := a.plan(newFiles)
	contains(t, a.status(id[:8]).NextAction, "drawbridge approve "+clip.ID(id))
	a.call("mutation_status", object{"operationId": id, "waitSeconds": 51}).refused(fault.InvalidInput, "0 to 50")
	for _, tool := range []string{"mutation_status", "mutation_execute"} {
		a.call(tool, nil).refused(fault.InvalidInput, "operationId is missing")
		a.call(tool, object{"operationId": "nothing"}).refused(fault.Unavailable, "nothing")
	}
}
