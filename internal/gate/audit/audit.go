// Package audit keeps a project's log of what was planned, decided, written and
// refused. It holds hashes, codes and hosts, never content.
//
// Each entry is signed and holds the hash of the one before. The end of the
// chain, its head, is signed in a file of its own, so a log that was cut short
// does not pass for a whole one.
package audit

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"drawbridge/internal/fault"
	"drawbridge/internal/home"
	"drawbridge/internal/network"
	"drawbridge/internal/sys/atomicfile"
	"drawbridge/internal/sys/blob"
	"drawbridge/internal/sys/crashpoint"
)

// The names of the log and of its head, in the records folder.
const (
	FileName = "audit.jsonl"
	HeadName = "audit-head.json"
)

// The kinds of event.
const (
	Planned  = "operation-planned"
	Decided  = "approval-decided"
	Executed = "operation-executed"

	PlanRefused      = "plan-refused"
	DecisionRefused  = "decision-refused"
	ExecutionRefused = "execution-refused"

	Branched         = "branch-created"
	ArtifactApproved = "artifact-approved"
	Repaired         = "records-repaired"
	Contacted        = "hosts-contacted"
	Checked          = "checks-run"
	Promoted         = "data-promotion"
	Restored         = "data-restore"
	Deployed         = "deployment"
)

// An Event is what happened.
type Event struct {
	Type     string     `json:"eventType"`
	PlanID   string     `json:"operationId,omitempty"`
	SourceID string     `json:"sessionId,omitempty"`
	Outcome  string     `json:"outcome,omitempty"`
	Code     fault.Code `json:"code,omitempty"`
	Role     string     `json:"role,omitempty"`
	Channel  string     `json:"channel,omitempty"`
	Targets  int        `json:"targets,omitempty"`
	Hashes   string     `json:"hashes,omitempty"`
	// The kind and id of an artifact, a branch, or the data that is replaced.
	Subject string `json:"subject,omitempty"`
	// Contacts are some of a turn's, at most [MaxContacts].
	Contacts []network.Contact `json:"contacts,omitempty"`
}

// MaxContacts keeps an event within the length of a line.
const MaxContacts = 50

// Contacts returns the events that tell what a command contacted.
func Contacts(r network.Report) (events []Event) {
	for contacts := range slices.Chunk(r.Contacts, MaxContacts) {
		events = append(events, Event{Type: Contacted, Outcome: string(r.Mode), Contacts: contacts})
	}
	return events
}

// An Entry is an event in its place in the log.
type Entry struct {
	Version   int       `json:"version"`
	Sequence  int       `json:"sequence"`
	Previous  string    `json:"previous"`
	CreatedAt time.Time `json:"createdAt"`
	Event
}

// A head is the end of the chain.
type head struct {
	Version  int    `json:"version"`
	Sequence int    `json:"sequence"`
	Hash     string `json:"hash"`
	Size     int64  `json:"size"`
}

// headSize is one disk sector: a head is overwritten in place, all at once, and
// needs no free space.
const headSize = 512

// A Log is one work tree's audit log. Its user holds the work tree's lock.
type Log struct {
	Records  *os.Root // nil if the project has no records folder
	HeadPath string
	Key      home.Key
}

func (l Log) path() string {
	if l.Records == nil {
		return "the audit log"
	}
	return filepath.Join(l.Records.Name(), FileName)
}

func (l Log) open(flag int) (*os.File, int64, error) {
	if l.Records == nil {
		return nil, 0, fs.ErrNotExist
	}
	f, err := l.Records.OpenFile(FileName, flag|syscall.O_NONBLOCK, 0o600)
	if err != nil {
		return nil, 0, err
	}
	info, err := f.Stat()
	if err != nil || !info.Mode().IsRegular() {
		f.Close()
		return nil, 0, fault.New(fault.InvalidState, "%s is not an ordinary file", l.path()).Then("move it away")
	}
	return f, info.Size(), nil
}

