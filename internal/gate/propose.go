package gate

import (
	"bytes"
	"context"
	"slices"
	"strings"
	"time"

	"drawbridge/internal/fault"
	"drawbridge/internal/gate/audit"
	"drawbridge/internal/secret"
	"drawbridge/internal/sys/blob"
	"drawbridge/internal/sys/paths"
	"drawbridge/internal/text/clip"
	"drawbridge/internal/workspace"
)

// The limits of a [Proposal].
const (
	MaxFiles        = 20
	MaxFileSize     = 256 << 10
	MaxProposalSize = 1 << 20
	MaxExistingSize = 1 << 20
	MaxEdits        = 200 // to one file
	MaxSummary      = 500
)

// proposalLife is how long a server holds an undecided plan.
const proposalLife = 7 * 24 * time.Hour

// A Proposal is an agent's request to write some text files.
type Proposal struct {
	Changes  []FileChange
	Workflow *Workflow
	By       string
	Summary  string
}

// A FileChange gives a file's whole content, or edits to it.
type FileChange struct {
	Path    string  `json:"path"`
	Content *string `json:"content"`
	Edits   []Edit  `json:"edits"`
	// BaseHash, if set, is the hash that the file must have now, or "absent".
	BaseHash string `json:"baseHash"`
}

// Propose checks a proposal and queues it as a plan. It changes no target, and
// the content stays in the session's memory.
func (s *Session) Propose(ctx context.Context, p Proposal) (*Plan, error) {
	plan, err := s.propose(ctx, p)
	return plan, s.refused(ctx, audit.Event{Type: audit.PlanRefused, SessionID: s.id}, err)
}

func (s *Session) propose(ctx context.Context, p Proposal) (*Plan, error) {
	if n := len(p.Changes); n < 1 || n > MaxFiles {
		return nil, fault.New(fault.InvalidInput, "a plan has 1 to %d changes, and this one has %d", MaxFiles, n).Then("send that many, in several plans if need be")
	}
	if err := p.Workflow.check(); err != nil {
		return nil, err
	}
	if err := s.Recover(ctx); err != nil {
		return nil, err
	}
	rules, err := loadPolicy(s.Workspace)
	if err != nil {
		return nil, err
	}
	d := &draft{gate: s.Gate, rules: rules, content: blob.Set{}, seen: blob.Set{}}
	for _, change := range p.Changes {
		if err := d.add(change); err != nil {
			return nil, err
		}
	}
	// The files that exist have just been read. A new one may lack a folder to go in.
	created := slices.DeleteFunc(slices.Clone(d.changes), func(c workspace.Change) bool { return c.Before != workspace.Absent })
	if conflicts, err := s.Conflicts(created); err != nil {
		return nil, err
	} else if len(conflicts) > 0 {
		return nil, fault.New(fault.Conflict, "%s", conflicts[0]).Then("look at the project again and plan anew")
	}
	origin := Origin{Kind: FromAgent, By: label(p.By, 100), Summary: label(p.Summary, MaxSummary)}
	subject := Subject{Origin: origin, Changes: d.changes, Content: d.seen}
	found, err := s.examine(ctx, Draft{Subject: subject, Workflow: *p.Workflow, Inspected: s.inspected.Load(), Strict: true})
	if err != nil {
		return nil, err
	}
	plan := s.newPlan(s.id, origin, found.Binding, rules.role, d.changes)
	plan.Feature, plan.ExpiresAt = found.Feature, plan.CreatedAt.Add(proposalLife)
	plan.Warnings, plan.Links = slices.Concat(d.warnings, found.Warnings), found.Links
	if err := s.hold(ctx, plan, held{d.content, d.size}); err != nil {
		return nil, err
	}
	return plan, nil
}

// A draft is a proposal on its way to being a plan.
type draft struct {
	gate     *Gate
	rules    *policy
	changes  []workspace.Change
	content  blob.Set
	seen     blob.Set // the same, and what it replaces
	size     int
	warnings []Note
}

