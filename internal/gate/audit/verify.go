package audit

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"drawbridge/internal/fault"
	"drawbridge/internal/home"
)

// maxLine is far more than an entry needs.
const maxLine = 64 << 10

const verifyNext = "restore the log from a backup, or have `drawbridge doctor --repair` set it aside and begin a new one"

// Verify reads the log, and returns the entries up to the first that was
// changed, removed or reordered. Its error names that entry, or a cut-off end.
func (l Log) Verify() ([]Entry, error) {
	signed, err := l.readHead()
	headless := errors.Is(err, fs.ErrNotExist)
	if err != nil && !headless {
		return nil, err
	}
	entries, at, err := l.chain(signed)
	switch {
	case err != nil:
		return entries, err
	case at.Sequence < signed.Sequence:
		return entries, fault.New(fault.InvalidState, "%s is cut off: it ends at entry %d of %d",
			l.path(), at.Sequence, signed.Sequence).
			Then(verifyNext)
	case headless && at.Sequence > 0:
		return entries, fault.New(fault.InvalidState, "the end of %s cannot be checked, since %s is missing",
			l.path(), l.HeadPath).
			Then(verifyNext)
	}
	return entries, nil
}

func (l Log) chain(signed head) (entries []Entry, at head, err error) {
	f, _, err := l.open(os.O_RDONLY)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, at, nil
	} else if err != nil {
		return nil, at, err
	}
	defer f.Close()
	for lines := bufio.NewReaderSize(f, maxLine); ; {
		line, err := lines.ReadSlice('\n')
		if errors.Is(err, io.EOF) {
			return entries, at, nil // an unfinished line was never part of the log
		} else if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return entries, at, err
		}
		entry, problem := l.follows(at, line)
		next := at.after(line)
		if problem == nil && next.Sequence == signed.Sequence && next.Hash != signed.Hash {
			problem = errors.New("it is not the entry that was written")
		}
		if _, explained := errors.AsType[*fault.Error](problem); explained {
			return entries, at, home.Untrusted(fmt.Sprintf("%s:%d", l.path(), next.Sequence), problem)
		} else if problem != nil {
			return entries, at, fault.New(fault.InvalidState, "%s:%d does not verify: %w",
				l.path(), next.Sequence, problem).
				Then(verifyNext)
		}
		entries, at = append(entries, entry), next
	}
}
