package delegate

import (
	"bytes"
	"errors"
	"os"
	"strings"

	"drawbridge/internal/sandbox"
	"drawbridge/internal/secret"
	"drawbridge/internal/text/human"
)

// A redactor removes secrets: those of a known shape, and the very keys that
// the CLI was given, whatever their shape.
type redactor struct{ keys []string }

func newRedactor(p sandbox.Profile) (r redactor) {
	for _, key := range p.Keys() {
		if len(key) >= 8 { // a shorter one would match ordinary words
			r.keys = append(r.keys, key)
		}
	}
	return r
}

func (r redactor) redact(text string) string {
	for _, key := range r.keys {
		text = strings.ReplaceAll(text, key, secret.Marker)
	}
	return secret.Redact(text)
}

// MaxLog is how much of a program's output is kept on disk.
const MaxLog = 1 << 30

// A log saves a program's output as it came, but for secrets. Its writes never
// fail, so that a full disk does not end the run; Close says what went wrong.
type log struct {
	redactor
	file    *os.File
	pending []byte
	written int
	err     error
}

func (w *worker) openLog(name string) *log {
	file, err := os.OpenFile(w.dir.path(name), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	return &log{redactor: w.redactor, file: file, err: err}
}

// longPiece is how much of an unended line is held, lest a secret be split.
const longPiece = 256 << 10

func (l *log) Write(p []byte) (int, error) {
	l.pending = append(l.pending, p...)
	end := bytes.LastIndexByte(p, '\n') + 1
	if end > 0 {
		end += len(l.pending) - len(p)
	} else if len(l.pending) > longPiece {
		// No key has a comma in it, and few have a space.
		end = max(bytes.LastIndexByte(l.pending, ','), bytes.LastIndex(l.pending, []byte(". "))) + 1
		if end < longPiece/2 {
			end = len(l.pending)
		}
	}
	l.save(end)
	return len(p), nil
}

func (l *log) save(n int) {
	l.written += n
	if l.err == nil && l.written > MaxLog {
		l.err = errors.New("it reached its limit of " + human.Size(MaxLog))
	}
	if l.err == nil && n > 0 {
		_, l.err = l.file.WriteString(l.redact(string(l.pending[:n])))
	}
	l.pending = l.pending[:copy(l.pending, l.pending[n:])]
}

func (l *log) Close() error {
	l.save(len(l.pending))
	if l.file == nil {
		return l.err
	}
	return errors.Join(l.err, l.file.Close())
}
