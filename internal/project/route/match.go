package route

import (
	"net/url"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"
)

// ignoreCase lists the frameworks whose routers do so by default.
var ignoreCase = []string{"express", "react-router", "tanstack-router", "nuxt"}

// Match returns the routes that answer a URL's path, the most specific first.
// The path is as a link has it: absolute, with the app's Base, perhaps
// percent-encoded, and without query or fragment. Empty segments do not count.
func (a *App) Match(urlPath string) []Route {
	asked, ok := a.below(urlPath)
	if !ok {
		return nil
	}
	var folded []string
	if slices.Contains(ignoreCase, a.Framework) {
		for _, segment := range asked {
			folded = append(folded, strings.ToLower(segment))
		}
	}
	var found []Route
	for _, r := range a.Routes {
		if matches(r.Pattern, asked) || r.cleanURL(asked) ||
			folded != nil && r.Kind != Asset && matches(strings.ToLower(r.Pattern), folded) {
			found = append(found, r)
		}
	}
	slices.SortStableFunc(found, func(a, b Route) int { return strings.Compare(rank(a.Pattern), rank(b.Pattern)) })
	return found
}

// cleanURL reports whether r is an HTML file that hosts serve at that path too:
// with or without its extension, and an index with or without its name.
func (r Route) cleanURL(asked []string) bool {
	if !strings.HasSuffix(r.File, ".html") || r.Kind == API {
		return false
	}
	full := r.Pattern
	if strings.HasSuffix(full, "/") {
		full += "index.html"
	}
	return matches(full, asked) || matches(strings.TrimSuffix(full, ".html"), asked) ||
		matches(strings.TrimSuffix(full, "/index.html"), asked)
}

// below returns the segments after the app's base, or all of them and false.
func (a *App) below(urlPath string) ([]string, bool) {
	asked, base := segments(urlPath), segments(a.Base)
	if len(asked) < len(base) || !slices.Equal(asked[:len(base)], base) {
		return asked, false
	}
	return asked[len(base):], true
}

func split(p string) []string { return strings.FieldsFunc(p, func(r rune) bool { return r == '/' }) }

func segments(urlPath string) []string {
	parts := split(urlPath)
	for i, part := range parts {
		parts[i] = decode(part)
	}
	return parts
}

func decode(s string) string {
	if plain, err := url.PathUnescape(s); err == nil {
		s = plain
	}
	return norm.NFC.String(s)
}

// literal escapes what a pattern would read as a parameter or an escape.
func literal(s string) string {
	if !strings.ContainsAny(s, "%:*?") {
		return s
	}
	return strings.NewReplacer("%", "%25", ":", "%3A", "*", "%2A", "?", "%3F").Replace(s)
}

func isWord(c byte) bool {
	return c == '_' || c >= '0' && c <= '9' || c|0x20 >= 'a' && c|0x20 <= 'z'
}

// cutParam splits a segment around its first parameter. The sigil is ':', '*', or 0 if it has none.
func cutParam(segment string) (before string, sigil byte, optional bool, after string) {
	i := strings.IndexAny(segment, ":*")
	if i < 0 {
		return segment, 0, false, ""
	}
	end := i + 1
	for end < len(segment) && isWord(segment[end]) {
		end++
	}
	after, optional = strings.CutPrefix(segment[end:], "?")
	return segment[:i], segment[i], optional, after
}

// matches settles most patterns by their fixed start, without allocating.
func matches(pattern string, asked []string) bool {
	for pattern != "" {
		part, rest, _ := strings.Cut(pattern, "/")
		switch {
		case part == "":
		case strings.ContainsAny(part, ":*"):
			return matchesParams(pattern, asked)
		case len(asked) == 0 || decode(part) != asked[0]:
			return false
		default:
			asked = asked[1:]
		}
		pattern = rest
	}
	return len(asked) == 0
}

