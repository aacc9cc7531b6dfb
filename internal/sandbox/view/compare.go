package view

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"slices"

	"drawbridge/internal/sys/blob"
	"drawbridge/internal/sys/paths"
	"drawbridge/internal/workspace"
)

// A difference is a touched name, as it was, as the view has it, and as the
// project has it now. Only those of a measured class have states.
type difference struct {
	entry
	class           class
	base, view, now workspace.State
	movedTo         string // for a deleted file whose content lives on
}

// pending reports whether the view holds something that the project lacks.
func (d difference) pending() bool {
	return d.class.measured() && d.view != d.base && d.view != d.now
}

// A comparison is a view set against its project.
type comparison struct {
	*View
	root        *os.Root
	files       workspace.Tree
	differences []difference
	classes     *classifier
	// captured holds the content of the files that a plan cannot read from the view later.
	captured blob.Set
	// spool holds the versions of files that only the view's commits have.
	spool *os.File
}

func (c *comparison) Close() error {
	if c.spool != nil {
		c.spool.Close()
		os.Remove(c.spool.Name())
	}
	return c.root.Close()
}

// compare looks at every touched name, and pins the base of each that is new.
func (v *View) compare(ctx context.Context, s *survey) (*comparison, error) {
	entries, err := v.touched()
	if err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(v.layer().root())
	if err != nil {
		return nil, err
	}
	c := &comparison{View: v, root: root, files: workspace.TreeOf(root), captured: blob.Set{}}
	c.classes = c.newClassifier(ctx, s, entries)
	bases := map[string]workspace.State{}
	for _, e := range entries {
		d := difference{entry: e, class: c.classes.of(e)}
		if d.class.measured() {
			if err := c.measure(ctx, s, &d); errors.Is(err, fs.ErrPermission) {
				d.class = unreadableName
			} else if err != nil {
				root.Close()
				return nil, err
			} else {
				bases[d.name] = d.base
			}
		}
		c.differences = append(c.differences, d)
	}
	v.Bases = bases
	c.followMoves()
	return c, nil
}

func (c *comparison) measure(ctx context.Context, s *survey, d *difference) (err error) {
	d.view = workspace.Absent
	if d.mode != 0 {
		if d.view, err = c.stateOf(*d); err != nil {
			return err
		}
		d.mode = d.view.Mode // a command may have changed it since
	}
	if d.now, err = c.Workspace().WorkTree().Stat(d.name); err != nil {
		return err
	}
	base, pinned := c.Bases[d.name]
	switch {
	case d.view == d.now:
		base = d.now
	case pinned:
	case slices.ContainsFunc(c.Masks, func(mask string) bool { return paths.Holds(mask, d.name) }):
		base = workspace.Absent // it came after the view had removed its folder
	default:
		found, content := s.base(ctx, d.name, d.now)
		base = found
		if base != d.view && (d.class == plannable || base.Size <= maxKeptFile) {
			c.keepBase(content, base)
		}
	}
	d.base = base
	return nil
}

// stateOf says what a name holds, as the project would get it.
func (c *comparison) stateOf(d difference) (workspace.State, error) {
	state, err := c.files.Stat(d.name)
	changing := c.live && d.class == plannable
	if err != nil || !state.HasContent() || state.Size > maxKeptFile || !changing && !c.isElsewhere() {
		return state, err
	}
	r, err := c.files.Content(d.name)
	if err != nil {
		return c.files.Stat(d.name) // it has just been removed
	}
	defer r.Close()
	content, err := io.ReadAll(io.LimitReader(r, 2*maxKeptFile))
	if err != nil || len(content) == 2*maxKeptFile {
		return state, err
	}
	unmended := c.unmend(content)
	if changing || !bytes.Equal(unmended, content) {
		c.captured.Add(unmended)
	}
	return workspace.StateOf(unmended, state.Mode), nil
}

// open reads what a name holds in the view.
func (c *comparison) open(d difference) func() (io.ReadCloser, error) {
	if open := c.captured[d.view.Hash]; open != nil {
		return open
	}
	return func() (io.ReadCloser, error) { return c.files.Content(d.name) }
}
