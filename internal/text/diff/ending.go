package diff

import "strings"

// Endings says how the lines of a text end.
type Endings string

// The endings of a text, as results name them.
const (
	NoLines Endings = "none"
	LF      Endings = "lf"
	CRLF    Endings = "crlf"
	Mixed   Endings = "mixed"
)

// EndingsOf looks at every line.
func EndingsOf(text string) Endings {
	switch all, long := strings.Count(text, "\n"), strings.Count(text, "\r\n"); {
	case all == 0:
		return NoLines
	case long == 0:
		return LF
	case long == all:
		return CRLF
	}
	return Mixed
}

// Convert gives text these endings, if they are of one kind.
func (e Endings) Convert(text string) string {
	switch e {
	case LF:
		return strings.ReplaceAll(text, "\r\n", "\n")
	case CRLF:
		return strings.ReplaceAll(LF.Convert(text), "\n", "\r\n")
	default:
		return text
	}
}

func (e Endings) inWords() string {
	if e == Mixed {
		return "mixed LF and CRLF"
	}
	return strings.ToUpper(string(e))
}

// CutEnding splits a line from its LF or CRLF, if it has one.
func CutEnding(line string) (text, ending string) {
	if text, ok := strings.CutSuffix(line, "\r\n"); ok {
		return text, "\r\n"
	}
	if text, ok := strings.CutSuffix(line, "\n"); ok {
		return text, "\n"
	}
	return line, ""
}
