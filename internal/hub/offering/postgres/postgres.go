// Package postgres offers each tenant a database and a role on a PostgreSQL
// server. The admin owns the database, so that a tenant cannot open it to
// others, and a tenant's SQL only ever runs in a session of the tenant's role.
package postgres

import (
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"drawbridge/internal/backend"
	"drawbridge/internal/fault"
	"drawbridge/internal/hub/offering"
	"drawbridge/internal/hub/offering/private"
	"drawbridge/internal/hub/offering/query"
	"drawbridge/internal/sys/blob"
)

const (
	prefix = backend.RolePrefix

	tenantSessions = 8  // that one replica opens for one tenant
	allSessions    = 32 // and for all
	roleSessions   = 32 // of one tenant, over all replicas and native clients
	// allChanges has room for the export and the import of every copy that may run at once.
	allChanges = 2*offering.MaxCopies + 2

	// A tenant can lift its role's statement_timeout, so the hub ends a statement at this multiple of it.
	overdueFactor = 2
	// lockWaitFactor is larger, so that the hub outwaits an overdue statement that holds a lock.
	lockWaitFactor = 3

	maxTempFiles = 1 << 30 // bytes, of one session
)

// An Offering is one PostgreSQL server.
type Offering struct {
	url       *url.URL
	admin     *pgxpool.Pool
	superuser bool
	limits    query.Limits
	queries   *query.Turns
	changes   *query.Turns
	sessions  pool
	own       *private.Server // nil for the operator's server
	stop      context.CancelFunc
	stopped   chan struct{}
}

var (
	_ offering.Offering   = (*Offering)(nil)
	_ offering.Native     = (*Offering)(nil)
	_ offering.Comparable = (*Offering)(nil)
	_ offering.Browsable  = (*Offering)(nil)
)

// New connects as a role that may create roles and databases. It applies
// [Shield] to the URL's database, where replicas keep their locks.
func New(ctx context.Context, adminURL string, limits query.Limits) (*Offering, error) {
	o, err := prepare(ctx, adminURL, limits, nil)
	if err != nil {
		return nil, err
	}
	if err := o.checkAdmin(ctx); err != nil {
		_ = o.Close()
		return nil, err
	}
	o.upgrade(ctx)
	return o, nil
}

// prepare makes no connection.
func prepare(ctx context.Context, adminURL string, limits query.Limits, own *private.Server) (*Offering, error) {
	parsed, urlErr := url.Parse(adminURL)
	config, err := pgxpool.ParseConfig(adminURL)
	if urlErr != nil || err != nil || parsed.Scheme == "" {
		// The cause may quote the password.
		return nil, fault.New(fault.InvalidInput, "the PostgreSQL admin URL cannot be read").
			Then("write it as postgres://USER:PASSWORD@HOST:PORT/DATABASE")
	}
	config.MaxConns = 4
	if config.ConnConfig.ConnectTimeout == 0 {
		config.ConnConfig.ConnectTimeout = 10 * time.Second
	}
	if own != nil {
		config.ConnConfig.DialFunc = own.Dial
	}
	admin, err := pgxpool.NewWithConfig(context.WithoutCancel(ctx), config)
	if err != nil {
		return nil, err
	}
	o := &Offering{
		url: parsed, admin: admin, limits: limits.OrDefaults(), stopped: make(chan struct{}),
		queries: query.NewTurns(tenantSessions, allSessions), changes: query.NewTurns(1, allChanges), own: own,
	}
	ctx, o.stop = context.WithCancel(context.WithoutCancel(ctx))
	go o.watch(ctx)
	return o, nil
}

func (o *Offering) checkAdmin(ctx context.Context) error {
	var able bool
	err := o.admin.QueryRow(ctx, "SELECT rolsuper, rolcreatedb AND rolcreaterole FROM pg_roles WHERE rolname = current_user").Scan(&o.superuser, &able)
	if err != nil {
		return fault.New(fault.Unavailable, "cannot use the PostgreSQL admin URL: %w", err).
			Then("check the URL, and that the server is running")
	}
	if !o.superuser && !able {
		return fault.New(fault.Unavailable, "the PostgreSQL admin may not create roles and databases").
			Then("give it CREATEROLE and CREATEDB")
	}
	return Shield(ctx, o.admin.Config().ConnString())
}

// Shield keeps tenants out of the URL's database, to which PostgreSQL lets every
// role connect by default.
func Shield(ctx context.Context, databaseURL string) error {
	config, err := pgxpool.ParseConfig(databaseURL)
	if err != nil {
		return err
	}
	conn, err := pgx.ConnectConfig(ctx, config.ConnConfig)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	var name string
	var open bool
	look := func() error {
		return conn.QueryRow(ctx, "SELECT current_database(), has_database_privilege('public', current_database(), 'CONNECT')").Scan(&name, &open)
	}
	if err := look(); err != nil || !open {
		return err
	}
	// Only the outcome counts: a replica may get there first, and a role that is
	// not the owner gets a mere warning.
	revoke := "REVOKE CONNECT ON DATABASE " + pgx.Identifier{name}.Sanitize() + " FROM PUBLIC"
	_, _ = conn.Exec(ctx, revoke)
	if err := look(); err != nil || !open {
		return err
	}
	return fault.New(fault.Unavailable, "tenants could connect to the hub's database %s", name).
		Then("name a database that the hub's role owns, or have its owner grant that role CONNECT and run: %s", revoke)
}

