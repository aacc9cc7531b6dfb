package postgres

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"drawbridge/internal/fault"
	"drawbridge/internal/hub/offering"
)

// Export writes pg_dump's custom format. It gives up on a table that a native
// client keeps locked for longer than any statement may run.
func (o *Offering) Export(ctx context.Context, res offering.Resource, w io.Writer) error {
	return o.runAsTenant(ctx, res, nil, w, "pg_dump", "--format=custom", fmt.Sprint("--lock-wait-timeout=", (3*o.limits.Time).Milliseconds()))
}

// Import implements [offering.Offering].
func (o *Offering) Import(ctx context.Context, res offering.Resource, r io.Reader) error {
	return o.runAsTenant(ctx, res, r, nil, "pg_restore", "--single-transaction", "--no-owner", "--no-privileges")
}

// runAsTenant does not use the admin, because restoring runs the tenant's functions.
func (o *Offering) runAsTenant(ctx context.Context, res offering.Resource, stdin io.Reader, stdout io.Writer, program string, args ...string) error {
	return o.locked(ctx, res, func(c change) (err error) {
		path, err := find(program, c.conn.PgConn().ParameterStatus("server_version"))
		if err != nil {
			return err
		}
		secret := password(res)
		if c.canLogin {
			err = c.setPassword(ctx, secret) // any role can change its own
		} else {
			defer func() { err = errors.Join(err, c.shut(context.WithoutCancel(ctx))) }()
			secret, err = c.lend(ctx)
		}
		if err != nil {
			return err
		}
		address := o.address(res, url.User(c.name), "sslmode", "sslrootcert")
		cmd := exec.CommandContext(ctx, path, append(args, "--no-password", "--dbname", address)...)
		cmd.Env = slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "DRAWBRIDGE_") })
		cmd.Env = append(cmd.Env, "PGPASSWORD="+secret)
		var stderr strings.Builder
		cmd.Stdin, cmd.Stdout, cmd.Stderr = stdin, stdout, &stderr
		if err := cmd.Run(); err != nil {
			return fault.New(fault.Unavailable, "%s failed for %s (%w): %s", program, res.Tenant, err, strings.TrimSpace(stderr.String()))
		}
		return nil
	})
}

// debianPrograms has a folder for each major version, and is not on PATH.
var debianPrograms = "/usr/lib/postgresql"

func find(program, serverVersion string) (string, error) {
	major, _, _ := strings.Cut(serverVersion, ".")
	for _, candidate := range []string{filepath.Join(debianPrograms, major, "bin", program), program} {
		if path, err := exec.LookPath(candidate); err == nil {
			return path, nil
		}
	}
	return "", fault.New(fault.Unavailable, "%s is not on PATH, and PostgreSQL databases cannot be backed up or restored without it", program).
		Then("install the PostgreSQL client programs, version %s", major)
}
