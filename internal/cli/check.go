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
	"golang.org/x/term"

	"drawbridge/internal/app"
	"drawbridge/internal/fault"
	"drawbridge/internal/gate"
	"drawbridge/internal/gate/audit"
	"drawbridge/internal/gate/plan"
	"drawbridge/internal/review/textview"
	"drawbridge/internal/text/clip"
	"drawbridge/internal/text/diff"
	"drawbridge/internal/turn"
)

func addCheckFlag(cmd *cobra.Command, o *turn.CheckOptions) {
	cmd.Flags().StringArrayVar(&o.Commands, "check", nil,
		"also run this shell `COMMAND` as a check of the plan (repeatable)")
}

func addCheckFlags(cmd *cobra.Command, o *turn.CheckOptions) {
	addCheckFlag(cmd, o)
	cmd.Flags().BoolVar(&o.None, "no-checks", false, "do not run the plan's checks")
	cmd.MarkFlagsMutuallyExclusive("check", "no-checks")
}

func (a *front) check() *cobra.Command {
	var opts turn.CheckOptions
	var yes bool
	cmd := &cobra.Command{
		Use: "check ID", Short: "Run the tests and other checks on a pending plan",
		Long: `Run a pending plan's checks: those under [checks] in drawbridge.toml, and your own.
Each runs in a throwaway view that holds exactly what approving would write.

A project's checks run under the guard. Where this system cannot enforce that,
you are asked whether to run them without it.

Unless every check passes, the exit status is 1.`,
		Example: `  drawbridge check 3f2a
  drawbridge check 3f2a --check "go vet ./..."`,
		RunE: a.onProject(func(ctx context.Context, g *gate.Gate, args []string) error {
			p, err := runChecks(ctx, g, args[0], opts)
			if err != nil {
				return err
			}
			if opts.Unguarded, err = agreeToUnguarded(ctx, g, p, yes); opts.Unguarded != nil {
				p, err = runChecks(ctx, g, p.ID, opts)
			}
			if p == nil {
				return err
			}
			return errors.Join(a.showChecks(g, p), err)
		}),
	}
	addCheckFlag(cmd, &opts)
	addYesFlag(cmd, &yes)
	return a.takesPlan(cmd, plan.Pending)
}

func runChecks(ctx context.Context, g *gate.Gate, id string, opts turn.CheckOptions) (*plan.Plan, error) {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt)
	defer stop()
	opts.Watch = new(checkWatcher).tell
	return turn.Check(ctx, g, id, opts)
}

// agreeToUnguarded returns the checks that could not have the guard, if the person lets them run without it.
func agreeToUnguarded(ctx context.Context, g *gate.Gate, p *plan.Plan, yes bool) (plan.Checks, error) {
	checks := p.Checks.Unguardable()
	if len(checks) == 0 {
		return nil, nil
	}
	c, err := askingConsole(ctx, g, app.Consent{
		Scripted: yes, Act: "running a project's checks without the guard", Shortcut: "--yes works",
		Refusal: audit.Event{PlanID: p.ID, SourceID: p.SourceID, Channel: string(plan.ByCLI), Subject: "checks"},
	})
	if err != nil {
		return nil, err
	} else if c == nil {
		return checks, nil
	}
	defer c.close()
	fmt.Fprintln(c.out, "This system cannot enforce the guard. These commands come from the project:")
	for _, check := range checks {
		fmt.Fprintln(c.out, "  "+diff.Visible(check.Command))
	}
	if agreed, err := c.confirm(ctx, "Run them without the guard, with your network?"); !agreed {
		return nil, err
	}
	return checks, nil
}

func (a *front) showChecks(g *gate.Gate, p *plan.Plan) error {
	if a.json {
		summary, err := summarise(g, p)
		if err := cmp.Or(err, printJSON(summaryAlone(summary))); err != nil {
			return err
		}
	} else {
		printer := textview.Printer{W: os.Stdout, Colour: colour(os.Stdout)}
		for _, c := range p.Checks {
			printer.Check(c)
		}
	}
	switch id := clip.ID(p.ID); {
	case p.ID == "":
		say("The project has all of that plan already, so there is nothing to check.")
	case len(p.Checks.Failures()) > 0:
		return fault.New(fault.Conflict, "plan %s has failed a check", id).
			Then("`drawbridge revise %s` sends that to its delegate, if it has one", id)
	case p.Checks.Wanting():
		return fault.New(fault.Unavailable, "not all the checks of plan %s were run", id)
	default:
		say("Plan %s has passed its checks: %s", id, p.ApproveCommand())
	}
	return nil
}

// A checkWatcher tells of checks as they run. On a terminal, one line keeps up with the latest output.
type checkWatcher struct {
	told plan.Checks
	// busy is true while that line is on the screen.
	busy bool
}

// clear makes room for something else to be said.
func (w *checkWatcher) clear() {
	if w.busy {
		fmt.Fprint(os.Stderr, "\r\x1b[K")
		w.busy = false
	}
}

func (w *checkWatcher) tell(checks plan.Checks) {
	live := isTerminal(os.Stderr) && os.Getenv("TERM") != "dumb"
	w.clear()
	for _, c := range checks {
		before, told := w.told.Find(c)
		switch {
		case c.Status == plan.CheckRunning && live:
			width, _, _ := term.GetSize(int(os.Stderr.Fd())) // without one, the line is short
			line := fmt.Sprintf("check %s: %s  %s", c.Name, c.Outcome(),
				strings.Join(strings.Fields(c.LastLine()), " "))
			fmt.Fprint(os.Stderr, clip.Runes(diff.Visible(line), max(40, width-1)))
			w.busy = true
		case told && c.Status == before.Status || c.Status == plan.CheckQueued:
		case c.Status == plan.CheckRunning:
			say("check %s: running", c.Name)
		case !live:
			say("check %s: %s", c.Name, c.Outcome())
		}
	}
	w.told = checks
}
