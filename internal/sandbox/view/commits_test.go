//go:build unix

package view_test

import (
	"context"
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"drawbridge/internal/gate"
	"drawbridge/internal/gate/plan"
	"drawbridge/internal/sandbox"
	"drawbridge/internal/sandbox/view"
	"drawbridge/internal/testkit"
)

func subjects(p *plan.Plan) string {
	var all []string
	for _, c := range p.Commits {
		all = append(all, c.Subject())
	}
	return strings.Join(all, ", ")
}

func (s *site) land(id string, v gate.Verdict) *plan.Record {
	s.t.Helper()
	v.Choice, v.Role, v.Channel = plan.Approve, plan.Developer, plan.ByCLI
	rec, err := s.gate.Decide(context.Background(), id, v)
	must(s.t, err)
	return rec
}

func TestCommitsComeThroughEveryTurnAndLandAsTheyWere(t *testing.T) {
	eachIsolation(t, func(t *testing.T, isolation sandbox.Isolation) {
		s := newSite(t, isolation, project)
		o := s.try(use{script: "echo 1 >>a.txt; git commit -qam One; echo s >.env"})
		included, err := view.Include(t.Context(), s.gate, o.view, []string{".env"})
		must(t, err)
		expect(t, "after an include", subjects(included), "One")

		s.person("echo mine >mine.txt; git add mine.txt; git commit -qm Mine")
		o = s.try(use{in: o.view, script: "git mv b.txt c.txt; ln -s c.txt link; chmod +x a.txt; git add link; git commit -qam Two; git rev-parse HEAD"})
		expect(t, "after a second turn", subjects(o.Plan), "One, Two")
		s.land(o.Plan.ID, gate.Verdict{Commit: true})
		expect(t, "the project's HEAD", s.person("git rev-parse HEAD; git status --porcelain -uno; git fsck --strict"), o.output)
	})
}

func TestASnapshotsCommitsLandAndTheNextPlanHasOnlyLaterOnes(t *testing.T) {
	eachIsolation(t, func(t *testing.T, isolation sandbox.Isolation) {
		s := newSite(t, isolation, project)
		r := s.running("", func(sh shellInView) {
			sh.do("echo 1 >>a.txt; git commit -qam One")
			p, err := view.Snapshot(t.Context(), s.gate, sh.id)
			must(t, err)
			if _, err := view.Edit(t.Context(), s.gate, p.ID, nil); err == nil {
				t.Error("an edit was taken, which the next plan would drop")
			}
			s.land(p.ID, gate.Verdict{Commit: true})
			sh.do("echo 2 >>a.txt; git commit -qam Two")
		})
		expect(t, "the commits", subjects(r.Plan)+fmt.Sprint(r.Plan.LeftOut), "Two[]")
		s.land(r.Plan.ID, gate.Verdict{Commit: true})
		expect(t, "the log", s.person("git log --format=%s -2; git status --porcelain"), "Two\nOne\n")
	})
}

func TestAViewGoesOnFromHunksThatWereWritten(t *testing.T) {
	eachIsolation(t, func(t *testing.T, isolation sandbox.Isolation) {
		s := newSite(t, isolation, project)
		s.person("seq 40 >n")
		first := gate.Verdict{Hunks: map[string][]int{"n": {0}}}
		o := s.try(use{script: "(echo top; seq 40; echo end) >n"})
		s.land(o.Plan.ID, first)
		r := s.running(o.view, func(sh shellInView) {
			sh.do("(echo again; cat n) >m; mv m n")
			p, err := view.Snapshot(t.Context(), s.gate, sh.id)
			must(t, err)
			s.land(p.ID, first)
			sh.do("echo last >>n")
		})
		s.approve(r.Plan.ID)
		expect(t, "the file", s.person("grep '[a-z]' n"), "again\ntop\nend\nlast\n")
	})
}

func TestGitWorkThatNoPlanCarriesIsNamed(t *testing.T) {
	eachIsolation(t, func(t *testing.T, isolation sandbox.Isolation) {
		for script, want := range map[string]string{
			"git checkout -qb side; echo 1 >>a.txt; git commit -qam Side; git checkout -q -": "only on the view's branch side",
			"echo 1 >>a.txt; git stash -q":                       "git stash",
			"echo 1 >>a.txt; git commit -q --allow-empty -mNone": "1 commit with no change that the plan has",
			"mkdir -p .git/hooks; touch .git/hooks/pre-push":     "the hook pre-push",
			// An object that git itself would refuse.
			`echo 1 >>a.txt; git add a.txt; printf 'tree %s\nparent %s\nauthor x\ncommitter x\n\nBad\n' $(git write-tree) $(git rev-parse HEAD) |
				git hash-object -t commit -w --stdin --literally | xargs git update-ref HEAD`: "so the plan has the files only",
		} {
			s := newSite(t, isolation, project)
			if p := s.try(use{script: script}).Plan; !strings.Contains(notes(p.LeftOut), want) || len(p.Commits) > 0 {
				t.Errorf("%s leaves out %s, want %q", script, notes(p.LeftOut), want)
			}
		}
	})
}

