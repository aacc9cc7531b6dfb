package view

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/uuid"

	"drawbridge/internal/fault"
	"drawbridge/internal/gate"
	"drawbridge/internal/gate/plan"
	"drawbridge/internal/home"
	"drawbridge/internal/network"
	"drawbridge/internal/sys/filelock"
	"drawbridge/internal/text/clip"
	"drawbridge/internal/workspace"
)

// Create locks a new view.
func Create(g *gate.Gate) (*View, error) { return create(g, uuid.NewString()) }

// Resume locks the view of a conversation, and makes it if it is not there.
func Resume(g *gate.Gate, id string) (*View, error) {
	v, err := create(g, id)
	if err != nil {
		return nil, err
	}
	err = v.load()
	if errors.Is(err, fs.ErrNotExist) {
		// Without a record, the folder holds at most what a killed turn had prepared.
		err = removeAll(v.path(upperDir), v.inCopy(), v.gitPath(), v.path(manifestFile))
	}
	if err != nil {
		v.unlock()
		return nil, err
	}
	return v, nil
}

// Open locks the view that the beginning of an id names: its own, or its plan's.
// A plan that has no view gets a new one.
func Open(ctx context.Context, g *gate.Gate, prefix string) (*View, error) {
	id, rec, err := findView(ctx, g, prefix)
	if err != nil {
		return nil, err
	}
	v, err := openView(g, id)
	switch {
	case !errors.Is(err, fs.ErrNotExist):
		return v, err
	case rec == nil:
		return nil, fault.New(fault.Unavailable, "view %s is gone", clip.ID(id)).
			Then("leave --in out to start a new one")
	case !rec.Open():
		return nil, rec.Undecided()
	}
	if v, err = Create(g.At(rec.Project)); err == nil {
		v.TrialOf = rec.ID
		v.trial = rec.Plan
		v.Guard = network.GuardIf(rec.Network.Mode.IsGuarded())
	}
	return v, err
}

// Exists reports whether the project has a view with that whole id.
func Exists(g *gate.Gate, id string) bool {
	_, err := os.Stat(filepath.Join(viewsDir(g), id, recordFile))
	return err == nil
}

// LastPlan returns the id of the plan that was last made of a view, or "".
func LastPlan(g *gate.Gate, id string) string {
	v := &View{gate: g, dir: filepath.Join(viewsDir(g), id)}
	_ = v.load() // a view that has gone has none
	return v.Plan
}

// findView resolves the id of a view, or of a plan, to a view's id.
func findView(ctx context.Context, g *gate.Gate, prefix string) (id string, rec *plan.Record, err error) {
	prefix = strings.ToLower(prefix)
	ids := slices.DeleteFunc(viewIDs(g), func(id string) bool { return !strings.HasPrefix(id, prefix) })
	rec, err = g.Find(ctx, prefix)
	switch {
	case len(ids) == 1 && errors.Is(err, gate.ErrNoPlan):
		return ids[0], nil, nil
	case len(ids) > 0 && (err == nil || errors.Is(err, gate.ErrNoPlan)):
		return "", nil, fault.New(fault.InvalidInput, "several views and plans begin with %q", prefix).
			Then("give more of the ID")
	case err != nil:
		return "", nil, err
	}
	return rec.SourceID, rec, nil
}

func viewIDs(g *gate.Gate) (ids []string) {
	entries, _ := os.ReadDir(viewsDir(g)) // there is no folder before the first view
	for _, entry := range entries {
		ids = append(ids, entry.Name())
	}
	return ids
}

func create(g *gate.Gate, id string) (*View, error) {
	v := &View{gate: g, dir: filepath.Join(viewsDir(g), id)}
	v.record = record{Version: home.RecordVersion, ID: id, Project: g.Workspace.Sub(), Bases: map[string]workspace.State{}}
	if _, err := g.Workspace.Home().Key(); err != nil {
		return nil, err
	}
	if err := cmp.Or(g.Workspace.MakeState(), home.MakeDir(v.dir)); err != nil {
		return nil, err
	}
	if err := v.acquire(); err != nil {
		return nil, err
	}
	return v, nil
}

func errBusy(id string) error {
	return fault.New(fault.Conflict, "view %s is in use by another command, such as a preview", clip.ID(id)).
		Then("stop that command or wait for it to end, and try again")
}

// CheckIdle refuses a view in which a command is running.
func CheckIdle(g *gate.Gate, id string) error {
	if _, err := openRunning(g, id); err == nil {
		return errBusy(id)
	}
	return nil
}

// acquire waits a moment, since a sweep holds each view's lock to look at it.
func (v *View) acquire() (err error) {
	v.lock, err = filelock.Take(context.Background(), v.path(lockFile), filelock.Moment)
	if errors.Is(err, filelock.ErrBusy) {
		return errBusy(filepath.Base(v.dir))
	}
	if err == nil {
		_ = os.Remove(v.path(presenceFile)) // which a killed turn leaves
	}
	return err
}

func openView(g *gate.Gate, id string) (*View, error) {
	v := &View{gate: g, dir: filepath.Join(viewsDir(g), id)}
	if err := v.acquire(); err != nil {
		return nil, err
	}
	if err := v.load(); err != nil {
		v.unlock()
		return nil, err
	}
	return v, nil
}
