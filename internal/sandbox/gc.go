package sandbox

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"drawbridge/internal/fault"
	"drawbridge/internal/gate"
	"drawbridge/internal/sys/filelock"
)

// A Standing is why a view is still there.
type Standing string

// The standings. Only a finished view goes by itself.
const (
	finished    Standing = "finished"
	inUse       Standing = "in use"
	awaiting    Standing = "its plan is pending"
	remainder   Standing = "part of its plan was not approved"
	revisable   Standing = "its plan was denied, and its conversation may revise it"
	unplanned   Standing = "it holds changes that no plan took"
	unharvested Standing = "its command was cut short before a plan was made"
	damaged     Standing = "its record or its plan cannot be read"
)

// RevisionTime is how long a conversation's view outlasts the denial of its plan.
const RevisionTime = 3 * 24 * time.Hour

func (v *view) standing(ctx context.Context) Standing {
	if !v.EnteredAt.IsZero() {
		return unharvested
	}
	op, err := v.currentPlan(ctx)
	switch {
	case err != nil || op == nil && v.Plan != "":
		return damaged
	case op == nil:
	case op.Status == gate.Denied && v.Revisable && time.Since(op.Decision.DecidedAt) < RevisionTime:
		return revisable
	case op.Status == gate.Denied || op.Status == gate.Cancelled:
		return finished
	case op.Status != gate.Completed:
		return awaiting
	case len(op.Execution.AffectedTargets) < len(op.Targets):
		return remainder
	}
	if v.Unplanned > 0 {
		return unplanned
	}
	return finished
}

// A ViewInfo describes a view for someone who is tidying up.
type ViewInfo struct {
	ID        string    `json:"id"`
	Plan      string    `json:"operation_id,omitempty"`
	Isolation Isolation `json:"isolation"`
	From      string    `json:"from"`
	UsedAt    time.Time `json:"used_at"`
	Bytes     int64     `json:"bytes"`
	Standing  Standing  `json:"standing"`
	Removed   bool      `json:"removed"`
}

// GCOptions say what [GC] does beyond removing finished views.
type GCOptions struct {
	DryRun bool
	// Discard lists views, or their plans, to remove whatever they hold.
	Discard []string
}

// GC removes finished views, and describes every view with its size.
func GC(ctx context.Context, g *gate.Gate, opts GCOptions) ([]ViewInfo, error) {
	discard := map[string]bool{}
	for _, prefix := range opts.Discard {
		id, _, err := findView(ctx, g, prefix)
		if err != nil {
			return nil, err
		}
		if _, err := os.Stat(filepath.Join(viewsDir(g), id)); err != nil {
			return nil, fault.New(fault.InvalidInput, "plan %s has no view", prefix).Then("`drawbridge gc` lists the views")
		}
		discard[id] = true
	}
	infos := []ViewInfo{}
	var busy error
	for _, id := range viewIDs(g) {
		size := diskUsage(filepath.Join(viewsDir(g), id))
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
	return infos, busy
}

// Sweep removes finished views and old records. What fails waits for the next one.
func Sweep(ctx context.Context, g *gate.Gate) {
	for _, id := range viewIDs(g) {
		_, _ = collect(ctx, g, id, false, false)
	}
	_ = g.TidyLightly(ctx)
}

func collect(ctx context.Context, g *gate.Gate, id string, dryRun, discard bool) (ViewInfo, error) {
	v := &view{gate: g, dir: filepath.Join(viewsDir(g), id)}
	dir, err := os.Stat(v.dir)
	if err != nil {
		return ViewInfo{ID: id, Standing: finished, Removed: true}, nil // another sweep was first
	}
	v.lock, _ = filelock.Take(ctx, v.path(lockFile), 0) // what cannot be locked is left alone
	defer v.unlock()
	err = v.load()
	info := ViewInfo{ID: id, Plan: v.Plan, Isolation: v.Isolation, From: v.Origin.Describe(), UsedAt: v.UsedAt}
	switch unborn := errors.Is(err, fs.ErrNotExist); {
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
	if info.Removed = discard || info.Standing == finished; info.Removed {
		return info, v.remove()
	}
	return info, removeTree(v.path(scratchDir)) // which a killed turn leaves
}

func diskUsage(dir string) (bytes int64) {
	_ = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil {
			if info, err := entry.Info(); err == nil {
				bytes += info.Size()
			}
		}
		return nil // what cannot be read is not counted
	})
	return bytes
}
