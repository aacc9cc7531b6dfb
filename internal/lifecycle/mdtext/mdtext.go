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
	for _, r := range strings.Join(strings.Fields(text), " ") {
		if strings.ContainsRune("\\|<[`", r) {
			out.WriteByte('\\')
		}
		out.WriteRune(r)
	}
	return out.String()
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
	escape := strings.NewReplacer("#", "#35;", `"`, "#quot;", "<", "#lt;", ">", "#gt;", "&", "#amp;", "`", "#96;", "%", "#37;", `\`, "#92;")
	return `"` + escape.Replace(strings.Join(strings.Fields(text), " ")) + `"`
}
