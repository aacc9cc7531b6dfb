package cli

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"drawbridge/internal/backend"
	"drawbridge/internal/tenant"
	"drawbridge/internal/text/diff"
	"drawbridge/internal/text/human"
)

func (a *front) tenant() *cobra.Command {
	cmd := &cobra.Command{
		Use: "tenant", Short: "Give the project a backend, and connect its app", Args: noArgs,
		Long: `Give the project a backend, and connect its app.

A tenant is one project's share of a hub: its resources, and the keys to them.
Unless you name a hub, one starts on this machine; "drawbridge hub stop" ends it.`,
		Example: `  drawbridge tenant create
  drawbridge tenant provision sqlite object-storage
  drawbridge tenant env
  drawbridge tenant deploy          serve the project as a preview
  drawbridge tenant claim           keep it from expiring
  drawbridge tenant promote 3f2a    make a guarded plan's data the real data`,
	}
	cmd.AddCommand(a.tenantCreate(), a.tenantStatus(), a.tenantProvision(), a.tenantEnv(), a.tenantClaim(),
		a.tenantPromote(), a.tenantRestore(), a.tenantDeploy(), a.tenantLogs(), a.tenantOpen())
	return cmd
}

func (a *front) tenantRoot() (string, error) {
	return tenant.Folder(cmp.Or(a.namedProject(), "."))
}

func (a *front) onTenant(run func(ctx context.Context, t *tenant.Tenant) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, _ []string) error {
		root, err := a.tenantRoot()
		if err != nil {
			return err
		}
		t, err := tenant.Open(cmd.Context(), root)
		if err != nil {
			return err
		}
		return run(cmd.Context(), t)
	}
}

func (a *front) tenantStatus() *cobra.Command {
	return &cobra.Command{
		Use: "status", Short: "Show the tenant's lifecycle, resources and usage", Args: noArgs,
		RunE: a.onTenant(func(ctx context.Context, t *tenant.Tenant) error {
			if a.json {
				status, err := t.Status(ctx)
				if err != nil {
					return err
				}
				return printJSON(status)
			}
			state, err := t.State(ctx)
			if err != nil {
				return err
			}
			summary := fmt.Sprintf("%s: %s, %s", t.ID(), state.Summary.Status, state.Summary.Lifecycle)
			if state.Summary.ExpiresAt != "" {
				summary += " until " + localTime(state.Summary.ExpiresAt)
			}
			fmt.Println(diff.Visible(summary))
			for _, notice := range state.Notifications {
				warn("%s", notice.Message)
			}
			if len(state.Resources) == 0 {
				hint("add a resource with `drawbridge tenant provision sqlite`")
				return nil
			}
			var rows [][]string
			for _, r := range state.Resources {
				used := state.Usage[r.Name]
				stored := human.Size(used.Stored)
				if today := used.Today; today != nil {
					stored = fmt.Sprintf("- (%d of %d %s today)", today.Used, today.Limit, today.Unit)
				}
				rows = append(rows, []string{r.Name, r.Status, strconv.FormatInt(used.Requests, 10), stored})
			}
			return printTable("RESOURCE STATUS REQUESTS STORED", rows)
		}),
	}
}

func (a *front) tenantEnv() *cobra.Command {
	var file string
	cmd := &cobra.Command{
		Use: "env", Short: "Write the app's connection settings to a private file that git ignores", Args: noArgs,
		RunE: a.onTenant(func(ctx context.Context, t *tenant.Tenant) error {
			env, err := t.WriteEnv(ctx, file)
			if err != nil {
				return err
			}
			if a.json {
				return printJSON(env)
			}
			say("Set in %s:", env.File)
			fmt.Println(strings.Join(env.Names, "\n"))
			for _, name := range env.Inactive {
				warn("%s is not active, so it got no setting; see `drawbridge tenant status`", name)
			}
			for _, name := range env.Kept {
				warn("%s has a value of yours, which was kept; remove that line to have it set", name)
			}
			return nil
		}),
	}
	cmd.Flags().StringVar(&file, "file", tenant.EnvFile, "write to `NAME`, in the project's root")
	return cmd
}

func (a *front) tenantOpen() *cobra.Command {
	return &cobra.Command{
		Use: "open [RESOURCE]", Short: "Print a link at which you can look at the tenant's data and captured mail",
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 1 && !backend.IsSlug(args[0]) {
				return usagef("%.64q is not a resource's name; `drawbridge tenant status` lists them", args[0])
			}
			return a.onTenant(func(ctx context.Context, t *tenant.Tenant) error {
				link, err := t.Hub().LookURL(ctx)
				if err != nil {
					return err
				}
				link = strings.Join(append([]string{link}, args...), "/data/")
				if a.json {
					return printJSON(map[string]string{"url": link})
				}
				say("For an hour, this link shows the tenant's data to whoever has it:")
				fmt.Println(diff.Visible(link))
				return nil
			})(cmd, nil)
		},
	}
}

func (a *front) tenantClaim() *cobra.Command {
	return &cobra.Command{
		Use: "claim", Short: "Keep the tenant from expiring", Args: noArgs,
		Long: "Print the link at which you claim the tenant. On the embedded hub, a terminal asks you instead.",
		RunE: a.onTenant(func(ctx context.Context, t *tenant.Tenant) error {
			claim, err := t.Claim(ctx)
			if err != nil {
				return err
			}
			if a.json {
				return printJSON(claim)
			}
			if t.Embedded() {
				if terminal, ok := openConsole(); ok {
					defer terminal.close()
					return confirmClaim(ctx, terminal, t, claim)
				}
			}
			say("Open this link to claim %s:", t.ID())
			fmt.Println(claim.ApprovalURL)
			return nil
		}),
	}
}

func confirmClaim(ctx context.Context, terminal *console, t *tenant.Tenant, claim tenant.Claim) error {
	agreed, err := terminal.confirm(ctx, fmt.Sprintf("Claim %s, so that it never expires?", t.ID()))
	if err != nil {
		return err
	}
	if !agreed {
		say("Not claimed.")
		return errReported
	}
	if err := t.Approve(ctx, claim); err != nil {
		return err
	}
	say("Claimed %s.", t.ID())
	return nil
}
