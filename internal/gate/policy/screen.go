package policy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"drawbridge/internal/fault"
	"drawbridge/internal/gate/plan"
	"drawbridge/internal/secret"
	"drawbridge/internal/sys/blob"
	"drawbridge/internal/workspace"
)

// Screen takes out of a draft the changes that the rules refuse, and names them
// as left out. The rest get their warnings.
func (p *Policy) Screen(ctx context.Context, d *plan.Draft) error {
	secrets := newSecretRule(ctx, d)
	var admitted plan.Changes
	for _, c := range d.Changes {
		warnings, err := p.screen(secrets, c)
		if refusal, ok := errors.AsType[*fault.Error](err); ok {
			includable := refusal.Code == fault.Sensitive
			d.LeftOut = append(d.LeftOut,
				plan.Note{Path: c.Path.String(), Message: refusal.Message, Includable: includable})
			continue
		} else if err != nil {
			return err
		}
		admitted = append(admitted, c)
		d.Warnings = append(d.Warnings, warnings...)
	}
	d.Changes = admitted
	holdBackMoves(d)
	d.Warn(sideFileWarnings(d)...)
	return p.screenCommits(secrets)
}

// screenCommits takes out of the commits what the plan lacks or the rules refuse. A commit
// in the middle can hold what the plan does not show, such as a key that the next removes.
func (p *Policy) screenCommits(secrets *secretRule) (failure error) {
	d := secrets.Draft
	if len(d.Commits) == 0 {
		return nil
	}
	planned := d.Changes.Sorted()
	d.Commits = d.Commits.Within(planned).Map(func(commit plan.Commit, c workspace.Change) (workspace.State, bool) {
		name := c.Path.String()
		at, inPlan := planned.Index(name)
		if inPlan && planned[at].After.Hash == c.After.Hash {
			return c.After, true // the plan has been screened with it
		}
		warn := func(message string) {
			d.Warn(plan.Note{Message: fmt.Sprintf("commit %.7s: %s", commit.ID, message)})
		}
		if !inPlan && d.Project.IsCredential(name) {
			warn(name + " is a credential file, and is taken out of the commit")
			return c.After, false
		}
		if hash := lfsTarget(d.Content, c.After); hash != "" && (!inPlan || planned[at].After.Hash != hash) {
			warn(name + " points to a Git LFS version that the plan does not hold, and is taken out of the commit")
			return c.After, false
		}
		warnings, err := p.screen(secrets, c)
		if refusal, ok := errors.AsType[*fault.Error](err); ok {
			warn(refusal.Message + ", and is taken out of the commit")
			return c.After, false
		}
		failure = cmp.Or(failure, err)
		for _, w := range warnings {
			if !slices.Contains(d.Warnings, w) {
				warn(w.String())
			}
		}
		return c.After, true
	})
	return failure
}

// lfsTarget returns the hash of the content for which a file stands, if it is a Git LFS pointer.
// A commit with a pointer whose content stayed in the view could be neither checked out nor pushed.
func lfsTarget(content blob.Set, s workspace.State) string {
	const maxPointerSize = 1024
	if s.Size >= maxPointerSize {
		return ""
	}
	text, _ := beginning(content, s)
	version, rest, _ := strings.Cut(string(text), "\noid sha256:")
	if !strings.HasPrefix(version, "version https://git-lfs.") {
		return ""
	}
	hash, _, _ := strings.Cut(rest, "\n")
	return hash
}

// screen applies the rules to one change. A [fault.Error] is a refusal.
func (p *Policy) screen(secrets *secretRule, c workspace.Change) ([]plan.Note, error) {
	if err := p.Allow(c.Path); err != nil {
		return nil, err
	}
	before, err := beginning(secrets.Content, c.Before)
	if err != nil {
		return nil, err
	}
	after, err := beginning(secrets.Content, c.After)
	if err != nil {
		return nil, err
	}
	if secret.HasMask(after) && !secret.HasMask(before) && !secrets.Origin.Kind.Restores() {
		return nil, fault.New(fault.InvalidState, "%s holds a mask that the guard put in the place of a secret", c.Path)
	}
	warnings, err := secrets.check(c, before, after)
	return append(warnings, Warnings(c, before, after)...), err
}

// beginning reads as much of a file as can be shown, if its content is known.
func beginning(content blob.Set, s workspace.State) ([]byte, error) {
	if content[s.Hash] == nil {
		return nil, nil
	}
	r, err := content.Open(s.Hash)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	text := make([]byte, min(s.Size, plan.MaxShownSize))
	_, err = io.ReadFull(r, text)
	return text, err
}
