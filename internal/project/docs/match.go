package docs

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"drawbridge/internal/project/source"
	"drawbridge/internal/project/words"
	"drawbridge/internal/secret"
)

// A Match is a section, with secrets redacted.
type Match struct {
	// Title is the section's own heading, and Heading the trail that leads to it.
	Title   string `json:"title"`
	Heading string `json:"heading"`
	File    string `json:"file"`
	// Line is where the excerpt begins, within StartLine to EndLine.
	Line      int    `json:"line"`
	StartLine int    `json:"startLine"`
	EndLine   int    `json:"endLine"`
	Excerpt   string `json:"excerpt"`
}

// In bytes.
const maxExcerpt, maxHeading = 500, 200

// Total returns how many sections match.
func (r *Results) Total() int { return len(r.hits) }

// Page returns up to limit matches from offset. It reads their files.
func (r *Results) Page(offset, limit int) []Match {
	hits := r.hits[min(offset, len(r.hits)):]
	matches := make([]Match, min(limit, len(hits)))
	source.Each(len(matches), func(i int) { matches[i] = r.match(hits[i]) })
	return matches
}

func (r *Results) match(h hit) Match {
	f, p := r.corpus.files[h.page], r.corpus.pages[h.page]
	// The file may have changed or gone since it was indexed, a moment ago.
	text, _ := f.Text()
	text = withLineFeeds(text)
	span := func(from, to int32) []byte { return text[min(int(from), len(text)):min(int(to), len(text))] }
	var trail []string
	for i := h.section; i >= 0; i = p.sections[i].parent {
		heading := p.title
		if i > 0 {
			heading = string(headingText(span(p.sections[i].heading[0], p.sections[i].heading[1])))
		}
		if heading != "" {
			trail = append(trail, clip(secret.Redact(heading), maxHeading))
		}
	}
	s, newline := p.sections[h.section], []byte("\n")
	m := Match{Title: trail[0], File: f.Name, StartLine: 1 + bytes.Count(span(0, s.from), newline)}
	slices.Reverse(trail)
	m.Heading = strings.Join(trail, " > ")
	m.EndLine = m.StartLine + bytes.Count(bytes.TrimRight(span(s.from, s.to), " \r\n"), newline)
	body := []byte(secret.Redact(string(span(s.body, s.to))))
	at := r.passage(body)
	m.Line = min(m.EndLine, m.StartLine+bytes.Count(span(s.from, s.body), newline)+bytes.Count(body[:at], newline))
	m.Excerpt = cmp.Or(clip(string(body[at:min(len(body), at+4*maxExcerpt)]), maxExcerpt), m.Title)
	return m
}

// passage returns the offset of the line that has most of the query, or of the
// word if the line is too long to show.
func (r *Results) passage(body []byte) int {
	best, most := len(body)-len(bytes.TrimLeft(body, " \r\n")), 0.0
	from, score := -maxExcerpt, 0.0
	var seen []int
	offset := 0
	for line := range bytes.Lines(body) {
		from = -maxExcerpt
		words.Each(line, func(t words.Term, at int) {
			i := slices.IndexFunc(r.wants, func(w want) bool { return w.term == t })
			if i < 0 {
				return
			}
			if at-from >= maxExcerpt*3/4 {
				from, score, seen = at, 0, seen[:0]
				if at < maxExcerpt/2 {
					from = 0
				}
			}
			if w := r.wants[i]; !slices.Contains(seen, w.group) {
				seen, score = append(seen, w.group), score+w.weight
				if score > most {
					best, most = offset+from, score
				}
			}
		})
		offset += len(line)
	}
	return best
}

// clip puts text on one line of at most limit bytes.
func clip(text string, limit int) string {
	text = strings.Join(strings.Fields(text), " ")
	if len(text) > limit {
		return strings.ToValidUTF8(text[:limit-len("…")], "") + "…"
	}
	return text
}
