package delegate

import (
	"bytes"
	"unicode/utf8"
)

const (
	maxEvent  = 6 << 20
	stringCut = 200
)

// An eventReader splits a stream into lines of JSON, in bounded memory.
//
// Once a line has passed limit, its strings are cut after a few bytes. Dropping
// the line instead would lose the fields that say how a run or a tool call
// ended. Only a line that outgrows [eventReader.room] even so is dropped.
type eventReader struct {
	limit int
	// emit gets each line that is not blank, and whether some of it was cut.
	emit func(line []byte, cut bool)

	line     []byte
	cut      bool
	inString bool
	escape   int // bytes left of an escape; -1 just after its backslash
	length   int // of the current string
	skipping bool
}

func (r *eventReader) Write(p []byte) (int, error) {
	for _, b := range p {
		if b == '\n' {
			r.flush()
		} else {
			r.add(b)
		}
	}
	return len(p), nil
}

func (r *eventReader) room() int { return r.limit + r.limit/6 }

// flush ends the current line, whether or not its newline came.
func (r *eventReader) flush() {
	if len(r.line) >= r.room() {
		r.emit(nil, true)
	} else if line := bytes.TrimSpace(r.line); len(line) > 0 {
		r.emit(line, r.cut)
	}
	*r = eventReader{limit: r.limit, emit: r.emit, line: r.line[:0]}
}

func (r *eventReader) add(b byte) {
	betweenCharacters := r.inString && r.escape == 0 && utf8.RuneStart(b)
	if len(r.line) >= r.limit && r.length >= stringCut && betweenCharacters {
		r.skipping = true
	}
	r.follow(b)
	if r.skipping {
		r.cut = true
	} else if len(r.line) < r.room() {
		r.line = append(r.line, b)
	}
}

// follow tracks whether the bytes so far end inside a JSON string.
func (r *eventReader) follow(b byte) {
	r.length++
	switch {
	case r.escape < 0 && b == 'u':
		r.escape = 4
	case r.escape < 0:
		r.escape = 0
	case r.escape > 0:
		r.escape--
	case b == '\\' && r.inString:
		r.escape = -1
	case b == '"':
		r.inString = !r.inString
		r.length = 0
		r.skipping = false
	}
}
