// Package binding ties a plan to what a person approved for its feature, and
// keeps UI changes from passing as mechanical where a project requires specs.
package binding

import (
	"context"
	"encoding/json"
	"fmt"

	"drawbridge/internal/fault"
	"drawbridge/internal/gate/plan"
	"drawbridge/internal/lifecycle/design"
	"drawbridge/internal/lifecycle/feature"
	"drawbridge/internal/project"
	"drawbridge/internal/sys/blob"
	"drawbridge/internal/text/clip"
	"drawbridge/internal/workspace"
)

// Check completes a draft's binding, or refuses it. Unless the draft is strict,
// what would refuse it is a warning, and [Holds] keeps it from being approved.
func Check(ctx context.Context, d *plan.Draft, found *plan.Findings) error {
	found.Warnings = append(found.Warnings, ruleChanges(d)...)
	ui := uiAmong(d.Changes)
	var refusal error
	if d.Workflow.Intent == plan.UserFacing {
		refusal = bind(ctx, d, found)
		found.Binding.VisualQARequired = d.Workflow.Visual || len(ui) > 0
	}
	if refusal == nil && !d.Workflow.Visual && len(ui) > 0 {
		refusal = undeclared(d.Project, d.Workflow.Intent, ui, remedyFor(d.Origin, "ID"))
		if refusal == nil && feature.Any(d.Project) {
			found.Warnings = append(found.Warnings,
				plan.Note{Path: ui[0].String(), Message: describeUI(d.Workflow.Intent, len(ui)-1)})
		}
	}
	if refusal == nil || d.Strict || ctx.Err() != nil {
		return refusal
	}
	if len(d.Changes) > 0 {
		// With a path, the note is found anew when the plan is bound or rebased.
		at := append(ui, d.Changes[0].Path)[0]
		f := fault.From(refusal)
		found.Warnings = append(found.Warnings, plan.Note{Path: at.String(), Message: fmt.Sprintf("cannot be approved before `drawbridge bind`: %s (%s)", f.Message, f.Code)})
	}
	return nil
}

// needsNoSpec reports whether the project has no specs, and nothing requires one of the draft's files.
func needsNoSpec(d *plan.Draft) bool {
	return UseOf(d.Project) == Unused && undeclared(d.Project, plan.Mechanical, uiAmong(d.Changes), remedy{}) == nil
}

func bind(ctx context.Context, d *plan.Draft, found *plan.Findings) error {
	// A sandbox has no session: its command sees the project itself.
	if d.Origin.Kind == plan.FromAgent && !d.Inspected {
		return fault.New(fault.WorkflowRequired,
			"a user-facing plan needs the project to be inspected in this session").
			Then("call project_inspect, then plan again")
	}
	if d.Origin.Kind == plan.FromAgent && needsNoSpec(d) {
		return fault.New(fault.SpecRequired, "a user-facing plan is bound to a spec, and this project has none").
			Then(`plan it with {"version": 1, "intent": "mechanical"}, which is enough here`)
	}
	r, err := resolve(d.Project, d.Workflow, remedyFor(d.Origin, "ID"))
	if err != nil {
		return err
	}
	inspection, err := project.Of(d.Project).Inspect(ctx, design.Summaries)
	if err != nil {
		return err
	}
	inspection.ProjectRoot = ""
	b := &found.Binding
	b.Basis = r.Basis
	b.InspectionHash = hashOf(inspection)
	if d.Workflow.Visual {
		b.ComponentInventoryHash = hashOf(inspection.Components)
		b.RequiredVisualPrinciples = []string{"alignment", "spacing", "contrast", "overflow", "responsive", "accessibility"}
	}
	found.Feature = r.feature
	found.Warnings = append(found.Warnings, r.warnings...)
	return nil
}

// AddLinks binds a user-facing plan to the links that were found in it.
func AddLinks(_ context.Context, _ *plan.Draft, found *plan.Findings) error {
	if found.Binding.SpecificationHash != "" {
		found.Binding.TargetVerificationHash = hashOf(append([]plan.Link{}, found.Links...))
	}
	return nil
}

func hashOf(v any) string {
	encoded, _ := json.Marshal(v) //nolint:errchkjson // these are sent as JSON anyway
	return blob.Hash(encoded)
}

// Holds refuses the chosen changes of a plan if what it is bound to has lapsed
// or changed, or if they need a binding that it lacks. Nothing else that has
// happened to the project matters.
func Holds(w *workspace.Workspace, p *plan.Plan, chosen []workspace.Change) error {
	err := holds(w, p, chosen)
	if err == nil {
		return nil
	}
	next := "deny the plan, and its agent will make it again"
	if p.Stored() {
		next = "bind the plan to its feature with `drawbridge bind " + clip.ID(p.ID) + "` in a terminal"
	}
	if p.Workflow.Intent == plan.Mechanical {
		next = "untick the UI files to approve the others, or " + next
	}
	return fault.From(err).OnPage(next)
}

func holds(w *workspace.Workspace, p *plan.Plan, chosen []workspace.Change) error {
	bound, declared, remedy := p.Workflow.Basis, p.Workflow.Declared(), remedyFor(p.Origin, clip.ID(p.ID))
	if declared.Intent == plan.UserFacing {
		now, err := resolve(w, declared, remedy)
		if err != nil {
			return err
		}
		if bound.SpecificationHash == "" {
			return fault.New(fault.Conflict, "plan %s could not be bound to %s when it was made",
				clip.ID(p.ID), bound.FeatureID).
				Then("%s", remedy.again)
		}
		for _, part := range []struct{ name, then, now string }{
			{"the spec of " + bound.FeatureID, bound.SpecificationHash, now.SpecificationHash},
			{"reference " + bound.CocoRef, bound.CocoRefHash, now.CocoRefHash},
			{"the UX contract of " + bound.FeatureID + ", or its approval,", bound.UXContractHash, now.UXContractHash},
			{"the Design Profile", bound.DesignProfileHash, now.DesignProfileHash},
		} {
			if part.then != part.now {
				return fault.New(fault.Conflict, "%s has changed since plan %s was bound", part.name, clip.ID(p.ID)).
					Then("%s", remedy.again)
			}
		}
	}
	if declared.Visual {
		return nil
	}
	return undeclared(w, declared.Intent, uiAmong(chosen), remedy)
}

// A remedy words the next steps in the terms of a plan's proposer.
type remedy struct{ feature, decide, notVisual, declare, again string }

func remedyFor(origin plan.Origin, id string) remedy {
	if origin.Kind == plan.FromAgent {
		const decide = `set referenceDecision to "reference", naming it in cocoRef, or to "no-reference"`
		return remedy{
			feature:   "set workflow.feature; workflow_status lists the features, and cocospecs_next begins one",
			decide:    "ask the person whether there is a design to follow, and " + decide,
			notVisual: `set referenceDecision to "not-applicable", or visual to true`,
			declare: `plan it with intent "user-facing", visual true and a feature whose spec is approved, and ` +
				decide,
			again: "read it again, and plan the change anew",
		}
	}
	return remedy{
		feature:   "name the feature; `drawbridge spec create` begins one",
		decide:    "give as the reference the name of one, or none, or not-applicable if nothing visual changes",
		notVisual: "give not-applicable as the reference",
		declare: "bind the plan with `drawbridge bind " + id +
			" --feature FEATURE --reference NAME|none`, or approve its other files with --targets",
		again: "bind it to what there is now with `drawbridge bind " + id + "`, and review it again",
	}
}
