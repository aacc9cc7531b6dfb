package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"drawbridge/internal/app"
	"drawbridge/internal/fault"
	"drawbridge/internal/gate"
	"drawbridge/internal/text/diff"
)

// repair needs no person, since it loosens nothing and deletes nothing. It asks
// all the same where it can: a backup of the key may be the better way.
func (a *front) repair(ctx context.Context, g *gate.Gate, yes bool) error {
	if !yes && a.interactive() {
		if err := confirmRepair(ctx, app.Troubles(ctx, g, true)); err != nil {
			return err
		}
	}
	repaired, aside, err := app.Repair(ctx, g)
	if left := app.Troubles(ctx, g, true); err == nil && len(left) > 0 {
		err = left[0].Problem
	}
	result := struct {
		Repaired []*fault.Error `json:"repaired"`
		Aside    string         `json:"set_aside_in,omitempty"`
	}{[]*fault.Error{}, aside}
	for _, t := range repaired {
		result.Repaired = append(result.Repaired, t.Problem)
	}
	if a.json {
		return errors.Join(printJSON(result), err)
	}
	for _, problem := range result.Repaired {
		say("Found: %s", problem.Message)
		say("  %s", problem.Next)
	}
	if len(repaired) > 0 {
		say("Repaired. What was set aside is in %s", aside)
	} else if err == nil {
		say("Nothing needs repair.")
	}
	return err
}

func confirmRepair(ctx context.Context, found []gate.Trouble) error {
	if !slices.ContainsFunc(found, func(t gate.Trouble) bool { return t.Repair != nil }) {
		return nil
	}
	c, ok := openConsole()
	if !ok {
		return nil
	}
	defer c.close()
	for _, t := range found {
		fmt.Fprintf(c.out, "%s\n  %s\n", diff.Visible(t.Problem.Message), t.Problem.Next)
	}
	agreed, err := c.confirm(ctx, "\nRepair?")
	if err != nil || agreed {
		return err
	}
	say("Nothing was changed.")
	return errReported
}
