// Package sandbox gives a command a private view of a project, and turns what
// the command changed there into a plan.
//
// A view is kept in the user's Drawbridge folder and outlives any process. Each
// use of it is a turn: [Enter], [Box.Run], [Box.Harvest], [Box.Close]. The view
// is an overlay where the system allows one, and a copy elsewhere.
package sandbox

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"time"

	"drawbridge/internal/fault"
	"drawbridge/internal/gate"
	"drawbridge/internal/sandbox/jail"
	"drawbridge/internal/sys/paths"
	"drawbridge/internal/text/clip"
)

// Options say how to enter a view. The zero value makes a new one, as well
// isolated as the system allows.
type Options struct {
	Isolation Isolation
	// In is the id of a view to enter again, or of a plan to work on top of.
	In string
	// View is the whole id of a view that is made if it is not there. A denial
	// does not end such a view at once, so that its work can be revised.
	View     string
	ReadOnly bool
	// Writable lists paths outside the project that the command may really change.
	Writable []string
	// Readable lists paths that it must see even if they are under /tmp.
	Readable []string
	Profile  Profile
	Files    jail.Files
	// Purpose binds the turn's plan. Without one, it is bound as the view's last plan was.
	Purpose gate.Purpose
}

// A Box is one turn in a view.
type Box struct {
	Report
	gate    *gate.Gate
	opts    Options
	view    *view // nil when isolation is off
	survey  *survey
	process *jail.Process
	env     []string
	keeper  *keeper
	probing bool             // no command will run, so no files are needed
	before  map[string]stamp // only when isolation is off
	// The command's temporary folder, as it sees it and as we do.
	temp, realTemp string
	notes          []gate.Note
}

// Enter prepares a view and its confinement. When it returns, the box's
// [Report] says what is really in force, and nothing has run yet.
func Enter(ctx context.Context, g *gate.Gate, opts Options) (_ *Box, err error) {
	b := &Box{gate: g, opts: opts}
	defer func() {
		if err != nil {
			b.Close()
		}
	}()
	if err := g.Recover(ctx); err != nil {
		return nil, err
	}
	if opts.Isolation == Off {
		err = b.enterInPlace(ctx)
	} else {
		err = b.enterView(ctx)
	}
	if err != nil {
		return nil, err
	}
	return b, nil
}

func (b *Box) enterView(ctx context.Context) error {
	// Its plan would be refused, after all the work.
	if err := b.gate.CheckPolicy(); err != nil {
		return err
	}
	reach, err := newReach(b.gate, b.opts)
	if err != nil {
		return err
	}
	v, err := takeView(ctx, b.gate, b.opts)
	if err != nil {
		return err
	}
	b.view, b.gate, v.Hidden = v, v.gate, reach.hiddenNames(v)
	fresh := v.Isolation == ""
	if fresh {
		v.Isolation = Overlay
	} else if err := v.settle(ctx); err != nil {
		return err
	}
	b.survey = startSurvey(ctx, b.gate.Workspace, time.Now())
	if fresh {
		v.Fallback = b.overlayObstacle()
	}
	if v.Isolation == Overlay && v.Fallback == "" {
		err = b.confine(ctx, reach)
		if refusal, ok := errors.AsType[*jail.StartError](err); ok && fresh {
			v.Fallback = refusal.Reason
		} else if ok {
			return fault.New(fault.Unavailable, "cannot enter view %s again: %s", clip.ID(v.ID), refusal.Reason).Then("its plan can still be approved")
		}
	}
	if v.Fallback != "" {
		if err := v.becomeCopy(); err != nil {
			return err
		}
		err = b.confine(ctx, reach)
	}
	return err
}

// overlayObstacle says why a new view should not even try to be an overlay.
func (b *Box) overlayObstacle() string {
	if b.opts.Isolation == Copy {
		return askedForCopy
	}
	if obstacle := systemObstacle(); obstacle != "" {
		return obstacle
	}
	if name := b.survey.foreignEntry(); name != "" {
		return name + " has another owner or group, and an overlay could not write it"
	}
	return ""
}

