package ux

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"drawbridge/internal/fault"
	"drawbridge/internal/lifecycle/artifact"
	"drawbridge/internal/lifecycle/ref"
	"drawbridge/internal/project/source"
	"drawbridge/internal/sys/blob"
)

// A question fills one part of a design. They follow from the design, so an
// interview has no state of its own.
type question struct {
	artifact.Question
	open  bool
	apply func(t *source.Tree, a artifact.Answer) error
}

// when holds, for each of requiredKinds, the moment at which a screen is in it.
var when = []string{
	"when it opens", "while it waits for data", "when there is nothing to list", "when the task has succeeded", "when the input is wrong",
	"when its action is unavailable", "when something has failed", "without a network", "to someone who lacks access",
}

func (u *Contract) questions() (all []question) {
	ask := func(id, section string, form artifact.QuestionType, open bool, prompt, why string, apply func(*source.Tree, artifact.Answer) error) {
		all = append(all, question{artifact.Question{ID: id, Section: section, Prompt: prompt, Why: why, Type: form, Required: true}, open, apply})
	}
	ask("actors", "actors", artifact.List, len(u.Actors) == 0, "Who uses this, and what for?",
		"Write NAME: GOAL, such as Shopper: pay for an order.", u.addActors)
	ask("screens", "screens", artifact.List, len(u.Screens) == 0, "Which pages or dialogs does it have?",
		"Write PLACE: PURPOSE, such as /cart: check the order.", u.addScreens)
	covered, ids := u.covered(), []string{}
	for _, s := range u.Screens {
		ids = append(ids, s.ID)
		for i, kind := range requiredKinds {
			ask(s.ID+"."+kind, "states", artifact.Text, !covered[s.ID+"."+kind],
				fmt.Sprintf("What does %s show %s?", s.Surface, when[i]),
				"If that cannot happen, say :na and why.",
				func(_ *source.Tree, a artifact.Answer) error { return u.setState(s, i, a) })
		}
	}
	if len(ids) == 0 {
		return all
	}
	travels := setOf(u.Journeys, func(j Journey) string { return j.ActorID })
	for _, actor := range u.Actors {
		ask(actor.ID+".journey", "journeys", artifact.List, !travels[actor.ID],
			fmt.Sprintf("Which steps does %s take, in order?", actor.Name),
			"Write SCREEN: ACTION -> OUTCOME. The screens are "+strings.Join(ids, ", ")+".",
			func(_ *source.Tree, a artifact.Answer) error { return u.setJourney(actor, a) })
	}
	drawn := setOf(u.Visuals, func(v Visual) string { return v.ScreenID })
	for _, s := range u.Screens {
		ask(s.ID+".components", "visualRecommendations", artifact.List, !drawn[s.ID],
			fmt.Sprintf("What is %s built from, top to bottom?", s.Surface),
			"Name or describe each component. Those that the project has are reused.",
			func(t *source.Tree, a artifact.Answer) error { return u.setVisual(t, s, a) })
		all[len(all)-1].Required = false
	}
	for i, d := range u.Components {
		if d.Decision == "missing" {
			ask(d.ID+".consent", "componentDecisions", artifact.Choice, d.Consent != approved,
				fmt.Sprintf("The project has no %q. May it get one?", d.Component),
				"A new component is more to maintain.", func(_ *source.Tree, a artifact.Answer) error {
					u.Components[i].Consent = a.Items()[0]
					return nil
				})
			all[len(all)-1].Options = []string{approved, "declined"}
		}
	}
	return all
}

// Questions lists what the design leaves open.
func (u *Contract) Questions() []artifact.Question {
	open := []artifact.Question{}
	for _, q := range u.questions() {
		if q.open {
			open = append(open, q.Question)
		}
	}
	return open
}

// Answer puts the answer to one question, open or not, into the design.
func (u *Contract) Answer(
	ctx context.Context, t *source.Tree, id string, status artifact.Status, typed ...string,
) error {
	all := u.questions()
	i := slices.IndexFunc(all, func(q question) bool { return q.ID == id })
	if i < 0 {
		return fault.New(fault.InvalidInput, "%.100q is not a question of %s", id, u.Feature.ID).
			Then("`drawbridge ux check %s` lists the open ones; a whole section is given with --input", u.Feature.ID)
	}
	a, err := all[i].Answer(status, typed...)
	switch {
	case err != nil:
		return err
	case status == artifact.Deferred, status == artifact.NotApplicable && all[i].Section != "states":
		return fault.New(fault.InvalidInput, "%s cannot be %s", id, status).Then("answer it, or leave it open")
	}
	if err := all[i].apply(t, a); err != nil {
		return err
	}
	return u.redesigned(ctx, t)
}

// put replaces the item with item's id, or adds it.
func put[T any](items []T, item T, id func(T) string) []T {
	if i := slices.IndexFunc(items, func(had T) bool { return id(had) == id(item) }); i >= 0 {
		items[i] = item
		return items
	}
	return append(items, item)
}

// cut splits a line at sep, and refuses it unless both sides say something.
func cut(line, sep, form string) (before, after string, err error) {
	before, after, _ = strings.Cut(line, sep)
	before, after = strings.TrimSpace(before), strings.TrimSpace(after)
	if before == "" || after == "" {
		err = fault.New(fault.InvalidInput, "%.80q is not in the form %s", line, form).
			Then("write it that way; nothing was saved")
	}
	return before, after, err
}

