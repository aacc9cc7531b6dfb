package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"drawbridge/internal/home"
	"drawbridge/internal/hub"
	"drawbridge/internal/hub/backup"
	"drawbridge/internal/text/human"
)

func (a *front) hub() *cobra.Command {
	cmd := &cobra.Command{
		Use: "hub", Short: "Run the server that holds projects' databases and other resources", Args: noArgs,
	}
	cmd.PersistentFlags().String("data", "", "keep the hub's data in `DIR` (default: hub, in your Drawbridge folder)")
	cmd.AddCommand(a.hubServe(), a.hubStatus(), a.hubStop(), a.hubUser(), a.hubTenants(), a.hubBackup(), a.hubRestore())
	return cmd
}

// hubConfig reads the settings in the environment, over which --data prevails.
func hubConfig(data string) (hub.Config, error) {
	c, unknown, err := hub.FromEnvironment(os.Environ())
	if err != nil {
		return c, err
	}
	for _, name := range unknown {
		warn("%s is not a setting; `drawbridge hub serve --help` lists them", name)
	}
	c.Data = cmp.Or(data, c.Data)
	if c.Data == "" {
		h, err := home.Find()
		if err != nil {
			return c, err
		}
		c.Data = h.Path("hub")
	}
	c.Data, err = filepath.Abs(c.Data)
	return c, err
}

// onHub makes a command's body of a function that needs the hub's settings. The
// first Ctrl-C asks it to finish, and a second ends the process.
func onHub(run func(ctx context.Context, c hub.Config, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		c, err := hubConfig(cmd.Flag("data").Value.String())
		if err != nil {
			return err
		}
		ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt)
		defer stop()
		context.AfterFunc(ctx, stop)
		return run(ctx, c, args)
	}
}

func (a *front) hubServe() *cobra.Command {
	var listen, publicURL string
	var embedded bool
	cmd := &cobra.Command{
		Use: "serve", Short: "Serve the hub until Ctrl-C, and print its URL", Args: noArgs,
		Long: `Serve the hub until Ctrl-C, and print its URL. With no settings it listens on
loopback, and offers the resources that need no other server or key.

Settings are environment variables that start with DRAWBRIDGE_HUB_. Add _FILE to
a name to read its value from a file.

  LISTEN, DATA, PUBLIC_URL   as the flags
  STORE_URL                  a PostgreSQL database that replicas share
  KEY                        the hub key that replicas share
  SINGLE_REPLICA=on          with STORE_URL, keep tenants' data on disk too
  POSTGRES_URL, REDIS_URL    admin URLs, which enable those offerings
  S3_URL, S3_REGION, S3_ACCESS_KEY, S3_SECRET_KEY
                             keep files in the bucket at https://HOST/BUCKET
  TRUSTED_PROXIES            addresses or ranges whose X-Forwarded-For counts
  ANONYMOUS=off              only an account can create a tenant
  CLIENT_DOCUMENTS=off       fetch no description of an app that signs in
  EDGE_RATE                  requests a second to a tenant's resource (1000)
  METRICS_TOKEN              a bearer token for /metrics`,
		Example: `  drawbridge hub serve
  drawbridge hub serve --listen :7433 --public-url https://hub.example.com`,
		RunE: onHub(func(ctx context.Context, c hub.Config, _ []string) error {
			c.Listen = cmp.Or(listen, c.Listen)
			c.PublicURL = cmp.Or(publicURL, c.PublicURL)
			c.Embedded = embedded
			c.Log = hub.NewLog(os.Stderr)
			h, err := hub.New(ctx, c)
			if err != nil {
				return err
			}
			if a.json {
				_ = printJSON(h.Process) // a closed output is no reason not to serve
			} else {
				fmt.Println(h.URL)
			}
			if isTerminal(os.Stderr) {
				say("Give an MCP client %s/mcp. The data is in %s. Ctrl-C stops the hub.", h.URL, c.Data)
			}
			return h.Serve(ctx)
		}),
	}
	cmd.Flags().StringVar(&listen, "listen", "",
		"listen on `HOST:PORT` (default: loopback, on the port used last time)")
	cmd.Flags().StringVar(&publicURL, "public-url", "",
		"the `URL` that callers use, if it is not the address listened on")
	cmd.Flags().BoolVar(&embedded, "embedded", false,
		"serve one person: a claim needs no account, and expired data is kept for a week")
	return cmd
}

