package drawbridge

import (
	"cmp"
	"context"
	"strings"

	"drawbridge/internal/gate"
	"drawbridge/internal/gate/plan"
	"drawbridge/internal/sandbox/view"
	"drawbridge/internal/text/diff"
)

// Hunks returns the hunks of one file of an operation, each as text in the manner of [Project.Diff].
// It returns none for a file that can only be approved whole.
func (p *Project) Hunks(ctx context.Context, id, path string) (hunks []string, err error) {
	review, file, err := p.file(ctx, id, path)
	if err != nil {
		return nil, err
	}
	defer review.Close()
	d, err := review.Diff(file, diff.Options{})
	if err != nil || !d.Divisible {
		return nil, err
	}
	for _, h := range d.Hunks {
		var text strings.Builder
		one := diff.Text{Hunks: []diff.Hunk{h}, MixedEndings: d.MixedEndings}
		_ = one.Write(&text, diff.Plain{}) // a builder takes all
		hunks = append(hunks, text.String())
	}
	return hunks, nil
}

// Content returns the real bytes of one file before and after an operation, for the host's own
// diff view or editor. A side is nil if it is absent, no longer kept, or over 8 MiB.
func (p *Project) Content(ctx context.Context, id, path string) (before, after []byte, err error) {
	review, file, err := p.file(ctx, id, path)
	if err != nil {
		return nil, nil, err
	}
	defer review.Close()
	before, after = review.Content(file.Change)
	return before, after, nil
}

func (p *Project) file(ctx context.Context, id, path string) (*gate.Review, plan.File, error) {
	review, err := p.gate.Review(ctx, id)
	if err != nil {
		return nil, plan.File{}, err
	}
	file, err := review.File(path)
	if err != nil {
		review.Close()
	}
	return review, file, err
}

// Patch returns an operation as `git apply` takes it. Nothing in it is redacted or escaped.
func (p *Project) Patch(ctx context.Context, id string) ([]byte, error) {
	review, err := p.gate.Review(ctx, id)
	if err != nil {
		return nil, err
	}
	defer review.Close()
	patch, _, err := review.Patch(ctx, review.Changes)
	return patch, err
}

// Edit replaces a pending operation with one in which these files have the person's own content.
// Like [Project.Rebase] and [Project.Undo], it writes nothing, and its result has no ID if no change is left.
func (p *Project) Edit(ctx context.Context, id string, files map[string][]byte) (Operation, error) {
	return pending(view.Edit(ctx, p.gate, id, files))
}

// Rebase replaces a pending operation with one that is merged with the project as it is now. With markers,
// a file that cannot be merged gets both sides, for [Project.Edit]. Conflicts says what is still in the way.
func (p *Project) Rebase(
	ctx context.Context, id string, markers bool,
) (merged Operation, conflicts []string, err error) {
	rebased, stuck, err := p.gate.Rebase(ctx, id, gate.RebaseOptions{Markers: markers})
	for _, note := range stuck {
		conflicts = append(conflicts, note.String())
	}
	merged, err = pending(rebased, err)
	return merged, conflicts, err
}

// Undo offers the reverse of a write from the last seven days, as a new operation.
func (p *Project) Undo(ctx context.Context, id string) (Operation, error) {
	return pending(p.gate.Undo(ctx, id))
}

func pending(p *plan.Plan, err error) (Operation, error) {
	if err != nil {
		return Operation{}, err
	}
	return operationOf(&plan.Record{Plan: p, Status: plan.Pending}), nil
}

// Branch puts an operation's work on a new git branch, and returns its last commit. It leaves the
// files and the operation as they are. Of d, it takes the role, the message and the hashes.
func (p *Project) Branch(
	ctx context.Context, id, name string, d Decision,
) (commit string, warnings []string, err error) {
	v := gate.Verdict{
		Role: cmp.Or(d.Role, Developer), Message: d.Message, Hashes: d.ReviewedHashes, Channel: plan.ByHost,
	}
	landing, notes, err := p.gate.Branch(ctx, id, name, v)
	if landing == nil {
		return "", nil, err
	}
	for _, note := range notes {
		warnings = append(warnings, note.String())
	}
	return landing.To, warnings, err
}
