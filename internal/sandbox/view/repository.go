package view

import (
	"bytes"
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"drawbridge/internal/sys/git"
	"drawbridge/internal/sys/paths"
	"drawbridge/internal/workspace"
)

// commits counts the entries of the view's reflog that made a commit and that the project's lacks.
func (v *View) commits() (n int) {
	theirs, ours := v.gitFile(".", "logs/HEAD")
	known := map[string]bool{}
	for line := range strings.Lines(string(theirs)) {
		known[line] = true
	}
	for line := range strings.Lines(string(ours)) {
		_, message, _ := strings.Cut(line, "\t")
		begins := func(verb string) bool { return strings.HasPrefix(message, verb) }
		if !known[line] && slices.ContainsFunc(commitVerbs, begins) {
			n++
		}
	}
	return max(0, n-v.Absorbed)
}

var commitVerbs = []string{"commit", "merge", "cherry-pick", "revert", "rebase (pick)", "am:"}

// These files are shared by all the work trees of a repository.
const stashLog, configFile = "logs/refs/stash", "config"

// gitFile reads a file of the repository whose work tree is dir, as the project
// has it and as the view's layer does. Git itself must not run on a view.
func (v *View) gitFile(dir, name string) (theirs, ours []byte) {
	const limit = 256 << 20
	top := v.Workspace().Top()
	// The command may have started the repository.
	gitDir := cmp.Or(git.Dir(filepath.Join(top, dir)), filepath.Join(top, dir, ".git"))
	realBase, viewBase := top, v.layer().root()
	if common := git.OutsideDir(top); common != "" {
		realBase, viewBase = common, v.gitPath()
	}
	if name == stashLog || name == configFile {
		gitDir = git.CommonDir(gitDir)
	}
	rel, _ := paths.Inside(realBase, filepath.Join(gitDir, name))
	return workspace.ReadBelow(realBase, rel, limit), workspace.ReadBelow(viewBase, rel, limit)
}

// hasGitWork reports whether the view's git holds anything that its files do not.
func (v *View) hasGitWork() bool { return v.commits() > 0 || v.hasStash() }

func (v *View) hasStash() bool {
	theirs, ours := v.gitFile(".", stashLog)
	return !bytes.HasPrefix(theirs, ours)
}

// head returns the commit at which the view's git was left, or "" if that is not on its record.
func (v *View) head() string {
	_, log := v.gitFile(".", "logs/HEAD")
	moves := regexp.MustCompile(`(?m)^[0-9a-f]+ ([0-9a-f]+) `).FindAllSubmatch(log, -1)
	if len(moves) == 0 {
		return ""
	}
	return string(moves[len(moves)-1][1])
}

// base returns the project's commit on which the view's git stands, or "" if that is not known.
func (v *View) base() string {
	if len(v.Heads) == 0 {
		return ""
	}
	return v.Heads[len(v.Heads)-1]
}

func (v *View) standAt(head string) {
	if head != "" && head != v.base() {
		v.Heads = append(v.Heads, head)
	}
}

// indexMoved reports whether the person has staged or committed since the
// last turn. Then the view's own index would mislead git.
func (v *View) indexMoved() bool {
	info, err := os.Lstat(filepath.Join(git.Dir(v.Workspace().Top()), "index"))
	return err == nil && stampOf(info).after(v.UsedAt)
}
