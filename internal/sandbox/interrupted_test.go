//go:build unix

package sandbox_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"drawbridge/internal/fault"
	"drawbridge/internal/sandbox"
	"drawbridge/internal/sys/crashpoint"
	"drawbridge/internal/testkit"
)

// enterUntil enters a view with every write failing from the nth on, and
// reports whether there were that many.
func (s *site) enterUntil(n int, view string) (stopped bool) {
	crashpoint.Hook = func(string) error {
		if n--; n < 0 {
			return errors.New("stopped")
		}
		return nil
	}
	defer func() { crashpoint.Hook = nil }()
	if box, err := sandbox.Enter(s.t.Context(), s.gate, sandbox.Options{In: view}); err == nil {
		box.Close()
	}
	return n < 0
}

func TestAnInterruptedEntryAddsNothingToThePlan(t *testing.T) {
	eachIsolation(t, func(t *testing.T, isolation sandbox.Isolation) {
		for n, stopped := 0, true; stopped; n++ {
			s := newSite(t, isolation, project)
			view := s.try(turn{script: "echo n >n; touch a.txt; echo kept >build.log"}).view
			s.person("echo first >b.txt; echo first >mine; rm dir/c.txt")
			stopped = s.enterUntil(n, view)
			s.person("echo second >b.txt; rm mine; echo second >dir/c.txt")
			o := s.try(turn{script: "cat a.txt b.txt dir/c.txt build.log", in: view})
			expect(t, fmt.Sprintf("after %d writes, the plan", n), changes(o.Plan), "create n")
			expect(t, fmt.Sprintf("after %d writes, the view", n), o.output, "a\nsecond\nsecond\nkept\n")
		}
	})
}

func TestACommandThatCannotStartLeavesItsViewAsItWas(t *testing.T) {
	eachIsolation(t, func(t *testing.T, isolation sandbox.Isolation) {
		s := newSite(t, isolation, project)
		id := s.try(turn{script: "echo n >n"}).Plan.ID
		box, err := sandbox.Enter(t.Context(), s.gate, sandbox.Options{In: id})
		testkit.Must(t, err)
		_, err = box.Run(t.Context(), sandbox.Command{Argv: []string{"echo a > b"}})
		if box.Close(); err == nil || !strings.Contains(fault.From(err).Next, "sh -c") {
			t.Errorf("a whole command line as one word gave %v", err)
		}
		s.approve(id)
		if sandbox.Sweep(t.Context(), s.gate); len(s.views()) > 0 {
			t.Errorf("after its plan is written, there is still %+v", s.views())
		}
	})
}

func TestASweepFreesTheTemporaryFilesOfAKilledTurn(t *testing.T) {
	eachIsolation(t, func(t *testing.T, isolation sandbox.Isolation) {
		s := newSite(t, isolation, project)
		left := filepath.Join(s.gate.StatePath("views"), s.abandon("echo n >n"), "scratch", "tmp", "big")
		testkit.WriteFile(t, left, "x")
		sandbox.Sweep(t.Context(), s.gate)
		if _, err := os.Stat(left); err == nil || len(s.views()) != 1 {
			t.Errorf("want the view without its temporary files; got %+v, and error %v", s.views(), err)
		}
	})
}
