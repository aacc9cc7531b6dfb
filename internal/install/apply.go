package install

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"
	"time"

	"drawbridge/internal/fault"
	"drawbridge/internal/home"
	"drawbridge/internal/sys/filelock"
	"drawbridge/internal/workspace"
)

const lockWait = 30 * time.Second

// Apply makes the changes. One that fails does not stop the others, and is
// reported by [Plan.Err]; an error here means that none was tried.
func (p *Plan) Apply(ctx context.Context) error {
	if len(p.Changes) == 0 {
		return nil
	}
	if err := home.MakeDir(p.home.Path()); err != nil {
		return err
	}
	lock, err := filelock.Take(ctx, p.home.Path("install.lock"), lockWait)
	if errors.Is(err, filelock.ErrBusy) {
		return fault.New(fault.Conflict, "another install or uninstall is still writing").
			Then("try again when it has finished")
	} else if err != nil {
		return err
	}
	defer lock.Close()
	r, err := readReceipt(p.home)
	if err != nil {
		return err
	}
	for _, c := range p.Changes {
		if c.Action == Fail || c.Written {
			continue
		}
		if err := c.apply(r); err != nil {
			c.fail(err)
		}
	}
	return nil
}

// apply edits the file afresh, because a running client may have saved it
// while the person read the preview. The change must still be the one shown.
func (c *Change) apply(r *receipt) error {
	f, o, err := c.work(r)
	switch {
	case err != nil:
		return err
	case !o.action.writes():
		c.Action = o.action
		c.Diff = nil
		c.Note = o.note
		if len(o.record.Clients) == 0 {
			r.prune()
		}
		return r.put(c, o.record)
	case o.action != c.Action || !slices.Equal(o.diff, c.Diff):
		err = errChanged
	case o.action == Add || o.action == Update:
		err = c.putIn(r, f, o)
	default:
		err = c.takeOut(r, f, o)
	}
	switch {
	case errors.Is(err, errChanged):
		return fault.New(fault.Conflict, "%s was left alone: %w", c.Path, err).Then("run this again")
	case err != nil:
		return fault.New(fault.Unavailable, "cannot write %s: %w", c.Path, workspace.Cause(err)).
			Then("check the permissions of it and its folder, and the free space")
	}
	c.Written = true
	return nil
}

// putIn saves the receipt first, so that a crash leaves nothing unrecorded.
func (c *Change) putIn(r *receipt, f file, o outcome) error {
	perm := fs.FileMode(0o666)
	if c.Kind == Server && c.project == "" {
		perm = 0o600 // clients go on to keep tokens in these
	}
	earlier := r.get(c)
	r.Folders = append(r.Folders, f.missingFolders()...)
	err := r.put(c, o.record)
	if err == nil {
		err = f.replace(o.text, perm)
	}
	if err != nil {
		r.prune()
		_ = r.put(c, earlier) // at worst it lists steps that uninstall finds undone
	}
	return err
}

func (c *Change) takeOut(r *receipt, f file, o outcome) (err error) {
	if o.unlink {
		err = os.Remove(f.real)
	} else {
		err = f.replace(o.text, 0o600)
	}
	if err != nil {
		return err
	}
	r.prune()
	return r.put(c, o.record)
}
