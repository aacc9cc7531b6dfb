package offering

import (
	"time"

	"drawbridge/internal/text/clip"
)

// MaxListed is how many rows, keys or files a [Listing] has at most, and MaxCell how many characters of each value.
const (
	MaxListed = 100
	MaxCell   = 200
)

// A Listing is a look at a resource.
type Listing struct {
	Tables  []string // that can be browsed
	Columns []string
	Rows    [][]string
	// Texts is empty, or has a text for each row that is too long for a column.
	Texts []string
	// Paths is true if each row begins with the path of a public file, or with "".
	Paths bool
	More  bool
}

// Add adds a row, and reports whether there was room for it.
func (l *Listing) Add(row ...string) bool {
	l.More = len(l.Rows) == MaxListed
	if !l.More {
		l.Rows = append(l.Rows, row)
	}
	return !l.More
}

// AddText is [Listing.Add] for values that may be long.
func (l *Listing) AddText(row ...string) {
	for i, cell := range row {
		row[i] = clip.Runes(cell, MaxCell)
	}
	l.Add(row...)
}

// When writes a time for a [Listing].
func When(t time.Time) string { return t.UTC().Format("2 Jan 2006, 15:04:05 UTC") }
