package view

import (
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"time"

	"drawbridge/internal/fault"
	"drawbridge/internal/gate"
	"drawbridge/internal/gate/plan"
	"drawbridge/internal/sys/blob"
	"drawbridge/internal/text/clip"
)

// Snapshot makes a plan of what a view holds now, whether or not its command still runs.
// The id is the view's or its plan's.
func Snapshot(ctx context.Context, g *gate.Gate, id string) (*plan.Plan, error) {
	return replan(ctx, g, id, func(*View) error { return nil })
}

// replan makes a plan of a view without a turn, once prepare has changed its record.
func replan(ctx context.Context, g *gate.Gate, id string, prepare func(*View) error) (p *plan.Plan, err error) {
	v, err := findRunning(ctx, g, id)
	if err == nil {
		p, err = v.replanRunning(ctx, prepare)
	}
	if !errors.Is(err, ErrNotRunning) {
		return p, err
	}
	v, err = openView(g, filepath.Base(v.dir))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fault.New(fault.Unavailable, "plan %s has no view", clip.ID(id)).
			Then("a view keeps what was left out for seven days, and `drawbridge gc` lists the views")
	} else if err != nil {
		return nil, err
	}
	defer v.Leave()
	if err := v.Begin(ctx, nil); err != nil {
		return nil, err
	}
	v.survey.stop()
	if err := prepare(v); err != nil {
		return nil, err
	}
	p, _, err = v.Harvest(ctx, plan.Purpose{})
	return p, err
}

func (v *View) replanRunning(ctx context.Context, prepare func(*View) error) (p *plan.Plan, err error) {
	v.borrowSurvey(ctx, 10*time.Second)
	for range 3 {
		err = v.amend(ctx, func() error {
			if err := prepare(v); err != nil {
				return err
			}
			p, _, err = v.harvest(ctx, v.presence.Purpose)
			return err
		})
		// Only small files are captured as they are hashed.
		if !errors.Is(err, blob.ErrMismatch) && !errors.Is(err, fs.ErrNotExist) {
			return p, err
		}
	}
	return nil, fault.New(fault.Conflict, "a large file in view %s keeps changing, so no plan was made", clip.ID(v.ID)).
		Then("try again once it is written, or have git ignore it")
}

// Edit is [gate.Gate.Edit], unless the plan's view has later work, whose plan would drop the edit.
func Edit(ctx context.Context, g *gate.Gate, id string, files map[string][]byte) (*plan.Plan, error) {
	rec, err := g.Find(ctx, id)
	if err != nil {
		return nil, err
	}
	if err := CheckEdit(g, rec); err != nil {
		return nil, err
	}
	return g.Edit(ctx, rec.ID, files)
}

// CheckEdit says why a plan cannot be edited now, so that nobody types in vain.
func CheckEdit(g *gate.Gate, rec *plan.Record) error {
	if err := rec.Undecided(); err != nil {
		return err
	}
	v := &View{gate: g, dir: filepath.Join(viewsDir(g), rec.SourceID)}
	if v.load() != nil || v.EnteredAt.IsZero() {
		return nil //nolint:nilerr // a plan without a view has no later work
	}
	return fault.New(fault.Conflict, "the view of plan %s has a turn that is not over", clip.ID(rec.ID)).
		Then("edit there, with `drawbridge try --in %s -- EDITOR FILE`", clip.ID(rec.ID))
}
