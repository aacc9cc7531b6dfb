package sandbox

import (
	"context"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"drawbridge/internal/fault"
	"drawbridge/internal/gate"
	"drawbridge/internal/sys/blob"
	"drawbridge/internal/sys/paths"
	"drawbridge/internal/text/clip"
	"drawbridge/internal/workspace"
)

// A Harvest is what came of a turn.
type Harvest struct {
	// Plan has no id if nothing is left to approve. It still names what was left out.
	Plan *gate.Plan
	// Changes are the plan's or, with isolation off, the files written meanwhile.
	Changes []Change
	Behind
}

// A Change is what happens to one path, as seen from the project.
type Change struct {
	Path string    `json:"path"`
	Kind gate.Kind `json:"kind"`
}

// Harvest turns all that the view holds, and the project lacks, into one plan.
// The plan replaces the view's last one, unless it is the same.
func (b *Box) Harvest(ctx context.Context, origin gate.Origin, warnings ...gate.Note) (*Harvest, error) {
	if b.view == nil {
		return &Harvest{Plan: &gate.Plan{}, Changes: b.changedInPlace(ctx)}, nil
	}
	b.survey.stop()
	origin.Isolation = string(b.Isolation)
	h, err := b.view.harvest(ctx, b.survey, origin, b.opts.Purpose.Workflow(), append(warnings, b.notes...))
	if err != nil {
		return nil, fault.New(fault.From(err).Code, "cannot make a plan of the changes: %w", err).
			Then("they are safe in the view; once that is mended, run `drawbridge try --in %s -- true`", clip.ID(b.view.ID))
	}
	return h, nil
}

func (v *view) harvest(ctx context.Context, s *survey, origin gate.Origin, workflow *gate.Workflow, warnings []gate.Note) (*Harvest, error) {
	c, err := v.compare(ctx, s)
	if err != nil {
		return nil, err
	}
	defer c.close()
	offer := c.offer()
	behind := c.behind()
	offer.Session, offer.Origin, offer.Warnings = v.ID, origin, append(offer.Warnings, warnings...)
	offer.LeftOut = append(offer.LeftOut, behind.notes()...)
	if offer.Replaces, err = v.currentPlan(ctx); err != nil {
		return nil, err
	}
	plan := v.trial
	if offer.Workflow = workflow; workflow == nil && plan != nil {
		offer.Workflow = plan.Workflow.Declared()
	}
	if plan == nil || workflow != nil || !plan.Equals(offer.Changes) {
		if plan, err = v.gate.Offer(ctx, offer); err != nil {
			return nil, err
		}
		v.Plan, v.Origin = plan.ID, plan.Origin
	}
	v.Unplanned = 0
	for _, note := range plan.LeftOut {
		if note.Path != "" && plan != v.trial {
			v.Unplanned++
		}
	}
	if plan.ID == "" {
		v.Unplanned += behind.Commits
	}
	v.EnteredAt, v.Masks = time.Time{}, masksOf(c.differences)
	h := &Harvest{Plan: plan, Changes: []Change{}, Behind: behind}
	for _, t := range plan.Targets {
		h.Changes = append(h.Changes, Change{t.Path.String(), t.Kind})
	}
	return h, v.save()
}

func masksOf(differences []difference) (masks []string) {
	for _, d := range differences {
		if d.mask == d.name && d.class == plannable {
			masks = append(masks, d.name)
		}
	}
	return masks
}

// offer collects the changes that a plan can take, and names the others.
func (c *comparison) offer() gate.Offer {
	o := gate.Offer{Content: blob.Set{}}
	gone, holding := map[string]bool{}, map[string]bool{}
	for _, d := range c.differences {
		gone[d.name] = d.mode == 0 && d.base == workspace.Directory
		holding[path.Dir(d.name)] = true
	}
	for _, d := range c.differences {
		shown := c.shown(d.name)
		switch {
		case d.class == unreadableName:
			o.LeftOut = append(o.LeftOut, gate.Note{Path: shown, Message: "it cannot be read, or its name is not UTF-8"})
		case d.class == plannable && d.mode == 0 && d.base == workspace.Absent && d.now.HasContent():
			o.Warnings = append(o.Warnings, gate.Note{Path: shown, Message: "appeared in the project meanwhile, where the command deleted; it stays"})
		case !d.pending() || d.impliedByFiles(holding[d.name]):
		default:
			change, err := c.change(d, gone, o.Content)
			if err != nil {
				o.LeftOut = append(o.LeftOut, gate.Note{Path: shown, Message: fault.From(err).Message})
			} else {
				o.Changes = append(o.Changes, change)
			}
		}
	}
	return o
}

