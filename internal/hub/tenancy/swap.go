package tenancy

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"

	"drawbridge/internal/backend"
	"drawbridge/internal/datadiff"
	"drawbridge/internal/hub/offering"
	"drawbridge/internal/hub/store"
	"drawbridge/internal/sys/crashpoint"
)

// A promotion replaces some of a tenant's resources with those of a branch, in place, so
// that keys and connection strings stay good. Nobody can reach those resources while it
// is on record. Its step says how whoever finds it after a crash has to end it.
type promotion struct {
	tenant, step string
	// source has the new data, and former gets the old. Both are the IDs of branches.
	source, former string
	resources      []string
	// receipt stays with the source. It is empty if that is former data, which is used up.
	receipt string
}

// The steps.
const (
	saving    = "saving"    // the tenant is untouched, so give up
	replacing = "replacing" // go on
	reverting = "reverting" // replacing failed, so put the former data back
)

// drainTimeout is how long a promotion waits for the requests that were admitted before it.
const drainTimeout = 20 * time.Second

// promotionOf returns the one that a tenant, or its parent, is in the middle of, or nil.
func (s *Service) promotionOf(ctx context.Context, t Tenant) (*promotion, error) {
	p := &promotion{tenant: t.family()}
	var resources string
	err := s.db.QueryRowContext(ctx,
		`SELECT step, source, former, resources, receipt FROM promotions WHERE tenant = $1`,
		p.tenant).
		Scan(&p.step, &p.source, &p.former, &resources, &p.receipt)
	if errors.Is(err, sql.ErrNoRows) {
		return nil, nil
	}
	p.resources = strings.Fields(resources)
	return p, err
}

// serving is [Service.active] for a caller from outside, whom a promotion keeps waiting.
func (s *Service) serving(ctx context.Context, t Tenant, name string) (offering.Resource, error) {
	if err := s.permit(ctx, t, name); err != nil {
		return offering.Resource{}, err
	}
	p, err := s.promotionOf(ctx, t)
	if err != nil {
		return offering.Resource{}, err
	}
	if p != nil && (t.ID == p.tenant || t.ID == p.source) && slices.Contains(p.resources, name) {
		return offering.Resource{}, later("promoting", "the data of %s is being replaced; try again in a moment", name)
	}
	return s.active(ctx, t, name)
}

// swap carries out a promotion unless check, given what it would replace, objects. It
// returns the name of the former data, and needs the tenant's lock.
func (s *Service) swap(
	ctx context.Context, t Tenant, p promotion, check func(map[string]*datadiff.Content) error,
) (string, error) {
	if err := s.running(ctx, t); err != nil {
		return "", err
	}
	for _, name := range p.resources {
		if err := s.checkFit(ctx, p, name); err != nil {
			return "", err
		}
	}
	former, err := s.addBranch(ctx, t, formerPrefix+random(6), Paused, backend.FormerLife)
	if err != nil {
		return "", err
	}
	p.former = former.ID
	p.step = saving
	err = s.writeAll(ctx,
		sqlOf(`INSERT INTO promotions (tenant, step, source, former, resources, receipt) VALUES ($1, $2, $3, $4, $5, $6)`,
			p.tenant, p.step, p.source, p.former, strings.Join(p.resources, " "), p.receipt),
		sqlOf(`UPDATE tenants SET replacements = replacements + 1 WHERE id = $1`, p.tenant))
	if err == nil {
		err = s.save(ctx, t, former, p, check)
	}
	if err == nil {
		err = s.advance(ctx, &p, replacing)
	}
	failure, unfinished := s.conclude(ctx, &p)
	if unfinished != nil {
		s.config.Log.ErrorContext(ctx, "cannot end a promotion", "tenant",
			t.ID, "error", errors.Join(failure, unfinished))
		return "", later("promotion_unfinished",
			"the hub could not finish; it keeps trying, and serves these resources again once they are all old or all new")
	}
	return former.Branch, s.failure(ctx, "replace", share{t.ID, p.resources[0]}, cmp.Or(err, failure))
}

// checkFit refuses data that was made for another configuration, such as vectors of another length.
func (s *Service) checkFit(ctx context.Context, p promotion, name string) error {
	_, err := s.Offering(name)
	source, sourceErr := s.active(ctx, Tenant{ID: p.source}, name)
	res, resErr := s.active(ctx, Tenant{ID: p.tenant}, name)
	if err := cmp.Or(err, sourceErr, resErr); err != nil || source.Config == res.Config {
		return err
	}
	return offering.Refuse(http.StatusConflict, "tenant_changed",
		"the tenant's %s was provisioned anew with other settings, so nothing was replaced; that data needs %s",
		name, source.Config)
}

// save shuts everyone out, and copies the tenant's data to former.
func (s *Service) save(
	ctx context.Context, t, former Tenant, p promotion, check func(map[string]*datadiff.Content) error,
) error {
	if err := cmp.Or(s.drain(p), s.shut(ctx, p.tenant, p.resources), s.shut(ctx, p.source, p.resources)); err != nil {
		return err
	}
	replaced := map[string]*datadiff.Content{}
	for _, name := range p.resources {
		res, err := s.active(ctx, t, name)
		if err != nil {
			return err
		}
		if replaced[name], err = s.copyInto(ctx, former, name, res); err != nil {
			return err
		}
	}
	return check(replaced)
}

