package cli

import (
	"context"

	"github.com/spf13/cobra"

	"drawbridge/internal/fault"
	"drawbridge/internal/gate"
	"drawbridge/internal/gate/plan"
	"drawbridge/internal/sandbox/view"
	"drawbridge/internal/text/clip"
	"drawbridge/internal/text/human"
)

func (a *front) undo() *cobra.Command {
	return a.takesPlan(&cobra.Command{
		Use: "undo ID", Short: "Make a plan that takes back an approved one",
		Long: `Make a plan that takes back one that was written in the last seven days. ID is
the written plan; "drawbridge list --all" shows it as completed.

Later changes to the same files are kept. The reverse changes only files: add
--commit when you approve it, to commit it too.`,
		RunE: a.onProject(func(ctx context.Context, g *gate.Gate, args []string) error {
			p, err := g.Undo(ctx, args[0])
			if err != nil {
				return err
			}
			return a.present(ctx, g, p, summaryAlone)
		}),
	}, plan.Completed)
}

func (a *front) bind() *cobra.Command {
	var purpose plan.Purpose
	cmd := &cobra.Command{
		Use: "bind ID", Short: "Link a plan to the approved spec that it implements, as a new plan",
		Example: `  drawbridge bind 3f2a --feature checkout --reference none
  drawbridge bind 3f2a    to the same feature, as it now stands`,
		RunE: a.onProject(func(ctx context.Context, g *gate.Gate, args []string) error {
			p, err := g.Bind(ctx, args[0], purpose)
			if err != nil {
				return err
			}
			return a.present(ctx, g, p, summaryAlone)
		}),
	}
	addPurposeFlags(cmd, &purpose)
	return a.takesPlan(cmd, plan.Pending)
}

func (a *front) include() *cobra.Command {
	cmd := a.takesPlan(&cobra.Command{
		Use: "include ID PATH...", Short: "Add files that a plan left out, as a new plan",
		Long: `Make a new plan that also has these left-out files. ID is a plan or its view,
which keeps them for seven days after the decision. Nothing is written.

A folder stands for its ignored files. A credential file, or a file with a key
in it, comes in only by its own name. Dependencies and caches cannot be included.`,
		Example: `  drawbridge include 3f2a .env dist/report.html`,
		RunE: a.onProject(func(ctx context.Context, g *gate.Gate, args []string) error {
			p, err := view.Include(ctx, g, args[0], args[1:])
			if err != nil {
				return err
			}
			return a.present(ctx, g, p, summaryAlone)
		}),
	}, plan.Pending)
	cmd.Args = func(_ *cobra.Command, args []string) error {
		if len(args) < 2 {
			return usagef("give the ID of a plan or a view, and then the paths that it left out")
		}
		return nil
	}
	return cmd
}

func (a *front) snapshot() *cobra.Command {
	return a.takesPlan(&cobra.Command{
		Use: "snapshot VIEW", Short: "Make a plan of what a running view holds now",
		Long: `Make a plan of what a view holds now. You can approve it while the view's command
goes on, and the next plan then holds only what still differs.

"drawbridge list" shows the running views.`,
		RunE: a.onProject(func(ctx context.Context, g *gate.Gate, args []string) error {
			p, err := view.Snapshot(ctx, g, args[0])
			if err != nil {
				return err
			}
			return a.present(ctx, g, p, summaryAlone)
		}),
	}, plan.Running)
}

func (a *front) rebase() *cobra.Command {
	var opts gate.RebaseOptions
	cmd := &cobra.Command{
		Use: "rebase ID", Short: "Merge your own edits into a plan, as a new plan",
		Long: `A file that you and a plan have both changed is a conflict, and cannot
be approved. Rebase merges the two sides into a new plan, and writes nothing.

Where both changed the same lines, --markers puts both sides in the plan's file.
It cannot be approved until you have resolved them, with "drawbridge edit", with
"drawbridge try --in", or on the review page.`,
		Example: `  drawbridge rebase 3f2a
  drawbridge rebase 3f2a --markers                 then: drawbridge edit
  drawbridge rebase 3f2a --overwrite src/app.ts    take the plan's side`,
		RunE: a.onProject(func(ctx context.Context, g *gate.Gate, args []string) error {
			p, stuck, err := g.Rebase(ctx, args[0], opts)
			if err != nil {
				return err
			}
			if len(stuck) == 0 || !a.interactive() {
				if err := a.present(ctx, g, p, summaryAlone); err != nil || len(stuck) == 0 {
					return err
				}
			}
			for _, note := range stuck {
				say("cannot merge %s", note)
			}
			return fault.New(fault.Conflict, "plan %s still has %s",
				clip.ID(p.ID), human.Count(len(stuck), "conflict")).
				Then("keep your side by approving the other files with --targets, take the plan's with "+
					"`drawbridge rebase %[1]s --overwrite FILE`, or see both with `drawbridge rebase %[1]s --markers`",
					clip.ID(p.ID))
		}),
	}
	cmd.Flags().StringSliceVar(&opts.Overwrite, "overwrite", nil,
		"for these comma-separated `FILES`, propose the plan's version in place of yours")
	cmd.Flags().BoolVar(&opts.Markers, "markers", false, "put conflict markers where the two sides cannot be merged")
	return a.takesPlan(cmd, plan.Pending)
}
