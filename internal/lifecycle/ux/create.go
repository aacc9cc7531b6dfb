package ux

import (
	"cmp"
	"context"
	"strings"

	"drawbridge/internal/fault"
	"drawbridge/internal/lifecycle/artifact"
	"drawbridge/internal/lifecycle/design"
	"drawbridge/internal/lifecycle/feature"
	"drawbridge/internal/lifecycle/ref"
	"drawbridge/internal/project"
	"drawbridge/internal/workspace"
)

// Create saves an empty contract, with a note of what it starts from. A spec that
// is named must be approved; otherwise one of the same name is used, if there is one.
func Create(ctx context.Context, w *workspace.Workspace, f Feature, brief, spec string) (*Contract, error) {
	u, err := Load(w, f.ID)
	if err != nil {
		return nil, err
	} else if u != nil {
		return nil, fault.New(fault.Conflict, "%s exists already", u.File()).Then("%s", u.Next())
	}
	id, _ := artifact.ID(w, f.ID) // Load has checked it
	u = &Contract{
		Version: artifact.Version, Feature: Feature{id, cmp.Or(f.Title, artifact.Title(id))}, Brief: strings.TrimSpace(brief),
		State: "draft", Revision: 1, CreatedAt: artifact.Now(), Stored: artifact.Stored{Project: w, Doc: artifact.New(artifact.UX.File(id))},
	}
	if err := u.addSources(spec); err != nil {
		return nil, err
	}
	if u.Brief == "" {
		return nil, fault.New(fault.InvalidInput, "a UX contract starts from a brief").
			Then("say in a line what the feature is for, with --brief")
	}
	tree, err := project.Of(w).Tree(ctx)
	if err != nil {
		return nil, err
	}
	u.Inventory = ref.Snapshot(ref.Inventory(tree, nil), nil)
	return u, u.save(ctx)
}

func (u *Contract) addSources(spec string) error {
	f, err := feature.Find(u.Project, cmp.Or(spec, u.Feature.ID))
	if err == nil && spec != "" {
		err = f.RequireApproved()
	}
	if err == nil {
		u.Sources = append(u.Sources, Source{f.ID, "cocospec", f.File, string(f.Approval), f.Hash})
		if f.Spec != nil {
			u.Brief = cmp.Or(u.Brief, f.Spec.Feature.Brief)
		}
		u.Brief = cmp.Or(u.Brief, f.Title) // another tool's spec has no brief
	} else if spec != "" || !fault.Is(err, fault.SpecRequired) {
		return err
	}
	p, err := design.Load(u.Project)
	if p != nil {
		u.Sources = append(u.Sources, Source{p.ID, "design-profile", p.File, "valid", p.Hash})
	}
	return err
}

// A Status is where a contract stands.
type Status struct {
	Feature   Feature             `json:"feature"`
	State     string              `json:"state"`
	Revision  int                 `json:"revision"`
	File      string              `json:"canonicalFile"`
	Hash      string              `json:"hash"`
	Standing  artifact.Approval   `json:"localApproval"`
	Check     Report              `json:"check"`
	Questions []artifact.Question `json:"questions,omitempty"`
	Preview   *Preview            `json:"latestPreview,omitempty"`
	Approval  *Approval           `json:"approval,omitempty"`
	Handoff   *Handoff            `json:"handoff,omitempty"`
	Next      string              `json:"nextAction"`
}

// Status never repeats a file's claim to an approval that the person has not given.
func (u *Contract) Status() Status {
	s := Status{u.Feature, u.State, u.Revision, u.File(), u.Hash, u.Standing, u.Check(), u.Questions(), u.LatestPreview(), u.Approval, u.Handoff, u.Next()}
	if u.marked() && !u.Approved() {
		s.State = string(u.Standing)
		s.Approval = nil
	}
	return s
}

// NeedsOf returns what to audit a ref for: its requirements, or else the
// components in the contract of the same name.
func NeedsOf(w *workspace.Workspace, r *ref.Ref) ([]ref.Need, error) {
	if needs := r.Needs(); len(needs) > 0 {
		return needs, nil
	}
	u, err := Load(w, r.Name)
	if u == nil || err != nil {
		return nil, err
	}
	var needs []ref.Need
	seen := map[string]bool{}
	for _, d := range u.Components {
		if id := idOf(d.Component); !seen[id] {
			needs, seen[id] = append(needs, ref.Need{ID: id, Description: d.Component, Existing: d.InventoryID, Rationale: d.Rationale}), true
		}
	}
	return needs, nil
}
