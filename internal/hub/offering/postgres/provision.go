package postgres

import (
	"context"
	"crypto/hmac"
	"crypto/pbkdf2"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"drawbridge/internal/fault"
	"drawbridge/internal/hub/offering"
)

// A change is an admin's session that holds a tenant's lock, and what it found.
type change struct {
	conn                     *pgx.Conn
	name                     string // safe in SQL without quotes
	role, database, canLogin bool
}

// locked calls f while no other replica changes the tenant.
func (o *Offering) locked(ctx context.Context, res offering.Resource, f func(change) error) error {
	return o.changes.Do(ctx, res.Tenant, func() error {
		conn, err := pgx.ConnectConfig(ctx, o.admin.Config().ConnConfig)
		if err != nil {
			return err
		}
		defer conn.Close(ctx) // which releases the lock
		c := change{conn: conn, name: name(res)}
		if _, err := conn.Exec(ctx, "SELECT pg_advisory_lock(hashtextextended($1, 0))", c.name); err != nil {
			return err
		}
		var lent bool
		err = conn.QueryRow(ctx, `SELECT rolname IS NOT NULL, EXISTS (SELECT FROM pg_database WHERE datname = $1),
			rolcanlogin IS TRUE, isfinite(rolvaliduntil) IS TRUE FROM (SELECT) one LEFT JOIN pg_roles ON rolname = $1`, c.name).
			Scan(&c.role, &c.database, &c.canLogin, &lent)
		if err == nil && lent { // to a process that died
			c.canLogin, err = false, c.shut(ctx)
		}
		if err != nil {
			return err
		}
		return f(c)
	})
}

// exec runs statements, as one transaction, in which %[1]s is the tenant's name.
func (c change) exec(ctx context.Context, format string, args ...any) error {
	_, err := c.conn.Exec(ctx, fmt.Sprintf(format, append([]any{c.name}, args...)...))
	return err
}

// execIn is exec in another database.
func (c change) execIn(ctx context.Context, database, format string) error {
	config := c.conn.Config()
	config.Database = database
	config.RuntimeParams["search_path"] = "pg_catalog"
	conn, err := pgx.ConnectConfig(ctx, config)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	return change{conn: conn, name: c.name}.exec(ctx, format)
}

// setPassword sends the password itself only to a server that refuses a verifier, as Neon does, and only over TLS.
func (c change) setPassword(ctx context.Context, password string) error {
	err := c.setVerifier(ctx, password)
	if _, refused := errors.AsType[*pgconn.PgError](err); !refused {
		return err
	}
	if _, encrypted := c.conn.PgConn().Conn().(*tls.Conn); !encrypted {
		return fault.New(fault.Unavailable, "the server refused a hashed password: %w", err).
			Then("add sslmode=require to the admin URL, and the hub will send the password itself")
	}
	return c.exec(ctx, "ALTER ROLE %s PASSWORD '%s'", password) // which is letters and digits
}

// setVerifier sends only a SCRAM verifier (RFC 5802), as the server may log the statement.
func (c change) setVerifier(ctx context.Context, password string) error {
	const rounds = 4096
	salt := []byte(rand.Text())
	salted, err := pbkdf2.Key(sha256.New, password, salt, rounds, sha256.Size)
	if err != nil {
		return err
	}
	key := func(label string) []byte {
		mac := hmac.New(sha256.New, salted)
		mac.Write([]byte(label))
		return mac.Sum(nil)
	}
	stored, encode := sha256.Sum256(key("Client Key")), base64.StdEncoding.EncodeToString
	return c.exec(ctx, "ALTER ROLE %s PASSWORD 'SCRAM-SHA-256$%d:%s$%s:%s'",
		rounds, encode(salt), encode(stored[:]), encode(key("Server Key")))
}

// lend opens a paused tenant's role to the hub alone, and returns the password.
// Its expiry, which no tenant can change, marks the role as one to shut again.
func (c change) lend(ctx context.Context) (string, error) {
	var until time.Time
	if err := c.conn.QueryRow(ctx, "SELECT now() + interval '5 minutes'").Scan(&until); err != nil {
		return "", err
	}
	secret := rand.Text()
	if err := c.setPassword(ctx, secret); err != nil {
		return "", err
	}
	return secret, c.exec(ctx, "ALTER ROLE %s LOGIN VALID UNTIL '%s'", until.Format(time.RFC3339))
}

// shut keeps the tenant's role out, and ends its sessions.
func (c change) shut(ctx context.Context) error {
	// Sessions go first too, since one could be holding a lock on its own role.
	const end = "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = '%[1]s'"
	for _, step := range []string{end, "ALTER ROLE %s NOLOGIN VALID UNTIL 'infinity'", end} {
		if err := c.exec(ctx, step); err != nil {
			return err
		}
	}
	return nil
}

