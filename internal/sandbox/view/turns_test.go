//go:build unix

package view_test

import (
	"path/filepath"
	"strings"
	"testing"

	"drawbridge/internal/gate"
	"drawbridge/internal/gate/plan"
	"drawbridge/internal/gate/proposal"
	"drawbridge/internal/sandbox"
	"drawbridge/internal/sandbox/view"
	"drawbridge/internal/testkit"
)

func (s *site) find(id string) *plan.Record {
	s.t.Helper()
	rec, err := s.gate.Find(s.t.Context(), id)
	must(s.t, err)
	return rec
}

// story is who a plan is from, and the turns since.
func story(p *plan.Plan) string {
	told := []string{p.Origin.Describe()}
	for _, later := range p.LaterTurns {
		told = append(told, later.Describe())
	}
	return strings.Join(told, " | ")
}

func TestATurnThatAddsNothingToThePlanIsStillToldOf(t *testing.T) {
	eachIsolation(t, func(t *testing.T, isolation sandbox.Isolation) {
		s := newSite(t, isolation, project)
		first := s.try(use{script: "echo n >n"})
		second := s.attempt(use{script: "echo PORT=1 >.env; exit 3", in: first.Plan.ID})
		expect(t, "the plan's id", second.Plan.ID, first.Plan.ID)
		for where, p := range map[string]*plan.Plan{"in the result": second.Plan, "on record": s.find(first.Plan.ID).Plan} {
			expect(t, "the story "+where, story(p), "try: echo n >n | try: echo PORT=1 >.env; exit 3 (exited with status 3)")
			if !strings.Contains(notes(p.LeftOut), ".env") || !strings.Contains(notes(p.Warnings), "status 3, so its work may be unfinished") {
				t.Errorf("%s, the notes are %+v", where, p.Notes)
			}
		}
		s.approve(first.Plan.ID)
		view.Sweep(t.Context(), s.gate)
		turns := s.views()[0].Turns
		if len(turns) != 2 || turns[0].Failure != "" || len(turns[0].LeftOut) > 0 || turns[1].LeftOut[0].Path != ".env" {
			t.Errorf("the view's turns are %+v", turns)
		}

		third := s.try(use{script: "mv .env port", in: first.view})
		expect(t, "the story once all was written", story(third.Plan)+notes(third.Plan.Warnings), "try: mv .env port[]")
		s.approve(third.Plan.ID)
		expect(t, "what had been left out", s.person("cat port"), "PORT=1\n")
	})
}

func TestAPlanKeepsItsAuthorAndWarnings(t *testing.T) {
	eachIsolation(t, func(t *testing.T, isolation sandbox.Isolation) {
		s := newSite(t, isolation, project)
		const unfinished = "[the command exited with status 1, so its work may be unfinished]"
		want := "try: echo x >>a.txt; false"
		p := s.attempt(use{script: "echo x >>a.txt; false"}).Plan
		for _, script := range []string{"echo ok >cover.out", "true", "echo m >m"} {
			p = s.try(use{script: script, in: p.ID}).Plan
			want += " | try: " + script
			expect(t, "the story", story(p)+notes(p.Warnings), want+unfinished)
		}
		s.person("echo first | cat - a.txt >t; mv t a.txt")
		p, _, err := s.gate.Rebase(t.Context(), p.ID, gate.RebaseOptions{})
		must(t, err)
		expect(t, "the story after a rebase", story(p)+notes(p.Warnings), want+unfinished)

		s.approve(p.ID, "m")
		rest := "the rest of " + p.ID[:8] + ", "
		p = s.try(use{script: "true", in: p.ID}).Plan
		expect(t, "the story of the rest", story(p)+notes(p.Warnings), rest+want+" | try: true"+unfinished)
	})
}

func TestAnAgentsPlanOnTrialKeepsItsAuthor(t *testing.T) {
	eachIsolation(t, func(t *testing.T, isolation sandbox.Isolation) {
		s := newSite(t, isolation, project)
		session := s.gate.NewSession()
		defer session.End()
		proposed, err := session.Propose(t.Context(), proposal.Proposal{
			By: "editor", Summary: "Add n", Workflow: new(plan.Purpose{}.Workflow()), Files: []proposal.File{{Path: "n", Content: new("n")}},
		})
		must(t, err)
		tried := s.try(use{script: "echo A=1 >.env", in: proposed.ID})
		if tried.Plan.ID != proposed.ID || !strings.Contains(notes(tried.Plan.LeftOut), ".env") || len(s.views()) != 1 {
			t.Fatalf("the trial gave %+v, and left views %+v", tried.Plan, s.views())
		}
		more := s.try(use{script: "echo m >m", in: tried.view}).Plan
		expect(t, "the story", story(more), "editor: Add n | try: echo m >m")
		s.approve(more.ID)
		expect(t, "the project", s.person("cat m n"), "m\nn")
	})
}

func TestARebaseThatLeavesNothingKeepsWhatWasLeftOut(t *testing.T) {
	eachIsolation(t, func(t *testing.T, isolation sandbox.Isolation) {
		s := newSite(t, isolation, project)
		first := s.try(use{script: "echo x >>a.txt; echo PORT=1 >.env"})
		s.person("{ echo mine; echo; cat a.txt; echo x; } >t; mv t a.txt")
		p, _, err := s.gate.Rebase(t.Context(), first.Plan.ID, gate.RebaseOptions{})
		must(t, err)
		expect(t, "the rebased plan", p.ID, "")
		view.Sweep(t.Context(), s.gate)
		next := s.try(use{script: "cat .env a.txt", in: first.view})
		expect(t, "the view", next.output+changes(next.Plan), "PORT=1\nmine\n\na\nx\n")
	})
}

func TestAnOverlayBecomesACopyWithAllThatItHeld(t *testing.T) {
	const (
		work = `echo x >a.txt; rm b.txt; rm -r dir; mkdir dir; echo n >dir/n; chmod +x dir/n
			git add -A; git commit -qm Inside; echo kept >build.log; echo PORT=1 >.env; ln -s "$PWD/a.txt" link`
		look = "cat a.txt link build.log .env; ls . dir; test -x dir/n; git log --format=%s; git status --short"
	)
	eachIsolation(t, func(t *testing.T, isolation sandbox.Isolation) {
		if isolation != sandbox.Overlay {
			return
		}
		for _, linked := range []bool{false, true} {
			dir := testkit.Repo(t, project)
			if linked {
				tree := filepath.Join(t.TempDir(), "linked")
				testkit.Git(t, dir, "worktree", "add", "--quiet", tree)
				dir = tree
			}
			s := openSite(t, dir, isolation)
			defer s.gate.Close()
			id := s.try(use{script: work}).Plan.ID
			asOverlay := s.try(use{script: look, in: id})
			s.isolation = sandbox.Copy
			for n := 0; s.enterUntil(n, id); {
				n++
			}
			asCopy := s.try(use{script: look, in: id})
			expect(t, "the copy", asCopy.output, asOverlay.output)
			expect(t, "its plan", asCopy.Plan.ID, id)
			s.approve(id)
			expect(t, "the project", s.person("cat link; ls dir; git log --format=%s"), "x\nn\nStart\n")
		}
	})
}
