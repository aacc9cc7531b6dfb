package view

import (
	"errors"
	"fmt"
	"io"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"drawbridge/internal/fault"
	"drawbridge/internal/gate/plan"
	"drawbridge/internal/sys/blob"
	"drawbridge/internal/sys/paths"
	"drawbridge/internal/workspace"
)

// addTo gives a draft the changes that a plan can take, and names the others.
func (c *comparison) addTo(draft *plan.Draft) {
	gone, holding := map[string]bool{}, map[string]bool{}
	for _, d := range c.differences {
		gone[d.name] = d.mode == 0 && d.base == workspace.Directory
		holding[path.Dir(d.name)] = true
	}
	draft.Moves = map[workspace.Path]string{}
	draft.Included = map[workspace.Path]bool{}
	for _, d := range c.differences {
		shown := c.shown(d.name)
		leaveOut := func(message string, includable bool) {
			draft.LeftOut = append(draft.LeftOut, plan.Note{Path: shown, Message: message, Includable: includable})
		}
		switch {
		case d.class == unreadableName:
			leaveOut("it cannot be read, or its name is not UTF-8", false)
		case d.class == tooDeep:
			leaveOut(fmt.Sprintf("its path is over the limit of %d folders or %d bytes", maxDepth, maxNameSize), false)
		case d.class == plannable && d.mode == 0 && d.base == workspace.Absent && d.now.HasContent():
			const message = "appeared in the project meanwhile, where the command deleted; it stays"
			draft.Warnings = append(draft.Warnings, plan.Note{Path: shown, Message: message})
		case !d.pending() || d.class == ignored || d.class == checkout || d.impliedByFiles(holding[d.name]):
		case d.class == credential:
			leaveOut(shown+" is a credential file", c.obstacleTo(d) == nil)
		default:
			change, err := c.change(d, gone, draft.Content)
			if err != nil {
				leaveOut(fault.From(err).Message, errors.Is(err, errStrayLink))
				continue
			}
			draft.Changes = append(draft.Changes, change)
			draft.Included[change.Path] = c.classes.included[d.name]
			if failure := c.classes.survey.failures[d.name]; failure != nil {
				message := "git's filter could not give back what it held at the start: " + failure.Error()
				draft.Warn(plan.Note{Path: shown, Message: message, Unmergeable: true})
			}
			if d.movedTo != "" {
				draft.Moves[change.Path] = d.movedTo
			}
		}
	}
	if refusal := c.classes.gitRefusal; refusal != nil {
		draft.Warn(plan.Note{
			Message: "git refused to read the repository, so files that its submodules track may be left out: " +
				refusal.Error(),
		})
	}
}

// impliedByFiles is true for a folder that comes or goes with the files in it.
func (d difference) impliedByFiles(holdsEntries bool) bool {
	if d.view == workspace.Directory {
		return !d.empty && !d.base.HasContent() && d.now == workspace.Absent
	}
	return d.view == workspace.Absent && d.base == workspace.Directory && holdsEntries
}

// shown is a name as seen from the project.
func (v *View) shown(name string) string { return relativeTo(v.Project, name) }

func relativeTo(dir, name string) string {
	rel, _ := filepath.Rel(filepath.FromSlash(dir), filepath.FromSlash(name)) // both are relative
	return filepath.ToSlash(rel)
}

// obstacleTo says why no plan can have a difference, even if the person asks.
func (c *comparison) obstacleTo(d difference) error {
	switch {
	case !paths.Holds(c.Project, d.name):
		return fmt.Errorf("it is outside the project; --project %s would take it in", c.Workspace().Top())
	case d.view.Mode == workspace.Special || d.base.Mode == workspace.Special:
		return fmt.Errorf("%s is a pipe, a socket or a device", c.shown(d.name))
	}
	_, err := c.Workspace().PathOrCredential(c.shown(d.name))
	return err
}

func (c *comparison) change(d difference, gone map[string]bool, content blob.Set) (_ workspace.Change, err error) {
	if err := c.obstacleTo(d); err != nil {
		return workspace.Change{}, err
	}
	p, _ := c.Workspace().PathOrCredential(c.shown(d.name)) // checked above
	change := workspace.Change{Path: p, Before: d.base, After: d.view}
	switch {
	case d.view.Mode == workspace.Link:
		if change.After, err = c.link(d.name, content); err != nil {
			return change, err
		}
	case d.view.HasContent():
		content[d.view.Hash] = c.open(d)
	case d.view == workspace.Absent:
		for dir, ok := p.Parent(); ok && gone[path.Join(c.Project, dir.String())]; dir, ok = dir.Parent() {
			change.Prune = dir
		}
	}
	if content[d.base.Hash] == nil && blob.Copy(io.Discard, c.bases, d.base.Hash) == nil {
		content.Take(c.bases, d.base.Hash)
	}
	return change, nil
}

var errStrayLink = errors.New("a link")

// link checks a new symbolic link, and returns it as it will be in the project.
func (c *comparison) link(name string, content blob.Set) (workspace.State, error) {
	target, err := c.root.Readlink(name)
	if err != nil {
		return workspace.State{}, err
	}
	leadsTo := filepath.Join(c.Workspace().Top(), path.Dir(name), target)
	if filepath.IsAbs(target) {
		target = string(c.unmend([]byte(target)))
		leadsTo = target
	}
	// After another link, .. can go anywhere, so it may only come first.
	parts := strings.Split(filepath.ToSlash(target), "/")
	for len(parts) > 0 && (parts[0] == ".." || parts[0] == ".") {
		parts = parts[1:]
	}
	_, plainly := paths.Inside(c.Workspace().Dir(), leadsTo)
	rel, really := paths.Inside(c.Workspace().Dir(), paths.Real(leadsTo))
	_, forbidden := c.Workspace().Path(rel)
	switch {
	case c.classes.included[name]:
	case !plainly || !really || slices.Contains(parts, ".."):
		return workspace.State{}, fmt.Errorf("%s is %w that points outside the project", c.shown(name), errStrayLink)
	case forbidden != nil && rel != ".":
		return workspace.State{}, fmt.Errorf("%s is %w to a file that no plan may touch", c.shown(name), errStrayLink)
	}
	content.Add([]byte(target))
	return workspace.StateOf([]byte(target), workspace.Link), nil
}
