package postgres

import (
	"bytes"
	"context"
	"regexp"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"drawbridge/internal/datadiff"
	"drawbridge/internal/hub/offering"
	"drawbridge/internal/hub/offering/query"
)

// internalSets are the data outside tables, each as a query whose first column is its key.
var internalSets = map[string]string{
	"(sequences)":     "SELECT format('%I.%I', schemaname, sequencename), last_value FROM pg_sequences",
	"(large objects)": "SELECT oid, sha256(lo_get(oid)) FROM pg_largeobject_metadata",
}

// Describe implements [offering.Comparable].
func (o *Offering) Describe(ctx context.Context, res offering.Resource, into *datadiff.Content) error {
	into.Unit = "row"
	return o.asTenant(ctx, res, func(l login) error {
		return l.inSnapshot(ctx, func(s snapshot) error {
			var schema strings.Builder
			var both errgroup.Group
			both.Go(func() error { return s.describeRows(ctx, into) })
			both.Go(func() error {
				return l.run(ctx, nil, &schema, "pg_dump", "--schema-only", "--no-owner", "--no-privileges",
					"--encoding=UTF8", "--snapshot="+s.id, "--lock-wait-timeout="+l.lockWait())
			})
			err := both.Wait()
			into.Schema = strings.ReplaceAll(dumpNoise().ReplaceAllString(schema.String(), ""),
				name(res), "CURRENT_USER")
			return err
		})
	})
}

// dumpNoise matches what pg_dump writes around the statements. A function's body could
// imitate it, so it matches nothing that could end a string or a comment.
var dumpNoise = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\A(?s:.*?)SET row_security = off;\n` +
		`|(?m)^(--\n-- (Name: |PostgreSQL database dump )[^'"$*\r\n]*\n--|\\unrestrict \w+` +
		`|-- \*not\* creating schema, since initdb creates it` +
		`|SET default_tablespace = '';|SET default_table_access_method = heap;|)\n`)
})

func (s snapshot) describeRows(ctx context.Context, into *datadiff.Content) error {
	for _, t := range s.tables {
		into.Begin(datadiff.Set{Name: strings.TrimPrefix(t.Name, "public."), Columns: t.Columns})
		if err := s.copyOut(ctx, t, rowDigester{into, t.Key}); err != nil {
			return err
		}
	}
	for name, sql := range internalSets {
		into.Begin(datadiff.Set{Name: name, Internal: true})
		if err := s.copyOut(ctx, table{Name: "(" + sql + ")"}, rowDigester{into, []int{1}}); err != nil {
			return err
		}
	}
	return nil
}

// A rowDigester takes one row of COPY's text in each write.
type rowDigester struct {
	into *datadiff.Content
	key  []int
}

func (d rowDigester) Write(line []byte) (int, error) {
	row := bytes.TrimSuffix(line, []byte("\n"))
	var key []byte
	for _, place := range d.key {
		key = append(append(key, field(row, place)...), '\t')
	}
	// So that a new, empty column changes no row.
	for null := []byte("\t\\N"); bytes.HasSuffix(row, null); {
		row = bytes.TrimSuffix(row, null)
	}
	return len(line), d.into.Add(key, row)
}

func field(row []byte, place int) (value []byte) {
	for range place {
		value, row, _ = bytes.Cut(row, []byte("\t"))
	}
	return value
}

// Browse implements [offering.Browsable].
func (o *Offering) Browse(ctx context.Context, res offering.Resource, table string) (offering.Listing, error) {
	const list = `SELECT oid::regclass::text AS name, oid::regclass::text AS sql FROM pg_catalog.pg_class
		WHERE relkind IN ('r', 'p') AND relpersistence <> 't' AND pg_get_userbyid(relowner) = session_user ORDER BY 1`
	return query.Browse(ctx, o.limits, o.engine(res), list, table)
}
