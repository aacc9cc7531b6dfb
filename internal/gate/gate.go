// Package gate stands between whoever proposes a change and the project.
//
// An operation has up to three signed records, written in this order and never
// changed: a [Plan], a person's [Decision] on it, and the [Execution] that used
// the decision up. Plans come in two ways. [Session.Propose] keeps an agent's
// content in the memory of its server, and [Session.Execute] writes it.
// [Gate.Offer] stores content on disk, and [Gate.Decide] writes that the moment
// it is approved.
package gate

import (
	"context"
	"errors"
	"io/fs"
	"time"

	"drawbridge/internal/fault"
	"drawbridge/internal/gate/audit"
	"drawbridge/internal/home"
	"drawbridge/internal/workspace"
)

// A Gate guards one project. It is safe for concurrent use, and any number of
// processes may have one on the same project.
type Gate struct {
	*workspace.Workspace
	// OnRecovery, if set, hears of each interrupted write that was ended.
	OnRecovery func(Execution)

	checker Checker
}

// Open opens the gate of the project in dir, with the user's Drawbridge folder.
// Every method first ends any write that a crash interrupted.
func Open(dir string, checker Checker) (*Gate, error) {
	h, err := home.Find()
	if err != nil {
		return nil, err
	}
	w, err := workspace.Open(dir, h)
	if err != nil {
		return nil, err
	}
	return &Gate{Workspace: w, checker: checker}, nil
}

// Recover ends an interrupted write, or waits for one that is under way.
func (g *Gate) Recover(ctx context.Context) error {
	if !g.Interrupted() {
		return nil
	}
	return g.locked(ctx, func(*txn) error { return nil })
}

// A txn is a gate whose lock is held, and whose project is in one piece.
type txn struct {
	*Gate
	*records
	lock *workspace.Lock
}

func (g *Gate) locked(ctx context.Context, do func(*txn) error) error {
	lock, err := g.Lock(ctx)
	if err != nil {
		return err
	}
	defer lock.Unlock()
	recs, err := g.makeRecords()
	if err != nil {
		return err
	}
	defer recs.close()
	tx := &txn{g, recs, lock}
	if err := lock.Recover(tx.recovered); err != nil {
		return err
	}
	return do(tx)
}

// refused puts on record that err stopped an attempt, and returns err. The
// refusal stands even if it cannot be recorded.
func (g *Gate) refused(ctx context.Context, event audit.Event, err error) error {
	if err != nil && ctx.Err() == nil && !errors.Is(err, workspace.ErrBusy) {
		event.Code = fault.From(err).Code
		_ = g.locked(ctx, func(tx *txn) error { return tx.log().Append(event) })
	}
	return err
}

// Audit returns the audit log's entries as far as they verify, and an error if
// that is not all of them.
func (g *Gate) Audit(ctx context.Context) ([]audit.Entry, error) {
	if err := g.Recover(ctx); err != nil {
		return nil, err
	}
	lock, err := g.Lock(ctx)
	if err != nil {
		return nil, err
	}
	defer lock.Unlock()
	recs, err := g.openRecords()
	if err != nil {
		return nil, err
	}
	defer recs.close()
	return recs.log().Verify()
}

func now() time.Time { return time.Now().UTC().Truncate(time.Millisecond) }

func missing(err error) bool { return errors.Is(err, fs.ErrNotExist) }

// Project returns the gate of another project in the same work tree.
func (g *Gate) Project(sub string) *Gate {
	return &Gate{Workspace: g.At(sub), OnRecovery: g.OnRecovery, checker: g.checker}
}
