package gate_test

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"drawbridge/internal/gate"
	"drawbridge/internal/gate/audit"
	"drawbridge/internal/gate/plan"
	"drawbridge/internal/sys/crashpoint"
	"drawbridge/internal/testkit"
)

var (
	allOld   = files{"a": "old", "b": "old"}
	oldToNew = files{"a": "new", "b": gone, "made/c": "new"}
	allNew   = files{"a": "new", "made/c": "new"}
)

func TestMain(m *testing.M) {
	if len(os.Args) == 5 && os.Args[1] == "victim" {
		victim(os.Args[2], os.Args[3], os.Args[4])
		return
	}
	m.Run()
}

// victim approves a plan, and kills itself at the step with the given number.
func victim(dir, id, at string) {
	var n atomic.Int64
	crashpoint.Hook = func(step string) error {
		if strconv.FormatInt(n.Add(1), 10) != at {
			return nil
		}
		fmt.Print(step)
		self, _ := os.FindProcess(os.Getpid())
		_ = self.Kill()
		select {}
	}
	g, err := gate.Open(dir, gate.NoRules{})
	if err == nil {
		v := gate.Verdict{Choice: plan.Approve, Role: plan.Developer, Channel: plan.ByCLI}
		_ = json.Unmarshal([]byte(os.Getenv("VERDICT")), &v) // without one, it approves all
		_, err = g.Decide(context.Background(), id, v)
	}
	if err != nil {
		panic(err)
	}
}

// survives checks that after a mishap with a stored plan the records tell what
// the project holds, and that the change can still be written, once.
func (p *project) survives(id string, reported error) {
	p.t.Helper()
	rec := p.find(id)
	if reported == nil && rec.Status != plan.Completed {
		p.t.Fatalf("success was reported of a plan that is %s", rec.Status)
	}
	if rec.Status != plan.Completed {
		p.holds(allOld)
		if strings.Contains(reported.Error(), "pending again") && rec.ReplacedBy() == "" {
			p.t.Fatalf("nothing replaces the plan, though the error said: %v", reported)
		}
		if rec.ReplacedBy() != "" {
			id = rec.ReplacedBy()
		}
		testkit.Must(p.t, p.approve(id))
	}
	p.holds(allNew)
	entries, err := p.Audit(p.t.Context())
	testkit.Must(p.t, err)
	if last := entries[len(entries)-1]; last.Type != audit.Executed || last.Outcome != string(plan.Completed) {
		p.t.Fatalf("the log ends with %+v", last)
	}
}

// approveAndDie returns nil if the approval has fewer steps. The verdict is JSON.
func (p *project) approveAndDie(id string, at int, verdict string) error {
	cmd := exec.Command(os.Args[0], "victim", p.Workspace.Dir(), id, strconv.Itoa(at))
	cmd.Env = append(os.Environ(), "GOCOVERDIR="+p.t.TempDir(), "VERDICT="+verdict)
	step, err := cmd.Output()
	if (err != nil) != (len(step) > 0) {
		p.t.Fatal(err)
	}
	p.t.Logf("killed at %q", step)
	return err
}

func TestAKillAtAnyStepOfACommitLeavesFilesIndexAndBranchInAgreement(t *testing.T) {
	const verdict = `{"Commit": true, "Message": "A hunk", "Targets": ["a"], "Hunks": {"a": [0]}}`
	for at, done := 1, false; !done; at++ {
		done = true
		t.Run(strconv.Itoa(at), func(t *testing.T) {
			p := newProject(t, files{"a": numbered("a", 40)})
			git := func(line string) string { return testkit.Git(t, p.Workspace.Dir(), strings.Fields(line)...) }
			for _, line := range []string{"init", "config user.name T", "config user.email t@example.invalid", "add a", "commit -mStart"} {
				git(line)
			}
			p.write(files{"a": numbered("a", 40, 20)})
			git("add a")
			id := p.offer(files{"a": numbered("a", 40, 1, 20, 40), "b": "b\n"}).ID
			done = p.approveAndDie(id, at, verdict) == nil

			rec := p.find(id)
			committed, staged, log := []int{}, []int{20}, "Start\n"
			if rec.Status == plan.Completed {
				committed, staged, log = []int{1}, []int{1, 20}, "A hunk\nStart\n"
			}
			p.holds(files{"a": numbered("a", 40, staged...)})
			got := git("show HEAD:a") + git("show :a") + git("log --format=%s")
			if want := numbered("a", 40, committed...) + numbered("a", 40, staged...) + log; got != want {
				t.Fatalf("the plan is %s, and git has:\n%s", rec.Status, got)
			}
			git("fsck --strict")
			for id = cmp.Or(rec.Next(), id); id != ""; id = p.find(id).Next() {
				testkit.Must(t, p.approve(id))
			}
			p.holds(files{"a": numbered("a", 40, 1, 20, 40), "b": "b\n"})
		})
	}
}

func TestAKillAtAnyStepOfAnApprovalLosesNothing(t *testing.T) {
	for at, done := 1, false; !done; at++ {
		done = true
		t.Run(strconv.Itoa(at), func(t *testing.T) {
			p := newProject(t, allOld)
			id := p.offer(oldToNew).ID
			err := p.approveAndDie(id, at, "")
			done = err == nil
			p.survives(id, err)
		})
	}
}

// fillDisk fails the step with the given number and, if the disk stays full,
// every later one. Its result frees the disk, and says whether a step failed.
func fillDisk(at int64, staysFull bool) (free func() bool) {
	var steps atomic.Int64
	crashpoint.Hook = func(string) error {
		if n := steps.Add(1); n == at || n > at && staysFull {
			return syscall.ENOSPC
		}
		return nil
	}
	return func() bool {
		crashpoint.Hook = nil
		return steps.Load() >= at
	}
}

func TestAFullDiskAtAnyStepOfAnApprovalLosesNothing(t *testing.T) {
	for _, staysFull := range []bool{false, true} {
		for at, failed := int64(1), true; failed; at++ {
			failed = false
			t.Run(fmt.Sprint(at, staysFull), func(t *testing.T) {
				p := newProject(t, allOld)
				id := p.offer(oldToNew).ID
				free := fillDisk(at, staysFull)
				err := p.approve(id)
				failed = free()
				p.survives(id, err)
			})
		}
	}
}

func TestAnEditAfterAFailedWriteIsKeptAndReported(t *testing.T) {
	p := newProject(t, allOld)
	id := p.offer(oldToNew).ID
	stuck := false
	crashpoint.Hook = func(step string) error {
		if strings.HasPrefix(step, "stage") || strings.HasSuffix(step, ".zip") {
			return nil
		}
		if stuck = stuck || step == "swap made"; stuck {
			return syscall.EIO
		}
		return nil
	}
	err := p.approve(id)
	if crashpoint.Hook = nil; err == nil || !strings.Contains(err.Error(), "stopped halfway") {
		t.Fatalf("got %v", err)
	}
	p.write(files{"a": "mine"})
	if e := p.find(id).Execution; e.Outcome != plan.Partial || !strings.HasSuffix(e.Summary(), "edited since: a") {
		t.Errorf("the outcome is %s: %s", e.Outcome, e.Summary())
	}
	want := maps.Clone(allOld)
	want["a"] = "mine"
	p.holds(want)
}
