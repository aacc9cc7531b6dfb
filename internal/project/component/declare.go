package component

import (
	"path"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"drawbridge/internal/project/words"
)

// A declaration is a function, class or variable at the top of a module.
type declaration struct {
	name                string // "" for a default export that has none
	keyword             string
	from, body, to      int // tokens: the first, the one after the name, and the end
	exported, isDefault bool
}

// declarations relies on layout where brackets cannot be trusted, as in JSX
// text: a declaration is exported, or begins in the first column.
func (s script) declarations() (all []declaration) {
	exports, defaults := map[string]string{}, []string(nil)
	for i, t := range s.tokens {
		if s.at(i) != "export" && t.from > 0 && s.text[t.from-1] != '\n' || s.at(i-1) == "." {
			continue
		}
		d, j := declaration{from: i, to: len(s.tokens)}, i
		d.exported = s.at(j) == "export"
		if d.exported {
			j++
		}
		d.isDefault = d.exported && s.at(j) == "default"
		if d.isDefault {
			j++
		}
		if s.at(j) == "async" {
			j++
		}
		d.keyword = s.at(j)
		d.body = j + 1
		switch {
		case slices.Contains([]string{"function", "class", "const", "let", "var", "type", "interface"}, d.keyword):
			if s.word(j+1) && s.at(j+1) != "extends" {
				d.name = s.at(j + 1)
				d.body = j + 2
			}
		case d.isDefault:
			d.keyword = ""
			d.body = j
			defaults = s.wrapped(j)
		case d.exported && d.keyword == "{":
			if names, end := s.bindings(j); s.at(end) != "from" {
				for _, b := range names {
					exports[b.outer] = b.inner
					if b.inner == "default" {
						defaults = []string{b.outer}
					}
				}
			}
		default:
			continue
		}
		if len(all) > 0 {
			all[len(all)-1].to = i
		}
		all = append(all, d)
	}
	for _, name := range slices.Backward(defaults) {
		if i := slices.IndexFunc(all, func(d declaration) bool { return d.name == name && d.keyword != "type" && d.keyword != "interface" }); i >= 0 && capitalised(name) {
			all[i].exported = true
			all[i].isDefault = true
			all = slices.DeleteFunc(all, func(d declaration) bool { return d.keyword == "" })
			break
		}
	}
	for i, d := range all {
		if as, ok := exports[d.name]; ok {
			all[i].exported = true
			if as != "default" {
				all[i].name = as
			}
		}
	}
	return all
}

// wrapped returns the words of an expression such as memo(Card), if it has no function of its own.
func (s script) wrapped(i int) (names []string) {
	for from := i; i < len(s.tokens) && s.at(i) != ";" &&
		(i == from || !s.beginsLine(i) || !s.word(i) || !s.word(i-1) && s.at(i-1) != ")"); i++ {
		if s.at(i) == "=>" || s.at(i) == "function" || i > from+100 {
			return nil
		}
		if s.word(i) {
			names = append(names, s.at(i))
		}
	}
	return names
}

// A binding is "outer as inner" in an import or an export.
type binding struct{ outer, inner string }

func (s script) bindings(open int) (all []binding, end int) {
	for end = open + 1; s.word(end) || s.at(end) == ","; end++ {
		if before := s.at(end - 1); s.word(end) && s.at(end) != "type" &&
			(before == "{" || before == "," || before == "type") {
			b := binding{s.at(end), s.at(end)}
			if s.at(end+1) == "as" {
				b.inner = s.at(end + 2)
			}
			all = append(all, b)
		}
	}
	return all, end + 1
}

// value returns the first token of what a variable is set to.
func (s script) value(d declaration) int {
	i := d.body
	for d.keyword != "" && i < d.to && s.at(i-1) != "=" {
		i = s.skip(i)
	}
	return i
}

var makers = []string{"forwardRef", "memo", "styled", "lazy", "dynamic", "observer", "defineComponent", "defineIsland", "createElement", "FC", "FunctionComponent"}

// isComponent judges an exported declaration in the file of that name.
func (s script) isComponent(d declaration, file string) bool {
	if d.keyword == "type" || d.keyword == "interface" || d.keyword == "{" || d.name == "" && !d.isDefault ||
		d.name != "" && !capitalised(d.name) && !d.isDefault {
		return false
	}
	markup, made := false, false
	value := s.value(d)
	for i := d.body; i < d.to && !markup; i++ {
		markup = (s.is(i, "<", "/") || s.is(i, "/", ">")) && extension(file) != ".ts"
		made = made || s.at(i) == "createElement" && s.at(i-2) != "document" ||
			i < value+4 && s.at(i) != "createElement" && slices.Contains(makers, s.at(i))
	}
	// Where components are kept, one needs no markup: it may return its children.
	expected := d.name != strings.ToUpper(d.name) && capitalised(d.name) &&
		(strings.HasSuffix(extension(file), "x") || strings.Contains("/"+file, "/app/components/"))
	switch first := s.at(value); {
	case d.keyword == "function":
		return !slices.Contains([]string{"GET", "POST", "PUT", "PATCH", "DELETE"}, d.name) &&
			(markup || made || expected)
	case d.keyword == "class":
		return markup || made || expected && extension(file) == ".ts"
	case first == "{" || first == "[" || first == "new":
		return false
	case first == "(" || first == "<" || first == "async" || first == "function" || s.at(value+1) == "=>":
		return markup || made || expected
	case capitalised(first) && s.at(value+1) == "." && capitalised(s.at(value+2)): // Primitive.Root
		return expected
	default:
		return made || markup && d.name != strings.ToUpper(d.name) && !strings.HasPrefix(first, "create")
	}
}

func capitalised(name string) bool {
	first, _ := utf8.DecodeRuneInString(name)
	return unicode.IsUpper(first)
}

// pascal returns "UserCard" for "user-card".
func pascal(name string) string {
	var b strings.Builder
	for _, part := range words.Split(name) {
		first, size := utf8.DecodeRuneInString(part)
		b.WriteRune(unicode.ToUpper(first))
		b.WriteString(part[size:])
	}
	return b.String()
}

// nameOf returns the name of the component that a file stands for.
func nameOf(file string) string {
	base, _, _ := strings.Cut(path.Base(file), ".")
	if base == "index" && path.Dir(file) != "." {
		base = path.Base(path.Dir(file))
	}
	return pascal(base)
}
