package gate

import (
	"bytes"
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"drawbridge/internal/gate/audit"
	"drawbridge/internal/home"
	"drawbridge/internal/sys/atomicfile"
)

// Earlier releases kept the records in the project, and only the head of the log
// in the state folder. That head is what shows that they are this work tree's
// own, and did not come with a copy or a clone.

func (g *Gate) oldHead() string { return g.Workspace.StatePath(audit.HeadName) }

func (g *Gate) hasOldRecords() bool {
	if _, err := os.Lstat(g.Workspace.StatePath(recordsDir)); !missing(err) {
		return false
	}
	_, err := os.Lstat(g.oldHead())
	return err == nil
}

// importOldRecords copies this user's records out of the project, which keeps
// its folder for any other user. The caller holds the lock.
func (g *Gate) importOldRecords() error {
	if !g.hasOldRecords() {
		return nil
	}
	key, err := g.Workspace.Home().Key()
	if err != nil {
		return err
	}
	if err := (audit.Log{HeadPath: g.oldHead(), Key: key}).CheckHead(); err != nil {
		return err
	}
	temp := g.Workspace.StatePath(recordsDir + ".new")
	if err := os.RemoveAll(temp); err != nil {
		return err
	}
	write := func(name string, content []byte) error {
		file := filepath.Join(temp, name)
		return errRecording(cmp.Or(home.MakeDir(filepath.Dir(file)), os.WriteFile(file, content, 0o600)))
	}
	head, err := os.ReadFile(g.oldHead())
	if err := cmp.Or(err, write(audit.HeadName, head)); err != nil {
		return err
	}
	if old, err := g.Workspace.OldRecords(); err == nil {
		defer old.Close()
		if err := copyOwn(old, key, write); err != nil {
			return err
		}
	}
	return atomicfile.Rename(temp, g.Workspace.StatePath(recordsDir))
}

// copyOwn passes on the records and the lines of the log that key has signed.
// Others, and those that cannot be read, are another user's.
func copyOwn(old *os.Root, key home.Key, write func(name string, content []byte) error) error {
	return fs.WalkDir(old.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return nil //nolint:nilerr // as above
		}
		kind := strings.TrimSuffix(path.Base(name), ".json") + " " + path.Base(path.Dir(name))
		if name == audit.FileName {
			kind = "audit"
		} else if path.Dir(name) == sessionsDir {
			kind = "session"
		}
		content, _ := old.ReadFile(name)
		var own []byte
		for line := range bytes.Lines(content) {
			if !errors.Is(key.Open(kind, line, new(struct{})), home.ErrUnsigned) {
				own = append(own, line...)
			}
		}
		if own == nil {
			return nil
		}
		return write(name, own)
	})
}
