package app

import (
	"context"

	"drawbridge/internal/fault"
	"drawbridge/internal/gate"
	"drawbridge/internal/gate/plan"
	"drawbridge/internal/tenant/branch"
	"drawbridge/internal/tenant/remote"
	"drawbridge/internal/text/clip"
)

// Promote makes the data of a plan's branch the tenant's. It needs the person's consent first.
func Promote(ctx context.Context, g *gate.Gate, id string, v gate.Verdict) (*plan.Record, error) {
	return g.Promote(ctx, id, v, func(rec *plan.Record) (string, error) {
		done, err := branch.Promote(ctx, g.Workspace, rec.SourceID, rec.Database)
		switch {
		case remote.IsRefusal(err, "branch_changed"):
			err = fault.New(fault.Conflict, "%v", err).
				Then("`drawbridge snapshot %s` makes a plan of what it holds now", clip.ID(rec.SourceID))
		case remote.IsRefusal(err, "tenant_changed"):
			err = fault.New(fault.Conflict, "%v", err).
				Then("approve the plan's files, and run its migration on the real data")
		case remote.IsUnanswered(err):
			err = fault.New(fault.Unavailable, "%v", err).
				Then("the data is all old or all new; promoting again says which, and does no harm")
		}
		return done.Former, err
	})
}
