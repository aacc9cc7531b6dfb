package view

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"drawbridge/internal/gate"
	"drawbridge/internal/gate/plan"
	"drawbridge/internal/network"
	"drawbridge/internal/sandbox"
	"drawbridge/internal/text/clip"
)

// Running returns, oldest first, what each running view has changed so far. Its error
// names those that it could not read, and does not void the rest.
func Running(ctx context.Context, g *gate.Gate) (records []*plan.Record, unreadable error) {
	for _, id := range viewIDs(g) {
		v, err := openRunning(g, id)
		if err != nil {
			continue
		}
		review, err := v.preview(ctx)
		if err == nil {
			records = append(records, review.Record)
			review.Close()
		} else if v.loadRunning() == nil {
			unreadable = errors.Join(unreadable, fmt.Errorf("cannot look into view %s: %w", clip.ID(id), err))
		}
	}
	slices.SortFunc(records, func(a, b *plan.Record) int { return a.CreatedAt.Compare(b.CreatedAt) })
	return records, unreadable
}

// Review is [gate.Gate.Review], and also takes the id of a view. For a running one it
// shows what that holds now, and for any other its last plan.
func Review(ctx context.Context, g *gate.Gate, prefix string) (*gate.Review, error) {
	review, noPlan := g.Review(ctx, prefix)
	if !errors.Is(noPlan, gate.ErrNoPlan) || prefix == "" {
		return review, noPlan
	}
	v, err := findRunning(ctx, g, prefix)
	if err == nil {
		return v.preview(ctx)
	}
	if !errors.Is(err, ErrNotRunning) || v.load() != nil || !v.EnteredAt.IsZero() {
		return nil, err
	}
	if rec, _ := v.follow(ctx, v.Plan); rec != nil {
		return g.Review(ctx, rec.ID)
	}
	return nil, err
}

func (v *View) preview(ctx context.Context) (*gate.Review, error) {
	v.borrowSurvey(ctx, time.Second)
	for i, t := range v.Turns {
		if !t.Harvested && t.Failure == cutShort {
			v.Turns[i].Failure = "" // the status says that it is running
		}
	}
	h, err := v.gather(ctx, v.presence.Purpose)
	if err != nil {
		return nil, err
	}
	review, err := v.gate.Preview(ctx, h.draft, h)
	if err != nil {
		h.Close()
		return nil, err
	}
	review.CreatedAt = v.EnteredAt
	return review, nil
}

// A Visit is a turn that has joined a running one.
type Visit struct{ view *View }

// Join finds the running view that an id names: its own, or its plan's.
func Join(ctx context.Context, g *gate.Gate, id string) (Visit, error) {
	v, err := findRunning(ctx, g, id)
	return Visit{v}, err
}

// Layout says where the view is.
func (visit Visit) Layout() sandbox.Layout { return visit.view.Layout() }

// Report says what confines the view's commands.
func (visit Visit) Report() sandbox.Report { return visit.view.presence.Report }

// Guard is what the view's commands are held to.
func (visit Visit) Guard() network.Guard { return visit.view.Guard }

// Project is the folder of the view's project.
func (visit Visit) Project() string { return visit.view.Workspace().Dir() }

// Start puts the turn on record.
func (visit Visit) Start(ctx context.Context, origin plan.Origin) error {
	return visit.view.amend(ctx, func() error {
		visit.view.addTurn(origin, visit.Report())
		return nil
	})
}

// End notes how the turn failed, if it did. If the view has ended first, the turn stays cut short.
func (visit Visit) End(ctx context.Context, failure string) {
	v := visit.view
	_ = v.amend(ctx, func() error {
		v.Turns[v.turn].Failure = failure
		return nil
	})
}
