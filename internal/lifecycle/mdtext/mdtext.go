// Package mdtext puts text that an agent may have written into Markdown, so that
// it can neither hide nor pass for the document's own structure.
package mdtext

import (
	"cmp"
	"fmt"
	"strings"
)

// Inline returns text on one line, without markup.
func Inline(text string) string {
	var out strings.Builder
	line := strings.Join(strings.Fields(text), " ")
	marker := blockMarker(line)
	for i, r := range line {
		if i == marker || strings.ContainsRune("\\|<[`", r) {
			out.WriteByte('\\')
		}
		out.WriteRune(r)
	}
	return out.String()
}

// blockMarker returns the place of the character that would make a line a heading,
// a list, a rule or a block of code, or -1.
func blockMarker(line string) int {
	word, _, _ := strings.Cut(line, " ")
	number := strings.TrimLeft(word, "0123456789")
	switch {
	case word != "" && strings.Trim(word, "#-+*_") == "", strings.HasPrefix(word, "~~~"):
		return 0
	case number != word && (number == "." || number == ")"):
		return len(word) - 1
	}
	return -1
}

// Table returns a section with a row for each item, or "" if there are none.
func Table[T any](heading, columns string, items []T, row func(T) []string) string {
	if len(items) == 0 {
		return ""
	}
	var out strings.Builder
	fmt.Fprintf(&out, "\n%s\n\n| %s |\n%s|\n", heading, columns, strings.Repeat("|---", strings.Count(columns, "|")+1))
	for _, item := range items {
		for _, cell := range row(item) {
			fmt.Fprintf(&out, "| %s ", cmp.Or(Inline(cell), "-"))
		}
		out.WriteString("|\n")
	}
	return out.String()
}

// List returns a section with a bullet for each item, or "" if there are none.
func List(heading string, items []string) string {
	if len(items) == 0 {
		return ""
	}
	var out strings.Builder
	out.WriteString("\n" + heading + "\n\n")
	for _, item := range items {
		out.WriteString("- " + Inline(item) + "\n")
	}
	return out.String()
}

// Fence returns a code block that nothing in code can end.
func Fence(language, code string) string {
	fence := "```"
	for strings.Contains(code, fence) {
		fence += fence
	}
	return "\n" + fence + language + "\n" + strings.TrimRight(code, "\n") + "\n" + fence + "\n"
}

// Label returns text as a quoted Mermaid label, with entities for what would be read as markup.
func Label(text string) string {
	escape := strings.NewReplacer("#", "#35;", `"`, "#quot;", "<", "#lt;",
		">", "#gt;", "&", "#amp;", "`", "#96;", "%", "#37;", `\`, "#92;")
	return `"` + escape.Replace(strings.Join(strings.Fields(text), " ")) + `"`
}
