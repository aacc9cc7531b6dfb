package gate

import (
	"context"
	"fmt"
	"io"
	"maps"
	"slices"

	"drawbridge/internal/fault"
	"drawbridge/internal/gate/land"
	"drawbridge/internal/gate/plan"
	"drawbridge/internal/sys/blob"
	"drawbridge/internal/text/clip"
	"drawbridge/internal/workspace"
)

// of returns a review of other changes, which takes no decision. It lasts as long as r.
func (r *Review) of(changes plan.Changes, renames plan.Renames, content blob.Set) *Review {
	p := &plan.Plan{ID: r.ID, Origin: r.Origin, Project: r.Project, Changes: changes, Renames: renames}
	part := &Review{Record: &plan.Record{Plan: p, Status: plan.Completed}, project: r.project}
	part.content = &blob.Pack{Set: content, Closer: io.NopCloser(nil)}
	return part
}

func (r *Review) blobs() blob.Set {
	content := blob.Set{}
	if r.content != nil {
		maps.Copy(content, r.content.Set)
	}
	return content
}

// OfCommit returns the review of one of the plan's commits.
func (r *Review) OfCommit(c plan.Commit) *Review { return r.of(c.Changes, c.Renames, r.blobs()) }

// Against returns a review of how this plan would leave the files, against how an earlier one would have.
func (r *Review) Against(earlier *Review) *Review {
	content := r.blobs()
	maps.Copy(content, earlier.blobs())
	byPath := map[workspace.Path]workspace.Change{}
	for _, c := range earlier.Changes {
		byPath[c.Path] = workspace.Change{Path: c.Path, Before: c.After, After: c.Before}
	}
	for _, c := range r.Changes {
		if was, planned := byPath[c.Path]; planned {
			c.Before = was.Before
		}
		byPath[c.Path] = c
	}
	maps.DeleteFunc(byPath, func(_ workspace.Path, c workspace.Change) bool { return c.Before == c.After })
	changes := plan.Changes(slices.Collect(maps.Values(byPath))).Sorted()
	return r.of(changes, findRenames(changes, content), content)
}

// Exact returns some changes with all their content, for a tool that compares files itself.
// Where what a change started from is not known, it starts from the file as it is now.
func (r *Review) Exact(changes plan.Changes) (plan.Changes, blob.Set, error) {
	content := r.blobs()
	changes = slices.Clone(changes)
	for i, c := range changes {
		if c.After.HasContent() && content[c.After.Hash] == nil {
			return nil, nil, fault.New(fault.Unavailable, "the content of plan %s is no longer kept", clip.ID(r.ID)).
				Then("a finished plan has it for seven days")
		}
		if c.Before == workspace.Unknown || c.Before.HasContent() && content[c.Before.Hash] == nil {
			now, err := r.project.Stat(c.Path)
			if err != nil {
				return nil, nil, workspace.Unreadable(c.Path, err)
			}
			changes[i].Before = now
			if content[now.Hash] == nil {
				maps.Copy(content, r.project.AsBlob(c.Path, now.Hash))
			}
		}
	}
	return changes, content, nil
}

// Patch returns some changes as `git apply` takes them. It has the files' real bytes, so nothing in
// it is redacted or escaped. Lost names the empty folders, and the modes, that a patch cannot hold.
func (r *Review) Patch(ctx context.Context, changes plan.Changes) (patch []byte, lost []string, err error) {
	changes, content, err := r.Exact(changes)
	if err != nil {
		return nil, nil, err
	}
	if patch, lost, err = land.Patch(ctx, r.Project, changes, content); err != nil {
		return nil, nil, fmt.Errorf("cannot make a patch: %w", err)
	}
	return patch, lost, nil
}
