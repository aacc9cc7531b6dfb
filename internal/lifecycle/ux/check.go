package ux

import (
	"cmp"
	"fmt"
	"slices"

	"drawbridge/internal/lifecycle/ref"
)

// A Diagnostic is one thing that a design lacks.
type Diagnostic struct {
	Code     string `json:"code"`
	Severity string `json:"severity"`
	Category string `json:"category"`
	Path     string `json:"path"`
	Message  string `json:"message"`
	Recovery string `json:"recovery"`
}

// A Report says whether a design is complete.
type Report struct {
	Valid           bool         `json:"valid"`
	ReadyForPreview bool         `json:"readyForPreview"`
	Diagnostics     []Diagnostic `json:"diagnostics"`
	Counts          struct {
		Actors       int `json:"actors"`
		Journeys     int `json:"journeys"`
		Screens      int `json:"screens"`
		States       int `json:"states"`
		Transitions  int `json:"transitions"`
		Interactions int `json:"interactions"`
		Visuals      int `json:"visuals"`
	} `json:"counts"`
}

const (
	maxDiagnostics  = 1000
	consentRequired = "UX_COMPONENT_CONSENT_REQUIRED"
)

// requiredKinds are the states that every screen must have, or rule out.
var requiredKinds = []string{"initial", "loading", "empty", "success", "validation", "disabled", "error", "offline", "permission"}

type checker struct {
	*Contract
	actors, screens, states map[string]bool
	category                string
	found                   []Diagnostic
}

func (c *checker) add(code, path, recovery, format string, args ...any) {
	c.found = append(c.found, Diagnostic{code, "error", c.category, path, fmt.Sprintf(format, args...), recovery})
}

func (c *checker) refer(known map[string]bool, section, id, code, path string) {
	if !known[id] {
		c.add(code, path, "add it to "+section+", or name one that is there", "%q is not in %s", id, section)
	}
}

func setOf[T any](items []T, key func(T) string) map[string]bool {
	set := make(map[string]bool, len(items))
	for _, item := range items {
		set[key(item)] = true
	}
	return set
}

// Check looks for what is missing, and for names that lead nowhere.
func (u *Contract) Check() (r Report) {
	c := checker{
		Contract: u, found: []Diagnostic{},
		actors:  setOf(u.Actors, func(a Actor) string { return a.ID }),
		screens: setOf(u.Screens, func(s Screen) string { return s.ID }),
		states:  setOf(u.States, func(s State) string { return s.ID }),
	}
	c.checkJourneys()
	c.checkStates()
	c.category = "interaction"
	for _, i := range u.Interactions {
		c.refer(c.states, "states", i.StateID, "UX_INTERACTION_STATE_UNKNOWN", "interactions."+i.ID+".stateId")
	}
	c.checkVisuals()
	r.Valid = len(c.found) == 0
	r.ReadyForPreview = len(c.found) == 0
	r.Diagnostics = c.found[:min(len(c.found), maxDiagnostics)]
	slices.SortStableFunc(r.Diagnostics, func(a, b Diagnostic) int { return cmp.Compare(a.Code, b.Code) })
	n := &r.Counts
	n.Actors = len(u.Actors)
	n.Journeys = len(u.Journeys)
	n.Screens = len(u.Screens)
	n.States = len(u.States)
	n.Transitions = len(u.Transitions)
	n.Interactions = len(u.Interactions)
	n.Visuals = len(u.Visuals)
	return r
}

func (c *checker) checkJourneys() {
	c.category = "journey"
	if len(c.Actors) == 0 {
		c.add("UX_ACTORS_MISSING", "actors", "say who uses the feature", "there is no actor")
	}
	if len(c.Journeys) == 0 {
		c.add("UX_JOURNEYS_MISSING", "journeys", "list the steps that take an actor to a goal", "there is no journey")
	}
	for _, j := range c.Journeys {
		at := "journeys." + j.ID + "."
		c.refer(c.actors, "actors", j.ActorID, "UX_ACTOR_UNKNOWN", at+"actorId")
		if len(j.Steps) == 0 {
			c.add("UX_JOURNEY_EMPTY", at+"steps", "give it a step", "the journey has no steps")
		} else {
			c.checkSteps(at, j.Steps)
		}
	}
}

