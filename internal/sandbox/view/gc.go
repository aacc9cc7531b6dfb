package view

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"drawbridge/internal/fault"
	"drawbridge/internal/gate"
	"drawbridge/internal/gate/plan"
	"drawbridge/internal/sandbox"
	"drawbridge/internal/sys/filelock"
	"drawbridge/internal/sys/filetree"
	"drawbridge/internal/tenant/branch"
)

// A Standing is why a view is still there.
type Standing string

// The standings. Only a finished view goes by itself.
const (
	finished    Standing = "finished"
	inUse       Standing = "in use"
	awaiting    Standing = "its plan is pending"
	remainder   Standing = "part of its plan was not approved"
	refused     Standing = "its plan was not approved, and its work can still be had"
	unplanned   Standing = "it holds changes that no plan took"
	unpromoted  Standing = "its data has not been promoted, and still can be"
	unharvested Standing = "its command was cut short before a plan was made"
	damaged     Standing = "its record or its plan cannot be read"
)

// Life is how long a view keeps what was denied or left out, after its last turn or decision.
const Life = 7 * 24 * time.Hour

func (v *View) standing(ctx context.Context) Standing {
	if !v.EnteredAt.IsZero() {
		return unharvested
	}
	rec, err := v.follow(ctx, v.Plan)
	last := v.UsedAt
	if rec != nil && rec.Decision != nil && rec.Decision.DecidedAt.After(last) {
		last = rec.Decision.DecidedAt
	}
	recent := time.Since(last) < Life
	switch {
	case err != nil || rec == nil && v.Plan != "":
		return damaged
	case rec == nil || rec.Emptied():
	case rec.Status == plan.Denied || rec.Status == plan.Cancelled:
		if recent {
			return refused
		}
		return finished
	case rec.Status != plan.Completed:
		return awaiting
	case rec.LeftInView() > 0:
		return remainder
	case recent && rec.Promotable():
		return unpromoted
	}
	// A view that records no turns is from a release that promised to keep it for good.
	if v.Unplanned > 0 && (recent || len(v.Turns) == 0) {
		return unplanned
	}
	return finished
}

// An Info describes a view for someone who is tidying up.
type Info struct {
	ID        string            `json:"id"`
	Plan      string            `json:"operation_id,omitempty"`
	Isolation sandbox.Isolation `json:"isolation"`
	From      string            `json:"from"`
	UsedAt    time.Time         `json:"used_at"`
	Bytes     int64             `json:"bytes"`
	Standing  Standing          `json:"standing"`
	Removed   bool              `json:"removed"`
	Turns     []Turn            `json:"turns,omitempty"`
}

// GCOptions say what [GC] does beyond removing finished views.
type GCOptions struct {
	DryRun bool
	// Discard lists views, or their plans, to remove whatever they hold.
	Discard []string
}

// GC removes finished views, and describes every view with its size.
func GC(ctx context.Context, g *gate.Gate, opts GCOptions) ([]Info, error) {
	discard := map[string]bool{}
	for _, prefix := range opts.Discard {
		id, _, err := findView(ctx, g, prefix)
		if err != nil {
			return nil, err
		}
		if _, err := os.Stat(filepath.Join(viewsDir(g), id)); err != nil {
			return nil, fault.New(fault.InvalidInput, "plan %s has no view", prefix).
				Then("`drawbridge gc` lists the views")
		}
		discard[id] = true
	}
	infos := []Info{}
	var busy error
	for _, id := range viewIDs(g) {
		size := filetree.Size(filepath.Join(viewsDir(g), id))
		info, err := collect(ctx, g, id, opts.DryRun, discard[id])
		if err != nil {
			return infos, err
		}
		if discard[id] && info.Standing == inUse {
			busy = errBusy(id)
		}
		info.Bytes = size
		infos = append(infos, info)
	}
	if !opts.DryRun {
		sweepBranches(ctx, g)
	}
	return infos, busy
}

// Sweep removes finished views. What fails waits for the next one.
func Sweep(ctx context.Context, g *gate.Gate) {
	for _, id := range viewIDs(g) {
		_, _ = collect(ctx, g, id, false, false)
	}
	sweepBranches(ctx, g)
}

func sweepBranches(ctx context.Context, g *gate.Gate) {
	branch.Sweep(ctx, g.Workspace, func(id string) bool {
		_, err := os.Stat(filepath.Join(viewsDir(g), id))
		return !errors.Is(err, fs.ErrNotExist)
	})
}

func collect(ctx context.Context, g *gate.Gate, id string, dryRun, discard bool) (Info, error) {
	v := &View{gate: g, dir: filepath.Join(viewsDir(g), id)}
	dir, err := os.Stat(v.dir)
	if err != nil {
		return Info{ID: id, Standing: finished, Removed: true}, nil // another sweep was first
	}
	v.lock, _ = filelock.Take(ctx, v.path(lockFile), 0) // what cannot be locked is left alone
	defer v.unlock()
	err = v.load()
	info := Info{ID: id, Plan: v.Plan, Isolation: v.Isolation, From: v.Origin.Describe(), UsedAt: v.UsedAt, Turns: v.Turns}
	if len(v.Turns) > 0 && v.Origin.Kind == "" {
		info.From = v.Turns[0].Origin.Describe()
	}
	unborn := errors.Is(err, fs.ErrNotExist)
	switch {
	case v.lock == nil || unborn && time.Since(dir.ModTime()) < time.Minute:
		info.Standing = inUse
		return info, nil
	case unborn: // no command ever ran in it
		info.Standing = finished
	case err != nil:
		info.Standing = damaged
	default:
		info.Standing = v.standing(ctx)
	}
	if dryRun {
		return info, nil
	}
	info.Removed = discard || info.Standing == finished
	if info.Removed {
		return info, v.remove()
	}
	return info, filetree.Remove(v.path(scratchDir)) // which a killed turn leaves
}
