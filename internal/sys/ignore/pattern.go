package ignore

import (
	"slices"
	"strings"
)

const bom = "\uFEFF"

// A pattern is one line of an ignore file. Glob libraries differ from git on
// braces, brackets and bytes, and a difference here drops a file from a plan.
type pattern struct {
	parts    []string // between the slashes
	negated  bool
	dirOnly  bool
	anchored bool // matched against the whole name, not its last part
}

func parse(text string) []pattern {
	var patterns []pattern
	for line := range strings.Lines(strings.TrimPrefix(text, bom)) {
		line = strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r")
		glob := strings.TrimRight(line, " ")
		if escapes := len(glob) - len(strings.TrimRight(glob, `\`)); escapes%2 == 1 && glob != line {
			glob += " "
		}
		if glob == "" || glob[0] == '#' {
			continue
		}
		var p pattern
		glob, p.negated = strings.CutPrefix(glob, "!")
		glob, p.dirOnly = strings.CutSuffix(glob, "/")
		p.anchored = strings.Contains(glob, "/")
		p.parts = split(strings.TrimPrefix(glob, "/"))
		if p.anchored && spansFolders(p.parts[len(p.parts)-1]) {
			p.parts = append(p.parts, "*") // dir/** does not match dir itself
		}
		patterns = append(patterns, p)
	}
	return patterns
}

// split cuts glob at each slash, escaped or not, but for those in a set such as [^/].
func split(glob string) (parts []string) {
	start := 0
	for i := 0; i < len(glob); {
		c, width := literal(glob[i:])
		if glob[i] == '[' {
			width, _ = matchSet(glob[i:], 0)
			if width == 0 {
				break // the rest matches nothing
			}
		} else if c == '/' {
			if width == 2 && spansFolders(glob[start:i]) {
				parts = append(parts, "*") // **\/ needs a folder, as **/ does not
			}
			parts, start = append(parts, glob[start:i]), i+width
		}
		i += width
	}
	return append(parts, glob[start:])
}

func spansFolders(part string) bool { return len(part) > 1 && strings.Trim(part, "*") == "" }

func lastMatch(patterns []pattern, name string, isDir bool) (ignored, decided bool) {
	if len(patterns) == 0 {
		return false, false
	}
	parts := strings.Split(name, "/")
	for _, p := range slices.Backward(patterns) {
		if (isDir || !p.dirOnly) && p.matches(parts) {
			return !p.negated, true
		}
	}
	return false, false
}

func (p pattern) matches(name []string) bool {
	if !p.anchored {
		return matchPart(p.parts[0], name[len(name)-1])
	}
	return wildcard(len(p.parts), len(name),
		func(i int) bool { return spansFolders(p.parts[i]) },
		func(i, j int) (int, bool) { return 1, matchPart(p.parts[i], name[j]) })
}

func matchPart(glob, name string) bool {
	return wildcard(len(glob), len(name),
		func(i int) bool { return glob[i] == '*' },
		func(i, j int) (int, bool) { return matchByte(glob[i:], name[j]) })
}

// wildcard matches a pattern of m items with a name of n. A star takes any
// number of the name's items, and one says how many of the pattern's take one.
// Only the latest star is ever widened, so no pattern takes exponential time.
func wildcard(m, n int, star func(i int) bool, one func(i, j int) (width int, ok bool)) bool {
	i, afterStar, taken := 0, -1, 0
	for j := 0; j < n; {
		if i < m && star(i) {
			i++
			afterStar, taken = i, j
			continue
		}
		if i < m {
			if width, ok := one(i, j); ok {
				i, j = i+width, j+1
				continue
			}
		}
		if afterStar < 0 {
			return false
		}
		taken++
		i, j = afterStar, taken
	}
	for i < m && star(i) {
		i++
	}
	return i == m
}

func matchByte(glob string, c byte) (width int, ok bool) {
	switch glob[0] {
	case '?':
		return 1, true
	case '[':
		return matchSet(glob, c)
	}
	want, width := literal(glob)
	return width, want == c
}

// literal reads one byte, which may be escaped. No name holds the NUL that it
// returns for an escape of nothing.
func literal(glob string) (c byte, width int) {
	switch {
	case glob[0] != '\\':
		return glob[0], 1
	case len(glob) == 1:
		return 0, 1
	}
	return glob[1], 2
}

// classes holds the POSIX classes, each as the ends of its ranges.
var classes = map[string]string{
	"alnum": "09AZaz", "alpha": "AZaz", "blank": "\t\t  ", "cntrl": "\x00\x1f\x7f\x7f", "digit": "09", "graph": "!~",
	"lower": "az", "print": " ~", "punct": "!/:@[`{~", "space": "\t\n\r\r  ", "upper": "AZ", "xdigit": "09AFaf",
}

// matchSet matches the [set] that glob begins with. A broken one matches nothing.
func matchSet(glob string, c byte) (width int, ok bool) {
	first := 1
	negated := strings.HasPrefix(glob, "[!") || strings.HasPrefix(glob, "[^")
	if negated {
		first++
	}
	for i := first; i < len(glob); {
		if glob[i] == ']' && i > first {
			return i + 1, ok != negated
		}
		if item, _, closed := strings.Cut(glob[i:], "]"); closed &&
			len(item) > 2 && item[:2] == "[:" && item[len(item)-1] == ':' {
			ranges, known := classes[item[2:len(item)-1]]
			if !known {
				return 0, false
			}
			for ; ranges != ""; ranges = ranges[2:] {
				ok = ok || ranges[0] <= c && c <= ranges[1]
			}
			i += len(item) + 1
			continue
		}
		low, n := literal(glob[i:])
		ok, i = ok || c == low, i+n
		if i+1 < len(glob) && glob[i] == '-' && glob[i+1] != ']' {
			high, n := literal(glob[i+1:])
			ok, i = ok || low <= c && c <= high, i+1+n
		}
	}
	return 0, false
}
