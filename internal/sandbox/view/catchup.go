package view

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"drawbridge/internal/gate/plan"
	"drawbridge/internal/sandbox"
)

// A lag is how a view's git has fallen behind the project's. Its files show the project as
// it is now, so git would take what the project has gained for the view's own edits.
type lag struct {
	from, to string // the project's HEAD then, if that is known, and now
	own      string // the view's
}

// CatchUp replays the view's commits on the project's HEAD, if that has moved, and
// brings its index along. It changes no file of the work tree, and runs git in the box.
func (v *View) CatchUp(ctx context.Context, box *sandbox.Box) (warnings []plan.Note) {
	if v.lag == nil {
		return nil
	}
	warn := func(format string, args ...any) []plan.Note {
		return []plan.Note{{Message: "the project's HEAD has moved, and " + fmt.Sprintf(format, args...)}}
	}
	for _, name := range []string{"MERGE_HEAD", "CHERRY_PICK_HEAD", "rebase-merge/onto", "rebase-apply/next"} {
		if _, unfinished := v.gitFile(".", name); len(unfinished) > 0 {
			return warn("the view's git cannot follow until its merge or rebase is finished")
		}
	}
	g := boxedGit{ctx: ctx, box: box}
	tip, absorbed, err := g.replay(*v.lag)
	if err != nil {
		branch := "before-" + v.lag.to[:7]
		warnings = warn("the view's commits do not fit on it; "+
			"its branch %s has them, and their changes are uncommitted", branch)
		tip = v.lag.to
		_, err = g.run(nil, "update-ref", "refs/heads/"+branch, v.lag.own)
	}
	if err == nil {
		err = g.moveHead(v.lag.own, tip)
	}
	if err != nil {
		return warn("the view's git could not follow: %v", err)
	}
	v.Absorbed += absorbed
	v.standAt(v.lag.to)
	return warnings
}

// boxedGit runs git on a view, where its settings can do no harm.
type boxedGit struct {
	ctx context.Context
	box *sandbox.Box
	env []string
}

func quietGit(args []string) []string {
	return append([]string{"git", "-c", "core.hooksPath=" + os.DevNull, "-c", "core.fsmonitor=false"}, args...)
}

func (g boxedGit) output(input []byte, args ...string) ([]byte, error) {
	return g.box.Output(g.ctx, input, g.env, quietGit(args)...)
}

func (g boxedGit) read(args []string, read func(io.Reader) error) error {
	return g.box.Read(g.ctx, nil, g.env, quietGit(args), read)
}

// run is for a command that prints ids.
func (g boxedGit) run(input []byte, args ...string) (string, error) {
	output, err := g.output(input, args...)
	return strings.TrimSpace(string(output)), err
}

// moveHead moves HEAD and the index. What is staged stays so, unless the move changes the same files.
func (g boxedGit) moveHead(from, to string) error {
	if _, err := g.run(nil, "read-tree", "-m", "-i", from, to); err != nil {
		if _, err := g.run(nil, "read-tree", "--reset", to); err != nil {
			return err
		}
	}
	_, err := g.run(nil, "update-ref", "-m", "drawbridge: follow the project", "HEAD", to)
	return err
}

// replay makes the view's commits anew on the project's HEAD, in an index of its own. It
// returns the last of them, and how many were left out because they would change nothing.
func (g boxedGit) replay(l lag) (tip string, absorbed int, err error) {
	g.env = []string{"GIT_INDEX_FILE=" + filepath.Join(g.box.Temp(), ".drawbridge-index")}
	list, err := g.run(nil, "rev-list", "--reverse", "--first-parent", l.own, "^"+l.to, "^"+cmp.Or(l.from, l.to))
	commits := strings.Fields(list)
	if err != nil {
		return "", 0, err
	}
	if len(commits) == 0 {
		return l.to, 0, nil
	}
	// After an approval and a commit, the project has them all, though no single one may fit.
	if _, changed, err := g.apply(commits[0]+"^", l.own, l.to); err == nil && !changed {
		return l.to, len(commits), nil
	}
	tip = l.to
	for _, commit := range commits {
		tree, changed, err := g.apply(commit+"^", commit, tip)
		if err == nil && changed {
			tip, err = g.recommit(commit, tree, tip)
		} else {
			absorbed++
		}
		if err != nil {
			return "", 0, err
		}
	}
	return tip, absorbed, nil
}

// apply merges the difference between two commits into a third, and returns the tree.
func (g boxedGit) apply(from, to, onto string) (tree string, changed bool, err error) {
	patch, err := g.output(nil, "diff-tree", "--patch", "--find-renames", "--binary", "--full-index", from, to)
	if err != nil || len(patch) == 0 {
		return "", false, err
	}
	if _, err := g.run(nil, "read-tree", onto); err != nil {
		return "", false, err
	}
	if _, err := g.run(patch, "apply", "--cached", "--3way", "--whitespace=nowarn"); err != nil {
		// A deletion that has been made already does not apply, but its reverse does.
		_, notMade := g.run(patch, "apply", "--cached", "--check", "--reverse")
		return "", false, notMade
	}
	before, beforeErr := g.run(nil, "rev-parse", onto+"^{tree}")
	tree, err = g.run(nil, "write-tree")
	return tree, tree != before, cmp.Or(beforeErr, err)
}

// recommit makes a commit with the author, dates and message of another.
func (g boxedGit) recommit(commit, tree, parent string) (string, error) {
	text, err := g.output(nil, "cat-file", "commit", commit)
	if err != nil {
		return "", err
	}
	headers, message, _ := bytes.Cut(text, []byte("\n\n"))
	kept := regexp.MustCompile(`(?m)^(author|committer|encoding) .*$`).FindAll(headers, -1)
	text = fmt.Appendf(nil, "tree %s\nparent %s\n%s\n\n%s", tree, parent, bytes.Join(kept, []byte("\n")), message)
	return g.run(text, "hash-object", "-t", "commit", "-w", "--stdin")
}
