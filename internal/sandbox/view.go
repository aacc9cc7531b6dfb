package sandbox

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"drawbridge/internal/fault"
	"drawbridge/internal/gate"
	"drawbridge/internal/home"
	"drawbridge/internal/sys/blob"
	"drawbridge/internal/sys/filelock"
	"drawbridge/internal/text/clip"
	"drawbridge/internal/workspace"
)

// What a view's folder holds.
const (
	recordFile   = "view.json"
	lockFile     = "lock"
	basesDir     = "bases"   // what changed files were, by hash
	scratchDir   = "scratch" // lasts one turn
	upperDir     = "upper"
	copyGitDir   = "git"
	manifestFile = "manifest.json"
)

// A record is what a view remembers between turns. Its names, like all names in
// this package, are slash-separated and start from the top of the work tree.
type record struct {
	Version   int       `json:"version"`
	ID        string    `json:"id"`
	Project   string    `json:"project"`
	Isolation Isolation `json:"isolation"`
	Fallback  string    `json:"fallback,omitempty"` // why it is a copy
	UsedAt    time.Time `json:"usedAt"`
	// EnteredAt is when a turn began that has not been harvested.
	EnteredAt time.Time   `json:"enteredAt,omitzero"`
	Origin    gate.Origin `json:"origin"`
	Plan      string      `json:"plan,omitempty"`
	// Unplanned counts changes worth keeping that no plan could take.
	Unplanned int `json:"unplanned,omitempty"`
	// Bases holds what each touched name was when the view first touched it.
	Bases map[string]workspace.State `json:"bases"`
	// Masks are folders below which the view no longer shows the project.
	Masks []string `json:"masks,omitempty"`
	// Hidden holds the names that the view does not show. None ever leaves it,
	// or its absence would look like a deletion.
	Hidden []string `json:"hidden,omitempty"`
	// Revisable is true for a conversation's view.
	Revisable bool `json:"revisable,omitempty"`
}

// A view is a locked view folder.
type view struct {
	record
	gate *gate.Gate
	dir  string
	lock *filelock.Lock
	// trial is a plan from elsewhere that this new view was made to try out.
	trial *gate.Plan
}

func viewsDir(g *gate.Gate) string { return g.StatePath("views") }

func (v *view) path(names ...string) string {
	return filepath.Join(v.dir, filepath.FromSlash(strings.Join(names, "/")))
}

// inCopy is a path in the view's copy. Each copy has a name of its own, since
// some agents file their conversations under their folder's name.
func (v *view) inCopy(names ...string) string {
	return v.path("tree-"+clip.ID(filepath.Base(v.dir)), strings.Join(names, "/"))
}

// takeView locks the view that opts ask for. A plan that has none gets a new one.
func takeView(ctx context.Context, g *gate.Gate, opts Options) (*view, error) {
	if opts.In == "" {
		v, err := createView(g, cmp.Or(opts.View, uuid.NewString()))
		if err == nil && opts.View != "" {
			err = v.resume()
		}
		return v, err
	}
	id, op, err := findView(ctx, g, opts.In)
	if err != nil {
		return nil, err
	}
	v, err := openView(g, id)
	switch {
	case !errors.Is(err, fs.ErrNotExist):
		return v, err
	case op == nil:
		return nil, fault.New(fault.Unavailable, "view %s is gone", clip.ID(id)).Then("leave --in out to start a new one")
	case op.Status != gate.Pending && op.Status != gate.Approved:
		return nil, op.Undecided()
	}
	if v, err = createView(g.Project(op.Project), uuid.NewString()); err == nil {
		v.trial = op.Plan
	}
	return v, err
}

// resume takes up what a view's folder holds. Without a record, that is only
// what a killed turn had prepared.
func (v *view) resume() error {
	err := v.load()
	if errors.Is(err, fs.ErrNotExist) {
		v.Revisable = true
		err = errors.Join(removeTree(v.path(upperDir)), removeTree(v.inCopy()), removeTree(v.path(copyGitDir)), os.RemoveAll(v.path(manifestFile)))
	}
	if err != nil {
		v.unlock()
	}
	return err
}

// HasView reports whether the project has a view with that whole id.
func HasView(g *gate.Gate, id string) bool {
	_, err := os.Stat(filepath.Join(viewsDir(g), id, recordFile))
	return err == nil
}

