package binding

import (
	"strings"

	"drawbridge/internal/fault"
	"drawbridge/internal/gate/plan"
	"drawbridge/internal/lifecycle/design"
	"drawbridge/internal/lifecycle/feature"
	"drawbridge/internal/lifecycle/ref"
	"drawbridge/internal/lifecycle/ux"
	"drawbridge/internal/workspace"
)

// resolved is what a user-facing declaration rests on at this moment.
type resolved struct {
	plan.Basis
	feature  *plan.Feature
	warnings []plan.Note
}

// resolve refuses in the order of CocoFrame's bridge, whose clients act on the codes.
func resolve(w *workspace.Workspace, declared plan.Workflow, remedy remedy) (*resolved, error) {
	if strings.TrimSpace(declared.Feature) == "" {
		return nil, fault.New(fault.SpecRequired, "a user-facing change needs a feature with an approved spec").
			Then("%s", remedy.feature)
	}
	f, err := feature.Find(w, declared.Feature)
	if err != nil {
		return nil, err
	}
	if err := f.RequireApproved(); err != nil {
		return nil, err
	}
	var criteria []string
	for _, c := range f.Criteria {
		criteria = append(criteria, c.Text)
	}
	r := &resolved{
		Basis:   plan.Basis{FeatureID: f.ID, SpecificationHash: f.Hash, ReferenceDecision: declared.ReferenceDecision},
		feature: plan.NewFeature(f.Title, f.File, criteria),
	}
	switch decision := declared.ReferenceDecision; {
	case declared.Visual && (decision == "" || decision == plan.NotApplicable):
		return nil, fault.New(fault.ReferenceUndecided,
			"a visual change needs a decision on whether it follows a reference").
			Then("%s", remedy.decide)
	case !declared.Visual && decision != plan.NotApplicable:
		return nil, fault.New(fault.ReferenceUndecided,
			"a change that is not visual must say that no reference applies").
			Then("%s", remedy.notVisual)
	case decision == plan.WithReference:
		if err := r.addReference(w, declared.CocoRef, remedy); err != nil {
			return nil, err
		}
	}
	if declared.Visual {
		if err := r.addProfile(w); err != nil {
			return nil, err
		}
	}
	return r, r.addContract(w)
}

func (r *resolved) addReference(w *workspace.Workspace, name string, remedy remedy) error {
	if strings.TrimSpace(name) == "" {
		return fault.New(fault.RefRequired, "the reference to follow is not named").Then("%s", remedy.decide)
	}
	found, err := ref.Load(w, name)
	switch {
	case err != nil:
		return err
	case found == nil:
		return fault.New(fault.RefRequired, "there is no reference %.100q", name).
			Then("the person adds one with `drawbridge ref create`")
	case !found.Ready():
		return fault.New(fault.RefRequired, "reference %s is not ready and approved", found.Name).
			Then("%s", found.Next())
	}
	r.CocoRef = found.Name
	r.CocoRefHash = found.Hash
	return nil
}

func (r *resolved) addProfile(w *workspace.Workspace) error {
	profile, err := design.Load(w)
	switch {
	case err != nil:
		return err
	case profile != nil:
		r.DesignProfileHash = profile.Hash
	case r.ReferenceDecision == plan.NoReference:
		return fault.New(fault.Unavailable,
			"visual work without a reference follows the Design Profile, and there is no %s", design.File).
			Then("`drawbridge design init` drafts one from the project's styles, and so does cocospecs_next")
	}
	return nil
}

func (r *resolved) addContract(w *workspace.Workspace) error {
	contract, err := ux.Load(w, r.FeatureID)
	switch {
	case err != nil || contract == nil:
		return err
	case contract.Approved():
		r.UXContractHash = contract.Hash
	default:
		r.warnings = append(r.warnings,
			plan.Note{Path: contract.File(), Message: "is not approved as it stands, so the plan is not bound to it"})
	}
	return nil
}
