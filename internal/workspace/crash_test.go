package workspace

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	"drawbridge/internal/sys/crashpoint"
)

// The ways in which a slot and a target change places.
const (
	atomicSwap = "atomic"
	threeMoves = "three moves"
)

func useSwap(kind string) (restore func()) {
	if kind == threeMoves {
		exchange = func(*os.File, string, *os.File, string) error { return errors.ErrUnsupported }
		moveToNew = exchange
	}
	return func() { exchange, moveToNew = renameExchange, renameNoReplace }
}

func forEachSwap(t *testing.T, test func(t *testing.T, swap string)) {
	for _, swap := range []string{atomicSwap, threeMoves} {
		t.Run(swap, func(t *testing.T) {
			defer useSwap(swap)()
			test(t, swap)
		})
	}
}

// onStep has hook called with the number and name of each step, one at a time.
func onStep(hook func(n int, step string) error) (stop func()) {
	var mu sync.Mutex
	n := 0
	crashpoint.Hook = func(step string) error {
		mu.Lock()
		defer mu.Unlock()
		n++
		return hook(n, step)
	}
	return func() { crashpoint.Hook = nil }
}

func TestMain(m *testing.M) {
	if len(os.Args) == 6 && os.Args[1] == "victim" {
		victim(site(os.Args[2]), os.Args[3], os.Args[4], os.Args[5])
		return
	}
	m.Run()
}

func victim(s site, job, swap, at string) {
	useSwap(swap)
	onStep(func(n int, step string) error {
		if at != step && at != strconv.Itoa(n) {
			return nil
		}
		fmt.Print(step)
		self, _ := os.FindProcess(os.Getpid())
		_ = self.Kill()
		select {}
	})
	if _, err := map[string]func() (Result, error){"apply": s.apply, "recover": s.recover}[job](); err != nil {
		panic(err)
	}
}

// kill runs a job in a process that kills itself at a step, given by name or
// number. It returns that step's name, or "" if the job had no such step.
func (s site) kill(t *testing.T, job, swap string, at any) string {
	t.Helper()
	var stderr strings.Builder
	cmd := exec.Command(os.Args[0], "victim", string(s), job, swap, fmt.Sprint(at))
	cmd.Env = append(os.Environ(), "GORACE=atexit_sleep_ms=0", "GOCOVERDIR="+string(s))
	cmd.Stderr = &stderr
	step, err := cmd.Output()
	if (err != nil) != (len(step) > 0) {
		t.Fatalf("%s with a kill at step %v: %v\n%s", job, at, err, &stderr)
	}
	return string(step)
}

const pointOfNoReturn = "rename to journal.written"

func TestAKillAtAnyStepEndsAllOldOrAllNew(t *testing.T) {
	forEachSwap(t, func(t *testing.T, swap string) {
		want, seen := allOld, ""
		for n := 1; ; n++ {
			s := newSite(t)
			step := s.kill(t, "apply", swap, n)
			result, err := s.recover()
			must(t, err)
			s.settled(t, want, "killed at "+step)
			if written := want["edited"] == "new"; step != "" && result.Written != written || len(result.Kept) > 0 {
				t.Fatalf("killed at %s: reported %+v", step, result)
			}
			if seen += step + "\n"; step == pointOfNoReturn {
				want = allNew
			} else if step == "" {
				break
			}
		}
		if !strings.Contains(seen, pointOfNoReturn) || swap == threeMoves && !strings.Contains(seen, "move edited") {
			t.Errorf("the steps were only:\n%s", seen)
		}
	})
}

func TestAKillAtAnyStepOfRecoveryEndsTheSame(t *testing.T) {
	forEachSwap(t, func(t *testing.T, swap string) {
		for first, want := range map[string]listing{pointOfNoReturn: allOld, "clear the slot of to-file/inner": allNew} {
			for n, step := 1, first; step != ""; n++ {
				s := newSite(t)
				if s.kill(t, "apply", swap, first) == "" {
					t.Fatalf("there is no step %q", first)
				}
				step = s.kill(t, "recover", swap, n)
				_, err := s.recover()
				must(t, err)
				s.settled(t, want, "killed at "+first+", then at "+step)
			}
		}
	})
}

