package cli

import (
	"cmp"
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"drawbridge/internal/gate"
	"drawbridge/internal/gate/audit"
	"drawbridge/internal/gate/plan"
	"drawbridge/internal/text/clip"
	"drawbridge/internal/text/diff"
)

func (a *front) branch() *cobra.Command {
	v := gate.Verdict{Channel: plan.ByCLI}
	var yes bool
	cmd := a.takesPlan(&cobra.Command{
		Use: "branch ID NAME", Short: "Put a plan's work on a new git branch, and leave your files alone",
		Long: `Put a plan's commits, and one for what was left uncommitted, on a new branch.
The branch starts at the commit on which the plan was made. Your files, your
index and the plan stay as they are, and no git hook runs.

It also works for seven days after the plan was approved or denied.`,
		Example: `  drawbridge branch 3f2a fix/total`,
		RunE: a.onProject(func(ctx context.Context, g *gate.Gate, args []string) error {
			return a.runBranch(ctx, g, args[0], args[1], v, yes)
		}),
	}, plan.Pending, plan.Completed)
	cmd.Args = func(_ *cobra.Command, args []string) error {
		if len(args) != 2 {
			return usagef("give the ID of a plan, and then a name for the new branch")
		}
		return nil
	}
	addRoleFlag(cmd, &v.Role)
	addMessageFlag(cmd, &v.Message)
	addYesFlag(cmd, &yes)
	return cmd
}

func (a *front) runBranch(ctx context.Context, g *gate.Gate, id, name string, v gate.Verdict, yes bool) error {
	review, err := reviewOfPlan(ctx, g, id)
	if err != nil {
		return err
	}
	defer review.Close()
	v.Hashes = review.ReviewedHashes
	if err := g.CheckBranch(ctx, review, name, v); err != nil {
		return err
	}
	c, err := approvalConsole(ctx, g, yes, audit.Event{PlanID: review.ID, SourceID: review.SourceID})
	if err != nil {
		return err
	}
	if c != nil {
		defer c.close()
		if v.Message, err = c.askBranch(ctx, g, review, name, v.Message); err != nil {
			return err
		}
	}
	var landing *plan.Landing
	var warnings []plan.Note
	err = uninterrupted(ctx, func(ctx context.Context) (err error) {
		landing, warnings, err = g.Branch(ctx, review.ID, name, v)
		return err
	})
	if landing == nil {
		return err
	}
	if a.json {
		return cmp.Or(err, printJSON(struct {
			PlanID   string      `json:"operation_id"`
			Branch   string      `json:"branch"`
			Commit   string      `json:"commit"`
			Warnings []plan.Note `json:"warnings,omitempty"`
		}{review.ID, name, landing.To, warnings}))
	}
	for _, note := range warnings {
		warn("%s", note)
	}
	say("Made %s. Your files are as they were.", landing.Describe())
	if review.Status == plan.Pending {
		say("The plan stays pending. If you no longer need it: drawbridge deny %s", clip.ID(review.ID))
	}
	return err
}

// askBranch shows the plan, and returns the commit's message if the person agrees.
func (c *console) askBranch(
	ctx context.Context, g *gate.Gate, review *gate.Review, name, message string,
) (string, error) {
	review.Conflicts = nil // the branch starts where the plan did
	if err := writeReview(ctx, g, c.out, review, review.Changes, true); err != nil {
		return "", err
	}
	agreed, err := c.confirm(ctx, fmt.Sprintf("\nPut this on the new branch %s?", diff.Visible(name)))
	if err != nil || !agreed {
		say("No branch was made.")
		return "", cmp.Or(err, errReported)
	}
	return c.askMessage(ctx, g, review.Plan, review.Changes, message)
}
