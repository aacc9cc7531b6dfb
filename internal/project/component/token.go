package component

import (
	"bytes"
	"slices"
	"strings"
)

// A token is a word, a string with its quotes, or a mark. It is a span of the
// text, so that a list of them holds no pointers.
type token struct {
	from, to int32
	inside   int32 // for an opening bracket, how many tokens on its partner is
}

// A script is JavaScript or TypeScript as tokens. It is scanned and not parsed:
// that is many times cheaper, keeps the types, and takes a file that is half written.
type script struct {
	text   string
	tokens []token
}

func isWord(c byte) bool {
	return c|0x20 >= 'a' && c|0x20 <= 'z' || c >= '0' && c <= '9' || c == '_' || c == '$' || c >= 0x80
}

func scan(text string) script {
	s := script{text, make([]token, 0, len(text)/5)}
	for i := 0; i < len(text); {
		from, c, rest := i, text[i], text[i+1:]
		before := byte(' ')
		if i > 0 {
			before = text[i-1]
		}
		switch i++; {
		case c <= ' ':
			continue
		case isWord(c):
			for i < len(text) && isWord(text[i]) {
				i++
			}
		case c == '/' && strings.HasPrefix(rest, "/") && before != ':': // as a URL in markup has
			i += through(rest, "\n")
			continue
		case c == '/' && strings.HasPrefix(rest, "*") && !isWord(before):
			i += through(rest, "*/")
			continue
			// A regular expression.
		case c == '/' && len(s.at(len(s.tokens)-1)) == 1 && strings.ContainsAny(s.at(len(s.tokens)-1), "(=,:["):
			i += quoted(rest, c)
		case c == '"' || c == '`' || c == '\'' && !isWord(before): // which is an apostrophe in markup
			i += quoted(rest, c)
		case c == '\\' && rest != "":
			i++
		case c == '=' && strings.HasPrefix(rest, ">"):
			i++
		}
		s.tokens = append(s.tokens, token{from: int32(from), to: int32(i)})
	}
	s.pair()
	return s
}

// pair matches each kind of bracket by itself, so that a stray one spoils no other kind.
func (s script) pair() {
	var open [4][]int32
	for i, t := range s.tokens {
		switch n := strings.IndexByte("([{<)]}>", s.text[t.from]); {
		case n >= 4 && len(open[n-4]) > 0:
			stack := open[n-4]
			last := stack[len(stack)-1]
			s.tokens[last].inside, open[n-4] = int32(i)-last, stack[:len(stack)-1]
		case n >= 0 && n < 4:
			open[n] = append(open[n], int32(i))
		}
	}
}

func through(text, end string) int {
	if i := strings.Index(text, end); i >= 0 {
		return i + len(end)
	}
	return len(text)
}

// quoted returns the length of text through its closing quote, or 0 if there is none.
func quoted(text string, quote byte) int {
	for i := 0; i < len(text) && (text[i] != '\n' || quote == '`'); i++ {
		switch text[i] {
		case '\\':
			i++
		case quote:
			return i + 1
		}
	}
	return 0
}

// at returns token i, or "" if there is none.
func (s script) at(i int) string {
	if i < 0 || i >= len(s.tokens) {
		return ""
	}
	return s.text[s.tokens[i].from:s.tokens[i].to]
}

func (s script) is(i int, tokens ...string) bool {
	for n, want := range tokens {
		if s.at(i+n) != want {
			return false
		}
	}
	return true
}

func (s script) word(i int) bool { return s.at(i) != "" && isWord(s.at(i)[0]) }

// literal returns the value of token i if it is a string.
func (s script) literal(i int) (string, bool) {
	if t := s.at(i); len(t) > 1 && (t[0] == '"' || t[0] == '\'') {
		return t[1 : len(t)-1], true
	}
	return "", false
}

func (s script) beginsLine(i int) bool {
	return i == 0 || strings.Contains(s.text[s.tokens[i-1].to:s.tokens[i].from], "\n")
}

// find returns where a run of tokens begins, or -1.
func (s script) find(tokens ...string) int {
	for i := range s.tokens {
		if s.is(i, tokens...) {
			return i
		}
	}
	return -1
}

// skip returns the token after i, or after the brackets that i opens.
func (s script) skip(i int) int {
	if i < 0 || i >= len(s.tokens) {
		return i + 1
	}
	return i + 1 + int(s.tokens[i].inside)
}

// source returns tokens from up to to, on one line and without comments.
func (s script) source(from, to int) string {
	var b strings.Builder
	for i := from; i < min(to, len(s.tokens)); i++ {
		if i > from && s.tokens[i-1].to < s.tokens[i].from {
			b.WriteByte(' ')
		}
		b.WriteString(s.at(i))
	}
	return b.String()
}

// divide returns the code and the markup of a Vue, Svelte or Astro file.
func divide(text []byte) (code, markup string) {
	var c, m []byte
	if rest, ok := bytes.CutPrefix(bytes.TrimSpace(text), []byte("---")); ok {
		front, after, _ := bytes.Cut(rest, []byte("\n---"))
		c, text = append(c, front...), after
	}
	for {
		i := bytes.IndexByte(text, '<')
		if i < 0 {
			return string(c), string(append(m, text...))
		}
		m, text = append(m, text[:i]...), text[i:]
		switch {
		case bytes.HasPrefix(text, []byte("<!--")):
			_, text, _ = bytes.Cut(text, []byte("-->"))
		case bytes.HasPrefix(text, []byte("<script")):
			end := tagEnd(text)
			text, i = text[end:], int(text[end-2])
			if i != '/' {
				var body []byte
				body, text, _ = bytes.Cut(text, []byte("</script"))
				c = append(append(c, '\n'), body...)
			}
		default:
			m, text = append(m, '<'), text[1:]
		}
	}
}

// tagEnd passes over quoted attributes, since generics="T extends A<B>" is one.
func tagEnd(text []byte) int {
	inQuotes := false
	for i, c := range text {
		inQuotes = inQuotes != (c == '"')
		if c == '>' && !inQuotes {
			return i + 1
		}
	}
	return len(text)
}

// members calls yield for each named member of the object or list that token
// open begins, with the tokens after its name.
func (s script) members(open int, yield func(name string, from, to int)) {
	if s.at(open) != "{" && s.at(open) != "[" {
		return
	}
	for i, limit := open+1, s.skip(open)-1; i < limit; {
		if s.at(i) == "readonly" && s.word(i+1) {
			i++
		}
		end := s.end(s.skip(i), limit)
		if name, ok := s.literal(i); ok {
			yield(name, i+1, end)
		} else if s.word(i) {
			yield(s.at(i), i+1, end)
		}
		i = end
		if s.at(i) == "," || s.at(i) == ";" {
			i++
		}
	}
}

func (s script) joins(i int) bool {
	return slices.Contains([]string{"|", "&", "?", ":", "=", "=>"}, s.at(i))
}

// end returns where a member ends: at a separator, or at a line that does not continue the last.
func (s script) end(i, limit int) int {
	for ; i < limit && s.at(i) != "," && s.at(i) != ";"; i = s.skip(i) {
		if s.beginsLine(i) && !s.joins(i) && !s.joins(i-1) {
			break
		}
	}
	return min(i, limit)
}
