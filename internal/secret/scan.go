package secret

import (
	"cmp"
	"slices"
	"strings"
	"sync"
)

// A syntax says which rules apply to a text.
type syntax int

const (
	anyText    syntax = iota
	sourceCode        // bare words are identifiers
	binaryData        // only known shapes count
)

func syntaxOf(path, text string) syntax {
	switch {
	case strings.IndexByte(text, 0) >= 0:
		return binaryData
	case isSource(path):
		return sourceCode
	}
	return anyText
}

// A span is a secret value, or one line of it. It never holds a line break.
type span struct {
	start, end int
	origin     int // shared by the lines of one secret
	rule       string
	guessed    bool // known by its place rather than its shape
}

// A trigger runs match wherever its text occurs.
type trigger struct {
	text    string // at least three bytes
	anyCase bool
	guess   bool // does not apply to binary data
	// match returns the offset up to which it has dealt with the text. Its
	// trigger is off until there, which is what keeps a scan linear.
	match func(s *scanner, at int) int
}

// An index finds triggers by the low five bits of their first three bytes,
// which are the same in either case. Triggers are numbered from 1.
type index struct {
	triggers []trigger
	first    [1 << 15]uint8
	next     [256]uint8
}

func roll(hash uint, c byte) uint { return (hash<<5 | uint(c&31)) & (1<<15 - 1) }

var loadIndex = sync.OnceValue(func() *index {
	x := &index{triggers: slices.Concat([]trigger{{}}, shapeTriggers(), contextTriggers())}
	for n := 1; n < len(x.triggers); n++ {
		text := x.triggers[n].text
		hash := roll(roll(roll(0, text[0]), text[1]), text[2])
		x.next[n], x.first[hash] = x.first[hash], uint8(n)
	}
	return x
})

// seek returns the next offset from which a trigger may start, and the first
// candidate there, or 0 at the end of the text.
func (x *index) seek(text string, from int) (int, uint8) {
	if from+2 >= len(text) {
		return 0, 0
	}
	hash := roll(roll(0, text[from]), text[from+1])
	for i := from + 2; i < len(text); i++ {
		hash = roll(hash, text[i])
		if n := x.first[hash]; n != 0 {
			return i - 2, n
		}
	}
	return 0, 0
}

type scanner struct {
	text   string
	syntax syntax
	wary   wariness
	spans  []span
}

// A wariness says where plain words, such as super-secret-token, count as a secret.
type wariness int

const (
	nowhere wariness = iota
	afterBearer
	whereAssigned // and after Bearer
)

// scan returns the secrets in text, in order and without overlaps.
func scan(text string, syn syntax, wary wariness) []span {
	x := loadIndex()
	s := &scanner{text: text, syntax: syn, wary: wary}
	var offUntil [256]int
	for at, n := x.seek(text, 0); n != 0; at, n = x.seek(text, at+1) {
		for ; n != 0; n = x.next[n] {
			t := &x.triggers[n]
			if at < offUntil[n] || t.guess && syn == binaryData {
				continue
			}
			head := text[at:min(at+len(t.text), len(text))]
			if head == t.text || t.anyCase && strings.EqualFold(head, t.text) {
				offUntil[n] = t.match(s, at)
			}
		}
	}
	return merge(s.spans)
}

func (s *scanner) found(start, end int, rule string) {
	s.spans = append(s.spans, span{start: start, end: end, origin: start, rule: rule})
}

func (s *scanner) guessed(start, end int, rule string) {
	s.spans = append(s.spans, span{start: start, end: end, origin: start, rule: rule, guessed: true})
}

// merge joins overlapping spans under the most specific rule among them.
func merge(spans []span) []span {
	slices.SortStableFunc(spans, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	out := spans[:0]
	for _, s := range spans {
		if len(out) == 0 || s.start >= out[len(out)-1].end {
			out = append(out, s)
			continue
		}
		last := &out[len(out)-1]
		last.end = max(last.end, s.end)
		if last.guessed && !s.guessed {
			last.rule = s.rule
			last.guessed = false
		}
	}
	return out
}
