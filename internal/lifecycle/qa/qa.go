// Package qa decides whether a feature is ready for release.
//
// qa.json holds the interview, and any cases and defects that people add. The
// results in it are only a copy: those that count are sealed in the user's
// folder with the hashes of the spec and of the feature's files, and stop
// counting when either changes.
package qa

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"maps"
	"slices"

	"drawbridge/internal/fault"
	"drawbridge/internal/gate"
	"drawbridge/internal/lifecycle/artifact"
	"drawbridge/internal/lifecycle/feature"
	"drawbridge/internal/text/clip"
	"drawbridge/internal/workspace"
)

// A Record is a feature's QA as it stands. Its Plan shows the cases that the
// sources call for and the results that the evidence supports, whatever the
// file says.
type Record struct {
	Plan
	// Hash identifies the plan, the evidence and the files together.
	Hash     string
	Approval artifact.Approval
	// Stale is whether some result that is required is for an earlier spec or earlier files.
	Stale bool
	// Issues is all that stands in the way of approval.
	Issues []Issue
	// Pages is what the browser saw, unless that is stale.
	Pages []Page
	// OfProfile is what was found in the Design Profile.
	OfProfile []Finding
	// Pending, if it is set, is the plan that the record takes as written.
	Pending *gate.Review

	doc      *artifact.Doc
	saved    bool
	subject  *subject
	store    store
	evidence evidence
}

// An Issue is one thing that is left to do.
type Issue struct {
	Kind    string `json:"kind"`
	ID      string `json:"id"`
	Message string `json:"message"`
	urgency urgency
	next    string
}

// Outdated reports whether the result of this gate or case is for an earlier spec or earlier files.
func (r *Record) Outdated(kind, id string) bool {
	return slices.ContainsFunc(r.Issues, func(i Issue) bool {
		return i.Kind == kind && i.ID == id && i.urgency == outdated
	})
}

// Load reads a feature's QA. If it has none, [artifact.Missing] is true of the
// error. It takes no lock.
func Load(ctx context.Context, w *workspace.Workspace, name string) (*Record, error) {
	r, err := open(ctx, w, name, "", nil)
	if err == nil && !r.saved {
		return nil, fault.New(fault.InvalidState, "%s: %w", r.File(), fs.ErrNotExist).
			Then("run `drawbridge qa create %s`", r.Feature.ID)
	}
	return r, err
}

// Open is [Load] for a feature that need not have a qa.json yet. With the id of a pending
// plan, it takes that plan as written. Close the record afterwards.
func Open(ctx context.Context, g *gate.Gate, name, planID string) (*Record, error) {
	if planID == "" {
		return open(ctx, g.Workspace, name, "", nil)
	}
	pending, err := g.Review(ctx, planID)
	if err != nil {
		return nil, err
	}
	r, err := open(ctx, g.Workspace, name, "", pending)
	switch {
	case err != nil:
	case !pending.Open():
		err = fault.New(fault.Conflict, "plan %s is %s, and only a pending one can be tried",
			clip.ID(pending.ID), pending.Status).
			Then("leave the plan out, for the project as it is")
	case pending.Workflow.FeatureID != r.Feature.ID || pending.Project != g.Workspace.Sub():
		err = fault.New(fault.InvalidInput, "plan %s is not bound to the feature %s",
			clip.ID(pending.ID), r.Feature.ID).
			Then("bind it with `drawbridge bind %s --feature %s --reference none`", clip.ID(pending.ID), r.Feature.ID)
	default:
		return r, nil
	}
	pending.Close()
	return nil, err
}

// Close releases the pending plan's content.
func (r *Record) Close() {
	if r.Pending != nil {
		r.Pending.Close()
	}
}

// Draft returns a plan for an agent to fill in, and all the questions that it may ask.
func Draft(f Feature) (p Plan, questions []string) {
	p = newPlan(f, Standard)
	visual := Plan{Cases: []Case{{Source: fromDesign}}}
	for _, q := range visual.Questions() {
		questions = append(questions, q.String())
	}
	return p, questions
}

func newPlan(f Feature, mode Mode) Plan {
	now := artifact.Now()
	return Plan{
		Version: artifact.Version, Feature: f, Mode: mode, State: StateDraft, CreatedAt: now, UpdatedAt: now,
		Sources: []Source{}, Answers: map[string]artifact.Answer{},
		Cases: []Case{}, Gates: []Gate{}, Defects: []Defect{},
	}
}

// open proposes a plan in that mode where there is none.
func open(ctx context.Context, w *workspace.Workspace, name string, mode Mode, pending *gate.Review) (*Record, error) {
	if mode != "" && mode != Standard && mode != Thorough {
		return nil, fault.New(fault.InvalidInput, "%.40q is not a mode", mode).Then("choose standard or thorough")
	}
	spec, err := feature.Find(w, name)
	if err != nil {
		return nil, err
	}
	r := &Record{store: storeOf(w, spec.ID), Pending: pending}
	file := artifact.QA.File(spec.ID)
	r.doc, err = artifact.Read(w, file, &r.Plan)
	r.saved = err == nil
	if r.saved {
		err = r.validate(spec.ID)
	} else if artifact.Missing(err) {
		r.doc, err = artifact.New(file), nil
		r.Plan = newPlan(Feature{spec.ID, spec.Title}, cmp.Or(mode, Standard))
	}
	if err != nil {
		return nil, err
	}
	if r.Answers == nil {
		r.Answers = map[string]artifact.Answer{}
	}
	if r.subject, err = study(ctx, w, spec, pending); err != nil {
		return nil, err
	}
	return r, r.refresh()
}

// begin is open for work that needs approved sources.
func begin(ctx context.Context, w *workspace.Workspace, name string, mode Mode) (*Record, error) {
	r, err := open(ctx, w, name, mode, nil)
	if err == nil && len(r.subject.unready) > 0 {
		return nil, r.subject.unready[0]
	}
	return r, err
}

// File is the plan's place in the project.
func (r *Record) File() string { return r.doc.File }

// Subject is what a person approves.
func (r *Record) Subject() artifact.Subject {
	return artifact.Subject{Kind: artifact.QA, ID: r.Feature.ID, Hash: r.Hash}
}

// Ready reports whether the feature can be released.
func (r *Record) Ready() bool { return r.State == StateApproved }

// Files names the files that the evidence is for. It is nil if that is the whole project.
func (r *Record) Files() []string {
	if r.subject.wholeTree {
		return nil
	}
	return slices.Sorted(maps.Keys(r.subject.files))
}

// Scope puts [Record.Files] in a few words.
func (r *Record) Scope() string {
	if r.subject.wholeTree {
		return "the whole project, since no plan is on record for the feature"
	}
	return "only " + some(r.Files(), 5)
}

// Unresolved is all that stands in the way of release, approval included.
func (r *Record) Unresolved() []Issue {
	if len(r.Issues) > 0 || r.Ready() {
		return append([]Issue{}, r.Issues...)
	}
	return []Issue{{Kind: "approval", ID: r.Feature.ID, Message: "all has passed, but the QA " + r.Approval.Explain()}}
}

// Next says what to do.
func (r *Record) Next() string {
	switch {
	case r.Ready():
		return r.Feature.ID + " is ready for release, which covers " + r.Scope()
	case !r.saved && r.Pending == nil:
		return fmt.Sprintf("run `drawbridge qa create %s`", r.Feature.ID)
	case len(r.Issues) > 0:
		return r.Issues[0].next
	}
	return fmt.Sprintf("have a person run `drawbridge qa approve %s`", r.Feature.ID)
}
