package view

import (
	"bytes"
	"context"
	"encoding/gob"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"drawbridge/internal/fault"
	"drawbridge/internal/gate"
	"drawbridge/internal/gate/plan"
	"drawbridge/internal/sandbox"
	"drawbridge/internal/sandbox/jail"
	"drawbridge/internal/sys/filelock"
	"drawbridge/internal/text/clip"
)

// A presence is what a running turn tells other processes. They ask nothing of
// the turn's own, so all that they do works while it is suspended too.
type presence struct {
	Door    jail.Door
	Report  sandbox.Report
	Purpose plan.Purpose
	Turn    int // its index in the view's record
}

// ErrNotRunning is the cause of the error for an id that names no running view.
var ErrNotRunning = errors.New("no command is running")

// brief is the time within which a command that ends is spared the sharing of its survey.
const brief = 300 * time.Millisecond

func (v *View) announce(report sandbox.Report, purpose plan.Purpose) error {
	v.presence.Report = report
	v.presence.Purpose = purpose
	v.presence.Turn = v.turn
	s := v.survey
	s.sharing.Go(func() {
		select {
		case <-s.stopped:
		case <-time.After(brief):
			<-s.done
			_ = share(v.path(surveyFile), s.findings) // without it, more counts as a conflict
		}
	})
	return share(v.path(presenceFile), v.presence)
}

// withdraw ends the turn for other processes, and takes in what they have put on record.
func (v *View) withdraw(ctx context.Context) error {
	if err := v.lockRecord(ctx); err != nil {
		return err
	}
	return errors.Join(os.Remove(v.path(presenceFile)), v.load())
}

func (v *View) lockRecord(ctx context.Context) (err error) {
	v.recordLock, err = filelock.Take(ctx, v.path(recordLockFile), time.Minute)
	if errors.Is(err, filelock.ErrBusy) {
		return errBusy(filepath.Base(v.dir))
	}
	return err
}

// share writes a file that lasts one turn, and so needs no flush.
func share(path string, value any) error {
	var encoded bytes.Buffer
	if err := gob.NewEncoder(&encoded).Encode(value); err != nil {
		return err
	}
	return replace(path, encoded.Bytes())
}

func replace(path string, content []byte) error {
	if err := os.WriteFile(path+".new", content, 0o600); err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}

func readShared(path string, value any) error {
	encoded, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return gob.NewDecoder(bytes.NewReader(encoded)).Decode(value)
}

// findRunning opens the running view that an id names: its own, or its plan's.
func findRunning(ctx context.Context, g *gate.Gate, prefix string) (*View, error) {
	id, _, err := findView(ctx, g, prefix)
	if err != nil {
		return nil, err
	}
	return openRunning(g, id)
}

// openRunning opens a view that another process has locked.
func openRunning(g *gate.Gate, id string) (*View, error) {
	v := &View{gate: g, dir: filepath.Join(viewsDir(g), id), live: true}
	return v, v.loadRunning()
}

func (v *View) loadRunning() error {
	held, _ := filelock.Held(v.path(lockFile)) // what cannot be locked is not running
	if !held || readShared(v.path(presenceFile), &v.presence) != nil {
		return fault.New(fault.InvalidState, "%w in view %s", ErrNotRunning, clip.ID(filepath.Base(v.dir))).
			Then("`drawbridge list` shows the plan that it has left, and `drawbridge gc` the views")
	}
	return v.load()
}

// amend changes the record of a running view.
func (v *View) amend(ctx context.Context, change func() error) error {
	err := v.lockRecord(ctx)
	defer v.unlock()
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := v.loadRunning(); err != nil {
		return err
	}
	if err := change(); err != nil {
		return err
	}
	return v.save()
}

// borrowSurvey reads the running turn's survey, and waits for it until the turn is this old.
func (v *View) borrowSurvey(ctx context.Context, patience time.Duration) {
	v.survey = lateSurvey(ctx, v.Workspace(), v.EnteredAt)
	for readShared(v.path(surveyFile), &v.survey.findings) != nil {
		if time.Since(v.EnteredAt) > patience || ctx.Err() != nil {
			return
		}
		time.Sleep(20 * time.Millisecond)
	}
}
