package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"

	"github.com/spf13/cobra"

	"drawbridge/internal/app"
	"drawbridge/internal/delegate"
	"drawbridge/internal/delegate/agent"
	"drawbridge/internal/fault"
	"drawbridge/internal/gate"
	"drawbridge/internal/gate/plan"
	"drawbridge/internal/sandbox"
	"drawbridge/internal/text/clip"
	"drawbridge/internal/text/diff"
	"drawbridge/internal/text/human"
)

// attend shows a job's progress until it ends, and then its result. Ctrl-C
// cancels the job; any other end of this process leaves it running.
func (a *front) attend(ctx context.Context, g *gate.Gate, id string, asked sandbox.Isolation) error {
	interrupted, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	show := progressPrinter(asked)
	job, err := delegate.Wait(ctx, g, id, interrupted.Done(), show)
	stop()
	if err == nil && !job.Status.Ended() {
		say("Stopping job %s…", clip.ID(id))
		job, err = delegate.Cancel(ctx, g, id)
	}
	if ctx.Err() != nil {
		return fault.New(fault.Cancelled, "job %s is still running", clip.ID(id)).
			Then("follow it with `drawbridge runs %s --wait`", clip.ID(id))
	} else if err != nil {
		return err
	}
	show(job)
	ring()
	if err := a.printJob(job, !a.interactive()); err != nil {
		return err
	}
	if a.interactive() && job.PlanID != "" {
		err = a.offerJobPlan(ctx, g, job)
	}
	if !job.OK {
		return errors.Join(err, fault.New(fault.Unavailable, "the run ended as %s: %s", job.Status, job.Error).
			Then("%s", job.Next))
	}
	return err
}

// progressPrinter returns a function that says what is new in a job.
func progressPrinter(asked sandbox.Isolation) func(*delegate.Job) {
	var announced, queued bool
	var calls int
	var news herald
	var checks checkWatcher
	turns := 1
	return func(job *delegate.Job) {
		checks.clear()
		if job.Isolation != "" && !announced {
			announced = true
			announce(job.Report, asked)
			say("%s is working in job %s", job.CLI, clip.ID(job.ID))
		}
		if job.Status == agent.Queued && job.Seconds > 1 && !queued {
			queued = true
			say("Job %s is %s", clip.ID(job.ID), job.Activity())
		}
		if job.Turns > turns {
			turns = job.Turns
			say("A check failed, so %s takes turn %d", job.CLI, turns)
		}
		for _, call := range job.ToolCalls[max(0, len(job.ToolCalls)-max(0, job.ToolCallCount-calls)):] {
			say("  %s", call.Line())
		}
		calls = max(calls, job.ToolCallCount)
		news.tell(job.Network)
		checks.tell(job.Checks)
	}
}

// offerJobPlan asks about a job's plan, which may be in another project's queue.
func (a *front) offerJobPlan(ctx context.Context, g *gate.Gate, job *delegate.Job) (err error) {
	if job.Project != g.Workspace.Dir() {
		if g, err = app.Open(job.Project); err != nil {
			return err
		}
		defer g.Close()
	}
	fmt.Println()
	return a.offerVerdict(ctx, g, job.PlanID)
}

func (a *front) printJob(job *delegate.Job, asJSON bool) error {
	if asJSON {
		return printJSON(job)
	}
	answer := job.Response
	if job.Structured != nil {
		answer = string(job.Structured)
	}
	answer = strings.TrimSpace(answer)
	if answer != "" {
		say("")
		for line := range strings.Lines(answer) {
			fmt.Println(diff.Visible(strings.TrimRight(line, "\r\n")))
		}
		say("")
	}
	facts := []string{string(job.Status), human.Count(job.ToolCallCount, "tool call"), human.Count(int(job.Usage.Total), "token"), fmt.Sprintf("%.0f s", job.Seconds)}
	if job.Usage.CostUSD > 0 {
		facts = append(facts, fmt.Sprintf("$%.4f", job.Usage.CostUSD))
	}
	if job.Turns > 1 {
		facts = append(facts, human.Count(job.Turns, "turn"))
	}
	if len(job.Checks) > 0 {
		facts = append(facts, "checks "+job.Checks.Word())
	}
	if job.Summary != "" {
		facts = append(facts, job.Summary)
	}
	say("Job %s (%s): %s", clip.ID(job.ID), job.CLI, strings.Join(facts, ", "))
	if usual := job.SkipPermissions && job.Enforced; job.Permissions != "" && !usual {
		say("%s", job.Permissions)
	}
	for _, denial := range job.DeniedHints {
		say("denied: %s", denial)
	}
	for _, note := range job.Notes {
		say("note: %s", note)
	}
	if job.PlanID == "" {
		sayNotes(plan.Notes{Warnings: job.Warnings, LeftOut: job.LeftOut, Network: job.Network}, job.ViewID)
	}
	return nil
}

