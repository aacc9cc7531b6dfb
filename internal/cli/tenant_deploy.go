package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"drawbridge/internal/backend"
	"drawbridge/internal/fault"
	"drawbridge/internal/gate"
	"drawbridge/internal/gate/audit"
	"drawbridge/internal/gate/plan"
	"drawbridge/internal/secret"
	"drawbridge/internal/tenant"
	"drawbridge/internal/tenant/remote"
	"drawbridge/internal/tenant/upload"
	"drawbridge/internal/text/clip"
	"drawbridge/internal/text/diff"
	"drawbridge/internal/text/human"
)

const (
	appHosting    = "railway-hosting"
	workerHosting = "cloudflare-workers"
)

func (a *front) tenantDeploy() *cobra.Command {
	var resource string
	var yes bool
	cmd := &cobra.Command{
		Use: "deploy [FOLDER]", Short: "Upload the project, and serve it as a preview", Args: cobra.MaximumNArgs(1),
		Long: `Upload the project, or one of its folders, and serve it as a preview.

It lists the files to upload, which are those that git does not ignore, and asks.
Credential files and links are left out. The tenant needs railway-hosting, for a
static site or a Node app, or cloudflare-workers. If the deployment fails, the
last one goes on serving.`,
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.onProject(func(ctx context.Context, g *gate.Gate, _ []string) error {
				return a.onTenant(func(_ context.Context, t *tenant.Tenant) error {
					return a.deploy(ctx, g, t, cmp.Or(strings.Join(args, ""), g.Workspace.Dir()), resource, yes)
				})(cmd, nil)
			})(cmd, nil)
		},
	}
	cmd.Flags().StringVar(&resource, "to", "", "deploy to `RESOURCE`, if the tenant has both")
	addYesFlag(cmd, &yes)
	return cmd
}

// hostingOf returns the resource that was named, or else the tenant's one, or else the preferred one.
func hostingOf(ctx context.Context, t *tenant.Tenant, named, preferred string) (string, error) {
	if named != "" && backend.DeployAPIs[named] == "" {
		return "", usagef("%.64q takes no deployments; name %s or %s", named, appHosting, workerHosting)
	} else if tenant.BranchURL() != "" {
		return "", fault.New(fault.AccessDenied, "a guarded view has no deployments").
			Then("ask the person to deploy, once the plan is approved")
	}
	state, err := t.State(ctx)
	if err != nil {
		return "", err
	}
	var held []string
	for _, r := range state.Resources {
		if backend.DeployAPIs[r.Name] != "" {
			held = append(held, r.Name)
		}
	}
	if named == "" && len(held) == 1 {
		return held[0], nil
	}
	resource := cmp.Or(named, preferred)
	if !slices.Contains(held, resource) {
		return "", fault.New(fault.InvalidState, "%s is not provisioned for this tenant", resource).
			Then("run `drawbridge tenant provision %s`", resource)
	}
	return resource, nil
}

func (a *front) deploy(ctx context.Context, g *gate.Gate, t *tenant.Tenant, folder, resource string, yes bool) error {
	folder, err := filepath.Abs(folder)
	if err != nil {
		return err
	}
	files, err := upload.Gather(ctx, g.Workspace.Top(), folder)
	if err != nil {
		return err
	}
	preferred := appHosting
	if files.Has("worker.js", "wrangler.toml", "wrangler.json", "wrangler.jsonc") {
		preferred = workerHosting
	}
	if resource, err = hostingOf(ctx, t, resource, preferred); err != nil {
		return err
	}
	if err := askToDeploy(ctx, g, t, files, resource, yes); err != nil {
		return err
	}
	var d backend.Deployment
	event := audit.Event{Type: audit.Deployed, Channel: string(plan.ByCLI), Subject: resource}
	err = g.Audited(context.WithoutCancel(ctx), event, func() error {
		id, err := t.Hub().Deploy(ctx, resource, files.Files)
		if err == nil {
			say("Uploaded. Waiting for the hub to build and start it.")
			d, err = awaitDeployment(ctx, t.Hub(), resource, id)
		}
		return err
	})
	if err != nil {
		return err
	} else if a.json {
		return printJSON(d)
	}
	say("Deployed %s:", human.Count(len(files.Files), "file"))
	fmt.Println(diff.Visible(d.URL))
	return nil
}

