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
	"drawbridge/internal/workspace"
)

// How much of a plan one request renders.
const (
	batchFiles = 20
	batchBytes = 256 << 10 // of HTML, after which no further file is begun
	// A longer diff waits until it is asked for.
	foldedLines, foldedBytes = 1500, 256 << 10
	maxDiffLines             = 20000
)

// A fileView is one change, as its card shows it.
type fileView struct {
	workspace.Change
	gate.FileDiff
	Index    int
	Warnings []string
	Table    template.HTML
	Images   []string // the sides that are one
	Folded   bool
	LeftOut  bool // of an approval
}

func (f fileView) Verb() plan.Verb { return plan.VerbOf(f.Change) }

func (f fileView) Next() int { return f.Index + 1 }

// ExactPath survives an attribute, which a name with a line break would not.
func (f fileView) ExactPath() string { return url.PathEscape(f.Path.String()) }

// addFiles renders the changes from p.From on, until the batch is full.
func (p *planView) addFiles(whole bool) {
	size := 0
	for p.Next = p.From; p.Next < min(p.To, p.From+batchFiles) && size < batchBytes; p.Next++ {
		f := p.file(p.Next, whole)
		p.Files = append(p.Files, f)
		size += len(f.Table)
	}
}

func (p *planView) file(i int, whole bool) fileView {
	f := fileView{Change: p.Changes[i], Index: i}
	for _, n := range p.Warnings {
		if n.Path == f.Path.String() && n.Line == 0 { // the others stand beside their lines
			f.Warnings = append(f.Warnings, n.Message)
		}
	}
	for _, c := range p.Conflicts {
		if c.Path == f.Path {
			f.Warnings = append(f.Warnings, c.Reason)
		}
	}
	if d := p.Decision; d != nil && d.Choice == plan.Approve {
		f.LeftOut = !slices.Contains(d.ApprovedTargets, f.Path)
	}
	var err error
	if f.FileDiff, err = p.Diff(f.Change); err != nil {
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
	lines, size := 0, 0
	for _, h := range f.Hunks {
		for _, l := range h.Lines {
			lines, size = lines+1, size+len(l.Text)
		}
	}
	switch {
	case lines > maxDiffLines:
		f.Warnings = append(f.Warnings, fmt.Sprintf("its %d lines are too many for this page; read them with `drawbridge show %s`", lines, clip.ID(p.ID)))
	case !whole && (lines > foldedLines || size > foldedBytes):
		f.Folded = true
	case lines > 0:
		// A new or deleted file has only one side.
		f.Table = diffview.Table(f.Path.String(), f.Text, p.View == "split" && f.Verb() == plan.Update)
	}
	return f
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
