package words

import (
	"slices"
	"strings"
	"sync"
)

// A Sought is one term of a query, with others that may stand in for it.
type Sought struct {
	Term     Term
	Synonyms []Term
}

// Query returns what a question asks for. The words that only make it a
// question are left out, unless it has no others.
func Query(text string) (query []Sought) {
	terms := Of(text)
	if telling := slices.DeleteFunc(slices.Clone(terms), IsFiller); len(telling) > 0 {
		terms = telling
	}
	for _, t := range terms {
		others := slices.DeleteFunc(slices.Clone(synonyms()[t]),
			func(other Term) bool { return slices.Contains(terms, other) })
		query = append(query, Sought{t, others})
	}
	return query
}

// IsFiller reports whether t is an English word that says nothing of a subject.
func IsFiller(t Term) bool {
	_, found := slices.BinarySearch(fillers(), t)
	return found
}

var fillers = sync.OnceValue(func() []Term {
	return slices.Sorted(slices.Values(Of(`a an the i me my we our you your it its this that these those there they them their s t
		is are am was were be been do does did can could should would will may might has have had
		how what which where when why who of to in on at for from with by as into about and or but if so than then
		want need please way some any just`)))
})

// Each line holds words that people use for one thing in software.
const thesaurus = `remove delete uninstall drop
	disable off deactivate
	enable activate
	create make generate new
	add install
	change modify customize edit override
	config configure setting option setup
	folder directory dir
	error failure fail exception crash
	upgrade update migrate
	start run launch execute
	stop prevent block avoid
	show display render
	hide exclude ignore skip
	image picture photo img
	env environment
	auth authentication login signin
	deploy publish host
	fast speed performance optimize faster
	slow performance
	doc documentation
	repo repository
	db database
	dev development
	param parameter argument
	dependency package library
	style css stylesheet
	javascript js
	typescript ts
	language locale i18n translation
	check validate verify
	keep persist preserve maintain
	save store
	fetch load download retrieve
	several multiple many
	modal dialog
	nav navigation navbar
	btn button
	spinner loader
	toast notification`

var synonyms = sync.OnceValue(func() map[Term][]Term {
	all := map[Term][]Term{}
	for line := range strings.Lines(thesaurus) {
		group := Of(line)
		for _, t := range group {
			all[t] = append(all[t], group...)
		}
	}
	return all
})
