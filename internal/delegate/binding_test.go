//go:build linux

package delegate

import (
	"os"
	"path/filepath"
	"testing"

	"drawbridge/internal/delegate/agent"
	"drawbridge/internal/fault"
	"drawbridge/internal/gate/plan"
	"drawbridge/internal/lifecycle/feature"
	"drawbridge/internal/sandbox"
)

func TestAConversationKeepsItsFeature(t *testing.T) {
	d := newDesk(t, "")
	dir := filepath.Join(d.gate.Workspace.Dir(), ".kiro", "specs", "wish")
	d.check(os.MkdirAll(dir, 0o755))
	d.check(os.WriteFile(filepath.Join(dir, "requirements.md"), []byte("### Requirement 1\n\n#### Acceptance Criteria\n\n1. WHEN asked THEN it SHALL open\n"), 0o644))
	r := Request{CLI: shell.Name, Prompt: "finish nothing", Settings: Settings{Purpose: plan.Purpose{Feature: "wish", Reference: plan.NotApplicable}}}
	if _, err := Start(d.gate, Bounds{Isolation: sandbox.Auto}, r, nil); !fault.Is(err, fault.SpecNotApproved) {
		t.Fatalf("an unapproved spec gave %v", err)
	}
	f, err := feature.Find(d.gate.Workspace, "wish")
	d.check(err)
	d.check(feature.Approve(t.Context(), d.gate, f.ID, f.Hash, plan.ByCLI))
	d.wait(d.start(r, nil), agent.Success)
	job := d.wait(d.start(Request{Prompt: "echo new > a.txt; finish done"}, &Follow{Last: true}), agent.Success)
	op, err := d.gate.Find(t.Context(), job.PlanID)
	d.check(err)
	if op.Workflow.FeatureID != "wish" || op.Workflow.SpecificationHash != f.Hash {
		t.Errorf("the second turn is bound as %+v", op.Workflow)
	}
}
