package gate

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"

	"drawbridge/internal/fault"
	"drawbridge/internal/home"
	"drawbridge/internal/sys/blob"
	"drawbridge/internal/workspace"
)

// MaxShownSize is the largest file whose lines are compared and shown.
const MaxShownSize = 8 << 20

// An Offer is a set of changes whose content is to be stored until a decision.
type Offer struct {
	Session string
	Origin  Origin
	Changes []workspace.Change
	// Content has what each change writes and, where that is known, what it replaces.
	Content  blob.Set
	Warnings []Note
	LeftOut  []Note
	// Replaces is a pending plan that this offer makes obsolete, if any.
	Replaces *Operation
	// Workflow, if nil, is that of the plan that is replaced, or else mechanical.
	Workflow *Workflow

	strict    bool // see [Draft]
	sameBasis bool // as the plan that is replaced, even if that is out of date
}

func (o Offer) workflow() Workflow {
	switch {
	case o.Workflow != nil:
		return *o.Workflow
	case o.Replaces != nil:
		return *o.Replaces.Workflow.Declared()
	}
	return Workflow{Version: 1, Intent: Mechanical}
}

// Offer queues a stored plan, leaving out and naming what the rules refuse. If
// that leaves nothing, the plan it returns has no id and no targets. If it
// equals the plan that it replaces, that one stays.
func (g *Gate) Offer(ctx context.Context, o Offer) (*Plan, error) {
	rules, err := loadPolicy(g.Workspace)
	if err != nil {
		return nil, err
	}
	var admitted []workspace.Change
	stored := blob.Set{}
	for _, c := range o.Changes {
		warnings, err := o.inspect(c, rules)
		if refusal, ok := errors.AsType[*fault.Error](err); ok {
			o.LeftOut = append(o.LeftOut, Note{c.Path.String(), refusal.Message})
			continue
		} else if err != nil {
			return nil, err
		}
		admitted, o.Warnings = append(admitted, c), append(o.Warnings, warnings...)
		stored.Take(o.Content, c.Before.Hash, c.After.Hash)
	}
	o.Origin.By, o.Origin.Summary = label(o.Origin.By, 100), label(o.Origin.Summary, MaxSummary)
	subject := Subject{Origin: o.Origin, Changes: admitted, Content: stored}
	found, err := g.examine(ctx, Draft{Subject: subject, Workflow: o.workflow(), Strict: o.strict})
	if err != nil {
		return nil, err
	}
	if o.sameBasis {
		found.Binding.Basis, found.Feature = o.Replaces.Workflow.Basis, o.Replaces.Feature
	}
	plan := g.newPlan(o.Session, o.Origin, found.Binding, rules.role, admitted)
	plan.Feature, plan.Warnings, plan.LeftOut = found.Feature, slices.Concat(o.Warnings, found.Warnings), o.LeftOut
	switch old := o.Replaces; {
	case old != nil && old.Status == Pending && old.ReviewedHashes == plan.ReviewedHashes:
		return old.Plan, nil
	case len(admitted) == 0:
		if plan.ID = ""; old == nil {
			return plan, nil
		}
	}
	return plan, g.locked(ctx, func(tx *txn) error { return tx.store(ctx, plan, stored, o.Replaces) })
}

func (tx *txn) store(ctx context.Context, plan *Plan, content blob.Set, replaces *Operation) error {
	if plan.ID != "" {
		if err := home.MakeDir(filepath.Dir(packPath(tx.w, plan.ID))); err != nil {
			return err
		}
		if err := blob.WritePack(packPath(tx.w, plan.ID), content); err != nil {
			return errRecording(err)
		}
		if err := tx.enqueue(plan); err != nil {
			return err
		}
	}
	if replaces == nil {
		return nil
	}
	old, err := tx.load(replaces.ID)
	switch {
	case err != nil:
		return err
	case old.Status == Pending:
		return tx.decide(ctx, old, Verdict{Choice: Cancel, Role: Developer, Channel: byDrawbridge, replacedBy: plan.ID})
	}
	return tx.dequeue(old.ID)
}

// inspect applies the rules to one change. A [fault.Error] is a refusal.
func (o Offer) inspect(c workspace.Change, rules *policy) ([]Note, error) {
	if err := rules.allow(c.Path); err != nil {
		return nil, err
	}
	before, err := o.beginning(c.Before)
	if err != nil {
		return nil, err
	}
	after, err := o.beginning(c.After)
	if err != nil {
		return nil, err
	}
	// An undo only brings back what the project itself held.
	if c.After.HasContent() && c.After.Hash != c.Before.Hash && o.Origin.Kind != FromUndo {
		if err := checkSecrets(c.Path, before, after); err != nil {
			return nil, err
		}
		if c.After.Size > MaxShownSize {
			if err := o.checkRest(c); err != nil {
				return nil, err
			}
		}
	}
	return warningsFor(c, before, after), nil
}

// beginning reads as much of a content as can be shown, if it is known.
func (o Offer) beginning(s workspace.State) ([]byte, error) {
	if o.Content[s.Hash] == nil {
		return nil, nil
	}
	r, err := o.Content.Open(s.Hash)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	content := make([]byte, min(s.Size, MaxShownSize))
	_, err = io.ReadFull(r, content)
	return content, err
}

// checkRest looks for secrets in a huge file, piece by overlapping piece.
func (o Offer) checkRest(c workspace.Change) error {
	const overlap = 16 << 10
	r, err := o.Content.Open(c.After.Hash)
	if err != nil {
		return err
	}
	defer r.Close()
	if _, err := io.CopyN(io.Discard, r, MaxShownSize-overlap); err != nil {
		return err
	}
	for piece, kept := make([]byte, MaxShownSize), 0; ; kept = copy(piece, piece[len(piece)-overlap:]) {
		n, err := io.ReadFull(r, piece[kept:])
		if checkSecrets(c.Path, nil, piece[:kept+n]) != nil {
			return fault.New(fault.Sensitive, "%s holds a secret", c.Path)
		}
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

// requeue offers a stored plan again under a new id, so that a write that
// failed loses nobody's work.
func (tx *txn) requeue(old *Plan, id string) error {
	if tx.queued(id) {
		return nil
	}
	if err := os.Link(packPath(tx.w, old.ID), packPath(tx.w, id)); err != nil && !errors.Is(err, os.ErrExist) {
		return errRecording(err)
	}
	plan := *old
	plan.ID, plan.CreatedAt = id, now()
	return tx.enqueue(&plan)
}
