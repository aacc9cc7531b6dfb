// Package turn conducts one use of a view, for a command and for an agent alike:
// enter the view, run, harvest, offer the plan, and check it.
package turn

import (
	"cmp"
	"context"

	"drawbridge/internal/fault"
	"drawbridge/internal/gate"
	"drawbridge/internal/gate/plan"
	"drawbridge/internal/gate/policy"
	"drawbridge/internal/network"
	"drawbridge/internal/sandbox"
	"drawbridge/internal/sandbox/view"
	"drawbridge/internal/text/clip"
	"drawbridge/internal/text/human"
)

// Options say how to take a turn. The zero value makes a new view, as well
// isolated as the system allows.
type Options struct {
	// Origin says who runs what.
	Origin    plan.Origin
	Isolation sandbox.Isolation
	// In is the id of a view to enter again, or of a plan to work on top of.
	In string
	// View is the whole id of a conversation's view, which is made if it is not there.
	View string
	// Purpose binds the turn's plan. Without one, it is bound as the view's last plan was.
	Purpose plan.Purpose
	sandbox.Access
	// Watch, if it is set, is told of each change in what a guarded command has contacted.
	Watch  func(network.Report)
	Checks CheckOptions
	// Interruptible lets Ctrl-C skip the checks.
	Interruptible bool
}

// Work calls [Stage.Run] once. It says how the command failed, in words such as
// "exited with status 3", or returns "" if it did not. An error is Drawbridge's own.
type Work func(*Stage) (failure string, err error)

// A Result is what came of a turn.
type Result struct {
	sandbox.Report
	ViewID string
	// Plan has no id if nothing is left to approve. It still names what was left out.
	Plan *plan.Plan
	// Changes are the plan's or, with isolation off, the files written meanwhile.
	Changes []plan.Entry
	Behind  view.Behind
}

// Take takes a turn. The view is free again when it returns, and stays for as
// long as it holds anything to review.
func Take(ctx context.Context, g *gate.Gate, opts Options, work Work) (*Result, error) {
	if err := g.Recover(ctx); err != nil {
		return nil, err
	}
	if err := g.CheckPurpose(ctx, opts.Purpose); err != nil {
		return nil, err
	}
	if err := opts.CheckForm(); err != nil {
		return nil, err
	}
	if opts.Isolation == sandbox.Off {
		return takeInPlace(ctx, g, opts, work)
	}
	if err := g.Ready(ctx); err != nil {
		return nil, err
	}
	r, err := takeInView(ctx, g, opts, work)
	if err != nil {
		return nil, err
	}
	// The plan is queued by now, and must not be lost from the result.
	if err := r.check(ctx, g, opts); err != nil {
		r.Plan.Warn(plan.Note{Message: "the checks could not be run: " + err.Error()})
	}
	return r, nil
}

// CheckForm refuses options that contradict each other.
func (o Options) CheckForm() error {
	if len(o.Checks.Commands) > 0 && (o.Checks.None || o.ReadOnly || o.Isolation == sandbox.Off) {
		return fault.New(fault.InvalidInput, "--check would have no effect, since there will be no plan to check").
			Then("leave it out, or else --no-checks, --isolation off and whatever makes the view read-only")
	}
	return policy.CheckCommands(o.Checks.Commands)
}

func takeInView(ctx context.Context, g *gate.Gate, opts Options, work Work) (*Result, error) {
	s := &Stage{opts: opts}
	defer s.leave()
	if err := s.enter(ctx, g); err != nil {
		return nil, err
	}
	if !opts.ReadOnly {
		s.warnings = s.View.CatchUp(ctx, s.Box)
	}
	failure, err := work(s)
	if err != nil {
		return nil, err
	}
	// Ctrl-C stops the command. What it has done so far still becomes a plan.
	r, err := s.harvest(context.WithoutCancel(ctx), failure)
	if err != nil {
		return nil, fault.New(fault.From(err).Code, "cannot make a plan of the changes: %w", err).
			Then("they are safe in the view; once that is mended, run `drawbridge snapshot %s`", clip.ID(s.ViewID()))
	}
	return r, nil
}

func (s *Stage) harvest(ctx context.Context, failure string) (*Result, error) {
	if s.Unsaved != nil {
		message := "the agent's conversation or sign-in could not be saved: " + s.Unsaved.Error()
		s.warnings = append(s.warnings, plan.Note{Message: message})
	}
	if names := s.Discarded(); len(names) > 0 {
		message := "changes outside the project were thrown away (--writable PATH would keep them): " +
			human.Few(names, 5)
		s.warnings = append(s.warnings, plan.Note{Message: plan.Label(message, 1000)})
	}
	if message := s.dataWarning(); message != "" {
		s.warnings = append(s.warnings, plan.Note{Message: message})
	}
	if err := s.View.End(ctx, cmp.Or(s.Overrun, failure), s.Network, s.warnings...); err != nil {
		return nil, err
	}
	p, behind, err := s.View.Harvest(ctx, s.opts.Purpose)
	if err != nil {
		return nil, err
	}
	return &Result{Report: s.Report, ViewID: s.ViewID(), Plan: p, Changes: p.Entries(), Behind: behind}, nil
}

// takeInPlace lets the work loose on the real project, so there is no plan.
func takeInPlace(ctx context.Context, g *gate.Gate, opts Options, work Work) (*Result, error) {
	if opts.In != "" || opts.ReadOnly {
		return nil, fault.New(fault.InvalidInput, "with isolation off there is no view to enter or to make read-only").
			Then("use another isolation")
	}
	if guard, err := guardFor(g.Workspace, opts.Guard); err != nil || guard.Mode.IsGuarded() {
		return nil, cmp.Or(err, errGuardInPlace)
	}
	changed := view.Watch(ctx, g.Workspace)
	box, err := sandbox.InPlace(g.Workspace, opts.Files)
	if err != nil {
		return nil, err
	}
	defer box.Close()
	if _, err := work(&Stage{Box: box}); err != nil {
		return nil, err
	}
	return &Result{Report: box.Report, Plan: &plan.Plan{}, Changes: changed(context.WithoutCancel(ctx))}, nil
}

// Probe says what this system can enforce for a project. It sets up a real
// overlay, and takes it down again.
func Probe(ctx context.Context, g *gate.Gate) (*sandbox.Support, error) {
	s := &Stage{probing: true}
	defer s.leave()
	if err := s.enter(ctx, g); err != nil {
		return nil, err
	}
	return s.Support(s.obstacle), nil
}
