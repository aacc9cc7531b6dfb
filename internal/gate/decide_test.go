package gate_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"drawbridge/internal/fault"
	"drawbridge/internal/gate"
	"drawbridge/internal/gate/plan"
	"drawbridge/internal/testkit"
	"drawbridge/internal/text/clip"
	"drawbridge/internal/workspace"
)

func TestAnApprovalIsImmutableAndWorksOnce(t *testing.T) {
	p := newProject(t, files{"a": "old"})
	id := p.plan(files{"a": "new"})
	refused(t, p.execute(id), fault.ApprovalRequired, "drawbridge approve "+clip.ID(id))
	refused(t, p.decide(id, gate.Verdict{Choice: plan.Approve, Hashes: "other"}), fault.Conflict, "what was reviewed")
	testkit.Must(t, p.approve(clip.ID(id)))
	refused(t, p.approve(id), fault.Conflict, "cannot be changed")
	refused(t, p.decide(id, gate.Verdict{Choice: plan.Deny}), fault.Conflict, "cannot be changed")
	refused(t, open(t, p.Workspace.Dir()).execute(id), fault.Conflict, "another session")
	p.holds(files{"a": "old"})
	testkit.Must(t, p.execute(id))
	p.holds(files{"a": "new"})

	p.write(files{"a": "old"})
	refused(t, p.execute(id), fault.Conflict, "already been written")
	testkit.Must(t, os.Remove(p.record(id, "execution")))
	refused(t, p.execute(id), fault.Conflict, "lost")
	p.holds(files{"a": "old"})
}

func TestADenialIsFinalAndGivesItsReason(t *testing.T) {
	p := newProject(t, nil)
	id := p.plan(files{"a": "new"})
	testkit.Must(t, p.decide(id, gate.Verdict{Choice: plan.Deny, Reason: "use tabs"}))
	refused(t, p.execute(id), fault.Cancelled, "use tabs")
	refused(t, p.approve(id), fault.Conflict, "denied")
	testkit.Must(t, os.Remove(p.record(id, "approval")))
	refused(t, p.approve(id), fault.Conflict, "lost")
}

func TestOnlyTheChosenFilesAreWritten(t *testing.T) {
	p := newProject(t, nil)
	id := p.plan(files{"a": "1", "ab": "2", "src/c": "3", "src2/d": "4"})
	refused(t, p.approve(id, "a", "nothing"), fault.InvalidInput, `"nothing" is not in plan`)
	refused(t, p.approve(id, ""), fault.InvalidInput, "is not in plan")
	testkit.Must(t, p.approve(id, "a", "./src/"))
	p.write(files{"ab": "mine"})
	testkit.Must(t, p.execute(id))
	p.holds(files{"a": "1", "ab": "mine", "src/c": "3"})
}

func TestAnApprovalLapsesAfter15Minutes(t *testing.T) {
	p := newProject(t, nil)
	// Planned out here, since the clock stands still while a socket listens in the bubble.
	inTime, late := p.plan(files{"a": ""}), p.plan(files{"b": ""})
	synctest.Test(t, func(t *testing.T) {
		p := &project{p.Session, t}
		testkit.Must(t, p.approve(inTime))
		testkit.Must(t, p.approve(late))
		time.Sleep(15*time.Minute - time.Millisecond)
		testkit.Must(t, p.execute(inTime))
		time.Sleep(time.Millisecond)
		refused(t, p.execute(late), fault.ApprovalExpired, "lapsed")
		refused(t, p.approve(late), fault.Conflict, "lapsed")
		p.holds(files{"a": ""})
	})
}

func TestAnyDriftRefusesTheWholeWrite(t *testing.T) {
	for name, drift := range map[string]func(*project){
		"an edit":    func(p *project) { p.write(files{"dir/b": "mine"}) },
		"a deletion": func(p *project) { p.write(files{"dir/b": gone}) },
		"a creation": func(p *project) { p.write(files{"c": "new"}) },
		"a mode":     func(p *project) { testkit.Must(p.t, os.Chmod(p.path("dir/b"), 0o700)) },
		"a parent swapped for a link": func(p *project) {
			testkit.Must(p.t, os.Rename(p.path("dir"), p.path("moved")))
			testkit.Must(p.t, os.Symlink("moved", p.path("dir")))
		},
	} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t, files{"a": "old", "dir/b": "old"})
			change := files{"a": "new", "dir/b": "new", "c": "new"}
			held, stored := p.plan(change), p.offer(change).ID
			testkit.Must(t, p.approve(held))
			drift(p)
			want := filesIn(t, p.Workspace.Dir())
			refused(t, p.execute(held), fault.Conflict, "nothing of plan")
			refused(t, p.execute(held), fault.Conflict, "used up")
			refused(t, p.approve(stored), fault.Conflict, "drawbridge rebase")
			p.is(stored, plan.Pending)
			p.holds(want)
		})
	}
}

