package review

import (
	"fmt"
	"html/template"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"

	"drawbridge/internal/gate"
	"drawbridge/internal/gate/plan"
	"drawbridge/internal/review/diffview"
	"drawbridge/internal/secret"
	"drawbridge/internal/text/clip"
	"drawbridge/internal/text/diff"
	"drawbridge/internal/workspace"
)

// How much of a plan one request renders.
const (
	batchFiles = 20
	batchBytes = 256 << 10 // of HTML, after which no further file is begun
	// A longer diff waits until it is asked for.
	foldedLines, foldedBytes = 1500, 256 << 10
	maxDiffLines             = 200_000
)

// A fileView is one change, as its card shows it.
type fileView struct {
	plan.File
	gate.FileDiff
	Warnings []string
	Table    template.HTML
	Images   []string // the sides that are one
	Folded   bool
	LeftOut  bool // of an approval
	More     int  // lines of context
	Editable bool
}

func (f fileView) Verb() plan.Verb { return plan.VerbOf(f.Change) }

func (f fileView) Next() int { return f.Index + 1 }

// ExactPath survives an attribute, which a name with a line break would not.
func (f fileView) ExactPath() string { return url.PathEscape(f.Path.String()) }

// place returns where in p.files the change with this index is, or the next file after it.
func (p *planView) place(index int) (at int, found bool) {
	return slices.BinarySearchFunc(p.files, index, func(f plan.File, index int) int { return f.Index - index })
}

func (p *planView) fileAt(index int) (plan.File, bool) {
	at, found := p.place(index)
	if !found {
		return plan.File{}, false
	}
	return p.files[at], true
}

// addFiles renders the files from p.From on, until the batch is full.
func (p *planView) addFiles(r *http.Request) {
	more := min(number(r, "more", 0), maxDiffLines)
	first, _ := p.place(p.From)
	size := 0
	p.Next = p.To
	for _, file := range p.files[first:] {
		if file.Index >= p.To || len(p.Cards) == batchFiles || size >= batchBytes {
			p.Next = min(file.Index, p.To)
			return
		}
		f := p.card(file, r.Form.Has("whole"), more)
		p.Cards = append(p.Cards, f)
		size += len(f.Table)
	}
}

func (p *planView) card(file plan.File, whole bool, more int) fileView {
	f := fileView{File: file, More: more}
	for _, n := range p.Warnings {
		if n.Path == f.Path.String() && n.Line == 0 { // the others stand beside their lines
			f.Warnings = append(f.Warnings, n.Message)
		}
	}
	for _, c := range p.Conflicts {
		if c.Path == f.Path || c.Path == f.From {
			f.Warnings = append(f.Warnings, c.Reason)
		}
	}
	if d := p.Decision; d != nil && d.Choice == plan.Approve {
		f.LeftOut = !slices.Contains(d.ApprovedTargets, f.Path)
	}
	var err error
	if f.FileDiff, err = p.Diff(file, diff.Options{More: more, HideSpace: p.HideSpace}); err != nil {
		f.Warnings = append(f.Warnings, err.Error())
		return f
	}
	if slices.Contains(imageExtensions, extension(f.Change)) {
		for _, side := range []string{"before", "after"} {
			if _, kind := imageOf(p.Review, f.Change, side); kind != "" {
				f.Images = append(f.Images, side)
			}
		}
	}
	f.Editable = p.Open() && f.After.IsFile() && (f.AllHunks > 0 || f.Before == f.After)
	lines, size := 0, 0
	for _, h := range f.Hunks {
		for _, l := range h.Lines {
			lines, size = lines+1, size+len(l.Text)
		}
	}
	switch {
	case lines > maxDiffLines:
		f.Warnings = append(f.Warnings, fmt.Sprintf("its %d lines are too many for this page; read them with `drawbridge show %s`", lines, clip.ID(p.ID)))
	case !whole && (lines > foldedLines || size > foldedBytes || lines > 0 && f.Fold != ""):
		f.Folded = true
	case lines > 0:
		f.Table = p.table(f).HTML()
	}
	return f
}

func (p *planView) table(f fileView) diffview.Table {
	t := diffview.Table{
		Name: f.Path.String(), Text: f.Text,
		Split: p.View == "split" && f.Verb() == plan.Update, // a new or deleted file has only one side
		Ticks: p.Open() && f.Divisible && (f.AllHunks > 1 || f.Renamed()),
	}
	if p.Decision == nil {
		return t
	}
	for _, part := range p.Decision.Parts {
		if part.Path == f.Path {
			t.Approved = map[int]bool{}
			for _, index := range part.Hunks {
				t.Approved[index] = true
			}
		}
	}
	return t
}

var imageExtensions = []string{".png", ".jpg", ".jpeg", ".gif", ".webp", ".ico", ".bmp", ".svg"}

func extension(t workspace.Change) string { return strings.ToLower(path.Ext(t.Path.String())) }

// imageOf returns one side of a change and its media type, if it is an image.
func imageOf(r *gate.Review, t workspace.Change, side string) (content []byte, kind string) {
	content, after := r.Content(t)
	if side == "after" {
		content = after
	}
	if kind := http.DetectContentType(content); strings.HasPrefix(kind, "image/") {
		return content, kind
	} else if extension(t) == ".svg" && strings.Contains(string(content), "<svg") {
		return []byte(secret.Redact(string(content))), "image/svg+xml"
	}
	return nil, ""
}
