//go:build unix

package view_test

import (
	"bufio"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"pgregory.net/rapid"

	"drawbridge/internal/gate"
	"drawbridge/internal/gate/plan"
	"drawbridge/internal/sandbox"
	"drawbridge/internal/sandbox/view"
	"drawbridge/internal/turn"
)

// A shellInView is a running command that takes scripts.
type shellInView struct {
	*site
	id     string
	orders *os.File
	said   *bufio.Reader
}

func (sh shellInView) do(script string) {
	sh.t.Helper()
	_, err := fmt.Fprintf(sh.orders, "(%s) >/dev/null; echo\n", script)
	must(sh.t, err)
	_, err = sh.said.ReadString('\n')
	must(sh.t, err)
}

func (sh shellInView) snapshot() *plan.Plan {
	sh.t.Helper()
	p, err := view.Snapshot(sh.t.Context(), sh.gate, sh.id)
	must(sh.t, err)
	return p
}

// running takes a turn that lasts as long as meanwhile does.
func (s *site) running(in string, meanwhile func(shellInView)) *turn.Result {
	s.t.Helper()
	theirOrders, orders, err := os.Pipe()
	must(s.t, err)
	said, theirSaid, err := os.Pipe()
	must(s.t, err)
	defer func() { _ = errors.Join(theirOrders.Close(), said.Close(), theirSaid.Close()) }()
	opts := s.options(use{script: "sh", in: in})
	opts.Files[0], opts.Files[1] = theirOrders, theirSaid
	r, err := turn.Take(s.t.Context(), s.gate, opts, func(stage *turn.Stage) (_ string, err error) {
		var command sync.WaitGroup
		command.Go(func() { _, err = stage.Run(s.t.Context(), sandbox.Command{Argv: []string{"sh"}}) })
		defer command.Wait()
		defer orders.Close()
		sh := shellInView{s, stage.ViewID(), orders, bufio.NewReader(said)}
		sh.do("true")
		meanwhile(sh)
		return "", nil
	})
	must(s.t, err)
	return r
}

func TestARunningViewCanBeReadWithoutChangingIt(t *testing.T) {
	eachIsolation(t, func(t *testing.T, isolation sandbox.Isolation) {
		s := newSite(t, isolation, project)
		r := s.running("", func(sh shellInView) {
			sh.do("echo x >>a.txt; echo n >new.txt; rm b.txt")
			s.person("echo mine >mine.txt")
			running, err := view.Running(t.Context(), s.gate)
			must(t, err)
			expect(t, "the running view", fmt.Sprint(running[0].ID, running[0].Status, changes(running[0].Plan)),
				fmt.Sprint(sh.id, plan.Running, "update a.txt, delete b.txt, create new.txt"))
			review, err := view.Review(t.Context(), s.gate, sh.id[:6])
			must(t, err)
			defer review.Close()
			sh.do("echo later >>a.txt")
			_, after := review.Content(review.Changes[0])
			expect(t, "a.txt, and the conflicts", fmt.Sprint(string(after), review.Conflicts), "a\nx\n[]")
			queued, err := s.gate.List(t.Context(), true)
			must(t, err)
			expect(t, "the plans", fmt.Sprint(len(queued)), "0")
		})
		running, err := view.Running(t.Context(), s.gate)
		must(t, err)
		review, err := view.Review(t.Context(), s.gate, r.ViewID)
		must(t, err)
		defer review.Close()
		expect(t, "afterwards", fmt.Sprint(len(running), review.ID), fmt.Sprint(0, r.Plan.ID))
	})
}

func TestThePlanAfterASnapshotHoldsWhatStillDiffers(t *testing.T) {
	const first = "echo x >>a.txt; mkdir new; echo n >new/n.txt"
	eachIsolation(t, func(t *testing.T, isolation sandbox.Isolation) {
		for _, c := range []struct {
			name    string
			choice  plan.Choice
			targets []string
			then    string
			want    string
		}{
			{"nothing more", plan.Approve, nil, "true", ""},
			{"the same file again", plan.Approve, nil, "echo y >>a.txt; echo y >>b.txt", "update a.txt, update b.txt"},
			{"an edit taken back", plan.Approve, nil, "git checkout -q a.txt", "update a.txt"},
			{"a new folder removed", plan.Approve, nil, "rm -r new", "delete new/n.txt"},
			{"a new folder renamed", plan.Approve, nil, "mv new newer", "delete new/n.txt, create newer/n.txt"},
			{"part of it", plan.Approve, []string{"a.txt"}, "true", "create new/n.txt"},
			{"denied", plan.Deny, nil, "true", "update a.txt, create new/n.txt"},
			{"undecided", "", nil, "echo y >>b.txt", "update a.txt, update b.txt, create new/n.txt"},
		} {
			t.Run(c.name, func(t *testing.T) {
				s := newSite(t, isolation, project)
				p := s.running("", func(sh shellInView) {
					sh.do(first)
					p := sh.snapshot()
					expect(t, "the warnings", notes(p.Warnings), "[the command was still running, so its work may be unfinished]")
					if c.choice != "" {
						must(t, s.decide(p.ID, c.choice, c.targets...))
					}
					sh.do(c.then)
				}).Plan
				expect(t, "the next plan", fmt.Sprint(changes(p), p.Warnings, p.LaterTurns), c.want+"[] []")
				if p.ID != "" {
					s.approve(p.ID)
				}
				expect(t, "the views", fmt.Sprint(len(slices.DeleteFunc(s.views(), func(v view.Info) bool { return v.Standing == "finished" }))), "0")
			})
		}
	})
}

