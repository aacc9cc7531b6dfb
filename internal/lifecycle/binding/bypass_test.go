package binding_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"drawbridge/internal/app"
	"drawbridge/internal/fault"
	"drawbridge/internal/gate/plan"
	"drawbridge/internal/gate/proposal"
	"drawbridge/internal/testkit"
)

func TestUIFilesCannotBeMechanicalOrNonVisualWhereSpecsAreRequired(t *testing.T) {
	for name, rule := range map[string]files{
		"CocoFrame":         cocoFrame,
		"opted in":          optedIn,
		"one package":       {"app/package.json": `{"devDependencies": {"@cocoframe/cli": "1"}}`},
		"a broken manifest": {"package.json": `{"dependencies": {"@cocoframe/core": `},
	} {
		t.Run(name, func(t *testing.T) {
			s := readySite(t, both(rule, files{"app/old.css": "a{}"}))
			for _, file := range []string{"app/a.tsx", "app/A.TSX", "app/a.test.tsx", "app/routes/a.page.ts", "app/é x/a.vue"} {
				_, err := s.propose(mechanical, files{file: "a"})
				refused(t, err, fault.WorkflowRequired, "is a UI file")
				_, err = s.propose(notVisual, files{file: "a"})
				refused(t, err, fault.ReferenceUndecided, "is a UI file")
			}
			refused(t, s.approve(s.offer(nil, files{"app/old.css": ""})), fault.WorkflowRequired, "old.css")
		})
	}
}

func TestElsewhereTheReviewerIsTold(t *testing.T) {
	s := readySite(t, files{"other/package.json": cocoFrame["package.json"]})
	warns(t, s.plan(mechanical, both(page, files{"b.css": "b"})), "one of 2 UI files, and the plan is mechanical")
	p := s.plan(notVisual, page)
	warns(t, p, "declared not visual")
	if q := s.land(p).Workflow; q.State != plan.QARequired {
		t.Errorf("a page needs no QA: %+v", q)
	}
}

func TestARuleThatComesLaterStopsTheWrite(t *testing.T) {
	s := newSite(t, nil)
	p := s.plan(mechanical, page)
	testkit.Must(t, s.approve(p))
	s.write(optedIn)
	_, err := s.Execute(t.Context(), p.ID)
	refused(t, err, fault.WorkflowRequired, "requires specs")
}

func TestAPlanCannotLiftTheRuleUnnoticed(t *testing.T) {
	for file, tc := range map[string]struct {
		rule   files
		lifted string
	}{"package.json": {cocoFrame, "{}"}, "drawbridge.toml": {optedIn, "require_specs = false\n"}} {
		s := newSite(t, tc.rule)
		_, err := s.propose(mechanical, both(page, files{file: tc.lifted}))
		refused(t, err, fault.WorkflowRequired, file)
		refused(t, s.approve(s.offer(nil, both(page, files{file: ""}))), fault.WorkflowRequired, file)
		warns(t, s.plan(mechanical, files{file: tc.lifted}), "later UI changes may pass as mechanical")
		warns(t, s.offer(nil, files{file: ""}), "later UI changes may pass as mechanical")
	}
	s := newSite(t, both(optedIn, files{"app/drawbridge.toml": "require_specs = false"}))
	_, err := s.propose(mechanical, page)
	refused(t, err, fault.WorkflowRequired, "requires specs")
}

func TestAPlanCannotApproveWhatItWrites(t *testing.T) {
	s := readySite(t, nil)
	forged := files{
		"specs/wish/spec.json": strings.ReplaceAll(s.read(specFile), `"cart"`, `"wish"`),
		"refs/wish/ref.json":   strings.ReplaceAll(s.read(refFile), `"mock"`, `"wish"`),
	}
	p := s.plan(mechanical, forged)
	warns(t, p, "specs/wish/spec.json: is a lifecycle record")
	s.land(p)
	_, err := s.propose(declare("wish", "none"), page)
	refused(t, err, fault.SpecNotApproved, "nobody has confirmed")
	_, err = s.propose(declare("cart", "wish"), page)
	refused(t, err, fault.RefRequired, "wish")

	s.land(s.plan(mechanical, files{specFile: strings.Replace(s.read(specFile), "Plain", "No", 1)}))
	_, err = s.propose(visual, page)
	refused(t, err, fault.SpecNotApproved, "changed after it was approved")
}

func TestALinkUnderAppDoesNotStopInspectionOrBinding(t *testing.T) {
	s := readySite(t, both(cocoFrame, files{"app/routes/index.page.tsx": "export default () => <p />"}))
	if err := os.Symlink("routes", filepath.Join(s.Workspace.Dir(), "app", "shortcut")); err != nil {
		t.Skip("this system makes no links:", err)
	}
	p := s.plan(visual, files{"app/routes/cart.page.tsx": `export default () => <a href="/">Home</a>`})
	if s.land(p).Workflow.VerifiedTargetCount != 1 {
		t.Errorf("the route was not found: %+v", p.Links)
	}
}

func TestASandboxsBoundPlanSurvivesARestart(t *testing.T) {
	s := readySite(t, cocoFrame)
	p := s.offer(&visual, page)
	s.End()
	g, err := app.Open(s.Workspace.Dir())
	testkit.Must(t, err)
	defer g.Close()
	testkit.Must(t, (&site{g.NewSession(), t}).approve(p))
}

func TestABoundPlanCanPatchFromABaseAndBeUndone(t *testing.T) {
	s := readySite(t, both(cocoFrame, files{"a.css": "a{color:red}"}))
	change := proposal.File{Path: "a.css", BaseHash: strings.Repeat("0", 64), Edits: []proposal.Edit{{OldText: "red", NewText: new("blue")}}}
	_, err := s.Propose(t.Context(), proposal.Proposal{Workflow: &visual, Files: []proposal.File{change}})
	refused(t, err, fault.Conflict, "baseHash")
	change.BaseHash = ""
	p, err := s.Propose(t.Context(), proposal.Proposal{Workflow: &visual, Files: []proposal.File{change}})
	testkit.Must(t, err)
	s.land(p)
	patched := s.read("a.css")
	undo, err := s.Undo(t.Context(), p.ID)
	testkit.Must(t, err)
	testkit.Must(t, s.approve(undo))
	if patched != "a{color:blue}" || s.read("a.css") != "a{color:red}" {
		t.Errorf("patched to %s, undone to %s", patched, s.read("a.css"))
	}
}
