package view

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"drawbridge/internal/sys/filetree"
	"drawbridge/internal/sys/git"
	"drawbridge/internal/sys/paths"
)

// isObjectStore reports whether name is the objects folder of a repository.
func (c *copier) isObjectStore(name string) bool {
	inGit := c.bare || slices.Contains(strings.Split(name, "/"), ".git")
	if !inGit || path.Base(name) != "objects" {
		return false
	}
	_, err := os.Stat(c.source(path.Join(path.Dir(name), "HEAD")))
	return err == nil
}

// borrowObjects lets the copy read the real repository's objects, which are
// most of its size, and write new ones to its own folder.
func (c *copier) borrowObjects(name string) error {
	info, alternates := name+"/info", name+"/info/alternates"
	delete(c.stale, info)
	delete(c.stale, alternates)
	c.view.lent = append(c.view.lent, c.source(name))
	lent := c.view.Layout().LentPath(c.source(name)) + "\n"
	// The project may have moved since the last turn.
	if text, err := c.to.ReadFile(alternates); err == nil && string(text) == lent {
		return nil
	}
	return errors.Join(c.to.MkdirAll(info, 0o700), c.note(info, stamp{Mode: fs.ModeDir}), c.rewrite(alternates, lent))
}

// rewrite replaces a file of the copy without that counting as a change.
func (c *copier) rewrite(name, text string) error {
	c.mu.Lock()
	source := c.files[name].Source
	c.mu.Unlock()
	return errors.Join(c.to.RemoveAll(name), c.to.WriteFile(name, []byte(text), 0o644), c.note(name, source))
}

// unpin drops a setting by which the copied repository would still work on the
// real work tree.
func (c *copier) unpin(config string) error {
	if _, touched := c.leave[config]; touched {
		return nil
	}
	text, err := os.ReadFile(c.source(config))
	pin := regexp.MustCompile(`(?im)^\s*worktree\s*=.*$`)
	if err != nil || !pin.Match(text) {
		return nil //nolint:nilerr // no repository, no setting
	}
	return c.rewrite(config, string(c.view.mend(pin.ReplaceAll(text, nil))))
}

// copyGit makes sure that git in the copy never reaches the real repository. A
// linked work tree or a submodule keeps that elsewhere, and gets a copy of it.
func (c copyLayer) copyGit(ctx context.Context, tree *copier) error {
	gitDir, common := git.Dir(c.Workspace().Top()), git.OutsideDir(c.Workspace().Top())
	if common == "" {
		rel, _ := paths.Inside(c.Workspace().Top(), gitDir)
		if gitDir == "" || rel == ".git" {
			return tree.unpin(".git/config")
		}
		return errors.Join(tree.unpin(rel+"/config"), tree.rewrite(".git", "gitdir: "+rel+"\n"))
	}
	_, missing := os.Lstat(c.gitPath())
	rel, _ := paths.Inside(common, gitDir)
	if err := c.copyCommonDir(ctx, common, rel, missing != nil); err != nil {
		if missing != nil {
			_ = filetree.Remove(c.gitPath()) // half of it would be taken for the whole
		}
		return err
	}
	if c.isElsewhere() {
		gitDir = c.gitPath(rel)
	}
	return tree.rewrite(".git", "gitdir: "+gitDir+"\n")
}

// copyCommonDir copies a repository that is new to the view, and points it at the view and the real objects.
func (c copyLayer) copyCommonDir(ctx context.Context, common, ours string, isNew bool) error {
	if err := os.MkdirAll(c.gitPath(), 0o700); err != nil {
		return err
	}
	repo, err := c.newCopier(common, c.gitPath(), map[string]copied{})
	if err != nil {
		return err
	}
	defer repo.close()
	repo.bare = true
	if isNew {
		err = errors.Join(repo.run(ctx), repo.unpin("config"))
	} else {
		err = repo.borrowAgain()
	}
	if err != nil || ours == "." {
		return err
	}
	dotGit := c.Layout().Path(filepath.Join(c.Workspace().Top(), ".git"))
	return errors.Join(repo.rewrite(ours+"/gitdir", dotGit+"\n"), repo.rewrite(ours+"/commondir", "../..\n"))
}

// borrowAgain does [copier.borrowObjects] for each store that the copy has.
func (c *copier) borrowAgain() error {
	return fs.WalkDir(c.to.FS(), ".", func(name string, _ fs.DirEntry, err error) error {
		if err != nil || !c.isObjectStore(name) {
			return err
		}
		return cmp.Or(c.borrowObjects(name), fs.SkipDir)
	})
}
