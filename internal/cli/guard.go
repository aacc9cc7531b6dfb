package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"drawbridge/internal/app"
	"drawbridge/internal/fault"
	"drawbridge/internal/gate/policy"
	"drawbridge/internal/home"
	"drawbridge/internal/network"
	"drawbridge/internal/sandbox"
	"drawbridge/internal/sandbox/registry"
	"drawbridge/internal/text/diff"
)

func (a *front) guard() *cobra.Command {
	cmd := &cobra.Command{
		Use: "guard", Short: "Limit which hosts agents can reach, and hide your keys from them", Args: noArgs,
		Long: `Under the guard, a command or an agent can reach only allowed hosts. It gets no
real API key, and the secrets in your untracked .env files are masked. The agent's
model and your package registries are always allowed.

On its own, "drawbridge guard" shows the setting and the allowed hosts.`,
		Example: `  drawbridge guard on
  drawbridge guard allow docs.example.com '*.example.org' localhost:5432`,
		RunE: onHome(a.showGuard),
	}
	on := &cobra.Command{
		Use: "on", Short: "Put every command and agent under the guard", Args: noArgs,
		RunE: onHome(func(ctx context.Context, h *home.Home) error {
			if err := app.SetGuard(ctx, h, true); err != nil {
				return err
			}
			return a.showGuard(ctx, h)
		}),
	}
	off := a.loosening("off", "Use the guard only where a flag or a project asks for it",
		func() string { return "Turn the guard off, so that commands can send anything anywhere?" },
		func(ctx context.Context, h *home.Home) error { return app.SetGuard(ctx, h, false) })
	off.Args = noArgs
	var rules ruleList
	allow := a.loosening("allow HOST[:PORT]...", "Let guarded commands reach more hosts, in running views too",
		func() string { return "Let guarded commands send anything to " + rules.String() + "?" },
		func(ctx context.Context, h *home.Home) error { return app.AllowHosts(ctx, h, rules...) })
	allow.Args = func(cmd *cobra.Command, args []string) error {
		for _, arg := range args {
			if err := rules.Set(arg); err != nil {
				return err
			}
		}
		return argsAsInUse(cmd, args)
	}
	cmd.AddCommand(on, off, allow)
	return cmd
}

// onHome makes a command's body of a function that needs no project.
func onHome(run func(context.Context, *home.Home) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, _ []string) error {
		if sandbox.Inside() {
			return fault.New(fault.AccessDenied, "the guard cannot be seen or changed from inside a view").
				Then("ask the person to run this in a terminal of their own")
		}
		h, err := home.Find()
		if err != nil {
			return err
		}
		return run(cmd.Context(), h)
	}
}

// loosening returns a command that changes the guard only if the person agrees.
func (a *front) loosening(
	use, short string, question func() string, change func(context.Context, *home.Home) error,
) *cobra.Command {
	var yes bool
	cmd := &cobra.Command{Use: use, Short: short}
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "do not ask; needs scripted_approval = true in your config")
	cmd.RunE = onHome(func(ctx context.Context, h *home.Home) error {
		var c *console
		consent := app.Consent{Scripted: yes, Act: "loosening the guard", Shortcut: "--yes works"}
		consent.Reach = func() (found bool) {
			c, found = openConsole()
			return found
		}
		if err := consent.Require(h); err != nil {
			return err
		}
		if c != nil {
			defer c.close()
			if agreed, err := c.confirm(ctx, question()); err != nil || !agreed {
				say("Nothing was changed.")
				return err
			}
		}
		if err := change(ctx, h); err != nil {
			return err
		}
		return a.showGuard(ctx, h)
	})
	return cmd
}

type guardStatus struct {
	Guard bool `json:"guard"`
	// ByProject is true if the project in this folder asks for the guard.
	ByProject  bool           `json:"required_by_project"`
	Allow      []network.Rule `json:"allow"`
	Registries []string       `json:"registries"`
	// Obstacle is why this system cannot enforce it.
	Obstacle string `json:"obstacle,omitempty"`
	Config   string `json:"config"`
}

func (a *front) showGuard(ctx context.Context, h *home.Home) error {
	config, err := h.Config()
	if err != nil {
		return err
	}
	s := guardStatus{
		Guard: config.Sandbox.Guard, Allow: append(ruleList{}, config.Sandbox.Allow...), Registries: []string{},
		Config: h.ConfigPath(),
	}
	top := ""
	if g, outside := a.open(); outside == nil {
		defer g.Close()
		rules, err := policy.Load(g.Workspace)
		if err != nil {
			return err
		}
		s.ByProject = rules.Guard
		top = g.Workspace.Top()
	}
	for _, u := range registry.Find(ctx, h, top) {
		s.Registries = append(s.Registries, strings.TrimSuffix(u.Host, ":443"))
	}
	if err := sandbox.CheckGuard(); err != nil {
		s.Obstacle = err.Error()
	}
	if a.json {
		return printJSON(s)
	}
	s.print()
	return nil
}

func (s guardStatus) print() {
	switch {
	case s.Guard:
		fmt.Println("The guard is on.")
	case s.ByProject:
		fmt.Printf("The guard is on in this project, by its %s, and off elsewhere.\n", policy.File)
	default:
		fmt.Println("The guard is off. `drawbridge guard on` turns it on, and --guard does for one view.")
	}
	rules := ruleList(s.Allow)
	for _, row := range [][2]string{
		{"model", "the hosts of the agent that runs"},
		{"registries", strings.Join(s.Registries, ", ")},
		{"your rules", rules.String()},
		{"settings", s.Config},
	} {
		if row[1] == "" {
			row[1] = "none"
		}
		fmt.Printf("  %-15s %s\n", row[0], diff.Visible(row[1]))
	}
	if s.Obstacle != "" {
		warn("guarded commands will be refused here: %s", s.Obstacle)
		hint("`drawbridge doctor` says how to get the guard")
	}
}

// offerGuard asks a person who has just set Drawbridge up, unless the guard is on or cannot be had.
func offerGuard(ctx context.Context) error {
	h, err := home.Find()
	if err != nil {
		return err
	}
	config, err := h.Config()
	if err != nil || config.Sandbox.Guard || sandbox.CheckGuard() != nil {
		return err
	}
	c, found := openConsole()
	if !found {
		return nil
	}
	defer c.close()
	const offer = "\nUnder the guard, a command or an agent in a view reaches only its model, your\n" +
		"package registries and the hosts that you allow, and holds no real API key.\nTurn the guard on?"
	if agreed, err := c.confirm(ctx, offer); err != nil || !agreed {
		hint("`drawbridge guard on` does that later")
		return err
	}
	if err := app.SetGuard(ctx, h, true); err != nil {
		return err
	}
	say("The guard is on. `drawbridge guard` shows what it allows.")
	return nil
}
