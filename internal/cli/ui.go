package cli

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"strings"
	"time"
	"unicode"
	"unicode/utf16"

	"golang.org/x/term"

	"drawbridge/internal/fault"
	"drawbridge/internal/secret"
	"drawbridge/internal/text/diff"
	"drawbridge/internal/text/plainjson"
)

// Data goes to standard output, and all that is said about it to standard
// error. Whatever is said may quote an agent, so it is made safe to show.

func say(format string, args ...any) {
	fmt.Fprintln(os.Stderr, diff.Visible(secret.Redact(fmt.Sprintf(format, args...))))
}

func warn(format string, args ...any) { say("drawbridge: warning: "+format, args...) }

func hint(format string, args ...any) { say("drawbridge: hint: "+format, args...) }

func printError(err error) {
	if several, ok := err.(interface{ Unwrap() []error }); ok {
		for _, err := range several.Unwrap() {
			printError(err)
		}
		return
	}
	e := fault.From(err)
	// Cobra words its suggestions over several lines.
	message, similar, _ := strings.Cut(e.Message, "\n\nDid you mean this?")
	say("drawbridge: error: %s", strings.TrimSpace(message))
	if similar != "" {
		hint("did you mean %s?", strings.Join(strings.Fields(similar), " or "))
	}
	if e.Next != "" {
		hint("%s", e.Next)
	}
}

// printJSON also escapes the characters that JSON allows but a terminal would
// obey or hide. A parser reads the same values either way.
func printJSON(v any) error {
	text, err := plainjson.Indented(v)
	if err != nil {
		return err
	}
	w := bufio.NewWriter(os.Stdout) // which keeps its first error for Flush
	for _, r := range string(text) {
		if r == '\n' || unicode.IsPrint(r) {
			_, _ = w.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(w, `\u%04x`, unit)
		}
	}
	return w.Flush()
}

func isTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }

func colour(f *os.File) bool {
	return isTerminal(f) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
}

// buffered lets write make many small writes to f.
func buffered(f *os.File, write func(io.Writer) error) error {
	w := bufio.NewWriter(f)
	if err := write(w); err != nil {
		return err
	}
	return w.Flush()
}

func age(t time.Time) string {
	switch d := time.Since(t); {
	case d < time.Minute:
		return fmt.Sprintf("%ds", int(max(0, d.Seconds())))
	case d < time.Hour:
		return fmt.Sprintf("%dm", int(d.Minutes()))
	case d < 48*time.Hour:
		return fmt.Sprintf("%dh", int(d.Hours()))
	default:
		return fmt.Sprintf("%dd", int(d.Hours()/24))
	}
}

// localTime words a hub's timestamp for a person, or returns what is not one as it is.
func localTime(stamp string) string {
	t, err := time.Parse(time.RFC3339, stamp)
	if err != nil {
		return stamp
	}
	return t.Local().Format("Mon 2 Jan 2006 15:04 MST")
}

// writeVisible prints a document that an agent may have written.
func writeVisible(w io.Writer, text string) error {
	var out strings.Builder
	for line := range strings.Lines(text) {
		out.WriteString(diff.Visible(strings.TrimRight(line, "\r\n")) + "\n")
	}
	_, err := io.WriteString(w, out.String())
	return err
}
