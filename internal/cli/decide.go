package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"drawbridge/internal/fault"
	"drawbridge/internal/gate"
	"drawbridge/internal/gate/audit"
	"drawbridge/internal/gate/plan"
	"drawbridge/internal/review/textview"
	"drawbridge/internal/sandbox/view"
	"drawbridge/internal/text/clip"
	"drawbridge/internal/text/human"
)

func addRoleFlag(cmd *cobra.Command, role *plan.Role) {
	cmd.Flags().StringVar((*string)(role), "role", string(plan.Developer),
		"your `ROLE`: application-developer or framework-maintainer")
}

func addYesFlag(cmd *cobra.Command, yes *bool) {
	cmd.Flags().BoolVar(yes, "yes", false, "do not ask, if your config has scripted_approval = true")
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

func (a *front) approve() *cobra.Command {
	v := gate.Verdict{Choice: plan.Approve, Channel: plan.ByCLI}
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
			review, err := view.Review(ctx, g, args[0])
			if err != nil {
				return err
			}
			defer review.Close()
			if review.Status == plan.Running {
				return review.Undecided()
			}
			// A view's ID stands for whatever plan it has by now, which a script has not seen.
			if !strings.HasPrefix(review.ID, strings.ToLower(strings.TrimSpace(args[0]))) {
				return fault.New(fault.InvalidInput, "%s is a view, and not a plan", args[0]).Then("run `%s`", review.ApproveCommand())
			}
			if review.Status != plan.Pending {
				return a.decide(ctx, g, review.ID, v) // there is nothing to ask, and deciding says why
			}
			console, err := approvalConsole(ctx, g, yes, audit.Event{PlanID: review.ID, SourceID: review.SourceID})
			if err != nil {
				return err
			}
			if console == nil {
				return a.approveUnasked(ctx, g, review, v)
			}
			defer console.close()
			if decided, err := a.askVerdict(ctx, g, console, review, v); err != nil || decided == plan.Approve {
				return err
			}
			return errReported
		}),
	}
	addVerdictFlags(cmd, &v)
	cmd.Flags().StringSliceVar(&v.Targets, "targets", nil, "approve only these comma-separated `PATHS`, files or folders")
	addYesFlag(cmd, &yes)
	return a.takesPlan(cmd, plan.Pending)
}

// approveUnasked approves for a script. No review is shown, so it says what leaving files out does.
func (a *front) approveUnasked(ctx context.Context, g *gate.Gate, review *gate.Review, v gate.Verdict) error {
	if len(v.Targets) > 0 && review.Stored() {
		known := len(review.Warnings)
		if _, err := g.Admit(ctx, review.Plan, v); err != nil {
			return err
		}
		for _, note := range review.Warnings[known:] {
			warn("%s", note)
		}
	}
	return a.decide(ctx, g, review.ID, v)
}

// askVerdict shows a plan, asks, and records the answer, which is "" for none.
func (a *front) askVerdict(ctx context.Context, g *gate.Gate, c *console, review *gate.Review, v gate.Verdict) (plan.Choice, error) {
	targets, err := g.Admit(ctx, review.Plan, v)
	if err != nil {
		return "", err
	}
	review.Blocked = "" // the files that are chosen have passed
	if err := writeReview(c.out, review, targets); err != nil {
		return "", err
	}
	what := human.Count(len(targets), "file")
	if len(targets) < len(review.Changes) {
		what = fmt.Sprintf("%d of %d files", len(targets), len(review.Changes))
	}
	verb := "Approve"
	if review.Stored() {
		verb = "Apply"
	}
	answer, err := c.ask(ctx, fmt.Sprintf("\n%s %s? y = yes, n = not now, d = deny [y/N/d] ", verb, what))
	if err != nil {
		return "", err
	}
	v.Hashes = review.ReviewedHashes
	switch strings.ToLower(answer) {
	case "y", "yes":
	case "d", "deny":
		v.Choice = plan.Deny
		if v.Reason, err = c.ask(ctx, "Reason (optional): "); err != nil {
			return "", err
		}
	default:
		sayPending(review)
		return "", nil
	}
	return v.Choice, a.decide(ctx, g, review.ID, v)
}

