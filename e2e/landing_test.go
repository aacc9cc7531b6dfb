//go:build linux

package e2e

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"drawbridge/internal/delegate/agent"
	"drawbridge/internal/testkit"
	"drawbridge/internal/testkit/vendorcli"
)

// killingGit stands in for git. It kills its caller at the call whose number is in KILL_AT, once that is done.
const killingGit = `#!/bin/sh
echo >>"$CALLS"
%s "$@"
status=$?
[ $(wc -l <"$CALLS") = "$KILL_AT" ] && kill -9 $PPID
exit $status
`

func TestARealCLIsCommitsLandBesideStagedWorkThroughAnyKill(t *testing.T) {
	atDesk(t, func(t *testing.T, d *desk) {
		d.WriteHome(".gitconfig", "[user]\nname = Test\nemail = test@example.invalid\n")
		realGit, err := exec.LookPath("git")
		testkit.Must(t, err)
		d.WriteHome("shim/git", fmt.Sprintf(killingGit, realGit))
		shell := func(script string) (string, error) {
			said, err := d.Command(d.project, "sh", "-ec", script).CombinedOutput()
			return string(said), err
		}
		commit := func(n string) vendorcli.Step {
			return vendorcli.Shell("echo " + n + " >>work.txt && git add work.txt && git commit -qm " + n)
		}
		const state = "drawbridge list >/dev/null 2>&1; git fsck --strict --no-dangling; git log --format=%s; git status --porcelain"
		const before, after = "Start\nA  mine.txt\n", "Three\nTwo\nOne\nStart\nA  mine.txt\n"
		start := strings.TrimSpace(testkit.Git(t, d.project, "rev-parse", "HEAD"))
		id, recovered := "", 0
		for at, killed := 1, true; killed; at++ {
			if id == "" {
				_, err := shell("git reset -q --hard " + start + "; echo mine >mine.txt; git add mine.txt; chmod +x ~/shim/git")
				testkit.Must(t, err)
				d.plays(commit("One"), commit("Two"), commit("Three"))
				job := d.turn(agent.Success, "Count to three", "run", "claude")
				if id = job.PlanID; len(job.Commits) != 3 || job.Base.Commit != start {
					t.Fatalf("the job has the commits %v, on %v", job.Commits, job.Base)
				}
			}
			calls := filepath.Join(t.TempDir(), "calls")
			_, err := shell(fmt.Sprintf("CALLS=%s KILL_AT=%d PATH=~/shim:$PATH drawbridge approve %s --commit --yes", calls, at, id))
			killed = err != nil
			switch got, err := shell(state); {
			case err == nil && got == after:
				id = ""
				recovered++
			case err != nil || got != before || !killed:
				t.Fatalf("after a kill at git's call %d: %v\n%s", at, err, got)
			}
		}
		if recovered < 3 {
			t.Errorf("only %d kills came after the files were written", recovered-1)
		}
	})
}

func numberedSite(t *testing.T) *site {
	s := site{account: asUser, tools: sandboxTools(t)}.build(t)
	s.shell(t, "seq 60 >n.txt; git add n.txt; git commit -qm Numbers")
	return s
}

// answer waits for each question in turn, and answers it.
func (m *terminal) answer(questionsAndAnswers ...string) {
	m.t.Helper()
	for pair := range slices.Chunk(questionsAndAnswers, 2) {
		m.await(pair[0])
		m.press(pair[1] + "\r")
	}
}

func (m *terminal) succeeds() string {
	m.t.Helper()
	ok, shown := m.finish()
	if !ok {
		m.t.Fatalf("it failed:\n%s", shown)
	}
	return shown
}

