//go:build linux

package e2e

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"drawbridge/internal/testkit"
	"drawbridge/internal/testkit/agystandin"
)

// manyFiles is enough for a write to be caught in the middle.
const manyFiles = 500

// crowd makes a site with many files that all hold "old".
func crowd(t *testing.T) *site {
	s := site{account: asUser, tools: sandboxTools(t)}.build(t)
	s.write(t, "second/config.toml", "scripted_approval = true\n")
	s.shell(t, fmt.Sprintf("mkdir many; for i in $(seq %d); do echo old >many/$i; done; git add many; git commit -qm Many", manyFiles))
	return s
}

func (s *site) shell(t *testing.T, script string) string {
	t.Helper()
	r := s.run(t, "sh", "-ec", script)
	if !r.ok {
		t.Fatalf("%s failed:\n%s", script, r.stderr)
	}
	return r.stdout
}

// elsewhere is the same person with another Drawbridge folder, as in a container.
func (s *site) elsewhere() *site {
	other := *s
	other.env = append(slices.Clone(s.env), "DRAWBRIDGE_HOME="+filepath.Join(s.home, "second"))
	return &other
}

func (s *site) rewriteAll(t *testing.T, text string) string {
	return s.try(t, "for f in many/*; do echo "+text+" >$f; done").ID
}

// whole returns the one text that all the files hold, and fails if there are traces.
func (s *site) whole(t *testing.T) string {
	t.Helper()
	found := s.shell(t, "cat many/* | sort -u; find . -name '.drawbridge*'")
	if strings.Count(found, "\n") != 1 {
		t.Fatalf("the project is not whole: %.200s", found)
	}
	return strings.TrimSpace(found)
}

// interrupt signals an approval once its write has begun, and returns what it said.
func (s *site) interrupt(t *testing.T, id string, signal os.Signal) string {
	t.Helper()
	var said strings.Builder
	cmd := s.command(t, "drawbridge", "approve", id, "--yes")
	cmd.Stderr = &said
	testkit.Must(t, cmd.Start())
	for began := time.Now(); time.Since(began) < patience; {
		if slots, _ := filepath.Glob(filepath.Join(s.project, "many", ".drawbridge-*")); len(slots) > 0 {
			break
		}
	}
	testkit.Must(t, cmd.Process.Signal(signal))
	_ = cmd.Wait() // the files tell how it ended
	return said.String()
}

func TestCtrlCLetsAWriteEnd(t *testing.T) {
	s := crowd(t)
	said := s.interrupt(t, s.rewriteAll(t, "new"), os.Interrupt)
	wantText(t, "the project", s.whole(t), "new")
	wantText(t, "the answer", said, "interrupt came during a write")
	wantText(t, "the answer", said, "Wrote 500 files")
}

func TestTwoDrawbridgeFoldersShareOneLock(t *testing.T) {
	s := crowd(t)
	for round := range 3 {
		var approvals []*exec.Cmd
		for i, user := range []*site{s, s.elsewhere()} {
			approvals = append(approvals, user.command(t, "drawbridge", "approve", "--yes", user.rewriteAll(t, fmt.Sprint(round, "-", i))))
		}
		testkit.Must(t, errors.Join(approvals[0].Start(), approvals[1].Start()))
		if first, second := approvals[0].Wait(), approvals[1].Wait(); (first == nil) == (second == nil) {
			t.Fatalf("just one should be written: %v, %v", first, second)
		}
		wantText(t, "the project", s.whole(t), fmt.Sprint(round, "-"))
	}
	wantText(t, "the first log", s.output(t, "audit", "verify"), "intact")
	wantText(t, "the second log", s.elsewhere().output(t, "audit", "verify"), "intact")
}

func TestAnotherUsersCrashIsNamedUntilItIsEnded(t *testing.T) {
	s := crowd(t)
	other := s.elsewhere()
	s.interrupt(t, s.rewriteAll(t, "new"), os.Kill)
	wantText(t, "the list", other.run(t, "drawbridge", "list").stderr, "may be half-written")
	wantText(t, "the doctor", other.run(t, "drawbridge", "doctor").stdout, "may be half-written")
	wantText(t, "its own user's list", s.run(t, "drawbridge", "list").stderr, "recovered an interrupted write")
	s.whole(t)

	s.interrupt(t, s.rewriteAll(t, "newer"), os.Kill)
	other.output(t, "doctor", "--repair")
	if said := other.run(t, "drawbridge", "list").stderr; strings.Contains(said, "half-written") {
		t.Errorf("after a repair, the list says %s", said)
	}
	s.output(t, "list")
	s.whole(t)
}

