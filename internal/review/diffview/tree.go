package diffview

import (
	"html"
	"html/template"
	"strconv"
	"strings"

	"drawbridge/internal/gate/plan"
	"drawbridge/internal/text/diff"
)

// openFiles is how many files a tree can have and still start unfolded.
const openFiles = 100

// A Tree lists a plan's files by folder, each as a link to "#file-" and its index.
type Tree struct {
	Files []plan.File
	// Form is the id of the form that gets a checkbox per file, if any does.
	Form string
	// Start is the first file that the page shows.
	Start int
	// Page is the page's address, ending in a query.
	Page string
	// Flagged holds the paths that have a warning.
	Flagged  map[string]bool
	Unticked map[string]bool
}

// HTML renders the tree. A template would take longer for a large plan than
// the whole rest of its page.
func (t Tree) HTML() template.HTML {
	var b strings.Builder
	b.Grow(256 * len(t.Files))
	t.Page = html.EscapeString(t.Page)
	t.write(&b, "", 0, len(t.Files))
	return template.HTML(b.String()) //nolint:gosec // every name is escaped
}

// write lists the targets in a folder. They are sorted by path, so those of
// each folder below it are next to each other.
func (t Tree) write(b *strings.Builder, folder string, from, to int) {
	put := func(parts ...string) {
		for _, part := range parts {
			b.WriteString(part)
		}
	}
	put("<ul>")
	for i := from; i < to; {
		path := t.path(i)
		name, _, nested := strings.Cut(path[len(folder):], "/")
		if !nested {
			index, name := strconv.Itoa(t.Files[i].Index), html.EscapeString(diff.Visible(name))
			verb := string(plan.VerbOf(t.Files[i].Change))
			if t.Files[i].Renamed() {
				verb = "rename"
			}
			put(`<li class="`, verb)
			if t.Flagged[path] || t.Flagged[t.Files[i].From.String()] {
				put(" flagged")
			}
			put(`">`)
			if t.Form != "" {
				put(`<input type="checkbox" name="file" autocomplete="off" form="`,
					t.Form, `" value="`, index, `" aria-label="`, name, `"`)
				if !t.Unticked[path] {
					put(" checked")
				}
				put(">")
			}
			put(`<a href="`, t.Page, "&amp;from=", index, "#file-", index, `">`, name, "</a></li>")
			i++
			continue
		}
		inner, end := folder+name+"/", i+1
		for end < to && strings.HasPrefix(t.path(end), inner) {
			end++
		}
		// A folder that holds only a folder shares its row.
		for {
			next, _, nested := strings.Cut(path[len(inner):], "/")
			if !nested || !strings.HasPrefix(t.path(end-1), inner+next+"/") {
				break
			}
			inner += next + "/"
		}
		name = html.EscapeString(diff.Visible(inner[len(folder):]))
		first, beyond := t.Files[i].Index, t.Files[end-1].Index+1
		put("<li><details")
		if len(t.Files) <= openFiles || first <= t.Start && t.Start < beyond {
			put(" open")
		}
		put("><summary>")
		if t.Form != "" {
			put(`<input type="checkbox" autocomplete="off" class="scripted" data-folder="`,
				strconv.Itoa(first), "-", strconv.Itoa(beyond), `" aria-label="`, name, `" checked>`)
		}
		put(name, "</summary>")
		t.write(b, inner, i, end)
		put("</details></li>")
		i = end
	}
	put("</ul>")
}

func (t Tree) path(i int) string { return t.Files[i].Path.String() }