func TestAFullDiskAtAnyStepEndsAllOldOrAllNew(t *testing.T) {
	forEachSwap(t, func(t *testing.T, _ string) {
		for _, staysFull := range []bool{false, true} {
			for at, failed := 1, "start"; failed != ""; at++ {
				s := newSite(t)
				failed = ""
				stop := onStep(func(n int, step string) error {
					if n == at {
						failed = step
					} else if n < at || !staysFull {
						return nil
					}
					return syscall.ENOSPC
				})
				result, err := s.apply()
				stop()
				want := allOld
				if result.Written {
					want = allNew
				} else if err == nil && !errors.Is(result.Cause, syscall.ENOSPC) {
					t.Fatalf("full at %s: the cause is %v", failed, result.Cause)
				}
				if !staysFull && !result.Written {
					must(t, err)
					s.settled(t, want, "full at "+failed+", before any recovery")
				}
				_, err = s.recover()
				must(t, err)
				s.settled(t, want, "full at "+failed)
			}
		}
	})
}

func TestRecoveryNeverUndoesAnEditMadeAfterTheCrash(t *testing.T) {
	forEachSwap(t, func(t *testing.T, swap string) {
		steps := []string{"stage edited", "swap edited", "swap run.sh", pointOfNoReturn}
		if swap == threeMoves {
			steps = append(steps, "move .drawbridge-0123abcd-3", "move .drawbridge-0123abcd-3~")
		}
		for _, step := range steps {
			s := newSite(t)
			if s.kill(t, "apply", swap, step) == "" {
				t.Fatalf("there is no step %q", step)
			}
			onTop := list(t, s.path())["edited"] == "new"
			listing{"edited": "mine", "deleted": "mine too"}.plant(t, s.path())
			result, err := s.recover()
			must(t, err)
			s.settled(t, allOld.with("edited", "mine").with("deleted", "mine too"), "killed at "+step)
			if slices.Contains(result.Kept, Path{"edited"}) != onTop {
				t.Errorf("killed at %s: kept %v", step, result.Kept)
			}
		}
	})
}

func TestRecoveryLeavesAFileThatAPersonDeleted(t *testing.T) {
	s := newSite(t)
	s.kill(t, "apply", atomicSwap, "swap deleted")
	must(t, os.Remove(s.path("deleted")))
	_, err := s.recover()
	must(t, err)
	want := allOld.with("deleted", "")
	delete(want, "deleted")
	s.settled(t, want, "after recovery")
}

func TestRecoveryLeavesANewFolderThatAPersonUses(t *testing.T) {
	s := newSite(t)
	s.kill(t, "apply", atomicSwap, pointOfNoReturn)
	listing{"made/mine": "mine"}.plant(t, s.path())
	_, err := s.recover()
	must(t, err)
	s.settled(t, allOld.with("made", "/").with("made/mine", "mine"), "after recovery")
}

func (s site) removeSlots(t *testing.T) {
	for name := range list(t, s.path()) {
		if strings.Contains(name, RecordsDir+"-") {
			must(t, os.RemoveAll(s.path(name)))
		}
	}
}

func TestRecoveryRestoresWhatGitCleanTookWithTheSlots(t *testing.T) {
	for n, step := 1, "start"; step != ""; n++ {
		s := newSite(t)
		s.kill(t, "apply", atomicSwap, pointOfNoReturn)
		s.removeSlots(t)
		step = s.kill(t, "recover", atomicSwap, n)
		_, err := s.recover()
		must(t, err)
		s.settled(t, allOld, "recovery killed at "+step)
	}
}

func TestRecoveryReportsAFileWhoseFolderIsGone(t *testing.T) {
	s := newSite(t)
	s.kill(t, "apply", atomicSwap, pointOfNoReturn)
	must(t, os.RemoveAll(s.path("emptied")))
	result, err := s.recover()
	must(t, err)
	if !slices.Equal(result.Kept, []Path{{"emptied/last"}}) {
		t.Errorf("kept %v", result.Kept)
	}
	must(t, s.locked(func(l *Lock) error { _, err := os.Stat(l.w.UndoCopy(writeID)); return err }))
}

func TestAnEditDuringTheWriteWins(t *testing.T) {
	forEachSwap(t, func(t *testing.T, _ string) {
		for _, name := range []string{"edited", "deleted", "to-file/late", "made"} {
			s := newSite(t)
			stop := onStep(func(_ int, step string) error {
				if step == "rename to journal.swapping" {
					return os.WriteFile(s.path(name), []byte("mine"), 0o644)
				}
				return nil
			})
			result, err := s.apply()
			stop()
			must(t, err)
			if result.Written || !strings.Contains(result.Cause.Error(), "changed in the project during the write") {
				t.Errorf("%s: reported %+v", name, result)
			}
			s.settled(t, allOld.with(name, "mine"), "with an edit to "+name)
		}
	})
}
