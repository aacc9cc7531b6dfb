package cli

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"drawbridge/internal/delegate"
	"drawbridge/internal/delegate/agent"
	"drawbridge/internal/fault"
	"drawbridge/internal/gate"
	"drawbridge/internal/gate/plan"
	"drawbridge/internal/network"
	"drawbridge/internal/review/textview"
	"drawbridge/internal/text/clip"
	"drawbridge/internal/text/human"
)

// attendRace is [front.attend] for a race.
func (a *front) attendRace(ctx context.Context, g *gate.Gate, race *delegate.Race) error {
	interrupted, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	say("Race %s has begun.", clip.ID(race.ID))
	show := racePrinter(race)
	jobs, err := race.Wait(ctx, g, interrupted.Done(), show)
	stop()
	if err == nil && !delegate.Ended(jobs) {
		say("Stopping race %s…", clip.ID(race.ID))
		jobs, err = race.Cancel(ctx, g)
	}
	if ctx.Err() != nil {
		return fault.New(fault.Cancelled, "race %s is still running", clip.ID(race.ID)).
			Then("follow it with `drawbridge runs %s --wait`", clip.ID(race.ID))
	} else if err != nil {
		return err
	}
	show(jobs)
	ring()
	if err := a.showRace(ctx, g, race); err != nil || delegate.AnyOK(jobs) {
		return err
	}
	return fault.New(fault.Unavailable, "no agent of the race ended as success").
		Then("`drawbridge runs JOB` says what went wrong with each")
}

// racePrinter returns a function that says what is new in each racer's job.
func racePrinter(race *delegate.Race) func([]*delegate.Job) {
	said := make([]string, len(race.Racers))
	return func(jobs []*delegate.Job) {
		for i, job := range jobs {
			news := ""
			switch {
			case job.Status.Ended():
				news = strings.TrimSuffix("ended as "+string(job.Status)+job.Checks.Aside()+": "+job.Error, ": ")
			case job.Checks.Unfinished():
				news = "its checks are running"
			case len(job.ToolCalls) > 0:
				news = job.ToolCalls[len(job.ToolCalls)-1].Line()
			case job.Status == agent.Queued && job.Seconds > 1:
				news = job.Activity()
			}
			if news != "" && news != said[i] {
				said[i] = news
				say("  %s: %s", race.Racers[i].Name, news)
			}
		}
	}
}

// showRace prints a race's jobs for a program, or its table for a person.
func (a *front) showRace(ctx context.Context, g *gate.Gate, race *delegate.Race) error {
	if a.json || !isTerminal(os.Stdout) {
		return printJSON(delegate.Runs{Group: race.ID, Jobs: race.Jobs(g)})
	}
	standings, err := race.Standings(ctx, g)
	if err != nil {
		return err
	}
	return printStandings(race, standings)
}

func printStandings(race *delegate.Race, standings []delegate.Standing) error {
	say("")
	say("Race %s: %s", clip.ID(race.ID), race.Task)
	var rows [][]string
	var pending []string
	for _, s := range standings {
		row := []string{s.Name, string(s.Status), "", "", "", fmt.Sprintf("%.0f s", s.Seconds), s.Usage.Cost(), ""}
		if s.PlanID != "" {
			row[2] = s.Checks.Word()
			row[3] = clip.ID(s.PlanID) + " " + string(s.PlanStatus)
			row[4] = fmt.Sprintf("%s +%d -%d", human.Count(s.Files, "file"), s.Added, s.Removed)
			if len(s.Data) > 0 {
				row[4] += ", and data"
			}
		}
		row[7] = human.Few(s.Hosts(), 2)
		if s.Network.Mode == network.Open {
			row[7] = "any (open)"
		}
		for i := range row {
			row[i] = cmp.Or(row[i], "-")
		}
		rows = append(rows, row)
		if s.PlanStatus == plan.Pending {
			pending = append(pending, s.Name)
		}
	}
	err := printTable("AGENT STATUS CHECKS PLAN DIFF TIME COST HOSTS", rows)
	if len(pending) > 1 {
		hint("`drawbridge compare %s %s %s` shows how two differ", clip.ID(race.ID), pending[0], pending[1])
	}
	if len(pending) > 0 && race.Winner == "" {
		hint("`drawbridge approve PLAN` sets the others aside, and `drawbridge revise PLAN NOTE` sends one back")
	}
	return err
}

func (a *front) compare() *cobra.Command {
	return &cobra.Command{
		Use: "compare [GROUP] [AGENT AGENT]", Short: "Compare the agents of a race, or show how two of their plans differ",
		Long: `Compare the agents of a race: their status, checks, diff, time, cost and the
hosts that they contacted. GROUP is the race's ID; without it, the latest race.

To see a diff between two of the plans, name their agents as the table does, or
give their IDs.`,
		Example: `  drawbridge compare 7b1d
  drawbridge compare 7b1d claude codex`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 3 {
				return usagef("give a race's ID, and at most two of its agents")
			}
			return nil
		},
		RunE: a.onProject(func(ctx context.Context, g *gate.Gate, args []string) error {
			if len(args)%2 == 0 {
				args = slices.Insert(args, 0, "")
			}
			race, err := delegate.FindRace(g, args[0])
			if err != nil {
				return err
			}
			standings, err := race.Standings(ctx, g)
			switch {
			case err != nil:
				return err
			case len(args) == 3:
				return a.showDifference(ctx, g, standings, args[1], args[2])
			case a.json:
				return printJSON(map[string]any{
					"group_id": race.ID, "task": race.Task, "winner": race.Winner, "runs": standings,
				})
			}
			return printStandings(race, standings)
		}),
	}
}

func (a *front) showDifference(
	ctx context.Context, g *gate.Gate, standings []delegate.Standing, from, to string,
) error {
	var reviews [2]*gate.Review
	for i, name := range []string{from, to} {
		id, err := delegate.PlanOf(standings, name)
		if err != nil {
			return err
		}
		if reviews[i], err = g.Review(ctx, id); err != nil {
			return err
		}
		defer reviews[i].Close()
	}
	difference := reviews[1].Against(reviews[0])
	var text bytes.Buffer
	printer := textview.Printer{W: &text, Colour: colour(os.Stdout) && !a.json}
	if err := printer.Diffs(difference, difference.Changes); err != nil {
		return err
	}
	if a.json {
		return printJSON(map[string]any{
			"from": reviews[0].ID, "to": reviews[1].ID, "changes": difference.Entries(),
			"diff": strings.TrimPrefix(text.String(), "\n"),
		})
	}
	if len(difference.Changes) == 0 {
		say("Both would leave the files the same.")
		return nil
	}
	say("From %s (-) to %s (+):", from, to)
	return page(ctx, g, os.Stdout, text.Bytes())
}
