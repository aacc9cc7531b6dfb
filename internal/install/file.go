package install

import (
	"bytes"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"drawbridge/internal/fault"
	"drawbridge/internal/sys/atomicfile"
	"drawbridge/internal/sys/paths"
	"drawbridge/internal/text/configfile"
	"drawbridge/internal/workspace"
)

// A file is one of the user's, as it was when read.
type file struct {
	path string      // as the client names it
	real string      // behind any links
	info fs.FileInfo // nil if it does not exist
	text []byte
}

// resolve follows links, also one whose target is yet to be made.
func resolve(path string) string {
	for range 40 {
		path = paths.Real(path)
		target, err := os.Readlink(path)
		if err != nil {
			break
		}
		if !filepath.IsAbs(target) {
			target = filepath.Join(filepath.Dir(path), target)
		}
		path = target
	}
	return path
}

// readFile keeps to the project, if there is one: whoever wrote a repository
// must not choose, by a link, which of the user's files is edited.
func readFile(path, project string) (file, error) {
	f := file{path: path, real: resolve(path)}
	if project != "" {
		rel, inside := paths.Inside(project, f.real)
		if !inside || slices.Contains(strings.Split(strings.ToLower(filepath.ToSlash(rel)), "/"), ".git") {
			return f, fault.New(fault.AccessDenied, "%s leads out of the project's files, to %s", path, f.real).
				Then("replace the link, or leave --project out to install for yourself")
		}
	}
	info, err := os.Stat(f.real)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return f, nil
	case err != nil:
	case !info.Mode().IsRegular():
		return f, fault.New(fault.InvalidState, "%s is not a regular file", path).
			Then("move it away, and run this again")
	case info.Size() > configfile.MaxSize:
		return f, fault.New(fault.InvalidState, "%s is over the limit of %d MiB", path, configfile.MaxSize>>20).
			Then("make it smaller, or edit it by hand")
	default:
		f.info = info
		f.text, err = os.ReadFile(f.real)
	}
	if err != nil {
		return f, fault.New(fault.Unavailable, "cannot read %s: %w", path, workspace.Cause(err)).
			Then("check it and its folders, and run this again")
	}
	return f, nil
}

// writable respects a read-only file, which a rename could replace all the same.
func (f file) writable() error {
	if f.info != nil && f.info.Mode().Perm()&0o200 == 0 {
		return fault.New(fault.AccessDenied, "%s is read-only", f.path).
			Then("make it writable, or edit what generates it")
	}
	return nil
}

// missingFolders lists those that writing f would make.
func (f file) missingFolders() []string {
	var dirs []string
	for dir := filepath.Dir(f.real); !exists(dir) && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		dirs = append(dirs, dir)
	}
	return dirs
}

// replace writes text atomically, with f's mode and owner. perm is for a new file.
func (f file) replace(text []byte, perm fs.FileMode) error {
	dir := filepath.Dir(f.real)
	if err := os.MkdirAll(dir, perm|perm&0o444>>2); err != nil {
		return err
	}
	if f.info != nil {
		perm = 0o600
	}
	temp := filepath.Join(dir, atomicfile.TempPrefix+rand.Text())
	if err := atomicfile.Write(temp, text, perm); err != nil {
		return err
	}
	defer os.Remove(temp)
	if f.info != nil {
		if err := errors.Join(copyOwner(temp, f.info), os.Chmod(temp, f.info.Mode().Perm())); err != nil {
			return err
		}
	}
	// A running client takes no lock of ours, so look as late as can be.
	if now, err := readFile(f.real, ""); err != nil || (now.info == nil) != (f.info == nil) ||
		!bytes.Equal(now.text, f.text) {
		return errChanged
	}
	return atomicfile.Rename(temp, f.real)
}

var errChanged = errors.New("it has changed since the preview")
