// Package paths says where one path lies in relation to another.
package paths

import (
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode"
)

// Inside returns the slash-separated path from dir to target, if target is dir
// or lies below it. It goes by the names alone, and follows no link.
func Inside(dir, target string) (string, bool) {
	rel, err := filepath.Rel(dir, target)
	if err != nil || rel == ".." || strings.HasPrefix(rel, ".."+string(filepath.Separator)) {
		return "", false
	}
	return filepath.ToSlash(rel), true
}

// Holds reports whether target is dir or lies below it.
func Holds(dir, target string) bool {
	_, inside := Inside(dir, target)
	return inside
}

// AnyHolds reports whether target is one of dirs or lies below one.
func AnyHolds(dirs []string, target string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return Holds(dir, target) })
}

// Overlap reports whether either path holds the other.
func Overlap(a, b string) bool { return Holds(a, b) || Holds(b, a) }

// Real resolves the links in as much of an absolute path as exists.
func Real(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	if parent := filepath.Dir(path); parent != path {
		return filepath.Join(Real(parent), filepath.Base(path))
	}
	return path
}

// IsMistyped reports whether a pattern from a settings file is really several in
// one string, or has something that only a shell or .gitignore would understand.
func IsMistyped(pattern string) bool {
	depth := 0
	for _, c := range pattern {
		switch {
		case c == '{':
			depth++
		case c == '}':
			depth--
		case c == ',' && depth == 0, c == ';', unicode.IsControl(c):
			return true
		}
	}
	return strings.HasPrefix(pattern, "!") || strings.HasPrefix(pattern, "$") ||
		strings.Contains(pattern, "* ") || strings.Contains(pattern, " *") || strings.Contains(pattern, "/ ")
}

// SharedEnd counts the last parts that two slash-separated names have in common.
func SharedEnd(a, b string) (n int) {
	for ; a != "." && path.Base(a) == path.Base(b); n++ {
		a = path.Dir(a)
		b = path.Dir(b)
	}
	return n
}
