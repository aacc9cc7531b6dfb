// Package artifact is what specs, UX contracts, references and QA plans have in
// common: where they are, how they are read and written back, the hash of what
// they say, and the ledger of which hashes a person has approved.
//
// An artifact is an ordinary project file, so anyone may have written it. What
// it says about its own approval is only ever a claim; [Check] has the answer.
package artifact

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"syscall"
	"time"
	"unicode"

	"golang.org/x/text/runes"
	"golang.org/x/text/transform"
	"golang.org/x/text/unicode/norm"

	"drawbridge/internal/fault"
	"drawbridge/internal/workspace"
)

// A Kind is a sort of thing that can be approved. Other tools' specs have kinds
// of their own, which only the ledger knows.
type Kind string

// The kinds that have a folder of JSON files.
const (
	Spec Kind = "spec"
	UX   Kind = "ux"
	Ref  Kind = "ref"
	QA   Kind = "qa"
)

// Dir is the project's folder for artifacts of this kind.
func (k Kind) Dir() string {
	if k == Spec || k == Ref {
		return string(k) + "s"
	}
	return string(k)
}

// File is where the artifact with this id is.
func (k Kind) File(id string) string { return path.Join(k.Dir(), id, string(k)+".json") }

// IDs lists, in order, the folders that hold a file of this kind.
func IDs(w *workspace.Workspace, k Kind) ([]string, error) {
	if _, err := w.Resolve(k.Dir()); err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(filepath.Join(w.Dir(), k.Dir()))
	if err != nil && !Missing(err) && !errors.Is(err, syscall.ENOTDIR) {
		return nil, fault.New(fault.InvalidState, "cannot list %s: %w", k.Dir(), workspace.Cause(err)).
			Then("check its permissions")
	}
	var ids []string
	for _, entry := range entries {
		if _, err := os.Lstat(filepath.Join(w.Dir(), k.File(entry.Name()))); err == nil {
			ids = append(ids, entry.Name())
		}
	}
	return ids, nil
}

// Missing reports whether err says that there is no such file.
func Missing(err error) bool { return errors.Is(err, fs.ErrNotExist) }

// MaxID is the length of the longest id.
const MaxID = 100

// Slug turns a name into an id by CocoFrame's rule, so that both find the same folder.
func Slug(name string) (string, error) {
	id := strings.Join(strings.FieldsFunc(strings.ToLower(name), func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < '0' || r > '9')
	}), "-")
	switch {
	case id == "":
		return "", fault.New(fault.InvalidInput, "the name %.40q has no letter from a to z and no digit", name).
			Then("use a name such as password-reset")
	case len(id) > MaxID:
		return "", fault.New(fault.InvalidInput, "the name has %d characters, over the limit of %d", len(id), MaxID).
			Then("use a shorter one")
	}
	return id, nil
}

// ID returns the id of what is called name. It spells accented letters without their accents, unless the
// project has an artifact under the plain [Slug], which drops those letters.
func ID(w *workspace.Workspace, name string) (string, error) {
	id, err := Slug(unaccented(name))
	plain, _ := Slug(name) // it is empty if no letter is left
	if plain == "" || plain == id {
		return id, err
	}
	for _, k := range []Kind{Spec, UX, Ref, QA} {
		if _, err := os.Lstat(filepath.Join(w.Dir(), k.File(plain))); err == nil {
			return plain, nil
		}
	}
	return id, err
}

func unaccented(name string) string {
	stripped := transform.Chain(norm.NFKD, runes.Remove(runes.In(unicode.Mn)))
	bare, _, _ := transform.String(stripped, strings.ToLower(name))
	// These letters are no other letter with an accent.
	return strings.NewReplacer(
		"ß", "ss", "æ", "ae", "œ", "oe", "ø", "o", "ł", "l", "đ", "d", "ð", "d", "þ", "th", "ı", "i",
	).Replace(bare)
}

// Title makes a heading of an id.
func Title(id string) string {
	if id == "" {
		return ""
	}
	return strings.ToUpper(id[:1]) + strings.ReplaceAll(id[1:], "-", " ")
}

// Now is the time as artifacts record it.
func Now() string { return time.Now().UTC().Format("2006-01-02T15:04:05.000Z") }
