package view

import (
	"cmp"
	"context"
	"path"
	"strings"

	"drawbridge/internal/fault"
	"drawbridge/internal/gate"
	"drawbridge/internal/gate/plan"
	"drawbridge/internal/gate/policy"
	"drawbridge/internal/workspace"
)

// Include makes a new plan that also has some of what a view's plan left out.
// The id is the plan's or the view's. A folder stands for its ignored files, but
// a credential file, or one with a key in it, comes in only by its own name.
func Include(ctx context.Context, g *gate.Gate, id string, typed []string) (*plan.Plan, error) {
	return replan(ctx, g, id, func(v *View) error {
		c, err := v.compare(ctx, v.survey)
		if err != nil {
			return err
		}
		defer c.Close()
		rules, err := policy.Load(v.Workspace())
		if err != nil {
			return err
		}
		for _, name := range typed {
			if err := c.include(rules, name); err != nil {
				return err
			}
		}
		return nil
	})
}

func (c *comparison) include(rules *policy.Policy, typed string) error {
	name := path.Join(c.Project, workspace.Clean(typed))
	reason, found := "the view has no such change", false
	for _, d := range c.differences {
		switch {
		case typed == "" || name != "." && !strings.HasPrefix(d.name+"/", name+"/"):
		case d.class == disposable:
			reason = "dependencies and caches are not carried over"
		case d.class == inGit || d.class == checkout:
			reason = "it belongs to git"
		case !d.class.measured():
			reason = "it cannot be read, or its path is too long"
		case !d.pending() || d.view == workspace.Directory && !d.empty:
		case d.class == credential && d.name != name:
			reason = c.shown(d.name) + " is a credential file, which has to be named itself"
		default:
			p, _ := c.Workspace().PathOrCredential(c.shown(d.name)) // obstacleTo has its error
			if err := cmp.Or(c.obstacleTo(d), rules.Allow(p)); err != nil {
				reason = fault.From(err).Message
				continue
			}
			found = true
			if d.name == name || d.mode == 0 { // a deletion that was held back has no content to screen
				c.Included = append(c.Included, d.name)
			} else {
				c.Tracked = append(c.Tracked, d.name)
			}
		}
	}
	if !found {
		return fault.New(fault.InvalidInput, "cannot include %q: %s", typed, reason).
			Then("name a file or a folder that the plan lists as left out")
	}
	return nil
}
