package cli

import (
	"context"
	"errors"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"drawbridge/internal/app"
	"drawbridge/internal/gate"
	"drawbridge/internal/gate/plan"
	"drawbridge/internal/review/textview"
	"drawbridge/internal/sandbox/view"
	"drawbridge/internal/text/clip"
)

func (a *front) list() *cobra.Command {
	var all bool
	cmd := &cobra.Command{
		Use: "list", Short: "List the plans that wait for a decision or a write, and the running views", Args: noArgs,
		RunE: a.onProject(func(ctx context.Context, g *gate.Gate, _ []string) error {
			app.Tidy(ctx, g)
			records, unreadable := g.List(ctx, all)
			if records == nil {
				return unreadable
			}
			running, err := view.Running(ctx, g)
			records = append(records, running...)
			unreadable = errors.Join(unreadable, err)
			switch {
			case a.json:
				return errors.Join(printJSON(records), unreadable)
			case len(records) == 0:
				say("No plans are %s in %s.", map[bool]string{false: "waiting", true: "on record"}[all], g.Workspace.Top())
				return unreadable
			}
			var rows [][]string
			for _, rec := range records {
				rows = append(rows, []string{
					clip.ID(rec.ID), string(rec.Status), age(rec.CreatedAt), strconv.Itoa(len(rec.Changes)),
					clip.Runes(rec.Origin.Describe(), 70),
				})
			}
			err = printTable("ID STATUS AGE FILES FROM", rows)
			if len(running) > 0 {
				hint("for a running view, `drawbridge show ID` gives its diff so far, and `drawbridge snapshot ID` makes a plan of it")
			}
			return errors.Join(err, unreadable)
		}),
	}
	cmd.Flags().BoolVar(&all, "all", false, "include finished plans")
	return cmd
}

func (a *front) show() *cobra.Command {
	var targets []string
	cmd := &cobra.Command{
		Use: "show ID", Short: "Show the diff, warnings and conflicts of a plan or a running view",
		RunE: a.onProject(func(ctx context.Context, g *gate.Gate, args []string) error {
			review, err := view.Review(ctx, g, args[0])
			if err != nil {
				return err
			}
			defer review.Close()
			shown, err := review.Select(targets)
			if err != nil {
				return err
			}
			if !a.json {
				return writeReview(os.Stdout, review, shown)
			}
			var text strings.Builder
			if err := (textview.Printer{W: &text}).Diffs(review, shown); err != nil {
				return err
			}
			return printJSON(struct {
				*gate.Review
				Diff string `json:"diff"`
			}{review, strings.TrimPrefix(text.String(), "\n")})
		}),
	}
	cmd.Flags().StringSliceVar(&targets, "targets", nil, "show only these comma-separated `PATHS`, files or folders")
	return a.takesPlan(cmd, plan.Pending, plan.Approved, plan.Running)
}