func (a *front) hubStatus() *cobra.Command {
	return &cobra.Command{
		Use: "status", Short: "Say whether the hub is running, and fail if it is not", Args: noArgs,
		RunE: onHub(func(ctx context.Context, c hub.Config, _ []string) error {
			p, err := hub.Find(ctx, c.Data)
			switch {
			case err != nil:
				return err
			case a.json:
				err = printJSON(struct {
					Running bool   `json:"running"`
					Data    string `json:"data"`
					*hub.Process
				}{p != nil, c.Data, p})
			case p == nil:
				fmt.Printf("No hub is running on %s.\n", c.Data)
				hint("start one with `drawbridge hub serve`")
			default:
				fmt.Printf("Running at %s\n  process    %d, for %s\n  data       %s\n  offerings  %s\n",
					p.URL, p.PID, age(p.Started), c.Data, cmp.Or(strings.Join(p.Offerings, ", "), "none"))
			}
			if err == nil && p == nil {
				return errReported
			}
			return err
		}),
	}
}

func (a *front) hubStop() *cobra.Command {
	return &cobra.Command{
		Use: "stop", Short: "Stop the hub once its requests have finished", Args: noArgs,
		RunE: onHub(func(ctx context.Context, c hub.Config, _ []string) error {
			p, err := hub.Stop(ctx, c.Data)
			switch {
			case err != nil:
				return err
			case a.json:
				return printJSON(struct {
					Stopped bool `json:"stopped"`
				}{p != nil})
			case p == nil:
				say("No hub is running on %s.", c.Data)
			default:
				say("Stopped the hub at %s.", p.URL)
			}
			return nil
		}),
	}
}

func oneArchive(_ *cobra.Command, args []string) error {
	if len(args) != 1 || args[0] == "" || args[0] == "-" {
		return usagef("give the path of one archive, such as hub-backup.zip")
	}
	return nil
}

func (a *front) hubBackup() *cobra.Command {
	return &cobra.Command{
		Use: "backup FILE", Short: "Write the whole hub to a new zip file, even while it runs", Args: oneArchive,
		Long: "Write the whole hub to a new zip file, even while it runs.\n\nGive it the --data and the environment that the hub has.",
		RunE: onHub(func(ctx context.Context, c hub.Config, args []string) error {
			m, err := hub.Backup(ctx, c, args[0])
			if err != nil {
				return err
			} else if a.json {
				return printJSON(m)
			}
			say("Backed up %s to %s. It holds the hub key, so keep it private.", archived(m), args[0])
			return nil
		}),
	}
}

func (a *front) hubRestore() *cobra.Command {
	return &cobra.Command{
		Use: "restore FILE", Short: "Fill an empty data folder and store from a backup", Args: oneArchive,
		Long: "Fill an empty data folder and store from a backup.\n\nGive it the --data and the environment that the new hub will have.",
		RunE: onHub(func(ctx context.Context, c hub.Config, args []string) error {
			m, err := hub.Restore(ctx, c, args[0])
			if err != nil {
				return err
			} else if a.json {
				return printJSON(m)
			}
			say("Restored %s into %s. Start `drawbridge hub serve` with the same settings, at the URL that projects already hold.", archived(m), c.Data)
			return nil
		}),
	}
}

func archived(m backup.Manifest) string {
	return human.Count(m.Tenants, "tenant") + " and " + human.Count(len(m.Resources), "resource")
}
