// Package feature finds a feature's spec, whichever tool wrote it, so that
// binding and QA treat them all alike.
package feature

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"drawbridge/internal/fault"
	"drawbridge/internal/gate"
	"drawbridge/internal/gate/plan"
	"drawbridge/internal/lifecycle/artifact"
	"drawbridge/internal/lifecycle/foreign"
	"drawbridge/internal/lifecycle/spec"
	"drawbridge/internal/workspace"
)

// Ours is the Source of a specs/<id>/spec.json.
const Ours = "cocospec"

// A Feature is a spec as it is now, and where it stands with the person.
type Feature struct {
	ID       string // a slug that no other spec in the project has
	Title    string
	Source   string // Ours, or a foreign.Source
	File     string
	Criteria []Criterion
	Hash     string
	Approval artifact.Approval
	Open     []string // what must be settled before it can be approved

	// One of these is set, unless Err is.
	Spec    *spec.Spec
	Foreign *foreign.Spec
	// Err is why a Feature from All cannot be used.
	Err error

	subject artifact.Subject
}

// A Criterion is one thing that QA must show.
type Criterion struct {
	ID   string `json:"id"`
	Text string `json:"text"`
}

// Find returns the feature with this name, or the one in this folder.
func Find(w *workspace.Workspace, name string) (*Feature, error) {
	id, badName := artifact.ID(w, name)
	if badName == nil {
		if f := ours(w, id); !artifact.Missing(f.Err) {
			return f.usable()
		}
	}
	root, err := os.OpenRoot(w.Dir())
	if err != nil {
		return nil, err
	}
	defer root.Close()
	ids, err := artifact.IDs(w, artifact.Spec)
	if err != nil {
		return nil, err
	}
	list := entries(foreign.Find(root.FS()), ids)
	if i := slices.IndexFunc(list, func(e entry) bool { return e.Dir == path.Clean(workspace.Clean(name)) }); i >= 0 {
		return theirs(w, root.FS(), list[i]).usable()
	}
	if badName != nil {
		return nil, badName
	}
	theirID, _ := artifact.Slug(name) // as entries makes them
	e, err := choose(list, cmp.Or(theirID, id))
	if err != nil {
		return nil, err
	}
	if e == nil {
		return nil, fault.New(fault.SpecRequired, "the feature %s has no spec", id).
			Then("start one with `drawbridge spec create %s --brief TEXT`, or take an id from workflow_status", id)
	}
	return theirs(w, root.FS(), *e).usable()
}

// All returns every feature, ours first. One that is broken has Err set.
func All(w *workspace.Workspace) (all []*Feature) {
	ids, err := artifact.IDs(w, artifact.Spec)
	if err != nil {
		all = append(all, &Feature{ID: artifact.Spec.Dir(), Source: Ours, File: artifact.Spec.Dir(), Err: err})
	}
	for _, id := range ids {
		all = append(all, ours(w, id))
	}
	root, err := os.OpenRoot(w.Dir())
	if err != nil {
		return append(all, &Feature{ID: ".", Source: Ours, File: ".", Err: err})
	}
	defer root.Close()
	for _, e := range entries(foreign.Find(root.FS()), ids) {
		all = append(all, theirs(w, root.FS(), e))
	}
	return all
}

// Any reports whether the project has a spec, whichever tool wrote it. It reads none.
func Any(w *workspace.Workspace) bool {
	if ids, _ := artifact.IDs(w, artifact.Spec); len(ids) > 0 {
		return true
	}
	root, err := os.OpenRoot(w.Dir())
	if err != nil {
		return false
	}
	defer root.Close()
	return len(foreign.Find(root.FS())) > 0
}

