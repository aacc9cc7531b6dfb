package workspace

import (
	"context"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"drawbridge/internal/home"
	"drawbridge/internal/sys/blob"
	"drawbridge/internal/sys/paths"
)

// A listing describes a folder: a file by its content, which "x:" begins if it
// is executable, a link as "-> target" and a folder as "/".
type listing map[string]string

// failer is what tests and properties have in common.
type failer interface {
	Helper()
	Fatal(...any)
	Fatalf(string, ...any)
}

func must(t failer, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func stateIn(l listing, name string, content blob.Set) State {
	text, present := l[name]
	mode := File | 0o644
	if !present {
		return Absent
	} else if text == "/" {
		return Directory
	}
	if rest, ok := strings.CutPrefix(text, "-> "); ok {
		text, mode = rest, Link
	} else if rest, ok := strings.CutPrefix(text, "x:"); ok {
		text, mode = rest, File|0o755
	}
	content.Add([]byte(text))
	return StateOf([]byte(text), mode)
}

func (l listing) plant(t failer, dir string) {
	t.Helper()
	for name, text := range l {
		at := filepath.Join(dir, name)
		must(t, os.MkdirAll(filepath.Dir(at), 0o755))
		switch s := stateIn(l, name, blob.Set{}); s.Mode {
		case Folder:
			must(t, os.MkdirAll(at, 0o755))
		case Link:
			must(t, os.Symlink(strings.TrimPrefix(text, "-> "), at))
		default:
			must(t, os.WriteFile(at, []byte(strings.TrimPrefix(text, "x:")), 0o600))
			must(t, os.Chmod(at, s.Mode.Perm()))
		}
	}
}

func list(t failer, dir string) listing {
	t.Helper()
	l := listing{}
	must(t, filepath.WalkDir(dir, func(at string, entry fs.DirEntry, err error) error {
		if err != nil || at == dir {
			return err
		}
		name, _ := paths.Inside(dir, at)
		info, err := entry.Info()
		switch {
		case err != nil:
		case info.IsDir():
			l[name] = "/"
		case info.Mode()&fs.ModeSymlink != 0:
			l[name], err = os.Readlink(at)
			l[name] = "-> " + l[name]
		default:
			var content []byte
			content, err = os.ReadFile(at)
			if l[name] = string(content); info.Mode()&0o100 != 0 {
				l[name] = "x:" + l[name]
			}
		}
		return err
	}))
	return l
}

func (l listing) with(name, text string) listing {
	l = maps.Clone(l)
	l[name] = text
	return l
}

func (l listing) mustEqual(t failer, want listing, when string) {
	t.Helper()
	var wrong []string
	all := maps.Clone(l)
	maps.Copy(all, want)
	for _, name := range slices.Sorted(maps.Keys(all)) {
		got, present := l[name]
		if _, wanted := want[name]; got != want[name] || present != wanted {
			wrong = append(wrong, fmt.Sprintf("%s is %q, want %q", name, got, want[name]))
		}
	}
	if len(wrong) > 0 {
		t.Fatalf("%s:\n%s", when, strings.Join(wrong, "\n"))
	}
}

// The write under test has a change of every kind.
var (
	allOld = listing{
		"edited": "old", "run.sh": "script", "deleted": "deleted", "to-link": "file", "to-folder": "file", "bystander": "same",
		"to-file": "/", "to-file/inner": "inner", "emptied": "/", "emptied/last": "last",
	}
	allNew = listing{
		"edited": "new", "run.sh": "x:script", "to-link": "-> edited", "to-folder": "/", "to-folder/inner": "inner", "bystander": "same",
		"to-file": "file", "made": "/", "made/deep": "/", "made/deep/created": "created",
	}
)

func everyKindOfChange() ([]Change, blob.Set) {
	var changes []Change
	content := blob.Set{}
	for name := range strings.FieldsSeq("edited run.sh deleted to-link to-folder to-folder/inner to-file to-file/inner emptied/last made/deep/created") {
		c := Change{Path: Path{name}, Before: stateIn(allOld, name, blob.Set{}), After: stateIn(allNew, name, content)}
		if name == "emptied/last" {
			c.Prune = Path{"emptied"}
		}
		changes = append(changes, c)
	}
	return changes, content
}

const writeID = "0123abcd-0000-4000-8000-000000000000"

// scratch prefers a folder in memory: the tests flush thousands of files, and
// what a killed process leaves does not depend on that.
func scratch(t *testing.T) string {
	dir, err := os.MkdirTemp("/dev/shm", "drawbridge-test-")
	if err != nil {
		return t.TempDir()
	}
	t.Cleanup(func() { os.RemoveAll(dir) })
	return dir
}

// A site is a folder that holds a project and a Drawbridge folder.
type site string

func newSite(t *testing.T) site {
	t.Helper()
	s := site(scratch(t))
	allOld.plant(t, s.path())
	// An empty .git keeps the project from joining a repository around it.
	must(t, os.Mkdir(filepath.Join(string(s), "project", ".git"), 0o755))
	key, err := os.ReadFile("testdata/signing.key")
	must(t, err)
	listing{"home/signing.key": string(key)}.plant(t, string(s))
	return s
}

func (s site) path(names ...string) string {
	return filepath.Join(string(s), "project", "app", filepath.Join(names...))
}

func (s site) locked(do func(*Lock) error) error {
	h, err := home.At(filepath.Join(string(s), "home"))
	if err != nil {
		return err
	}
	w, err := Open(s.path(), h)
	if err != nil {
		return err
	}
	defer w.Close()
	lock, err := Writer{w}.Lock(context.Background())
	if err != nil {
		return err
	}
	defer lock.Unlock()
	return do(lock)
}

func (s site) apply() (result Result, err error) {
	changes, content := everyKindOfChange()
	err = s.locked(func(l *Lock) error {
		return l.Apply(writeID, l.w.Sub(), changes, content, func(r Result) error { result = r; return nil })
	})
	return result, err
}

func (s site) recover() (result Result, err error) {
	err = s.locked(func(l *Lock) error { return l.Recover(func(r Result) error { result = r; return nil }) })
	return result, err
}

// settled checks that the project is as wanted, and that nothing of the write is left over.
func (s site) settled(t *testing.T, want listing, when string) {
	t.Helper()
	list(t, s.path()).mustEqual(t, want, when)
	for name := range list(t, filepath.Join(string(s), "home")) {
		if strings.Contains(name, "journal") || strings.Contains(name, "-tmp-") {
			t.Fatalf("%s: %s is left over", when, name)
		}
	}
}