func (s *Service) drain(p promotion) error {
	s.passes.clear()
	if s.db.Postgres() {
		time.Sleep(2 * passLifetime) // for the passes of other replicas, and what those let in
	}
	began := time.Now()
	for _, name := range p.resources {
		for s.meter.isServing(share{p.tenant, name}) || s.meter.isServing(share{p.source, name}) {
			if time.Since(began) > drainTimeout {
				return later("busy", "a request to %s is still running, so nothing was replaced; try again", name)
			}
			time.Sleep(10 * time.Millisecond)
		}
	}
	return nil
}

func (s *Service) shut(ctx context.Context, id string, names []string) error {
	held, err := s.records(ctx, id)
	for _, r := range held {
		if err == nil && slices.Contains(names, r.name) {
			err = s.setWay(ctx, Tenant{ID: id, Status: Paused}, r)
		}
	}
	return err
}

func (s *Service) advance(ctx context.Context, p *promotion, step string) error {
	err := s.writeAll(ctx, sqlOf(`UPDATE promotions SET step = $2 WHERE tenant = $1`, p.tenant, step))
	if err == nil {
		p.step = step
	}
	return err
}

// conclude ends a promotion from whatever step it is at. failure is why replacing was
// taken back. If unfinished is set, the promotion is still on record.
func (s *Service) conclude(ctx context.Context, p *promotion) (failure, unfinished error) {
	if p.step == replacing {
		if failure = s.replace(ctx, p, p.source); failure != nil {
			unfinished = s.advance(ctx, p, reverting)
		}
	}
	if p.step == reverting {
		unfinished = s.replace(ctx, p, p.former)
	}
	if unfinished != nil {
		return failure, unfinished
	}
	if err := s.writeAll(ctx, p.ending()...); err != nil {
		return failure, err
	}
	s.config.Log.InfoContext(ctx, "promotion ended", "tenant", p.tenant, "resources",
		p.resources, "replaced", p.step == replacing)
	s.passes.clear()
	for _, name := range p.resources {
		s.meter.touch(share{p.tenant, name})
	}
	for _, id := range []string{p.tenant, p.source, p.former} {
		if err := s.align(ctx, id); err != nil {
			s.config.Log.WarnContext(ctx, "resources are left for the next sweep", "tenant", id, "error", err)
		}
	}
	return failure, nil
}

// ending takes a promotion off the record, together with the data that is no longer needed.
func (p *promotion) ending() []statement {
	ending := []statement{sqlOf(`DELETE FROM promotions WHERE tenant = $1`, p.tenant)}
	switch {
	case p.step != replacing:
		return append(ending, removal(p.former))
	case p.receipt == "":
		return append(ending, removal(p.source), sqlOf(`UPDATE tenants SET promoted = '' WHERE parent = $1`, p.tenant))
	}
	// The branch copies these anew when it next uses them.
	for _, name := range p.resources {
		ending = append(ending,
			sqlOf(`UPDATE resources SET status = 'removing' WHERE tenant = $1 AND name = $2`, p.source, name))
	}
	return append(ending, sqlOf(`UPDATE tenants SET promoted = $2,
		promoted_over = (SELECT branch FROM tenants WHERE id = $3) WHERE id = $1`, p.source, p.receipt, p.former))
}

// replace fills the tenant's resources anew from those of a branch. It can be repeated.
func (s *Service) replace(ctx context.Context, p *promotion, from string) error {
	for _, name := range p.resources {
		o, err := s.Offering(name)
		source, sourceErr := s.active(ctx, Tenant{ID: from}, name)
		res, resErr := s.active(ctx, Tenant{ID: p.tenant}, name)
		if err := cmp.Or(err, sourceErr, resErr); err != nil {
			return err
		}
		if err := crashpoint.Do("remove "+name, func() error { return s.Storage(name).Remove(ctx, res) }); err != nil {
			return err
		}
		if err := s.transfer(ctx, o, source, res, func() error { return provisionShut(ctx, o, res) }); err != nil {
			return err
		}
	}
	return nil
}

// provisionShut uses another secret at first, so that no native client can slip into the empty resource.
func provisionShut(ctx context.Context, o offering.Offering, res offering.Resource) error {
	storage := offering.StorageOf(o)
	native, ok := o.(offering.Native)
	if !ok {
		return storage.Provision(ctx, res)
	}
	res.Secret = store.Token()
	if err := storage.Provision(ctx, res); err != nil {
		return err
	}
	return native.SetPaused(ctx, res, true)
}

// later refuses a request that will soon work again.
func later(code, format string, args ...any) error {
	return &Limited{offering.Refuse(http.StatusServiceUnavailable, code, format, args...), 2 * time.Second}
}

// Replacements counts a tenant's promotions and changes of keys, and reports whether one has not ended.
func (s *Service) Replacements(ctx context.Context, id string) (begun int64, running bool, err error) {
	err = s.db.QueryRowContext(ctx, `SELECT COALESCE((SELECT replacements FROM tenants WHERE id = $1), 0),
		EXISTS (SELECT 1 FROM promotions WHERE tenant = $1)`, id).Scan(&begun, &running)
	return begun, running, err
}