func ours(w *workspace.Workspace, id string) *Feature {
	f := &Feature{ID: id, Source: Ours, File: artifact.Spec.File(id)}
	if f.Err = CheckFolder(artifact.Spec, id); f.Err != nil {
		return f
	}
	s, err := spec.Load(w, id)
	if f.Err = err; err != nil {
		return f
	}
	f.Spec = s
	f.Title = s.Feature.Title
	f.Hash = s.Hash()
	f.subject = s.Subject()
	f.Criteria = number(s.Criteria())
	if report := s.Check(); !report.Complete {
		f.Open = []string{fmt.Sprintf("%d of its %d questions are answered", report.Answered, report.Total)}
	}
	f.Approval, f.Err = s.Approval(w)
	return f
}

func theirs(w *workspace.Workspace, project fs.FS, e entry) *Feature {
	f := &Feature{ID: e.id, Source: string(e.Source), File: e.Dir}
	s, err := e.Read(project)
	if f.Err = err; err != nil {
		return f
	}
	if len(s.Files) == 1 {
		f.File = s.Files[0]
	}
	f.Foreign = s
	f.Title = s.Title
	f.Hash = s.Hash
	f.Open = s.Open
	f.Criteria = number(s.Criteria())
	// The ledger knows it by its folder, which stays when a clash changes its id.
	f.subject = artifact.Subject{Kind: artifact.Kind(e.Source), ID: e.Name, Hash: s.Hash}
	f.Approval, f.Err = artifact.Check(w, f.subject, s.MarkedApproved)
	return f
}

func number(texts []string) (criteria []Criterion) {
	for i, text := range texts {
		criteria = append(criteria, Criterion{fmt.Sprintf("acceptance-%d", i+1), text})
	}
	return criteria
}

func (f *Feature) usable() (*Feature, error) {
	if f.Err != nil {
		return nil, f.Err
	}
	return f, nil
}

// Subject is what the ledger knows this version of the spec as.
func (f *Feature) Subject() artifact.Subject { return f.subject }

// Markdown is what a person reads before approving.
func (f *Feature) Markdown() string {
	if f.Spec != nil {
		return f.Spec.Markdown()
	}
	return f.Foreign.Text + fmt.Sprintf("Requirements: %d. Acceptance criteria: %d.\n",
		len(f.Foreign.Requirements), len(f.Criteria))
}

// Approved reports whether the person approved the spec as it is now.
func (f *Feature) Approved() bool { return f.Approval == artifact.Approved }

// Next says what to do next.
func (f *Feature) Next() string {
	switch {
	case f.Spec != nil:
		return f.Spec.NextAction(f.Approval)
	case f.Approved():
		return fmt.Sprintf("Build it: plan the changes as user-facing, with the feature %s.", f.ID)
	case len(f.Open) > 0:
		return fmt.Sprintf("Settle what `drawbridge spec check %s` lists; then a person can approve it.", f.ID)
	}
	return fmt.Sprintf("A person approves it on a terminal: `drawbridge spec approve %s`.", f.ID)
}

// RequireApproved refuses, with a remedy, unless f is approved.
func (f *Feature) RequireApproved() error {
	if f.Approved() {
		return nil
	}
	return fault.New(fault.SpecNotApproved, "the spec %s %s", f.ID, f.Approval.Explain()).Then("%s", f.Next())
}

// RequireComplete refuses while something in the spec is unsettled.
func (f *Feature) RequireComplete() error {
	if len(f.Open) == 0 {
		return nil
	}
	return fault.New(fault.SpecNotApproved, "the spec %s is not complete: %s", f.ID,
		strings.Join(f.Open[:min(len(f.Open), 3)], "; ")).Then("%s", f.Next())
}

// Approve records a person's approval of the spec whose hash they were shown.
func Approve(ctx context.Context, g *gate.Gate, name, shown string, channel plan.Channel) error {
	f, err := Find(g.Workspace, name)
	if err != nil {
		return err
	}
	if f.Spec != nil {
		return spec.Approve(ctx, g, f.ID, shown, channel)
	}
	if f.Hash != shown {
		return artifact.ChangedSinceShown(f.File)
	}
	if err := f.RequireComplete(); err != nil {
		return err
	}
	return artifact.Approve(ctx, g, f.subject, channel)
}