func (d *draft) add(change FileChange) error {
	path, err := d.target(change.Path)
	if err != nil {
		return err
	}
	old, before, err := d.gate.readFile(path, MaxExistingSize)
	if err != nil {
		return err
	}
	if change.BaseHash != "" && !strings.EqualFold(change.BaseHash, before.Hash) {
		return fault.New(fault.Conflict, "%s no longer has the baseHash that you gave", path).Then("read it again and redo the change")
	}
	content, err := change.result(path, old, before)
	if err != nil {
		return err
	}
	if d.size += len(content); d.size > MaxProposalSize {
		return fault.New(fault.InvalidInput, "the files add up to more than %d bytes", MaxProposalSize).Then("split them over several plans")
	}
	if err := checkSecrets(path, old, content); err != nil {
		return err
	}
	if marker := []byte(secret.Marker); bytes.Count(content, marker) > bytes.Count(old, marker) && secret.Redact(string(old)) != string(old) {
		return fault.New(fault.Sensitive, "the new %s has %s where the file holds a secret", path, secret.Marker).
			Then("use edits that leave those lines alone")
	}
	after := workspace.State{Hash: d.content.Add(content), Mode: before.Mode, Size: int64(len(content))}
	if before == workspace.Absent {
		after.Mode = workspace.NewFileMode()
	}
	c := workspace.Change{Path: path, Before: before, After: after}
	d.changes = append(d.changes, c)
	d.seen.Add(old)
	d.seen.Take(d.content, after.Hash)
	d.warnings = append(d.warnings, warningsFor(c, old, content)...)
	return nil
}

func (d *draft) target(typed string) (workspace.Path, error) {
	path, err := d.gate.Resolve(typed)
	if err != nil {
		return path, err
	}
	name := path.Folded()
	for _, generated := range []string{"node_modules", ".cocoframe"} {
		if slices.Contains(strings.Split(name, "/"), generated) {
			return path, fault.New(fault.AccessDenied, "%s is in %s, which tools generate", path, generated).Then("change its source instead")
		}
	}
	for _, c := range d.changes {
		if paths.Overlap(name, c.Path.Folded()) {
			return path, fault.New(fault.InvalidInput, "%s and %s are the same file, or one is inside the other", c.Path, path).Then("give each file once")
		}
	}
	return path, d.rules.allow(path)
}

// result is the content that the change gives a file that now holds old.
func (c FileChange) result(path workspace.Path, old []byte, before workspace.State) ([]byte, error) {
	var text string
	switch {
	case (c.Content == nil) == (len(c.Edits) == 0):
		return nil, fault.New(fault.InvalidInput, "the change to %s needs either content or edits", path).Then("give exactly one of them")
	case c.Content != nil:
		text = rewrite(string(old), *c.Content)
	case before == workspace.Absent:
		return nil, fault.New(fault.InvalidInput, "%s does not exist, so it cannot be edited", path).Then("create it with content")
	case len(c.Edits) > MaxEdits:
		return nil, fault.New(fault.InvalidInput, "%s has %d edits, over the limit of %d", path, len(c.Edits), MaxEdits).Then("send its whole content")
	default:
		err := checkText(path, old)
		if err == nil {
			text, err = applyEdits(path, string(old), c.Edits)
		}
		if err != nil {
			return nil, err
		}
	}
	if len(text) > MaxFileSize {
		return nil, fault.New(fault.InvalidInput, "%s would have %d bytes, over the limit of %d", path, len(text), MaxFileSize).Then("split the file")
	}
	return []byte(text), nil
}

func checkSecrets(path workspace.Path, before, after []byte) error {
	found := secret.Introduced(path.String(), before, after)
	if len(found) == 0 {
		return nil
	}
	return fault.New(fault.Sensitive, "line %d of %s holds a secret (%s)", found[0].Line, path, found[0].Rule).
		Then("read it from the environment, or write a placeholder")
}

// label makes someone's free text fit for a record.
func label(text string, limit int) string {
	return clip.Runes(secret.Redact(strings.TrimSpace(text)), limit)
}
