// Package store is a hub's own database: SQLite for one replica, PostgreSQL for
// several. Both take the same SQL, with $1 placeholders, TEXT, BIGINT and BYTEA
// columns, and times as Unix milliseconds.
package store

import (
	"context"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"

	"drawbridge/internal/fault"
)

// The files in a hub's folder.
const (
	DatabaseFile = "hub.db"
	KeyFile      = "hub.key"
)

const (
	maxConnections = 16
	maxHeldLocks   = 8
)

//go:embed migrations/*.sql
var migrations embed.FS

// Config says where a store is.
type Config struct {
	Dir string // holds the SQLite database and the key file
	URL string // a PostgreSQL URL, to use that in place of SQLite
	Key string // the hub key; if empty it is read from Dir, or made there for a new store
}

// A Store is an open database whose schema is current and whose key is right.
type Store struct {
	*sql.DB
	*Key

	// lockDB has connections of its own, so that those who hold or await a lock
	// cannot use up the ones that the holder needs. It is nil for SQLite.
	lockDB *sql.DB
	locks  localLocks
}

// A Querier is a [Store] or a transaction.
type Querier interface {
	ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error)
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
	QueryRowContext(ctx context.Context, query string, args ...any) *sql.Row
}

// Open opens the store, creating or migrating it as needed.
func Open(ctx context.Context, c Config) (*Store, error) {
	if err := os.MkdirAll(c.Dir, 0o700); err != nil {
		return nil, fault.New(fault.Unavailable, "cannot make the hub's folder: %w", err).
			Then("choose a folder that you can write to")
	}
	s, err := connect(c)
	if err != nil {
		return nil, err
	}
	if err := s.prepare(ctx, c); err != nil {
		_ = s.Close()
		return nil, err
	}
	return s, nil
}

func connect(c Config) (*Store, error) {
	s := &Store{}
	if c.URL == "" {
		path, err := filepath.Abs(filepath.Join(c.Dir, DatabaseFile))
		if err != nil {
			return nil, err
		}
		// SQLite would make the file readable by all.
		if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
			if f, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL, 0o600); err == nil {
				_ = f.Close()
			}
		}
		dsn := url.URL{
			Scheme:   "file",
			Path:     "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"),
			RawQuery: "_txlock=immediate&_pragma=busy_timeout(15000)&_pragma=journal_mode(WAL)&_pragma=foreign_keys(1)",
		}
		if s.DB, err = sql.Open("sqlite", dsn.String()); err != nil {
			return nil, err
		}
	} else {
		config, err := pgx.ParseConfig(c.URL)
		if err != nil { // the parser's message may quote the password
			return nil, fault.New(fault.InvalidInput, "the store's URL is not a PostgreSQL URL").
				Then("write it as postgres://USER:PASSWORD@HOST/DATABASE")
		}
		s.DB = stdlib.OpenDB(*config)
		s.lockDB = stdlib.OpenDB(*config)
		s.lockDB.SetMaxOpenConns(maxHeldLocks)
	}
	s.SetMaxOpenConns(maxConnections)
	s.SetMaxIdleConns(maxConnections)
	return s, nil
}

func (s *Store) prepare(ctx context.Context, c Config) error {
	if err := s.PingContext(ctx); err != nil {
		return fault.New(fault.Unavailable, "cannot open the hub's store: %w", err).
			Then("check the store's URL or folder, and that its server is running")
	}
	unlock, err := s.Lock(ctx, "schema")
	if err != nil {
		return err
	}
	defer unlock()
	if err := s.migrate(ctx); err != nil {
		return err
	}
	return s.loadKey(ctx, c)
}

func (s *Store) migrate(ctx context.Context) error {
	dialect := goose.DialectSQLite3
	if s.Postgres() {
		dialect = goose.DialectPostgres
	}
	files, err := fs.Sub(migrations, "migrations")
	if err != nil {
		return err
	}
	provider, err := goose.NewProvider(dialect, s.DB, files, goose.WithDisableGlobalRegistry(true))
	if err != nil {
		return err
	}
	version, known, err := provider.GetVersions(ctx)
	if err != nil {
		return fmt.Errorf("reading the store's version: %w", err)
	}
	if version > known {
		return fault.Newer("the hub's store", int(version), int(known))
	}
	if _, err := provider.Up(ctx); err != nil {
		return fmt.Errorf("migrating the store: %w", err)
	}
	return nil
}

// Postgres reports whether the store is one that replicas can share.
func (s *Store) Postgres() bool { return s.lockDB != nil }

// Tx runs do in a transaction, and commits unless it fails. PostgreSQL runs
// transactions side by side, so guard a change with its own WHERE clause.
func (s *Store) Tx(ctx context.Context, do func(*sql.Tx) error) error {
	tx, err := s.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()
	if err := do(tx); err != nil {
		return err
	}
	return tx.Commit()
}

// Close closes every connection.
func (s *Store) Close() error {
	if s.lockDB == nil {
		return s.DB.Close()
	}
	return errors.Join(s.lockDB.Close(), s.DB.Close())
}

// Changed runs a statement and reports whether it touched any row.
func Changed(ctx context.Context, q Querier, query string, args ...any) (bool, error) {
	result, err := q.ExecContext(ctx, query, args...)
	if err != nil {
		return false, err
	}
	n, err := result.RowsAffected()
	return n > 0, err
}

// All runs a query and returns its rows, each scanned into the fields named.
func All[T any](ctx context.Context, q Querier, fields func(*T) []any, query string, args ...any) ([]T, error) {
	rows, err := q.QueryContext(ctx, query, args...)
	if err != nil {
		return nil, err
	}
	defer func() { _ = rows.Close() }()
	var all []T
	for rows.Next() {
		var row T
		if err := rows.Scan(fields(&row)...); err != nil {
			return nil, err
		}
		all = append(all, row)
	}
	return all, rows.Err()
}
