package pack

import (
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"drawbridge/internal/sys/paths"

	"golang.org/x/text/unicode/norm"
)

// The limits hold for what is built and for what is verified.
const (
	maxDocument = 1 << 20 // a file that people write
	maxManifest = 32 << 20
	maxFile     = 128 << 20
	maxTree     = 256 << 20
	maxFiles    = 10_000
	maxPath     = 255
)

type file struct {
	data []byte
	runs bool
}

func (f file) mode() fs.FileMode {
	if f.runs {
		return 0o755
	}
	return 0o644
}

// A tree holds files by slash-separated path.
type tree map[string]file

func (t tree) paths() []string { return slices.Sorted(maps.Keys(t)) }

// graft adds the files of sub below dir.
func (t tree) graft(dir string, sub tree) {
	for name, f := range sub {
		t[path.Join(dir, name)] = f
	}
}

// holds reports whether name is a file or a folder of the tree.
func (t tree) holds(name string) bool {
	for held := range t {
		if paths.Holds(name, held) {
			return true
		}
	}
	return false
}

// checkPath refuses a name that some system would unpack elsewhere than it says.
func checkPath(name string) error {
	switch {
	case len(name) > maxPath:
		return fmt.Errorf("the path %.60q… is longer than %d bytes", name, maxPath)
	case !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl) || strings.ContainsAny(name, `\:`):
		return fmt.Errorf("the path %q has a backslash, a colon or an unprintable character", name)
	case !fs.ValidPath(name) || name == ".":
		return fmt.Errorf("the path %q is not a plain path inside the package", name)
	}
	for part := range strings.SplitSeq(name, "/") {
		if strings.TrimRight(part, ". ") != part {
			return fmt.Errorf("the path %q has a name that ends in a dot or a space, which Windows drops", name)
		}
		if strings.EqualFold(part, ".git") {
			return fmt.Errorf("the path %q is inside .git", name)
		}
	}
	return nil
}

// A census admits the entries of one package, and refuses those that could
// not all be unpacked safely.
type census struct {
	isDir map[string]bool // by folded path, since macOS and Windows fold
	count int
	bytes int64
}

func (c *census) admit(name string, size int64, dir bool) error {
	if err := checkPath(name); err != nil {
		return err
	}
	c.count++
	switch {
	case c.count > maxFiles:
		return fmt.Errorf("there are more than %d files", maxFiles)
	case size > maxFile:
		return fmt.Errorf("%q is larger than %d MiB", name, maxFile>>20)
	case c.bytes+size > maxTree:
		return fmt.Errorf("the files come to more than %d MiB", maxTree>>20)
	}
	c.bytes += size
	if c.isDir == nil {
		c.isDir = map[string]bool{}
	}
	for key := norm.NFC.String(strings.ToLower(strings.ToUpper(name))); key != "."; key, dir = path.Dir(key), true {
		if wasDir, seen := c.isDir[key]; seen && (!wasDir || !dir) {
			return fmt.Errorf("%q is a duplicate of another path, or clashes with one where case is ignored", name)
		}
		c.isDir[key] = dir
	}
	return nil
}