func TestForgedRecordsCountForNothing(t *testing.T) {
	p := newProject(t, nil)
	read := func(id, kind string) string {
		text, err := os.ReadFile(p.record(id, kind))
		testkit.Must(t, err)
		return string(text)
	}
	approved := p.plan(files{"a": "new"})
	testkit.Must(t, p.approve(approved))
	for name, forge := range map[string]func(id string) (kind, text string){
		"another plan's approval": func(string) (string, string) { return "approval", read(approved, "approval") },
		"the same, renumbered": func(id string) (string, string) {
			return "approval", strings.ReplaceAll(read(approved, "approval"), approved, id)
		},
		"an unsigned approval":  func(string) (string, string) { return "approval", `{"version":1,"decision":"approve"}` },
		"a plan as an approval": func(id string) (string, string) { return "approval", read(id, "plan") },
		"another target":        func(id string) (string, string) { return "plan", strings.Replace(read(id, "plan"), `"a"`, `"b"`, 1) },
	} {
		id := p.plan(files{"a": "new"})
		kind, text := forge(id)
		testkit.Must(t, os.WriteFile(p.record(id, kind), []byte(text), 0o600))
		if err := p.execute(id); !fault.Is(err, fault.InvalidState) || !strings.Contains(err.Error(), p.record(id, kind)) {
			t.Errorf("%s: %v", name, err)
		}
	}
	if records, err := p.List(t.Context(), false); err == nil || len(records) != 1 {
		t.Errorf("listed %d plans and %v, want the sound one and an error", len(records), err)
	}
	p.holds(nil)
}

func TestOnlyAnAgentsPlanIsLostWithItsServer(t *testing.T) {
	server := newProjectIn(t, t.TempDir()+"/"+strings.Repeat("too long for a socket ", 5), nil)
	held, stored := server.plan(files{"a": "held\n"}), server.offer(files{"b": "stored"}).ID
	p := open(t, server.Workspace.Dir())
	if text := p.review(held); !strings.Contains(text, "+held") {
		t.Errorf("the review lacks the content:\n%s", text)
	}
	server.End()
	p.is(held, plan.Lost)
	testkit.Must(t, os.RemoveAll(p.Workspace.Home().Path("run")))
	refused(t, p.approve(held), fault.Conflict, "lost")
	testkit.Must(t, p.decide(held, gate.Verdict{Choice: plan.Deny}))

	testkit.Must(t, os.RemoveAll(p.path(workspace.RecordsDir)))
	testkit.Must(t, p.approve(stored))
	p.holds(files{"b": "stored"})
}

func TestAPlanWhoseContentIsGoneCanStillBeDenied(t *testing.T) {
	p := newProject(t, nil)
	id := p.offer(files{"a": "new"}).ID
	testkit.Must(t, os.RemoveAll(p.Workspace.StatePath("content")))
	refused(t, p.approve(id), fault.InvalidState, "deny it")
	testkit.Must(t, p.decide(id, gate.Verdict{Choice: plan.Deny}))
}

func TestABusyProjectIsReportedWithinAMinute(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newProject(t, nil)
		id := p.offer(files{"a": "new"}).ID
		lock, err := p.Workspace.Hold(t.Context())
		testkit.Must(t, err)
		defer lock.Close()
		began := time.Now()
		if refused(t, p.approve(id), fault.Conflict, "still writing"); time.Since(began) > time.Minute {
			t.Errorf("it took %s on the test's clock", time.Since(began))
		}
	})
}

func TestTheAuditLogHoldsRefusalsToo(t *testing.T) {
	p := newProject(t, nil)
	_, _ = p.propose(whole(files{"../a": ""})...)
	id := p.plan(files{"a": ""})
	_ = p.execute(id)
	_ = p.approve(id, "b")
	p.land(id)
	entries, err := p.Audit(t.Context())
	testkit.Must(t, err)
	var got []string
	for _, e := range entries {
		got = append(got, fmt.Sprintf("%s %s%s", e.Type, e.Outcome, e.Code))
	}
	want := []string{
		"plan-refused WORKSPACE_ACCESS_DENIED", "operation-planned ", "execution-refused APPROVAL_REQUIRED",
		"decision-refused INVALID_TOOL_INPUT", "approval-decided approve", "operation-executed completed",
	}
	if !slices.Equal(got, want) {
		t.Errorf("the log is %q, want %q", got, want)
	}
}
