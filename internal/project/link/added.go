package link

import (
	"bytes"
	"slices"

	"drawbridge/internal/text/textfile"
)

// Added returns the links that a file has after a change, and did not have
// before. It reads neither in full unless the bytes suggest that there is one.
func Added(name string, before, after []byte) ([]Link, error) {
	if !MayAdd(name, before, after) {
		return nil, nil
	}
	before, after = textfile.Decode(before), textfile.Decode(after)
	now, err := linksOf(name, after)
	if err != nil || len(before) == 0 || len(now) == 0 {
		return now, err
	}
	old, err := linksOf(name, before)
	if err != nil {
		// Mending a file must not make its links look new.
		return slices.DeleteFunc(now, func(l Link) bool { return bytes.Contains(before, []byte(l.Target)) }), nil //nolint:nilerr // the new text did parse
	}
	// Each old link stands for a new one with its target, on a line like its own if there is one.
	type place struct{ target, line string }
	places, targets := map[place]int{}, map[string]int{}
	oldLine, newLine := lineReader(before), lineReader(after)
	for _, l := range old {
		places[place{l.Target, oldLine(l.Line)}]++
		targets[l.Target]++
	}
	moved := slices.DeleteFunc(now, func(l Link) bool {
		at := place{l.Target, newLine(l.Line)}
		if places[at]--; places[at] >= 0 {
			targets[l.Target]--
		}
		return places[at] >= 0
	})
	return slices.DeleteFunc(moved, func(l Link) bool {
		targets[l.Target]--
		return targets[l.Target] >= 0
	}), nil
}

// lineReader returns a function that gives the beginning of a line of text.
func lineReader(text []byte) func(int) string {
	all := bytes.Split(text, []byte("\n"))
	return func(n int) string {
		line := bytes.TrimSpace(all[min(max(n, 1), len(all))-1])
		return string(line[:min(len(line), 500)])
	}
}

// MayAdd reports, from the bytes alone, whether after has something like a link
// that before has not, or has lost a mark that could have hidden one.
func MayAdd(name string, before, after []byte) bool {
	s := syntaxOf(name)
	before, after = textfile.Decode(before), textfile.Decode(after)
	if s == unknown || s == jsx && !bytes.Contains(after, []byte("</")) && !bytes.Contains(after, []byte("/>")) {
		return false
	}
	old, changed := differing(before, after)
	if slices.ContainsFunc([]string{"<!--", "/*", "// <", "```"}, func(mark string) bool {
		return bytes.Count(changed, []byte(mark)) < bytes.Count(old, []byte(mark))
	}) {
		old, changed = nil, after
	}
	count := map[string]int{}
	candidates(s, changed, func(c []byte) { count[string(c)]++ })
	if len(count) > 0 {
		candidates(s, old, func(c []byte) { count[string(c)]-- })
	}
	for _, n := range count {
		if n > 0 {
			return true
		}
	}
	return false
}

// reach is how far a target is looked for after its attribute's name.
const reach = 1000

// differing cuts off what two texts share at either end, out of reach of the rest.
func differing(a, b []byte) (_, _ []byte) {
	const step = 2 * reach
	for len(a) >= 2*step && len(b) >= 2*step && bytes.Equal(a[:2*step], b[:2*step]) {
		a, b = a[step:], b[step:]
	}
	for len(a) >= 2*step && len(b) >= 2*step && bytes.Equal(a[len(a)-2*step:], b[len(b)-2*step:]) {
		a, b = a[:len(a)-step], b[:len(b)-step]
	}
	return a, b
}

// candidates finds, without parsing, the text of whatever could be a target.
func candidates(s syntax, text []byte, found func([]byte)) {
	scan := func(mark string, wanted func(before []byte) bool, stops string) {
		for at := past(text, 0, mark); at < len(text); at = past(text, at, mark) {
			if !wanted(text[:at-len(mark)]) {
				continue
			}
			value := bytes.TrimLeft(text[at:min(at+reach, len(text))], " \t\r\n{\"'`")
			if end := bytes.IndexAny(value, stops); end >= 0 {
				value = value[:end]
			}
			found(value)
		}
	}
	scan("=", endsInLinkAttribute, "\"'`}>\r\n")
	if s.prose() {
		anywhere := func([]byte) bool { return true }
		scan("](", anywhere, ")\r\n")
		scan("]:", anywhere, "\r\n")
		scan("][", anywhere, "]\r\n")
	}
}

func endsInLinkAttribute(text []byte) bool {
	end := len(text)
	for end > 0 && text[end-1] == ' ' {
		end--
	}
	start := end
	for start > 0 && text[start-1]|0x20 >= 'a' && text[start-1]|0x20 <= 'z' {
		start--
	}
	if start == 0 || text[start-1] > ' ' && !bytes.ContainsAny(text[start-1:start], `:"'}`) {
		return false
	}
	return isLinkAttribute(text[start:end])
}

func isLinkAttribute(name []byte) bool {
	for _, known := range [...]string{"href", "to", "action", "formaction"} {
		if len(known) == len(name) && bytes.EqualFold(name, []byte(known)) {
			return true
		}
	}
	return false
}
