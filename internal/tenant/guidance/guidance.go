// Package guidance keeps a marked block about the backend in the files that
// agents and people read first. It creates none of them, and changes no byte
// outside the block.
package guidance

import (
	"bytes"
	"cmp"
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"drawbridge/internal/sys/atomicfile"
	"drawbridge/internal/sys/paths"
	"drawbridge/internal/text/textfile"
)

const (
	begin   = "<!-- BEGIN:drawbridge -->"
	end     = "<!-- END:drawbridge -->"
	maxFile = 1 << 20
)

// Text is what stands between the marks. It is fixed, so a hub cannot put words
// into an agent's instructions.
//
//go:embed block.md
var Text string

var names = []string{"AGENTS.md", "CLAUDE.md", "README.md"}

// Stale lists the files in root that lack today's block, and says why any
// others cannot have it.
func Stale(root string) (stale, notes []string) {
	for _, name := range names {
		if text, _, err := revise(root, name); err != nil {
			notes = append(notes, fmt.Sprintf("%s is left alone: %v", name, err))
		} else if text != nil {
			stale = append(stale, name)
		}
	}
	return stale, notes
}

// Write puts the block into one of the files, as that is now.
func Write(root, name string) error {
	text, mode, err := revise(root, name)
	if text == nil {
		return err
	}
	path := filepath.Join(root, name)
	if err := atomicfile.Write(path, text, mode); err != nil {
		return err
	}
	return os.Chmod(path, mode) // the umask may have narrowed it
}

// revise returns a file's next content, or nil if it stays as it is.
func revise(root, name string) ([]byte, fs.FileMode, error) {
	path := filepath.Join(root, name)
	info, err := os.Lstat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, 0, nil
	case err != nil:
		return nil, 0, err
	case info.Mode()&fs.ModeSymlink != 0:
		target := paths.Real(path)
		if filepath.Dir(target) == paths.Real(root) && filepath.Base(target) != name &&
			slices.Contains(names, filepath.Base(target)) {
			return nil, 0, nil // the block goes into that one
		}
		return nil, 0, errors.New("it is a link")
	case !info.Mode().IsRegular():
		return nil, 0, errors.New("it is not a file")
	case info.Size() > maxFile:
		return nil, 0, errors.New("it is over 1 MiB")
	}
	old, err := os.ReadFile(path)
	if err != nil {
		return nil, 0, err
	}
	text, err := withBlock(old)
	if err != nil || bytes.Equal(text, old) {
		return nil, 0, err
	}
	if info.Mode()&0o200 == 0 {
		return nil, 0, errors.New("it is read-only")
	}
	return text, info.Mode().Perm(), nil
}

// withBlock answers in the encoding that it is given.
func withBlock(data []byte) ([]byte, error) {
	old, encoding, ok := textfile.Edit(data)
	if !ok {
		return nil, errors.New("its UTF-16 is damaged")
	}
	text, err := splice(old)
	return encoding.Encode(text), err
}

// splice replaces the block, or adds it at the end. Marks in fenced code are
// only quoted.
func splice(text string) (string, error) {
	if strings.Contains(text, "\x00") {
		return "", errors.New("it is not text")
	}
	var begins, ends []int
	var fence, newline string
	at := 0
	for line := range strings.Lines(text) {
		if strings.HasSuffix(line, "\r\n") && at == 0 {
			newline = "\r\n"
		}
		bare := strings.TrimSpace(line)
		switch {
		case fence != "":
			if strings.HasPrefix(bare, fence) && strings.Trim(bare, fence[:1]) == "" {
				fence = ""
			}
		case bare == begin:
			begins = append(begins, at+strings.Index(line, begin))
		case bare == end:
			ends = append(ends, at+strings.Index(line, end)+len(end))
		case strings.HasPrefix(bare, "~~~"), strings.HasPrefix(bare, "```") &&
			!strings.Contains(strings.TrimLeft(bare, "`"), "`"):
			fence = bare[:len(bare)-len(strings.TrimLeft(bare, bare[:1]))]
		}
		at += len(line)
	}
	newline = cmp.Or(newline, "\n")
	block := strings.ReplaceAll(begin+"\n"+strings.ReplaceAll(Text, "\r", "")+end, "\n", newline)
	switch {
	case len(begins) == 1 && len(ends) == 1 && begins[0] < ends[0]:
		return text[:begins[0]] + block + text[ends[0]:], nil
	case len(begins)+len(ends) > 0:
		return "", fmt.Errorf("it needs one %s and then one %s, or neither", begin, end)
	case fence != "":
		return "", errors.New("it ends inside a code fence, which needs closing")
	case text == "":
	case strings.HasSuffix(text, "\n"):
		text += newline
	default:
		text += newline + newline
	}
	return text + block + newline, nil
}
