package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"drawbridge/internal/gate/plan"
	"drawbridge/internal/sandbox/view"
	"drawbridge/internal/text/clip"
	"drawbridge/internal/text/diff"
)

// takesPlan makes cmd take one plan's ID, which shells complete from the plans
// that have one of the statuses.
func (a *front) takesPlan(cmd *cobra.Command, statuses ...plan.Status) *cobra.Command {
	finished := slices.Contains(statuses, plan.Completed)
	cmd.Args = func(_ *cobra.Command, args []string) error {
		if len(args) == 1 {
			return nil
		}
		list := "drawbridge list"
		if finished {
			list += " --all"
		}
		return usagef("give one ID, or the start of one; `%s` shows them", list)
	}
	cmd.ValidArgsFunction = func(cmd *cobra.Command, args []string, typed string) (ids []cobra.Completion, _ cobra.ShellCompDirective) {
		const directive = cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
		g, err := a.open()
		if err != nil {
			return nil, directive
		}
		defer g.Close()
		records, _ := g.List(cmd.Context(), finished) // a completion has nowhere to report an error
		if slices.Contains(statuses, plan.Running) {
			running, _ := view.Running(cmd.Context(), g)
			records = append(records, running...)
		}
		for _, rec := range slices.Backward(records) {
			if len(args) == 0 && slices.Contains(statuses, rec.Status) && strings.HasPrefix(rec.ID, typed) {
				ids = append(ids, cobra.CompletionWithDesc(clip.ID(rec.ID), diff.Visible(rec.Origin.Describe())))
			}
		}
		return ids, directive
	}
	return cmd
}
