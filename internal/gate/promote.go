package gate

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"drawbridge/internal/fault"
	"drawbridge/internal/gate/audit"
	"drawbridge/internal/gate/plan"
	"drawbridge/internal/home"
	"drawbridge/internal/text/clip"
)

// AdmitPromotion says why a verdict cannot make a plan's data the real one, so that nobody is asked in vain.
func (g *Gate) AdmitPromotion(rec *plan.Record, v Verdict) error {
	id := clip.ID(rec.ID)
	switch {
	case rec.Status != plan.Completed && !rec.Open():
		return rec.Undecided()
	case len(rec.Database) == 0:
		return fault.New(fault.InvalidInput, "plan %s changes no data", id).
			Then("only a view under the guard has a branch of the tenant; `drawbridge show %s` says what this one had",
				id)
	case rec.Promotion != nil:
		return fault.New(fault.Conflict, "the data of plan %s has been promoted already", id).
			Then("`drawbridge tenant restore` brings back what the last promotion or restore replaced")
	}
	return cmp.Or(v.Role.Check(), checkReviewed(rec.Plan, v.Hashes), g.permits(rec.Plan, v.Role, nil))
}

// Promote has replace make a plan's data the real one, and puts that on record. replace
// returns the name of the former data. A plan that has no files is then complete.
func (g *Gate) Promote(
	ctx context.Context, id string, v Verdict, replace func(*plan.Record) (string, error),
) (*plan.Record, error) {
	rec, err := g.Find(ctx, id)
	if err != nil {
		return nil, err
	}
	event := audit.Event{
		Type: audit.Promoted, PlanID: rec.ID, SourceID: rec.SourceID, Role: string(v.Role), Channel: string(v.Channel),
		Hashes: rec.ReviewedHashes, Subject: strings.Join(rec.Database.Resources(), " "),
	}
	if err := g.AdmitPromotion(rec, v); err != nil {
		event.Type = audit.DecisionRefused
		return nil, g.refused(ctx, event, err)
	}
	promotion := &plan.Promotion{Version: home.RecordVersion}
	err = g.Audited(ctx, event, func() (err error) {
		promotion.Former, err = replace(rec)
		return err
	})
	if err != nil {
		return nil, err
	}
	promotion.At = plan.Now()
	rec.Promotion = promotion
	if err := g.markPromoted(ctx, rec); err != nil {
		return nil, err
	}
	if len(rec.Changes) == 0 && rec.Open() {
		return g.Decide(ctx, rec.ID, Verdict{
			Choice: plan.Approve, Role: v.Role, Actor: v.Actor, Channel: v.Channel, DespiteChecks: true,
		})
	}
	g.afterDecision(ctx, rec)
	return rec, nil
}

// markPromoted records a plan's promotion, also for the other parts into which partial approvals have split it.
func (g *Gate) markPromoted(ctx context.Context, rec *plan.Record) error {
	parts, _ := g.Line(ctx, cmp.Or(rec.Origin.RestOf, rec.ID)) // the hub refuses a second promotion anyway
	parts = slices.DeleteFunc(parts, func(part *plan.Record) bool {
		return part.ID == rec.ID || !maps.Equal(part.Database.States(), rec.Database.States())
	})
	return g.locked(ctx, func(tx *txn) (err error) {
		for _, part := range append(parts, rec) {
			err = errors.Join(err, tx.write(part.ID, promotionRecord, rec.Promotion))
		}
		return err
	})
}

// Audited logs an event before something is done outside the project, and again with how that ended.
func (g *Gate) Audited(ctx context.Context, event audit.Event, do func() error) error {
	event.Outcome = "requested"
	if err := g.Log(ctx, event); err != nil {
		return err
	}
	if err := do(); err != nil {
		event.Outcome = string(plan.Failed)
		return g.refused(ctx, event, err)
	}
	event.Outcome = string(plan.Completed)
	return g.Log(ctx, event)
}