func TestStateFollowsAMovedProjectAndNotACopy(t *testing.T) {
	s := crowd(t)
	written := s.try(t, "echo two >a.txt").ID
	s.approve(t, written)
	pending := s.try(t, "echo n >n", "--isolation", "copy").ID
	s.interrupt(t, s.rewriteAll(t, "new"), os.Kill)
	s.shell(t, "cd ..; cp -a project copy; mv project moved; mkdir project")
	old := *s
	s.project = filepath.Join(s.home, "moved")

	copied := s.run(t, "drawbridge", "list", "--all", "--project", "../copy")
	wantText(t, "the copy's list", copied.stderr, "No plans are on record")
	wantText(t, "the copy's list", copied.stderr, "may be half-written")
	wantText(t, "the list", s.run(t, "drawbridge", "list").stderr, "recovered an interrupted write")
	wantText(t, "the list at the old path", old.run(t, "drawbridge", "list", "--all").stderr, "No plans are on record")
	s.whole(t)

	s.shell(t, "git clean -qfdx")
	wantText(t, "git in the view", s.try(t, "git log --format=%s", "--in", pending).stderr, "Many")
	s.approve(t, pending)
	s.approve(t, after(s.output(t, "undo", written), `"operation_id": "`))
	wantText(t, "the project", s.shell(t, "cat a.txt n"), "one\nn\n")
	wantText(t, "the log", s.output(t, "audit", "verify"), "intact")
}

func TestAConversationGoesOnInAMovedProject(t *testing.T) {
	s := agySite(t, site{account: asUser})
	s.write(t, agystandin.TokenFile, agystandin.Token)
	s.output(t, "run", "agy", "--label", "work", "write a.txt two")
	s.shell(t, "cd ..; mv project moved")
	s.project = filepath.Join(s.home, "moved")
	s.approve(t, after(s.output(t, "continue", "--label", "work", "write b.txt three"), `"operation_id": "`))
	wantText(t, "the project", s.shell(t, "cat a.txt b.txt"), "twothree")
}

func TestOneRepairFollowsALostKey(t *testing.T) {
	for name, lose := range map[string]string{"removed": "rm ~/.drawbridge/signing.key", "damaged": "echo x >~/.drawbridge/signing.key"} {
		t.Run(name, func(t *testing.T) {
			s := crowd(t)
			view := after(s.try(t, "echo n >n").stdout, `"view_id": "`)
			s.interrupt(t, s.rewriteAll(t, "new"), os.Kill)
			s.shell(t, lose)
			if r := s.run(t, tryArgs("echo began")...); r.ok || strings.Contains(r.stderr, "began") || !strings.Contains(r.stderr, "doctor --repair") {
				t.Errorf("try should refuse before its command, and said:\n%s", r.stderr)
			}
			if r := s.run(t, "drawbridge", "doctor"); r.ok || !strings.Contains(r.stdout, "signing.key") {
				t.Errorf("the doctor said:\n%s%s", r.stdout, r.stderr)
			}
			s.output(t, "doctor", "--repair")
			wantText(t, "the doctor", s.output(t, "doctor"), "healthy")
			s.approve(t, s.try(t, "true", "--in", view).ID)
			wantText(t, "the view's work", s.read("project/n"), "n")
			wantText(t, "the log", s.output(t, "audit", "verify"), "intact")
		})
	}
}

func TestRootDoesNotLockTheOwnerOut(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("it takes root to be two users")
	}
	s := site{account: asUser, tools: sandboxTools(t)}.build(t)
	root := *s
	root.account = asRoot
	wantText(t, "root in the owner's folder", root.run(t, tryArgs("echo r >r")...).stderr, "give root a folder of its own")
	testkit.WriteFile(t, filepath.Join(s.home, "second", "config.toml"), "scripted_approval = true\n")
	root.elsewhere().approve(t, root.elsewhere().try(t, "echo root >a.txt").ID)
	s.approve(t, s.try(t, "echo owner >>a.txt").ID)
	wantText(t, "the project", s.read("project/a.txt"), "root\nowner\n")
	wantText(t, "the log", s.output(t, "audit", "verify"), "intact")
}