func askToDeploy(
	ctx context.Context, g *gate.Gate, t *tenant.Tenant, files *upload.Upload, resource string, yes bool,
) error {
	console, err := consoleFor(ctx, g, "deploying", yes, audit.Event{Subject: resource})
	if err != nil {
		return err
	}
	if console != nil {
		defer console.close()
		var list []byte
		for _, f := range files.Files {
			list = fmt.Appendf(list, "%10s  %s\n", human.Size(int64(len(f.Content))), diff.Visible(f.Name))
		}
		if err := page(ctx, g, console.out, list); err != nil {
			return err
		}
	}
	if files.LeftOut != nil {
		say("Left out: %s", human.Few(files.LeftOut, 10))
	}
	if files.Suspect != nil {
		warn("a secret seems to be in %s", human.Few(files.Suspect, 10))
	}
	if console == nil {
		return nil
	}
	agreed, err := console.confirm(ctx, fmt.Sprintf("\nDeploy %s (%s) to %s at %s, for anyone who has the address?",
		human.Count(len(files.Files), "file"), human.Size(files.Size), resource, t.Hub().URL))
	if err == nil && !agreed {
		say("Nothing was uploaded.")
		return errReported
	}
	return err
}

// awaitDeployment shows the end of the log of one that fails.
func awaitDeployment(ctx context.Context, hub remote.Client, resource, id string) (backend.Deployment, error) {
	for {
		all, err := hub.Deployments(ctx, resource)
		at := slices.IndexFunc(all, func(d backend.Deployment) bool { return d.ID == id })
		switch {
		case ctx.Err() != nil:
			return backend.Deployment{}, fault.New(fault.Timeout, "stopped waiting, and the hub goes on deploying").
				Then("`drawbridge tenant logs` shows how far it is")
		case err != nil:
			return backend.Deployment{}, err
		case at < 0:
			return backend.Deployment{}, fault.New(fault.Unavailable, "the hub no longer lists the deployment").
				Then("deploy again")
		case all[at].HasSucceeded():
			return all[at], nil
		case all[at].HasEnded():
			logs, _ := hub.Logs(ctx, resource, id) // the failure stands without them
			_ = writeVisible(os.Stderr, clip.End(secret.Redact(logs), 4000))
			return all[at], fault.New(fault.InvalidState, "%s", cmp.Or(all[at].Error, "the deployment failed")).
				Then("mend that, and deploy again; any earlier deployment goes on serving")
		}
		select {
		case <-ctx.Done():
		case <-time.After(300 * time.Millisecond):
		}
	}
}

func (a *front) tenantLogs() *cobra.Command {
	var named string
	cmd := &cobra.Command{
		Use: "logs", Short: "Show what the latest deployment has printed", Args: noArgs,
		Long: "Show the output of the latest deployment, and of the one that is serving.",
		RunE: a.onTenant(func(ctx context.Context, t *tenant.Tenant) error {
			resource, err := hostingOf(ctx, t, named, appHosting)
			if err != nil {
				return err
			}
			return a.showLogs(ctx, t.Hub(), resource)
		}),
	}
	cmd.Flags().StringVar(&named, "of", "", "show those of `RESOURCE`, if the tenant has both")
	return cmd
}

func (a *front) showLogs(ctx context.Context, hub remote.Client, resource string) error {
	type logged struct {
		backend.Deployment
		Logs string `json:"logs"`
	}
	all, err := hub.Deployments(ctx, resource)
	shown := []logged{}
	for i := 0; err == nil && i < len(all); i++ {
		if i == 0 || all[i].Live {
			var logs string
			logs, err = hub.Logs(ctx, resource, all[i].ID)
			shown = append(shown, logged{all[i], secret.Redact(logs)})
		}
	}
	switch {
	case err != nil:
		return err
	case a.json:
		return printJSON(map[string][]logged{"deployments": shown})
	case len(shown) == 0:
		say("Nothing has been deployed. `drawbridge tenant deploy` does that.")
	}
	for _, d := range shown {
		outcome := d.Error
		if d.Live {
			outcome = "served at " + d.URL
		}
		say("%s, %s ago: %s", d.State, age(d.Created), cmp.Or(outcome, "not served"))
		if err := writeVisible(os.Stdout, d.Logs); err != nil {
			return err
		}
	}
	return nil
}
