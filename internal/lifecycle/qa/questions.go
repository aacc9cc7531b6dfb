package qa

import (
	"slices"
	"strings"

	"drawbridge/internal/lifecycle/artifact"
)

// A Question is one step of the interview.
type Question struct {
	artifact.Question
	Category string `json:"category"`
}

// Questions lists the whole interview, for the plan's mode and cases.
func (p *Plan) Questions() []Question {
	thorough := p.Mode == Thorough
	design := slices.ContainsFunc(p.Cases, func(c Case) bool { return strings.HasPrefix(c.Source, fromDesign) })
	var all []Question
	for _, q := range []struct {
		asked                     bool
		id, category, prompt, why string
	}{
		{true, "target-environments", "compatibility", "Where does it have to work before release?", "A pass on a laptop says little about staging or production."},
		{true, "browsers-devices", "responsive", "Which browsers and screen sizes do its users have?", "The automatic run covers Chromium alone; someone must try the rest."},
		{true, "test-data", "functional", "What data and which accounts may the tests use?", "Tests must not touch real records. Name accounts, never their passwords."},
		{true, "release-blockers", "functional", "What kind of fault would stop the release?", "It is easier to agree on this before a fault is found."},
		{true, "accessibility-target", "accessibility", "What level of accessibility is promised?", "Names and contrast are measured; keyboard and screen reader use need a person."},
		{true, "security-abuse", "security", "What must a hostile or careless user be unable to do?", "Acceptance criteria seldom say what has to be refused."},
		{thorough, "performance-thresholds", "performance", "How fast must it be, in numbers?", "Without a figure, no result can fail."},
		{thorough, "compatibility-risks", "compatibility", "What that works today could this break?", "Those parts need testing again."},
		{thorough, "exploratory-charter", "edge-case", "Where should someone try to break it by hand?", "Written cases find only the faults that were foreseen."},
		{design, "design-profile-scope", "visual", "Which themes and components does it use?", "Each theme can fail in its own way."},
		{design, "design-evidence", "visual", "How will each design case be shown to hold?", "A screenshot or a measurement can be checked by someone else."},
		{design, "design-viewports", "responsive", "At which sizes and zoom levels must it be looked at?", "Layouts break between the sizes that were designed."},
		{design && thorough, "design-waivers", "visual", "Who can let a small departure from the design through?", "Otherwise whoever is in a hurry decides."},
	} {
		if q.asked {
			all = append(all, Question{artifact.Question{ID: q.id, Prompt: q.prompt, Why: q.why, Type: artifact.Text, Required: true}, q.category})
		}
	}
	return all
}

// OpenQuestions lists those that still need an answer.
func (p *Plan) OpenQuestions() []Question {
	return slices.DeleteFunc(p.Questions(), func(q Question) bool { return p.Answers[q.ID].Resolved() })
}
