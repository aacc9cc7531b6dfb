package cli

import (
	"context"
	"errors"
	"io"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"drawbridge/internal/gate"
	"drawbridge/internal/sandbox"
	"drawbridge/internal/text/clip"
)

func (a *app) list() *cobra.Command {
	var all bool
	cmd := &cobra.Command{
		Use: "list", Short: "List the plans that wait for a decision or a write", Args: noArgs,
		RunE: a.onProject(func(ctx context.Context, g *gate.Gate, _ []string) error {
			sandbox.Sweep(ctx, g)
			ops, unreadable := g.List(ctx, all)
			switch {
			case ops == nil:
				return unreadable
			case a.json:
				return errors.Join(printJSON(ops), unreadable)
			case len(ops) == 0:
				say("No plans are %s in %s.", map[bool]string{false: "waiting", true: "on record"}[all], g.Top())
				return unreadable
			}
			var rows [][]string
			for _, op := range ops {
				rows = append(rows, []string{clip.ID(op.ID), string(op.Status), age(op.CreatedAt), strconv.Itoa(len(op.Targets)), clip.Runes(op.Origin.Describe(), 70)})
			}
			return errors.Join(printTable("ID STATUS AGE FILES FROM", rows), unreadable)
		}),
	}
	cmd.Flags().BoolVar(&all, "all", false, "include finished plans")
	return cmd
}

func (a *app) show() *cobra.Command {
	var targets []string
	cmd := &cobra.Command{
		Use: "show ID", Short: "Show a plan's diff, warnings and conflicts",
		RunE: a.onProject(func(ctx context.Context, g *gate.Gate, args []string) error {
			review, err := g.Review(ctx, args[0])
			if err != nil {
				return err
			}
			defer review.Close()
			shown, err := review.Select(targets)
			if err != nil {
				return err
			}
			if !a.json {
				return buffered(os.Stdout, func(w io.Writer) error { return review.WriteText(w, shown, colour(os.Stdout)) })
			}
			var text strings.Builder
			if err := review.WriteDiffs(&text, shown, false); err != nil {
				return err
			}
			return printJSON(struct {
				*gate.Review
				Diff string `json:"diff"`
			}{review, strings.TrimPrefix(text.String(), "\n")})
		}),
	}
	cmd.Flags().StringSliceVar(&targets, "targets", nil, "show only these comma-separated `PATHS`, files or folders")
	return a.takesPlan(cmd, gate.Pending, gate.Approved)
}
