package credentials

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"drawbridge/internal/fault"
	"drawbridge/internal/sys/atomicfile"
	"drawbridge/internal/sys/git"
	"drawbridge/internal/text/textfile"
)

// Limits on the files in a project's root.
const (
	MaxSize   = 128 << 10
	MaxIgnore = 1 << 20
)

const ignoreFile = ".gitignore"

// Read parses the project's file. If there is none, the error is [fs.ErrNotExist].
func Read(root string) (File, error) {
	data, _, err := ReadRegular(root, Name, MaxSize)
	if err != nil {
		return File{}, err
	}
	return Parse(data)
}

// ReadPrivate is [Read] for a file that must also be complete, the user's own,
// closed to others and under one name.
func ReadPrivate(root string) (File, error) {
	data, info, err := ReadRegular(root, Name, MaxSize)
	if err != nil {
		return File{}, err
	}
	if err := checkPrivate(info); err != nil {
		return File{}, err
	}
	f, err := Parse(data)
	if err != nil {
		return File{}, err
	}
	return f, f.Complete()
}

// Create writes a new file, and never replaces one. Call [Ignore] first.
func Create(root string, f File) error {
	return atomicfile.Create(filepath.Join(root, Name), []byte(f.Text()), 0o600)
}

// ReadRegular reads a file in root that is no link, pipe or device.
func ReadRegular(root, name string, limit int64) ([]byte, fs.FileInfo, error) {
	path := filepath.Join(root, name)
	before, err := os.Lstat(path)
	if err != nil {
		return nil, nil, err
	}
	if !before.Mode().IsRegular() {
		return nil, nil, fault.New(fault.AccessDenied, "%s is a link, or not a regular file", name).
			Then("put a regular file in its place")
	}
	file, err := os.OpenFile(path, os.O_RDONLY|noFollow, 0)
	if err != nil {
		return nil, nil, fault.New(fault.Unreadable, "%w", err).Then("check the file's owner and mode")
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil || !os.SameFile(before, info) {
		return nil, nil, fault.New(fault.Conflict, "%s was replaced while it was being read", name).Then("try again")
	}
	data, err := io.ReadAll(io.LimitReader(file, limit+1))
	if err == nil && int64(len(data)) > limit {
		return nil, nil, fault.New(fault.InvalidState, "%s is over the limit of %d KiB", name, limit>>10).
			Then("remove what does not belong in it")
	}
	return data, info, err
}

// Ignore keeps the file name in root out of git. It refuses one that git
// tracks, since no rule would then apply.
func Ignore(ctx context.Context, root, name string) error {
	// Without git, or a repository, nothing is tracked.
	if tracked, _ := git.Output(ctx, root, "ls-files", "-z", "--", name); len(tracked) > 0 {
		return fault.New(fault.Sensitive, "git tracks %s, so keys in it would be committed", name).
			Then("run `git rm --cached %s`, and try again", name)
	}
	data, info, err := ReadRegular(root, ignoreFile, MaxIgnore)
	mode := fs.FileMode(0o600)
	switch {
	case err == nil:
		mode = info.Mode().Perm()
	case !errors.Is(err, fs.ErrNotExist):
		return err
	}
	if bytes.IndexByte(data, 0) >= 0 {
		return fault.New(fault.InvalidState, "%s is not UTF-8, so git cannot read it", ignoreFile).
			Then("save it as UTF-8")
	}
	if ignores(string(textfile.Decode(data)), name) {
		return nil
	}
	return atomicfile.Write(filepath.Join(root, ignoreFile), []byte(AppendLine(string(data), name)), mode)
}

// ignores reports whether a rule names the file, with no negation after it.
func ignores(rules, name string) bool {
	ignored := false
	for line := range strings.Lines(rules) {
		rule := strings.TrimRight(strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r"), " ")
		ignored = rule == name || rule == "/"+name || ignored && !strings.HasPrefix(rule, "!")
	}
	return ignored
}

// AppendLine adds a line to text, with the line ending that text uses.
func AppendLine(text, line string) string {
	ending := "\n"
	if strings.Contains(text, "\r\n") {
		ending = "\r\n"
	}
	if text != "" && !strings.HasSuffix(text, "\n") {
		text += ending
	}
	return text + line + ending
}
