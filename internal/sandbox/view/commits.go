package view

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"drawbridge/internal/gate/merge"
	"drawbridge/internal/gate/plan"
	"drawbridge/internal/network"
	"drawbridge/internal/sandbox"
	"drawbridge/internal/sys/git"
	"drawbridge/internal/text/human"
	"drawbridge/internal/workspace"
)

// gitPatience is how long a view's git has to hand over its commits. It could be made to wait for ever.
const gitPatience = 2 * time.Minute

// addCommits gives a draft the view's commits, and names those that it cannot have. It returns how many there are.
func (c *comparison) addCommits(ctx context.Context, d *plan.Draft) (count int) {
	leaveOut := func(format string, args ...any) {
		message := plan.Label(fmt.Sprintf(format, args...), 500)
		d.LeftOut = append(d.LeftOut, plan.Note{Path: c.shown(".git"), Message: message})
	}
	if c.hasStash() {
		leaveOut("what `git stash` put aside in the view")
	}
	if own := c.head(); c.commits() == 0 && (own == "" || slices.Contains(c.Heads, own)) {
		return 0
	}
	if git.Dir(c.Workspace().Top()) == "" {
		leaveOut("%s, in a repository that the project does not have", human.Count(c.commits(), "commit"))
		return c.commits()
	}
	commits, branches, err := c.takeCommits(ctx, d)
	if err != nil {
		leaveOut("the view's commits, so the plan has the files only: %v", err)
		return c.commits()
	}
	if len(branches) > 0 {
		leaveOut("commits that are only on the view's branch %s", human.Few(branches, 5))
	}
	if changes := d.Changes.Sorted(); len(changes) > 0 {
		d.Commits = withoutOwnWork(commits, changes, d).Within(changes)
	}
	if lost := len(commits) - len(d.Commits); lost > 0 {
		leaveOut("%s with no change that the plan has", human.Count(lost, "commit"))
	}
	return len(commits)
}

// withoutOwnWork takes out of the commits what the person had not committed, which `git commit -a` takes along.
func withoutOwnWork(commits plan.Commits, changes plan.Changes, d *plan.Draft) plan.Commits {
	net := commits.Net()
	return commits.Map(func(_ plan.Commit, c workspace.Change) (workspace.State, bool) {
		at, planned := changes.Index(c.Path.String())
		if !planned {
			return c.After, true
		}
		found, committed := changes[at].Before.InGit(), net[c.Path].Before
		if merged := merge.States(d.Content, found, committed, c.After); merged.Obstacle == "" {
			return merged.State, true
		}
		return c.After, true
	})
}

// takeCommits has the view's git make a bundle, in a box, and reads that. It also
// names the branches that have commits which neither the view's HEAD nor the project has.
func (c *comparison) takeCommits(
	ctx context.Context, d *plan.Draft,
) (commits plan.Commits, branches []string, err error) {
	ctx, cancel := context.WithTimeout(ctx, gitPatience)
	defer cancel()
	box := sandbox.Beside(c.Layout())
	if !c.live {
		if box, err = c.confineToRead(ctx); err != nil {
			return nil, nil, err
		}
		defer box.Close()
	}
	g := boxedGit{ctx: ctx, box: box}
	// The project gets some of the view's own commits when a snapshot is approved with them.
	if head := c.gate.Head(ctx).Commit; head != c.base() {
		if _, err := g.run(nil, "merge-base", "--is-ancestor", head, "HEAD"); err == nil {
			c.standAt(head)
			d.Base.Commit = head
		}
	}
	own := []string{"--ignore-missing", "HEAD", "--not"}
	own = append(own, c.Heads...)
	ids, err := g.run(nil, append([]string{"rev-list", "--first-parent", "--reverse"}, own...)...)
	if err != nil {
		return nil, nil, err
	}
	if branches, err = c.sideBranches(g); err != nil || ids == "" {
		return nil, branches, err
	}
	err = g.read(append([]string{"bundle", "create", "--quiet", "-"}, own...), func(bundle io.Reader) error {
		commits, err = c.readBundle(ctx, bundle, d.Content)
		return err
	})
	return commits, branches, err
}

// confineToRead sets up a box in which nothing can change the view.
func (v *View) confineToRead(ctx context.Context) (*sandbox.Box, error) {
	access := sandbox.Access{ReadOnly: true, Own: true}
	if v.Guard.Mode.IsGuarded() {
		access.Guard.Mode = network.Offline // the view's git can name any program
	}
	reach, err := sandbox.NewReach(ctx, v.Workspace(), access)
	if err != nil {
		return nil, err
	}
	l := v.Layout()
	l.Scratch = v.path(scratchDir, "reader")
	l.Door = v.newDoor()
	if v.Isolation == sandbox.Copy {
		l.Lent = []string{filepath.Join(git.CommonDir(git.Dir(l.Top)), "objects")}
	}
	return reach.Confine(l)
}

func (v *View) sideBranches(g boxedGit) (names []string, err error) {
	list := []string{"for-each-ref", "--format=%(objectname) %(refname:short)", "refs/heads"}
	theirs, _ := git.Output(g.ctx, v.Workspace().Top(), list...) // without them, more are named
	ours, err := g.output(nil, append(list, "--no-merged=HEAD")...)
	for line := range bytes.Lines(ours) {
		if id, name, _ := strings.Cut(string(line), " "); !bytes.Contains(theirs, []byte(id)) {
			names = append(names, strings.TrimSpace(name))
		}
	}
	return names, err
}

// settingsNote says that the view's git has settings or hooks that the project's lacks.
func (c *comparison) settingsNote() (notes []plan.Note) {
	var names []string
	theirs, ours := c.gitFile(".", configFile)
	for line := range bytes.Lines(ours) {
		key, _, _ := strings.Cut(strings.TrimSpace(string(line)), " ")
		if len(theirs) > 0 && line[0] == '\t' && !bytes.Contains(theirs, line) && key != "worktree" {
			names = append(names, key)
		}
	}
	for _, d := range c.differences {
		if hook, isHook := strings.CutPrefix(d.name, ".git/hooks/"); isHook && len(theirs) > 0 && d.mode != 0 {
			names = append(names, "the hook "+hook)
		}
	}
	if len(names) == 0 {
		return nil
	}
	message := "settings in .git (" + human.Few(names, 5) + "), which no plan writes; run what made them yourself"
	return []plan.Note{{Path: c.shown(".git"), Message: plan.Label(message, 500), Disposable: true}}
}