func TestHunksAreChosenAndCommittedAtATerminal(t *testing.T) {
	s := numberedSite(t)
	id := s.try(t, "sed -i 's/^2$/two/; s/^30$/thirty/; s/^59$/end/' n.txt; echo new >z.txt").ID
	s.shell(t, "sed -i 's/^15$/mine/' n.txt")
	s.env = append(s.env, "EDITOR=sed -i s/Run.*/Thirty/")
	m := newTerminal(t, s)
	m.start("drawbridge", "approve", id, "-p")
	m.await("Here it is merged")
	m.answer("hunk 1 of 3", "n", "hunk 2 of 3", "what?", "hunk 2 of 3", "y", "hunk 3 of 3", "q")
	m.answer("1 of 2 files (1 in part)? ", "c", "e for your editor", "e")
	rest := after(m.succeeds()+`"`, "stays pending: drawbridge approve ")[:8]
	wantText(t, "the commit", s.shell(t, "git show --format=%s -U0 | grep -v '^[-+][-+]' | grep '^[-+T]'"), "Thirty\n-30\n+thirty\n")
	wantText(t, "the file", s.shell(t, "grep [a-z] n.txt; ls"), "mine\nthirty\na.txt\nn.txt\n")
	s.approve(t, rest)
	wantText(t, "the file", s.shell(t, "grep [a-z] n.txt; cat z.txt"), "two\nmine\nthirty\nend\nnew\n")
}

func TestALockFileIsChosenAsAWhole(t *testing.T) {
	s := numberedSite(t)
	s.shell(t, "cp n.txt go.sum; git add go.sum; git commit -qm Lock")
	id := s.try(t, "sed -i 's/^2$/two/; s/^59$/end/' go.sum n.txt").ID
	m := newTerminal(t, s)
	m.start("drawbridge", "approve", id, "-p")
	m.await("folded, as a lock file; to read it: drawbridge show " + id[:8] + " --targets go.sum")
	m.answer("this file", "y", "hunk 1 of 2", "q", "1 of 2 files? ", "y", "now, outside the sandbox", "n")
	m.succeeds()
	if got := s.shell(t, "grep -h [a-z] go.sum n.txt"); got != "two\nend\n" {
		t.Errorf("the files have %q", got)
	}
}

func TestTheListFitsTheTerminal(t *testing.T) {
	s := numberedSite(t)
	s.try(t, "echo two > a.txt # "+strings.Repeat("and more ", 20))
	s.shell(t, "echo mine > a.txt")
	m := newTerminal(t, s)
	m.start("drawbridge", "list")
	row := strings.TrimSpace(strings.Split(m.succeeds(), "\n")[1])
	if utf8.RuneCountInString(row) != 97 || !strings.HasSuffix(row, "…") {
		t.Errorf("a terminal of 97 columns got %q", row)
	}
}

func TestALongDiffGoesThroughThePagerBeforeTheQuestion(t *testing.T) {
	for pager, want := range map[string]string{"sed s/^/paged:/": "paged:+100", "no-such-pager": "\n+100"} {
		s := numberedSite(t)
		s.env = append(s.env, "PAGER="+pager)
		m := newTerminal(t, s)
		m.start(tryArgs("seq 100 >long.txt; touch .envrc")...)
		m.await(want)
		m.await("\nwarning: .envrc")
		m.answer(applyQuestion, "y")
		m.succeeds()
	}
}

func TestAChangedLockFileOffersItsInstallCommand(t *testing.T) {
	for answer, want := range map[string]string{"y": "install\n", "": ""} {
		s := numberedSite(t)
		s.write(t, "bin/pnpm", "#!/bin/sh\necho $1 >ran\n")
		s.shell(t, "chmod +x ~/bin/pnpm")
		s.env = append(s.env, "PATH="+s.home+"/bin:"+s.tools)
		m := newTerminal(t, s)
		m.start(tryArgs("mkdir web; echo 1 >web/pnpm-lock.yaml")...)
		m.answer(applyQuestion, "y", "Run `pnpm install` now", answer)
		m.succeeds()
		if got := s.read("project/web/ran"); got != want {
			t.Errorf("after %q, pnpm ran with %q", answer, got)
		}
	}
}
