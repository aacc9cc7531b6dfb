package cli

import (
	"context"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"drawbridge/internal/fault"
	"drawbridge/internal/install"
	"drawbridge/internal/text/human"
)

func (a *front) install() *cobra.Command {
	return a.installer(&cobra.Command{
		Use: "install", Short: "Add Drawbridge's tools to your coding clients",
		Long: `Add the server and the skill to the coding clients that are found: for you, or
with --project for that project alone. It shows the changes and asks first. In a
client's file, nothing but the drawbridge entry is touched.`,
		Example: `  drawbridge install
  drawbridge install --client codex,zed --dry-run
  drawbridge install --project .`,
	}, install.PlanInstall, "Found no coding client. Name one with --client: "+strings.Join(install.Clients(), ", "),
		"Restart the clients to load it. `drawbridge doctor` checks that each server answers.")
}

func (a *front) uninstall() *cobra.Command {
	return a.installer(&cobra.Command{
		Use: "uninstall", Short: "Remove Drawbridge from your coding clients",
		Long: `Take out what install put in, and restore what it replaced: for you, or with
--project for that project. An entry that you added, or a skill that you edited,
is left alone.`,
	}, install.PlanUninstall, "Nothing is installed here. For a project's own settings, give --project.",
		"Restart the clients to unload it.")
}

// installer gives install and uninstall their flags and their course.
func (a *front) installer(
	cmd *cobra.Command, makePlan func(install.Options) (*install.Plan, error), ifEmpty, afterwards string,
) *cobra.Command {
	var o install.Options
	var dryRun, yes bool
	cmd.Args = func(_ *cobra.Command, args []string) error {
		if len(args) > 0 {
			return usagef("%s takes no arguments; name a client with --client, or a folder with --project", cmd.Name())
		}
		return nil
	}
	cmd.Flags().StringSliceVar(&o.Clients, "client", nil,
		"only the clients in `LIST`: "+strings.Join(install.Clients(), ", "))
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "show the changes, and stop")
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "do not ask")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if err := install.CheckClients(o.Clients); err != nil {
			return usageError{err}
		}
		// An empty variable in a script must not widen the command to everything.
		o.Project = a.project
		if cmd.Flags().Changed("project") && o.Project == "" {
			return usagef("--project is empty; name a folder, or leave it out")
		}
		if cmd.Flags().Changed("client") && len(o.Clients) == 0 {
			return usagef("--client is empty; name some, or leave it out")
		}
		plan, err := makePlan(o)
		if err != nil {
			return err
		}
		if !a.json {
			if err := plan.Show(os.Stdout, colour(os.Stdout)); err != nil {
				return err
			}
		}
		proceed := !dryRun
		if proceed && !yes && plan.Pending() > 0 {
			proceed, err = a.agreeTo(cmd.Context(), plan)
		}
		if proceed {
			err = plan.Apply(cmd.Context())
		}
		if a.json {
			if err := printJSON(plan); err != nil {
				return err
			}
		}
		if err != nil {
			return err
		}
		switch written := plan.Written(); {
		case len(plan.Changes) == 0:
			say("%s", ifEmpty)
		case written > 0:
			say("Changed %s. %s", human.Count(written, "file"), afterwards)
		case plan.Pending() > 0 || plan.Err() != nil:
			say("Nothing was written.")
		default:
			say("Nothing to change.")
		}
		if cmd.Name() == "install" && proceed && !yes && a.interactive() && plan.Err() == nil {
			return offerGuard(cmd.Context())
		}
		return plan.Err()
	}
	return cmd
}

func (a *front) agreeTo(ctx context.Context, plan *install.Plan) (bool, error) {
	c, ok := openConsole()
	if !ok {
		return false, fault.New(fault.ApprovalRequired, "there is no terminal to ask on, so nothing was written").
			Then("pass --yes to make these changes")
	}
	defer c.close()
	if a.json || !isTerminal(os.Stdout) {
		if err := plan.Show(c.out, colour(c.out)); err != nil {
			return false, err
		}
	}
	return c.confirm(ctx, "\nChange "+human.Count(plan.Pending(), "file")+"?")
}
