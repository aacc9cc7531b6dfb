package view

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"drawbridge/internal/gate/plan"
	"drawbridge/internal/sys/git"
	"drawbridge/internal/sys/paths"
	"drawbridge/internal/text/human"
	"drawbridge/internal/workspace"
)

// Behind counts what a view holds and no plan carries.
type Behind struct {
	Ignored int `json:"ignored"` // files that git ignores
	Git     int `json:"git"`     // files in .git
	Commits int `json:"commits"`
	// Installs lists the folders of dependencies that changed.
	Installs []string `json:"installs,omitempty"`
}

var dependencyFolders = []string{"node_modules", ".venv", "venv", "vendor", "site-packages", "Pods"}

func (c *comparison) behind() Behind {
	b := Behind{Commits: c.commits()}
	for _, d := range c.differences {
		switch {
		case d.mode == workspace.Folder:
		case d.class == inGit:
			b.Git++
		case d.class == ignored:
			b.Ignored++
			parts := strings.Split(d.name, "/")
			at := slices.IndexFunc(parts, func(part string) bool { return slices.Contains(dependencyFolders, part) })
			// Tools keep their caches in there too, under names such as .cache and .vite.
			if at < 0 || at+1 < len(parts) && strings.HasPrefix(parts[at+1], ".") && parts[at+1] != ".pnpm" {
				continue
			}
			if dir := c.shown(strings.Join(parts[:at+1], "/")); !slices.Contains(b.Installs, dir) {
				b.Installs = append(b.Installs, dir)
			}
		}
	}
	return b
}

func (b Behind) notes() (notes []plan.Note) {
	note := func(format string, args ...any) {
		notes = append(notes, plan.Note{Message: fmt.Sprintf(format, args...)})
	}
	if b.Commits > 0 {
		note("%s, which the project will not get; the plan has the files only", human.Count(b.Commits, "commit"))
	}
	if len(b.Installs) > 0 {
		note("dependencies installed in %s; install them again after approving",
			strings.Join(b.Installs[:min(5, len(b.Installs))], ", "))
	}
	if b.Ignored > 0 {
		note("%s", human.Count(b.Ignored, "ignored file"))
	}
	if b.Git > 0 {
		note("%s in .git", human.Count(b.Git, "file"))
	}
	return notes
}

// commits counts the entries of the view's reflog that made a commit and that
// the project's lacks. It reads files, as git must not run in a view.
func (v *View) commits() (n int) {
	gitDir := git.Dir(v.Workspace().Top())
	if gitDir == "" {
		gitDir = filepath.Join(v.Workspace().Top(), ".git") // the command may have started a repository
	}
	realBase, viewBase := v.Workspace().Top(), v.layer().root()
	if common := git.OutsideDir(v.Workspace().Top()); common != "" {
		realBase, viewBase = common, v.gitPath()
	}
	rel, _ := paths.Inside(realBase, filepath.Join(gitDir, "logs", "HEAD"))
	theirs := readLog(realBase, rel)
	for line := range readLog(viewBase, rel) {
		_, message, _ := strings.Cut(line, "\t")
		begins := func(verb string) bool { return strings.HasPrefix(message, verb) }
		if !theirs[line] && slices.ContainsFunc(commitVerbs, begins) {
			n++
		}
	}
	return n
}

var commitVerbs = []string{"commit", "merge", "cherry-pick", "revert", "rebase (pick)", "am:"}

func readLog(base, name string) map[string]bool {
	root, err := os.OpenRoot(base)
	if err != nil {
		return nil
	}
	defer root.Close()
	r, err := workspace.TreeOf(root).Content(name)
	if err != nil {
		return nil
	}
	defer r.Close()
	text, _ := io.ReadAll(io.LimitReader(r, 64<<20))
	lines := map[string]bool{}
	for line := range strings.Lines(string(text)) {
		lines[line] = true
	}
	return lines
}
