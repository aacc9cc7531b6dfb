package view

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"drawbridge/internal/gate/plan"
	"drawbridge/internal/secret"
	"drawbridge/internal/sys/blob"
	"drawbridge/internal/sys/git"
	"drawbridge/internal/sys/paths"
	"drawbridge/internal/text/clip"
	"drawbridge/internal/text/human"
	"drawbridge/internal/workspace"
)

// The limits of the commits that a plan carries.
const (
	MaxCommits = 200
	// MaxCommitContent counts the versions of files that the plan itself does not have.
	MaxCommitContent = 256 << 20
	maxMessage       = 20_000
)

// readBundle returns the commits that lead from the project's to a bundle's, and adds their files to content.
func (c *comparison) readBundle(ctx context.Context, bundle io.Reader, content blob.Set) (plan.Commits, error) {
	dir, err := os.MkdirTemp(c.path(scratchDir), "objects")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	repo, tip, err := git.Unbundle(ctx, c.Workspace().Top(), dir, bundle)
	if err != nil {
		return nil, err
	}
	log, err := repo.Output(ctx, nil, slices.Concat([]string{
		"rev-list", "--first-parent", "--reverse", "--ignore-missing", fmt.Sprint("--max-count=", MaxCommits+1),
		"--encoding=UTF-8", "--date=raw", "--format=%x00%H%x00%P%x00%an <%ae> %ad%x00%cn <%ce> %cd%x00%B%x00",
		tip, "--not",
	}, c.Heads)...)
	if err != nil {
		return nil, err
	}
	var commits plan.Commits
	for fields := strings.Split(string(log), "\x00")[1:]; len(fields) >= 6; fields = fields[6:] {
		if len(commits) == MaxCommits {
			return nil, fmt.Errorf("there are more than %d", MaxCommits)
		}
		commit := plan.Commit{
			ID: fields[0], Author: plan.Label(fields[2], 500), Committer: plan.Label(fields[3], 500),
			Message: clip.Runes(secret.Redact(fields[4]), maxMessage),
		}
		parent, _, _ := strings.Cut(fields[1], " ")
		if commit.Changes, err = c.changesOf(ctx, repo, commit.ID, parent); err != nil {
			return nil, err
		}
		commits = append(commits, commit)
	}
	return commits, c.spoolObjects(ctx, repo, commits, content)
}

// changesOf returns what a commit changes in the project's files. Each state has git's id in place of its hash.
func (c *comparison) changesOf(
	ctx context.Context, repo git.Repo, id, parent string,
) (changes plan.Changes, err error) {
	if parent == "" {
		parent = "--root"
	}
	output, err := repo.Output(ctx, nil, "diff-tree", "-r", "-z", "--no-commit-id", "--ignore-submodules", parent, id)
	if err != nil {
		return nil, err
	}
	state := func(mode, id string) workspace.State {
		s := workspace.State{Hash: id}
		if s.Mode.UnmarshalText([]byte(mode)) != nil || !s.HasContent() {
			return workspace.Absent
		}
		return s
	}
	for record := range slices.Chunk(slices.Collect(git.Records(output)), 2) {
		info := strings.Fields(strings.TrimPrefix(record[0], ":"))
		p, err := c.Workspace().PathOrCredential(c.shown(record[1]))
		if err == nil && paths.Holds(c.Project, record[1]) {
			before, after := state(info[0], info[2]), state(info[1], info[3])
			changes = append(changes, workspace.Change{Path: p, Before: before, After: after})
		}
	}
	return changes.Sorted(), nil
}

// spoolObjects puts hashes in the place of git's ids, and makes content hold each file until the comparison is closed.
func (c *comparison) spoolObjects(ctx context.Context, repo git.Repo, commits plan.Commits, content blob.Set) error {
	uses := map[string][]*workspace.State{}
	var ids []string
	for _, commit := range commits {
		for i := range commit.Changes {
			for _, s := range []*workspace.State{&commit.Changes[i].Before, &commit.Changes[i].After} {
				if s.HasContent() && uses[s.Hash] == nil {
					ids = append(ids, s.Hash)
				}
				uses[s.Hash] = append(uses[s.Hash], s)
			}
		}
	}
	var err error
	if c.spool, err = os.CreateTemp(c.path(scratchDir), "commits"); err != nil {
		return err
	}
	var end int64
	return repo.Objects(ctx, ids, func(id string, object io.Reader) error {
		start := end
		hash, size, err := blob.HashOf(io.TeeReader(object, io.NewOffsetWriter(c.spool, start)))
		for _, s := range uses[id] {
			s.Hash = hash
			s.Size = size
		}
		if err != nil || content[hash] != nil {
			return err
		}
		content[hash] = func() (io.ReadCloser, error) {
			return io.NopCloser(io.NewSectionReader(c.spool, start, size)), nil
		}
		end += size
		if end > MaxCommitContent {
			return errors.New("they hold more than " + human.Size(MaxCommitContent) + " besides the plan's files")
		}
		return nil
	})
}
