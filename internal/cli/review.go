package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"drawbridge/internal/app"
	"drawbridge/internal/fault"
	"drawbridge/internal/gate"
	"drawbridge/internal/gate/audit"
	"drawbridge/internal/gate/plan"
	"drawbridge/internal/review"
	"drawbridge/internal/sandbox"
)

func (a *front) review() *cobra.Command {
	var port int
	var noOpen, everywhere bool
	cmd := &cobra.Command{
		Use: "review", Short: "Read and approve plans in your browser", Args: noArgs,
		Long: `Serve the review page on 127.0.0.1 until Ctrl-C, and open it in your browser.

The link works once; press Enter for another. Whoever opens it can approve, so
it is shown only on your terminal. With scripted_approval = true in your config,
it goes to standard output instead if that is redirected.`,
		Example: `  drawbridge review
  drawbridge review --everywhere             one inbox of all your projects
  drawbridge review --port 7420 --no-open    behind ssh -L 7420:127.0.0.1:7420`,
		PreRunE: func(*cobra.Command, []string) error {
			if port < 0 || port > 65535 {
				return usagef("--port is %d; give a number from 1 to 65535, or leave it out", port)
			}
			if os.Getenv(sandbox.InsideEnv) != "" {
				return fault.New(fault.ApprovalRequired, "the review page cannot be opened from inside a sandbox").
					Then("the person runs `drawbridge review` in a terminal of their own")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			if everywhere {
				return a.serveReview(cmd.Context(), nil, port, !noOpen)
			}
			return a.onProject(func(ctx context.Context, g *gate.Gate, _ []string) error {
				return a.serveReview(ctx, g, port, !noOpen)
			})(cmd, args)
		},
	}
	cmd.Flags().IntVar(&port, "port", 0, "listen on port `N`; 0 picks a free one")
	cmd.Flags().BoolVar(&everywhere, "everywhere", false, "show one inbox of all your projects")
	cmd.Flags().BoolVar(&noOpen, "no-open", false, "print the link, and open no browser")
	return cmd
}

// serveReview serves all projects if g is nil.
func (a *front) serveReview(ctx context.Context, g *gate.Gate, port int, launch bool) error {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt)
	defer stop()
	c, show, err := a.linkOutlet(ctx, g)
	if err != nil {
		return err
	}
	defer c.close()
	server, err := review.Listen(ctx, g, port)
	if err != nil {
		return err
	}
	server.OnDecision = func(rec *plan.Record, err error) {
		sayOutcome(rec, err)
		if err != nil {
			printError(err)
		}
	}
	link := server.NewLink()
	what := "all your projects"
	if g != nil {
		what = g.Workspace.Dir()
	}
	say("Reviewing %s. This link works once:", what)
	show(link)
	// Whoever captures the output may also have chosen what passes for a browser.
	if launch && isTerminal(os.Stdout) {
		if remove, err := server.Launch(ctx, link); err == nil {
			defer remove()
			say("Opening it in your browser.")
		} else if !errors.Is(err, review.ErrNoDesktop) {
			warn("cannot start a browser, so open the link yourself: %v", err)
		}
	}
	if address := strings.TrimPrefix(server.Origin(), "http://"); os.Getenv("SSH_CONNECTION") != "" {
		say("Over SSH, forward the port first: ssh -L %s:%[1]s HOST", address)
	}
	say("Press Enter for a new link, or Ctrl-C to stop.")
	go eachLine(c.in, func() { show(server.NewLink()) })
	go relayNews(ctx, server)
	return server.Serve(ctx)
}

// linkOutlet chooses where links are shown. A link is as good as an approval,
// so the rule is that of approve.
func (a *front) linkOutlet(ctx context.Context, g *gate.Gate) (*console, func(link string), error) {
	c, err := askingConsole(ctx, g, app.Consent{
		Scripted: a.json || !isTerminal(os.Stdout), Act: "the review page's link", Shortcut: "a script gets the link",
		Refusal: audit.Event{Subject: "review link", Channel: string(plan.ByPage)},
	})
	format := "\n  %s\n\n"
	if c == nil {
		c = &console{in: os.Stdin, out: os.Stdout, close: func() {}}
		format = "%s\n"
		if a.json {
			format = "{\"url\": %q}\n"
		}
	}
	return c, func(link string) { fmt.Fprintf(c.out, format, link) }, err
}

// eachLine calls do for each line of input, until that ends.
func eachLine(in io.Reader, do func()) {
	keepRunningInBackground()
	for lines := bufio.NewReader(in); ; {
		switch _, err := lines.ReadString('\n'); {
		case err == nil:
			do()
		case errors.Is(err, syscall.EIO): // in the background, for now
			time.Sleep(time.Second)
		default:
			return
		}
	}
}
