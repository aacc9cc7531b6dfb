package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"drawbridge/internal/app"
	"drawbridge/internal/fault"
	"drawbridge/internal/gate"
	"drawbridge/internal/gate/audit"
	"drawbridge/internal/gate/plan"
	"drawbridge/internal/sandbox/view"
	"drawbridge/internal/text/clip"
	"drawbridge/internal/text/diff"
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
	var yes, byHunk bool
	cmd := &cobra.Command{
		Use: "approve ID", Short: "Read a plan's diff, and write it to your project if you agree",
		Long: `Show a plan's diff on the terminal, and ask whether to approve it.

A plan from try, run or undo is written at once. One that your client's agent
proposed is written when it calls mutation_execute, within 15 minutes.

What you do not choose stays pending, as a new plan. If you have changed a file
of the plan since, and the two merge cleanly, you are shown the merged plan.

With --commit, the current branch gets the commits that were made in the view,
and one for what was left uncommitted. Your own staged and unstaged work stays
as it is. No git hook runs.

If a check has failed or is still running, you are asked a second time.

Any answer but yes ends with exit status 1.`,
		Example: `  drawbridge approve 3f2a
  drawbridge approve 3f2a --targets src,README.md    only these files
  drawbridge approve 3f2a -p                         choose hunk by hunk
  drawbridge approve 3f2a --commit                   write the files, and commit them`,
		RunE: a.onProject(func(ctx context.Context, g *gate.Gate, args []string) error {
			review, err := reviewOfPlan(ctx, g, args[0])
			if err != nil {
				return err
			}
			defer review.Close()
			if review.Status != plan.Pending {
				return a.decide(ctx, g, nil, review.ID, v) // there is nothing to ask, and deciding says why
			}
			console, err := approvalConsole(ctx, g, yes, audit.Event{PlanID: review.ID, SourceID: review.SourceID})
			if err != nil {
				return err
			}
			if console == nil {
				return a.approveUnasked(ctx, g, review, v)
			}
			defer console.close()
			q := &question{front: a, gate: g, console: console, review: review, verdict: v, byHunk: byHunk}
			if decided, err := q.ask(ctx); err != nil || decided == plan.Approve {
				return err
			}
			return errReported
		}),
	}
	addVerdictFlags(cmd, &v)
	cmd.Flags().StringSliceVar(&v.Targets, "targets", nil,
		"approve only these comma-separated `PATHS`, files or folders")
	cmd.Flags().BoolVarP(&byHunk, "patch", "p", false, "choose single hunks")
	cmd.Flags().BoolVar(&v.Commit, "commit", false, "also commit on the current branch")
	addMessageFlag(cmd, &v.Message)
	addYesFlag(cmd, &yes)
	cmd.Flags().BoolVar(&v.DespiteChecks, "despite-checks", false, "with --yes: approve even if a check has failed")
	checkVerdict := cmd.PreRunE
	cmd.PreRunE = func(cmd *cobra.Command, args []string) error {
		switch {
		case byHunk && yes:
			return usagef("-p asks about each hunk, so it does not go with --yes")
		case v.Message != "" && !v.Commit:
			return usagef("--message is for a commit; add --commit")
		}
		return checkVerdict(cmd, args)
	}
	return a.takesPlan(cmd, plan.Pending)
}

func addMessageFlag(cmd *cobra.Command, message *string) {
	cmd.Flags().StringVarP(message, "message", "m", "", "the `TEXT` of the commit for what the view had not committed")
}

// reviewOfPlan refuses the ID of a view, which stands for whatever plan it has by now, and a script has not seen.
func reviewOfPlan(ctx context.Context, g *gate.Gate, id string) (*gate.Review, error) {
	review, err := view.Review(ctx, g, id)
	switch {
	case err != nil:
		return nil, err
	case review.Status == plan.Running:
		err = review.Undecided()
	case !strings.HasPrefix(review.ID, strings.ToLower(strings.TrimSpace(id))):
		err = fault.New(fault.InvalidInput, "%s is a view, and not a plan", id).
			Then("run `%s`", review.ApproveCommand())
	default:
		return review, nil
	}
	review.Close()
	return nil, err
}

