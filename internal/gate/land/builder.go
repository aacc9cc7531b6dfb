package land

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"drawbridge/internal/gate/merge"
	"drawbridge/internal/gate/plan"
	"drawbridge/internal/sys/blob"
	"drawbridge/internal/sys/git"
	"drawbridge/internal/workspace"
)

// Versions are files as git stores them, by their names from the top of the work tree.
type versions map[string]workspace.State

func (v versions) of(name string) workspace.State {
	if state, has := v[name]; has {
		return state
	}
	return workspace.Absent
}

// A builder makes commits on top of one.
type builder struct {
	Work
	ctx   context.Context
	repo  git.Repo
	onto  string            // "" for a branch without commits
	ids   map[string]string // git's id of each content, by hash
	names map[string]bool   // of all the files that the work touches

	start, goal versions // what onto holds, and what the last commit is to
	// tangled lists the files in which the work cannot be told from the person's own.
	tangled []string
}

func (b *builder) name(p workspace.Path) string { return path.Join(b.Project.Sub(), p.String()) }

func newBuilder(ctx context.Context, w Work, onto string) (b *builder, err error) {
	b = &builder{Work: w, ctx: ctx, repo: git.Repo{Dir: w.Project.Top()}, onto: onto, ids: map[string]string{}}
	b.Content = maps.Clone(w.Content)
	b.names = map[string]bool{}
	for _, c := range w.Changes {
		b.names[b.name(c.Path)] = true
	}
	for p := range w.Commits.Net() {
		b.names[b.name(p)] = true
	}
	b.start = versions{}
	if onto != "" {
		if b.start, err = b.list("ls-tree", "-r", "-z", onto); err != nil {
			return nil, err
		}
	}
	changes, err := b.asStored()
	if err != nil {
		return nil, err
	}
	b.goal = maps.Clone(b.start)
	for _, c := range changes {
		name := b.name(c.Path)
		merged := merge.States(b.Content, c.Before, b.start.of(name), c.After)
		b.goal[name] = merged.State
		if merged.Obstacle != "" {
			b.goal[name] = c.After
			b.tangled = append(b.tangled, c.Path.String())
		}
	}
	return b, nil
}

// stagedAfter returns what the index is to hold of the files that change: the goal, and on it what is staged now.
func (b *builder) stagedAfter() (versions, error) {
	staged, err := b.list("ls-files", "--stage", "-z")
	after := versions{}
	for name, goal := range b.goal {
		merged := merge.States(b.Content, b.start.of(name), staged.of(name), goal)
		if merged.Obstacle != "" && !slices.Contains(b.tangled, name) {
			b.tangled = append(b.tangled, name)
		}
		if merged.State != staged.of(name) {
			after[name] = merged.State
		}
	}
	slices.Sort(b.tangled)
	return after, err
}

// A step is a commit to make.
type step struct {
	plan.Commit
	files versions
}

// steps replays the commits. A change that does not fit is left for the last step, which reaches the goal.
func (b *builder) steps() (steps []step) {
	held := maps.Clone(b.start)
	add := func(commit plan.Commit, files versions) {
		maps.DeleteFunc(files, func(name string, state workspace.State) bool { return state == held.of(name) })
		maps.Copy(held, files)
		if len(files) > 0 {
			steps = append(steps, step{commit, files})
		}
	}
	for _, commit := range b.Commits {
		files := versions{}
		for _, c := range commit.Changes {
			if merged := merge.States(b.Content, c.Before, held.of(b.name(c.Path)), c.After); merged.Obstacle == "" {
				files[b.name(c.Path)] = merged.State
			}
		}
		add(commit, files)
	}
	last := versions{}
	for name := range b.names {
		last[name] = b.goal.of(name)
	}
	add(plan.Commit{Message: strings.TrimSpace(b.Message) + "\n"}, last)
	return steps
}

// build makes the commits in an index of its own, and returns them with the entries for what is to be staged.
func (b *builder) build(staged versions) (*plan.Landing, error) {
	steps := b.steps()
	needed := slices.Collect(maps.Values(staged))
	for _, s := range steps {
		needed = slices.AppendSeq(needed, maps.Values(s.files))
	}
	index, err := scratchPath(b.Project)
	if err != nil {
		return nil, err
	}
	defer os.Remove(index)
	repo := b.repo.With("GIT_INDEX_FILE=" + index)
	if _, err := repo.Output(b.ctx, nil, "read-tree", cmp.Or(b.onto, "--empty")); err != nil {
		return nil, err
	}
	if err := b.store(needed); err != nil {
		return nil, err
	}
	l := &plan.Landing{From: b.onto, To: b.onto, Commits: len(steps), Index: b.entries(staged)}
	sign, _ := repo.Word(b.ctx, nil, "config", "--type=bool", "commit.gpgSign") // it may not be set
	for _, s := range steps {
		if err := updateIndex(b.ctx, b.Project, repo, b.entries(s.files)); err != nil {
			return nil, err
		}
		if l.To, err = commit(b.ctx, repo, s.Commit, l.To, sign == "true"); err != nil {
			return nil, err
		}
	}
	return l, nil
}

// entries puts deletions first, since a file may take the place of their folder.
func (b *builder) entries(files versions) (entries []string) {
	for name, state := range files {
		if state == workspace.Absent {
			entries = append(entries, "0 "+b.anyID()+"\t"+name)
		} else {
			entries = append(entries, fmt.Sprintf("%s %s\t%s", state.Mode, b.ids[state.Hash], name))
		}
	}
	slices.Sort(entries)
	return entries
}

// anyID is for a deletion, which needs one of the right length and does not use it.
func (b *builder) anyID() string {
	for _, id := range b.ids {
		return id
	}
	return b.onto
}

// store puts content in the repository, and notes its ids.
func (b *builder) store(states []workspace.State) error {
	var hashes []string
	output, err := b.repo.Import(b.ctx, func(w io.Writer) error {
		for _, s := range states {
			if !s.HasContent() || b.ids[s.Hash] != "" {
				continue
			}
			hashes = append(hashes, s.Hash)
			fmt.Fprintf(w, "blob\nmark :1\ndata %d\n", s.Size)
			if err := blob.Copy(w, b.Content, s.Hash); err != nil {
				return err
			}
			fmt.Fprint(w, "\nget-mark :1\n")
		}
		return nil
	})
	for i, id := range strings.Fields(string(output)) {
		b.ids[hashes[i]] = id
	}
	return err
}

// commit commits the index. One that is as it was in the view, on the same parent, gets the same id.
func commit(ctx context.Context, repo git.Repo, c plan.Commit, parent string, sign bool) (string, error) {
	tree, err := repo.Word(ctx, nil, "write-tree")
	if err != nil {
		return "", err
	}
	args := []string{"commit-tree", tree}
	if parent != "" {
		args = append(args, "-p", parent)
	}
	if sign {
		args = append(args, "-S")
		c.Committer = "" // who signs is the committer
	}
	for role, who := range map[string]string{"GIT_AUTHOR_": c.Author, "GIT_COMMITTER_": c.Committer} {
		if name, rest, known := strings.Cut(who, " <"); known {
			address, date, _ := strings.Cut(rest, "> ")
			repo = repo.With(role+"NAME="+name, role+"EMAIL="+address, role+"DATE=@"+date)
		}
	}
	return repo.Word(ctx, strings.NewReader(c.Message), args...)
}