// idOf gives a name without Latin letters an id too.
func idOf(name string) string {
	if name == "/" {
		return "home"
	}
	id, _ := artifact.Slug(fmt.Sprintf("%.40s", name))
	return cmp.Or(id, "n"+blob.Hash([]byte(name))[:6])
}

func (u *Contract) addActors(_ *source.Tree, a artifact.Answer) error {
	for _, line := range a.Items() {
		name, goal, err := cut(line, ": ", "NAME: GOAL")
		if err != nil {
			return err
		}
		u.Actors = put(u.Actors,
			Actor{ID: idOf(name), Name: name, Goals: []string{goal}}, func(a Actor) string { return a.ID })
	}
	return nil
}

func (u *Contract) addScreens(_ *source.Tree, a artifact.Answer) error {
	for _, line := range a.Items() {
		place, purpose, err := cut(line, ": ", "PLACE: PURPOSE")
		if err != nil {
			return err
		}
		u.Screens = put(u.Screens, Screen{idOf(place), place, purpose}, func(s Screen) string { return s.ID })
	}
	return nil
}

// stateID is the id that a screen's state of one kind has, or will have.
func (u *Contract) stateID(screen, kind string) string {
	if i := slices.IndexFunc(u.States, func(s State) bool { return s.ScreenID == screen && s.Kind == kind }); i >= 0 {
		return u.States[i].ID
	}
	return screen + "-" + kind
}

func (u *Contract) setState(screen Screen, kind int, a artifact.Answer) error {
	text := strings.Join(a.Items(), " ")
	s := State{ID: u.stateID(screen.ID, requiredKinds[kind]), ScreenID: screen.ID, Kind: requiredKinds[kind], EntryCondition: when[kind]}
	if i := slices.IndexFunc(u.States, func(had State) bool { return had.ID == s.ID }); i >= 0 {
		s = u.States[i]
	}
	s.Applicability = "applicable"
	s.Content = text
	s.Rationale = "It can happen."
	if a.Status == artifact.NotApplicable {
		if text == "" {
			return fault.New(fault.InvalidInput, "a state is ruled out with a reason").Then("say why it cannot happen")
		}
		s.Applicability = "not-applicable"
		s.Content = "None."
		s.Rationale = text
	}
	u.States = put(u.States, s, func(s State) string { return s.ID })
	return nil
}

func (u *Contract) setJourney(actor Actor, a artifact.Answer) error {
	const form = "SCREEN: ACTION -> OUTCOME"
	j := Journey{ID: actor.ID + "-journey", ActorID: actor.ID, Goal: cmp.Or(strings.Join(actor.Goals, "; "), u.Brief)}
	for i, line := range a.Items() {
		place, rest, err := cut(line, ": ", form)
		if err != nil {
			return err
		}
		action, outcome, err := cut(rest, "->", form)
		if err != nil {
			return err
		}
		at := slices.IndexFunc(u.Screens, func(s Screen) bool { return s.ID == idOf(place) || s.Surface == place })
		if at < 0 {
			return fault.New(fault.InvalidInput, "%.80q is not one of the screens", place).
				Then("name one that is, or add it by answering screens")
		}
		screen := u.Screens[at]
		step := Step{ID: fmt.Sprintf("%s-%d", actor.ID, i+1), Order: i + 1, ScreenID: screen.ID, StateID: u.stateID(screen.ID, "initial"), Action: action, Outcome: outcome}
		if i == 0 {
			j.EntryPoints = []string{screen.Surface}
		} else {
			j.Steps[i-1].Next = []string{step.ID}
		}
		j.Steps = append(j.Steps, step)
		j.SuccessOutcome = outcome
	}
	u.Journeys = put(u.Journeys, j, func(j Journey) string { return j.ID })
	return nil
}

func (u *Contract) setVisual(t *source.Tree, screen Screen, a artifact.Answer) error {
	v := Visual{
		ID: screen.ID + "-look", ScreenID: screen.ID, Hierarchy: a.Items(), Components: a.Items(), Rationale: screen.Purpose,
		Tokens: map[string]string{"text": "color-text", "surface": "color-surface", "action": "color-primary"},
	}
	u.Visuals = put(u.Visuals, v, func(v Visual) string { return v.ID })
	u.Components = slices.DeleteFunc(u.Components, func(d ComponentDecision) bool { return d.VisualID == v.ID })
	inventory := ref.Inventory(t, u.Inventory)
	for i, name := range v.Components {
		d := ComponentDecision{ID: screen.ID + "-" + idOf(name), VisualID: v.ID, Component: name, Decision: "missing", Consent: "pending", Rationale: "No component fits."}
		if slices.ContainsFunc(u.Components, func(had ComponentDecision) bool { return had.ID == d.ID }) {
			d.ID += fmt.Sprint("-", i+1)
		}
		if item, ok := ref.Best(t, inventory, name); ok {
			d.Decision = "reuse"
			d.InventoryID = item.ID
			d.Consent = "not-required"
			d.Rationale = item.Name + " fits."
		}
		u.Components = append(u.Components, d)
	}
	return nil
}