// approveUnasked approves for a script. No review is shown, so it gives the warnings that the plan did not come with.
func (a *front) approveUnasked(ctx context.Context, g *gate.Gate, review *gate.Review, v gate.Verdict) error {
	warnings := g.BranchWarnings(ctx, review.Plan)
	if len(v.Targets) > 0 && review.Stored() {
		known := len(review.Warnings)
		if _, err := g.Admit(ctx, review.Plan, v); err != nil {
			return err
		}
		warnings = append(warnings, review.Warnings[known:]...)
	}
	for _, note := range warnings {
		warn("%s", note)
	}
	return a.decide(ctx, g, nil, review.ID, v)
}

// decide records a verdict, and tells what came of it. The console is nil if nobody is there to ask.
func (a *front) decide(ctx context.Context, g *gate.Gate, c *console, id string, v gate.Verdict) error {
	var rec *plan.Record
	err := uninterrupted(ctx, func(ctx context.Context) (err error) {
		rec, err = g.Decide(ctx, id, v)
		return err
	})
	if rec == nil {
		return err
	}
	if a.json {
		return cmp.Or(err, printJSON(a.decisionJSON(rec)), rec.CommitErr())
	}
	sayOutcome(rec, err)
	return cmp.Or(err, rec.CommitErr(), offerInstalls(ctx, c, app.Installs(g, rec)))
}

// decisionJSON is the plan with its records. Below `agent` it is the decision, as CocoFrame's bridge prints it.
func (a *front) decisionJSON(rec *plan.Record) any {
	if !a.asBridge {
		return rec
	}
	return struct {
		*plan.Decision
		Status    plan.Status     `json:"status"`
		Execution *plan.Execution `json:"execution,omitempty"`
	}{rec.Decision, rec.Status, rec.Execution}
}

func offerInstalls(ctx context.Context, c *console, installs []app.Install) error {
	for _, i := range installs {
		if c == nil {
			hint("%s has changed; run `%s` in its folder", i.LockFile, i.Command)
			continue
		}
		const question = "%s has changed. Run `%s` now, outside the sandbox?"
		yes, err := c.confirm(ctx, fmt.Sprintf(question, diff.Visible(i.LockFile), i.Command))
		if yes {
			err = i.Run(ctx, c.in, c.out)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// sayOutcome tells what came of a decision. The caller reports err.
func sayOutcome(rec *plan.Record, err error) {
	short := clip.ID(rec.ID)
	switch {
	case rec.Status == plan.Completed:
		if len(rec.Changes) > 0 {
			say("Wrote %s. To take that back: drawbridge undo %s",
				human.Count(rec.Count(rec.Approved()), "file"), short)
		}
		for _, s := range rec.ApprovedSpecs() {
			say("The spec %s is approved. The approval lapses if its content changes.", s.ID)
		}
		if rec.Promotable() {
			say("The real data is as it was. For seven days, this replaces it with the plan's: drawbridge tenant promote %s",
				short)
		}
		if committed := rec.Committed(); committed != "" {
			say("%s", committed)
		} else if len(rec.Commits) > 0 {
			say("Git is as it was. For seven days, `drawbridge branch %s NAME` gives you the plan's %s.",
				short, human.Count(len(rec.Commits), "commit"))
		}
		if race := rec.Origin.Race; race != "" {
			say("The other agents of race %s are set aside.", clip.ID(race))
		}
		if quality := rec.Execution.Workflow; quality.State == plan.QARequired {
			say("%s", quality.NextAction)
		}
		if rest := rec.Execution.Rest; rest != "" {
			say("What you did not choose stays pending: drawbridge approve %s", clip.ID(rest))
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
			return a.decide(ctx, g, nil, args[0], v)
		}),
	}
	addVerdictFlags(cmd, &v)
	cmd.Flags().StringVar(&v.Reason, "reason", "", "tell the agent why, in this `TEXT`")
	return a.takesPlan(cmd, plan.Pending)
}
