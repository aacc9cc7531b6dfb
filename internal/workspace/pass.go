package workspace

import (
	"os"

	"golang.org/x/sync/errgroup"
)

// leastShare is the number of paths below which looking at them is quicker than starting another pass.
const leastShare = 64

// A lastFolder is the folder that a pass has open.
type lastFolder struct {
	name string
	dir  *os.Root
}

// pass returns w for one goroutine's run over many paths that itself moves no
// folder on the way to them. Neighbours then share one walk to their folder,
// which costs more than the look at a file.
func (w *Workspace) pass() (_ *Workspace, end func()) {
	other := *w
	other.last = new(lastFolder)
	return &other, other.last.close
}

// inShares calls do for each index below n, in up to [flushers] passes at once. Each takes at least least neighbours.
func (w *Workspace) inShares(n, least int, do func(w *Workspace, i int) error) error {
	var group errgroup.Group
	share := max(least, (n+flushers-1)/flushers)
	for first := 0; first < n; first += share {
		group.Go(func() error {
			w, end := w.pass()
			defer end()
			for i := first; i < min(first+share, n); i++ {
				if err := do(w, i); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return group.Wait()
}

// Pass is the same for a tree.
func (t Tree) Pass() (_ Tree, end func()) {
	t.last = new(lastFolder)
	return t, t.last.close
}

func (l *lastFolder) moveTo(t Tree, name string) (err error) {
	if l.dir == nil || l.name != name {
		l.close()
		l.name = name
		l.dir, err = t.folder(name)
	}
	return err
}

func (l *lastFolder) close() {
	if l.dir != nil {
		l.dir.Close()
		l.dir = nil
	}
}
