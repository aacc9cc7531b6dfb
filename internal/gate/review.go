package gate

import (
	"context"
	"errors"
	"fmt"
	"io"

	"drawbridge/internal/fault"
	"drawbridge/internal/gate/plan"
	"drawbridge/internal/sys/blob"
	"drawbridge/internal/text/clip"
	"drawbridge/internal/text/diff"
	"drawbridge/internal/workspace"
)

// A Review is a plan with what a person needs to decide on it.
type Review struct {
	*plan.Record
	Conflicts []workspace.Conflict `json:"conflicts,omitempty"`
	// Blocked says why a rule keeps the plan from being approved whole.
	Blocked string `json:"blocked,omitempty"`
	// Obstacle is the same as an error.
	Obstacle *fault.Error `json:"-"`

	project *workspace.Workspace
	content *blob.Pack // nil once nothing is kept
}

// Review opens a plan for reading. Close it afterwards.
func (g *Gate) Review(ctx context.Context, id string) (*Review, error) {
	rec, err := g.Find(ctx, id)
	if err != nil {
		return nil, err
	}
	r := &Review{Record: rec, project: g.Workspace.At(rec.Project)}
	if !rec.Open() {
		r.content, _ = blob.OpenPack(g.Workspace.UndoCopy(rec.ID)) // only a recent write has one
		return r, nil
	}
	if r.Conflicts, err = g.ConflictsOf(rec.Plan); err != nil {
		return nil, err
	}
	if err := g.holds(rec.Plan, rec.Changes); err != nil {
		r.Blocked = err.Error()
		r.Obstacle = fault.From(err)
	}
	if r.content, err = g.ContentOf(rec.Plan); err != nil {
		return nil, err
	}
	return r, nil
}

// Preview opens for reading the plan that a running view's draft would become. It
// has the view's id, and is not queued. Closing it closes source, which holds its content.
func (g *Gate) Preview(ctx context.Context, d *plan.Draft, source io.Closer) (*Review, error) {
	p, err := g.seal(ctx, nil, d)
	if err != nil {
		return nil, err
	}
	p.ID = d.SourceID
	r := &Review{Record: &plan.Record{Plan: p, Status: plan.Running}, project: d.Project}
	r.content = &blob.Pack{Set: d.Content, Closer: source}
	r.Conflicts, err = g.ConflictsOf(p)
	return r, err
}

// ContentOf opens where a plan's content is kept: its pack, or its server.
func (g *Gate) ContentOf(p *plan.Plan) (*blob.Pack, error) {
	if !p.Stored() {
		return remoteContent(g.Workspace.Home(), p), nil
	}
	pack, err := blob.OpenPack(packPath(g.Workspace, p.ID))
	if _, explained := errors.AsType[*fault.Error](err); explained {
		return nil, err
	} else if err != nil {
		return nil, fault.New(fault.InvalidState, "the content of plan %s is gone: %w", clip.ID(p.ID), err).
			Then("deny it, and make the change again")
	}
	return pack, nil
}

// ConflictsOf compares a plan with the project as it is now.
func (g *Gate) ConflictsOf(p *plan.Plan) ([]workspace.Conflict, error) {
	return g.Workspace.At(p.Project).Conflicts(p.Changes)
}

// Content returns a file's bytes before and after, checked against the plan's
// hashes. A version that is absent, unknown or over [plan.MaxShownSize] is nil.
func (r *Review) Content(c workspace.Change) (before, after []byte) {
	if c.Before.Size <= plan.MaxShownSize {
		before, _ = r.read(c.Path, c.Before)
	}
	if c.After.Size <= plan.MaxShownSize {
		after, _ = r.read(c.Path, c.After)
	}
	return before, after
}

// Close releases the review's content.
func (r *Review) Close() {
	if r.content != nil {
		r.content.Close()
	}
}

// A FileDiff is how one file changes.
type FileDiff struct {
	// Facts are what lines cannot show: modes, types, and why there are no lines.
	Facts []string
	diff.Text
}

// Diff compares what a file was with what it is to be. Every byte that it
// shows has been checked against the plan's hashes.
func (r *Review) Diff(c workspace.Change) (FileDiff, error) {
	d := FileDiff{Facts: modeFacts(c)}
	if c.Before.Hash == c.After.Hash || !c.Before.HasContent() && !c.After.HasContent() {
		if len(d.Facts) == 0 {
			d.note("no change")
		}
		return d, nil
	}
	if max(c.Before.Size, c.After.Size) > plan.MaxShownSize {
		return d.note("too large to show: %s", sizes(c)), nil
	}
	after, known := r.read(c.Path, c.After)
	running := r.Status == plan.Running
	switch {
	case known:
	case running:
		return d.note("it is being written"), nil
	case r.Open():
		return d, fault.New(fault.Unavailable, "cannot read the proposed content of %s", c.Path).
			Then("check that the agent's server is still running, and try again")
	default:
		return d.note("the plan no longer holds its content"), nil
	}
	before, known := r.read(c.Path, c.Before)
	if !known {
		before, known = r.readNow(c.Path)
		if !known || !r.Open() && !running {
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
	remarks := map[int]string{}
	for _, n := range r.Warnings {
		if n.Line > 0 && n.Path == c.Path.String() {
			remarks[n.Line] = n.Message
		}
	}
	d.Remark(remarks)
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
	if r.content != nil {
		if content, err := blob.Read(r.content, s.Hash); err == nil {
			return content, true
		}
	}
	content, err := blob.Read(r.project.AsBlob(path, s.Hash), s.Hash)
	return content, err == nil
}

func (r *Review) readNow(path workspace.Path) (content []byte, known bool) {
	now, err := r.project.Stat(path)
	if err != nil || now.Size > plan.MaxShownSize {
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
