package binding_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"drawbridge/internal/fault"
	"drawbridge/internal/gate"
	"drawbridge/internal/gate/plan"
	"drawbridge/internal/lifecycle/delivery"
	"drawbridge/internal/review/textview"
	"drawbridge/internal/sys/blob"
	"drawbridge/internal/testkit"
	"drawbridge/internal/text/clip"
	"drawbridge/internal/workspace"
)

func TestRefusalsComeInOrder(t *testing.T) {
	s := newSite(t, nil)
	try := func(w plan.Workflow, code fault.Code, text string) {
		t.Helper()
		_, err := s.propose(w, page)
		refused(t, err, code, text)
	}
	try(visual, fault.WorkflowRequired, "project_inspect")
	s.MarkInspected()
	try(declare("", "none"), fault.SpecRequired, "workflow.feature")
	try(declare("other", "none"), fault.SpecRequired, "spec create other")
	try(declare("cart", ""), fault.SpecNotApproved, "spec approve cart")
	s.approveSpec("cart")
	try(declare("cart", ""), fault.ReferenceUndecided, "no-reference")
	odd := notVisual
	odd.Visual = true
	try(odd, fault.ReferenceUndecided, "no-reference")
	odd.Visual, odd.ReferenceDecision = false, plan.NoReference
	try(odd, fault.ReferenceUndecided, "not-applicable")
	odd.Visual, odd.ReferenceDecision = true, plan.WithReference
	try(odd, fault.RefRequired, "cocoRef")
	try(declare("cart", "other"), fault.RefRequired, "ref create")
	try(afterMock, fault.RefRequired, "mock")
	s.approveRef()
	testkit.Must(t, os.Remove(filepath.Join(s.Workspace.Dir(), profileFile)))
	try(visual, fault.Unavailable, "design init")
	warns(t, s.plan(afterMock, page), "ux/cart/ux.json: is not approved")
}

func TestABoundPlanIsShownWithItsFeatureAndEndsInQA(t *testing.T) {
	s := readySite(t, cocoFrame)
	p := s.plan(afterMock, page)
	b := p.Workflow
	for i, hash := range []string{b.InspectionHash, b.SpecificationHash, b.CocoRefHash, b.UXContractHash, b.ComponentInventoryHash, b.DesignProfileHash, b.TargetVerificationHash} {
		if len(hash) != 64 {
			t.Errorf("hash %d of %+v is missing", i, b)
		}
	}
	review, err := s.Review(t.Context(), p.ID)
	testkit.Must(t, err)
	defer review.Close()
	var text strings.Builder
	textview.Printer{W: &text}.Heading(review.Record)
	if want := "For feature cart: Cart (specs/cart/spec.json)\n  - Plain totals are shown\nVisual, after reference mock"; !strings.Contains(text.String(), want) {
		t.Errorf("the heading is:\n%s", &text)
	}
	if q := s.land(p).Workflow; q.State != plan.QARequired || !strings.Contains(q.NextAction, "qa run cart") {
		t.Errorf("after visual work: %+v", q)
	}
	if q := s.land(s.plan(notVisual, files{"total.go": "1"})).Workflow; q.State != plan.QANotRequired || q.FeatureID != "cart" {
		t.Errorf("after other work: %+v", q)
	}
	s.land(s.plan(notVisual, files{"total.go": "2"}))
	s.land(s.plan(mechanical, files{"notes.txt": "x"}))
	testkit.Must(t, os.RemoveAll(filepath.Join(s.Workspace.Dir(), workspace.RecordsDir)))
	written, err := delivery.Written(s.Workspace, "cart")
	if err != nil || len(written) != 2 || !written[0].Visual || written[1].Visual || written[1].Hash != blob.Hash([]byte("2")) {
		t.Errorf("written: %+v, %v", written, err)
	}
}

func TestAMechanicalBindingHasNoNewFields(t *testing.T) {
	p := newSite(t, cocoFrame).plan(mechanical, files{"a.go": "a", "src/a.test.tsx": "a"})
	got, err := json.Marshal(p.Workflow)
	if want := `{"version":1,"intent":"mechanical","verifiedTargetCount":0,"externalTargetCount":0,"visualQaRequired":false}`; err != nil || string(got) != want || len(p.Warnings) > 0 {
		t.Errorf("got %s with %v, %v", got, p.Warnings, err)
	}
}

func TestAForeignSpecBinds(t *testing.T) {
	s := readySite(t, files{".kiro/specs/wish/requirements.md": "# Wish\n\n### Requirement 1\n\n#### Acceptance Criteria\n\n1. WHEN asked THEN the list SHALL open\n"})
	_, err := s.propose(declare("wish", "none"), page)
	refused(t, err, fault.SpecNotApproved, "wish")
	s.approveSpec("wish")
	if p := s.plan(declare("wish", "none"), page); len(p.Feature.Criteria) != 1 || s.land(p).Workflow.FeatureID != "wish" {
		t.Errorf("bound to %+v", p.Feature)
	}
}

