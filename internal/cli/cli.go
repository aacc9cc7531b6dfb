// Package cli is Drawbridge's command-line front. Each command parses its
// flags, calls a domain function and renders the result; ui.go gives them one
// voice.
package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"drawbridge/internal/app"
	"drawbridge/internal/fault"
	"drawbridge/internal/gate"
	"drawbridge/internal/gate/plan"
	"drawbridge/internal/mcpserver"
	"drawbridge/internal/sys/version"
	"drawbridge/internal/text/clip"
)

// The exit statuses.
const (
	exitOK      = 0
	exitFailure = 1
	exitUsage   = 2
)

// A front holds the flags that every command has.
type front struct {
	project string
	json    bool
	running bool // whether the arguments were accepted
	// asBridge says that the command is below `agent`.
	asBridge bool
}

// A usageError is a mistake in the command line.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// errReported is a failure that has already been explained.
var errReported = errors.New("failed")

// Main runs a command line and returns its exit status.
func Main(args []string) int {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	a := new(front)
	root := a.rootFor(args)
	root.SetArgs(args)
	cmd, err := root.ExecuteContextC(ctx)
	_, wrongUsage := errors.AsType[usageError](err)
	switch {
	case err == nil:
		return exitOK
	case wrongUsage || !a.running:
		printError(err)
		hint("see `%s --help`", strings.TrimSuffix(cmd.CommandPath(), " help"))
		return exitUsage
	case !errors.Is(err, errReported):
		printError(err)
	}
	return exitFailure
}

// rootFor spares a server, which every client starts and keeps, the making of
// a hundred commands that it will never run.
func (a *front) rootFor(args []string) *cobra.Command {
	if len(args) == 0 || args[0] != "mcp" {
		return a.root()
	}
	root := a.bareRoot()
	root.CompletionOptions.DisableDefaultCmd = true
	root.AddCommand(a.mcp())
	return root
}

func (a *front) bareRoot() *cobra.Command {
	cobra.EnableCommandSorting = false
	root := &cobra.Command{
		Use:   "drawbridge",
		Short: "Let any coding agent work unattended. Nothing reaches your project until you approve that exact diff.",
		Long: `Let any coding agent work unattended. Nothing reaches your project until you approve that exact diff.

An agent or a command works on a view, a private version of your project. What it
changes there becomes a plan, which you read and then approve or deny.`,
		Version: version.Number, SilenceErrors: true, SilenceUsage: true,
		PersistentPreRun: func(cmd *cobra.Command, _ []string) {
			a.running = true
			a.asBridge = cmd.HasParent() && cmd.Parent().Name() == "agent"
		},
	}
	root.PersistentFlags().StringVar(&a.project, "project", "",
		"work on the project in `DIR` (default: $"+mcpserver.ProjectEnv+", else the working directory)")
	root.PersistentFlags().BoolVar(&a.json, "json", false, "print the result as JSON")
	return root
}

func (a *front) root() *cobra.Command {
	root := a.bareRoot()
	for _, group := range []struct {
		title    string
		commands []*cobra.Command
	}{
		{"Start here:", []*cobra.Command{a.run(), a.try(), a.guard(), a.review(), a.approve()}},
		{"Follow an agent's work:", []*cobra.Command{a.resume(), a.revise(), a.runs(), a.compare(), a.cancel()}},
		{"Work with plans:", []*cobra.Command{
			a.list(), a.show(), a.check(), a.deny(), a.branch(), a.edit(), a.snapshot(), a.include(), a.rebase(),
			a.undo(), a.audit(),
		}},
		{"Take a feature from brief to release:", []*cobra.Command{a.spec(), a.ux(), a.ref(), a.design(), a.qa(), a.bind()}},
		{"Give your app a backend:", []*cobra.Command{a.tenant(), a.login(), a.logout(), a.hub()}},
		{"Connect coding clients:", []*cobra.Command{a.install(), a.uninstall(), a.mcp(), a.inspect(), a.pack(), a.agent()}},
		{"Look after Drawbridge:", []*cobra.Command{a.doctor(), a.gc(), a.version()}},
	} {
		root.AddGroup(&cobra.Group{ID: group.title, Title: group.title})
		for _, cmd := range group.commands {
			cmd.GroupID = group.title
			cmd.SuggestFor = guesses(cmd.Name())
			root.AddCommand(cmd)
		}
	}
	root.SetHelpCommand(help())
	root.InitDefaultCompletionCmd()
	refuseUnknownCommands(root)
	return root
}

func (a *front) version() *cobra.Command {
	return &cobra.Command{
		Use: "version", Short: "Print the version", Args: noArgs,
		RunE: func(*cobra.Command, []string) error {
			if a.json {
				return printJSON(struct {
					Version string `json:"version"`
				}{version.Number})
			}
			fmt.Println("drawbridge version", version.Number)
			return nil
		},
	}
}

// namedProject is the folder that the person chose, or "" for the working directory.
func (a *front) namedProject() string { return cmp.Or(a.project, os.Getenv(mcpserver.ProjectEnv)) }

// open opens the project. Unless --project names one, a whole ID among ids leads to its own.
func (a *front) open(ids ...string) (*gate.Gate, error) {
	g, err := app.Open(cmp.Or(a.namedProject(), "."))
	if len(ids) > 0 && a.project == "" {
		g, err = preferOwner(ids[0], g, err)
	}
	if err == nil {
		g.OnRecovery = func(e plan.Execution) { warn("recovered an interrupted write: %s", e.Summary()) }
	}
	return g, err
}

// preferOwner returns the project of a whole ID, if that is another than the one that was opened, or failed to.
func preferOwner(id string, here *gate.Gate, failure error) (*gate.Gate, error) {
	owner, err := app.OpenOwner(id)
	switch {
	case owner == nil && err == nil:
		return here, failure
	case here != nil && owner != nil && owner.Workspace.Top() == here.Workspace.Top():
		return here, owner.Close()
	case here != nil:
		here.Close()
	}
	if owner != nil {
		say("drawbridge: %s is in %s", clip.ID(id), owner.Workspace.Top())
	}
	return owner, err
}

// uninterrupted runs something that may write to the project. Ctrl-C can stop its
// wait for the lock, but a write that has begun goes on to its end.
func uninterrupted(ctx context.Context, write func(context.Context) error) error {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt)
	defer stop()
	err := write(ctx)
	switch {
	case ctx.Err() == nil:
	case errors.Is(err, context.Canceled):
		return fault.New(fault.Cancelled, "interrupted before anything was written").
			Then("run it again when you are ready")
	default:
		warn("the interrupt came during a write, which went on so that nothing is left half done")
	}
	return err
}

// onProject makes a command's body of a function that needs the project's gate.
func (a *front) onProject(
	run func(ctx context.Context, g *gate.Gate, args []string) error,
) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		g, err := a.open(args...)
		if err != nil {
			return err
		}
		defer g.Close()
		if err := uninterrupted(cmd.Context(), g.Recover); err != nil {
			return err
		}
		for _, t := range g.TraceTroubles(cmd.Context(), false) {
			warn("%s", t.Problem.Message)
			hint("%s", t.Problem.Next)
		}
		return run(cmd.Context(), g, args)
	}
}