func (c *checker) checkSteps(at string, steps []Step) {
	ids, next, follows := setOf(steps, func(s Step) string { return s.ID }), map[string][]string{}, map[string]bool{}
	for _, s := range steps {
		c.refer(c.screens, "screens", s.ScreenID, "UX_SCREEN_UNKNOWN", at+s.ID+".screenId")
		c.refer(c.states, "states", s.StateID, "UX_STATE_UNKNOWN", at+s.ID+".stateId")
		next[s.ID] = s.Next
		for _, id := range s.Next {
			c.refer(ids, "this journey's steps", id, "UX_STEP_UNKNOWN", at+s.ID+".nextStepIds")
			follows[id] = true
		}
	}
	if !slices.ContainsFunc(steps, func(s Step) bool { return len(s.Next) == 0 }) {
		c.add("UX_JOURNEY_TERMINAL_MISSING", at+"steps", "leave the last step's nextStepIds empty",
			"the journey never ends")
	}
	first := slices.DeleteFunc(slices.Clone(steps), func(s Step) bool { return follows[s.ID] })
	if len(first) != 1 {
		c.add("UX_JOURNEY_ROOT_INVALID", at+"steps", "let every step but the first follow another",
			"the journey has %d first steps", len(first))
	}
	if len(first) == 0 {
		return
	}
	reached := map[string]bool{}
	for queue := []string{first[0].ID}; len(queue) > 0; queue = queue[1:] {
		if id := queue[0]; !reached[id] {
			reached[id], queue = true, append(queue, next[id]...)
		}
	}
	for _, s := range steps {
		if !reached[s.ID] {
			c.add("UX_JOURNEY_DEAD_END", at+s.ID, "put it in an earlier step's nextStepIds, or remove it",
				"no path leads from %q to this step", first[0].ID)
		}
	}
}

func (u *Contract) covered() map[string]bool {
	return setOf(u.States, func(s State) string { return s.ScreenID + "." + s.Kind })
}

func (c *checker) checkStates() {
	c.category = "state"
	if len(c.Screens) == 0 {
		c.add("UX_SCREENS_MISSING", "screens", "name the pages or dialogs of the feature", "there is no screen")
	}
	covered := c.covered()
	for _, s := range c.Screens {
		for _, kind := range requiredKinds {
			if at := s.ID + "." + kind; !covered[at] {
				c.add("UX_REQUIRED_STATE_MISSING", "screens."+at,
					"describe it, or mark it not-applicable with a rationale", "the screen has no %s state", kind)
			}
		}
	}
	for _, s := range c.States {
		c.refer(c.screens, "screens", s.ScreenID, "UX_SCREEN_UNKNOWN", "states."+s.ID+".screenId")
	}
	for _, t := range c.Transitions {
		for _, id := range slices.Compact([]string{t.From, t.To}) {
			c.refer(c.states, "states", id, "UX_TRANSITION_STATE_UNKNOWN", "transitions."+t.ID)
		}
	}
}

func (c *checker) checkVisuals() {
	c.category = "visual"
	decided := setOf(c.Components, func(d ComponentDecision) string { return d.VisualID + "." + d.Component })
	for _, v := range c.Visuals {
		at := "visualRecommendations." + v.ID + "."
		c.refer(c.screens, "screens", v.ScreenID, "UX_VISUAL_SCREEN_UNKNOWN", at+"screenId")
		if len(v.Tokens) == 0 {
			c.add("UX_VISUAL_TOKENS_MISSING", at+"tokens", "name the Design Profile's tokens that it uses",
				"the recommendation uses no tokens")
		}
		for _, name := range v.Components {
			if !decided[v.ID+"."+name] {
				c.add("UX_COMPONENT_UNAUDITED", at+"components", "add it to componentDecisions, as reuse or missing",
					"nothing says whether %q exists", name)
			}
		}
	}
	visuals, inventory := setOf(c.Visuals, func(v Visual) string { return v.ID }), setOf(c.Inventory, func(i ref.Item) string { return i.ID })
	for _, d := range c.Components {
		at := "componentDecisions." + d.ID + "."
		c.refer(visuals, "visualRecommendations", d.VisualID, "UX_RECOMMENDATION_UNKNOWN", at+"recommendationId")
		switch {
		case d.Decision == "reuse" && !inventory[d.InventoryID]:
			c.add("UX_REUSE_TARGET_UNKNOWN", at+"inventoryId", "give an id from the inventory, or decide that it is missing", "%q is not in the inventory", d.InventoryID)
		case d.Decision == "missing" && d.Consent != "approved":
			c.add(consentRequired, at+"consent", "ask the person, then set consent to approved; or reuse a component",
				"%q would be a new component", d.Component)
		}
	}
}

// designState is the state of a contract that has no preview.
func (u *Contract) designState() string {
	found := u.Check().Diagnostics
	in := func(category string) bool {
		return slices.ContainsFunc(found, func(d Diagnostic) bool { return d.Category == category })
	}
	switch {
	case len(found) == 0:
		return readyForPreview
	case len(u.Actors) == 0 || len(u.Journeys) == 0:
		return "designing-journey"
	case in("state"):
		return "designing-states"
	case in("journey"):
		return "designing-journey"
	case in("interaction"):
		return "designing-interactions"
	case slices.ContainsFunc(found, func(d Diagnostic) bool { return d.Code == consentRequired }):
		return "awaiting-consent"
	}
	return "recommending-visuals"
}
