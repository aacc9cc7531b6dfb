package diffview

import "strings"

// A class is a kind of token, and the letter that ends its CSS class.
type class byte

const (
	plain   class = 0
	comment class = 'c'
	literal class = 's'
	keyword class = 'k'
	number  class = 'n'
	callee  class = 'f'
	key     class = 'p'
	escape  class = '!' // in place of a character that would be hidden
)

// maxColoured is the longest line that gets colour, in bytes.
const maxColoured = 2000

// A scanner colours consecutive lines. It only guesses, and never hides text.
type scanner struct {
	*language
	inside *region // left open by an earlier line
}

// classes returns the class of each byte of the next line.
func (s *scanner) classes(line string) []class {
	classes := make([]class, len(line))
	if s.language == nil || len(line) > maxColoured {
		return classes
	}
	for i := 0; i < len(line); {
		end, c := s.token(line, i)
		for ; i < end; i++ {
			classes[i] = c
		}
	}
	return classes
}

func (s *scanner) token(line string, i int) (end int, c class) {
	if r := s.inside; r != nil {
		end, _ = s.finish(r, line, i)
		return end, r.class
	}
	rest := line[i:]
	switch {
	case s.prose && i == 0 && rest[0] == '#':
		return len(line), key
	case s.comment != "" && strings.HasPrefix(rest, s.comment) && (i == 0 || line[i-1] == ' ' || line[i-1] == '\t'):
		return len(line), comment
	}
	for n := range s.regions {
		if r := &s.regions[n]; strings.HasPrefix(rest, r.open) {
			end, closed := s.finish(r, line, i+len(r.open))
			switch {
			case !closed && !r.long: // an apostrophe, more likely than a string
				return i + 1, plain
			case s.keys && r.class == literal && strings.HasPrefix(line[end:], ":"):
				return end, key
			}
			return end, r.class
		}
	}
	end = i
	for end < len(line) && (inWord(line[end]) || s.keys && end > i && line[end] == '-') {
		end++
	}
	if end == i || s.prose {
		return max(end, i+1), plain
	}
	return end, s.word(line[:i], line[i:end], line[end:])
}

// finish finds where a region ends, and remembers one that goes on.
func (s *scanner) finish(r *region, line string, i int) (end int, closed bool) {
	for s.inside = nil; i < len(line); i++ {
		if strings.HasPrefix(line[i:], r.close) {
			return i + len(r.close), true
		} else if line[i] == '\\' && !r.raw {
			i++
		}
	}
	if r.long {
		s.inside = r
	}
	return len(line), false
}

func (s *scanner) word(before, word, after string) class {
	if s.anyCase {
		word = strings.ToLower(word)
	}
	next := strings.TrimLeft(after, " ")
	switch {
	case s.tags && (strings.HasSuffix(before, "<") || strings.HasSuffix(before, "</")):
		return keyword
	case s.keys && (strings.HasPrefix(after, ":") || strings.HasPrefix(next, "=")):
		return key
	case '0' <= word[0] && word[0] <= '9' || listed(constants, word):
		return number
	case listed(s.keywords, word) && !strings.HasSuffix(before, "."):
		return keyword
	case strings.HasPrefix(after, "("):
		return callee
	}
	return plain
}

func inWord(c byte) bool {
	return c == '_' || c >= 0x80 || '0' <= c && c <= '9' || 'a' <= c|0x20 && c|0x20 <= 'z'
}
