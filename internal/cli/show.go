package cli

import (
	"bytes"
	"context"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"drawbridge/internal/gate"
	"drawbridge/internal/gate/plan"
	"drawbridge/internal/review/textview"
	"drawbridge/internal/sandbox/view"
	"drawbridge/internal/secret"
	"drawbridge/internal/text/human"
)

func (a *front) show() *cobra.Command {
	var targets []string
	var stat, patch, tool bool
	cmd := &cobra.Command{
		Use: "show ID", Short: "Show the diff, warnings and conflicts of a plan or a running view",
		Long: `Show the diff, commits, warnings and conflicts of a plan or a running view. A
finished plan keeps its diff for seven days.

Lock files and generated files are folded, unless --targets names them. Secrets
are redacted, except by --patch and --tool, which give the files as they are.`,
		Example: `  drawbridge show 3f2a --stat
  drawbridge show 3f2a --patch | git -C ../other apply`,
		PreRunE: func(*cobra.Command, []string) error {
			if stat && patch || (stat || patch || a.json) && tool {
				return usagef("give only one of --stat, --patch and --tool, and --tool without --json")
			}
			return nil
		},
		RunE: a.onProject(func(ctx context.Context, g *gate.Gate, args []string) error {
			review, err := view.Review(ctx, g, args[0])
			if err != nil {
				return err
			}
			defer review.Close()
			shown, err := review.Select(targets)
			switch {
			case err != nil:
				return err
			case tool:
				return runDiffTool(ctx, g, review, shown)
			case patch:
				return a.showPatch(ctx, g, review, shown)
			case stat:
				return a.showStat(ctx, g, review, shown)
			case !a.json:
				return writeReview(ctx, g, os.Stdout, review, shown, len(targets) == 0)
			}
			var text strings.Builder
			if err := (textview.Printer{W: &text}).Diffs(review, shown); err != nil {
				return err
			}
			return printJSON(struct {
				*gate.Review
				Entries []plan.Entry `json:"changes"`
				Diff    string       `json:"diff"`
			}{review, review.Entries(), strings.TrimPrefix(text.String(), "\n")})
		}),
	}
	cmd.Flags().StringSliceVar(&targets, "targets", nil, "show only these comma-separated `PATHS`, files or folders")
	cmd.Flags().BoolVar(&stat, "stat", false, "list the files and their counts of lines")
	cmd.Flags().BoolVar(&patch, "patch", false, "print a patch for git apply")
	cmd.Flags().BoolVar(&tool, "tool", false, "open private copies in git's difftool")
	return a.takesPlan(cmd, plan.Pending, plan.Approved, plan.Running)
}

func (a *front) showStat(ctx context.Context, g *gate.Gate, review *gate.Review, changes plan.Changes) error {
	if !a.json {
		var text bytes.Buffer
		textview.Printer{W: &text, Colour: colour(os.Stdout)}.Stat(review, changes)
		return page(ctx, g, os.Stdout, text.Bytes())
	}
	type counted struct {
		Path        string `json:"path"`
		RenamedFrom string `json:"renamed_from,omitempty"`
		Added       int    `json:"added"`
		Removed     int    `json:"removed"`
	}
	files := []counted{}
	for _, f := range review.Files(changes) {
		added, removed := review.CountLines(f)
		files = append(files, counted{f.Path.String(), f.From.String(), added, removed})
	}
	return printJSON(map[string]any{"operation_id": review.ID, "files": files})
}

func (a *front) showPatch(ctx context.Context, g *gate.Gate, review *gate.Review, changes plan.Changes) error {
	patch, lost, err := review.Patch(ctx, changes)
	if err != nil {
		return err
	}
	if len(lost) > 0 {
		warn("a patch holds no empty folder, and no mode but 644 and 755, so it is not exact for %s",
			human.Few(lost, 5))
	}
	switch {
	case a.json:
		return printJSON(map[string]string{"operation_id": review.ID, "patch": string(patch)})
	case isTerminal(os.Stdout):
		var text bytes.Buffer
		_ = writeVisible(&text, secret.Redact(string(patch))) // a buffer takes all
		return page(ctx, g, os.Stdout, text.Bytes())
	}
	_, err = os.Stdout.Write(patch)
	return err
}
