package artifact

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"drawbridge/internal/fault"
	"drawbridge/internal/sys/atomicfile"
	"drawbridge/internal/sys/blob"
	"drawbridge/internal/text/textfile"
	"drawbridge/internal/workspace"
)

const (
	// Version is the version of every artifact.
	Version = 1
	// MaxSize is the size of the largest.
	MaxSize = 1 << 20
)

// A Doc is an artifact's file as it was read, with all that its Go type leaves out.
type Doc struct {
	File string // relative to the project

	stored  []byte // nil until there is a file
	tree    *node
	decoded *node
}

// New returns a Doc whose first [Doc.Save] creates file, and fails if it exists.
func New(file string) *Doc { return &Doc{File: file} }

// Read decodes the artifact at file into v. If there is none, [Missing] is true of the error.
func Read(w *workspace.Workspace, file string, v any) (*Doc, error) {
	data, err := ReadFile(w, file)
	if err != nil {
		return nil, err
	}
	return Parse(file, data, v)
}

// Parse is [Read] for content that is at hand.
func Parse(file string, data []byte, v any) (*Doc, error) {
	if len(data) > MaxSize {
		return nil, tooLarge(file)
	}
	text := textfile.Decode(data)
	tree, err := parse(text)
	if err != nil {
		return nil, Invalid(file, "%v", err)
	}
	if tree.open != '{' {
		return nil, Invalid(file, "it is not a JSON object")
	}
	stated := tree.index["version"]
	if stated == nil {
		return nil, Invalid(file, `it lacks "version": %d`, Version)
	}
	if version, _ := strconv.Atoi(stated.scalar); version > Version {
		return nil, fault.Newer(file, version, Version)
	} else if version != Version {
		return nil, Invalid(file, "its version is %.20s, and must be written %d", stated.text(false), Version)
	}
	if err := json.Unmarshal(text, v); err != nil {
		if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
			return nil, Invalid(file, "%s must be %s, not a JSON %s", wrong.Field, describe(wrong.Type), wrong.Value)
		}
		return nil, Invalid(file, "%v", err)
	}
	decoded, err := treeOf(v)
	if err != nil {
		return nil, err
	}
	if got, want := miscased(tree, decoded); got != "" {
		return nil, Invalid(file, "the key %q must be spelt %q", got, want)
	}
	return &Doc{File: file, stored: data, tree: tree, decoded: decoded}, nil
}

func describe(t reflect.Type) string {
	switch t.Kind() {
	case reflect.String:
		return "text"
	case reflect.Bool:
		return "true or false"
	case reflect.Slice:
		return "a list"
	case reflect.Struct, reflect.Map:
		return "an object"
	default:
		return "a number"
	}
}

// Invalid is the error for a file that cannot be used as it is.
func Invalid(file, format string, args ...any) *fault.Error {
	return fault.New(fault.InvalidState, "cannot use %s: %s", file, fmt.Sprintf(format, args...)).
		Then("mend the file, or restore it from version control; it was left as it is")
}

func tooLarge(file string) error { return Invalid(file, "it is over the limit of 1 MiB") }

// ReadFile returns the bytes of a project file of at most [MaxSize].
func ReadFile(w *workspace.Workspace, file string) ([]byte, error) {
	p, err := w.Resolve(file)
	if err != nil {
		return nil, err
	}
	info, err := w.Lstat(p)
	if Missing(err) {
		return nil, fault.New(fault.InvalidState, "%s: %w", file, fs.ErrNotExist)
	}
	if err == nil && !info.Mode().IsRegular() {
		return nil, Invalid(file, "it is not a regular file")
	}
	f, err := w.Content(p)
	if err != nil {
		return nil, Invalid(file, "%v", workspace.Cause(err))
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, MaxSize+1))
	if err != nil {
		return nil, Invalid(file, "%v", workspace.Cause(err))
	}
	if len(data) > MaxSize {
		return nil, tooLarge(file)
	}
	return data, nil
}

// Save writes v back, keeping the fields that v's type does not know, their
// order and the line endings. It refuses if the file changed since it was read.
func (d *Doc) Save(ctx context.Context, w *workspace.Workspace, v any) error {
	decoded, err := treeOf(v)
	if err != nil {
		return fault.New(fault.InvalidInput, "cannot save %s: %w", d.File, err)
	}
	tree := merge(d.tree, d.decoded, decoded)
	var out bytes.Buffer
	if err := json.Indent(&out, []byte(tree.text(false)), "", "  "); err != nil {
		return err
	}
	data := append(out.Bytes(), '\n')
	if bytes.Contains(textfile.Decode(d.stored), []byte("\r\n")) {
		data = bytes.ReplaceAll(data, []byte("\n"), []byte("\r\n"))
	}
	if len(data) > MaxSize {
		return fault.New(fault.InvalidInput, "%s would be over the limit of 1 MiB", d.File).
			Then("write less, or split the feature")
	}
	lock, err := w.Hold(ctx)
	if err != nil {
		return err
	}
	defer lock.Close()
	switch current, err := ReadFile(w, d.File); {
	case err != nil && !Missing(err):
		return err
	case err == nil && d.stored == nil:
		return fault.New(fault.Conflict, "%s exists already", d.File).Then("go on with it, or choose another name")
	case !bytes.Equal(current, d.stored):
		return fault.New(fault.Conflict, "%s changed after it was read", d.File).Then("run the command again")
	}
	if err := WriteFile(w, d.File, data); err != nil {
		return err
	}
	d.stored = data
	d.tree = tree
	d.decoded = decoded
	return nil
}

// WriteFile atomically replaces a file inside the project, such as a rendering.
func WriteFile(w *workspace.Workspace, file string, data []byte) error {
	p, err := w.Resolve(file)
	if err != nil {
		return err
	}
	root, err := os.OpenRoot(w.Dir())
	if err != nil {
		return err
	}
	defer root.Close()
	perm := fs.FileMode(0o666)
	if info, err := w.Lstat(p); err == nil {
		perm = info.Mode().Perm()
	}
	if err = root.MkdirAll(path.Dir(p.String()), 0o777); err == nil {
		err = atomicfile.WriteIn(root, p.String(), data, perm)
	}
	if err != nil {
		return fault.New(fault.MutationFailed, "cannot write %s: %w", file, workspace.Cause(err)).
			Then("check the folder and its permissions")
	}
	return nil
}

// Hash identifies what the file said when it was last read or saved, unknown
// fields included. It leaves out layout, key order, the times of edits, and the
// top-level state and any other top-level keys named.
func (d *Doc) Hash(ignore ...string) string {
	if d.tree == nil {
		return ""
	}
	return blob.Hash([]byte(content(d.tree, append([]string{"state"}, ignore...)).text(true)))
}

func content(n *node, ignore []string) *node {
	out := &node{open: n.open, scalar: n.scalar}
	for i, item := range n.items {
		var key string
		if n.open == '{' {
			key = n.keys[i]
		}
		switch {
		case slices.Contains(ignore, key) || isEditTime(key, item):
		case key == "value": // all of an answer is content
			out.add(key, item)
		default:
			out.add(key, content(item, nil))
		}
	}
	return out
}

func isEditTime(key string, n *node) bool {
	if !slices.Contains([]string{"createdAt", "updatedAt", "addedAt", "approvedAt"}, key) {
		return false
	}
	// Words in such a field are content, or they could be changed unseen.
	return n.open == 0 && strings.Trim(n.scalar, `"0123456789TZ:.+-/ `) == ""
}
