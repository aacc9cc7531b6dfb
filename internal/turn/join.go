package turn

import (
	"context"
	"errors"
	"fmt"
	"os"

	"drawbridge/internal/fault"
	"drawbridge/internal/gate"
	"drawbridge/internal/gate/plan"
	"drawbridge/internal/sandbox"
	"drawbridge/internal/sandbox/jail"
	"drawbridge/internal/sandbox/view"
	"drawbridge/internal/text/clip"
)

// Joined is what came of a command that ran beside another. Its changes go in that one's plan.
type Joined struct {
	sandbox.Report
	ViewID string
	Status int
}

// Join runs a command in the running view that opts.In names, confined as that view's own is.
// If no command runs there, the error is [view.ErrNotRunning].
func Join(ctx context.Context, g *gate.Gate, opts Options, c sandbox.Command) (*Joined, error) {
	visit, err := view.Join(ctx, g, opts.In)
	if err != nil {
		return nil, err
	}
	layout := visit.Layout()
	id := clip.ID(layout.ViewID)
	otherIsolation := opts.Isolation != sandbox.Auto && opts.Isolation != layout.Isolation
	otherChecks := opts.Checks.None || len(opts.Checks.Commands) > 0
	if otherIsolation || otherChecks || opts.ReadOnly || len(opts.Writable) > 0 || opts.Purpose != (plan.Purpose{}) {
		return nil, fault.New(fault.Conflict,
			"view %s is running, and what joins it has the settings of the first", id).
			Then("leave out the other flags, or wait for it to end")
	}
	if err := checkGuard(g, visit, opts.Guard); err != nil {
		return nil, err
	}
	if err := visit.Start(ctx, opts.Origin); err != nil {
		return nil, err
	}
	// The rest of its variables are the first command's.
	for _, name := range []string{"TERM", "COLORTERM"} {
		c.Env = append(c.Env, name+"="+os.Getenv(name))
	}
	status, err := layout.Door.Run(ctx, layout.Place(c, visit.Project()), opts.Files)
	ctx = context.WithoutCancel(ctx)
	switch {
	case errors.Is(err, jail.ErrEnded):
		return nil, fault.New(fault.Cancelled, "the first command of view %s has ended, and this one with it", id).
			Then("the work of both is in its plan, which `drawbridge list` shows")
	case err != nil:
		visit.End(ctx, "could not be started")
		return nil, errUnstarted(err, c)
	}
	visit.End(ctx, Failure(status))
	report := visit.Report()
	report.Network = visit.Network()
	return &Joined{report, layout.ViewID, status}, nil
}

// Failure puts a command's exit status in words. It is "" for success.
func Failure(status int) string {
	if status == 0 {
		return ""
	}
	return fmt.Sprint("exited with status ", status)
}
