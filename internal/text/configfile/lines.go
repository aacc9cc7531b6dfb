package configfile

import "strings"

// New lines go in as a line ending and then the text, and come out the same
// way, so a missing final newline and mixed line endings need no record.

const whitespace = " \t\r\n"

func splice(text string, start, end int, with string) string {
	return text[:start] + with + text[end:]
}

// write is splice for new text, which gets the line ending of the file's first line.
func write(text string, start, end int, with string) string {
	if i := strings.IndexByte(text, '\n'); i > 0 && text[i-1] == '\r' {
		with = strings.ReplaceAll(with, "\n", "\r\n")
	}
	return splice(text, start, end, with)
}

func lineStart(text string, pos int) int { return strings.LastIndexByte(text[:pos], '\n') + 1 }

// lineEnd is where the line ending at or after pos starts.
func lineEnd(text string, pos int) int {
	i := strings.IndexByte(text[pos:], '\n')
	if i < 0 {
		return len(text)
	}
	return pos + len(strings.TrimSuffix(text[pos:pos+i], "\r"))
}

// backOverEnding steps back over the line ending before pos, if there is one.
func backOverEnding(text string, pos int) int {
	if before, ok := strings.CutSuffix(text[:pos], "\n"); ok {
		return len(strings.TrimSuffix(before, "\r"))
	}
	return pos
}

func lineNumber(text string, pos int) int { return strings.Count(text[:pos], "\n") + 1 }

func skip(text string, pos int, chars string) int {
	return len(text) - len(strings.TrimLeft(text[pos:], chars))
}

func blank(s string) bool { return strings.Trim(s, whitespace) == "" }

func startsLine(text string, pos int) bool { return blank(text[lineStart(text, pos):pos]) }

// indentAt is the indentation of the line that holds pos.
func indentAt(text string, pos int) string {
	start := lineStart(text, pos)
	return text[start:skip(text, start, " \t")]
}

// addLines puts lines before pos, which starts a line or ends the text.
func addLines(text string, pos int, lines string) string {
	if pos == 0 {
		return write(text, 0, 0, lines+"\n")
	}
	pos = backOverEnding(text, pos)
	return write(text, pos, pos, "\n"+lines)
}

// cutLines removes the lines from the one that holds start to the one that holds end.
func cutLines(text string, start, end int) string {
	start, end = lineStart(text, start), lineEnd(text, end)
	if start == 0 {
		return strings.TrimPrefix(strings.TrimPrefix(text[end:], "\r"), "\n")
	}
	return splice(text, backOverEnding(text, start), end, "")
}
