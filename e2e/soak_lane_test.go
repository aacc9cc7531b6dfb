//go:build linux

package e2e

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"drawbridge/internal/testkit"
)

// A lane is a person who uses one feature over and over, in a folder of the project that no other lane changes.
// So they know at each moment what that folder may hold.
type lane struct {
	*soakClient
	folder string
	name   string // of the change in hand, and what its files hold
	turns  int
	paces  map[string]time.Duration // of each kind of step that has run its course
	kills  map[string]int
}

// A step is a command that has been started. Its output can be read while it runs.
type step struct {
	*exec.Cmd
	stdout, stderr *os.File
}

func textOf(file *os.File) string {
	text, _ := os.ReadFile(file.Name()) // the test made it
	return string(text)
}

func (l *lane) start(stdin io.Reader, args ...string) step {
	s := step{Cmd: l.command(l.t, append([]string{l.program}, args...)...)}
	for _, file := range []**os.File{&s.stdout, &s.stderr} {
		created, err := os.Create(filepath.Join(l.t.TempDir(), "output"))
		testkit.Must(l.t, err)
		defer created.Close()
		*file = created
	}
	s.Stdin = stdin
	s.Stdout = s.stdout
	s.Stderr = s.stderr
	testkit.Must(l.t, s.Start())
	return s
}

// risk waits for a step, and may call kill meanwhile: at any time, or soon after begun first holds.
// The first step of each kind is spared, so that each is known to work.
func (l *lane) risk(kind string, wait func(), begun func() bool, kill func()) (killed bool) {
	pace, known := l.paces[kind]
	doomed := l.random.IntN(2) == 0 && known
	delay := time.Duration(l.random.Float64() * float64(pace))
	if begun != nil && l.random.IntN(2) == 0 {
		delay >>= 2 + l.random.IntN(8)
	} else {
		begun = func() bool { return true }
	}
	start := time.Now()
	var since time.Time
	l.during(wait, nil, func(time.Duration) bool {
		if doomed && since.IsZero() && begun() {
			since = time.Now()
		}
		if !killed && !since.IsZero() && time.Since(since) >= delay {
			kill()
			killed = true
		}
		return false // the victim need not be the step's own process
	})
	if killed {
		l.kills[kind]++
	} else {
		l.paces[kind] = time.Since(start)
	}
	return killed
}

// survives reports whether a step succeeded. Only a kill, of itself or else by kill, may keep it from that.
func (l *lane) survives(kind string, s step, begun func() bool, kill func()) bool {
	l.t.Helper()
	if kill == nil {
		kill = func() { _ = s.Process.Kill() } // it may have ended
	}
	var err error
	killed := l.risk(kind, func() { err = s.Wait() }, begun, kill)
	if err != nil && !killed {
		l.t.Fatalf("%s of %s: %v\n%s%s", kind, l.name, err, textOf(s.stderr), textOf(s.stdout))
	}
	return err == nil
}

func (l *lane) planOf(s step) string {
	l.t.Helper()
	var made trial
	if json.Unmarshal([]byte(textOf(s.stdout)), &made) != nil || made.ID == "" {
		l.t.Fatalf("%q made no plan:\n%s%s", s.Args, textOf(s.stderr), textOf(s.stdout))
	}
	return made.ID
}

// offer repeats a command that makes a plan until it survives.
func (l *lane) offer(command, id string) string {
	l.t.Helper()
	for {
		s := l.start(nil, command, id, "--json")
		if l.survives(command, s, nil, nil) {
			return l.planOf(s)
		}
	}
}

// startTurn marks a script, so that its view can be found and its end seen.
func (l *lane) startTurn(stdin io.Reader, script string, flags ...string) step {
	l.turns++
	return l.start(stdin, tryArgs(l.mark()+script+"; echo is $((6*7))", flags...)[1:]...)
}

func (l *lane) mark() string { return fmt.Sprintf(": %s %d; ", l.folder, l.turns) }

