package link

import (
	"bytes"
	"slices"
	"strings"

	"golang.org/x/net/html"
)

// readMarkup reads HTML or a template that is close to it. It overwrites text.
func (d *document) readMarkup(s syntax, text []byte) {
	lines := linesOf(text)
	switch s {
	case vue:
		blankMustaches(text)
	case astro:
		blankFrontMatter(text)
		maskExpressions(s, text)
	case svelte:
		maskExpressions(s, text)
	default:
		for _, mark := range []string{"{{", "{%", "<%", "<?", "<!--#"} {
			d.open = d.open || bytes.Contains(text, []byte(mark))
		}
		for _, comment := range [][2]string{{"{{/*", "*/"}, {"{{- /*", "*/"}, {"{{!--", "--}}"}, {"{# ", "#}"}, {"{% comment", "endcomment"}, {"<%#", "%>"}} {
			blankBetween(text, comment[0], comment[1])
		}
		d.frontMatter = blankFrontMatter(text)
		d.open = d.open || d.frontMatter
	}
	d.readTags(s, text, lines)
}

// blankMustaches blanks Vue's {{ expressions }} in text, where strings may hold markup.
func blankMustaches(text []byte) {
	if from, to := bytes.Index(text, []byte("<template")), bytes.LastIndex(text, []byte("</template>")); 0 <= from &&
		from < to {
		blankBetween(text[from:to], "{{", "}}")
	}
}

func (d *document) readTags(s syntax, text []byte, lines lines) {
	z := html.NewTokenizer(bytes.NewReader(text))
	code := 0 // how many elements that show code are open
	var end int
	for start := 0; ; start = end {
		kind := z.Next()
		if kind == html.ErrorToken {
			return
		}
		end = min(start+len(z.Raw()), len(text))
		if kind != html.StartTagToken && kind != html.SelfClosingTagToken && kind != html.EndTagToken {
			continue
		}
		raw := text[start:end]
		name, more := z.TagName()
		tag := string(name)
		if written := bytes.TrimLeft(raw, "</"); s != plainHTML && s != markdown && len(written) >= len(tag) {
			tag = string(written[:len(tag)]) // capitals tell a component
		}
		if kind == html.SelfClosingTagToken || isComponent(tag) {
			z.NextIsNotRawText()
		}
		switch shows := tag == "pre" || tag == "code"; {
		case shows && kind == html.StartTagToken:
			code++
		case shows && kind == html.EndTagToken:
			code = max(code-1, 0)
		}
		// A component's own script is its code, and not the page's.
		if kind == html.EndTagToken || tag == "script" && (s == vue || s == svelte) {
			continue
		}
		var attributes []attribute
		for more {
			var key, value []byte
			key, value, more = z.TagAttr()
			a := attributeOf(s, string(key), value)
			a.line = lines.at(start + attributeOffset(raw, key))
			attributes = append(attributes, a)
		}
		known := len(d.links)
		d.element(tag, attributes)
		if code > 0 {
			d.links = d.links[:known]
		}
		// With external, a NuxtLink passes the router by.
		external := slices.ContainsFunc(attributes, func(a attribute) bool { return a.name == "external" })
		if external && folded(tag) == "nuxtlink" && len(d.links) > known {
			d.links[known].tag = "a"
		}
	}
}

func attributeOf(s syntax, key string, value []byte) attribute {
	if name, bound := strings.CutPrefix(strings.TrimPrefix(key, "v-bind"), ":"); bound && (s == vue || name == "id") {
		text, ok := literal(value)
		if !ok {
			return attribute{name: name, value: Computed}
		}
		key, value = name, text
	}
	if string(value) == "{}" {
		return attribute{name: key, value: Computed}
	}
	return attribute{name: key, value: string(value)}
}

// attributeOffset finds an attribute in its tag, or else gives the tag's start.
func attributeOffset(tag, key []byte) int {
	switch string(bytes.TrimPrefix(key, []byte(":"))) {
	case "href", "to", "action", "formaction":
		for at := 1; at+len(key) < len(tag); at++ {
			if tag[at-1] <= ' ' && tag[at+len(key)] == '=' && bytes.EqualFold(tag[at:at+len(key)], key) {
				return at
			}
		}
	}
	return 0
}
