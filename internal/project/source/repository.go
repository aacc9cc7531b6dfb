package source

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"drawbridge/internal/sys/git"
	"drawbridge/internal/sys/ignore"
)

// A repository is all that decides what is ignored, apart from the project's own
// ignore files. Git is asked again only when a file that it read has changed.
type repository struct {
	top, gitDir string
	base        []string
	watched     map[string]stamp
	unsure      bool

	listing sync.Once
	tracked []string // in order
}

func openRepository(ctx context.Context, top, sub string, now time.Time) *repository {
	r := &repository{top: top, gitDir: git.Dir(top), watched: map[string]stamp{}}
	watch := func(names ...string) {
		file := filepath.Join(names...)
		s, _ := stat(file)
		r.watched[file] = s
		r.unsure = r.unsure || s.kind == regular && !s.settled(now)
	}
	for dir := sub; dir != "."; {
		dir = path.Dir(dir)
		watch(top, dir, ignore.FileName)
	}
	if r.gitDir == "" {
		return r
	}
	user, _ := os.UserHomeDir()
	config := os.Getenv("XDG_CONFIG_HOME")
	if config == "" {
		config = filepath.Join(user, ".config")
	}
	watch(r.gitDir, "index")
	watch(git.CommonDir(r.gitDir), "config")
	watch(user, ".gitconfig")
	watch(config, "git", "config")
	files := ignore.BaseFiles(ctx, top, r.gitDir)
	for _, file := range files {
		watch(file)
	}
	r.base = ignore.ReadBase(files)
	return r
}

func (r *repository) current() bool {
	if r == nil || r.unsure || r.gitDir != git.Dir(r.top) {
		return false
	}
	for file, was := range r.watched {
		if s, _ := stat(file); s != was {
			return false
		}
	}
	return true
}

// tracks reports whether git tracks the file, or any file in the folder.
func (r *repository) tracks(ctx context.Context, name string, isDir bool) bool {
	r.listing.Do(func() {
		if r.gitDir == "" {
			return
		}
		output, err := git.Output(ctx, r.top, "ls-files", "-z", "--recurse-submodules")
		exit, ran := errors.AsType[*exec.ExitError](err)
		if lasting := err == nil || errors.Is(err, exec.ErrNotFound) || ran && exit.Exited(); !lasting {
			r.unsure = true
		}
		r.tracked = slices.Sorted(git.Records(output))
	})
	if isDir {
		name += "/"
	}
	i, found := slices.BinarySearch(r.tracked, name)
	return found || isDir && i < len(r.tracked) && strings.HasPrefix(r.tracked[i], name)
}