func (a *front) showJob(g *gate.Gate, id string) error {
	job, err := delegate.Find(g, id)
	if err != nil {
		return err
	}
	return a.describeJob(job)
}

func (a *front) describeJob(job *delegate.Job) error {
	if err := a.printJob(job, a.json || !isTerminal(os.Stdout)); err != nil || a.json || !isTerminal(os.Stdout) {
		return err
	}
	if job.Error != "" {
		say("%s", job.Error)
	}
	say("transcript: %s", job.LogPath)
	if !job.Status.Ended() {
		hint("follow it with `drawbridge runs %[1]s --wait`, or stop it with `drawbridge cancel %[1]s`",
			clip.ID(job.ID))
		return nil
	}
	for _, next := range []string{job.Next, job.Approval} {
		if next != "" {
			hint("%s", next)
		}
	}
	return nil
}

func (a *front) runs() *cobra.Command {
	var wait bool
	var limit int
	cmd := &cobra.Command{
		Use: "runs [JOB]", Short: "List agents' jobs, or show one",
		Long: "List agents' jobs, or show one. JOB is the ID of a job or of a race, or the start of one.",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 1 || wait && len(args) == 0 {
				return usagef("give one job's ID, or the start of one")
			}
			return nil
		},
		RunE: a.onProject(func(ctx context.Context, g *gate.Gate, args []string) error {
			switch race := raceNamed(g, args); {
			case race != nil && wait:
				return a.attendRace(ctx, g, race)
			case race != nil:
				return a.showRace(ctx, g, race)
			case wait:
				return a.attend(ctx, g, args[0], sandbox.Auto)
			case len(args) == 1:
				return a.showJob(g, args[0])
			}
			jobs, unreadable := delegate.Jobs(g, limit)
			if a.json {
				return errors.Join(printJSON(delegate.Entries(jobs)), unreadable)
			} else if len(jobs) == 0 {
				say("No agent has run in %s.", g.Workspace.Top())
				return unreadable
			}
			var rows [][]string
			for _, j := range jobs {
				rows = append(rows, []string{
					clip.ID(j.ID), j.CLI, string(j.Status), age(j.StartedAt), clip.ID(j.PlanID), clip.ID(j.Group),
					clip.Runes(j.Label, 20), clip.Runes(j.Task, 50),
				})
			}
			return errors.Join(printOverview("JOB CLI STATUS AGE PLAN RACE LABEL TASK", rows), unreadable)
		}),
	}
	cmd.Flags().BoolVar(&wait, "wait", false, "follow JOB until it ends")
	cmd.Flags().IntVar(&limit, "limit", 20, "list the latest `N` jobs, and all that are running")
	return cmd
}

// raceNamed returns the race that a command's one argument names, or nil.
func raceNamed(g *gate.Gate, args []string) *delegate.Race {
	if len(args) == 0 {
		return nil
	}
	return delegate.RaceNotJob(g, args[0])
}

func (a *front) cancel() *cobra.Command {
	return &cobra.Command{
		Use: "cancel JOB", Short: "Stop an agent's job, or a race; its edits so far become a plan",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return usagef("give one job's ID, or the start of one; `drawbridge runs` shows them")
			}
			return nil
		},
		RunE: a.onProject(func(ctx context.Context, g *gate.Gate, args []string) error {
			if race := raceNamed(g, args); race != nil {
				_, err := race.Cancel(ctx, g)
				return cmp.Or(err, a.showRace(ctx, g, race))
			}
			job, err := delegate.Cancel(ctx, g, args[0])
			if err != nil {
				return err
			}
			return a.describeJob(job)
		}),
	}
}
