package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"drawbridge/internal/delegate"
	"drawbridge/internal/gate"
	"drawbridge/internal/sandbox/view"
	"drawbridge/internal/text/clip"
	"drawbridge/internal/text/human"
)

func (a *front) gc() *cobra.Command {
	var opts view.GCOptions
	cmd := &cobra.Command{
		Use: "gc", Short: "List the views and their sizes, and remove the finished ones", Args: noArgs,
		RunE: a.onProject(func(ctx context.Context, g *gate.Gate, _ []string) (err error) {
			var report struct {
				Views []view.Info `json:"views"`
				Freed int64       `json:"freed_bytes"`
				Kept  int64       `json:"kept_bytes"`
			}
			if report.Views, err = view.GC(ctx, g, opts); err != nil {
				return err
			}
			if !opts.DryRun {
				if report.Freed, err = g.Tidy(ctx); err != nil {
					return err
				}
				report.Freed += delegate.Sweep(g)
			}
			var rows [][]string
			for _, v := range report.Views {
				fate := "kept: " + string(v.Standing)
				if v.Removed {
					report.Freed += v.Bytes
					fate = "removed"
				} else {
					report.Kept += v.Bytes
				}
				rows = append(rows,
					[]string{clip.ID(v.ID), clip.ID(v.Plan), human.Size(v.Bytes), clip.Runes(v.From, 40), fate})
			}
			if a.json {
				return printJSON(report)
			}
			if len(rows) > 0 {
				err = printTable("VIEW PLAN SIZE FROM STATE", rows)
			}
			fmt.Printf("Freed %s. Views still use %s.\n", human.Size(report.Freed), human.Size(report.Kept))
			if report.Kept > 0 {
				hint("`drawbridge snapshot VIEW` makes a plan of what a view holds; `drawbridge gc --discard VIEW` throws it away")
			}
			return err
		}),
	}
	cmd.Flags().BoolVar(&opts.DryRun, "dry-run", false, "report only")
	cmd.Flags().StringSliceVar(&opts.Discard, "discard", nil,
		"also remove the views with these comma-separated `IDS`, whatever they hold")
	return cmd
}
