package gate

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"drawbridge/internal/fault"
	"drawbridge/internal/gate/audit"
	"drawbridge/internal/home"
)

// A Trouble is something wrong with what Drawbridge keeps for a project.
type Trouble struct {
	// Problem's next step says what Repair does or, without one, what the person can do.
	Problem *fault.Error
	// Repair moves what cannot be trusted into the folder aside. It deletes nothing.
	Repair func(ctx context.Context, aside string) error
}

// Repairable returns a trouble whose repair does what remedy says.
func Repairable(problem error, remedy string, repair func(ctx context.Context, aside string) error) Trouble {
	f := fault.New(fault.InvalidState, "%s", fault.From(problem).Message).
		Then("`drawbridge doctor --repair` %s", remedy)
	return Trouble{f, repair}
}

// Troubles examines the key, the records and the work tree. Unless it is to be
// thorough, it leaves out what takes longer with a long history or a large project.
func (g *Gate) Troubles(ctx context.Context, thorough bool) (found []Trouble) {
	key, err := g.Workspace.Home().Key()
	if errors.Is(err, home.ErrNotAKey) {
		return []Trouble{Repairable(err, "sets it aside, and makes a new key", func(_ context.Context, aside string) error {
			return SetAside(aside, g.Workspace.Home().KeyPath())
		})}
	} else if err != nil {
		return []Trouble{unrepairable(err)}
	}
	if g.signedByAnother(key) {
		problem := fmt.Errorf("this project's records were not signed with %s, so the key was lost or replaced",
			g.Workspace.Home().KeyPath())
		const remedy = "sets them aside and keeps each view's work, unless you can restore the key"
		return []Trouble{g.settingAside(problem, remedy,
			recordsDir, audit.HeadName, "queue", "content", "undo", "approvals", "features", "qa", "journal.*")}
	}
	err = g.Recover(ctx)
	if untrusted(err) && g.Workspace.Interrupted() && g.headIsSound(key) {
		return []Trouble{g.settingAside(err, "sets it aside, and the write stays as it is", "journal.*")}
	} else if err != nil && !errors.Is(err, home.ErrUnsigned) {
		return []Trouble{unrepairable(err)}
	}
	s, err := g.openStore()
	if err != nil {
		return []Trouble{unrepairable(err)}
	}
	defer s.close()
	return slices.Concat(g.logTroubles(ctx, s, thorough), g.planTroubles(s, thorough), g.TraceTroubles(ctx, thorough))
}

// untrusted reports whether err is about a record that no upgrade would make readable.
func untrusted(err error) bool {
	return fault.Is(err, fault.InvalidState) && !errors.Is(err, fault.ErrNewer)
}

func unrepairable(err error) Trouble {
	if errors.Is(err, fs.ErrPermission) {
		const next = "if root or another user has used your Drawbridge folder, take it back with chown -R"
		return Trouble{Problem: fault.New(fault.AccessDenied, "%w", err).Then(next)}
	}
	return Trouble{Problem: fault.From(err)}
}

func (g *Gate) headIsSound(key home.Key) bool {
	head := g.Workspace.StatePath(recordsDir, audit.HeadName)
	if g.hasOldRecords() {
		head = g.oldHead()
	}
	return !errors.Is(audit.Log{HeadPath: head, Key: key}.CheckHead(), home.ErrUnsigned)
}

// signedByAnother tells a changed key from a damaged head: the log's first line fails too.
func (g *Gate) signedByAnother(key home.Key) bool {
	if g.headIsSound(key) {
		return false
	}
	log, _ := os.ReadFile(g.Workspace.StatePath(recordsDir, audit.FileName))
	first, _, _ := bytes.Cut(log, []byte("\n"))
	return key.Open("audit", first, new(audit.Entry)) != nil
}

func (g *Gate) logTroubles(ctx context.Context, s *store, thorough bool) []Trouble {
	err := s.log().CheckHead()
	if err == nil && thorough && s.dir != nil {
		_, err = g.Audit(ctx)
	}
	switch {
	case err == nil:
		return nil
	case !untrusted(err):
		return []Trouble{unrepairable(err)}
	}
	names := []string{path.Join(recordsDir, audit.FileName), path.Join(recordsDir, audit.HeadName)}
	return []Trouble{g.settingAside(err, "sets the audit log aside, and begins a new one", names...)}
}

func (g *Gate) planTroubles(s *store, all bool) (found []Trouble) {
	ids, err := s.ids("", all)
	if err != nil {
		return []Trouble{unrepairable(err)}
	}
	for _, id := range ids {
		if _, err := s.load(id); errors.Is(err, home.ErrUnsigned) {
			names := []string{
				path.Join(recordsDir, operationsDir, id), path.Join("queue", id+".json"), path.Join("content", id+".zip"),
			}
			found = append(found, g.settingAside(err, "sets that plan aside", names...))
		} else if err != nil && !missing(err) {
			found = append(found, unrepairable(err))
		}
	}
	return found
}

// TraceTroubles finds what is left in the work tree of a write that this user cannot recover.
func (g *Gate) TraceTroubles(ctx context.Context, thorough bool) []Trouble {
	if len(g.Workspace.Traces(thorough)) == 0 {
		return nil
	}
	// They may be those of a write that is still under way.
	lock, err := g.Workspace.Hold(ctx)
	if err != nil {
		return []Trouble{unrepairable(err)}
	}
	defer lock.Close()
	traces := g.Workspace.Traces(thorough)
	if len(traces) == 0 || g.Workspace.Interrupted() {
		return nil
	}
	// The notice first.
	slices.SortStableFunc(traces, func(a, b string) int { return len(path.Base(b)) - len(path.Base(a)) })
	problem := fmt.Errorf("%s may be half-written: a write that you cannot recover was cut short, and left %s",
		g.Workspace.Top(), strings.Join(traces[:min(3, len(traces))], ", "))
	t := Repairable(problem, "moves its files aside and leaves the rest as it is",
		func(ctx context.Context, aside string) error {
			return g.locked(ctx, func(tx *txn) error { return tx.lock.MoveTraces(filepath.Join(aside, "traces")) })
		})
	t.Problem.Next = "run `drawbridge list` with the Drawbridge folder that began it, which ends it whole; failing that, " + t.Problem.Next
	return []Trouble{t}
}

// settingAside is a trouble that ends when some of the state, named by patterns, is out of the way.
func (g *Gate) settingAside(problem error, remedy string, patterns ...string) Trouble {
	return Repairable(problem, remedy, func(ctx context.Context, aside string) error {
		lock, err := g.Workspace.Hold(ctx)
		if err != nil {
			return err
		}
		defer lock.Close()
		for _, pattern := range patterns {
			names, _ := fs.Glob(os.DirFS(g.Workspace.StatePath()), pattern) // the patterns are sound
			for _, name := range names {
				err = errors.Join(err, SetAside(filepath.Join(aside, path.Dir(name)), g.Workspace.StatePath(name)))
			}
		}
		return err
	})
}

// SetAside moves a file or a folder into the folder aside.
func SetAside(aside, file string) error {
	if err := home.MakeDir(aside); err != nil {
		return err
	}
	return os.Rename(file, filepath.Join(aside, filepath.Base(file)))
}
