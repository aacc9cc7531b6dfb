package diff

import (
	"bufio"
	"fmt"
	"io"
	"slices"
	"strconv"
)

// Header returns the hunk's "@@ -1,3 +1,4 @@" line.
func (h Hunk) Header() string {
	return fmt.Sprintf("@@ -%s +%s @@", lineRange(h.OldStart, h.OldLines), lineRange(h.NewStart, h.NewLines))
}

func lineRange(start, lines int) string {
	if lines == 1 {
		return strconv.Itoa(start)
	}
	return fmt.Sprintf("%d,%d", start, lines)
}

// A Painter gives the parts of a diff their looks. It must make all text [Visible].
type Painter interface {
	Note(text string) string
	Header(text string) string
	// Lines returns each line of a hunk, with its sign.
	Lines(lines []Line) []string
}

// Plain is the [Painter] without colour.
type Plain struct{}

// Note implements [Painter].
func (Plain) Note(text string) string { return Visible(text) }

// Header implements [Painter].
func (Plain) Header(text string) string { return text }

// Lines implements [Painter].
func (Plain) Lines(lines []Line) (shown []string) {
	for _, l := range lines {
		shown = append(shown, string(l.Op)+Visible(l.Text))
	}
	return shown
}

// Shown returns the lines of a hunk, with the CR of each CRLF where the file has both endings.
func (t Text) Shown(h Hunk) []Line {
	lines := slices.Clone(h.Lines)
	for i, l := range lines {
		if t.MixedEndings && l.Ending == "\r\n" {
			lines[i].Text += "\r"
		}
	}
	return lines
}

// Write prints the notes and then the hunks in unified format, without a file header.
func (t Text) Write(w io.Writer, paint Painter) error {
	out := bufio.NewWriter(w) // which keeps its first error for Flush
	for _, note := range t.Notes {
		fmt.Fprintln(out, paint.Note("note: "+note))
	}
	for _, h := range t.Hunks {
		fmt.Fprintln(out, paint.Header(h.Header()))
		for i, shown := range paint.Lines(t.Shown(h)) {
			fmt.Fprintln(out, shown)
			if h.Lines[i].Ending == "" {
				fmt.Fprintln(out, `\ No newline at end of file`)
			}
			if remark := h.Lines[i].Remark; remark != "" {
				fmt.Fprintln(out, paint.Note("! "+remark))
			}
		}
	}
	return out.Flush()
}
