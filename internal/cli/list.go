package cli

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"drawbridge/internal/app"
	"drawbridge/internal/fault"
	"drawbridge/internal/gate"
	"drawbridge/internal/gate/plan"
	"drawbridge/internal/home"
	"drawbridge/internal/sandbox/view"
	"drawbridge/internal/text/clip"
	"drawbridge/internal/text/human"
	"drawbridge/internal/workspace"
)

// A listing gathers the plans that list prints.
type listing struct {
	all, everywhere bool
	file            string

	entries    []listEntry
	unreadable error
}

type listEntry struct {
	*plan.Record
	Conflicts []workspace.Conflict `json:"conflicts,omitempty"`
	// Top is its work tree, in a list of all projects.
	Top string `json:"work_tree,omitempty"`
}

func (a *front) list() *cobra.Command {
	l := listing{entries: []listEntry{}}
	cmd := &cobra.Command{
		Use: "list", Short: "List the waiting plans, and the views in which a command is running", Args: noArgs,
		RunE: func(cmd *cobra.Command, args []string) error {
			h, err := home.Find()
			if err != nil {
				return err
			}
			l.all = l.all || l.file != ""
			if l.everywhere {
				unopened := app.Everywhere(h, func(g *gate.Gate) { l.add(cmd.Context(), g) })
				if unopened != nil {
					warn("%v", unopened)
				}
				return a.printListing(&l, "any project")
			}
			top := ""
			err = a.onProject(func(ctx context.Context, g *gate.Gate, _ []string) error {
				top = g.Workspace.Top()
				app.Tidy(ctx, g)
				l.add(ctx, g)
				return a.printListing(&l, top)
			})(cmd, args)
			if len(l.entries) > 0 || a.json || l.file != "" || err != nil && !fault.Is(err, fault.InvalidWorkspace) {
				return err
			}
			if err != nil {
				printError(err)
				err = errReported
			}
			mentionOthers(cmd.Context(), h, top)
			return err
		},
	}
	cmd.Flags().BoolVar(&l.all, "all", false, "include finished plans")
	cmd.Flags().BoolVar(&l.everywhere, "everywhere", false,
		"list those of all your projects, by IDs that work from any folder")
	cmd.Flags().StringVar(&l.file, "file", "", "search all plans for a file with this `TEXT` in its path")
	return cmd
}

func (l *listing) add(ctx context.Context, g *gate.Gate) {
	records, unreadable := g.List(ctx, l.all)
	running, unseen := view.Running(ctx, g)
	l.unreadable = errors.Join(l.unreadable, unreadable, unseen)
	for _, rec := range slices.Concat(records, running) {
		if l.file != "" && !rec.Changes.Mention(l.file) {
			continue
		}
		e := listEntry{Record: rec}
		if rec.Open() || rec.Status == plan.Running {
			e.Conflicts, _ = g.ConflictsOf(rec.Plan) // show names what cannot be read
		}
		if l.everywhere {
			e.Top = g.Workspace.Top()
		}
		l.entries = append(l.entries, e)
	}
}

func (a *front) printListing(l *listing, where string) error {
	switch {
	case len(l.entries) == 0 && l.unreadable != nil && !a.json:
		return l.unreadable
	case a.json:
		return errors.Join(printJSON(l.entries), l.unreadable)
	case len(l.entries) == 0 && l.file != "":
		say("No plan on record has a file with %q in its path.", l.file)
		return nil
	case len(l.entries) == 0:
		say("No plans are %s in %s.", map[bool]string{false: "waiting", true: "on record"}[l.all], where)
		return nil
	}
	heading := "ID STATUS AGE FILES FROM"
	checked := slices.ContainsFunc(l.entries, func(e listEntry) bool { return len(e.Checks) > 0 })
	if checked {
		heading = "ID CHECKS STATUS AGE FILES FROM"
	}
	if l.everywhere {
		heading = "PROJECT " + heading
	}
	var rows [][]string
	for _, e := range l.entries {
		row := []string{clip.ID(e.ID)}
		if l.everywhere {
			row = []string{e.Top, e.ID}
		}
		if checked {
			row = append(row, cmp.Or(e.Checks.Word(), "-"))
		}
		files := strconv.Itoa(e.Count(e.Changes))
		if len(e.Database) > 0 {
			files += " + data"
		}
		if len(e.Conflicts) > 0 {
			files += " (" + human.Count(len(e.Conflicts), "conflict") + ")"
		}
		rows = append(rows, append(row, string(e.Status), age(e.CreatedAt), files, clip.Runes(e.Origin.Describe(), 70)))
	}
	err := printOverview(heading, rows)
	if slices.ContainsFunc(l.entries, func(e listEntry) bool { return e.Status == plan.Running }) {
		hint("for a running view, `drawbridge show ID` gives its diff so far, " +
			"and `drawbridge snapshot ID` makes a plan of it")
	}
	return errors.Join(err, l.unreadable)
}

func mentionOthers(ctx context.Context, h *home.Home, top string) {
	if plans, tops := app.WaitingElsewhere(ctx, h, top); plans > 0 {
		hint("there %s %s waiting in %s; `drawbridge list --everywhere` shows all",
			map[bool]string{true: "is", false: "are"}[plans == 1], human.Count(plans, "plan"), human.Few(tops, 3))
	}
}
