package view

import (
	"cmp"
	"context"
	"crypto/rand"
	"slices"
	"time"

	"drawbridge/internal/gate/plan"
	"drawbridge/internal/network"
	"drawbridge/internal/sandbox"
	"drawbridge/internal/sandbox/jail"
	"drawbridge/internal/text/clip"
)

// A Turn is the record of one use of a view.
type Turn struct {
	plan.Turn
	StartedAt time.Time `json:"startedAt"`
	// Warnings are about the turn as a whole.
	Warnings []plan.Note `json:"warnings,omitempty"`
	// LeftOut is what no earlier turn had left out.
	LeftOut []plan.Note    `json:"leftOut,omitempty"`
	Network network.Report `json:"network,omitzero"`
	// Harvested is false until a plan has been made of the view since the turn.
	Harvested bool `json:"harvested"`
}

// IsNew reports whether no command has run in the view.
func (v *View) IsNew() bool { return v.UsedAt.IsZero() }

// Begin readies the view for a turn in which it hides these names too, and starts
// to note what the project holds.
func (v *View) Begin(ctx context.Context, hidden []string) error {
	v.Hidden = slices.Compact(slices.Sorted(slices.Values(append(v.Hidden, hidden...))))
	if !v.IsNew() {
		if err := v.settle(ctx); err != nil {
			return err
		}
	}
	v.presence.Door = v.newDoor()
	v.survey = startSurvey(ctx, v.Workspace(), time.Now())
	if v.IsNew() {
		v.Isolation = sandbox.Overlay
		head := v.gate.Head(ctx)
		v.Branch = head.Branch
		v.standAt(head.Commit)
	}
	return nil
}

func (v *View) newDoor() jail.Door {
	return jail.Door{Path: v.Workspace().Home().Path("run", rand.Text()[:12]+".sock"), Key: rand.Text()}
}

// ForeignAtStart names a file that an overlay could not write, among those that are seen before a command starts.
func (v *View) ForeignAtStart() string {
	<-v.survey.begun
	return v.survey.foreign
}

// ForeignLater names such a file among the rest. Call it once the command has ended.
func (v *View) ForeignLater() string {
	v.survey.stop()
	return v.survey.foreignLater
}

const cutShort = "was cut short"

// Start puts a turn on record just before its command runs, and lets other processes
// look in. The turn reads as cut short until [View.End] says otherwise. If the command
// cannot be started, call takeBack.
func (v *View) Start(origin plan.Origin, report sandbox.Report, purpose plan.Purpose) (takeBack func(), err error) {
	v.survey.awaitStart()
	earlier := v.record
	v.EnteredAt = v.survey.start
	v.addTurn(origin, report)
	if err := v.save(); err != nil {
		return nil, err
	}
	return func() {
		v.record = earlier
		_ = v.save() // at worst the view is kept, though nothing ran in it
	}, v.announce(report, purpose)
}

func (v *View) addTurn(origin plan.Origin, report sandbox.Report) {
	origin.Isolation = string(v.Isolation)
	v.turn = len(v.Turns)
	begun := plan.Turn{Origin: origin, Failure: cutShort}
	v.Turns = append(v.Turns, Turn{Turn: begun, StartedAt: plan.Now(), Network: report.Network})
}

// End notes how the turn failed, if it did, and what it contacted. [View.Harvest] puts that on record.
func (v *View) End(ctx context.Context, failure string, contacted network.Report, warnings ...plan.Note) error {
	v.survey.stop()
	if contacted.Mode.IsGuarded() {
		v.ShareNetwork(contacted)
	}
	if err := v.withdraw(ctx); err != nil {
		return err
	}
	v.Turns[v.turn].Failure = failure
	v.Turns[v.turn].Warnings = warnings
	v.Turns[v.turn].Network = contacted
	return nil
}

// tell adds to a draft the turns that no plan has told of yet. The first turn to
// work on a plan is its author, and the others are listed.
func (v *View) tell(d *plan.Draft) {
	for _, t := range v.Turns {
		if t.Harvested {
			continue
		}
		if v.live && t.Failure == cutShort {
			t.Failure = "was still running"
		}
		subject := map[plan.Kind]string{plan.FromTry: "the command", plan.FromDelegate: "the run"}[t.Kind]
		if d.Origin == (plan.Origin{}) {
			d.Origin = t.Origin
		} else {
			d.LaterTurns = append(d.LaterTurns, t.Turn)
			subject = "a later turn (" + clip.Runes(t.Origin.Describe(), 80) + ")"
		}
		d.Origin.RestOf = "" // it is no longer just that
		if t.Failure != "" {
			d.Warn(plan.Note{Message: subject + " " + t.Failure + ", so its work may be unfinished"})
		}
		d.Warn(t.Warnings...)
		d.Network = d.Network.Then(t.Network)
		if !d.Origin.Kind.FromView() {
			d.Origin.Kind = t.Kind // a plan on trial has become this view's
		}
	}
	d.Origin = cmp.Or(d.Origin, v.Origin) // files that are included later are still that turn's
	d.Origin.Isolation = string(v.Isolation)
}

// closeTurns marks every turn as harvested, and lays what is newly left out to the last.
func (v *View) closeTurns(leftOut []plan.Note) {
	known := map[plan.Note]bool{}
	for i, t := range v.Turns {
		v.Turns[i].Harvested = true
		v.Turns[i].Network = network.Report{Mode: t.Network.Mode} // the plan and the log have the rest
		for _, note := range t.LeftOut {
			known[note] = true
		}
	}
	for _, note := range leftOut {
		if last := len(v.Turns) - 1; last >= 0 && !known[note] {
			v.Turns[last].LeftOut = append(v.Turns[last].LeftOut, note)
		}
	}
	v.EnteredAt = time.Time{}
}