// findView resolves the id of a view, or of a plan, to a view's id.
func findView(ctx context.Context, g *gate.Gate, prefix string) (id string, op *gate.Operation, err error) {
	ids := slices.DeleteFunc(viewIDs(g), func(id string) bool { return !strings.HasPrefix(id, strings.ToLower(prefix)) })
	op, err = g.Find(ctx, prefix)
	switch {
	case len(ids) == 1 && errors.Is(err, gate.ErrNoOperation):
		return ids[0], nil, nil
	case len(ids) > 0 && (err == nil || errors.Is(err, gate.ErrNoOperation)):
		return "", nil, fault.New(fault.InvalidInput, "several views and plans begin with %q", prefix).Then("give more of the ID")
	case err != nil:
		return "", nil, err
	}
	return op.SessionID, op, nil
}

func viewIDs(g *gate.Gate) (ids []string) {
	entries, _ := os.ReadDir(viewsDir(g)) // there is no folder before the first view
	for _, entry := range entries {
		ids = append(ids, entry.Name())
	}
	return ids
}

func createView(g *gate.Gate, id string) (*view, error) {
	v := &view{gate: g, dir: filepath.Join(viewsDir(g), id)}
	v.record = record{Version: home.RecordVersion, ID: id, Project: g.Sub(), Bases: map[string]workspace.State{}}
	if _, err := g.Home().Key(); err != nil {
		return nil, err
	}
	if err := home.MakeDir(v.dir); err != nil {
		return nil, err
	}
	if err := v.acquire(); err != nil {
		return nil, err
	}
	return v, nil
}

func errBusy(id string) error {
	return fault.New(fault.Conflict, "view %s is in use by another command", clip.ID(id)).Then("wait for it to end")
}

// acquire waits a moment, since a sweep holds each view's lock to look at it.
func (v *view) acquire() (err error) {
	if v.lock, err = filelock.Take(context.Background(), v.path(lockFile), filelock.Moment); errors.Is(err, filelock.ErrBusy) {
		return errBusy(filepath.Base(v.dir))
	}
	return err
}

func openView(g *gate.Gate, id string) (*view, error) {
	v := &view{gate: g, dir: filepath.Join(viewsDir(g), id)}
	if err := v.acquire(); err != nil {
		return nil, err
	}
	if err := v.load(); err != nil {
		v.unlock()
		return nil, err
	}
	return v, nil
}

func (v *view) load() error {
	key, err := v.gate.Home().Key()
	if err != nil {
		return err
	}
	if err := key.ReadFile(v.path(recordFile), "view", &v.record); err != nil {
		return err
	}
	v.gate = v.gate.Project(v.Project)
	return nil
}

func (v *view) save() error {
	key, err := v.gate.Home().Key()
	if err != nil {
		return err
	}
	v.UsedAt = time.Now().UTC()
	return key.WriteFile(v.path(recordFile), "view", v.record)
}

func (v *view) unlock() { v.lock.Close() }

// leave ends a turn, and removes the view if that loses nothing.
func (v *view) leave() {
	defer v.unlock()
	_ = removeTree(v.path(scratchDir)) // the next turn or sweep tries again
	if v.standing(context.Background()) == finished {
		_ = v.remove()
	}
}

// remove takes the record first, so that half a view is never taken for one.
func (v *view) remove() error {
	if err := os.Remove(v.path(recordFile)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return removeTree(v.dir)
}

// becomeCopy discards what a failed attempt at an overlay made.
func (v *view) becomeCopy() error {
	if v.Isolation == Copy {
		return nil
	}
	v.Isolation = Copy
	clear(v.Bases)
	return removeTree(v.path(upperDir))
}

// keepBase saves what a changed file was, for a later merge. Without it the
// change is still safe, so it is not flushed and a failure is no error.
func (v *view) keepBase(from blob.Source, s workspace.State) {
	if !s.HasContent() || s.Size > gate.MaxShownSize {
		return
	}
	if info, err := os.Stat(v.path(basesDir, s.Hash)); err == nil && info.Size() == s.Size {
		return
	}
	if content, err := blob.Read(from, s.Hash); err == nil && home.MakeDir(v.path(basesDir)) == nil {
		_ = os.WriteFile(v.path(basesDir, s.Hash), content, 0o600)
	}
}

// removeTree is [os.RemoveAll] for trees with folders that deny their owner.
func removeTree(dir string) error {
	if os.RemoveAll(dir) == nil {
		return nil
	}
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700) // the removal reports what this cannot mend
		}
		return nil
	})
	return os.RemoveAll(dir)
}
