package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"drawbridge/internal/delegate"
	"drawbridge/internal/gate"
	"drawbridge/internal/gate/plan"
	"drawbridge/internal/sandbox"
)

func (a *front) revise() *cobra.Command {
	v := gate.Verdict{Channel: plan.ByCLI}
	var r delegate.Request
	var bounds delegate.Bounds
	var detach bool
	cmd := &cobra.Command{
		Use: "revise ID [NOTE]", Short: "Send a plan back to its agent, with your feedback",
		Long: `Send a plan back to the agent that made it. A pending plan is denied first.

The agent gets your note, any line comments from the review page, and the output
of failed checks. If you have changed the same lines, it finds both versions
between conflict markers. Its new plan first shows what changed since your review.`,
		Example: `  drawbridge revise 3f2a "Keep the old name as an alias"
  drawbridge revise 3f2a --fix 2    only the failed checks, until they pass`,
		RunE: a.onProject(func(ctx context.Context, g *gate.Gate, args []string) error {
			v.Reason = strings.Join(args[1:], " ")
			id, err := delegate.Revise(ctx, g, args[0], v, bounds, r)
			if err != nil {
				return err
			}
			if detach {
				return a.showJob(g, id)
			}
			return a.attend(ctx, g, id, sandbox.Auto)
		}),
	}
	addVerdictFlags(cmd, &v)
	addCheckFlags(cmd, &bounds.Checks)
	addJobFlags(cmd, &r, &detach)
	a.takesPlan(cmd, plan.Pending).Args = func(_ *cobra.Command, args []string) error {
		if len(args) == 0 {
			return usagef("give the plan's ID, or the start of it; `drawbridge list` shows them")
		}
		return nil
	}
	return cmd
}

// requestChanges asks for a note, and follows the job that it starts.
func (q *question) requestChanges(ctx context.Context, v gate.Verdict) (err error) {
	if v.Reason, err = q.console.ask(ctx, "What should change? "); err != nil {
		return err
	}
	id, err := delegate.Revise(ctx, q.gate, q.review.ID, v, delegate.Bounds{}, delegate.Request{})
	if err != nil {
		return err
	}
	return q.attend(ctx, q.gate, id, sandbox.Auto)
}
