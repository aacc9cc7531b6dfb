package view

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"time"

	"drawbridge/internal/sys/atomicfile"
	"drawbridge/internal/workspace"
)

// A copyLayer is a whole copy of the work tree, with a manifest by which to
// tell what was touched since.
type copyLayer struct{ *View }

type manifest struct {
	Version int               `json:"version"`
	Files   map[string]copied `json:"files"`
	// Own is set while the copy is being refreshed, to the names that the view had
	// touched. If that was cut short, any other difference is the refresh's doing.
	Own map[string]bool `json:"own,omitzero"`
	// Mended is the project's path, if the copy's files have their own in its place.
	Mended string `json:"mended,omitempty"`
}

// copied is a file as it was in the project, and in the copy, when it was copied.
type copied struct {
	Source stamp `json:"source"`
	Copy   stamp `json:"copy"`
}

func (c copyLayer) root() string { return c.inCopy() }

func (c copyLayer) covers(_ *os.Root, name string) bool { return c.belowLink(name) }

func (copyLayer) erase(string) error { return nil }

func (c copyLayer) recall(entries []entry) error {
	if len(entries) == 0 {
		return nil
	}
	m, err := c.readManifest()
	if err != nil {
		return err
	}
	for _, e := range entries {
		m.Files[e.name] = copied{} // which is like nothing
	}
	return c.writeManifest(m)
}

func (c copyLayer) readManifest() (manifest, error) {
	m := manifest{Version: 1, Files: map[string]copied{}}
	text, err := os.ReadFile(c.path(manifestFile))
	if errors.Is(err, fs.ErrNotExist) {
		return m, nil
	}
	if err == nil {
		err = json.Unmarshal(text, &m)
	}
	if err != nil || m.Version != 1 {
		return m, fmt.Errorf("%s is damaged, or from a later Drawbridge", c.path(manifestFile))
	}
	return m, nil
}

func (c copyLayer) writeManifest(m manifest) error {
	return atomicfile.Stream(c.path(manifestFile), 0o600,
		func(w io.Writer) error { return json.NewEncoder(w).Encode(m) })
}

func (c copyLayer) touched() ([]entry, error) {
	m, err := c.readManifest()
	if err != nil {
		return nil, err
	}
	own, _, err := c.sift(m)
	return own, err
}

// sift tells the view's own changes from what an unfinished refresh has left.
func (c copyLayer) sift(m manifest) (own []entry, litter []string, err error) {
	entries, err := c.compare(m)
	for _, e := range entries {
		if m.Own == nil || m.Own[e.name] {
			own = append(own, e)
		} else {
			litter = append(litter, e.name)
		}
	}
	return own, litter, err
}

func (c copyLayer) compare(m manifest) ([]entry, error) {
	found := map[string]entry{}
	unseen := maps.Clone(m.Files)
	var walk func(dir string) (children int, err error)
	walk = func(dir string) (int, error) {
		children, err := c.list(c.inCopy(dir))
		for _, info := range children {
			e := entry{name: path.Join(dir, info.Name()), mode: workspace.ModeOf(info.Mode())}
			was, known := m.Files[e.name]
			delete(unseen, e.name)
			if info.IsDir() && !isTooDeep(e.name) {
				n, err := walk(e.name)
				if err != nil {
					return 0, err
				}
				e.empty = n == 0
			}
			if !known || was.Copy != stampOf(info) && (!info.IsDir() || !was.Copy.Mode.IsDir()) {
				found[e.name] = e
			}
		}
		return len(children), err
	}
	if _, err := walk("."); err != nil {
		return nil, err
	}
	for name := range unseen {
		found[name] = entry{name: name}
	}
	entries := make([]entry, 0, len(found))
	for _, name := range slices.Sorted(maps.Keys(found)) {
		e := found[name]
		e.mask = found[path.Dir(name)].mask
		if m.Files[name].Copy.Mode.IsDir() {
			e.mask = cmp.Or(e.mask, name)
		}
		found[name] = e
		entries = append(entries, e)
	}
	return entries, nil
}

func (c copyLayer) forget(names []string) error {
	m, err := c.readManifest()
	if err != nil {
		return err
	}
	return c.drop(m, names)
}

// drop saves the manifest first, since a file that only the copy lacks looks deleted.
func (c copyLayer) drop(m manifest, names []string) error {
	for _, name := range names {
		delete(m.Files, name)
	}
	if err := c.writeManifest(m); err != nil {
		return err
	}
	for _, name := range slices.Backward(names) {
		// A gone name may lie below what is now a link, which must not be followed.
		if _, gone := os.Lstat(c.inCopy(name)); gone == nil && !c.belowLink(name) {
			_ = os.Remove(c.inCopy(name)) // a folder that still holds something stays
		}
	}
	return nil
}

func (c copyLayer) belowLink(name string) bool {
	for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
		if info, err := os.Lstat(c.inCopy(dir)); err != nil || !info.IsDir() {
			return true
		}
	}
	return false
}

func (c copyLayer) refresh(ctx context.Context) error {
	if err := os.MkdirAll(c.root(), 0o700); err != nil {
		return err
	}
	m, err := c.readManifest()
	if err != nil {
		return err
	}
	touched, litter, err := c.sift(m)
	if err != nil {
		return err
	}
	// A new view needs no such care: until its command starts, it has no record.
	if len(m.Files) > 0 {
		m.Own = map[string]bool{}
		for _, e := range touched {
			m.Own[e.name] = true
		}
		if err := c.drop(m, litter); err != nil {
			return err
		}
	}
	c.forgetStaleMends(&m)
	cp, err := c.newCopier(c.Workspace().Top(), c.root(), m.Files)
	if err != nil {
		return err
	}
	defer cp.close()
	for _, e := range touched {
		cp.leave[e.name] = e.mode == workspace.Folder
	}
	for _, name := range c.Hidden {
		cp.leave[name] = false
	}
	c.lent = nil
	if err := errors.Join(cp.run(ctx), c.copyGit(ctx, cp)); err != nil {
		return err
	}
	defer awaitTick(time.Now())
	m.Own = nil
	return c.writeManifest(m)
}
