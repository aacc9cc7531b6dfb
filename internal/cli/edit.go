package cli

import (
	"context"
	"os"

	"github.com/spf13/cobra"

	"drawbridge/internal/fault"
	"drawbridge/internal/gate"
	"drawbridge/internal/gate/plan"
	"drawbridge/internal/sandbox/jail"
	"drawbridge/internal/sandbox/view"
	"drawbridge/internal/text/clip"
)

// maxEdited is how many files the editor is given at once.
const maxEdited = 50

func (a *front) edit() *cobra.Command {
	cmd := a.takesPlan(&cobra.Command{
		Use: "edit ID [FILE...]", Short: "Change a plan's files in your editor, as a new plan",
		Long: `Open the plan's version of some files in $EDITOR. What you save becomes a new
plan, which keeps its author and notes your edit. Nothing is written.

Without a FILE, it opens the files that have conflict markers, or else all.`,
		Example: `  drawbridge edit 3f2a src/app.ts`,
		RunE: a.onProject(func(ctx context.Context, g *gate.Gate, args []string) error {
			return a.runEdit(ctx, g, args[0], args[1:])
		}),
	}, plan.Pending)
	cmd.Args = func(_ *cobra.Command, args []string) error {
		if len(args) == 0 {
			return usagef("give the ID of a plan, and then any of its files")
		}
		return nil
	}
	return cmd
}

func (a *front) runEdit(ctx context.Context, g *gate.Gate, id string, names []string) error {
	review, err := view.Review(ctx, g, id)
	if err != nil {
		return err
	}
	defer review.Close()
	if err := view.CheckEdit(g, review.Record); err != nil {
		return err
	}
	files, err := filesToEdit(review, names)
	if err != nil {
		return err
	}
	terminal := jail.Files{os.Stdin, os.Stdout, os.Stderr}
	if !a.interactive() {
		terminal[1] = os.Stderr
	}
	e, err := editFiles(ctx, g, terminal, files)
	if err != nil {
		return err
	}
	p, err := view.Edit(ctx, g, review.ID, e.files)
	if err != nil {
		return e.keep(err)
	}
	e.discard()
	if p.ID == review.ID && a.interactive() {
		say("You changed nothing, so plan %s stays as it is.", clip.ID(p.ID))
		return nil
	}
	return a.present(ctx, g, p, summaryAlone)
}

func filesToEdit(review *gate.Review, names []string) (map[string][]byte, error) {
	if len(names) == 0 {
		names = review.Marked()
	}
	chosen, err := review.Select(names)
	if err != nil {
		return nil, err
	}
	short := clip.ID(review.ID)
	files := map[string][]byte{}
	for _, c := range chosen {
		if text, ok := review.Editable(c); ok {
			files[c.Path.String()] = text
		}
		if len(files) > maxEdited {
			return nil, fault.New(fault.InvalidInput, "that is more than %d files for your editor", maxEdited).
				Then("name some, as in `drawbridge edit %s FILE`", short)
		}
	}
	if len(files) == 0 {
		return nil, fault.New(fault.InvalidInput,
			"there is no text to edit: only a text file that the plan writes can be").
			Then("change the others with `drawbridge try --in %s -- COMMAND`", short)
	}
	return files, nil
}