func TestAChangeToWhatIsBoundRefusesApprovalAndWrite(t *testing.T) {
	for name, tc := range map[string]struct {
		change func(*site)
		code   fault.Code
		says   string
	}{
		"spec edited":     {func(s *site) { s.reword(specFile) }, fault.SpecNotApproved, "changed after it was approved"},
		"spec reapproved": {func(s *site) { s.reword(specFile); s.approveSpec("cart") }, fault.Conflict, "the spec of cart"},
		"ref edited":      {func(s *site) { s.reword(refFile) }, fault.RefRequired, "mock"},
		"ref reapproved":  {func(s *site) { s.reword(refFile); s.approveRef() }, fault.Conflict, "reference mock"},
		"UX edited":       {func(s *site) { s.reword(uxFile) }, fault.Conflict, "UX contract"},
		"profile edited":  {func(s *site) { s.reword(profileFile) }, fault.Conflict, "Design Profile"},
	} {
		t.Run(name, func(t *testing.T) {
			s := readySite(t, nil)
			pending, stored, approved := s.plan(afterMock, page), s.offer(&afterMock, page), s.plan(afterMock, page)
			testkit.Must(t, s.approve(approved))
			tc.change(s)
			refused(t, s.approve(pending), tc.code, tc.says)
			refused(t, s.approve(stored), tc.code, tc.says)
			_, err := s.Execute(t.Context(), approved.ID)
			refused(t, err, tc.code, tc.says)
			if s.read("app/routes/cart.page.tsx") != "" {
				t.Error("the page was written")
			}
		})
	}
}

func TestUnrelatedChangesVoidNothing(t *testing.T) {
	s := readySite(t, cocoFrame)
	p := s.plan(afterMock, page)
	s.write(files{
		"app/routes/about.page.tsx": "export default () => <p />",
		"app/components/card.tsx":   "export function Card() { return <p /> }",
		"package.json":              `{"dependencies": {"@cocoframe/core": "1", "zod": "4"}}`,
		specFile:                    "\uFEFF" + strings.ReplaceAll(s.read(specFile), "\n", "\r\n"),
	})
	s.land(p)
}

func TestASandboxsPlanWaitsUntilItIsBound(t *testing.T) {
	s := readySite(t, optedIn)
	testkit.Must(t, s.approve(s.offer(nil, both(page, files{"a.txt": "a"})), "a.txt"))
	p := s.offer(nil, page)
	warns(t, p, "cannot be approved before `drawbridge bind`")
	refused(t, s.approve(p), fault.WorkflowRequired, "drawbridge bind "+clip.ID(p.ID))
	_, err := s.Bind(t.Context(), p.ID, plan.Purpose{Feature: "cart", Reference: plan.NotApplicable})
	refused(t, err, fault.ReferenceUndecided, "UI file")
	bound, err := s.Bind(t.Context(), p.ID, plan.Purpose{Feature: "Cart", Reference: "none"})
	testkit.Must(t, err)
	if len(bound.Warnings) > 0 {
		t.Errorf("still warned of %v", bound.Warnings)
	}
	refused(t, s.approve(p), fault.Conflict, "replaced")
	testkit.Must(t, s.approve(bound))
}

func TestWorkIsKeptIfItsSpecLapsedMeanwhile(t *testing.T) {
	s := readySite(t, nil)
	s.reword(specFile)
	p := s.offer(&visual, page)
	refused(t, s.approve(p), fault.SpecNotApproved, "cart")
	s.approveSpec("cart")
	refused(t, s.approve(p), fault.Conflict, "drawbridge bind")
	p, err := s.Bind(t.Context(), p.ID, plan.Purpose{})
	testkit.Must(t, err)
	testkit.Must(t, s.approve(p))
}

func TestRebaseKeepsTheBindingAndDoesNotRenewIt(t *testing.T) {
	s := readySite(t, both(optedIn, files{"a.css": "1\n2\n3\n4\n5\n"}))
	p := s.offer(&afterMock, files{"a.css": "one\n2\n3\n4\n5\n"})
	s.write(files{"a.css": "1\n2\n3\n4\nfive\n"})
	s.reword(profileFile)
	merged, stuck, err := s.Rebase(t.Context(), p.ID, gate.RebaseOptions{})
	if err != nil || len(stuck) > 0 || merged.ID == p.ID || merged.Workflow.Basis != p.Workflow.Basis || merged.Feature == nil {
		t.Fatalf("rebased to %+v: %v, %v", merged, stuck, err)
	}
	refused(t, s.approve(merged), fault.Conflict, "Design Profile")
}
