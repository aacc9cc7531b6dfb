package cli

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"drawbridge/internal/fault"
	"drawbridge/internal/home"
	"drawbridge/internal/tenant"
)

func (a *front) tenantCreate() *cobra.Command {
	var yes bool
	cmd := &cobra.Command{
		Use: "create", Short: "Give the project a tenant, unless it has one", Args: noArgs,
		Long: `Give the project a tenant, unless it has one, and keep its keys in .cohesivity,
which git ignores. The hub is DRAWBRIDGE_HUB_URL, or hub_url in your config.toml,
or else one that starts on this machine.

It then offers to add guidance to AGENTS.md, CLAUDE.md and README.md, where they
exist, and Drawbridge to your coding clients. It shows the changes and asks first.`,
		RunE: func(cmd *cobra.Command, _ []string) error {
			root, err := a.tenantRoot()
			if err != nil {
				return err
			}
			h, err := home.Find()
			if err != nil {
				return err
			}
			var agreedTo []string
			made, err := tenant.Create(cmd.Context(), h, root, func(s *tenant.Setup) (agreed bool, err error) {
				agreed = yes
				if !yes && !a.json {
					agreed, err = agreeToSetup(cmd.Context(), s)
				}
				if agreed {
					agreedTo = s.Steps()
				}
				return agreed, err
			})
			if err != nil {
				return err
			}
			if a.json {
				err = printJSON(made)
			} else {
				reportCreation(made, agreedTo)
			}
			if agreedTo != nil && made.Setup.Pending != nil {
				return fault.New(fault.PartialMutation, "the tenant is ready, but its setup did not finish").
					Then("put that right, and run this again")
			}
			return err
		},
	}
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "add the guidance and set up the clients without asking")
	return cmd
}

func agreeToSetup(ctx context.Context, s *tenant.Setup) (bool, error) {
	c, ok := openConsole()
	if !ok {
		return false, nil
	}
	defer c.close()
	return c.confirm(ctx, "The tenant is ready. The rest is optional.\n\n"+s.Describe()+"\nMake these changes?")
}

func reportCreation(made tenant.Creation, agreedTo []string) {
	if !isTerminal(os.Stdout) {
		fmt.Println(made.TenantID)
	}
	switch {
	case made.Reused:
		say("The project already has the tenant %s. `drawbridge tenant status` says how it is.", made.TenantID)
	case made.ExpiresAt != "":
		say("Created the tenant %s on %s. Its keys are in .cohesivity.", made.TenantID, made.Hub())
		say("It expires on %s, unless you keep it with `drawbridge tenant claim`.", localTime(made.ExpiresAt))
	default:
		say("Created the tenant %s on %s. It does not expire, and its keys are in .cohesivity.",
			made.TenantID, made.Hub())
	}
	for _, note := range made.Setup.Notes {
		warn("%s", note)
	}
	if made.Setup.Pending != nil {
		say("Not done: %s.", strings.Join(made.Setup.Pending, "; "))
		hint("to finish, run this in a terminal, or add --yes: %s", made.Setup.Command)
	} else if agreedTo != nil {
		say("Done: %s.", strings.Join(agreedTo, "; "))
	}
}
