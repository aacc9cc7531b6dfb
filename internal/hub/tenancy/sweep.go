package tenancy

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"drawbridge/internal/hub/offering"
	"drawbridge/internal/hub/store"
)

const (
	flushEvery   = time.Second
	measureEvery = 5 * time.Second
	sweepEvery   = 30 * time.Second
)

// Run does the upkeep of the service and its offerings until ctx ends, and then saves the last usage counts.
func (s *Service) Run(ctx context.Context) {
	var wg sync.WaitGroup
	repeat := func(what string, every time.Duration, do func(context.Context) error) {
		wg.Go(func() {
			offering.Repeat(ctx, every, nil, func() {
				if err := do(ctx); err != nil && ctx.Err() == nil {
					s.config.Log.ErrorContext(ctx, "cannot "+what, "error", err)
				}
			})
		})
	}
	repeat("save usage", flushEvery, s.flush)
	repeat("measure storage", measureEvery, s.measureUsed)
	repeat("finish the sweep", sweepEvery, s.Sweep)
	repeat("end leases", passLifetime, func(ctx context.Context) error {
		s.endLeases(ctx)
		return nil
	})
	for _, o := range s.config.Offerings {
		if working, ok := o.(offering.Working); ok {
			wg.Go(func() { working.Work(ctx, s.finderOf(o.Name())) })
		}
	}
	wg.Wait()
	if err := s.flush(ctx); err != nil {
		s.config.Log.ErrorContext(ctx, "cannot save usage", "error", err)
	}
}

// Sweep enforces caps and expiry, and finishes or cleans up interrupted changes.
// What fails is tried again by the next sweep.
func (s *Service) Sweep(ctx context.Context) error {
	return errors.Join(s.flush(ctx), s.expire(ctx), s.settleAll(ctx), s.forgetBranches(ctx),
		s.noteNative(ctx), s.measureUsed(ctx), s.db.SweepLimits(ctx))
}

func (s *Service) expire(ctx context.Context) error {
	now := time.Now().UnixMilli()
	due := `remove_at <= $1`
	if s.config.Grace > 0 {
		due += ` AND remove_at <> 0`
	}
	for _, query := range []string{
		`UPDATE tenants SET status = 'expired' WHERE lifecycle = 'ephemeral' AND status IN ('active', 'paused') AND expires_at <= $1`,
		`UPDATE tenants SET status = 'removed' WHERE lifecycle = 'ephemeral' AND status = 'expired' AND ` + due,
		`UPDATE tenants SET status = 'removed', expires_at = $1 WHERE status <> 'removed'
			AND parent IN (SELECT id FROM tenants WHERE status = 'removed')`,
		`DELETE FROM claims WHERE expires_at <= $1`,
	} {
		if _, err := s.db.ExecContext(ctx, query, now); err != nil {
			return err
		}
	}
	return nil
}

// forgetBranches waits an hour, by when no replica has a count left to save for one.
func (s *Service) forgetBranches(ctx context.Context) error {
	const emptied = `(SELECT id FROM tenants WHERE parent <> '' AND status = 'removed' AND expires_at < $1
		AND id NOT IN (SELECT tenant FROM resources))`
	before := time.Now().Add(-time.Hour).UnixMilli()
	for _, rows := range []string{`usage_counts WHERE tenant IN `, `tenants WHERE id IN `} {
		if _, err := s.db.ExecContext(ctx, `DELETE FROM `+rows+emptied, before); err != nil {
			return err
		}
	}
	return nil
}

func (s *Service) settleAll(ctx context.Context) error {
	unsettled, err := store.All(ctx, s.db, (*share).fields, `
		SELECT r.tenant, r.name FROM resources r JOIN tenants t ON t.id = r.tenant
		WHERE r.status <> 'active' OR t.status = 'removed' OR r.shut <> CASE t.status WHEN 'active' THEN 0 ELSE 1 END
			OR t.id IN (SELECT tenant FROM promotions)`)
	failures := []error{err}
	for _, r := range unsettled {
		if s.find(r.name) != nil && ctx.Err() == nil {
			failures = append(failures, s.settle(ctx, r.tenant))
		}
	}
	return errors.Join(failures...)
}

func (s *Service) settle(ctx context.Context, id string) error {
	return s.change(ctx, id, func(ctx context.Context, _ Tenant, _ []record) error { return s.align(ctx, id) })
}

// align brings a tenant's resources into line with the records. It needs the tenant's lock.
func (s *Service) align(ctx context.Context, id string) error {
	t, err := s.Tenant(ctx, id)
	if err != nil {
		return err
	}
	held, err := s.records(ctx, id)
	failures := []error{err}
	for _, r := range held {
		var err error
		switch {
		case s.find(r.name) == nil: // kept until it is offered again
		case t.removed || r.status == removing || r.status == copying ||
			(r.status == provisioning && t.Status != Active):
			err = s.destroy(ctx, t, r)
		case r.status == provisioning:
			err = s.finish(ctx, t, r)
		default:
			err = s.setWay(ctx, t, r)
		}
		if err != nil {
			failures = append(failures, fmt.Errorf("%s of %s: %w", r.name, id, err))
		}
	}
	return errors.Join(failures...)
}

// applyState makes a tenant's new state take effect without waiting for a sweep.
func (s *Service) applyState(ctx context.Context, id string) {
	s.passes.clear()
	s.endLeases(ctx)
	if err := s.settle(ctx, id); err != nil {
		s.config.Log.WarnContext(ctx, "resources are left for the next sweep", "tenant", id, "error", err)
	}
}
