package workspace

import "os"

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