// Name implements [offering.Offering].
func (*Offering) Name() string { return "postgres" }

// Terms implements [offering.Offering].
func (*Offering) Terms() offering.Terms { return offering.Terms{} }

// Configure implements [offering.Configurable].
func (o *Offering) Configure(_ offering.Resource, asked json.RawMessage) (offering.Setup, error) {
	return offering.IgnoreRegion(o, asked, "region")
}

// Manual implements [offering.Offering].
func (o *Offering) Manual(hubURL string) string {
	return "# postgres\n\nA PostgreSQL database of the tenant's own.\n\n" + query.Manual(hubURL, o.Name(), o.limits) + fmt.Sprintf(`
Booleans, integers, floats, json and arrays come as JSON values, timestamps in ISO 8601,
and numeric and all other types as strings. An array parameter becomes a PostgreSQL array
where the statement takes one, and stays JSON elsewhere. A string for a json column is read
as JSON text; to store the string itself, write to_jsonb($1::text).

The native connection string works with any PostgreSQL client. There, a session
whose statement runs for more than %s is ended.
`, overdueFactor*o.limits.Time)
}

// name is that of the tenant's role and database.
func name(res offering.Resource) string { return backend.PostgresRole(res.Tenant) }

func password(res offering.Resource) string { return digest("postgres password " + res.Secret) }

func digest(text string) string { return blob.Hash([]byte(text)) }

// ConnectionString implements [offering.Native].
func (o *Offering) ConnectionString(res offering.Resource) string {
	return o.address(res, url.UserPassword(name(res), password(res)), "sslmode")
}

// address keeps only the named options of the admin URL, since others can hold its secrets.
func (o *Offering) address(res offering.Resource, user *url.Userinfo, options ...string) string {
	kept := url.Values{}
	for _, option := range append(options, "host", "port") {
		if value := o.url.Query().Get(option); value != "" {
			kept.Set(option, value)
		}
	}
	return (&url.URL{Scheme: "postgres", User: user, Host: o.url.Host, Path: "/" + name(res), RawQuery: kept.Encode()}).String()
}

// Stored leaves out the catalogue that an empty database has.
func (o *Offering) Stored(ctx context.Context, res offering.Resource) (size int64, err error) {
	const empty = 8 << 20
	err = o.admin.QueryRow(ctx, "SELECT coalesce((SELECT pg_database_size(oid) FROM pg_database WHERE datname = $1), 0)", name(res)).Scan(&size)
	return max(size-empty, 0), err
}

// Exists reports whether the server has the tenant's database, which may be too
// small to count as storing anything.
func (o *Offering) Exists(ctx context.Context, res offering.Resource) (found bool, err error) {
	err = o.admin.QueryRow(ctx, "SELECT EXISTS (SELECT FROM pg_database WHERE datname = $1)", name(res)).Scan(&found)
	return found, err
}

// Ping implements [offering.Backed].
func (o *Offering) Ping(ctx context.Context) error {
	if o.own.Unneeded() {
		return nil
	}
	return o.admin.Ping(ctx)
}

// Close implements [offering.Backed].
func (o *Offering) Close() error {
	o.stop()
	<-o.stopped
	o.sessions.closeIdle(func(*session) bool { return true })
	o.admin.Close()
	return o.own.Close()
}

// watch ends the long statements that no request is waiting for: those of native
// clients, and of a replica that died. A tenant whose lock is held is being
// exported or imported.
func (o *Offering) watch(ctx context.Context) {
	defer close(o.stopped)
	ticker := time.NewTicker(o.limits.Time / 2)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		o.sessions.closeIdle(func(s *session) bool { return time.Since(s.used) > time.Minute })
		if o.own.Unneeded() {
			continue
		}
		// A failure is tried again at the next tick, and Ping reports its cause.
		_, _ = o.admin.Exec(ctx, `
			WITH slow AS MATERIALIZED (
				SELECT pid, usename FROM pg_stat_activity JOIN pg_database d ON d.oid = datid
				WHERE starts_with(usename, $1) AND pg_get_userbyid(datdba) = current_user
					AND state = 'active' AND query_start < now() - $2::interval)
			SELECT pg_terminate_backend(pid) FROM slow WHERE pg_try_advisory_xact_lock(hashtextextended(usename, 0))`,
			prefix, overdueFactor*o.limits.Time)
	}
}
