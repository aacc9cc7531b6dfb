package tenancy

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"drawbridge/internal/hub/offering"
	"drawbridge/internal/hub/store"
	"drawbridge/internal/sys/crashpoint"
)

// A resource's status, besides Active.
const (
	provisioning = "provisioning"
	copying      = "copying"
	removing     = "removing"
)

// The states of a resource's native way in.
const (
	wayOpen = iota
	wayShut
	wayChanging
)

const changeTimeout = time.Minute

// A share names one tenant's resource.
type share struct{ tenant, name string }

// A record is a row of the resources table.
type record struct {
	share
	status, sealed string
	config         string
	way            int
}

func (r *record) fields() []any {
	return []any{&r.tenant, &r.name, &r.status, &r.sealed, &r.way, &r.config}
}

const selectRecords = `SELECT tenant, name, status, sealed_secret, shut, config FROM resources `

func (r share) purpose() string { return "secret of " + r.tenant + "/" + r.name }

func named(held []record, name string) (record, bool) {
	for _, r := range held {
		if r.name == name {
			return r, true
		}
	}
	return record{}, false
}

func (s *Service) unseal(t Tenant, r record) (offering.Resource, error) {
	secret, err := s.db.Open(r.purpose(), r.sealed)
	if err != nil {
		return offering.Resource{}, fmt.Errorf("unsealing the %s: %w", r.purpose(), err)
	}
	return offering.Resource{
		Tenant: r.tenant, Secret: secret, Config: r.config, Ephemeral: t.Lifecycle == Ephemeral, Parent: t.Parent,
	}, nil
}

// active returns t's resource if it is ready for use.
func (s *Service) active(ctx context.Context, t Tenant, name string) (offering.Resource, error) {
	var r record
	err := s.db.QueryRowContext(ctx, selectRecords+`WHERE tenant = $1 AND name = $2 AND status = 'active'`,
		t.ID, name).Scan(r.fields()...)
	if errors.Is(err, sql.ErrNoRows) {
		return offering.Resource{}, offering.NotProvisioned(name)
	} else if err != nil {
		return offering.Resource{}, err
	}
	return s.unseal(t, r)
}

// Held is a resource, with the name of its offering.
type Held struct {
	Name string
	Shut bool // whether its native way in is not open
	offering.Resource
}

// Holds reports whether a resource has not been removed since it was listed.
func (s *Service) Holds(ctx context.Context, held Held) (bool, error) {
	now, err := s.active(ctx, Tenant{ID: held.Tenant}, held.Name)
	if _, removed := errors.AsType[*offering.Refusal](err); removed {
		return false, nil
	}
	return now.Secret == held.Secret, err
}

// Resources lists every tenant's active resources.
func (s *Service) Resources(ctx context.Context) ([]Held, error) {
	type row struct {
		record
		owner Tenant
	}
	rows, err := store.All(ctx, s.db, func(r *row) []any { return append(r.fields(), &r.owner.Lifecycle) }, `
		SELECT r.tenant, r.name, r.status, r.sealed_secret, r.shut, r.config, t.lifecycle
		FROM resources r JOIN tenants t ON t.id = r.tenant
		WHERE r.status = 'active' ORDER BY r.tenant, r.name`)
	if err != nil {
		return nil, err
	}
	held := make([]Held, len(rows))
	for i, r := range rows {
		held[i].Name = r.name
		held[i].Shut = r.way != wayOpen
		if held[i].Resource, err = s.unseal(r.owner, r.record); err != nil {
			return nil, err
		}
	}
	return held, nil
}

// write runs a statement whose first two parameters are r's tenant and name.
func (s *Service) write(ctx context.Context, r share, query string, args ...any) error {
	return crashpoint.Do("record "+r.name, func() error {
		_, err := s.db.ExecContext(ctx, query, append([]any{r.tenant, r.name}, args...)...)
		return err
	})
}

func (s *Service) begin(ctx context.Context, t Tenant, name, status, config string) (record, error) {
	r := record{share: share{t.ID, name}, status: status, config: config}
	r.sealed = s.db.Seal(r.purpose(), store.Token())
	return r, s.write(ctx, r.share,
		`INSERT INTO resources (tenant, name, status, sealed_secret, shut, config) VALUES ($1, $2, $3, $4, 0, $5)`,
		status, r.sealed, config)
}

// finish provisions what has been begun, or else cleans it up.
func (s *Service) finish(ctx context.Context, t Tenant, r record) error {
	res, err := s.unseal(t, r)
	if err != nil {
		return err
	}
	provision := func() error { return s.Storage(r.name).Provision(ctx, res) }
	if err := crashpoint.Do("provision "+r.name, provision); err != nil {
		return errors.Join(err, s.destroy(ctx, t, r))
	}
	if err := s.write(ctx, r.share,
		`UPDATE resources SET status = 'active' WHERE tenant = $1 AND name = $2`); err != nil {
		return err
	}
	s.config.Log.InfoContext(ctx, "resource provisioned", "tenant", r.tenant, "resource", r.name)
	return nil
}

func (s *Service) destroy(ctx context.Context, t Tenant, r record) error {
	res, err := s.unseal(t, r)
	if err != nil {
		return err
	}
	if err := s.write(ctx, r.share,
		`UPDATE resources SET status = 'removing' WHERE tenant = $1 AND name = $2`); err != nil {
		return err
	}
	s.passes.clear()
	s.endLeases(ctx)
	if err := crashpoint.Do("remove "+r.name, func() error { return s.Storage(r.name).Remove(ctx, res) }); err != nil {
		return err
	}
	err = s.writeAll(ctx,
		sqlOf(`UPDATE usage_counts SET stored = 0 WHERE tenant = $1 AND name = $2`, r.tenant, r.name),
		sqlOf(`DELETE FROM baselines WHERE tenant = $1 AND name = $2`, r.tenant, r.name),
		sqlOf(`DELETE FROM resources WHERE tenant = $1 AND name = $2`, r.tenant, r.name))
	if err != nil {
		return err
	}
	s.config.Log.InfoContext(ctx, "resource removed", "tenant", r.tenant, "resource", r.name)
	return nil
}

// setWay opens r's native way in if t is active, and otherwise shuts it.
func (s *Service) setWay(ctx context.Context, t Tenant, r record) error {
	const query = `UPDATE resources SET shut = $3 WHERE tenant = $1 AND name = $2`
	want := wayShut
	if t.Status == Active {
		want = wayOpen
	}
	if r.way == want {
		return nil
	}
	if native, ok := s.find(r.name).(offering.Native); ok {
		res, err := s.unseal(t, r)
		if err != nil {
			return err
		}
		if err := s.write(ctx, r.share, query, wayChanging); err != nil {
			return err
		}
		// Sessions that began before a change of password end with it.
		if r.way == wayChanging && want == wayOpen {
			if err := native.SetPaused(ctx, res, true); err != nil {
				return err
			}
		}
		if err := native.SetPaused(ctx, res, want == wayShut); err != nil {
			return err
		}
	}
	return s.write(ctx, r.share, query, want)
}
