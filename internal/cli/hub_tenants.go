package cli

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"drawbridge/internal/app"
	"drawbridge/internal/fault"
	"drawbridge/internal/hub"
	"drawbridge/internal/hub/account"
	"drawbridge/internal/hub/tenancy"
	"drawbridge/internal/text/human"
)

// A register is a hub's tenants and accounts, for its operator.
type register struct {
	*front
	tenants  *tenancy.Service
	accounts *account.Directory
}

func (a *front) hubTenants() *cobra.Command {
	var yes bool
	list := a.onRegister(register.list)
	cmd := &cobra.Command{
		Use: "tenants", Short: "List, transfer and remove a hub's tenants", Args: noArgs, RunE: list,
		Long: "List, transfer and remove a hub's tenants, whether it runs or not.",
		Example: `  drawbridge hub tenants
  drawbridge hub tenants transfer t-k3v7q2-m5x6c4b2na ada`,
	}
	remove := &cobra.Command{
		Use: "remove TENANT", Short: "Destroy a tenant and all its data", Args: exactly("a tenant's ID"),
		RunE: a.onRegister(func(r register, ctx context.Context, args []string) error { return r.remove(ctx, args[0], yes) }),
	}
	addYesFlag(remove, &yes)
	cmd.AddCommand(
		&cobra.Command{Use: "list", Short: "List the tenants, with their owners", Args: noArgs, RunE: list},
		&cobra.Command{
			Use: "transfer TENANT ACCOUNT", Short: "Give a tenant to an account, which also claims it",
			Args: exactly("a tenant's ID", "an account's name"), RunE: a.onRegister(register.transfer),
		},
		remove,
	)
	return cmd
}

func exactly(wanted ...string) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		if len(args) != len(wanted) {
			return usagef("give %s", strings.Join(wanted, " and "))
		}
		return nil
	}
}

func (a *front) onRegister(run func(register, context.Context, []string) error) func(*cobra.Command, []string) error {
	return onHub(func(ctx context.Context, c hub.Config, args []string) error {
		db, tenants, err := hub.OpenRecords(ctx, c)
		if err != nil {
			return err
		}
		defer db.Close()
		return run(register{a, tenants, account.New(db)}, ctx, args)
	})
}

type tenantEntry struct {
	ID     string `json:"tenant_id"`
	Status string `json:"status"`
	// Owner is an account's name. Orphaned says that it has been removed.
	Owner     string    `json:"owner,omitempty"`
	Orphaned  bool      `json:"owner_removed,omitempty"`
	Resources []string  `json:"resources"`
	Stored    int64     `json:"storage_used_bytes"`
	CreatedAt time.Time `json:"created_at"`
	ExpiresAt time.Time `json:"expires_at,omitzero"`
}

func (r register) entries(ctx context.Context) ([]tenantEntry, error) {
	accounts, accountsErr := r.accounts.List(ctx)
	tenants, err := r.tenants.List(ctx, "")
	if err := cmp.Or(accountsErr, err); err != nil {
		return nil, err
	}
	names := map[string]string{}
	for _, user := range accounts {
		names[user.ID] = user.Name
	}
	entries := []tenantEntry{}
	for _, t := range tenants {
		e := tenantEntry{
			ID: t.ID, Status: t.Status, Owner: names[t.AccountID], CreatedAt: t.CreatedAt,
			ExpiresAt: t.ExpiresAt,
		}
		e.Orphaned = t.AccountID != "" && e.Owner == ""
		if e.Resources, e.Stored, err = r.tenants.Holdings(ctx, t); err != nil {
			return nil, err
		}
		entries = append(entries, e)
	}
	return entries, nil
}

func (r register) list(ctx context.Context, _ []string) error {
	entries, err := r.entries(ctx)
	switch {
	case err != nil:
		return err
	case r.json:
		return printJSON(entries)
	case len(entries) == 0:
		say("This hub has no tenants.")
		return nil
	}
	var rows [][]string
	for _, e := range entries {
		owner, expires := cmp.Or(e.Owner, "-"), "never"
		if e.Orphaned {
			owner = "(removed)"
		}
		if !e.ExpiresAt.IsZero() {
			expires = e.ExpiresAt.Local().Format(time.DateOnly)
		}
		rows = append(rows,
			[]string{e.ID, owner, e.Status, expires, human.Size(e.Stored), cmp.Or(strings.Join(e.Resources, ", "), "-")})
	}
	return printTable("TENANT OWNER STATUS EXPIRES STORED RESOURCES", rows)
}

func (r register) find(ctx context.Context, id string) (tenancy.Tenant, error) {
	tenants, err := r.tenants.List(ctx, "")
	for _, t := range tenants {
		if t.ID == id {
			return t, nil
		}
	}
	missing := fault.New(fault.InvalidInput, "this hub has no tenant %.64q", id).
		Then("`drawbridge hub tenants` lists them")
	return tenancy.Tenant{}, cmp.Or[error](err, missing)
}

func (r register) transfer(ctx context.Context, args []string) error {
	t, err := r.find(ctx, args[0])
	if err != nil {
		return err
	}
	user, err := r.accounts.Find(ctx, args[1])
	if err != nil {
		return err
	}
	if err := r.tenants.Transfer(ctx, t, user.ID); err != nil {
		return err
	} else if r.json {
		return printJSON(map[string]string{"tenant_id": t.ID, "owner": user.Name})
	}
	say("%s now owns %s. Its keys still work; the new owner can replace them on the hub's pages.", user.Name, t.ID)
	return nil
}

func (r register) remove(ctx context.Context, id string, yes bool) error {
	t, err := r.find(ctx, id)
	if err != nil {
		return err
	}
	console, err := askingConsole(ctx, nil,
		app.Consent{Scripted: yes, Act: "removing a tenant", Shortcut: "--yes works"})
	if err != nil {
		return err
	}
	if console != nil {
		defer console.close()
		if agreed, err := console.confirm(ctx, fmt.Sprintf("Destroy %s and all its data?", t.ID)); !agreed {
			say("Nothing was removed.")
			return cmp.Or(err, errReported)
		}
	}
	if err := r.tenants.Delete(ctx, t); err != nil {
		return err
	} else if r.json {
		return printJSON(map[string]string{"tenant_id": t.ID, "status": "removed"})
	}
	say("Removed %s. Its keys no longer work, and the hub destroys its data within a minute of running.", t.ID)
	return nil
}
