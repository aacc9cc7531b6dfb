package link

import (
	"bytes"
	"slices"
	"unicode/utf8"
)

// skimJSX finds the links in a script without parsing it, which is many
// times faster. It follows only strings, comments, brackets and tags, and gives
// up wherever it might disagree with the parser.
func skimJSX(text []byte) (links []Link, ok bool) {
	s := skimmer{text: text, line: 1}
	oddLines := bytes.Count(text, []byte("\r")) > bytes.Count(text, []byte("\r\n")) ||
		bytes.Contains(text, []byte("\u2028")) || bytes.Contains(text, []byte("\u2029"))
	if oddLines || !utf8.Valid(text) || begins(text, "#!") || !s.code(0) {
		return nil, false
	}
	slices.SortStableFunc(s.links, byLine)
	return s.links, true
}

const maxSkimDepth = 200

// A skimmer's methods move past what they are named for, or report that they cannot.
type skimmer struct {
	text      []byte
	at, depth int
	links     []Link
	// line is that of the offset counted.
	line, counted int
	// firstWord is the first name in the expression being read.
	firstWord []byte
}

func (s *skimmer) take(prefix string) bool {
	if !begins(s.text[s.at:], prefix) {
		return false
	}
	s.at += len(prefix)
	return true
}

// space moves past blanks and comments, and reports whether anything follows.
func (s *skimmer) space() bool {
	for s.at < len(s.text) {
		switch c := s.text[s.at]; {
		case c <= ' ':
			s.at++
		case c != '/':
			return true
		case s.take("//"):
			s.at = past(s.text, s.at, "\n")
		case s.take("/*"):
			s.at = past(s.text, s.at, "*/")
		default:
			return true
		}
	}
	return false
}

func inWord(c byte) bool {
	return c|0x20 >= 'a' && c|0x20 <= 'z' || c >= '0' && c <= '9' || c == '_' || c == '$'
}

// word moves past a name or a number. Those in a tag may also have some marks.
func (s *skimmer) word(inTag bool) []byte {
	text, end := s.text, s.at
	for end < len(text) && (inWord(text[end]) || inTag && (text[end] == '-' || text[end] == '.' || text[end] == ':')) {
		end++
	}
	word := text[s.at:end]
	s.at = end
	return word
}

// A position says what a / or a < would begin.
type position uint8

const (
	beforeValue     position = iota // a regular expression or a tag
	afterValue                      // an operator
	afterDot                        // nothing; a keyword is a plain name here
	beforeCondition                 // nothing; after the parentheses, a statement begins
	afterBrace                      // either, as it ended a block or an object
)

// code moves past the bracket that closes it, or with 0 to the end.
func (s *skimmer) code(closing byte) bool {
	if s.depth++; s.depth > maxSkimDepth {
		return false
	}
	for now, ok := beforeValue, true; ok; {
		if !s.space() {
			return closing == 0
		}
		c := s.text[s.at]
		if inWord(c) {
			now = s.after(s.word(false), now)
			continue
		}
		s.at++
		next := afterValue
		switch c {
		case ')', ']', '}':
			s.depth--
			return c == closing
		case '(':
			ok = s.code(')')
			if now == beforeCondition {
				next = beforeValue
			}
		case '[':
			ok = s.code(']')
		case '{':
			ok, next = s.code('}'), afterBrace
		case '"', '\'', '`':
			ok = s.quoted(c)
		case '/', '<':
			switch {
			case now == afterValue:
				next = beforeValue
				_ = c == '<' && s.take("<")
			case now != beforeValue:
				ok = false
			case c == '/':
				ok = s.quoted(c)
			default:
				ok = s.element()
			}
		case '.':
			next = afterDot
			if s.take("..") {
				next = beforeValue
			}
		case '#':
			next = afterDot
		case '+', '-', '!':
			// These follow a value, and leave it one, only if they touch it.
			touching := s.at > 1 && s.text[s.at-2] > ' '
			if doubled := c != '!' && s.take(string(c)); now != afterValue || !touching || c != '!' && !doubled {
				next = beforeValue
			}
		default:
			ok, next = c < 0x80 && c != '\\', beforeValue
		}
		now = next
	}
	return false
}

