package gate

import (
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/google/uuid"

	"drawbridge/internal/gate/audit"
	"drawbridge/internal/home"
	"drawbridge/internal/sys/atomicfile"
	"drawbridge/internal/sys/crashpoint"
	"drawbridge/internal/workspace"
)

// The records of an operation; each is also a file's name without ".json".
const (
	planRecord      = "plan"
	decisionRecord  = "approval"
	executionRecord = "execution"
)

// operationsDir, in the records folder, has a folder for each operation.
const operationsDir = "operations"

// maxRecord bounds what a planted file can make us read.
const maxRecord = 256 << 20

// records are the signed files in the project's records folder, and the queue.
//
// The queue is in the user's Drawbridge folder and holds a copy of each plan
// that can still be written. So removing a project's records can neither lose a
// pending plan nor bring a finished one back.
type records struct {
	w   *workspace.Workspace
	dir *os.Root // nil if the project has no records folder
	key home.Key
}

func (g *Gate) openRecords() (*records, error) { return g.recordsIn(g.Records) }

func (g *Gate) makeRecords() (*records, error) {
	r, err := g.recordsIn(g.MakeRecords)
	if err != nil {
		return nil, err
	}
	if _, err := r.dir.Lstat(".gitignore"); missing(err) {
		if err := atomicfile.WriteIn(r.dir, ".gitignore", []byte("*\n"), 0o600); err != nil {
			r.close()
			return nil, errRecording(err)
		}
	}
	return r, nil
}

func (g *Gate) recordsIn(open func() (*os.Root, error)) (*records, error) {
	key, err := g.Home().Key()
	if err != nil {
		return nil, err
	}
	dir, err := open()
	if err != nil && !missing(err) {
		return nil, err
	}
	return &records{g.Workspace, dir, key}, nil
}

func (r *records) close() {
	if r.dir != nil {
		r.dir.Close()
	}
}

func (r *records) log() audit.Log {
	return audit.Log{Records: r.dir, HeadPath: r.w.StatePath("audit-head.json"), Key: r.key}
}

func recordName(id, kind string) string { return path.Join(operationsDir, id, kind+".json") }

// read decodes one of an operation's records. The id is part of what is signed,
// so a record cannot be moved to another operation.
func (r *records) read(id, kind string, v any) error {
	if r.dir == nil {
		return fs.ErrNotExist
	}
	name := recordName(id, kind)
	f, err := r.dir.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if missing(err) {
		return err
	}
	var sealed []byte
	if err == nil {
		defer f.Close()
		sealed, err = io.ReadAll(io.LimitReader(f, maxRecord))
	}
	if err == nil {
		err = r.key.Open(kind+" "+id, sealed, v)
	}
	if err != nil {
		return home.Untrusted(filepath.Join(r.dir.Name(), name), err)
	}
	return nil
}

// optional is read for a record that may not be there yet.
func optional[T any](r *records, id, kind string) (*T, error) {
	v := new(T)
	if err := r.read(id, kind, v); missing(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return v, nil
}

func (r *records) write(id, kind string, v any) error {
	return r.writeAs(recordName(id, kind), kind+" "+id, v)
}

func (r *records) writeAs(name, kind string, v any) error {
	sealed, err := r.key.Seal(kind, v)
	if err == nil {
		err = r.dir.MkdirAll(path.Dir(name), 0o700)
	}
	if err == nil {
		err = atomicfile.WriteIn(r.dir, name, sealed, 0o600)
	}
	return errRecording(err)
}

func (r *records) readPlan(id string) (*Plan, error) {
	plan := new(Plan)
	err := r.read(id, planRecord, plan)
	if missing(err) {
		err = r.key.ReadFile(r.queuePath(id), planRecord+" "+id, plan)
	}
	return plan, err
}

func (r *records) queuePath(id string) string { return r.w.StatePath("queue", id+".json") }

func packPath(w *workspace.Workspace, id string) string { return w.StatePath("content", id+".zip") }

// enqueue records a new plan: in the log, in its folder, and last in the queue.
func (r *records) enqueue(p *Plan) error {
	sealed, err := r.key.Seal(planRecord+" "+p.ID, p)
	if err != nil {
		return err
	}
	queued, recorded := r.queuePath(p.ID), recordName(p.ID, planRecord)
	if err := home.MakeDir(filepath.Dir(queued)); err != nil {
		return err
	}
	queue, err := os.OpenRoot(filepath.Dir(queued))
	if err != nil {
		return err
	}
	defer queue.Close()
	log := func() error {
		return r.log().Append(audit.Event{
			Type: audit.Planned, OperationID: p.ID, SessionID: p.SessionID, Channel: string(p.Origin.Kind),
			Targets: len(p.Targets), Hashes: p.ReviewedHashes,
		})
	}
	if err := r.dir.MkdirAll(path.Dir(recorded), 0o700); err != nil {
		return errRecording(err)
	}
	err = atomicfile.WriteAll(log, 0o600,
		atomicfile.File{Root: r.dir, Name: recorded, Data: sealed},
		atomicfile.File{Root: queue, Name: filepath.Base(queued), Data: sealed})
	if err != nil {
		_ = r.dir.Remove(path.Dir(recorded)) // if it is empty
	}
	return errRecording(err)
}

func (r *records) queued(id string) bool {
	_, err := os.Lstat(r.queuePath(id))
	return err == nil
}

// dequeue ends an operation for good, and drops its stored content.
func (r *records) dequeue(id string) error {
	err := crashpoint.Do("dequeue", func() error { return os.Remove(r.queuePath(id)) })
	if err != nil && !missing(err) {
		return err
	}
	_ = os.Remove(packPath(r.w, id)) // Tidy removes any that stay
	return nil
}

// ids lists the queued plans whose ids begin with prefix, and with all set the finished ones too.
func (r *records) ids(prefix string, all bool) ([]string, error) {
	ids, err := idsIn(os.Open, r.w.StatePath("queue"), prefix)
	if err != nil || !all || r.dir == nil {
		return ids, err
	}
	recorded, err := idsIn(r.dir.Open, operationsDir, prefix)
	ids = append(ids, recorded...)
	slices.Sort(ids)
	return slices.Compact(ids), err
}

// idsIn reads only a folder's names: entries would cost a look at each file.
func idsIn(open func(string) (*os.File, error), folder, prefix string) ([]string, error) {
	dir, err := open(folder)
	if missing(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer dir.Close()
	names, err := dir.Readdirnames(-1)
	var ids []string
	for _, name := range names {
		if id := strings.TrimSuffix(name, ".json"); strings.HasPrefix(id, prefix) && isID(id) {
			ids = append(ids, id)
		}
	}
	return ids, err
}

func isID(s string) bool { return len(s) == 36 && uuid.Validate(s) == nil }
