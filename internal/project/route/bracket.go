package route

import (
	"fmt"
	"regexp"
	"strings"
	"sync"
)

// siteStem cuts the first of the extensions that name has.
func siteStem(name string, extensions []string) (string, bool) {
	for _, extension := range extensions {
		if stem, ok := strings.CutSuffix(name, "."+extension); ok && !strings.HasSuffix(name, ".d.ts") {
			return stem, true
		}
	}
	return "", false
}

func siteGroup(segment string) bool {
	return strings.HasPrefix(segment, "(") && strings.HasSuffix(segment, ")")
}

var bracketParam = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\[(\[?)(\.\.\.)?([^\[\]=]*)(?:=[^\[\]]*)?\]\]?(\+?)`)
})

// bracketPattern joins segments into a pattern. They have [one], [[optional]] and
// [...rest] parameters, and emptyRest says whether the last may match nothing.
func bracketPattern(parts []string, emptyRest bool) string {
	var b strings.Builder
	for _, part := range parts {
		b.WriteByte('/')
		for strings.Contains(part, "[") {
			m := bracketParam().FindStringSubmatchIndex(part)
			if m == nil {
				break
			}
			b.WriteString(literal(part[:m[0]]))
			rest, sigil := m[4] >= 0, byte(':')
			if rest || m[9] > m[8] {
				sigil = '*'
			}
			b.WriteByte(sigil)
			for _, c := range []byte(part[m[6]:m[7]]) {
				if !isWord(c) {
					c = '_'
				}
				b.WriteByte(c)
			}
			if m[3] > m[2] || rest && emptyRest {
				b.WriteByte('?')
			}
			part = part[m[1]:]
			if part != "" && isWord(part[0]) { // or it would lengthen the name
				fmt.Fprintf(&b, "%%%02X", part[0])
				part = part[1:]
			}
		}
		b.WriteString(literal(part))
	}
	if b.Len() == 0 {
		return "/"
	}
	return b.String()
}

// siteParts splits a file's stem into segments, without a last one named index.
func siteParts(stem string) []string {
	parts := split(stem)
	if len(parts) > 0 && parts[len(parts)-1] == "index" {
		return parts[:len(parts)-1]
	}
	return parts
}
