package objects

import (
	"cmp"
	"context"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"drawbridge/internal/fault"
	"drawbridge/internal/sys/atomicfile"
)

// OnDisk keeps objects below dir, which it creates.
func OnDisk(dir string, o Options) (*Storage, error) {
	if err := os.MkdirAll(filepath.Join(dir, layout), 0o700); err != nil {
		return nil, fault.New(fault.Unavailable, "object-storage cannot use its folder: %w", err).
			Then("choose a folder that the hub may write to")
	}
	return newStorage(disk(filepath.Join(dir, layout)), o), nil
}

// A disk is a folder that holds a folder for each tenant.
type disk string

func (d disk) path(tenant, name string) string { return filepath.Join(string(d), tenant, name) }

func (d disk) prepare(_ context.Context, tenant string) error {
	if err := os.MkdirAll(d.path(tenant, ""), 0o700); err != nil {
		return err
	}
	return syncDir(string(d))
}

func (d disk) put(_ context.Context, tenant, name string, content io.Reader) error {
	return atomicfile.Stream(d.path(tenant, name), 0o600, func(w io.Writer) error {
		_, err := io.Copy(w, content)
		return err
	})
}

func (d disk) open(_ context.Context, tenant, name string) (io.ReadSeekCloser, error) {
	return os.Open(d.path(tenant, name))
}

func (d disk) remove(_ context.Context, tenant, name string) error {
	err := os.Remove(d.path(tenant, name))
	if err == nil {
		err = syncDir(d.path(tenant, ""))
	}
	if absent(err) {
		return nil
	}
	return err
}

func (d disk) removeAll(_ context.Context, tenant string) error {
	if err := os.RemoveAll(d.path(tenant, "")); err != nil {
		return err
	}
	return syncDir(string(d))
}

// each also frees what a crash left of an upload, once it is too old to be running.
func (d disk) each(ctx context.Context, tenant string, visit func(string, int64) error) error {
	entries, err := os.ReadDir(d.path(tenant, ""))
	if err != nil && !absent(err) {
		return err
	}
	for _, entry := range entries {
		info, err := entry.Info()
		switch {
		case absent(err):
			continue
		case err != nil:
			return err
		case !strings.HasPrefix(entry.Name(), atomicfile.TempPrefix):
			err = visit(entry.Name(), info.Size())
		case time.Since(info.ModTime()) > maxTransfer:
			err = d.remove(ctx, tenant, entry.Name())
		}
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
	}
	return nil
}

func (d disk) ping(context.Context) error {
	_, err := os.Stat(string(d))
	return err
}

func (disk) close() {}

func syncDir(dir string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	return atomicfile.SyncDir(root, ".")
}
