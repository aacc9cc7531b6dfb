package proposal

import (
	"strings"

	"drawbridge/internal/fault"
	"drawbridge/internal/text/diff"
	"drawbridge/internal/workspace"
)

const bom = "\uFEFF"

// An Edit replaces the one place where OldText stands.
type Edit struct {
	OldText string  `json:"oldText"`
	NewText *string `json:"newText"`
}

// rewrite gives new content the byte order mark and line endings of the old,
// which models neither see nor reproduce.
func rewrite(old, content string) string {
	if strings.HasPrefix(old, bom) && !strings.HasPrefix(content, bom) {
		content = bom + content
	}
	ending := diff.EndingsOf(old)
	if ending != diff.Mixed {
		return ending.Convert(content)
	}
	// A line that was there keeps its ending; a new one takes that of the line before.
	endings := map[string][]string{}
	for line := range strings.Lines(old) {
		text, end := diff.CutEnding(line)
		if end != "" {
			endings[text] = append(endings[text], end)
		}
	}
	var out strings.Builder
	last := "\n"
	for line := range strings.Lines(content) {
		text, end := diff.CutEnding(line)
		out.WriteString(text)
		if known := endings[text]; len(known) > 0 {
			last = known[0]
			endings[text] = known[1:]
		}
		if end != "" {
			out.WriteString(last)
		}
	}
	return out.String()
}

// applyEdits applies each edit to the result of the one before.
func applyEdits(path workspace.Path, text string, edits []Edit) (string, error) {
	ending := diff.EndingsOf(text)
	for i, edit := range edits {
		if edit.OldText == "" || edit.NewText == nil {
			return "", fault.New(fault.InvalidInput, "edit %d of %s needs a non-empty oldText, and a newText",
				i+1, path).
				Then("quote the text to replace, or send the whole content")
		}
		local := ending
		if ending == diff.Mixed && !strings.Contains(text, edit.OldText) {
			local = diff.CRLF
		}
		old := local.Convert(edit.OldText)
		at := strings.Index(text, old)
		switch {
		case at < 0:
			return "", fault.New(fault.InvalidInput, "the oldText of edit %d is not in %s", i+1, path).
				Then("read the file again and quote it exactly, white space included")
		case strings.Contains(text[at+1:], old):
			return "", fault.New(fault.InvalidInput, "the oldText of edit %d is in %s more than once, first on line %d",
				i+1, path, 1+strings.Count(text[:at], "\n")).
				Then("add surrounding lines until it is unique")
		}
		if local == diff.Mixed {
			line, _, _ := strings.Cut(text[at:], "\n")
			local = diff.LF
			if strings.HasSuffix(line, "\r") {
				local = diff.CRLF
			}
		}
		text = text[:at] + local.Convert(*edit.NewText) + text[at+len(old):]
	}
	return text, nil
}
