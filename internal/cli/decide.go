package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"drawbridge/internal/fault"
	"drawbridge/internal/gate"
	"drawbridge/internal/sandbox"
	"drawbridge/internal/text/clip"
	"drawbridge/internal/text/human"
)

func addRoleFlag(cmd *cobra.Command, role *gate.Role) {
	cmd.Flags().StringVar((*string)(role), "role", string(gate.Developer), "your `ROLE`: application-developer or framework-maintainer")
}

func addYesFlag(cmd *cobra.Command, yes *bool) {
	cmd.Flags().BoolVar(yes, "yes", false, "do not ask, if your config has scripted_approval = true")
}

// approvalConsole opens the terminal for a question that --yes, if given, could not skip.
func approvalConsole(g *gate.Gate, yes bool) (*console, *fault.Error) {
	const scripted = "--yes works only with scripted_approval = true in %s"
	c, ok := openConsole()
	if !ok {
		return nil, fault.New(fault.ApprovalRequired, "approving needs a person at a terminal, and there is none").
			Then("run it in a terminal; "+scripted, g.Home().ConfigPath())
	}
	if yes {
		warn(scripted, g.Home().ConfigPath())
	}
	return c, nil
}

func addVerdictFlags(cmd *cobra.Command, v *gate.Verdict) {
	addRoleFlag(cmd, &v.Role)
	cmd.Flags().StringVar(&v.Actor, "actor", "", "your `NAME`, for the record")
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error {
		if err := v.Role.Check(); err != nil {
			return usageError{err}
		}
		// An unset variable in a script must not approve everything.
		if cmd.Flags().Changed("targets") && len(v.Targets) == 0 {
			return usagef("--targets is empty; name some files, or leave it out to approve all")
		}
		return nil
	}
}

func (a *app) approve() *cobra.Command {
	v := gate.Verdict{Choice: gate.Approve, Channel: gate.ByCLI}
	var yes bool
	cmd := &cobra.Command{
		Use: "approve ID", Short: "Show a plan's diff, and ask whether to approve it",
		Long: `Show a plan's diff on the terminal, and ask whether to approve it.

A plan from try, run or undo is written at once. One that your client's agent
proposed is written when it calls mutation_execute, within 15 minutes.

Any answer but yes ends with exit status 1.`,
		Example: `  drawbridge approve 3f2a
  drawbridge approve 3f2a --targets src,README.md    leave the other files as they are`,
		RunE: a.onProject(func(ctx context.Context, g *gate.Gate, args []string) error {
			review, err := g.Review(ctx, args[0])
			if err != nil {
				return err
			}
			defer review.Close()
			config, err := g.Home().Config()
			if err != nil {
				return err
			}
			// Where there is nothing to ask, deciding gives the right answer.
			if yes && config.ScriptedApproval || review.Status != gate.Pending {
				if err := warnOfChoice(ctx, g, review, v); err != nil {
					return err
				}
				return a.decide(ctx, g, review.ID, v)
			}
			console, refusal := approvalConsole(g, yes)
			if refusal != nil {
				return g.Refuse(ctx, review.Plan, v.Channel, refusal)
			}
			defer console.close()
			if decided, err := a.askVerdict(ctx, g, console, review, v); err != nil || decided == gate.Approve {
				return err
			}
			return errReported
		}),
	}
	addVerdictFlags(cmd, &v)
	cmd.Flags().StringSliceVar(&v.Targets, "targets", nil, "approve only these comma-separated `PATHS`, files or folders")
	addYesFlag(cmd, &yes)
	return a.takesPlan(cmd, gate.Pending)
}

// warnOfChoice says what leaving files out does, where no review is shown.
func warnOfChoice(ctx context.Context, g *gate.Gate, review *gate.Review, v gate.Verdict) error {
	if len(v.Targets) == 0 || review.Status != gate.Pending || !review.Stored() {
		return nil
	}
	known := len(review.Warnings)
	_, err := g.Check(ctx, review.Plan, v)
	for _, note := range review.Warnings[known:] {
		warn("%s", note)
	}
	return err
}

