package gate

import (
	"bytes"
	"context"
	"io"
	"strings"
	"unicode/utf8"

	"drawbridge/internal/fault"
	"drawbridge/internal/secret"
	"drawbridge/internal/sys/blob"
	"drawbridge/internal/text/diff"
	"drawbridge/internal/workspace"
)

// MaxReadSize is the largest file that [Gate.Read] opens.
const MaxReadSize = 16 << 20

// A Text is a text file as an agent may see it.
type Text struct {
	Path       workspace.Path
	Hash       string // of the bytes on disk
	Size       int
	Content    string // without byte order mark, and without secrets
	BOM        bool
	LineEnding string // lf, crlf, mixed or none
	Redacted   bool
}

// Read returns a text file of the project, by the rules that a plan for it must pass.
func (g *Gate) Read(ctx context.Context, typed string) (*Text, error) {
	if err := g.Recover(ctx); err != nil {
		return nil, err
	}
	path, err := g.Resolve(typed)
	if err != nil {
		return nil, err
	}
	content, state, err := g.readFile(path, MaxReadSize)
	if err != nil {
		return nil, err
	}
	if state == workspace.Absent {
		return nil, fault.New(fault.InvalidInput, "%s does not exist", path).Then("check the path, which starts from %s", g.Dir())
	}
	if err := checkText(path, content); err != nil {
		return nil, err
	}
	text, marked := strings.CutPrefix(string(content), bom)
	shown := secret.Redact(text)
	return &Text{
		Path: path, Hash: state.Hash, Size: len(content),
		Content: shown, BOM: marked, LineEnding: string(diff.EndingsOf(text)), Redacted: shown != text,
	}, nil
}

// readFile reads an ordinary file, or reports it absent.
func (g *Gate) readFile(path workspace.Path, limit int64) ([]byte, workspace.State, error) {
	info, err := g.Lstat(path)
	switch {
	case missing(err):
		return nil, workspace.Absent, nil
	case err != nil:
		return nil, workspace.State{}, errUnreadable(path, err)
	case !info.Mode().IsRegular():
		return nil, workspace.State{}, fault.New(fault.AccessDenied, "%s is a folder or a special file", path).Then("name an ordinary file")
	case info.Size() > limit:
		return nil, workspace.State{}, fault.New(fault.Unavailable, "%s has %d bytes, over the limit of %d", path, info.Size(), limit).
			Then("the person can work on it under `drawbridge try`")
	}
	r, err := g.Content(path)
	if err != nil {
		return nil, workspace.State{}, errUnreadable(path, err)
	}
	defer r.Close()
	content := bytes.NewBuffer(make([]byte, 0, info.Size()+bytes.MinRead))
	if _, err := content.ReadFrom(io.LimitReader(r, limit)); err != nil {
		return nil, workspace.State{}, errUnreadable(path, err)
	}
	return content.Bytes(), workspace.StateOf(content.Bytes(), workspace.ModeOf(info.Mode())), nil
}

// inProject offers the file at path as whatever blob is asked for; reading it
// shows whether it is that one.
func inProject(w *workspace.Workspace, path workspace.Path, hash string) blob.Set {
	return blob.Set{hash: func() (io.ReadCloser, error) { return w.Content(path) }}
}

func errUnreadable(path workspace.Path, err error) error {
	return fault.New(fault.AccessDenied, "cannot read %s: %w", path, workspace.Cause(err)).Then("check its permissions")
}

func checkText(path workspace.Path, content []byte) error {
	if diff.IsBinary(content) || !utf8.Valid(content) {
		return fault.New(fault.InvalidInput, "%s is binary, or text in another encoding than UTF-8", path).
			Then("the person can convert it, or work on it under `drawbridge try`")
	}
	return nil
}
