package cli

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"drawbridge/internal/app"
	"drawbridge/internal/fault"
	"drawbridge/internal/gate"
	"drawbridge/internal/install"
	"drawbridge/internal/sandbox"
	"drawbridge/internal/sys/paths"
	"drawbridge/internal/text/diff"
	"drawbridge/internal/turn"
)

// A diagnosis has only the clients, outside a project.
type diagnosis struct {
	Project string            `json:"project,omitempty"`
	Sandbox *sandbox.Support  `json:"sandbox,omitempty"`
	Clients []install.Checkup `json:"clients"`
	Health  *app.Report       `json:"health,omitempty"`
}

func (a *front) doctor() *cobra.Command {
	rigour := app.Rigour{Thorough: true}
	var repair, yes, escapes bool
	cmd := &cobra.Command{
		Use: "doctor", Short: "Check the sandbox, each client's server, and the project's links and routes", Args: noArgs,
		Long: `Say what the sandbox can enforce here, start each coding client's server, and
check the project's links and routes, and Drawbridge's own records of it. Outside
a project, check only the clients.

--repair sets aside the records that cannot be trusted, as after a lost signing
key, so that work can go on. It deletes nothing, and on a terminal it asks first.

--escapes instead tries each action in the tables of the security page, without the
guard and under it, on files and listeners that it makes. It needs no project.

A broken server, or an error in the project, ends with exit status 1.`,
	}
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if escapes && repair {
			return usagef("give --escapes or --repair, not both")
		} else if escapes {
			return a.tryEscapes(cmd.Context())
		}
		// Not through onProject, which stops at the very troubles that are to be found.
		g, err := a.open()
		switch {
		case err == nil && repair:
			defer g.Close()
			return a.repair(cmd.Context(), g, yes)
		case err == nil:
			defer g.Close()
			return a.diagnose(cmd.Context(), g, rigour)
		// --strict asks for a verdict on a project, which must not pass for want of one.
		case !fault.Is(err, fault.InvalidWorkspace) || a.namedProject() != "" || rigour.Strict || repair:
			return err
		}
		warn("only the clients are checked: %s", fault.From(err).Message)
		hint("for the sandbox and the links, run `drawbridge doctor` in a project")
		dir, err := os.Getwd()
		if err != nil {
			return err
		}
		clients, err := install.Check(cmd.Context(), paths.Real(dir))
		if err != nil {
			return err
		}
		return a.printDiagnosis(diagnosis{Clients: clients})
	}
	cmd.Flags().BoolVar(&rigour.Deep, "deep", false, "also list the links that cannot be verified")
	cmd.Flags().BoolVar(&rigour.Strict, "strict", false, "fail on the project's warnings too")
	cmd.Flags().BoolVar(&repair, "repair", false, "set aside the records that cannot be trusted")
	cmd.Flags().BoolVar(&escapes, "escapes", false, "try each way out of a view, and say which are blocked here")
	cmd.Flags().BoolVar(&yes, "yes", false, "with --repair: do not ask")
	return cmd
}

func (a *front) diagnose(ctx context.Context, g *gate.Gate, rigour app.Rigour) (err error) {
	d := diagnosis{Project: g.Workspace.Dir()}
	if d.Health, err = app.Diagnose(ctx, g, rigour); err != nil {
		return err
	}
	if d.Sandbox, err = turn.Probe(ctx, g); err != nil {
		if d.Health.Status != app.Error {
			return err
		}
		warn("cannot check the sandbox: %v", err)
	}
	if d.Clients, err = install.Check(ctx, g.Workspace.Dir()); err != nil {
		warn("cannot check the clients: %v", err)
	}
	return a.printDiagnosis(d)
}

func (a *front) printDiagnosis(d diagnosis) (err error) {
	switch {
	case a.json:
		err = printJSON(d)
	case d.Project == "":
		printClients(d.Clients)
	default:
		if d.Sandbox != nil {
			printSupport(d.Project, d.Sandbox)
		}
		printClients(d.Clients)
		printHealth(d.Health)
	}
	if d.Health != nil && d.Health.Status == app.Error ||
		slices.ContainsFunc(d.Clients, func(k install.Checkup) bool { return k.Status == install.Broken }) {
		return errReported
	}
	return err
}

func printHealth(r *app.Report) {
	fmt.Printf("\nProject\n  %-15s %s\n", "status", r.Status)
	fmt.Printf("  %-15s %d found, %d verified, %d unverified\n", "links",
		r.Summary.Links, r.Summary.VerifiedLinks, r.Summary.UnverifiedLinks)
	for i, d := range r.Diagnostics {
		fmt.Printf("  %-15s %s\n", d.Severity, diff.Visible(d.Message))
		// A run of findings with one remedy gets it once.
		if i+1 == len(r.Diagnostics) || r.Diagnostics[i+1].Suggestion != d.Suggestion {
			fmt.Printf("  %-15s %s\n", "to mend", diff.Visible(d.Suggestion))
		}
	}
	if r.Truncated {
		fmt.Printf("  %-15s each check lists its first %d findings\n", "and more", app.MaxDiagnostics)
	}
}

func printSupport(dir string, s *sandbox.Support) {
	blocked, landlock := "NOT blocked", "none"
	if s.Enforced {
		blocked = "blocked by the kernel"
	}
	guard := "can be enforced; `drawbridge guard` says whether it is on"
	if s.NoGuard != "" {
		guard = "CANNOT be enforced: " + s.NoGuard
	}
	if s.Landlock > 0 {
		landlock = fmt.Sprint("version ", s.Landlock)
	}
	fmt.Printf("Sandbox for %s\n", diff.Visible(dir))
	for _, row := range [][2]string{
		{"isolation", string(s.Isolation)},
		{"outside writes", blocked},
		{"Landlock", landlock},
		{"why", s.Why},
		{"guard", guard},
	} {
		fmt.Printf("  %-15s %s\n", row[0], diff.Visible(row[1]))
	}
	for _, advice := range s.Advice {
		fmt.Printf("  %-15s %s\n", "to get more", diff.Visible(advice))
	}
	if s.AppArmor != "" {
		fmt.Printf("\n%s\n", s.AppArmor) // not indented, so that it can be pasted
	}
}

func printClients(clients []install.Checkup) {
	fmt.Println("\nClients")
	if len(clients) == 0 {
		fmt.Println("  none found; `drawbridge install --client NAME` adds one")
	}
	for _, k := range clients {
		fmt.Printf("  %-15s %s: %s\n", k.Title, strings.ReplaceAll(string(k.Status), "_", " "), diff.Visible(k.Detail))
		if k.Status != install.Absent {
			fmt.Printf("  %-15s %s\n", "", diff.Visible(k.Path))
		}
	}
}
