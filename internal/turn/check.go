package turn

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/signal"
	"slices"
	"time"

	"drawbridge/internal/fault"
	"drawbridge/internal/gate"
	"drawbridge/internal/gate/audit"
	"drawbridge/internal/gate/plan"
	"drawbridge/internal/gate/policy"
	"drawbridge/internal/network"
	"drawbridge/internal/sandbox"
	"drawbridge/internal/sandbox/view"
)

// DefaultCheckTimeout is how long a check may run, unless the person's config says otherwise.
const DefaultCheckTimeout = 10 * time.Minute

// CheckOptions say how a plan is checked. Only the person can set their commands.
type CheckOptions struct {
	// Commands run besides the project's checks, in place of those that the plan was given before.
	Commands []string
	// None leaves a turn's plan unchecked.
	None bool
	// Unguarded lists the project's checks that the person lets run where there is no guard.
	Unguarded plan.Checks `json:"-"`
	// Watch, if it is set, is told how far the checks have got, several times a second.
	Watch func(plan.Checks) `json:"-"`
}

// ChecksFor lists what a plan of the project would be checked by, if it had these checks before.
func (o CheckOptions) ChecksFor(g *gate.Gate, earlier plan.Checks) (plan.Checks, error) {
	if o.None {
		return nil, nil
	}
	rules, err := policy.Load(g.Workspace)
	if err != nil {
		return nil, err
	}
	return rules.ChecksFor(earlier, o.Commands), nil
}

// Check runs a pending plan's checks, and returns the plan with their results. If the person's
// own edits had to be merged first, that is the merged plan, which has no id if nothing is left of it.
//
// When ctx ends, a check that has not finished keeps its earlier result, or is skipped.
func Check(ctx context.Context, g *gate.Gate, id string, opts CheckOptions) (*plan.Plan, error) {
	lasting := context.WithoutCancel(ctx)
	review, err := g.Review(lasting, id)
	if err != nil {
		return nil, err
	}
	defer review.Close()
	if err := cmp.Or(review.Undecided(), policy.CheckCommands(opts.Commands)); err != nil {
		return nil, err
	}
	g = g.At(review.Project)
	checks, err := opts.ChecksFor(g, review.Checks)
	if err != nil {
		return nil, err
	} else if len(checks) == 0 {
		return nil, fault.New(fault.InvalidInput, "the project has no checks").
			Then(`name one with --check, or add a line such as test = "go test ./..." under [checks] in %s`,
				policy.File)
	}
	p, err := g.MergeCleanly(lasting, review, review.Changes)
	if err != nil || p.ID == "" {
		return p, err
	}
	c, err := newChecker(lasting, g, p, opts)
	if err != nil {
		return nil, err
	}
	defer c.claim.Close()
	c.runAll(ctx, checks)
	p.Checks = c.checks
	p.Warn(policy.TestWarnings(p)...)
	return p, c.claim.Record(lasting, c.checks, c.contacted)
}

// check gives a turn's plan its checks, unless it has passed them all before.
func (r *Result) check(ctx context.Context, g *gate.Gate, opts Options) error {
	if r.Plan.ID == "" || opts.ReadOnly {
		return nil
	}
	checks, err := opts.Checks.ChecksFor(g.At(r.Plan.Project), r.Plan.Checks)
	due := func(c plan.Check) bool {
		earlier, _ := r.Plan.Checks.Find(c)
		return earlier.Status != plan.CheckPassed || earlier.Stale
	}
	if err != nil || !slices.ContainsFunc(checks, due) {
		return err
	}
	if opts.Interruptible {
		var stop func()
		ctx, stop = signal.NotifyContext(ctx, os.Interrupt)
		defer stop()
	}
	p, err := Check(ctx, g, r.Plan.ID, opts.Checks)
	if err == nil {
		r.Plan = p
		r.Changes = p.Entries()
	}
	return err
}

// A checker runs the checks of one plan, one after another.
type checker struct {
	gate      *gate.Gate
	plan      *plan.Plan
	opts      CheckOptions
	claim     *gate.Checking
	guard     network.Guard
	timeout   time.Duration
	conflicts bool

	checks    plan.Checks
	contacted []audit.Event
}

func newChecker(ctx context.Context, g *gate.Gate, p *plan.Plan, opts CheckOptions) (*checker, error) {
	config, err := g.Workspace.Home().Config()
	if err != nil {
		return nil, err
	}
	conflicts, err := g.ConflictsOf(p)
	if err != nil {
		return nil, err
	}
	c := &checker{gate: g, plan: p, opts: opts, conflicts: len(conflicts) > 0}
	c.timeout = cmp.Or(time.Duration(config.CheckTimeoutSeconds)*time.Second, DefaultCheckTimeout)
	if c.guard, err = guardFor(g.Workspace, view.GuardOf(g, p)); err != nil {
		return nil, err
	}
	c.claim, err = g.BeginChecks(ctx, p)
	return c, err
}

func (c *checker) runAll(ctx context.Context, checks plan.Checks) {
	for _, check := range checks {
		c.checks = append(c.checks, check.As(plan.CheckQueued, ""))
	}
	for i, check := range checks {
		c.show(i, check.As(plan.CheckRunning, ""))
		result, err := c.run(ctx, check, func(progress plan.Check) { c.show(i, progress) })
		c.contacted = append(c.contacted, audit.Contacts(result.Network)...)
		if ctx.Err() != nil && (err != nil || !result.Ran()) {
			err = errors.New("it was interrupted")
		}
		if err != nil {
			result = c.skip(check, err)
		}
		c.show(i, result)
	}
}

// skip keeps an earlier result, so that a check which cannot run hides no failure.
func (c *checker) skip(check plan.Check, why error) plan.Check {
	result := check.As(plan.CheckSkipped, plan.Label(why.Error(), 500))
	if earlier, _ := c.plan.Checks.Find(check); earlier.Ran() {
		result = earlier
	}
	result.Unguardable = errors.Is(why, sandbox.ErrUnguardable) && !c.guard.Mode.IsGuarded()
	return result
}

func (c *checker) show(i int, check plan.Check) {
	c.checks[i] = check
	c.claim.Tell(c.checks)
	if c.opts.Watch != nil {
		c.opts.Watch(slices.Clone(c.checks))
	}
}

// guardOf holds a project's check to the guard, since whoever wrote the repository wrote its command.
func (c *checker) guardOf(check plan.Check) network.Guard {
	_, agreed := c.opts.Unguarded.Find(check)
	return network.GuardIf(!check.Own && !agreed).After(c.guard)
}
