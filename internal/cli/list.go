package cli

import (
	"context"
	"errors"
	"strconv"

	"github.com/spf13/cobra"

	"drawbridge/internal/app"
	"drawbridge/internal/gate"
	"drawbridge/internal/gate/plan"
	"drawbridge/internal/sandbox/view"
	"drawbridge/internal/text/clip"
	"drawbridge/internal/text/human"
	"drawbridge/internal/workspace"
)

func (a *front) list() *cobra.Command {
	var all bool
	var file string
	cmd := &cobra.Command{
		Use: "list", Short: "List the plans that wait for a decision or a write, and the running views", Args: noArgs,
		RunE: a.onProject(func(ctx context.Context, g *gate.Gate, _ []string) error {
			app.Tidy(ctx, g)
			all = all || file != ""
			records, unreadable := g.List(ctx, all)
			if records == nil {
				return unreadable
			}
			running, err := view.Running(ctx, g)
			records = append(records, running...)
			unreadable = errors.Join(unreadable, err)
			entries := listEntries(g, records, file)
			switch {
			case a.json:
				return errors.Join(printJSON(entries), unreadable)
			case len(entries) == 0 && file != "":
				say("No plan on record has a file with %q in its path.", file)
				return unreadable
			case len(entries) == 0:
				say("No plans are %s in %s.", map[bool]string{false: "waiting", true: "on record"}[all], g.Workspace.Top())
				return unreadable
			}
			var rows [][]string
			for _, e := range entries {
				files := strconv.Itoa(e.Count(e.Changes))
				if len(e.Conflicts) > 0 {
					files += " (" + human.Count(len(e.Conflicts), "conflict") + ")"
				}
				from := clip.Runes(e.Origin.Describe(), 70)
				rows = append(rows, []string{clip.ID(e.ID), string(e.Status), age(e.CreatedAt), files, from})
			}
			err = printTable("ID STATUS AGE FILES FROM", rows)
			if len(running) > 0 {
				hint("for a running view, `drawbridge show ID` gives its diff so far, and `drawbridge snapshot ID` makes a plan of it")
			}
			return errors.Join(err, unreadable)
		}),
	}
	cmd.Flags().BoolVar(&all, "all", false, "include finished plans")
	cmd.Flags().StringVar(&file, "file", "", "search all plans for a file with this `TEXT` in its path")
	return cmd
}

type listEntry struct {
	*plan.Record
	Conflicts []workspace.Conflict `json:"conflicts,omitempty"`
}

func listEntries(g *gate.Gate, records []*plan.Record, file string) []listEntry {
	entries := []listEntry{}
	for _, rec := range records {
		if file != "" && !rec.Changes.Mention(file) {
			continue
		}
		e := listEntry{Record: rec}
		if rec.Open() || rec.Status == plan.Running {
			e.Conflicts, _ = g.ConflictsOf(rec.Plan) // show names what cannot be read
		}
		entries = append(entries, e)
	}
	return entries
}