// askVerdict shows a plan, asks, and records the answer, which is "" for none.
func (a *app) askVerdict(ctx context.Context, g *gate.Gate, c *console, review *gate.Review, v gate.Verdict) (gate.Choice, error) {
	targets, err := g.Check(ctx, review.Plan, v)
	if err != nil {
		return "", err
	}
	review.Blocked = "" // the files that are chosen have passed
	if err := buffered(c.out, func(w io.Writer) error { return review.WriteText(w, targets, colour(c.out)) }); err != nil {
		return "", err
	}
	what := human.Count(len(targets), "file")
	if len(targets) < len(review.Targets) {
		what = fmt.Sprintf("%d of %d files", len(targets), len(review.Targets))
	}
	verb := "Approve"
	if review.Stored() {
		verb = "Apply"
	}
	answer, err := c.ask(ctx, fmt.Sprintf("\n%s %s? y = yes, n = not now, d = deny [y/N/d] ", verb, what))
	if err != nil {
		return "", err
	}
	switch v.Hashes = review.ReviewedHashes; strings.ToLower(answer) {
	case "y", "yes":
	case "d", "deny":
		v.Choice = gate.Deny
		if v.Reason, err = c.ask(ctx, "Reason (optional): "); err != nil {
			return "", err
		}
	default:
		sayPending(review)
		return "", nil
	}
	return v.Choice, a.decide(ctx, g, review.ID, v)
}

func sayPending(review *gate.Review) {
	say("Nothing was written. The plan stays pending: %s, or drawbridge review for a browser", review.ApproveCommand())
}

// offerVerdict asks about a plan that a command has just made. One that needs
// a merge, a binding or another role first is only shown.
func (a *app) offerVerdict(ctx context.Context, g *gate.Gate, id string) error {
	review, err := g.Review(ctx, id)
	if err != nil {
		return err
	}
	defer review.Close()
	console, ok := openConsole()
	if !ok || review.Status != gate.Pending {
		return nil
	}
	defer console.close()
	v := gate.Verdict{Choice: gate.Approve, Role: gate.Developer, Channel: gate.ByCLI}
	if len(review.Conflicts) > 0 || review.Blocked != "" || review.RequiredRole != v.Role {
		if err := buffered(console.out, func(w io.Writer) error { return review.WriteText(w, review.Targets, colour(console.out)) }); err != nil {
			return err
		}
		if review.Blocked != "" {
			say("Nothing was written. The plan stays pending.")
			return nil
		}
		sayPending(review)
		if len(review.Conflicts) > 0 {
			hint("first merge your own edits with `drawbridge rebase %s`, or leave those files out with --targets", clip.ID(id))
		}
		return nil
	}
	_, err = a.askVerdict(ctx, g, console, review, v)
	return err
}

func (a *app) decide(ctx context.Context, g *gate.Gate, id string, v gate.Verdict) error {
	op, err := g.Decide(ctx, id, v)
	if op == nil {
		return err
	}
	defer sandbox.Sweep(ctx, g)
	if a.json {
		return cmp.Or(err, printJSON(op))
	}
	sayOutcome(op, err)
	return err
}

// sayOutcome tells what came of a decision. The caller reports err.
func sayOutcome(op *gate.Operation, err error) {
	switch short := clip.ID(op.ID); {
	case op.Status == gate.Completed:
		say("Wrote %s. To take that back: drawbridge undo %s", human.Count(len(op.Execution.AffectedTargets), "file"), short)
		if quality := op.Execution.Workflow; quality.State == gate.QARequired {
			say("%s", quality.NextAction)
		}
		if rest := op.LeftInView(); rest > 0 {
			say("The view keeps %s that you left out. To make a plan of the rest: drawbridge try --in %s -- true", human.Count(rest, "file"), short)
		}
	case op.Status == gate.Approved:
		say("Approved %s of plan %s. Its agent has 15 minutes to do the write.", human.Count(len(op.Decision.ApprovedTargets), "file"), short)
	case err == nil:
		say("Plan %s is %s.", short, op.Status)
	}
}

func (a *app) deny() *cobra.Command {
	cmd := a.ending(gate.Deny, "Deny a plan, with a reason for its agent")
	cmd.Example = `  drawbridge deny 3f2a --reason "Keep the old name as an alias"`
	return cmd
}

// ending is a command that ends a plan unwritten, which needs no question.
func (a *app) ending(choice gate.Choice, short string) *cobra.Command {
	v := gate.Verdict{Choice: choice, Channel: gate.ByCLI}
	cmd := &cobra.Command{
		Use: string(choice) + " ID", Short: short,
		RunE: a.onProject(func(ctx context.Context, g *gate.Gate, args []string) error { return a.decide(ctx, g, args[0], v) }),
	}
	addVerdictFlags(cmd, &v)
	cmd.Flags().StringVar(&v.Reason, "reason", "", "tell the agent why, in this `TEXT`")
	return a.takesPlan(cmd, gate.Pending)
}
