// Package docs searches a project's documentation by section. Each document is
// indexed by itself, once for each version, so an edit costs only that file.
package docs

import (
	"cmp"
	"math"
	"path"
	"slices"
	"strings"

	"drawbridge/internal/project/source"
	"drawbridge/internal/project/words"
)

// A corpus is the documents of one tree.
type corpus struct {
	files            []*source.File
	pages            []*page
	standing         []float32 // of each page
	problems         []source.Problem
	sections, length float64
}

func isGenerated(name string) bool {
	return strings.HasSuffix("/"+name, "/app/generated/openapi.json") ||
		strings.HasSuffix("/"+name, "/app/generated/api-reference.ts")
}

func isDocument(name string) bool {
	switch strings.ToLower(path.Ext(name)) {
	case ".md", ".mdx", ".markdown":
		return !strings.HasPrefix(name, "dist/") && !strings.HasPrefix(name, "coverage/") &&
			!strings.HasPrefix(name, ".cocoframe/")
	case ".json", ".ts":
		return strings.Contains(name, "generated/") && isGenerated(name)
	}
	return false
}

var gathered = &source.Summary[*corpus]{Make: func(t *source.Tree) *corpus {
	files := slices.DeleteFunc(slices.Clone(t.Files()), func(f *source.File) bool { return !isDocument(f.Name) })
	pages, errs := indexed.All(files)
	c := new(corpus)
	for i, p := range pages {
		if errs[i] != nil {
			c.problems = append(c.problems, source.Problem{File: files[i].Name, Message: errs[i].Error()})
			continue
		}
		c.files, c.pages = append(c.files, files[i]), append(c.pages, p)
		c.sections, c.length = c.sections+float64(len(p.sections)), c.length+float64(p.length)
	}
	c.standing = c.standings()
	return c
}}

// Results are the sections that match a query, the best first.
type Results struct {
	// Problems lists the documents that could not be searched.
	Problems []source.Problem

	corpus *corpus
	wants  []want
	hits   []hit
}

type hit struct {
	score         float32
	page, section int32
}

// A want is a term of the query, or a synonym of one.
type want struct {
	term     words.Term
	group    int     // which term of the query
	weight   float64 // by how rare it is among sections, and how often repeated in a page
	postings [][]posting
}

// The weights of BM25F, and of what is added to it.
const (
	saturation     = 1.2  // k1
	lengthEffect   = 0.6  // b
	headingWeight  = 2.5  // against one mention in the body
	trailWeight    = 0.9  // for the page's title and the headings above
	synonymWeight  = 0.6  // against the word itself
	leadWeight     = 0.7  // for a section's first sentences
	pageWeight     = 0.3  // for the score of the page as a whole
	pageSaturation = 3    // a page has more mentions than a section
	linkWeight     = 0.15 // for the logarithm of the number of pages that link to it
	burstEffect    = 0.3  // a subject is repeated where it comes up at all, and an everyday word is not
	aboutWeight    = 0.35 // for a heading that says nothing but what was asked
)

// Search ranks the sections of t's documents.
func Search(t *source.Tree, query string) *Results {
	c := gathered.Of(t)
	r := &Results{Problems: c.problems, corpus: c}
	sought := words.Query(query)
	for group, s := range sought {
		own := c.want(s.Term, group)
		r.wants = append(r.wants, own)
		for _, term := range s.Synonyms {
			w := c.want(term, group)
			w.weight = synonymWeight * min(w.weight, own.weight)
			r.wants = append(r.wants, w)
		}
	}
	var tallies []tally
	for i, p := range c.pages {
		if slices.ContainsFunc(r.wants, func(w want) bool { return len(w.postings[i]) > 0 }) {
			tallies = append(tallies[:0], make([]tally, len(p.sections))...)
			r.score(i, tallies)
		}
	}
	slices.SortFunc(r.hits, func(a, b hit) int {
		if a.score != b.score {
			return cmp.Compare(b.score, a.score)
		}
		return cmp.Or(int(a.page-b.page), int(a.section-b.section))
	})
	return r
}

func (c *corpus) want(t words.Term, group int) want {
	w := want{term: t, group: group, postings: make([][]posting, len(c.pages))}
	var sections, pages, mentions float64
	for i, p := range c.pages {
		w.postings[i] = p.postingsOf(t)
		sections, pages = sections+float64(len(w.postings[i])), pages+float64(min(len(w.postings[i]), 1))
		for _, at := range w.postings[i] {
			mentions += at.mentions()
		}
	}
	w.weight = math.Log(1+(c.sections-sections+0.5)/(sections+0.5)) * math.Pow((mentions+2)/(pages+1), burstEffect)
	return w
}

// A tally is one section's score so far.
type tally struct {
	score   float64
	best    float64 // within the group at hand
	count   float64 // of the term at hand
	headed  bool    // by the term at hand, itself or from above
	matched bool
	covered float64 // terms of its heading that were asked for
}

func normal(length int32, mean float64) float64 {
	return 1 - lengthEffect + lengthEffect*float64(length)/max(mean, 1)
}

// score adds the hits of one page.
func (r *Results) score(index int, tallies []tally) {
	c, p := r.corpus, r.corpus.pages[index]
	var whole, wholeBest float64
	for n, w := range r.wants {
		if postings := w.postings[index]; len(postings) > 0 {
			count := c.count(p, postings, tallies)
			wholeBest = max(wholeBest, w.weight*count/(count+pageSaturation))
			for i := range tallies {
				t := &tallies[i]
				if parent := p.sections[i].parent; parent >= 0 && tallies[parent].headed {
					t.count += trailWeight
					t.headed = true
				}
				t.best = max(t.best, w.weight*t.count/(t.count+saturation))
			}
		}
		if n+1 == len(r.wants) || r.wants[n+1].group != w.group {
			whole, wholeBest = whole+wholeBest, 0
			for i := range tallies {
				tallies[i].score += tallies[i].best
				tallies[i].best = 0
			}
		}
	}
	for i, t := range tallies {
		if t.matched {
			about := min(1, t.covered/float64(max(1, p.sections[i].headingLength)))
			r.hits = append(r.hits, hit{float32(t.score*(1+aboutWeight*about)+pageWeight*whole) * c.standing[index], int32(index), int32(i)})
		}
	}
}

// count notes how much of one term each section has, and returns how much the page has.
func (c *corpus) count(p *page, postings []posting, tallies []tally) (whole float64) {
	for i := range tallies {
		tallies[i].count = 0
		tallies[i].headed = false
	}
	for _, at := range postings {
		t, mentions := &tallies[at.section()], at.mentions()
		t.count = mentions / normal(p.sections[at.section()].length, c.length/c.sections)
		t.matched = true
		whole += mentions / normal(p.length, c.length/float64(len(c.pages)))
		if at&inLead != 0 {
			t.count += leadWeight
		}
		t.headed = at&inHeading != 0
		if t.headed {
			t.count, t.covered = t.count+headingWeight, t.covered+1
			if whole++; at.section() == 0 {
				whole += headingWeight
			}
		}
	}
	return whole
}
