package gate

import (
	"context"
	"fmt"
	"io"

	"drawbridge/internal/fault"
	"drawbridge/internal/sys/blob"
	"drawbridge/internal/text/diff"
	"drawbridge/internal/workspace"
)

// A Review is an operation with what a person needs to decide on it.
type Review struct {
	*Operation
	Conflicts []workspace.Conflict `json:"conflicts,omitempty"`
	// Blocked says why the plan's binding keeps it from being approved whole.
	Blocked string `json:"blocked,omitempty"`

	project *workspace.Workspace
	sources []blob.Source
	closers []io.Closer
}

// Review opens an operation for reading. Close it afterwards.
func (g *Gate) Review(ctx context.Context, id string) (*Review, error) {
	op, err := g.Find(ctx, id)
	if err != nil {
		return nil, err
	}
	r := &Review{Operation: op, project: g.At(op.Project)}
	if op.Status != Pending && op.Status != Approved {
		if old, err := blob.OpenPack(g.UndoCopy(op.ID)); err == nil {
			r.sources, r.closers = []blob.Source{old}, []io.Closer{old}
		}
		return r, nil
	}
	if r.Conflicts, err = g.ConflictsOf(op.Plan); err != nil {
		return nil, err
	}
	if err := g.holds(op.Plan, op.Targets); err != nil {
		r.Blocked = err.Error()
	}
	content, closer, err := g.ContentOf(op.Plan)
	if err != nil {
		return nil, err
	}
	r.sources, r.closers = []blob.Source{content}, []io.Closer{closer}
	return r, nil
}

// ConflictsOf compares a plan with the project as it is now.
func (g *Gate) ConflictsOf(p *Plan) ([]workspace.Conflict, error) {
	return g.At(p.Project).Conflicts(changesOf(p.Targets))
}

// Content returns a target's bytes before and after, checked against the plan's
// hashes. A version that is absent, unknown or over [MaxShownSize] is nil.
func (r *Review) Content(t Target) (before, after []byte) {
	c := t.Change()
	if c.Before.Size <= MaxShownSize {
		before, _ = r.read(c.Path, c.Before)
	}
	if c.After.Size <= MaxShownSize {
		after, _ = r.read(c.Path, c.After)
	}
	return before, after
}

// Close releases the review's content.
func (r *Review) Close() {
	for _, c := range r.closers {
		c.Close()
	}
}

// A FileDiff is how one target changes.
type FileDiff struct {
	// Facts are what lines cannot show: modes, types, and why there are no lines.
	Facts []string
	diff.Text
}

// Diff compares what a target was with what it is to be. Every byte that it
// shows has been checked against the plan's hashes.
func (r *Review) Diff(t Target) (FileDiff, error) {
	c := t.Change()
	d := FileDiff{Facts: modeFacts(c)}
	if c.Before.Hash == c.After.Hash || !c.Before.HasContent() && !c.After.HasContent() {
		if len(d.Facts) == 0 {
			d.note("no change")
		}
		return d, nil
	}
	if max(c.Before.Size, c.After.Size) > MaxShownSize {
		return d.note("too large to show: %s", sizes(c)), nil
	}
	after, known := r.read(c.Path, c.After)
	if !known && (r.Status == Pending || r.Status == Approved) {
		return d, fault.New(fault.Unavailable, "cannot read the proposed content of %s", c.Path).Then("check that the agent's server is still running, and try again")
	} else if !known {
		return d.note("the plan no longer holds its content"), nil
	}
	before, known := r.read(c.Path, c.Before)
	if !known {
		if before, known = r.readNow(c.Path); !known || r.Status != Pending && r.Status != Approved {
			return d.note("what it replaces is no longer known"), nil
		}
		d.note("compared with the file as it is now, which is not what the change started from")
	}
	// An agent's proposal is always text, so a NUL cannot hide it.
	if r.Stored() && diff.IsBinary(after) || diff.IsBinary(before) && len(after) == 0 {
		return d.note("binary: %s", sizes(c)), nil
	} else if diff.IsBinary(before) {
		d.note("replaces binary content of %d bytes", len(before))
		before = nil
	}
	if c.Before.Mode == workspace.Link {
		before = append(before, '\n')
	}
	if c.After.Mode == workspace.Link {
		after = append(after, '\n')
	}
	d.Text = diff.Compare(before, after)
	return d, nil
}

func (d *FileDiff) note(format string, args ...any) FileDiff {
	d.Facts = append(d.Facts, fmt.Sprintf(format, args...))
	return *d
}

func (r *Review) read(path workspace.Path, s workspace.State) (content []byte, known bool) {
	if !s.HasContent() {
		return nil, s != workspace.Unknown
	}
	for _, source := range append(r.sources, inProject(r.project, path, s.Hash)) {
		if content, err := blob.Read(source, s.Hash); err == nil {
			return content, true
		}
	}
	return nil, false
}

func (r *Review) readNow(path workspace.Path) (content []byte, known bool) {
	now, err := r.project.Stat(path)
	if err != nil || now.Size > MaxShownSize {
		return nil, false
	}
	return r.read(path, now)
}

func sizes(c workspace.Change) string {
	if c.Before.HasContent() && c.After.HasContent() {
		return fmt.Sprintf("%d bytes, was %d", c.After.Size, c.Before.Size)
	}
	return fmt.Sprintf("%d bytes", max(c.Before.Size, c.After.Size))
}

func modeFacts(c workspace.Change) []string {
	names := map[workspace.Mode]string{workspace.File: "file", workspace.Link: "symbolic link", workspace.Folder: "folder"}
	before, after := c.Before.Mode, c.After.Mode
	var facts []string
	switch {
	case before != 0 && after != 0 && before.Type() != after.Type():
		facts = append(facts, names[before.Type()]+" becomes a "+names[after.Type()])
	case before != 0 && after != 0 && before != after:
		return []string{fmt.Sprintf("mode %o becomes %o", before.Perm(), after.Perm())}
	case max(before, after).Type() != workspace.File && max(before, after) != 0:
		facts = append(facts, names[max(before, after)])
	}
	if after.Type() == workspace.File && before.Type() != workspace.File && after != workspace.NewFileMode() {
		facts = append(facts, fmt.Sprintf("mode %o", after.Perm()))
	}
	if c.Prune != (workspace.Path{}) {
		facts = append(facts, "its folder "+c.Prune.String()+" goes too, once empty")
	}
	return facts
}
