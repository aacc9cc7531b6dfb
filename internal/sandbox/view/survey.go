package view

import (
	"bytes"
	"context"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"sync"
	"time"

	"drawbridge/internal/sys/blob"
	"drawbridge/internal/sys/git"
	"drawbridge/internal/sys/ignore"
	"drawbridge/internal/workspace"
)

// A stamp changes whenever its file does. Changed is the inode's change time,
// which no program can set back.
type stamp struct {
	Inode   uint64      `json:"inode"`
	Changed int64       `json:"changed"`
	Size    int64       `json:"size"`
	Mode    fs.FileMode `json:"mode"`
}

// after reports whether the file may have changed after t.
func (s stamp) after(t time.Time) bool {
	if s.Changed%int64(time.Second) == 0 { // a filesystem that counts in seconds, or in twos
		t = t.Add(-2 * time.Second)
	}
	return s.Changed > t.UnixNano()
}

const (
	// A project of up to this many entries is surveyed before its command starts.
	smallProject = 1000
	// What a survey keeps in memory of files that git cannot give back.
	maxKeptFile, maxKept = 1 << 20, 16 << 20
)

// A survey answers what the project held when a turn began, without making the
// turn wait for a look at every file.
//
// Change times alone tell, afterwards, that a file is as it was. They cannot
// tell a new name from one that the person has deleted, nor what an edited file
// held. For that the survey notes what it can in the background while the
// command runs. What it did not reach in time is unknown, which is a conflict:
// a slow survey can cost a question, never an edit.
type survey struct {
	w     *workspace.Workspace
	start time.Time

	cancel      context.CancelFunc
	stopped     <-chan struct{}
	begun, done chan struct{}
	sharing     sync.WaitGroup
	foreign     string // the first such entry, among those seen before the start
	rules       func() *ignore.Rules
	baseRules   func() []string

	// These may be read once done is closed.
	findings
	foreignLater string
	// failures says why git could not give back a file.
	failures map[string]error
}

// findings are what a survey has noted.
type findings struct {
	Folders map[string]listing
	Kept    map[string][]byte
	Objects map[string]string
}

// A listing is a folder as the command found it.
type listing struct {
	Inode   uint64
	Entries map[string]stamp
}

// lateSurvey knows no more of the start than the change times tell.
func lateSurvey(ctx context.Context, w *workspace.Workspace, start time.Time) *survey {
	s := &survey{w: w, start: start, failures: map[string]error{}}
	s.findings = findings{Folders: map[string]listing{}, Kept: map[string][]byte{}}
	s.baseRules = sync.OnceValue(func() []string {
		return ignore.Base(context.WithoutCancel(ctx), w.Top(), git.Dir(w.Top()))
	})
	s.rules = sync.OnceValue(func() *ignore.Rules { return ignore.New(s.baseRules(), w.WorkTree().Content) })
	return s
}

func startSurvey(ctx context.Context, w *workspace.Workspace, start time.Time) *survey {
	s := lateSurvey(ctx, w, start)
	ctx, s.cancel = context.WithCancel(ctx)
	s.stopped = ctx.Done()
	s.begun = make(chan struct{})
	s.done = make(chan struct{})
	go func() {
		begin := sync.OnceFunc(func() { close(s.begun) })
		defer close(s.done)
		defer begin()
		s.keepContents(ctx, s.list(ctx, begin))
	}()
	return s
}

// awaitStart returns once the command may start.
func (s *survey) awaitStart() {
	<-s.begun
	awaitTick(s.start)
}

func (s *survey) stop() {
	if s != nil {
		s.cancel()
		<-s.done
		s.sharing.Wait()
	}
}

// list notes the folders, nearest first, and returns the files in them.
func (s *survey) list(ctx context.Context, begin func()) (files []string) {
	seen := 0
	for queue := []string{"."}; len(queue) > 0 && ctx.Err() == nil; queue = queue[1:] {
		dir, early := queue[0], seen <= smallProject
		children, info, err := s.w.WorkTree().List(dir)
		if err != nil {
			continue
		}
		if dir == "." && isForeign(s.w.Top(), dir, info) {
			s.foreign = s.w.Top()
		}
		l := listing{stampOf(info).Inode, make(map[string]stamp, len(children))}
		for _, child := range children {
			childInfo, err := child.Info()
			name := path.Join(dir, child.Name())
			if err != nil || name == workspace.RecordsDir {
				continue
			}
			l.Entries[child.Name()] = stampOf(childInfo)
			foreign := &s.foreign
			seen++
			if seen > smallProject {
				foreign = &s.foreignLater
			}
			if *foreign == "" && isForeign(s.w.Top(), name, childInfo) {
				*foreign = name
			}
			switch {
			case child.Name() == ".git" || isTooDeep(name) || s.rules().Ignored(name, child.IsDir()):
			case child.IsDir():
				queue = append(queue, name)
			default:
				files = append(files, name)
			}
		}
		// While the command waits, a folder that has just changed is still as it will find it.
		if (early || !stampOf(info).after(s.start)) && s.inPlace(dir, stampOf(info)) {
			s.Folders[dir] = l
		}
		if seen > smallProject {
			begin()
		}
	}
	return files
}

