// Package ignore applies .gitignore files as git does, without starting git for
// each question, and in folders that are no repository.
package ignore

import (
	"context"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"drawbridge/internal/sys/git"
)

// FileName is the name of the file that holds a folder's rules.
const FileName = ".gitignore"

// An Opener opens a file by its slash-separated name in the work tree.
type Opener func(name string) (io.ReadCloser, error)

// Rules are the ignore rules of one work tree. Each folder's are read once,
// when they are first needed. They are safe for concurrent use.
type Rules struct {
	open Opener
	base [][]pattern // the user's own rules, then the repository's

	mu      sync.Mutex
	folders map[string]*folder
}

type folder struct {
	parent   *folder
	prefix   string // the folder's name and a slash; empty at the top
	patterns []pattern
	ignored  bool
	// repository returns the prefix of the innermost repository that holds the folder.
	repository func() string
}

// New returns the rules that open finds, on top of those that [Base] gave.
func New(base []string, open Opener) *Rules {
	r := &Rules{open: open, folders: map[string]*folder{}}
	for _, text := range base {
		r.base = append(r.base, parse(text))
	}
	return r
}

// Base returns the rules that a repository has outside its work tree: the
// user's own, then those in its info/exclude.
func Base(ctx context.Context, top, gitDir string) []string {
	return ReadBase(BaseFiles(ctx, top, gitDir))
}

// ReadBase returns the rules in files, of which some may be missing.
func ReadBase(files []string) (base []string) {
	for _, file := range files {
		text, _ := os.ReadFile(file)
		base = append(base, strings.TrimPrefix(string(text), bom))
	}
	return base
}

// BaseFiles names the files that [Base] reads.
func BaseFiles(ctx context.Context, top, gitDir string) []string {
	if gitDir == "" {
		return nil
	}
	setting, _ := git.Output(ctx, top, "config", "--type=path", "core.excludesFile")
	users := strings.TrimSpace(string(setting))
	if users == "" {
		config := os.Getenv("XDG_CONFIG_HOME")
		if home, err := os.UserHomeDir(); config == "" && err == nil {
			config = filepath.Join(home, ".config")
		}
		users = filepath.Join(config, "git", "ignore")
	}
	if !filepath.IsAbs(users) {
		users = filepath.Join(top, users)
	}
	return []string{users, filepath.Join(git.CommonDir(gitDir), "info", "exclude")}
}

// Ignored reports whether the rules match name or a folder above it. Whether
// git tracks the file all the same is the caller's question.
func (r *Rules) Ignored(name string, isDir bool) bool {
	r.mu.Lock()
	dir := r.folder(path.Dir(name))
	r.mu.Unlock()
	return r.match(dir, name, isDir)
}

func (r *Rules) match(dir *folder, name string, isDir bool) bool {
	if dir.ignored {
		return true
	}
	// No rule reaches into a submodule but the user's own.
	for at := dir; at != nil; at = at.parent {
		ignored, decided := lastMatch(at.patterns, name[len(at.prefix):], isDir)
		if decided && len(at.prefix) >= len(dir.repository()) {
			return ignored
		}
	}
	for i, patterns := range slices.Backward(r.base) {
		ignored, decided := lastMatch(patterns, name, isDir)
		if decided && (i == 0 || dir.repository() == "") {
			return ignored
		}
	}
	return false
}

func (r *Rules) repositoryOf(f *folder) string {
	if f.parent == nil {
		return ""
	}
	for _, sign := range []string{".git/HEAD", ".git"} {
		if file, err := r.open(f.prefix + sign); err == nil {
			file.Close()
			return f.prefix
		}
	}
	return f.parent.repository()
}

func (r *Rules) folder(name string) *folder {
	if f := r.folders[name]; f != nil {
		return f
	}
	f := &folder{}
	f.repository = sync.OnceValue(func() string { return r.repositoryOf(f) })
	if name != "." {
		f.parent = r.folder(path.Dir(name))
		f.prefix = name + "/"
		f.ignored = r.match(f.parent, name, true)
	}
	if !f.ignored {
		if file, err := r.open(f.prefix + FileName); err == nil {
			text, _ := io.ReadAll(io.LimitReader(file, 1<<20))
			file.Close()
			f.patterns = parse(string(text))
		}
	}
	r.folders[name] = f
	return f
}