// impliedByFiles is true for a folder that comes or goes with the files in it.
func (d difference) impliedByFiles(holdsEntries bool) bool {
	if d.view == workspace.Directory {
		return !d.empty && !d.base.HasContent() && d.now == workspace.Absent
	}
	return d.view == workspace.Absent && d.base == workspace.Directory && holdsEntries
}

// shown is a name as seen from the project.
func (v *view) shown(name string) string { return relativeTo(v.Project, name) }

func relativeTo(dir, name string) string {
	rel, _ := filepath.Rel(filepath.FromSlash(dir), filepath.FromSlash(name)) // both are relative
	return filepath.ToSlash(rel)
}

func (c *comparison) change(d difference, gone map[string]bool, content blob.Set) (workspace.Change, error) {
	if !paths.Holds(c.Project, d.name) {
		return workspace.Change{}, fmt.Errorf("it is outside the project; --project %s would take it in", c.gate.Top())
	}
	p, err := c.gate.Path(c.shown(d.name))
	if err != nil {
		return workspace.Change{}, err
	}
	change := workspace.Change{Path: p, Before: d.base, After: d.view}
	switch {
	case d.view.Mode == workspace.Special || d.base.Mode == workspace.Special:
		return change, fmt.Errorf("%s is a pipe, a socket or a device", p)
	case d.view.Mode == workspace.Link:
		if change.After, err = c.link(d.name, content); err != nil {
			return change, err
		}
	case d.view.HasContent():
		content[d.view.Hash] = func() (io.ReadCloser, error) { return c.files.Content(d.name) }
	case d.view == workspace.Absent:
		for dir, ok := p.Parent(); ok && gone[path.Join(c.Project, dir.String())]; dir, ok = dir.Parent() {
			change.Prune = dir
		}
	}
	if kept, err := os.ReadFile(c.path(basesDir, d.base.Hash)); err == nil && blob.Hash(kept) == d.base.Hash && content[d.base.Hash] == nil {
		content[d.base.Hash] = func() (io.ReadCloser, error) { return os.Open(c.path(basesDir, d.base.Hash)) }
	}
	return change, nil
}

// link checks a new symbolic link, and returns it as it will be in the project.
func (c *comparison) link(name string, content blob.Set) (workspace.State, error) {
	target, err := c.root.Readlink(name)
	if err != nil {
		return workspace.State{}, err
	}
	leadsTo := filepath.Join(c.gate.Top(), path.Dir(name), target)
	if filepath.IsAbs(target) {
		if rel, inCopy := paths.Inside(c.inCopy(), target); inCopy {
			target = filepath.Join(c.gate.Top(), rel)
		}
		leadsTo = target
	}
	// After another link, .. can go anywhere, so it may only come first.
	parts := strings.Split(filepath.ToSlash(target), "/")
	for len(parts) > 0 && (parts[0] == ".." || parts[0] == ".") {
		parts = parts[1:]
	}
	_, plainly := paths.Inside(c.gate.Dir(), leadsTo)
	rel, really := paths.Inside(c.gate.Dir(), paths.Real(leadsTo))
	if !plainly || !really || slices.Contains(parts, "..") {
		return workspace.State{}, fmt.Errorf("%s is a link that points outside the project", c.shown(name))
	}
	if _, err := c.gate.Path(rel); err != nil && rel != "." {
		return workspace.State{}, fmt.Errorf("%s is a link to a file that no plan may touch", c.shown(name))
	}
	content.Add([]byte(target))
	return workspace.StateOf([]byte(target), workspace.Link), nil
}