// matchesParams keeps the set of places in the path that the pattern so far can
// reach, so no pattern makes it backtrack.
func matchesParams(pattern string, asked []string) bool {
	var joined strings.Builder
	for _, segment := range asked {
		joined.WriteString("/" + strings.ReplaceAll(segment, "/", "\x00"))
	}
	text := joined.String()
	at := make([]bool, len(text)+1)
	at[0] = true
	for _, part := range split(pattern) {
		before, _, optional, after := cutParam(part)
		next := skipText(at, text, "/")
		for rest := part; rest != ""; {
			fixed, sigil, optional, after := cutParam(rest)
			next, rest = skipText(next, text, strings.ReplaceAll(decode(fixed), "/", "\x00")), after
			if sigil != 0 {
				next = skipParam(next, text, sigil, optional)
			}
		}
		for i := range next {
			next[i] = next[i] || at[i] && optional && before == "" && after == ""
		}
		at = next
		if !slices.Contains(at, true) {
			return false
		}
	}
	return at[len(text)]
}

func skipText(at []bool, text, fixed string) []bool {
	next := make([]bool, len(at))
	for i, reached := range at {
		if reached && strings.HasPrefix(text[i:], fixed) {
			next[i+len(fixed)] = true
		}
	}
	return next
}

func skipParam(at []bool, text string, sigil byte, optional bool) []bool {
	next, inside := make([]bool, len(at)), false
	for i, reached := range at {
		next[i] = inside || reached && optional
		inside = (inside || reached) && i < len(text) && (sigil == '*' || text[i] != '/')
	}
	return next
}

// rank sorts fixed segments before mixed ones, those before parameters, and catch-alls last.
func rank(pattern string) string {
	var key []byte
	for _, part := range split(pattern) {
		switch before, sigil, _, after := cutParam(part); {
		case sigil == 0:
			key = append(key, 0)
		case before != "" || after != "":
			key = append(key, 1)
		case sigil == ':':
			key = append(key, 2)
		default:
			key = append(key, 3)
		}
	}
	return string(key)
}

// Nearest returns the pattern, with the app's Base, that is most like a path
// that matches none. It is empty if the app has no routes.
func (a *App) Nearest(urlPath string) string {
	const longest = 200 // bounds the quadratic comparison
	asked, _ := a.below(urlPath)
	want := strings.ToLower(strings.Join(asked, "/"))
	want = want[:min(len(want), longest)]
	best, least := "", 0
	for _, r := range a.Routes {
		parts, cost := split(r.Pattern), 0
		for i, part := range parts {
			if i < len(asked) && (part[0] == ':' || part[0] == '*') {
				parts[i], cost = asked[i], cost+3 // a parameter is like anything, but less so than a slip of one letter
			}
		}
		if r.Kind != Page {
			cost++
		}
		have := strings.ToLower(decode(strings.Join(parts, "/")))
		if best != "" && 2*max(len(have)-len(want), len(want)-len(have)) >= least {
			continue
		}
		cost += 2 * distance(want, have)
		if best == "" || cost < least {
			best, least = "/"+strings.Join(append(split(a.Base), split(r.Pattern)...), "/"), cost
		}
	}
	return best
}

// distance is the number of bytes to add, drop or change to make a into b.
func distance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0] = i + 1
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}

// A Clash is two routes that claim the same requests, so that one cannot be reached.
type Clash struct{ First, Second Route }

// Clashes returns each route that repeats an earlier one, with that one.
func (a *App) Clashes() (clashes []Clash) {
	seen := map[string][]Route{}
	for _, r := range a.Routes {
		if r.Shared {
			continue
		}
		key := shape(r.Pattern)
		if i := slices.IndexFunc(seen[key], r.competes); i >= 0 {
			clashes = append(clashes, Clash{seen[key][i], r})
		} else {
			seen[key] = append(seen[key], r)
		}
	}
	return clashes
}

// competes is false for a handler of any method beside one of a named method: it takes the rest.
func (r Route) competes(other Route) bool {
	ours, theirs := r.methods(), other.methods()
	return len(ours)+len(theirs) == 0 ||
		slices.ContainsFunc(ours, func(m string) bool { return slices.Contains(theirs, m) })
}

func (r Route) methods() []string {
	if len(r.Methods) == 0 && r.Kind != API {
		return []string{"GET"}
	}
	return r.Methods
}

// shape is a pattern without its parameters' names.
func shape(pattern string) string {
	if !strings.ContainsAny(pattern, ":*") {
		return norm.NFC.String(pattern)
	}
	var b strings.Builder
	for pattern != "" {
		before, sigil, optional, after := cutParam(pattern)
		b.WriteString(norm.NFC.String(before))
		b.WriteByte(sigil)
		pattern = after
		if optional {
			b.WriteByte('?')
		}
	}
	return b.String()
}
