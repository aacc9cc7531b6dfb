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
	// captured holds the view's small files as they were hashed, so that a plan need not read them again.
	captured blob.Set
	// bases holds what changed files were, and newBases those that the view has not kept yet.
	bases, newBases blob.Set
	packs           []io.Closer
	held            int // bytes in memory
	// spool holds the versions of files that only the view's commits have.
	spool *os.File
}

// maxHeld is how much content a comparison holds only to save time.
const maxHeld = 32 << 20

func (c *comparison) Close() error {
	for _, pack := range c.packs {
		pack.Close()
	}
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
	c := &comparison{View: v, root: root, files: workspace.TreeOf(root), captured: blob.Set{}, newBases: blob.Set{}}
	c.bases, c.packs = v.openBases()
	ours, endOurs := c.files.Pass()
	defer endOurs()
	theirs, endTheirs := v.Workspace().WorkTree().Pass()
	defer endTheirs()
	c.classes = c.newClassifier(ctx, s, entries)
	bases := map[string]workspace.State{}
	for _, e := range entries {
		d := difference{entry: e, class: c.classes.of(e)}
		if d.class.measured() {
			if err := c.measure(ctx, s, ours, theirs, &d); errors.Is(err, fs.ErrPermission) {
				d.class = unreadableName
			} else if err != nil {
				c.Close()
				return nil, err
			} else {
				bases[d.name] = d.base
			}
		}
		c.differences = append(c.differences, d)
	}
	v.Bases = bases
	v.keepBases(c.newBases)
	c.followMoves()
	return c, nil
}

func (c *comparison) measure(ctx context.Context, s *survey, ours, theirs workspace.Tree, d *difference) (err error) {
	d.view = workspace.Absent
	if d.mode != 0 {
		if d.view, err = c.stateOf(ours, *d); err != nil {
			return err
		}
		d.mode = d.view.Mode // a command may have changed it since
	}
	var now smallFile
	if d.now, err = theirs.StatAndCopy(d.name, &now); err != nil {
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
		found, content := s.base(ctx, theirs, d.name, d.now)
		base = found
		switch {
		case base == d.view || !base.HasContent() || d.class != plannable && base.Size > maxKeptFile:
		case base != d.now || now.tooLarge || c.held > maxHeld:
			c.keepBase(content, base)
			c.bases[base.Hash] = c.openBase(base.Hash)
		case c.bases[base.Hash] == nil:
			c.hold(c.newBases, now.content)
			c.bases.Take(c.newBases, base.Hash)
		}
	}
	d.base = base
	return nil
}

// stateOf says what a name holds, as the project would get it.
func (c *comparison) stateOf(files workspace.Tree, d difference) (workspace.State, error) {
	var file smallFile
	state, err := files.StatAndCopy(d.name, &file)
	if err != nil || !state.HasContent() || file.tooLarge {
		return state, err
	}
	// What has been mended or masked, or may yet change, cannot be read from the view later.
	if restored := c.unmend(c.unmask(d.name, file.content)); !bytes.Equal(restored, file.content) {
		c.hold(c.captured, restored)
		return workspace.StateOf(restored, state.Mode), nil
	}
	if d.class == plannable && (c.live || c.held < maxHeld) {
		c.hold(c.captured, file.content)
	}
	return state, nil
}

func (c *comparison) hold(in blob.Set, content []byte) {
	in.Add(content)
	c.held += len(content)
}

// A smallFile keeps what is written to it, unless that is more than [maxKeptFile].
type smallFile struct {
	content  []byte
	tooLarge bool
}

func (f *smallFile) Write(p []byte) (int, error) {
	f.tooLarge = f.tooLarge || len(f.content)+len(p) > maxKeptFile
	if !f.tooLarge {
		f.content = append(f.content, p...)
	}
	return len(p), nil
}

// open reads what a name holds in the view.
func (c *comparison) open(d difference) func() (io.ReadCloser, error) {
	if open := c.captured[d.view.Hash]; open != nil {
		return open
	}
	return func() (io.ReadCloser, error) { return c.files.Content(d.name) }
}