func TestCommitsHoldFilesAsGitConvertsThem(t *testing.T) {
	eachIsolation(t, func(t *testing.T, isolation sandbox.Isolation) {
		s := newSite(t, isolation, map[string]string{".gitattributes": "*.txt text eol=crlf\n", "a.txt": "1\r\n2\r\n"})
		o := s.try(use{script: `printf '3\r\n' >>a.txt; git commit -qam Three; printf 'x\r\n' >b.txt`})
		s.land(o.Plan.ID, gate.Verdict{Commit: true, Message: "\uFEFFMore\r\n"})
		got := s.person("git status --porcelain; git show HEAD^:a.txt HEAD:b.txt; git log --format=%s -2")
		expect(t, "git", got, "1\n2\n3\nx\nMore\nThree\n")
	})
}

func TestNoCommitPointsToLFSContentThatStayedInTheView(t *testing.T) {
	if _, err := exec.LookPath("git-lfs"); err != nil {
		testkit.Missing(t, "git-lfs is not installed")
	}
	eachIsolation(t, func(t *testing.T, isolation sandbox.Isolation) {
		s := newSite(t, isolation, project)
		s.person("git lfs install --local; git lfs track big; echo 0 >big; git add -A; git commit -qm Big")
		s.person("rm .git/hooks/post-merge; touch big") // git-lfs puts a hook back whenever it runs
		p := s.try(use{script: "echo 1 >big; echo 1 >>a.txt; git commit -qam One; echo 2 >big; git commit -qam Two"}).Plan
		if !strings.Contains(notes(p.Warnings), "big points to a Git LFS version") {
			t.Errorf("the warnings are %s", notes(p.Warnings))
		}
		s.land(p.ID, gate.Verdict{Commit: true})
		expect(t, "the hooks that came back", s.person("find .git/hooks -name post-merge"), "")
		const versions = "for c in HEAD^ HEAD; do git log -1 --format=%s $c; git cat-file --filters $c:big; done"
		expect(t, "the commits", s.person(versions), "One\n0\nTwo\n2\n")

		p = s.try(use{script: "git lfs track new; echo 3 >new; git add -A; git commit -qm Three"}).Plan
		whole := gate.Verdict{Choice: plan.Approve, Role: plan.Developer, Channel: plan.ByCLI, Commit: true}
		if _, err := s.gate.Decide(t.Context(), p.ID, whole); !strings.Contains(fmt.Sprint(err), "adds a git filter") {
			t.Fatalf("committing a new filter with its file gives %v", err)
		}
		first := s.land(p.ID, gate.Verdict{Commit: true, Targets: []string{".gitattributes"}})
		s.land(first.Execution.Rest, gate.Verdict{Commit: true})
		got := s.person("git lfs ls-files --name-only; git cat-file --filters HEAD:new; git status --porcelain")
		expect(t, "the files in LFS", got, "big\nnew\n3\n")
	})
}

func TestCommitsAreSignedIfThePersonSignsTheirs(t *testing.T) {
	if _, err := exec.LookPath("ssh-keygen"); err != nil {
		testkit.Missing(t, "ssh-keygen is not installed")
	}
	s := newSite(t, sandbox.Copy, project)
	s.person(`ssh-keygen -q -t ed25519 -N '' -f .git/key; echo "* $(cat .git/key.pub)" >.git/signers
		git config gpg.format ssh; git config gpg.ssh.allowedSignersFile .git/signers
		git config user.signingKey "$PWD/.git/key"; git config commit.gpgSign true`)
	o := s.try(use{script: "echo 1 >>a.txt; git commit -qam One; echo 2 >>a.txt"})
	s.land(o.Plan.ID, gate.Verdict{Commit: true, Message: "Two"})
	expect(t, "the signatures", s.person("git log --format='%G? %s' -2"), "G Two\nG One\n")
}

func TestCommitsLandFromASubfolderAndOnABranchWithoutAny(t *testing.T) {
	s := newSite(t, sandbox.Copy, project)
	s.person("git checkout -q --orphan fresh; git rm -qrf .; mkdir -p app; echo top >top.txt")
	sub := openSite(t, s.dir+"/app", sandbox.Copy)
	o := sub.try(use{script: "echo 1 >one; git add -A; git commit -qm One"})
	sub.land(o.Plan.ID, gate.Verdict{Commit: true})
	expect(t, "git", s.person("git log --format=%s --name-only"), "One\n\napp/one\n")
}
