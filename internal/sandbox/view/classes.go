package view

import (
	"context"
	"io"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"drawbridge/internal/gate/plan"
	"drawbridge/internal/sandbox"
	"drawbridge/internal/sys/git"
	"drawbridge/internal/sys/ignore"
	"drawbridge/internal/sys/paths"
	"drawbridge/internal/workspace"
)

// A class is what a touched name has to do with a plan.
type class int

const (
	plannable class = iota
	checkout        // in a submodule or a work tree that only the view has checked out, and so left out
	// These are left out, and the person can include them.
	ignored
	credential // by its name, and not tracked
	// These are left out for good.
	disposable // ignored, and in a folder that tools fill
	inGit
	unreadableName
	tooDeep
)

// measured reports whether names of this class are compared with the project's.
func (c class) measured() bool { return c <= credential }

// The limits of a name in a plan. The time that a write takes grows with the
// square of the depth, and the system refuses a path of 4,096 bytes.
const (
	maxDepth    = 200
	maxNameSize = 3000
)

func isTooDeep(name string) bool {
	return len(name) > maxNameSize || strings.Count(name, "/") >= maxDepth
}

var (
	dependencyFolders = []string{"node_modules", "bower_components", ".venv", "venv", "vendor", "site-packages", "Pods"}
	cacheFolders      = []string{
		".cache", "__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".tox", ".nox", ".gradle",
		".turbo", ".parcel-cache", ".vite", ".next", ".nuxt", ".svelte-kit", ".pnpm-store", ".terraform",
	}
)

// A classifier sorts touched names as git would.
type classifier struct {
	*comparison
	survey    *survey
	viewRules *ignore.Rules
	tracked   func() map[string]bool // by the project's repository
	// gitRefusal is why git would not say what is tracked, if it was asked.
	gitRefusal        error
	adopted, included map[string]bool            // the view's Tracked and Included
	staged            map[string]map[string]bool // what the view's own indexes hold, by repository
	filled            map[string]string          // the answers of toolFolder
	checkouts         []plan.Note                // of each, its name and what to do about it
}

func (c *comparison) newClassifier(ctx context.Context, s *survey, entries []entry) *classifier {
	k := &classifier{
		comparison: c, survey: s, viewRules: s.rules(),
		adopted: map[string]bool{}, included: map[string]bool{},
		staged: map[string]map[string]bool{}, filled: map[string]string{},
	}
	k.tracked = sync.OnceValue(func() (names map[string]bool) {
		names, k.gitRefusal = git.Tracked(ctx, c.Workspace().Top())
		return names
	})
	for _, name := range c.Tracked {
		k.adopted[name] = true
	}
	for _, name := range c.Included {
		k.included[name] = true
	}
	changedRules := map[string]bool{}
	for _, e := range entries {
		if path.Base(e.name) == ignore.FileName {
			changedRules[e.name] = true
		}
	}
	if len(changedRules) > 0 {
		k.viewRules = ignore.New(s.baseRules(), func(name string) (io.ReadCloser, error) {
			if changedRules[name] {
				return c.files.Content(name)
			}
			return c.Workspace().WorkTree().Content(name)
		})
	}
	k.checkouts = k.findCheckouts(entries)
	return k
}

func (k *classifier) of(e entry) class {
	switch {
	case strings.Contains("/"+e.name+"/", "/.git/"):
		return inGit
	case isTooDeep(e.name):
		return tooDeep
	}
	c := k.byName(e)
	if c != disposable &&
		slices.ContainsFunc(k.checkouts, func(n plan.Note) bool { return paths.Holds(n.Path, e.name) }) {
		c = checkout
	}
	if c != disposable && (!utf8.ValidString(e.name) || e.mode.Type() == workspace.File && e.mode.Perm()&0o400 == 0) {
		return unreadableName
	}
	return c
}

func (k *classifier) byName(e entry) class {
	isDir := e.mode == workspace.Folder
	if e.mode == 0 {
		now, _ := k.survey.now(e.name)
		isDir = now.Mode.IsDir()
	}
	out := k.isIgnored(e.name, isDir)
	secretive := !isDir && k.Workspace().IsCredential(k.shown(e.name))
	switch {
	case !out && !secretive, k.adopted[e.name], k.included[e.name], k.tracked()[e.name]:
		return plannable
	case !secretive && k.isStaged(e.name):
		k.Tracked = append(k.Tracked, e.name) // the view's index may not last as long as its work
		return plannable
	case out && k.toolFolder(path.Dir(e.name)) != "":
		return disposable
	case secretive:
		return credential
	}
	return ignored
}

// isIgnored goes by the project's rules for a file that the project has, and by the
// view's for a new one. A command cannot bring dependencies in by removing a rule.
func (k *classifier) isIgnored(name string, isDir bool) bool {
	byProject := k.survey.rules().Ignored(name, isDir)
	if k.viewRules == k.survey.rules() || k.viewRules.Ignored(name, isDir) == byProject {
		return byProject
	}
	if _, exists := k.survey.now(name); exists {
		return byProject
	}
	return !byProject || k.toolFolder(path.Dir(name)) != ""
}

// toolFolder returns the outermost folder of dependencies or cache at or above dir, or "".
func (k *classifier) toolFolder(dir string) string {
	found, known := k.filled[dir]
	if known || dir == "." {
		return found
	}
	found = k.toolFolder(path.Dir(dir))
	if found == "" && k.isToolFolder(dir) {
		found = dir
	}
	k.filled[dir] = found
	return found
}

func (k *classifier) isToolFolder(dir string) bool {
	base := path.Base(dir)
	if base == "vendor" {
		return k.viewRules.Ignored(dir, true) || k.survey.rules().Ignored(dir, true) // many projects keep sources there
	}
	if slices.Contains(dependencyFolders, base) || slices.Contains(cacheFolders, base) {
		return true
	}
	_, err := k.files.Lstat(dir + "/" + sandbox.CacheTag)
	_, inProject := k.survey.now(dir + "/" + sandbox.CacheTag)
	return err == nil || inProject
}

// isStaged reports whether the command added a file to git, in the work tree's
// repository or in a submodule, as `git add -f` does.
func (k *classifier) isStaged(name string) bool {
	for dir := name; dir != "."; {
		dir = path.Dir(dir)
		names, read := k.staged[dir]
		if !read {
			names = k.stagedIn(dir)
			k.staged[dir] = names
		}
		if names[strings.TrimPrefix(name, dir+"/")] {
			return true
		}
	}
	return false
}

func (k *classifier) stagedIn(dir string) map[string]bool {
	if dir != "." && git.Dir(filepath.Join(k.Workspace().Top(), dir)) == "" {
		return nil
	}
	theirs, ours := k.gitFile(dir, "index")
	names := git.IndexNames(ours)
	for name := range git.IndexNames(theirs) {
		delete(names, name)
	}
	return names
}
