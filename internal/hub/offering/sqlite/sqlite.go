// Package sqlite offers each tenant a SQLite database in a file of its own. Each
// request opens the file anew, so that nothing outlives it but the data. A tenant's
// SQL runs in a worker, which is another process.
package sqlite

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	lib "modernc.org/sqlite/lib"

	"drawbridge/internal/hub/offering"
	"drawbridge/internal/hub/offering/query"
	"drawbridge/internal/sys/atomicfile"
)

// An Offering keeps its databases in one folder.
type Offering struct {
	dir    string
	limits query.Limits
	turns  *query.Turns
	idle   workers
}

var (
	_ offering.Offering   = (*Offering)(nil)
	_ offering.Comparable = (*Offering)(nil)
	_ offering.Browsable  = (*Offering)(nil)
)

// snapshotPrefix begins the name of a copy that is being exported.
const snapshotPrefix = ".export-"

// New creates dir if it is missing, and frees the copies that a killed backup left.
func New(dir string, limits query.Limits) (*Offering, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	entries, _ := os.ReadDir(dir) // Ping reports a folder that cannot be used
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), snapshotPrefix) {
			continue
		}
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > time.Hour {
			_ = os.Remove(filepath.Join(dir, entry.Name()))
		}
	}
	return &Offering{dir: dir, limits: limits.OrDefaults(), turns: query.NewTurns(tenantWorkers, maxWorkers)}, nil
}

// Name implements [offering.Offering].
func (*Offering) Name() string { return "sqlite" }

// Terms implements [offering.Offering].
func (*Offering) Terms() offering.Terms { return offering.Terms{} }

// Manual implements [offering.Offering].
func (o *Offering) Manual(hubURL string) string {
	return "# sqlite\n\nA SQLite database of the tenant's own.\n\n" + query.Manual(hubURL, o.Name(), o.limits) + fmt.Sprintf(`
The database holds up to %d MiB, and a table up to %d columns. Foreign keys are enforced.
A request has %d MiB of memory. A boolean parameter is stored as 1 or 0, and an array
or object as JSON text. For binary data, send hex digits, with or without the \x that
results have, and write unhex($1). ATTACH, VACUUM, extensions and PRAGMAs that change
settings are refused; deleted rows free their space at once.
`, o.limits.Stored>>20, maxColumns, maxMemory>>20)
}

// with calls f with the tenant's file, which nothing else here uses meanwhile.
func (o *Offering) with(ctx context.Context, res offering.Resource, f func(path string) error) error {
	if res.Tenant == "" || strings.ContainsAny(res.Tenant, `/\.:`) {
		return fmt.Errorf("%q is not a tenant's ID", res.Tenant)
	}
	return o.turns.Do(ctx, res.Tenant, func() error { return f(o.path(res)) })
}

func (o *Offering) path(res offering.Resource) string { return filepath.Join(o.dir, res.Tenant+".db") }

func execute(ctx context.Context, path string, flags int32, sql string) error {
	c, err := open(ctx, path, flags)
	if err != nil {
		return err
	}
	defer c.close()
	return c.exec(sql)
}

// Provision implements [offering.Storing].
func (o *Offering) Provision(ctx context.Context, res offering.Resource) error {
	return o.with(ctx, res, func(path string) error {
		return execute(ctx, path, lib.SQLITE_OPEN_CREATE,
			fmt.Sprintf("PRAGMA page_size=%d; PRAGMA auto_vacuum=FULL", pageSize))
	})
}

// Remove implements [offering.Storing].
func (o *Offering) Remove(ctx context.Context, res offering.Resource) error {
	return o.with(ctx, res, func(path string) error {
		return errors.Join(os.RemoveAll(path), os.RemoveAll(path+"-journal"), os.RemoveAll(path+"-import"))
	})
}

// Serve implements [offering.Offering].
func (o *Offering) Serve(w http.ResponseWriter, r *http.Request, res offering.Resource, path string) error {
	return query.Serve(w, r, path, o.limits, o.engine(res))
}

func (o *Offering) engine(res offering.Resource) query.Engine {
	return func(ctx context.Context, statements []query.Statement, out *query.Results) error {
		return o.with(ctx, res, func(path string) error {
			return o.idle.transact(ctx, order{Path: path, Limits: o.limits, Statements: statements}, out)
		})
	}
}

// Stored implements [offering.Storing].
func (o *Offering) Stored(_ context.Context, res offering.Resource) (int64, error) {
	info, err := os.Stat(o.path(res))
	if errors.Is(err, fs.ErrNotExist) {
		return 0, nil
	}
	if err != nil {
		return 0, err
	}
	return info.Size(), nil
}

// Export writes a consistent copy of the database file.
func (o *Offering) Export(ctx context.Context, res offering.Resource, w io.Writer) error {
	snapshot, err := os.CreateTemp(o.dir, snapshotPrefix)
	if err != nil {
		return err
	}
	defer os.Remove(snapshot.Name())
	defer snapshot.Close()
	err = o.with(ctx, res, func(path string) error {
		return execute(ctx, path, 0, "VACUUM INTO '"+strings.ReplaceAll(snapshot.Name(), "'", "''")+"'")
	})
	if err != nil {
		return err
	}
	_, err = io.Copy(w, snapshot)
	return err
}

// Import replaces the database with an exported one.
func (o *Offering) Import(ctx context.Context, res offering.Resource, r io.Reader) error {
	return o.with(ctx, res, func(path string) error {
		file, err := os.OpenFile(path+"-import", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
		if err != nil {
			return err
		}
		defer os.Remove(file.Name())
		_, err = io.Copy(file, r)
		if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
			return err
		}
		if err := execute(ctx, file.Name(), 0, "SELECT count(*) FROM sqlite_schema"); err != nil {
			return fmt.Errorf("the export of %s is damaged: %w", res.Tenant, err)
		}
		return atomicfile.Rename(file.Name(), path)
	})
}

// Ping implements [offering.Backed].
func (o *Offering) Ping(context.Context) error {
	_, err := os.Stat(o.dir)
	return err
}

// Close implements [offering.Backed].
func (o *Offering) Close() error {
	o.idle.close()
	return nil
}
