// Package link finds the static links in a project's files, and says where they
// lead. Calling a live link dead is worse than missing a dead one, so whatever
// cannot be known for certain is [Unverified].
package link

import (
	"bytes"
	"path"
	"slices"
	"strings"
	"unicode"

	"drawbridge/internal/project/source"
)

// A Link is a place where a file sends its reader.
type Link struct {
	// Target is as it is written, or [Computed].
	Target string
	Line   int
	// tag is the element or component that holds it. Markdown has none.
	tag string
	// doubt says why the link may not lead where it seems to.
	doubt string
}

// Computed stands for a target that is known only when the code runs.
const Computed = "{…}"

// A document is what one file holds.
type document struct {
	links   []Link
	anchors []string
	// open is whether the page may have further anchors, from a component or a script.
	open bool
	// rebased is whether a <base> moves its relative links.
	rebased bool
	// frontMatter is whether it begins as the sources of a site generator do.
	frontMatter bool
}

var documents = &source.Fact[*document]{Learn: extract}

// A syntax is a way to write links.
type syntax int

const (
	unknown syntax = iota
	plainHTML
	vue
	svelte
	astro
	markdown
	mdx
	jsx
)

func syntaxOf(name string) syntax {
	switch strings.ToLower(path.Ext(name)) {
	case ".html", ".htm":
		return plainHTML
	case ".vue":
		return vue
	case ".svelte":
		return svelte
	case ".astro":
		return astro
	case ".md", ".markdown":
		return markdown
	case ".mdx":
		return mdx
	case ".jsx", ".tsx", ".js", ".mjs":
		return jsx
	}
	return unknown
}

func (s syntax) prose() bool { return s == markdown || s == mdx }

// Checked reports whether the links in a file of that name are checked. Those
// in tests, samples and other people's code lead nowhere on purpose.
func Checked(name string) bool {
	if syntaxOf(name) == unknown {
		return false
	}
	dir, base := path.Split(name)
	for _, mark := range []string{".test.", ".spec.", ".cy.", ".stories.", ".story.", ".min."} {
		if strings.Contains(base, mark) {
			return false
		}
	}
	return !within(dir, "__tests__", "__mocks__", "__fixtures__", "fixtures", "testdata", "node_modules", "vendor")
}

// within reports whether a part of the path has one of the names.
func within(dir string, names ...string) bool {
	for part := range strings.SplitSeq(dir, "/") {
		if slices.Contains(names, part) {
			return true
		}
	}
	return false
}

func extract(name string, text []byte) (*document, error) {
	d := new(document)
	switch s := syntaxOf(name); s {
	case unknown:
		d.open = true
	case jsx:
		if err := d.readJSX(name, text); err != nil {
			return nil, err
		}
	case markdown, mdx:
		d.readMarkdown(s, workingCopy(text))
	default:
		d.readMarkup(s, workingCopy(text))
	}
	slices.SortStableFunc(d.links, byLine)
	return d, nil
}

func byLine(a, b Link) int { return a.Line - b.Line }

// linksOf is [extract] for a caller that needs nothing but the links.
func linksOf(name string, text []byte) ([]Link, error) {
	if syntaxOf(name) == jsx {
		if links, ok := skimJSX(text); ok {
			return links, nil
		}
	}
	d, err := extract(name, text)
	if err != nil {
		return nil, err
	}
	return d.links, nil
}

// workingCopy returns text that may be overwritten, in which a lone CR is a newline.
func workingCopy(text []byte) []byte {
	text = bytes.Clone(text)
	for i, c := range text {
		if c == '\r' && !begins(text[i:], "\r\n") {
			text[i] = '\n'
		}
	}
	return text
}

// An attribute has a value that is a literal, or [Computed]. A spread is named "...".
type attribute struct {
	name, value string
	line        int
}

// routerLinks are the components that are known to go where they are told, in
// lower case and without hyphens.
var routerLinks = []string{"link", "navlink", "nextlink", "nuxtlink", "routerlink", "navigate", "form", "button", "a"}

// element notes what one tag holds, in any syntax.
func (d *document) element(tag string, attributes []attribute) {
	lower := folded(tag)
	component := isComponent(tag)
	known := !component || slices.Contains(routerLinks, lower)
	d.open = d.open || !known || lower == "script" || lower == "component" || lower == "svelte:component"
	d.rebased = d.rebased || tag == "base"
	for _, a := range attributes {
		leads := false
		switch strings.ToLower(a.name) {
		case "id":
			d.anchor(a.value)
		case "name":
			if lower == "a" {
				d.anchor(a.value)
			}
		case "...", "dangerouslysetinnerhtml", "v-html", "set:html", "v-bind", "hx-get":
			d.open = true
		case "href":
			leads = component || tag == "a" || tag == "area"
		case "to":
			leads = component && (known || strings.HasSuffix(lower, "link"))
		case "action":
			// A function, as in React's actions, is no link at all.
			leads = lower == "form" && a.value != Computed
		case "formaction":
			leads = (lower == "button" || lower == "input") && a.value != Computed
		}
		if leads {
			l := Link{Target: a.value, Line: a.line, tag: tag}
			if !known {
				l.doubt = "<" + tag + "> may change it"
			}
			d.links = append(d.links, l)
		}
	}
}

func folded(tag string) string { return strings.ToLower(strings.ReplaceAll(tag, "-", "")) }

func isComponent(tag string) bool {
	return tag != "" && unicode.IsUpper(rune(tag[0])) || strings.ContainsAny(tag, "-.")
}

func (d *document) anchor(id string) {
	if templated(id) {
		d.open = true
	} else {
		d.anchors = append(d.anchors, id)
	}
}

// templated reports whether something fills in a part of the value.
func templated(value string) bool {
	return strings.ContainsAny(value, "{}<>$`\\") || strings.Contains(value, "[[") ||
		strings.HasPrefix(value, "@") || strings.HasPrefix(value, "~") ||
		strings.HasPrefix(value, "%") && strings.Count(value, "%") == 2
}

// lines turns offsets into line numbers.
type lines []int

func linesOf(text []byte) (l lines) {
	for i, c := range text {
		if c == '\n' {
			l = append(l, i)
		}
	}
	return l
}

func (l lines) at(offset int) int {
	n, _ := slices.BinarySearch(l, offset)
	return n + 1
}
