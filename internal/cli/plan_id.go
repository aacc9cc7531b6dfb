package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"drawbridge/internal/gate"
	"drawbridge/internal/text/clip"
	"drawbridge/internal/text/diff"
)

// takesPlan makes cmd take one plan's ID, which shells complete from the plans
// that have one of the statuses.
func (a *app) takesPlan(cmd *cobra.Command, statuses ...gate.Status) *cobra.Command {
	finished := slices.Contains(statuses, gate.Completed)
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
		ops, _ := g.List(cmd.Context(), finished) // a completion has nowhere to report an error
		for _, op := range slices.Backward(ops) {
			if len(args) == 0 && slices.Contains(statuses, op.Status) && strings.HasPrefix(op.ID, typed) {
				ids = append(ids, cobra.CompletionWithDesc(clip.ID(op.ID), diff.Visible(op.Origin.Describe())))
			}
		}
		return ids, directive
	}
	return cmd
}