// keepContents makes sure of what each file holds: git has those that are
// unmodified, and of the others as many as fit are read.
func (s *survey) keepContents(ctx context.Context, files []string) {
	if git.Dir(s.w.Top()) != "" {
		s.Objects = git.Unmodified(ctx, s.w.Top())
	}
	room := int64(maxKept)
	for _, name := range files {
		if ctx.Err() != nil {
			delete(s.Objects, name)
			continue
		}
		was := s.Folders[path.Dir(name)].Entries[path.Base(name)]
		var content []byte
		if s.Objects[name] == "" && was.Size <= min(room, maxKeptFile) {
			content = s.read(name)
			room -= was.Size
		}
		if info, err := os.Lstat(filepath.Join(s.w.Top(), name)); err != nil ||
			stampOf(info) != was || was.after(s.start) {
			delete(s.Objects, name)
		} else if content != nil {
			s.Kept[name] = content
		}
	}
}

func (s *survey) read(name string) []byte {
	r, err := s.w.WorkTree().Content(name)
	if err != nil {
		return nil
	}
	defer r.Close()
	content, err := io.ReadAll(io.LimitReader(r, maxKeptFile))
	if err != nil {
		return nil
	}
	return content
}

// now returns the stamp of what is at name, if anything is.
func (s *survey) now(name string) (stamp, bool) { return stampIn(s.w.WorkTree(), name) }

func stampIn(tree workspace.Tree, name string) (stamp, bool) {
	info, err := tree.Lstat(name)
	if err != nil {
		return stamp{}, false
	}
	return stampOf(info), true
}

// inPlace reports whether what is at name, and has that stamp, was there at the
// start. Moving a folder stamps it and its new parent, but nothing inside it.
func (s *survey) inPlace(name string, now stamp) bool {
	if name == "." {
		return true
	}
	dir := path.Dir(name)
	l, listed := s.Folders[dir]
	if was := l.Entries[path.Base(name)]; listed && (now.Mode.IsDir() || was == now) {
		return was.Inode == now.Inode && was.Mode.IsDir() == now.Mode.IsDir()
	}
	parent, ok := s.now(dir)
	return ok && (!now.after(s.start) || !parent.after(s.start)) && s.inPlace(dir, parent)
}

// was returns the stamp that name had at the start, which is zero if there was
// nothing. It is known if the folder was listed, or its entries have not changed.
func (s *survey) was(name string) (was stamp, known bool) {
	dir := path.Dir(name)
	if l, listed := s.Folders[dir]; listed {
		return l.Entries[path.Base(name)], true
	}
	if parent, ok := s.now(dir); ok && parent.Mode.IsDir() && !parent.after(s.start) && s.inPlace(dir, parent) {
		was, _ = s.now(name)
		return was, true
	}
	if dir == "." {
		return stamp{}, false
	}
	parent, known := s.was(dir)
	return stamp{}, known && (parent == stamp{} || !parent.Mode.IsDir())
}

// base returns what name was at the start, given what it is now, and where that
// content can be had.
func (s *survey) base(
	ctx context.Context, tree workspace.Tree, name string, now workspace.State,
) (workspace.State, blob.Set) {
	current, exists := stampIn(tree, name)
	if exists && now != workspace.Absent && !current.after(s.start) && s.inPlace(name, current) {
		return now, blob.Set{now.Hash: func() (io.ReadCloser, error) { return s.w.WorkTree().Content(name) }}
	}
	was, known := s.was(name)
	switch {
	case known && was == stamp{}:
		return workspace.Absent, nil
	case known && was.Mode.IsDir(), !known && now == workspace.Directory:
		return workspace.Directory, nil
	}
	content, ok := s.Kept[name]
	if id := s.Objects[name]; !ok && id != "" && known && !was.after(s.start) {
		content, ok = s.fromGit(ctx, id, name, was.Size)
	}
	if !ok {
		return workspace.Unknown, nil
	}
	kept := blob.Set{}
	kept.Add(content)
	return workspace.StateOf(content, workspace.ModeOf(was.Mode)), kept
}

// fromGit returns an object as it was checked out, which its size must confirm.
// It may have been written before the project asked for a filter or other line ends.
func (s *survey) fromGit(ctx context.Context, id, name string, size int64) ([]byte, bool) {
	content, failure := git.CheckedOut(ctx, s.w.Top(), id, name)
	if failure != nil {
		s.failures[name] = failure
		return nil, false
	}
	if int64(len(content)) != size {
		content, _ = git.Output(ctx, s.w.Top(), "cat-file", "blob", id)
	}
	if int64(len(content)) != size {
		content = bytes.ReplaceAll(content, []byte("\n"), []byte("\r\n"))
	}
	return content, int64(len(content)) == size
}