// Provision implements [offering.Storing].
func (o *Offering) Provision(ctx context.Context, res offering.Resource) error {
	return o.locked(ctx, res, func(c change) error {
		var steps []string
		if !c.role {
			// As a member, an admin that is no superuser can end the role's sessions.
			steps = append(steps,
				fmt.Sprintf("CREATE ROLE %%[1]s CONNECTION LIMIT %d; GRANT %%[1]s TO CURRENT_USER", roleSessions))
		}
		if !c.database {
			// It stays closed until the right that every role has to connect is gone.
			steps = append(steps, "ALTER ROLE %s LOGIN",
				"CREATE DATABASE %s TEMPLATE template0 ENCODING 'UTF8' ALLOW_CONNECTIONS false")
		} else if !c.role {
			steps = append(steps, "ALTER ROLE %s LOGIN")
		}
		steps = append(steps,
			"REVOKE ALL ON DATABASE %[1]s FROM PUBLIC; GRANT ALL ON DATABASE %[1]s TO %[1]s; ALTER DATABASE %[1]s ALLOW_CONNECTIONS true",
			fmt.Sprintf("ALTER ROLE %%s SET statement_timeout = %d", o.limits.Time.Milliseconds()))
		if o.superuser {
			steps = append(steps, fmt.Sprintf("ALTER ROLE %%s SET temp_file_limit = '%dkB'", maxTempFiles>>10))
		}
		for _, step := range steps {
			if err := c.exec(ctx, step); err != nil {
				return err
			}
		}
		if err := c.setPassword(ctx, password(res)); err != nil {
			return err
		}
		return c.handOverSchema(ctx)
	})
}

// layout is the comment on a database whose tenant owns its public schema. Those of layout 1 have none.
const layout = "drawbridge layout 2"

// handOverSchema lets migration tools drop the schema. Before PostgreSQL 15, only a superuser can give it away.
func (c change) handOverSchema(ctx context.Context) error {
	return c.execIn(ctx, c.name, `DO $$ BEGIN ALTER SCHEMA public OWNER TO %[1]s;
		EXCEPTION WHEN insufficient_privilege OR invalid_schema_name THEN NULL; END $$;
		COMMENT ON DATABASE %[1]s IS '`+layout+`'`)
}

// upgrade brings databases of layout 1 up to date. What fails waits for the hub's next start.
func (o *Offering) upgrade(ctx context.Context) {
	_ = o.admin.AcquireFunc(ctx, func(conn *pgxpool.Conn) error {
		rows, _ := conn.Query(ctx, `SELECT datname FROM pg_database WHERE datname ~ $1 AND datallowconn
			AND pg_get_userbyid(datdba) = current_user AND shobj_description(oid, 'pg_database') IS NULL`,
			"^"+prefix+"[0-9a-f]+$")
		names, err := pgx.CollectRows(rows, pgx.RowTo[string])
		for _, name := range names {
			_ = change{conn: conn.Conn(), name: name}.handOverSchema(ctx)
		}
		return err
	})
}

// Remove implements [offering.Storing].
func (o *Offering) Remove(ctx context.Context, res offering.Resource) error {
	defer o.forget(res)
	return o.locked(ctx, res, func(c change) error {
		if c.role {
			if err := c.shut(ctx); err != nil {
				return err
			}
		}
		if err := c.exec(ctx, "DROP DATABASE IF EXISTS %s"); err != nil || !c.role {
			return err
		}
		// What the role left in databases that are open to all would keep it alive.
		rows, _ := c.conn.Query(ctx, "SELECT DISTINCT datname FROM pg_shdepend JOIN pg_database d ON d.oid = dbid WHERE refobjid = $1::text::regrole", c.name)
		databases, err := pgx.CollectRows(rows, pgx.RowTo[string])
		if err != nil {
			return err
		}
		for _, database := range databases {
			if err := c.execIn(ctx, database, "DROP OWNED BY %s"); err != nil {
				return err
			}
		}
		return c.exec(ctx, "DROP ROLE %s")
	})
}

// SetPaused implements [offering.Native].
func (o *Offering) SetPaused(ctx context.Context, res offering.Resource, paused bool) error {
	defer o.forget(res)
	return o.locked(ctx, res, func(c change) error {
		switch {
		case !c.role:
			return nil
		case paused:
			return c.shut(ctx)
		}
		if err := c.setPassword(ctx, password(res)); err != nil {
			return err
		}
		return c.exec(ctx, "ALTER ROLE %s LOGIN")
	})
}

func (o *Offering) forget(res offering.Resource) {
	o.sessions.closeIdle(func(s *session) bool { return s.tenant == res.Tenant })
}