// confine brings the view up to date and starts its supervisor.
func (b *Box) confine(ctx context.Context, reach *reach) error {
	v := b.view
	b.survey.awaitStart()
	if !b.probing || v.Isolation == Overlay {
		if err := v.fill(ctx); err != nil {
			return fault.New(fault.Unavailable, "cannot prepare a view of the project: %w", err).Then("check the free space in %s", b.gate.Home().Path())
		}
	}
	spec, env, err := reach.spec(v, b.opts.ReadOnly)
	if err != nil {
		return err
	}
	b.env, b.Report, b.keeper = env, reportOf(v, spec), reach.keeper
	if b.temp, b.realTemp = spec.Temp, spec.Temp; spec.Level == jail.Namespaced {
		b.temp = "/tmp"
	}
	b.process, err = jail.Start(spec, b.opts.Files)
	return err
}

// ViewID identifies the view; it is empty when isolation is off.
func (b *Box) ViewID() string {
	if b.view == nil {
		return ""
	}
	return b.view.ID
}

// Path returns where the command finds a real path. Only a copy moves any.
func (b *Box) Path(actual string) string {
	if rel, inside := paths.Inside(b.gate.Top(), actual); inside && b.Isolation == Copy {
		return b.view.inCopy(rel)
	}
	return actual
}

// Temp returns where the command finds what [Box.WriteTemp] writes.
func (b *Box) Temp() string { return b.temp }

// WriteTemp gives the command a file that lasts for this turn.
func (b *Box) WriteTemp(name string, content []byte) error {
	return os.WriteFile(filepath.Join(b.realTemp, name), content, 0o600)
}

// A Command is what to run in a box.
type Command struct {
	Argv []string
	Dir  string   // a real folder; the project's, if empty or outside it
	Env  []string // added to the box's own
	// Interruptible passes on the Ctrl-C that this process receives.
	Interruptible bool
}

// Run runs the turn's one command, and returns its exit status.
func (b *Box) Run(ctx context.Context, c Command) (int, error) {
	if !paths.Holds(b.gate.Dir(), c.Dir) {
		c.Dir = ""
	}
	dir := b.Path(cmp.Or(c.Dir, b.gate.Dir()))
	argv := make([]string, len(c.Argv))
	for i, arg := range c.Argv {
		if argv[i] = arg; filepath.IsAbs(arg) {
			argv[i] = b.Path(arg)
		}
	}
	env := setEnv(b.env, append(c.Env, "PWD="+dir)...)
	// Until this is on record, a crash leaves a view that holds nothing new.
	var earlier time.Time
	if b.view != nil {
		earlier, b.view.EnteredAt = b.view.EnteredAt, b.survey.start
		if err := b.view.save(); err != nil {
			return 0, err
		}
	}
	stopKeeping := b.keeper.watch()
	status, err := b.process.Run(ctx, jail.Command{Argv: argv, Dir: dir, Env: env, Interruptible: c.Interruptible})
	if err := stopKeeping(); err != nil {
		b.notes = append(b.notes, gate.Note{Message: "the agent's conversation or sign-in could not be saved: " + err.Error()})
	}
	refusal, refused := errors.AsType[*jail.StartError](err)
	if !refused {
		return status, err
	}
	if b.view != nil {
		b.view.EnteredAt = earlier
		_ = b.view.save() // at worst the view is kept, though nothing ran in it
	}
	next := "check the command's name, and that it is installed"
	if len(argv) == 1 && strings.Contains(filepath.Base(argv[0]), " ") {
		next = "give the command as separate words, or a shell's line as `-- sh -c '...'`"
	}
	return 0, fault.New(fault.InvalidInput, "%s", refusal.Reason).Then("%s", next)
}

// Close ends the turn. The view stays for as long as it holds anything to review.
func (b *Box) Close() {
	if b.process != nil {
		b.process.Close()
	}
	if b.survey != nil {
		b.survey.stop()
	}
	if b.view != nil {
		b.view.leave()
	} else if b.realTemp != "" {
		os.RemoveAll(b.realTemp)
	}
}
