package backup

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"time"

	"drawbridge/internal/fault"
	"drawbridge/internal/hub/offering"
	"drawbridge/internal/hub/store"
	"drawbridge/internal/hub/tenancy"
	"drawbridge/internal/sys/crashpoint"
)

// Fill puts the archive's rows into a new store, and checks that every resource
// has a place to go. It touches nothing outside the store.
func (a *Archive) Fill(ctx context.Context, s *store.Store, tenants *tenancy.Service) error {
	if known, err := schemaOf(ctx, s); err != nil {
		return err
	} else if a.Schema > known {
		return fault.Newer("the backup's store", a.Schema, known)
	}
	err := s.Tx(ctx, func(tx *sql.Tx) error {
		for _, table := range a.Tables {
			if err := a.read(tableEntry(table),
				func(r io.Reader) error { return readRows(ctx, tx, table, r) }); err != nil {
				return fmt.Errorf("restoring the table %s: %w", table, err)
			}
		}
		_, err := tx.ExecContext(ctx, `INSERT INTO hub_settings VALUES ('restoring', '')`)
		return err
	})
	if err != nil {
		return err
	}
	return each(ctx, tenants, func(o offering.Storing, held tenancy.Held) error {
		// The hub that was backed up may still be using the same server or bucket.
		if there, err := exists(ctx, o, held.Resource); err != nil {
			return err
		} else if there {
			return fault.New(fault.Conflict, "the %s that these settings name already holds data of tenant %s",
				held.Name, held.Tenant).
				Then("restore to another server or bucket")
		}
		return nil
	})
}

func exists(ctx context.Context, o offering.Storing, res offering.Resource) (bool, error) {
	if o, ok := o.(interface {
		Exists(context.Context, offering.Resource) (bool, error)
	}); ok {
		return o.Exists(ctx, res)
	}
	stored, err := o.Stored(ctx, res)
	return stored > 0, err
}

// Unfinished reports whether a store was filled and its resources were not.
func Unfinished(ctx context.Context, s *store.Store) (found bool, err error) {
	err = s.QueryRowContext(ctx, `SELECT EXISTS (SELECT 1 FROM hub_settings WHERE name = 'restoring')`).Scan(&found)
	return found, err
}

// Import makes each resource that [Archive.Fill] recorded, with its data.
func (a *Archive) Import(ctx context.Context, s *store.Store, tenants *tenancy.Service) error {
	err := each(ctx, tenants, func(o offering.Storing, held tenancy.Held) error {
		if err := crashpoint.Do("import "+held.Name, func() error { return a.importOne(ctx, o, held) }); err != nil {
			return fmt.Errorf("restoring the %s of tenant %s: %w", held.Name, held.Tenant, err)
		}
		return nil
	})
	if err == nil {
		_, err = s.ExecContext(ctx, `DELETE FROM hub_settings WHERE name = 'restoring'`)
	}
	return err
}

func (a *Archive) importOne(ctx context.Context, o offering.Storing, held tenancy.Held) error {
	if err := o.Provision(ctx, held.Resource); err != nil {
		return err
	}
	if native, ok := o.(offering.Native); ok && held.Shut {
		if err := native.SetPaused(ctx, held.Resource, true); err != nil {
			return err
		}
	}
	name := Resource{held.Tenant, held.Name}.entry()
	if a.entries[name] == nil { // removed during the backup, so it has a row and no data
		return nil
	}
	return a.read(name, func(r io.Reader) error { return o.Import(ctx, held.Resource, r) })
}

// Unimport removes whatever [Archive.Import] made, even after ctx has ended.
func Unimport(ctx context.Context, tenants *tenancy.Service) error {
	ctx = context.WithoutCancel(ctx)
	var failures error
	err := each(ctx, tenants, func(o offering.Storing, held tenancy.Held) error {
		ctx, cancel := context.WithTimeout(ctx, time.Minute)
		defer cancel()
		failures = errors.Join(failures, o.Remove(ctx, held.Resource))
		return nil
	})
	return errors.Join(err, failures)
}

func each(ctx context.Context, tenants *tenancy.Service, do func(offering.Storing, tenancy.Held) error) error {
	all, err := tenants.Resources(ctx)
	if err != nil {
		return err
	}
	for _, held := range all {
		o := tenants.Storage(held.Name)
		if o == nil {
			return notOffered(tenants, held)
		}
		if err := do(o, held); err != nil {
			return err
		}
	}
	return nil
}