func writeReview(out *os.File, review *gate.Review, changes plan.Changes) error {
	return buffered(out, func(w io.Writer) error {
		return textview.Printer{W: w, Colour: colour(out)}.Review(review, changes)
	})
}

func sayPending(review *gate.Review) {
	say("Nothing was written. The plan stays pending: %s, or drawbridge review for a browser", review.ApproveCommand())
}

// offerVerdict asks about a plan that a command has just made. One that needs
// a merge, a binding or another role first is only shown.
func (a *front) offerVerdict(ctx context.Context, g *gate.Gate, id string) error {
	review, err := g.Review(ctx, id)
	if err != nil {
		return err
	}
	defer review.Close()
	console, ok := openConsole()
	if !ok || review.Status != plan.Pending {
		return nil
	}
	defer console.close()
	v := gate.Verdict{Choice: plan.Approve, Role: plan.Developer, Channel: plan.ByCLI}
	if len(review.Conflicts) > 0 || review.Blocked != "" || review.RequiredRole != v.Role {
		if err := writeReview(console.out, review, review.Changes); err != nil {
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

func (a *front) decide(ctx context.Context, g *gate.Gate, id string, v gate.Verdict) error {
	var rec *plan.Record
	err := uninterrupted(ctx, func(ctx context.Context) (err error) {
		rec, err = g.Decide(ctx, id, v)
		return err
	})
	if rec == nil {
		return err
	}
	if a.json {
		return cmp.Or(err, printJSON(rec))
	}
	sayOutcome(rec, err)
	return err
}

// sayOutcome tells what came of a decision. The caller reports err.
func sayOutcome(rec *plan.Record, err error) {
	short := clip.ID(rec.ID)
	switch {
	case rec.Status == plan.Completed:
		say("Wrote %s. To take that back: drawbridge undo %s", human.Count(len(rec.Execution.AffectedTargets), "file"), short)
		if quality := rec.Execution.Workflow; quality.State == plan.QARequired {
			say("%s", quality.NextAction)
		}
		if rest := rec.LeftInView(); rest > 0 {
			say("The view keeps %s that you left out. To make a plan of the rest: drawbridge snapshot %s",
				human.Count(rest, "file"), short)
		}
		if slices.ContainsFunc(rec.LeftOut, func(n plan.Note) bool { return n.Includable }) {
			say("What the plan left out is kept for seven days. `drawbridge show %s` names it.", short)
		}
	case rec.Status == plan.Approved:
		say("Approved %s of plan %s. Its agent has 15 minutes to do the write.",
			human.Count(len(rec.Decision.ApprovedTargets), "file"), short)
	case err == nil:
		say("Plan %s is %s.", short, rec.Status)
	}
}

func (a *front) deny() *cobra.Command {
	cmd := a.ending(plan.Deny, "Deny a plan, with a reason for its agent")
	cmd.Example = `  drawbridge deny 3f2a --reason "Keep the old name as an alias"`
	return cmd
}

// ending is a command that ends a plan unwritten, which needs no question.
func (a *front) ending(choice plan.Choice, short string) *cobra.Command {
	v := gate.Verdict{Choice: choice, Channel: plan.ByCLI}
	cmd := &cobra.Command{
		Use: string(choice) + " ID", Short: short,
		RunE: a.onProject(func(ctx context.Context, g *gate.Gate, args []string) error {
			return a.decide(ctx, g, args[0], v)
		}),
	}
	addVerdictFlags(cmd, &v)
	cmd.Flags().StringVar(&v.Reason, "reason", "", "tell the agent why, in this `TEXT`")
	return a.takesPlan(cmd, plan.Pending)
}
