package workspace

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"drawbridge/internal/fault"
	"drawbridge/internal/secret"
	"drawbridge/internal/sys/paths"
)

// MaxTypedPath is the longest path that an agent or a person may give.
const MaxTypedPath = 500

// KeysFile holds the keys to a project's backend. No plan may write it.
const KeysFile = ".cohesivity"

// A Path names a place in a project that a plan may write. It is relative,
// clean and slash-separated.
type Path struct{ name string }

func (p Path) String() string { return p.name }

// Compare orders paths so that a folder comes before what it holds.
func (p Path) Compare(q Path) int { return strings.Compare(p.name, q.name) }

// Folded is the same for all spellings that some filesystem takes for one name.
func (p Path) Folded() string { return fold(p.name) }

// Spellings returns, in lower case, the names that a rule about p must be tried
// on. Folding alone would cut "10:00.sql" down to "10".
func (p Path) Spellings() []string {
	return slices.Compact([]string{strings.ToLower(p.name), fold(p.name)})
}

// Parent returns the folder that holds p, unless that is the project itself.
func (p Path) Parent() (Path, bool) {
	dir := path.Dir(p.name)
	return Path{dir}, dir != "."
}

// MarshalText implements [encoding.TextMarshaler].
func (p Path) MarshalText() ([]byte, error) { return []byte(p.name), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (p *Path) UnmarshalText(text []byte) error {
	p.name = string(text)
	return checkShape(p.name)
}

// Path checks a clean, slash-separated name, as a walk of the project gives it.
func (w *Workspace) Path(name string) (Path, error) {
	p, err := w.PathOrCredential(name)
	if err == nil && w.IsCredential(name) {
		return Path{}, errCredential(name)
	}
	return p, err
}

// PathOrCredential is [Workspace.Path] for a file that git tracks or that the
// person has named, which may have a credential file's name.
func (w *Workspace) PathOrCredential(name string) (Path, error) {
	if err := checkShape(name); err != nil {
		return Path{}, err
	}
	if isReserved(name) {
		return Path{}, errReserved(name)
	}
	if strings.HasPrefix(path.Base(fold(name)), KeysFile) && w.IsCredential(name) {
		return Path{}, errCredential(name)
	}
	p := Path{name}
	full := fold(w.fromTop(p))
	if slices.ContainsFunc(w.reserved, func(dir string) bool { return strings.HasPrefix(full+"/", dir+"/") }) {
		return Path{}, errReserved(name)
	}
	return p, nil
}

// Resolve checks a path as an agent or a person types it. Links are followed
// while they stay in the project, so the result names the file itself.
func (w *Workspace) Resolve(typed string) (Path, error) {
	if n := utf8.RuneCountInString(typed); n > MaxTypedPath {
		return Path{}, fault.New(fault.InvalidInput, "a path has %d characters, over the limit of %d", n, MaxTypedPath).
			Then("use a shorter one")
	}
	p, err := w.Path(Clean(typed))
	if err != nil {
		return Path{}, err
	}
	existing, rest := filepath.Join(w.Dir(), filepath.FromSlash(p.name)), ""
	for {
		_, err := os.Lstat(existing)
		if err == nil {
			break
		}
		if !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR) || existing == w.Dir() {
			return Path{}, fault.New(fault.AccessDenied, "cannot reach %s: %w", p, Cause(err)).
				Then("check the path and its permissions")
		}
		existing, rest = filepath.Dir(existing), filepath.Join(filepath.Base(existing), rest)
	}
	resolved, err := filepath.EvalSymlinks(existing)
	if err != nil {
		return Path{}, fault.New(fault.AccessDenied, "%s goes through a link that leads nowhere", p).
			Then("name the real file")
	}
	rel, ok := paths.Inside(w.Dir(), filepath.Join(resolved, rest))
	if !ok {
		return Path{}, fault.New(fault.AccessDenied, "%s goes through a link that leaves the project", p).
			Then("name a file inside the project")
	}
	return w.Path(rel)
}

// Clean turns a typed path into the form that a [Path] has.
func Clean(typed string) string {
	return strings.TrimPrefix(strings.ReplaceAll(strings.TrimSpace(typed), `\`, "/"), "./")
}

func checkShape(name string) error {
	drive := len(name) > 1 && name[1] == ':'
	if !fs.ValidPath(name) || name == "." || drive || strings.ContainsRune(name, 0) || !filepath.IsLocal(name) {
		return fault.New(fault.AccessDenied, "%q is not a plain path inside the project", name).
			Then("give it relative to the project, in UTF-8, without empty, . or .. parts")
	}
	return nil
}

func isReserved(name string) bool {
	for part := range strings.SplitSeq(fold(name), "/") {
		// The forms with a tilde are the short names that Windows gives these folders.
		if part == ".git" || part == "git~1" || strings.HasPrefix(part, "drawbr~") ||
			part == RecordsDir || strings.HasPrefix(part, RecordsDir+"-") {
			return true
		}
	}
	return false
}

// IsCredential reports whether the project's file of this name is one whose
// purpose is to hold credentials. Some are known by their folder, which may be
// the project's own.
func (w *Workspace) IsCredential(name string) bool {
	return isCredential(filepath.Base(w.Dir()) + "/" + name)
}

func isCredential(name string) bool {
	return slices.ContainsFunc(Path{name}.Spellings(), secret.IsCredentialFile)
}

func errCredential(name string) error {
	return fault.New(fault.Sensitive, "%s is a credential file", name).
		Then("ask the person to handle it; an example file such as .env.example is allowed")
}

func errReserved(name string) error {
	return fault.New(fault.AccessDenied, "%s belongs to git or to Drawbridge", name).Then("leave it out")
}

// fold undoes what filesystems ignore in a name: case, macOS's invisible
// characters and split accents, and Windows's backslashes, streams, and trailing
// dots and spaces.
func fold(name string) string {
	if foldsByCaseAlone(name) {
		return strings.ToLower(name)
	}
	return foldFully(name)
}

// foldsByCaseAlone is true for nearly every name, and spares a large plan the rest.
func foldsByCaseAlone(name string) bool {
	for i := range len(name) {
		c, last := name[i], i+1 == len(name) || name[i+1] == '/'
		if c >= utf8.RuneSelf || c == '\\' || c == ':' || last && (c == '.' || c == ' ') {
			return false
		}
	}
	return true
}

func foldFully(name string) string {
	name = strings.Map(func(r rune) rune {
		switch {
		case r == '\\':
			return '/'
		case r >= utf8.RuneSelf && unicode.Is(unicode.Cf, r):
			return -1
		}
		return unicode.ToLower(unicode.ToUpper(r))
	}, norm.NFC.String(name))
	parts := strings.Split(name, "/")
	for i, part := range parts {
		part, _, _ = strings.Cut(part, ":")
		parts[i] = strings.TrimRight(part, ". ")
	}
	return strings.Join(parts, "/")
}

// Cause strips from err the system call and the path, for a message that names
// the file in its own way.
func Cause(err error) error {
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return errno
	}
	return err
}

// Unreadable is the error for a file of the project that cannot be read.
func Unreadable(p Path, err error) error {
	return fault.New(fault.AccessDenied, "cannot read %s: %w", p, Cause(err)).Then("check its permissions")
}
