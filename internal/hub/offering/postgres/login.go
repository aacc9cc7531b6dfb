package postgres

import (
	"context"
	"errors"
	"io"
	"net/url"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/jackc/pgx/v5"

	"drawbridge/internal/fault"
	"drawbridge/internal/hub/offering"
)

// A login is the hub's way into a database as its tenant, even while that is paused. The
// admin is not used, because restoring runs the tenant's functions.
type login struct {
	*Offering
	res             offering.Resource
	password, major string
}

// asTenant calls use with the tenant's lock held, so that no statement is ended for taking long.
func (o *Offering) asTenant(ctx context.Context, res offering.Resource, use func(login) error) error {
	return o.locked(ctx, res, func(c change) (err error) {
		l := login{Offering: o, res: res, password: password(res)}
		l.major, _, _ = strings.Cut(c.conn.PgConn().ParameterStatus("server_version"), ".")
		if c.canLogin {
			err = c.setPassword(ctx, l.password) // any role can change its own
		} else {
			defer func() { err = errors.Join(err, c.shut(context.WithoutCancel(ctx))) }()
			l.password, err = c.lend(ctx)
		}
		if err != nil {
			return err
		}
		return use(l)
	})
}

// lockWait is how long the hub waits for a table that a native client keeps locked, in milliseconds.
func (l login) lockWait() string { return milliseconds(lockWaitFactor * l.limits.Time) }

// open returns a session in which no setting or function of the tenant's counts.
func (l login) open(ctx context.Context) (*pgx.Conn, error) {
	config := l.admin.Config().ConnConfig
	config.User = name(l.res)
	config.Database = name(l.res)
	config.Password = l.password
	config.RuntimeParams = map[string]string{
		"search_path": "pg_catalog", "row_security": "off", "lock_timeout": l.lockWait(),
		"statement_timeout": "0", "idle_in_transaction_session_timeout": "0", "default_transaction_read_only": "off",
		"client_encoding": "UTF8", "DateStyle": "ISO", "IntervalStyle": "postgres", "TimeZone": "UTC",
		"bytea_output": "hex", "extra_float_digits": "3", "quote_all_identifiers": "off",
	}
	return pgx.ConnectConfig(ctx, config)
}

// run runs one of PostgreSQL's client programs.
func (l login) run(ctx context.Context, stdin io.Reader, stdout io.Writer, program string, args ...string) error {
	path, err := find(program, l.major)
	if err != nil {
		return err
	}
	address := l.address(l.res, url.User(name(l.res)), "sslmode", "sslrootcert")
	cmd := exec.CommandContext(ctx, path, append(args, "--no-password", "--dbname", address)...)
	cmd.Env = append(offering.Environ(), "PGPASSWORD="+l.password)
	var stderr strings.Builder
	cmd.Stdin = stdin
	cmd.Stdout = stdout
	cmd.Stderr = &stderr
	if err := cmd.Run(); err != nil {
		return fault.New(fault.Unavailable, "%s failed for %s (%w): %s",
			program, l.res.Tenant, err, strings.TrimSpace(stderr.String()))
	}
	return nil
}

// debianPrograms has a folder for each major version, and is not on PATH.
var debianPrograms = "/usr/lib/postgresql"

func find(program, major string) (string, error) {
	candidates := []string{filepath.Join(debianPrograms, major, "bin", program), program}
	if dir := serverPrograms(major); dir != "" {
		candidates = append(candidates, filepath.Join(dir, program))
	}
	for _, candidate := range candidates {
		if path, err := exec.LookPath(candidate); err == nil {
			return path, nil
		}
	}
	return "", fault.New(fault.Unavailable,
		"%s is not on PATH, and PostgreSQL databases cannot be branched, backed up or restored without it", program).
		Then("install the PostgreSQL client programs, version %s", major)
}
