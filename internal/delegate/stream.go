package delegate

import "bytes"

const (
	maxEvent   = 6 << 20
	largeEvent = 1 << 20
	stringCut  = 200
)

// An eventReader splits a stream into lines, in bounded memory.
type eventReader struct {
	// A line is kept whole up to limit. Past that, each of its strings is cut
	// after a few bytes, so that it stays JSON and its other fields can still be
	// read. Only a line that outgrows [eventReader.room] even so is dropped.
	limit int
	// emit gets each line that is not blank, and whether some of it was cut.
	emit func(line []byte, cut bool)

	line     []byte
	long     bool // the line is past limit, and the fields below follow it
	cut      bool
	inString bool
	escape   int // bytes left of an escape; -1 just after its backslash
	kept     int // of the current string
	skipping bool
}

func (r *eventReader) Write(p []byte) (int, error) {
	for rest := p; len(rest) > 0; {
		piece, after, ends := bytes.Cut(rest, []byte("\n"))
		r.add(piece)
		if rest = after; ends {
			r.flush()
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

func (r *eventReader) add(piece []byte) {
	if !r.long && len(r.line)+len(piece) <= r.limit {
		if len(r.line)+len(piece) > max(cap(r.line), largeEvent) {
			r.line = append(make([]byte, 0, r.room()), r.line...) // once, and not in many steps
		}
		r.line = append(r.line, piece...)
		return
	}
	if !r.long {
		r.long = true
		for _, b := range r.line {
			r.follow(b)
		}
	}
	for _, b := range piece {
		// A cut may not fall inside an escape, or inside a character.
		if r.inString && r.kept >= stringCut && r.escape == 0 && b&0xc0 != 0x80 {
			r.skipping = true
		}
		if r.follow(b); r.skipping {
			r.cut = true
		} else if len(r.line) < r.room() {
			r.line = append(r.line, b)
		}
	}
}

// follow tracks whether the bytes so far end inside a JSON string.
func (r *eventReader) follow(b byte) {
	switch r.kept++; {
	case r.escape < 0 && b == 'u':
		r.escape = 4
	case r.escape < 0:
		r.escape = 0
	case r.escape > 0:
		r.escape--
	case b == '\\' && r.inString:
		r.escape = -1
	case b == '"':
		r.inString, r.kept, r.skipping = !r.inString, 0, false
	}
}
