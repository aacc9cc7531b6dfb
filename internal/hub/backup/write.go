package backup

import (
	"archive/zip"
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"io"
	"time"

	"drawbridge/internal/fault"
	"drawbridge/internal/hub/offering"
	"drawbridge/internal/hub/store"
	"drawbridge/internal/hub/tenancy"
	"drawbridge/internal/sys/crashpoint"
)

type writer struct {
	Manifest
	zip *zip.Writer
}

// Write backs up a hub, which may be running. The rows are those of one moment,
// and each resource is as it was a little later.
func Write(ctx context.Context, out io.Writer, s *store.Store, tenants *tenancy.Service) (Manifest, error) {
	w := &writer{Manifest{Version: version, Created: time.Now().UTC(), Tables: Tables, Resources: []Resource{}}, zip.NewWriter(out)}
	w.Grace = tenants.Config().Grace > 0
	for _, step := range []func() error{
		func() error { return w.addStore(ctx, s) },
		func() error { return w.addResources(ctx, tenants) },
		func() error {
			return w.add(keyName, func(out io.Writer) error { _, err := io.WriteString(out, s.Reveal()); return err })
		},
		func() error {
			return w.add(manifestName, func(out io.Writer) error { return json.NewEncoder(out).Encode(w.Manifest) })
		},
		w.zip.Close,
	} {
		if err := step(); err != nil {
			return Manifest{}, err
		}
	}
	return w.Manifest, nil
}

func (w *writer) add(name string, fill func(io.Writer) error) error {
	header := &zip.FileHeader{Name: name, Method: zip.Deflate, Modified: w.Created}
	header.SetMode(0o600)
	out, err := w.zip.CreateHeader(header)
	if err == nil {
		err = fill(out)
	}
	if err != nil {
		return fmt.Errorf("backing up %s: %w", name, err)
	}
	return nil
}

func (w *writer) addStore(ctx context.Context, s *store.Store) error {
	tx, err := s.BeginTx(ctx, &sql.TxOptions{ReadOnly: true, Isolation: sql.LevelRepeatableRead})
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()
	if w.Schema, err = schemaOf(ctx, tx); err != nil {
		return err
	}
	for _, table := range Tables {
		if err := w.add(tableEntry(table),
			func(out io.Writer) error { return writeRows(ctx, tx, table, out) }); err != nil {
			return err
		}
	}
	var promoting string
	err = tx.QueryRowContext(ctx,
		`SELECT COUNT(*), (SELECT COALESCE(MAX(tenant), '') FROM promotions) FROM tenants WHERE parent = ''`).
		Scan(&w.Tenants, &promoting)
	if promoting != "" {
		return errReplaced(promoting)
	}
	return err
}

// errReplaced keeps half of a promotion out of a backup.
func errReplaced(tenant string) error {
	return fault.New(fault.Conflict, "the data or the keys of tenant %s were being replaced during the backup", tenant).
		Then("back up again; if the hub was killed in a promotion, start it first")
}

func (w *writer) addResources(ctx context.Context, tenants *tenancy.Service) error {
	replacements := map[string]int64{}
	steady := func(tenant string) error {
		begun, running, err := tenants.Replacements(ctx, tenant)
		if before, seen := replacements[tenant]; err == nil && (running || seen && before != begun) {
			return errReplaced(tenant)
		}
		replacements[tenant] = begun
		return err
	}
	return each(ctx, tenants, func(o offering.Storing, held tenancy.Held) error {
		if err := steady(held.Tenant); err != nil {
			return err
		}
		r := Resource{held.Tenant, held.Name}
		failure := w.add(r.entry(), func(out io.Writer) error {
			return crashpoint.Do("export "+held.Name, func() error { return o.Export(ctx, held.Resource, out) })
		})
		// Tenants expire, and remove resources, while a hub is backed up.
		if still, err := tenants.Holds(ctx, held); err != nil || !still {
			return cmp.Or(err, steady(held.Tenant))
		}
		w.Resources = append(w.Resources, r)
		return cmp.Or(steady(held.Tenant), failure)
	})
}

func notOffered(tenants *tenancy.Service, held tenancy.Held) error {
	return fault.New(fault.InvalidInput, "tenant %s has %s, which these settings do not offer", held.Tenant, held.Name).
		Then("%s", tenants.Config().Disabled[held.Name])
}
