package cli

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"drawbridge/internal/delegate"
	"drawbridge/internal/fault"
	"drawbridge/internal/gate"
	"drawbridge/internal/gate/plan"
	"drawbridge/internal/sandbox"
	"drawbridge/internal/sandbox/jail"
	"drawbridge/internal/sandbox/view"
	"drawbridge/internal/secret"
	"drawbridge/internal/sys/paths"
	"drawbridge/internal/text/clip"
	"drawbridge/internal/text/human"
	"drawbridge/internal/turn"
)

func addIsolationFlag(cmd *cobra.Command, to *string) {
	cmd.Flags().StringVar(to, "isolation", string(sandbox.Auto),
		"the sandbox's `MODE`: auto (an overlay, or else a copy), copy, or off (the real project, with no gate)")
}

func addPurposeFlags(cmd *cobra.Command, p *plan.Purpose) {
	cmd.Flags().StringVar(&p.Feature, "feature", "", "bind the plan to the approved spec of the feature with this `ID`")
	cmd.Flags().StringVar(&p.Reference, "reference", "", "with --feature: the `NAME` of the approved ref that it follows, or none, or not-applicable if nothing visual changes")
}

func (a *front) try() *cobra.Command {
	var opts turn.Options
	var guard guardFlags
	cmd := &cobra.Command{
		Use:   "try [flags] -- COMMAND [ARGUMENT...]",
		Short: "Run a command on a private view of the project, and review what it changed",
		Long: `Run a command on a private view of the project. What it changes there becomes a
plan, and reaches the project only when you approve it.

On a terminal, try ends by showing the diff and asking. Without one, or with
--json, it leaves the plan pending and prints it as JSON; the command's own
output then goes to standard error.

If --in names a view whose command is still running, the new command joins it,
with the same confinement, and its changes go in that view's plan.`,
		Example: `  drawbridge try -- gofmt -w .
  drawbridge try --check "make test" -- go get -u    test the plan before you are asked
  drawbridge try --guard -- claude                   a whole interactive session
  drawbridge try --in 3f2a -- go test ./...          test a pending plan
  drawbridge try --guard --in 3f2a -- npm run dev    preview it
  drawbridge try --in 9c1e -- bash                   a second shell in a running view`,
		Args: func(_ *cobra.Command, args []string) (err error) {
			if len(args) == 0 {
				return usagef("name the command to run, as in `drawbridge try -- gofmt -w .`")
			}
			if opts.Guard, err = guard.guard(); err != nil {
				return err
			}
			_, err = sandbox.ParseIsolation(string(opts.Isolation))
			return err
		},
		RunE: func(cmd *cobra.Command, argv []string) error {
			return a.onProject(func(ctx context.Context, g *gate.Gate, _ []string) error {
				return a.runTry(ctx, g, opts, argv)
			})(cmd, []string{opts.In})
		},
	}
	cmd.Flags().SetInterspersed(false)
	cmd.Flags().StringVar(&opts.In, "in", "", "start from the pending plan or the view with this `ID`")
	cmd.Flags().StringArrayVar(&opts.Writable, "writable", nil,
		"keep the command's writes to `PATH`, which is outside the project (repeatable)")
	cmd.Flags().BoolVar(&opts.ReadOnly, "read-only", false, "let the command change nothing in the project")
	guard.add(cmd)
	addCheckFlags(cmd, &opts.Checks)
	addPurposeFlags(cmd, &opts.Purpose)
	addIsolationFlag(cmd, (*string)(&opts.Isolation))
	return cmd
}

type tryResult struct {
	planSummary
	sandbox.Report
	ViewID   string      `json:"view_id,omitempty"`
	ExitCode int         `json:"exit_code"`
	Behind   view.Behind `json:"left_behind"`
	// Joined says that the view is still running, so that no plan was made.
	Joined bool `json:"joined,omitempty"`
}

