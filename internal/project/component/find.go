package component

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"drawbridge/internal/project/source"
	"drawbridge/internal/project/words"
)

// Find returns the components that match a name, a path or a description, the
// best first, and the more used of equals. An empty query matches all of them.
func Find(t *source.Tree, query string) []Component {
	all, _ := List(t)
	query = strings.TrimSpace(query)
	if query == "" {
		return slices.Clone(all)
	}
	type match struct {
		Component
		score float64
	}
	var matches []match
	sought, lower, uses := words.Query(query), strings.ToLower(query), used.Of(t)
	whole := strings.Join(words.Split(lower), "")
	if len(sought) > 1 {
		sought = slices.DeleteFunc(sought, func(s words.Sought) bool { return s.Term == words.Of("component")[0] })
	}
	for i, l := range labelled.Of(t) {
		c, score := all[i], l.score(sought)
		switch {
		case l.lower == whole:
			score += 10
		case strings.ContainsAny(query, "/.") && strings.Contains(strings.ToLower(c.Source), lower):
			score += 5
		case len(whole) > 3 && strings.Contains(l.lower, whole) || whole != "" && strings.HasPrefix(l.lower, whole):
			score += 0.5
		}
		if score > 0 {
			matches = append(matches, match{c, score})
		}
	}
	slices.SortStableFunc(matches, func(a, b match) int {
		if a.score != b.score {
			return cmp.Compare(b.score, a.score)
		}
		return cmp.Compare(uses[b.key()], uses[a.key()])
	})
	found := make([]Component, len(matches))
	for i, m := range matches {
		found[i] = m.Component
	}
	return found
}

// A label holds the terms that a component is found by.
type label struct {
	lower       string
	name, place []words.Term
}

// Folders that hold most components say nothing about any of them.
var commonFolders = []string{"app", "apps", "src", "lib", "components", "_components", "packages", "index", "web"}

var labelled = &source.Summary[[]label]{Make: func(t *source.Tree) []label {
	all, _ := List(t)
	labels := make([]label, len(all))
	source.Each(len(all), func(i int) {
		c := all[i]
		place := strings.Split(strings.TrimSuffix(c.Source, path.Ext(c.Source)), "/")
		place = slices.DeleteFunc(place, func(part string) bool { return slices.Contains(commonFolders, part) })
		labels[i] = label{strings.ToLower(c.Name), words.Of(c.Name), words.Of(strings.Join(place, " "))}
	})
	return labels
}}

func (l label) score(query []words.Sought) (score float64) {
	// Of two names that hold a word, the shorter is more about it.
	inName := 2 + 1/float64(len(l.name)+1)
	for _, s := range query {
		switch {
		case slices.Contains(l.name, s.Term):
			score += inName
		case slices.ContainsFunc(s.Synonyms, func(t words.Term) bool { return slices.Contains(l.name, t) }):
			score += inName / 2
		case slices.Contains(l.place, s.Term):
			score += 0.75
		}
	}
	return score
}
