package gate

import (
	"cmp"
	"fmt"
	"slices"

	"drawbridge/internal/fault"
	"drawbridge/internal/gate/plan"
	"drawbridge/internal/sys/blob"
	"drawbridge/internal/text/diff"
	"drawbridge/internal/text/generated"
	"drawbridge/internal/workspace"
)

// A FileDiff is how one file changes.
type FileDiff struct {
	// Facts are what lines cannot show: modes, types, and why there are no lines.
	Facts []string
	diff.Text
	// Divisible says that its hunks can be approved one by one.
	Divisible bool
	// Fold, if not empty, says why few would want to read its lines.
	Fold string
}

// Diff compares what a file was with what it is to be. Every byte that it
// shows has been checked against the plan's hashes.
func (r *Review) Diff(f plan.File, opts diff.Options) (FileDiff, error) {
	c := f.Change
	d := FileDiff{Facts: modeFacts(c)}
	if c.Before.Hash == c.After.Hash || !c.Before.HasContent() && !c.After.HasContent() {
		if len(d.Facts) == 0 && !f.Renamed() {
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
	before, known := r.read(cmp.Or(f.From, c.Path), c.Before)
	d.Divisible = known && c.Before.IsFile() && c.After.IsFile() && !diff.IsBinary(before) && !diff.IsBinary(after)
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
	d.Text = opts.Compare(before, after)
	d.Fold = r.foldReason(f, after)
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
	names := map[workspace.Mode]string{
		workspace.File: "file", workspace.Link: "symbolic link", workspace.Folder: "folder",
	}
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

// CountLines returns how many lines a file gains and loses. It has none where [Review.Diff] shows none.
func (r *Review) CountLines(f plan.File) (added, removed int) {
	if f.Before.Hash == f.After.Hash {
		return 0, 0
	}
	before, after := r.Content(f.Change)
	if diff.IsBinary(before) || diff.IsBinary(after) || after == nil && f.After.Size > 0 {
		return 0, 0
	}
	return diff.Count(before, after)
}

// foldReason says why a file's diff is shown only on request. One with a warning always is.
func (r *Review) foldReason(f plan.File, after []byte) string {
	if slices.ContainsFunc(r.Warnings, func(n plan.Note) bool { return n.Path == f.Path.String() }) {
		return ""
	}
	return generated.Kind(f.Path.String(), after)
}