func TestThePersonsEditOfASnapshotsFileCanBeMerged(t *testing.T) {
	eachIsolation(t, func(t *testing.T, isolation sandbox.Isolation) {
		s := newSite(t, isolation, map[string]string{"a.txt": "1\n2\n3\n4\n5\n"})
		p := s.running("", func(sh shellInView) {
			sh.do("sed -i s/3/three/ a.txt")
			s.approve(sh.snapshot().ID)
			s.person("sed -i s/1/one/ a.txt")
			sh.do("sed -i s/5/five/ a.txt")
		}).Plan
		p, stuck, err := s.gate.Rebase(t.Context(), p.ID, gate.RebaseOptions{})
		must(t, err)
		expect(t, "what is stuck", notes(stuck), "[]")
		s.approve(p.ID)
		expect(t, "a.txt", s.person("cat a.txt"), "one\n2\nthree\n4\nfive\n")
	})
}

func TestAPlanOfAnEarlierTurnCanBeApprovedWhileTheNextRuns(t *testing.T) {
	eachIsolation(t, func(t *testing.T, isolation sandbox.Isolation) {
		s := newSite(t, isolation, project)
		first := s.try(use{script: "echo x >>a.txt; echo n >n.txt"})
		s.approve(s.running(first.view, func(sh shellInView) {
			s.approve(first.Plan.ID)
			sh.do("echo y >>a.txt; rm n.txt")
		}).Plan.ID)
		expect(t, "the project", s.person("cat a.txt; ls"), "a\nx\ny\na.txt\nb.txt\ndir\nnode_modules\n")
	})
}

func TestALeftOutFileCanBeIncludedWhileTheViewRuns(t *testing.T) {
	eachIsolation(t, func(t *testing.T, isolation sandbox.Isolation) {
		s := newSite(t, isolation, project)
		r := s.running("", func(sh shellInView) {
			sh.do("echo n >n.txt; echo l >run.log")
			p, err := view.Include(t.Context(), s.gate, sh.snapshot().ID, []string{"run.log"})
			must(t, err)
			expect(t, "the plan", changes(p), "create n.txt, create run.log")
		})
		expect(t, "the last plan", changes(r.Plan), "create n.txt, create run.log")
	})
}

func TestASnapshotIsTakenWhileFilesComeAndGo(t *testing.T) {
	eachIsolation(t, func(t *testing.T, isolation sandbox.Isolation) {
		s := newSite(t, isolation, project)
		s.running("", func(sh shellInView) {
			sh.do("while :; do mkdir -p t/u; echo x >t/u/v; echo x >>a.txt; rm -r t; done &")
			for range 10 {
				if p := sh.snapshot(); !strings.Contains(changes(p), "update a.txt") {
					t.Fatalf("the snapshot has %s", changes(p))
				}
			}
		})
	})
}

func TestOperationsLandTheSameThroughSnapshots(t *testing.T) {
	must(t, flag.Set("rapid.seed", "11"))
	must(t, flag.Set("rapid.checks", "15"))
	must(t, flag.Set("rapid.nofailfile", "true"))
	must(t, flag.Set("rapid.shrinktime", "5s"))
	eachIsolation(t, func(t *testing.T, isolation sandbox.Isolation) {
		base := t.TempDir()
		rapid.Check(t, func(t *rapid.T) {
			dir, err := os.MkdirTemp(base, "")
			must(t, err)
			direct := filepath.Join(dir, "direct")
			shell(t, dir, "mkdir direct gated; cd direct; "+startingTree+"; cd ../gated; "+startingTree)
			s := openSite(t, filepath.Join(dir, "gated"), isolation)
			defer s.gate.Close()
			last := s.running("", func(sh shellInView) {
				for i, operations := range rapid.SliceOfN(rapid.SliceOfN(operation, 2, 8), 2, 4).Draw(t, "stretches") {
					if p := sh.snapshot(); p.ID != "" && rapid.IntRange(0, 3).Draw(t, fmt.Sprint("approve ", i)) > 0 {
						s.approve(p.ID)
						expect(t, "the tree meanwhile", tree(t, s.dir), tree(t, direct))
					}
					script := "set +e; exec 2>/dev/null; " + strings.Join(operations, "; ") + "; true"
					shell(t, direct, script)
					sh.do(script)
				}
			})
			if last.Plan.ID != "" {
				s.approve(last.Plan.ID)
			}
			expect(t, "the tree", tree(t, s.dir), tree(t, direct))
		})
	})
}
