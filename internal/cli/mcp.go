package cli

import (
	"crypto/rand"
	"log/slog"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"drawbridge/internal/gate/plan"
	"drawbridge/internal/home"
	"drawbridge/internal/mcpserver"
	"drawbridge/internal/sandbox"
	"drawbridge/internal/tenant"
)

// serverFlags are the flags of a command that serves MCP.
type serverFlags struct {
	mcpserver.Options
	approval, isolation string
}

func (f *serverFlags) add(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&f.DottedNames, "dotted-names", false,
		"list tools as project.read, not project_read; calls may use either")
	cmd.Flags().StringVar(&f.approval, "approval", "elicit", "where you decide, by `MODE`: elicit (in the client's form, if it has one) or external (only in approve or review)")
}

func (a *front) mcp() *cobra.Command {
	var f serverFlags
	var guard guardFlags
	cmd := &cobra.Command{
		Use:   "mcp",
		Short: "Run the MCP server that a coding client starts",
		Long: `Run the MCP server that a coding client starts.

The project is --project, else CLAUDE_PROJECT_DIR, else the client's roots, else
the working directory. If that is the home folder, the root or the client's own
folder, each call names the project in project_root.`,
		Args: noArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			var err error
			if f.Isolation, err = sandbox.ParseIsolation(f.isolation); err != nil {
				return usageError{err}
			}
			if f.Guard, err = guard.guard(); err != nil {
				return err
			}
			if f.Guard.Mode.IsGuarded() && f.Isolation == sandbox.Off {
				return usagef("with --isolation off, nothing could enforce the guard")
			}
			return a.serve(cmd, f)
		},
	}
	f.add(cmd)
	guard.add(cmd)
	cmd.Flags().StringSliceVar(&f.Toolsets, "toolsets", nil,
		"serve only the toolsets in `LIST`: "+strings.Join(mcpserver.Toolsets(), ", ")+", or all")
	cmd.Flags().BoolVar(&f.NoProject, "no-project", false,
		"let each call name the project, for clients that start servers elsewhere")
	addIsolationFlag(cmd, &f.isolation)
	return cmd
}

func (a *front) serve(cmd *cobra.Command, f serverFlags) error {
	if err := mcpserver.CheckToolsets(f.Toolsets); err != nil {
		return usageError{err}
	}
	if cmd.Flags().Changed("toolsets") && len(f.Toolsets) == 0 {
		return usagef("--toolsets is empty; name some, or leave it out")
	}
	if f.approval != "elicit" && f.approval != "external" {
		return usagef("--approval is elicit or external, not %q", f.approval)
	}
	if f.NoProject && a.project != "" {
		return usagef("give --project or --no-project, not both")
	}
	if isTerminal(os.Stdin) {
		hint("this command speaks MCP and is meant to be started by a client; Ctrl-D ends it")
	}
	f.Project = a.project
	f.InView = sandbox.Inside()
	if f.InView {
		f.HasBranch = tenant.BranchURL() != ""
		// The person's Drawbridge folder is hidden. The tools that are left keep nothing, so this one is never made.
		if err := os.Setenv(home.Env, filepath.Join(os.TempDir(), "drawbridge-"+rand.Text())); err != nil {
			return err
		}
	}
	f.ExternalApproval = f.approval == "external"
	f.Log = slog.New(slog.NewTextHandler(os.Stderr, nil))
	// A client that interrupts us, or stops reading, must not cut a write short.
	ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGPIPE)
	defer stop()
	return mcpserver.Serve(ctx, os.Stdin, os.Stdout, f.Options)
}

// agent has the commands of the CocoFrame Agent Bridge.
func (a *front) agent() *cobra.Command {
	server := func(use, short string) *cobra.Command {
		f := serverFlags{Options: mcpserver.Options{Toolsets: mcpserver.BridgeToolsets()}}
		cmd := &cobra.Command{
			Use: use, Short: short,
			Args: func(_ *cobra.Command, args []string) error {
				if len(args) > 1 {
					return usagef("give a command or one project folder, not %q", strings.Join(args, " "))
				}
				return nil
			},
			RunE: func(cmd *cobra.Command, args []string) error {
				if len(args) == 1 {
					a.project = args[0]
				}
				return a.serve(cmd, f)
			},
		}
		f.add(cmd)
		return cmd
	}
	cmd := server("agent [PROJECT]", "Accept the commands of the CocoFrame Agent Bridge")
	cmd.Long = `Accept the commands of the CocoFrame Agent Bridge. Without one, serve just the
bridge's toolsets on PROJECT.`
	cmd.AddCommand(server("serve [PROJECT]", "Serve the bridge's toolsets"), a.approve(), a.deny(),
		a.ending(plan.Cancel, "Withdraw a plan"), a.ending(plan.Expire, "Mark a plan as lapsed"))
	return cmd
}
