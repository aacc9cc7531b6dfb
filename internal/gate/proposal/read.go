package proposal

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"strings"
	"unicode/utf8"

	"drawbridge/internal/fault"
	"drawbridge/internal/secret"
	"drawbridge/internal/text/diff"
	"drawbridge/internal/workspace"
)

// MaxReadSize is the largest file that [Read] opens.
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
func Read(w *workspace.Workspace, typed string) (*Text, error) {
	path, err := w.Resolve(typed)
	if err != nil {
		return nil, err
	}
	content, state, err := readFile(w, path, MaxReadSize)
	if err != nil {
		return nil, err
	}
	if state == workspace.Absent {
		return nil, fault.New(fault.InvalidInput, "%s does not exist", path).
			Then("check the path, which starts from %s", w.Dir())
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
func readFile(w *workspace.Workspace, path workspace.Path, limit int64) ([]byte, workspace.State, error) {
	info, err := w.Lstat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, workspace.Absent, nil
	case err != nil:
		return nil, workspace.State{}, workspace.Unreadable(path, err)
	case !info.Mode().IsRegular():
		return nil, workspace.State{}, fault.New(fault.AccessDenied, "%s is a folder or a special file", path).
			Then("name an ordinary file")
	case info.Size() > limit:
		return nil, workspace.State{}, fault.New(fault.Unavailable, "%s has %d bytes, over the limit of %d",
			path, info.Size(), limit).
			Then("the person can work on it under `drawbridge try`")
	}
	r, err := w.Content(path)
	if err != nil {
		return nil, workspace.State{}, workspace.Unreadable(path, err)
	}
	defer r.Close()
	content := bytes.NewBuffer(make([]byte, 0, info.Size()+bytes.MinRead))
	if _, err := content.ReadFrom(io.LimitReader(r, limit)); err != nil {
		return nil, workspace.State{}, workspace.Unreadable(path, err)
	}
	return content.Bytes(), workspace.StateOf(content.Bytes(), workspace.ModeOf(info.Mode())), nil
}

func checkText(path workspace.Path, content []byte) error {
	if diff.IsBinary(content) || !utf8.Valid(content) {
		return fault.New(fault.InvalidInput, "%s is binary, or text in another encoding than UTF-8", path).
			Then("the person can convert it, or work on it under `drawbridge try`")
	}
	return nil
}