func (s *skimmer) after(word []byte, now position) position {
	if s.firstWord == nil {
		s.firstWord = word
	}
	if now == afterDot {
		return afterValue
	}
	switch string(word) {
	case "if", "for", "while", "with":
		return beforeCondition
	case "await", "case", "default", "delete", "do", "else", "in", "instanceof", "new", "of", "return", "throw", "typeof", "void", "yield":
		return beforeValue
	}
	return afterValue
}

// quoted moves past the rest of a string, a template or a regular expression.
func (s *skimmer) quoted(quote byte) bool {
	for inClass := false; s.at < len(s.text); {
		c := s.text[s.at]
		s.at++
		switch {
		case c == quote && !inClass:
			return true
		case c == '\\':
			s.at = min(s.at+1, len(s.text))
		case quote == '`':
			if c == '$' && s.take("{") && !s.code('}') {
				return false
			}
		case c == '\n':
			return false
		case quote == '/' && (c == '[' || c == ']'):
			inClass = c == '['
		}
	}
	return false
}

// element begins after its <, and ends with its closing tag.
func (s *skimmer) element() bool {
	if s.depth++; s.depth > maxSkimDepth {
		return false
	}
	defer func() { s.depth-- }()
	tag, earlier := s.word(true), len(s.links)
	var leading []attribute
	for s.space() {
		empty := s.take("/>")
		if empty || s.take(">") {
			if len(leading) > 0 {
				var d document
				d.element(string(tag), leading)
				s.links = slices.Insert(s.links, earlier, d.links...) // before those in its attributes
			}
			return empty || s.children(tag)
		}
		if !s.attribute(&leading) {
			return false
		}
	}
	return false
}

func (s *skimmer) children(tag []byte) bool {
	for s.at < len(s.text) {
		c := s.text[s.at]
		s.at++
		switch {
		case c == '<' && s.take("/"):
			return bytes.Equal(s.word(true), tag) && s.space() && s.take(">")
		case c == '<' && !s.element(), c == '{' && !s.code('}'), c == '>', c == '}':
			return false
		}
	}
	return false
}

// attribute adds itself to leading if it is one that can hold a link.
func (s *skimmer) attribute(leading *[]attribute) bool {
	if s.take("{") {
		return s.code('}')
	}
	start, name := s.at, s.word(true)
	if len(name) == 0 || !s.space() {
		return false
	}
	if !isLinkAttribute(name) {
		_, ok := s.value()
		return ok
	}
	s.line += bytes.Count(s.text[s.counted:start], []byte("\n"))
	s.counted = start
	a, outerWord := attribute{name: string(name), value: Computed, line: s.line}, s.firstWord
	s.firstWord = nil
	written, ok := s.value()
	word := s.firstWord
	if outerWord != nil {
		s.firstWord = outerWord
	}
	if !ok || len(written) == 0 {
		return false
	}
	inner := written[1 : len(written)-1]
	switch text, isLiteral := literal(inner); {
	case written[0] != '{':
		a.value, ok = string(inner), !bytes.ContainsAny(inner, "\n") &&
			(!bytes.Contains(inner, []byte("&")) || !bytes.Contains(inner, []byte(";")))
	case isLiteral && !bytes.ContainsAny(text, `\$`):
		a.value = string(text)
	default: // only the parser knows what a constant in capitals is, or sees through a cast
		ok = !bytes.Equal(word, bytes.ToUpper(word)) && string(word) != "as" && string(word) != "satisfies"
	}
	*leading = append(*leading, a)
	return ok
}

// value moves past an attribute's value, if it has one, and returns it as written.
func (s *skimmer) value() (written []byte, ok bool) {
	if !s.take("=") {
		return nil, true
	}
	if !s.space() {
		return nil, false
	}
	start := s.at
	switch s.at++; s.text[start] {
	case '{':
		ok = s.code('}')
	case '"', '\'':
		end := bytes.IndexByte(s.text[s.at:], s.text[start])
		s.at, ok = s.at+end+1, end >= 0
	}
	return s.text[start:s.at], ok
}