func (a *front) runTry(ctx context.Context, g *gate.Gate, opts turn.Options, argv []string) error {
	opts.Origin = plan.NewOrigin(plan.FromTry, "", commandLine(argv))
	opts.Profile = delegate.ProfileOf(argv[0])
	opts.Files = jail.Files{os.Stdin, os.Stdout, os.Stderr}
	if !a.interactive() {
		opts.Files[1] = os.Stderr
	}
	if program, err := exec.LookPath(argv[0]); err == nil {
		program, _ = filepath.Abs(program) // as far as it can be found
		opts.Readable = append(opts.Readable, program)
	}
	cwd, _ := os.Getwd() // without one, the command runs in the project
	command := sandbox.Command{Argv: argv, Dir: paths.Real(cwd), Interruptible: true}
	if opts.In != "" {
		if err := a.join(ctx, g, opts, command); !errors.Is(err, view.ErrNotRunning) {
			return err
		}
	}
	// An agent's own screen would be torn by what is said over it.
	if opts.Profile.Model == nil || !a.interactive() {
		opts.Watch = (&herald{overCommand: true}).tell
	}
	opts.Checks.Watch = new(checkWatcher).tell
	opts.Interruptible = true
	var status int
	r, err := turn.Take(ctx, g, opts, func(stage *turn.Stage) (failure string, err error) {
		announce(stage.Report, opts.Isolation)
		if stage.View != nil && stage.View.Merged != "" {
			say("drawbridge: your HEAD has moved, so the plan was merged with it, and is now %s",
				clip.ID(stage.View.Merged))
		}
		status, err = stage.Run(ctx, command)
		if stage.Overrun != "" {
			warn("the command %s; the limits are in %s", stage.Overrun, g.Workspace.Home().ConfigPath())
		} else if status != 0 && stage.FailureTip() != "" {
			hint("%s", stage.FailureTip())
		}
		return turn.Failure(status), err
	})
	if err != nil {
		return err
	}
	announcePlan(g, r.Plan)
	if r.Isolation != sandbox.Off || !a.interactive() {
		err = a.present(context.WithoutCancel(ctx), g, r.Plan, func(s planSummary) any {
			if r.Isolation == sandbox.Off {
				s.Changes = r.Changes // written already, and so in no plan
			}
			return tryResult{s, r.Report, r.ViewID, status, r.Behind, false}
		})
	}
	return errors.Join(err, errExited(argv[0], status, r.Report))
}

// errExited names what the guard denied, since few programs show why a connection failed.
func errExited(program string, status int, r sandbox.Report) error {
	if status == 0 {
		return nil
	}
	err := fault.New(fault.Unavailable, "%s %s", program, turn.Failure(status))
	denied := r.Network.Denied()
	if len(denied) == 0 {
		return err
	}
	var others []string
	for _, c := range denied[1:] {
		others = append(others, c.String())
	}
	if others == nil {
		return err.Then("%s", denied[0].Explain())
	}
	return err.Then("%s; it also denied %s", denied[0].Explain(), human.Few(others, 5))
}

func (a *front) join(ctx context.Context, g *gate.Gate, opts turn.Options, c sandbox.Command) error {
	r, err := turn.Join(ctx, g, opts, c)
	if err != nil {
		return err
	}
	if a.interactive() {
		hint("the view is still running; `drawbridge snapshot %s` makes a plan of what it holds now", clip.ID(r.ViewID))
	} else {
		summary := planSummary{Changes: []plan.Entry{}}
		err = printJSON(tryResult{planSummary: summary, Report: r.Report, ViewID: r.ViewID, ExitCode: r.Status, Joined: true})
	}
	return errors.Join(err, errExited(c.Argv[0], r.Status, r.Report))
}

// announce tells the person, before a command starts, if it is less confined
// than they would expect.
func announce(r sandbox.Report, asked sandbox.Isolation) {
	switch {
	case !r.Enforced:
		warn("%s", r.Why)
	case r.Isolation == sandbox.Copy && asked != sandbox.Copy:
		say("drawbridge: working on a copy: %s", r.Why)
	}
	if r.Network.Mode.IsGuarded() {
		say("drawbridge: the network is %s; limits: %s", r.Network.Mode, r.Limits)
	}
}

func commandLine(argv []string) string {
	words := slices.Clone(secret.RedactArgs(argv))
	for i, word := range words {
		if word == "" || strings.ContainsAny(word, " \t\n\"'") {
			words[i] = strconv.Quote(word)
		}
	}
	return strings.Join(words, " ")
}
