package workspace

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"drawbridge/internal/fault"
	"drawbridge/internal/home"
	"drawbridge/internal/sys/atomicfile"
	"drawbridge/internal/sys/filetree"
)

// A write's journal is in its user's Drawbridge folder. All that other users see
// of it is its traces: the slots, and a notice at the top of the work tree.

func (t *write) notice() string { return fmt.Sprintf("%s-%.8s-writing", RecordsDir, t.ID) }

func (t *write) postNotice() {
	host, _ := os.Hostname() // the notice helps even without it
	text := fmt.Sprintf("Drawbridge is writing here, with its records in %s on %s.\n"+
		"If this file stays, run `drawbridge list` as that user to end the write.\n", t.w.home.Path(), host)
	// The top may be read-only, where the files of the plan are not.
	if f, err := t.w.root.OpenFile(t.notice(), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644); err == nil {
		_, _ = f.WriteString(text)
		f.Close()
	}
}

func isTrace(base string) bool {
	return strings.HasPrefix(base, RecordsDir+"-") && !strings.HasPrefix(base, atomicfile.TempPrefix)
}

// Traces lists the files that writes have left at the top of the work tree or, if
// deep is set, anywhere in it. While the lock is free, they are those of a crash.
func (w *Workspace) Traces(deep bool) (names []string) {
	_ = fs.WalkDir(os.DirFS(w.Top()), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || name == "." {
			return nil //nolint:nilerr // what cannot be read shows no trace
		}
		if isTrace(entry.Name()) {
			names = append(names, name)
		}
		if entry.IsDir() && (!deep || isReserved(entry.Name()) || entry.Name() == "node_modules") {
			return fs.SkipDir
		}
		return nil
	})
	return names
}

// MoveTraces moves every trace out of the work tree, to the same names below dir.
func (l *Lock) MoveTraces(dir string) error {
	if err := home.MakeDir(dir); err != nil {
		return err
	}
	to, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer to.Close()
	for _, name := range l.w.Traces(true) {
		source := filepath.Join(l.w.Top(), name)
		info, err := l.w.root.Lstat(name)
		if err == nil && info.Mode().IsRegular() {
			err = cmp.Or(to.MkdirAll(path.Dir(name), 0o700), filetree.Copy(source, info, to, name))
		}
		if err == nil {
			err = l.w.root.Remove(name)
		}
		if err != nil {
			return fault.New(fault.AccessDenied, "cannot move %s: %w", source, Cause(err)).
				Then("move it away as its owner")
		}
	}
	return nil
}
