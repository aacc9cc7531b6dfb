package source

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"sync"
	"sync/atomic"

	"drawbridge/internal/text/textfile"
)

// MaxSize is the largest file that is read.
const MaxSize = 2 << 20

// A File is one version of a file. A later tree has the same *File for as long
// as the file stays as it is.
type File struct {
	// Name is slash-separated, and starts from the project's folder.
	Name string

	content []byte // of a proposed file
	index   *Index // or where the real one is
	stamp   stamp
	// doubtful keeps it out of the next tree: its stamp had not settled, or a read failed.
	doubtful atomic.Bool

	mu    sync.Mutex
	facts []learnt
}

// Proposed returns a file that is not on disk.
func Proposed(name string, content []byte) *File { return &File{Name: name, content: content} }

// ErrTooLarge is the error for a file of more than [MaxSize].
var ErrTooLarge = errors.New("it is over the limit of 2 MiB")

// Text reads the file, as UTF-8 without a byte order mark. It is not kept.
func (f *File) Text() (content []byte, err error) {
	content = f.content
	if f.index != nil && f.stamp.size <= MaxSize {
		if content, err = f.index.read(f.index.prefix+f.Name, f.stamp); err != nil {
			// A change of permissions shows in the stamp. Other faults may just pass.
			if !errors.Is(err, fs.ErrPermission) {
				f.doubtful.Store(true)
			}
			return nil, err
		}
	}
	if len(content) > MaxSize || f.stamp.size > MaxSize {
		return nil, ErrTooLarge
	}
	return textfile.Decode(content), nil
}

// A Fact is something that is learnt from one file alone, at most once. What it
// holds stays in memory for every file that it is asked of, so it must be small,
// and must not point into the text.
type Fact[T any] struct {
	Learn func(name string, text []byte) (T, error)
}

type learnt struct {
	fact, value any
	err         error
}

// Of returns the fact for f. Callers share the result, and must not change it.
func (fact *Fact[T]) Of(f *File) (T, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	i := slices.IndexFunc(f.facts, func(l learnt) bool { return l.fact == any(fact) })
	if i >= 0 {
		value, _ := f.facts[i].value.(T) // a nil interface is no T
		return value, f.facts[i].err
	}
	text, err := f.Text()
	if err != nil {
		return *new(T), err
	}
	value, err := fact.learn(f.Name, text)
	f.facts = append(f.facts, learnt{fact, value, err})
	return value, err
}

// learn keeps a parser that trips on one file from taking the server with it.
func (fact *Fact[T]) learn(name string, text []byte) (value T, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("the parser failed: %v", cause)
		}
	}()
	return fact.Learn(name, text)
}

// A Problem is a file that could not be understood. It does not fail the rest.
type Problem struct {
	File    string `json:"file"`
	Line    int    `json:"line,omitempty"`
	Message string `json:"message"`
}
