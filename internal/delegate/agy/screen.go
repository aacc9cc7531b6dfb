package agy

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// The screen is wide enough for the sign-in URL to fit on one row.
const (
	screenRows    = 100
	screenColumns = 4096
	maxSequence   = 16 << 10
)

// A screen is as much of a terminal as it takes to read agy's. agy repaints only
// the cells that changed, so the bytes alone do not spell what is shown.
type screen struct {
	// replies gets the answers to queries, without which agy draws nothing.
	replies io.Writer

	rows    [screenRows][]rune
	x, y    int
	last    rune
	link    string // the latest hyperlink to the sign-in page
	pending []byte // a character or sequence that has not all arrived
}

func (s *screen) write(p []byte) {
	p = append(s.pending, p...)
	for n := s.take(p); n > 0; n = s.take(p) {
		p = p[n:]
	}
	s.pending = p
	if len(p) > maxSequence {
		s.pending = nil
	}
}

// take acts on the start of p, and returns its length, or 0 if it is incomplete.
func (s *screen) take(p []byte) int {
	if !utf8.FullRune(p) {
		return 0
	}
	r, n := utf8.DecodeRune(p)
	switch {
	case r == 0x1b:
		return s.escape(p)
	case r == '\r':
		s.x = 0
	case r == '\n':
		s.lineFeed()
	case r == '\b':
		s.move(s.x-1, s.y)
	case r == '\t':
		s.move(s.x+8-s.x%8, s.y)
	case r >= ' ':
		s.put(r)
	}
	return n
}

func (s *screen) escape(p []byte) int {
	if len(p) < 2 {
		return 0
	}
	switch body := p[2:]; p[1] {
	case '[':
		end := slices.IndexFunc(body, func(b byte) bool { return b >= '@' })
		if end < 0 {
			return 0
		}
		s.control(string(body[:end]), body[end])
		return end + 3
	case ']', 'P', '_':
		// A string ends at a bell, or at the escape that begins its terminator.
		end := bytes.IndexAny(body, "\a\x1b")
		if end < 0 {
			return 0
		}
		if fields := strings.SplitN(string(body[:end]), ";", 3); len(fields) == 3 &&
			fields[0] == "8" && strings.HasPrefix(fields[2], signInPage) {
			s.link = fields[2]
		}
		return end + 2
	case '(', ')':
		return 3 * min(len(body), 1)
	case 'M':
		s.move(s.x, s.y-1)
	}
	return 2
}

func (s *screen) control(params string, final byte) {
	first, second, _ := strings.Cut(params, ";")
	n, row := max(number(first), 1), s.reach(s.x)
	switch final {
	case 'A':
		s.move(s.x, s.y-n)
	case 'B':
		s.move(s.x, s.y+n)
	case 'C':
		s.move(s.x+n, s.y)
	case 'D':
		s.move(s.x-n, s.y)
	case 'E':
		s.move(0, s.y+n)
	case 'F':
		s.move(0, s.y-n)
	case 'G', '`':
		s.move(n-1, s.y)
	case 'd':
		s.move(s.x, n-1)
	case 'H', 'f':
		s.move(number(second)-1, n-1)
	case 'J', 'K':
		s.erase(number(first), final == 'J')
	case 'X':
		s.blank(s.x, s.x+n)
	case 'P':
		s.rows[s.y] = slices.Delete(row, s.x, min(s.x+n, len(row)))
	case '@':
		row = slices.Insert(row, s.x, slices.Repeat([]rune{' '}, n)...)
		s.rows[s.y] = row[:min(len(row), screenColumns)]
	case 'L':
		copy(s.rows[min(s.y+n, screenRows):], s.rows[s.y:])
		clear(s.rows[s.y:min(s.y+n, screenRows)])
	case 'M':
		clear(s.rows[s.y+copy(s.rows[s.y:], s.rows[min(s.y+n, screenRows):]):])
	case 'b':
		for range n {
			s.put(cmp.Or(s.last, ' '))
		}
	case 'h', 'l':
		if params == "?1049" { // the other screen
			s.erase(2, true)
		}
	default:
		s.answer(params + string(final))
	}
}

func (s *screen) answer(query string) {
	switch mode, asksForMode := strings.CutSuffix(query, "$p"); {
	case query == "c", query == "0c":
		fmt.Fprint(s.replies, "\x1b[?62;22c")
	case query == "6n":
		fmt.Fprintf(s.replies, "\x1b[%d;%dR", s.y+1, s.x+1)
	case asksForMode && strings.HasPrefix(mode, "?"):
		fmt.Fprintf(s.replies, "\x1b[?%d;0$y", number(mode[1:])) // not recognised
	}
}

func number(text string) int {
	n, _ := strconv.Atoi(text)
	return min(max(n, 0), screenColumns)
}

func (s *screen) move(x, y int) {
	s.x = min(max(x, 0), screenColumns-1)
	s.y = min(max(y, 0), screenRows-1)
}

func (s *screen) lineFeed() {
	if s.y == screenRows-1 {
		s.rows[copy(s.rows[:], s.rows[1:])] = nil
	}
	s.move(s.x, s.y+1)
}

// reach returns the cursor's row, at least n cells long.
func (s *screen) reach(n int) []rune {
	for len(s.rows[s.y]) < n {
		s.rows[s.y] = append(s.rows[s.y], ' ')
	}
	return s.rows[s.y]
}

func (s *screen) put(r rune) {
	if s.x == screenColumns {
		s.x = 0
		s.lineFeed()
	}
	s.reach(s.x + 1)[s.x] = r
	s.last = r
	s.x++
}

func (s *screen) blank(from, to int) {
	for row := s.rows[s.y]; from < min(to, len(row)); from++ {
		row[from] = ' '
	}
}

// erase clears after the cursor (0), before it (1) or both, in its row or everywhere.
func (s *screen) erase(part int, everywhere bool) {
	if part != 1 {
		s.blank(s.x, screenColumns)
	}
	if part != 0 {
		s.blank(0, s.x+1)
	}
	if everywhere && part != 1 {
		clear(s.rows[s.y+1:])
	}
	if everywhere && part != 0 {
		clear(s.rows[:s.y])
	}
}

// lines are the rows without their margins.
func (s *screen) lines() []string {
	lines := make([]string, screenRows)
	for i, row := range s.rows {
		lines[i] = strings.TrimSpace(string(row))
	}
	return lines
}
