// Package land turns approved work into git commits. It runs only git's plumbing,
// and no hook, so nothing of the work is run.
//
// The commits are made anew from what the review showed, on top of whatever
// the branch has by then. What the person has not committed stays out of them.
package land

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"drawbridge/internal/fault"
	"drawbridge/internal/gate/plan"
	"drawbridge/internal/home"
	"drawbridge/internal/sys/blob"
	"drawbridge/internal/sys/crashpoint"
	"drawbridge/internal/sys/git"
	"drawbridge/internal/text/human"
	"drawbridge/internal/workspace"
)

// Work is what is to be committed.
type Work struct {
	Project *workspace.Workspace
	Changes plan.Changes
	// Commits come first. One with Message adds whatever of the changes they lack.
	Commits plan.Commits
	Message string
	Content blob.Set
}

// Check says why the project's git could take no commit now, if it could not.
func Check(top string) error {
	gitDir := git.Dir(top)
	if gitDir == "" {
		return errNoRepository(top)
	}
	for name, trouble := range map[string]string{
		"MERGE_HEAD": "a merge is under way", "CHERRY_PICK_HEAD": "a cherry-pick is under way",
		"REVERT_HEAD": "a revert is under way",
		"index.lock":  "git's index is locked, by " + filepath.Join(gitDir, "index.lock"),
	} {
		if _, err := os.Lstat(filepath.Join(gitDir, name)); err == nil {
			return fault.New(fault.Conflict, "cannot commit, since %s", trouble).
				Then("finish that, or approve without a commit")
		}
	}
	return nil
}

func errNoRepository(top string) error {
	return fault.New(fault.InvalidInput, "%s is not a git repository", top).
		Then("run `git init`, or just approve the files")
}

// Prepare makes the commits for the current branch. Until [Finish], nothing leads to them.
func Prepare(ctx context.Context, w Work) (*plan.Landing, error) {
	if err := Check(w.Project.Top()); err != nil {
		return nil, err
	}
	if err := w.checkFilters(); err != nil {
		return nil, err
	}
	branch, head := git.Head(ctx, w.Project.Top())
	b, err := newBuilder(ctx, w, head)
	if err != nil {
		return nil, errGit(err)
	}
	staged, err := b.stagedAfter()
	if err != nil {
		return nil, errGit(err)
	}
	if len(b.tangled) > 0 {
		return nil, fault.New(fault.Conflict,
			"the plan's changes to %s cannot be committed without your own uncommitted ones",
			human.Few(b.tangled, 5)).Then("commit yours first, or approve without a commit")
	}
	l, err := b.build(staged)
	if err != nil {
		return nil, errGit(err)
	}
	l.Ref = "HEAD"
	if branch != "" {
		l.Ref = "refs/heads/" + branch
	}
	return l, nil
}

func errGit(err error) error {
	return fault.New(fault.Unavailable, "cannot make the commits: %w", err).
		Then("mend that as you would for `git commit`; nothing was written")
}

// Stale says how the branch has moved since its landing was prepared, or returns "".
func Stale(ctx context.Context, top string, l *plan.Landing) string {
	branch, head := git.Head(ctx, top)
	if cmp.Or(branch, "HEAD") != l.Branch() || head != l.From && head != l.To {
		return "HEAD has moved since the approval"
	}
	return ""
}

// Finish moves the branch and the index, once the files are written. It can be repeated
// until it succeeds. If the branch can no longer be moved, it says why and changes nothing.
func Finish(ctx context.Context, project *workspace.Workspace, l *plan.Landing) (obstacle string, err error) {
	top := project.Top()
	if obstacle := Stale(ctx, top, l); obstacle != "" {
		return obstacle, nil
	}
	repo := git.Repo{Dir: top}
	moved := func() bool {
		_, head := git.Head(ctx, top)
		return head == l.To
	}
	err = persist("move the branch", func() error {
		if moved() {
			return nil
		}
		_, err := repo.Output(ctx, nil, "update-ref", "-m", "drawbridge: approve", "HEAD", l.To, l.From)
		return err
	})
	if err != nil && !moved() {
		return err.Error(), nil
	}
	err = persist("update the index", func() error { return updateIndex(ctx, project, repo, l.Index) })
	if err != nil {
		return "", fault.New(fault.Unavailable, "the files are written and committed, but %w", err).
			Then("remove the cause and run `drawbridge list`, which finishes the job")
	}
	return "", nil
}

// persist outlasts a lock that an editor's git holds for a moment, and a Ctrl-C that reaches git.
func persist(step string, do func() error) (err error) {
	for range 20 {
		if err = crashpoint.Do(step, do); err == nil {
			return nil
		}
		time.Sleep(100 * time.Millisecond)
	}
	return err
}

// ScratchDir is where, in a project's state, git gets the files that it needs for a moment.
const ScratchDir = "scratch"

func scratchPath(project *workspace.Workspace) (string, error) {
	return project.StatePath(ScratchDir, rand.Text()), home.MakeDir(project.StatePath(ScratchDir))
}

// updateIndex reads from a file, since git would take the half of an entry that a killed process left in a pipe.
func updateIndex(ctx context.Context, project *workspace.Workspace, repo git.Repo, entries []string) error {
	path, err := scratchPath(project)
	if err != nil {
		return err
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	defer os.Remove(path)
	defer file.Close()
	if _, err := file.WriteAt([]byte(strings.Join(append(entries, ""), "\x00")), 0); err != nil {
		return err
	}
	_, err = repo.Output(ctx, file, "update-index", "-z", "--index-info")
	return err
}

// CheckName refuses a name that no new branch can have.
func CheckName(ctx context.Context, top, name string) error {
	if git.Dir(top) == "" {
		return errNoRepository(top)
	}
	repo := git.Repo{Dir: top}
	if plain, _ := repo.Word(ctx, nil, "check-ref-format", "--branch", name); plain != name || name == "" {
		return fault.New(fault.InvalidInput, "%.100q cannot be the name of a branch", name).
			Then("choose one such as fix/total")
	}
	if _, err := repo.Output(ctx, nil, "show-ref", "--verify", "refs/heads/"+name); err == nil {
		return fault.New(fault.Conflict, "branch %s exists already", name).Then("choose another name")
	}
	return nil
}

// Branch puts the work on a new branch that starts at a commit. It returns the files
// whose commits had to take in what the person had not committed.
func Branch(ctx context.Context, w Work, start, name string) (l *plan.Landing, tangled []string, err error) {
	if err := CheckName(ctx, w.Project.Top(), name); err != nil {
		return nil, nil, err
	}
	if err := w.checkFilters(); err != nil {
		return nil, nil, err
	}
	b, err := newBuilder(ctx, w, start)
	if err == nil {
		l, err = b.build(nil)
	}
	if err != nil {
		return nil, nil, errGit(err)
	}
	if l.Commits == 0 {
		return nil, nil, fault.New(fault.InvalidInput, "the plan holds nothing that git would commit").
			Then("approve its files")
	}
	l.Ref = "refs/heads/" + name
	l.From = ""
	if _, err := b.repo.Output(ctx, nil, "update-ref", "-m", "drawbridge: branch", l.Ref, l.To, ""); err != nil {
		return nil, nil, errGit(fmt.Errorf("branch %s: %w", name, err))
	}
	return l, b.tangled, nil
}
