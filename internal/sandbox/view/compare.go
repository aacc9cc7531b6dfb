package view

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"drawbridge/internal/sys/git"
	"drawbridge/internal/sys/ignore"
	"drawbridge/internal/sys/paths"
	"drawbridge/internal/workspace"
)

// A class is what a touched name has to do with a plan.
type class int

const (
	plannable class = iota
	inGit
	ignored
	unreadableName // left out and named
)

// A difference is a touched name, as it was, as the view has it, and as the
// project has it now. Only a plannable one has states.
type difference struct {
	entry
	class           class
	base, view, now workspace.State
}

// pending reports whether the view holds something that the project lacks.
func (d difference) pending() bool {
	return d.class == plannable && d.view != d.base && d.view != d.now
}

// A comparison is a view set against its project.
type comparison struct {
	*View
	root        *os.Root
	files       workspace.Tree
	differences []difference
}

func (c *comparison) close() { c.root.Close() }

// compare looks at every touched name, and pins the base of each that is new.
func (v *View) compare(ctx context.Context, s *survey) (*comparison, error) {
	entries, err := v.layer().touched()
	if err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(v.layer().root())
	if err != nil {
		return nil, err
	}
	c := &comparison{View: v, root: root, files: workspace.TreeOf(root)}
	classify := c.classifier(ctx, s, entries)
	bases := map[string]workspace.State{}
	for _, e := range entries {
		d := difference{entry: e, class: classify(e)}
		if d.class == plannable {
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
	return c, nil
}

func (c *comparison) measure(ctx context.Context, s *survey, d *difference) (err error) {
	d.view = workspace.Absent
	if d.mode != 0 {
		if d.view, err = c.files.Stat(d.name); err != nil {
			return err
		}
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
		if base != d.view {
			c.keepBase(content, base)
		}
	}
	d.base = base
	return nil
}

// classifier applies the project's ignore rules, and to new files also the
// view's, so that a command which starts a project does not propose its
// node_modules.
func (c *comparison) classifier(ctx context.Context, s *survey, entries []entry) func(entry) class {
	tracked := sync.OnceValue(func() map[string]bool { return git.Tracked(ctx, c.Workspace().Top()) })
	changedRules := map[string]bool{}
	for _, e := range entries {
		if path.Base(e.name) == ignore.FileName {
			changedRules[e.name] = true
		}
	}
	viewRules := ignore.New(s.baseRules(), func(name string) (io.ReadCloser, error) {
		if changedRules[name] {
			return c.files.Content(name)
		}
		return c.Workspace().WorkTree().Content(name)
	})
	return func(e entry) class {
		if strings.Contains("/"+e.name+"/", "/.git/") {
			return inGit
		}
		isDir := e.mode == workspace.Folder
		if e.mode == 0 {
			now, _ := s.now(e.name)
			isDir = now.Mode.IsDir()
		}
		out := s.rules().Ignored(e.name, isDir)
		if !out && len(changedRules) > 0 && viewRules.Ignored(e.name, isDir) {
			_, exists := s.now(e.name)
			out = !exists
		}
		switch {
		case out && !tracked()[e.name]:
			return ignored
		case !utf8.ValidString(e.name), e.mode.Type() == workspace.File && e.mode.Perm()&0o400 == 0:
			return unreadableName
		}
		return plannable
	}
}
