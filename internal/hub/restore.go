package hub

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"drawbridge/internal/fault"
	"drawbridge/internal/hub/backup"
	"drawbridge/internal/hub/store"
	"drawbridge/internal/sys/atomicfile"
	"drawbridge/internal/sys/crashpoint"
)

// While a restore runs, the data folder holds a marker, so that a hub will not
// start on half of one and the next restore can clear it away. The second says
// that resources outside the folder may have been made.
const (
	restoringFile = "restoring"
	importingFile = "restoring-resources"
)

func exists(dir, name string) bool {
	_, err := os.Lstat(filepath.Join(dir, name))
	return err == nil
}

// Restore fills an empty data folder and store from an archive, or leaves them
// empty.
func Restore(ctx context.Context, c Config, path string) (m backup.Manifest, err error) {
	if err := c.settle(); err != nil {
		return m, err
	}
	archive, err := backup.Open(path)
	if err != nil {
		return m, err
	}
	defer archive.Close()
	if c.Key != "" && strings.TrimSpace(c.Key) != archive.Key {
		return m, mistake("%s is not the key in the backup", envKey).
			Then("unset it; the restore puts the backup's key in the data folder")
	}
	c.Key = archive.Key
	if !exists(c.Data, restoringFile) && !exists(c.Data, lockFile) { // before leaving a lock in a stranger's folder
		if err := refuseOccupied(c.Data); err != nil {
			return m, err
		}
	}
	lock, err := lockFolder(ctx, c.Data)
	if err != nil {
		return m, err
	}
	defer lock.Close()
	seat, err := takeSeat(ctx, &c, true)
	if err != nil {
		return m, err
	}
	defer func() { _ = seat.leave() }()

	r := restoration{c, seat, archive.Grace}
	if err := r.begin(ctx); err != nil {
		return m, err
	}
	if err := r.fill(ctx, archive); err != nil {
		return m, errors.Join(err, r.undo(context.WithoutCancel(ctx)))
	}
	// Were the other marker to go first, a crash would leave resources that no undo knows of.
	return archive.Manifest, r.remove(restoringFile, importingFile)
}

func refuseOccupied(dir string) error {
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	// A freshly mounted volume has lost+found, and a killed restore may leave half a marker or key.
	if slices.ContainsFunc(entries, func(e fs.DirEntry) bool {
		return e.Name() != lockFile && e.Name() != "lost+found" && !strings.HasPrefix(e.Name(), atomicfile.TempPrefix)
	}) {
		return fault.New(fault.Conflict, "%s is not empty", dir).Then("restore into a new folder, with --data")
	}
	return nil
}

type restoration struct {
	Config
	seat     *seat
	personal bool
}

// mark ties a marker to its store, so that an undo cannot reach another.
func (r restoration) mark() ([]byte, error) {
	key, err := store.ParseKey(r.Key)
	if err != nil {
		return nil, err
	}
	return []byte(key.Hash(strings.Join([]string{r.StoreURL, r.PostgresURL, r.RedisURL, r.S3.Endpoint, r.S3.Bucket}, "\n"))), nil
}

func (r restoration) begin(ctx context.Context) error {
	mark, err := r.mark()
	if err != nil {
		return err
	}
	if left, err := os.ReadFile(filepath.Join(r.Data, restoringFile)); err == nil {
		if !slices.Equal(left, mark) {
			return fault.New(fault.Conflict, "%s holds an interrupted restore of another hub, or with other settings",
				r.Data).Then("repeat that one, or restore into a new folder")
		}
		if err := r.undo(ctx); err != nil {
			return err
		}
	}
	if err := refuseOccupied(r.Data); err != nil {
		return err
	}
	if used, err := r.hasTables(ctx); err != nil {
		return err
	} else if used {
		return fault.New(fault.Conflict, "the database that %s names is not empty", envStoreURL).
			Then("restore into a new one")
	}
	atomicfile.Sweep(r.Data)
	return atomicfile.Write(filepath.Join(r.Data, restoringFile), mark, 0o600)
}

func (r restoration) open(ctx context.Context, use func(*Hub) error) (err error) {
	h := &Hub{config: r.Config, personal: r.personal}
	if h.Store, err = store.Open(ctx, r.store()); err != nil {
		return err
	}
	h.closers = append(h.closers, h.Store.Close)
	if err = h.openTenants(ctx); err == nil {
		err = use(h)
	}
	return errors.Join(err, h.close())
}

func (r restoration) fill(ctx context.Context, archive *backup.Archive) error {
	return r.open(ctx, func(h *Hub) error {
		if err := archive.Fill(ctx, h.Store, h.Tenants); err != nil {
			return err
		}
		if err := atomicfile.Write(filepath.Join(r.Data, importingFile), nil, 0o600); err != nil {
			return err
		}
		if err := archive.Import(ctx, h.Store, h.Tenants); err != nil {
			return err
		}
		if err := h.noteObjectsPlace(ctx); err != nil {
			return err
		}
		if archive.Grace {
			if err := (run{Version: runVersion, Grace: true}).save(r.Data); err != nil {
				return err
			}
		}
		return atomicfile.Write(filepath.Join(r.Data, store.KeyFile), []byte(r.Key+"\n"), 0o600)
	})
}

// undo takes the marker away last, so that it can be repeated.
func (r restoration) undo(ctx context.Context) error {
	if exists(r.Data, importingFile) {
		if err := r.open(ctx, func(h *Hub) error { return backup.Unimport(ctx, h.Tenants) }); err != nil {
			return fault.New(fault.Unavailable, "cannot remove what was restored so far: %w", err).
				Then("run the same restore again")
		}
	}
	if err := r.remove(importingFile); err != nil {
		return err
	}
	if r.seat != nil {
		if _, err := r.seat.conn.Exec(ctx,
			`DROP TABLE IF EXISTS `+strings.Join(slices.Concat(backup.Tables, backup.Unsaved), ",")); err != nil {
			return err
		}
	}
	const db = store.DatabaseFile
	return r.remove(databasesDir, objectsDir, "postgres", "redis",
		runFile, store.KeyFile, db+"-journal", db+"-wal", db+"-shm", db, restoringFile)
}

func (r restoration) remove(names ...string) error {
	for _, name := range names {
		if err := crashpoint.Do("remove "+name,
			func() error { return os.RemoveAll(filepath.Join(r.Data, name)) }); err != nil {
			return err
		}
	}
	return nil
}
