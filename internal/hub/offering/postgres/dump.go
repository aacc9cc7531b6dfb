package postgres

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"mime/multipart"
	"slices"
	"strings"

	"drawbridge/internal/fault"
	"drawbridge/internal/hub/offering"
)

// An export is pg_dump's custom format. But pg_dump cannot read a table with forced row
// security. A database that has one is exported as this line, and then as MIME parts: a
// dump without those rows, the rows of each such table, and a dump of indexes and constraints.
const (
	partsVersion = 2
	partsLine    = "drawbridge-postgres %d %s\n" // the version, and the parts' boundary
)

// Export implements [offering.Storing]. It gives up on a table that a native client
// keeps locked for longer than any statement may run.
func (o *Offering) Export(ctx context.Context, res offering.Resource, w io.Writer) error {
	return o.asTenant(ctx, res, func(l login) error {
		return l.inSnapshot(ctx, func(s snapshot) error {
			dump := func(w io.Writer, args ...string) error {
				args = append(args, "--format=custom", "--compress=0",
					"--snapshot="+s.id, "--lock-wait-timeout="+l.lockWait())
				return l.run(ctx, nil, w, "pg_dump", args...)
			}
			forced := slices.DeleteFunc(s.tables, func(t table) bool { return !t.Forced })
			if len(forced) == 0 {
				return dump(w)
			}
			return s.exportParts(ctx, w, forced, dump)
		})
	})
}

func (s snapshot) exportParts(
	ctx context.Context, w io.Writer, forced []table, dump func(io.Writer, ...string) error,
) error {
	parts := multipart.NewWriter(w)
	_, err := fmt.Fprintf(w, partsLine, partsVersion, parts.Boundary())
	add := func(name string, fill func(io.Writer) error) {
		var part io.Writer
		if err == nil {
			part, err = parts.CreateFormField(name)
		}
		if err == nil {
			err = fill(part)
		}
	}
	first := []string{"--section=pre-data", "--section=data"}
	for _, t := range forced {
		first = append(first, "--exclude-table-data="+t.Name)
	}
	add("dump", func(w io.Writer) error { return dump(w, first...) })
	for _, t := range forced {
		add("rows", func(w io.Writer) error {
			if _, err := io.WriteString(w, t.target()+"\x00"); err != nil {
				return err
			}
			return s.copyOut(ctx, t, w)
		})
	}
	add("dump", func(w io.Writer) error { return dump(w, "--section=post-data") })
	return errors.Join(err, parts.Close())
}

// Import implements [offering.Storing].
func (o *Offering) Import(ctx context.Context, res offering.Resource, r io.Reader) error {
	return o.asTenant(ctx, res, func(l login) error {
		in := bufio.NewReader(r)
		restore := l.restoreParts
		if start, _ := in.Peek(len("drawbridge")); string(start) != "drawbridge" { // pg_restore tells of an error
			restore = l.restore
		}
		if err := restore(ctx, in); err != nil {
			return err
		}
		return l.adoptPolicies(ctx)
	})
}

// restore leaves row security on, since a materialized view may be filled from a table that forces it.
func (l login) restore(ctx context.Context, dump io.Reader) error {
	return l.run(ctx, dump, nil, "pg_restore",
		"--single-transaction", "--no-owner", "--no-privileges", "--enable-row-security")
}

func (l login) restoreParts(ctx context.Context, r io.Reader) error {
	var version int
	var boundary string
	if _, err := fmt.Fscanf(r, partsLine, &version, &boundary); err != nil {
		return fmt.Errorf("the postgres export of %s is damaged: %w", l.res.Tenant, err)
	} else if version > partsVersion {
		return fault.Newer("the postgres export", version, partsVersion)
	}
	parts := multipart.NewReader(r, boundary)
	for {
		part, err := parts.NextRawPart()
		switch {
		case err == io.EOF: //nolint:errorlint // an export that is cut short gives an error that wraps it
			return nil
		case err != nil:
			return fmt.Errorf("the postgres export of %s is damaged: %w", l.res.Tenant, err)
		case part.FormName() == "rows":
			err = l.copyIn(ctx, bufio.NewReader(part))
		default:
			err = l.restore(ctx, part)
		}
		if err != nil {
			return err
		}
	}
}

func (l login) copyIn(ctx context.Context, rows *bufio.Reader) error {
	target, err := rows.ReadString(0)
	if err != nil {
		return err
	}
	conn, err := l.open(ctx)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	_, err = conn.PgConn().CopyFrom(ctx, rows, "COPY "+strings.TrimSuffix(target, "\x00")+" FROM STDIN")
	return err
}

// adoptPolicies gives this tenant the row policies that name the role of the one that was exported.
func (l login) adoptPolicies(ctx context.Context) error {
	conn, err := l.open(ctx)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	_, err = conn.Exec(ctx, `DO $$ DECLARE statement text; BEGIN
		FOR statement IN
			SELECT format('ALTER POLICY %I ON %s TO %s', polname, polrelid::regclass,
				string_agg(CASE WHEN starts_with(rolname, '`+prefix+`') THEN 'CURRENT_USER' ELSE quote_ident(rolname) END, ','))
			FROM pg_policy JOIN pg_roles r ON r.oid = ANY (polroles) GROUP BY polname, polrelid
		LOOP EXECUTE statement; END LOOP; END $$`)
	return err
}
