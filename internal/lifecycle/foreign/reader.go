package foreign

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"path"
	"strings"
	"unicode/utf8"

	"drawbridge/internal/fault"
	"drawbridge/internal/text/textfile"
)

// MaxBytes is the most that the documents of one spec may hold together.
const MaxBytes = 1 << 20

// A reader gathers one Spec from its documents, and keeps the first error.
type reader struct {
	Spec
	project fs.FS
	folder  Folder
	sum     hash.Hash
	text    strings.Builder
	left    int64
	taken   map[place]bool
	err     error
}

func newReader(project fs.FS, f Folder) *reader {
	return &reader{project: project, folder: f, sum: sha256.New(), left: MaxBytes, taken: map[place]bool{}}
}

// document parses a file of the folder, and adds it to the hash. A file that
// is absent or broken has no blocks.
func (r *reader) document(name string, d *dialect) (blocks, hidden []block) {
	if r.err != nil {
		return nil, nil
	}
	file := path.Join(r.folder.Dir, name)
	src, err := load(r.project, file, r.left)
	if err != nil {
		if !absent(err) {
			r.err = err
		}
		return nil, nil
	}
	r.left -= int64(len(src))
	_, _ = fmt.Fprintf(&r.text, "==> %s <==\n\n%s\n\n", file, bytes.TrimRight(src, "\n"))
	mended := d.mend(src)
	if r.err = checkDepth(file, mended); r.err != nil {
		return nil, nil
	}
	blocks, hidden = parse(file, mended)
	// The hash is of the text as it was typed, so that no new repair makes an approval lapse.
	typed := blocks
	if !bytes.Equal(src, mended) {
		typed, _ = parse(file, src)
	}
	src = bytes.TrimRight(withoutProgress(src, typed), "\n")
	_, _ = fmt.Fprintf(r.sum, "%q %d\n%s", name, len(src), src)
	r.Files = append(r.Files, file)
	for _, b := range blocks {
		if question := patterns().unclear.FindString(withoutCode(b.text)); question != "" {
			r.open(b, "still asks %s", question)
		}
	}
	return blocks, hidden
}

// load returns a file as UTF-8 with LF line ends.
func load(project fs.FS, file string, limit int64) ([]byte, error) {
	info, err := fs.Lstat(project, file)
	if err != nil {
		return nil, unreadable(file, err)
	}
	if !info.Mode().IsRegular() {
		return nil, fault.New(fault.InvalidState, "%s is not a regular file", file).
			Then("put the document itself there; links are not followed")
	}
	f, err := project.Open(file)
	if err != nil {
		return nil, unreadable(file, err)
	}
	defer f.Close()
	src, err := io.ReadAll(io.LimitReader(f, max(limit, 0)+1))
	if err != nil {
		return nil, unreadable(file, err)
	}
	if int64(len(src)) > limit {
		return nil, fault.New(fault.InvalidState, "%s takes its spec over the limit of 1 MiB", file).
			Then("split the spec into smaller ones")
	}
	src = textfile.Decode(src)
	if !utf8.Valid(src) || bytes.IndexByte(src, 0) >= 0 {
		return nil, fault.New(fault.InvalidState, "%s is not UTF-8 text", file).Then("save it as UTF-8")
	}
	src = bytes.ReplaceAll(bytes.ReplaceAll(src, []byte("\r\n"), []byte("\n")), []byte("\r"), []byte("\n"))
	if bytes.Count(src, []byte("\n")) > maxLines {
		return nil, fault.New(fault.InvalidState, "%s is over the limit of %d lines", file, maxLines).
			Then("split the spec into smaller ones")
	}
	return src, checkDepth(file, src)
}

func checkDepth(file string, src []byte) error {
	if line := tooDeep(src); line > 0 {
		return fault.New(fault.InvalidState, "%s:%d nests lists or quotes more than %d deep", file, line, maxDepth).
			Then("flatten them")
	}
	return nil
}

// withoutProgress returns src with its boxes unticked and its status left out.
func withoutProgress(src []byte, blocks []block) []byte {
	for _, b := range blocks {
		if b.box != 0 {
			src[b.offset+1] = ' '
		}
	}
	if at := patterns().status.FindSubmatchIndex(src); at != nil {
		return append(src[:at[2]], src[at[3]:]...)
	}
	return src
}

func (r *reader) open(b block, format string, args ...any) {
	r.Open = append(r.Open, fmt.Sprintf("%s:%d ", b.file, b.line)+fmt.Sprintf(format, args...))
}

// filled reports whether b says something of its own, and notes it otherwise.
func (r *reader) filled(b block) bool {
	if blank := patterns().placeholder.FindString(withoutCode(b.text)); blank != "" {
		r.open(b, "still has the template's %s", blank)
		return false
	}
	return true
}

// title takes the first top heading, without the label that a template puts before a colon.
func (r *reader) title(blocks []block) {
	for _, b := range blocks {
		if b.level == 1 {
			r.Title = strings.TrimSpace(patterns().label.ReplaceAllString(b.plain(), ""))
			return
		}
	}
}

// countTasks reads tasks.md for its progress. No approval rests on that, so a broken list counts as none.
func (r *reader) countTasks() {
	file := path.Join(r.folder.Dir, "tasks.md")
	src, err := load(r.project, file, MaxBytes)
	if err != nil {
		return
	}
	blocks, _ := parse(file, src)
	for _, b := range blocks {
		if b.box != 0 {
			r.Tasks++
		}
		if b.box == 'x' || b.box == 'X' {
			r.Done++
		}
	}
}

func (r *reader) finish() (*Spec, error) {
	if r.err != nil {
		return nil, r.err
	}
	r.countTasks()
	r.Title = cmp.Or(r.Title, r.folder.Name)
	r.Hash, r.Text = hex.EncodeToString(r.sum.Sum(nil)), r.text.String()
	if len(r.Criteria()) == 0 {
		r.Open = append(r.Open, r.folder.Dir+" has no acceptance criteria")
	}
	return &r.Spec, nil
}