// Append durably adds an event. On a log that was tampered with it goes on from
// the signed head, so that work continues and [Log.Verify] still tells.
func (l Log) Append(event Event) error {
	at, err := l.readHead()
	if errors.Is(err, fs.ErrNotExist) {
		err = l.writeHead(at, func(data []byte) error { return atomicfile.Write(l.HeadPath, data, 0o600) })
	}
	if err != nil {
		return err
	}
	f, size, err := l.open(os.O_RDWR | os.O_CREATE)
	if err != nil {
		return err
	}
	defer f.Close()
	if size != at.Size {
		if at, err = l.catchUp(f, at, size); err != nil {
			return err
		}
	}
	line, err := l.Key.Seal("audit", Entry{home.RecordVersion, at.Sequence + 1, at.Hash, time.Now().UTC(), event})
	if err != nil {
		return err
	}
	write := func() error { return l.appendLine(f, line, at.Size) }
	if err := crashpoint.Do("append to the audit log", write); err != nil {
		_ = f.Truncate(at.Size)
		return err
	}
	// A head that a crash leaves behind is caught up with, so it needs no flush.
	_ = crashpoint.Do("move the audit head", func() error { return l.writeHead(at.after(line), l.overwriteHead) })
	return nil
}

func (l Log) appendLine(f *os.File, line []byte, offset int64) error {
	if _, err := f.WriteAt(line, offset); err != nil {
		return err
	}
	if err := f.Sync(); err != nil || offset > 0 {
		return err
	}
	return atomicfile.SyncDir(l.Records, ".")
}

func (h head) after(line []byte) head {
	return head{Sequence: h.Sequence + 1, Hash: blob.Hash(bytes.TrimSpace(line)), Size: h.Size + int64(len(line))}
}

// catchUp moves a head over the entries that a crash left beyond it, drops a
// torn last line, and leaves the head at the end of the file.
func (l Log) catchUp(f *os.File, at head, size int64) (head, error) {
	lines := bufio.NewReaderSize(io.NewSectionReader(f, at.Size, max(0, size-at.Size)), maxLine)
	for {
		line, err := lines.ReadSlice('\n')
		if errors.Is(err, io.EOF) && len(line) > 0 {
			return at, f.Truncate(at.Size)
		}
		if _, problem := l.follows(at, line); err != nil || problem != nil {
			break
		}
		at = at.after(line)
	}
	at.Size = size
	last := []byte{'\n'}
	if size > 0 {
		if _, err := f.ReadAt(last, size-1); err != nil {
			return at, err
		}
	}
	if last[0] == '\n' {
		return at, nil
	}
	at.Size++
	_, err := f.WriteAt([]byte{'\n'}, size)
	return at, err
}

// follows decodes a line, and says why it cannot come after at, if it cannot.
func (l Log) follows(at head, line []byte) (entry Entry, problem error) {
	switch err := l.Key.Open("audit", line, &entry); {
	case err != nil:
		return entry, err
	case entry.Sequence != at.Sequence+1:
		return entry, fmt.Errorf("it is entry %d where %d belongs, so entries were removed or reordered",
			entry.Sequence, at.Sequence+1)
	case entry.Previous != at.Hash:
		return entry, errors.New("it does not follow from the entry before it")
	}
	return entry, nil
}

// CheckHead returns the error with which [Log.Append] would refuse the head.
func (l Log) CheckHead() error {
	if _, err := l.readHead(); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

func (l Log) readHead() (head, error) {
	var at head
	err := l.Key.ReadFile(l.HeadPath, "audit head", &at)
	return at, err
}

func (l Log) writeHead(at head, write func([]byte) error) error {
	at.Version = home.RecordVersion
	sealed, err := l.Key.Seal("audit head", at)
	if err != nil {
		return err
	}
	return write(append(sealed, bytes.Repeat([]byte{' '}, headSize-len(sealed))...))
}

func (l Log) overwriteHead(data []byte) error {
	f, err := os.OpenFile(l.HeadPath, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	defer f.Close()
	_, err = f.Write(data)
	return err
}
