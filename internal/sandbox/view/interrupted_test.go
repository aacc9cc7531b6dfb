//go:build unix

package view_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"drawbridge/internal/fault"
	"drawbridge/internal/sandbox"
	"drawbridge/internal/sandbox/view"
	"drawbridge/internal/sys/crashpoint"
	"drawbridge/internal/testkit"
	"drawbridge/internal/turn"
)

// enterUntil enters a view with every write failing from the nth on, and
// reports whether there were that many.
func (s *site) enterUntil(n int, id string) (stopped bool) {
	crashpoint.Hook = func(string) error {
		if n--; n < 0 {
			return errors.New("stopped")
		}
		return nil
	}
	defer func() { crashpoint.Hook = nil }()
	_ = s.within(use{in: id}, func(*turn.Stage) {}) // it fails, unless n is large enough
	return n < 0
}

func TestAnInterruptedEntryAddsNothingToThePlan(t *testing.T) {
	eachIsolation(t, func(t *testing.T, isolation sandbox.Isolation) {
		for n, stopped := 0, true; stopped; n++ {
			s := newSite(t, isolation, project)
			id := s.try(use{script: "echo n >n; touch a.txt; echo kept >build.log"}).view
			s.person("echo first >b.txt; echo first >mine; rm dir/c.txt")
			stopped = s.enterUntil(n, id)
			s.person("echo second >b.txt; rm mine; echo second >dir/c.txt")
			o := s.try(use{script: "cat a.txt b.txt dir/c.txt build.log", in: id})
			expect(t, fmt.Sprintf("after %d writes, the plan", n), changes(o.Plan), "create n")
			expect(t, fmt.Sprintf("after %d writes, the view", n), o.output, "a\nsecond\nsecond\nkept\n")
		}
	})
}

func TestACommandThatCannotStartLeavesItsViewAsItWas(t *testing.T) {
	eachIsolation(t, func(t *testing.T, isolation sandbox.Isolation) {
		s := newSite(t, isolation, project)
		id := s.try(use{script: "echo n >n"}).Plan.ID
		must(t, s.within(use{in: id}, func(stage *turn.Stage) {
			_, err := stage.Run(t.Context(), sandbox.Command{Argv: []string{"echo a > b"}})
			if err == nil || !strings.Contains(fault.From(err).Next, "sh -c") {
				t.Errorf("a whole command line as one word gave %v", err)
			}
		}))
		s.approve(id)
		if view.Sweep(t.Context(), s.gate); len(s.views()) > 0 {
			t.Errorf("after its plan is written, there is still %+v", s.views())
		}
	})
}

func TestASweepFreesTheTemporaryFilesOfAKilledTurn(t *testing.T) {
	eachIsolation(t, func(t *testing.T, isolation sandbox.Isolation) {
		s := newSite(t, isolation, project)
		left := filepath.Join(s.gate.Workspace.StatePath("views"), s.abandon("echo n >n"), "scratch", "tmp", "big")
		testkit.WriteFile(t, left, "x")
		view.Sweep(t.Context(), s.gate)
		if _, err := os.Stat(left); err == nil || len(s.views()) != 1 {
			t.Errorf("want the view without its temporary files; got %+v, and error %v", s.views(), err)
		}
	})
}