// view returns the view of the latest turn, if that got so far, and whether it is in use.
func (l *lane) view() (id string, inUse bool) {
	var report struct {
		Views []struct {
			ID, Standing string
			Turns        []struct{ Summary string }
		}
	}
	l.ask(&report, "gc", "--dry-run")
	for _, view := range report.Views {
		if len(view.Turns) > 0 && strings.Contains(view.Turns[0].Summary, l.mark()) {
			return view.ID, view.Standing == "in use"
		}
	}
	return "", false
}

// endTurn returns the plan of a turn. If try is killed after the script has ended, its view must still have all
// the work. If it is killed before, there is no plan.
func (l *lane) endTurn(s step) string {
	l.t.Helper()
	worked := func() bool { return strings.Contains(textOf(s.stderr), "is 42") }
	if l.survives("try", s, worked, nil) {
		return l.planOf(s)
	}
	var view string
	idle := eventually(func() bool {
		var inUse bool
		view, inUse = l.view()
		return !inUse
	})
	switch {
	case !idle || worked() && view == "":
		l.t.Fatalf("the view of %s is lost, or still in use: %q", l.name, view)
	case worked():
		return l.offer("snapshot", view)
	}
	return ""
}

func (l *lane) turn(script string, flags ...string) (id string) {
	l.t.Helper()
	for old := l.files(); id == ""; {
		id = l.endTurn(l.startTurn(nil, script, flags...))
		l.want("the folder, before any approval", l.files(), old)
	}
	return id
}

// A laneRecord is what show says of a plan.
type laneRecord struct {
	ID, Status string
	Network    struct{ Mode string }
	Promotion  *struct{}
	Decision   struct{ Landing struct{ To string } }
	Execution  struct {
		ReplacedBy string
		Rest       string `json:"restOperationId"`
	}
	reported bool // by the command that wrote it
}

// record also recovers from a kill, as any command does.
func (l *lane) record(id string) (r laneRecord) {
	l.t.Helper()
	l.ask(&r, "show", id)
	return r
}

// land has a plan approved until it is written. After each attempt, state is all old or all new, as the record says.
func (l *lane) land(id string, state func() string, want string, approve func(id string) bool) laneRecord {
	l.t.Helper()
	for old, attempt := state(), approve; ; {
		reported := attempt(id)
		r := l.record(id)
		r.reported = reported
		if r.Status == "completed" {
			l.want("what was written", state(), want)
			return r
		}
		l.want("what was left by a plan that is "+r.Status, state(), old)
		if reported {
			l.t.Fatalf("%s was reported as written, and is %s", l.name, r.Status)
		}
		id = cmp.Or(r.Execution.ReplacedBy, id)
		attempt = approve
		if r.Status == "approved" { // the decision stands, with its hunks and commits
			attempt = l.approver()
		}
	}
}

func (l *lane) approver(flags ...string) func(string) bool {
	return func(id string) bool {
		begun := l.writeBegun()
		s := l.start(nil, append([]string{"approve", id, "--yes"}, flags...)...)
		return l.survives("approve"+strings.Join(flags, ""), s, begun, nil)
	}
}

func (l *lane) writeBegun() func() bool {
	old := l.files()
	return func() bool { return l.files() != old }
}

// files returns all that the lane's folder holds, in the order of the names.
func (l *lane) files() (all string) {
	entries, _ := os.ReadDir(filepath.Join(l.project, l.folder)) // a lost folder reads as empty
	for _, entry := range entries {
		all += l.read(filepath.Join("project", l.folder, entry.Name()))
	}
	return all
}

// write is a script that puts a word in some of the lane's files.
func (l *lane) write(word, files string) string {
	return fmt.Sprintf("for f in %s; do echo %s > %s/$f; done", files, word, l.folder)
}

func allHold(word string) string { return strings.Repeat(word+"\n", len(strings.Fields(soakFiles))) }

func (l *lane) want(what, got, want string) {
	l.t.Helper()
	if got != want {
		l.t.Fatalf("in %s, %s is\n%s\nwant\n%s", l.name, what, got, want)
	}
}
