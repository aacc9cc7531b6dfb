package ux

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"drawbridge/internal/lifecycle/artifact"
	"drawbridge/internal/lifecycle/mdtext"
	"drawbridge/internal/lifecycle/ref"
)

// Generate writes the [Contract.Markdown] beside the contract, and returns its file.
func (u *Contract) Generate() (string, error) {
	file := u.Dir() + "/ux.md"
	return file, artifact.WriteFile(u.Project, file, []byte(u.Markdown()))
}

// Markdown renders the whole contract for a person, with its flows in Mermaid.
func (u *Contract) Markdown() string {
	var out strings.Builder
	fmt.Fprintf(&out, "# UX: %s\n\nRendered from `%s`, revision %d.\n\nBrief: %s\n",
		mdtext.Inline(u.Feature.Title), u.File(), u.Revision, mdtext.Inline(u.Brief))
	out.WriteString(mdtext.Table("## Actors", "Actor | Name | Goals | Permissions", u.Actors, func(a Actor) []string { return []string{a.ID, a.Name, list(a.Goals), list(a.Permissions)} }))
	for _, j := range u.Journeys {
		fmt.Fprintf(&out, "\n## Journey of %s: %s\n\n", j.ActorID, mdtext.Inline(j.Goal))
		bullets(&out, "Starts at", list(j.EntryPoints), "Other paths",
			list(j.AlternatePaths), "Ends well when", j.SuccessOutcome)
		out.WriteString(mdtext.Fence("mermaid", j.flow()))
	}
	states := map[string][]State{}
	for _, s := range u.States {
		states[s.ScreenID] = append(states[s.ScreenID], s)
	}
	for _, screen := range u.Screens {
		fmt.Fprintf(&out, "\n## Screen %s: %s\n", mdtext.Inline(screen.Surface), mdtext.Inline(screen.Purpose))
		out.WriteString(mdtext.Table("### States", "State | When | Shows | Actions | Recovery", states[screen.ID], func(s State) []string {
			if !s.applies() {
				return []string{s.Kind, "never: " + s.Rationale, "", "", ""}
			}
			return []string{s.Kind, s.EntryCondition, s.Content, list(s.Actions), s.Recovery}
		}))
	}
	if len(u.Transitions) > 0 {
		out.WriteString(mdtext.Table("## Transitions", "From | To | On | If | Feedback | Outcome | Recovery", u.Transitions, func(t Transition) []string {
			return []string{t.From, t.To, t.Trigger, t.Guard, t.Feedback, t.Outcome, t.Recovery}
		}) + mdtext.Fence("mermaid", u.stateFlow()))
	}
	out.WriteString(mdtext.Table("## Interactions", "State | Control | On | Does | Keyboard | Focus | Announces | Feedback | Recovery", u.Interactions, func(i Interaction) []string {
		return []string{i.StateID, i.Target, i.Trigger, i.Behavior, i.Keyboard, i.Focus, i.Announcement, i.Feedback, i.Recovery}
	}))
	for _, v := range u.Visuals {
		fmt.Fprintf(&out, "\n## Look of %s\n\n", v.ScreenID)
		bullets(&out, "States", list(v.StateIDs), "Order", list(v.Hierarchy), "Layout",
			pairs(v.Layout), "Tokens", pairs(v.Tokens), "Type", pairs(v.Typography),
			"Colour", pairs(v.Color), "Motion", pairs(v.Motion), "Other sizes", pairs(v.Responsive), "Why", v.Rationale)
	}
	out.WriteString(mdtext.Table("## Components", "Component | Decision | Reuses | Consent | Why", u.Components, func(d ComponentDecision) []string {
		return []string{d.Component, d.Decision, d.InventoryID, d.Consent, d.Rationale}
	}))
	if p := u.LatestPreview(); p != nil {
		out.WriteString(mdtext.Table(fmt.Sprint("## Preview ", p.Revision), "Picture | Shows", p.Screenshots, func(s Screenshot) []string { return []string{s.File, s.Description} }))
		out.WriteString(mdtext.Table("### Feedback", "When | Message", p.Feedback, func(f ref.Feedback) []string { return []string{f.CreatedAt, f.Message} }))
	}
	return out.String() + mdtext.List("## Other fields", u.Doc.Unknown())
}

func list(items []string) string { return strings.Join(items, "; ") }

func pairs(m map[string]string) string {
	var items []string
	for _, key := range slices.Sorted(maps.Keys(m)) {
		items = append(items, key+" = "+m[key])
	}
	return list(items)
}

// bullets takes labels and values in turn, and leaves out the empty.
func bullets(out *strings.Builder, labelled ...string) {
	for pair := range slices.Chunk(labelled, 2) {
		if pair[1] != "" {
			fmt.Fprintf(out, "- %s: %s\n", pair[0], mdtext.Inline(pair[1]))
		}
	}
}

// node keeps an id such as "end" from being read as a keyword.
func node(id string) string { return "id_" + strings.ReplaceAll(id, "-", "_") }

func (j Journey) flow() string {
	lines := []string{"flowchart TD"}
	for _, s := range j.Steps {
		lines = append(lines, fmt.Sprintf("  %s[%s]", node(s.ID), mdtext.Label(s.ScreenID+": "+s.Action)))
		for _, next := range s.Next {
			lines = append(lines, fmt.Sprintf("  %s -->|%s| %s", node(s.ID), mdtext.Label(s.Outcome), node(next)))
		}
		if len(s.Next) == 0 {
			lines = append(lines, fmt.Sprintf("  %s --> after_%[1]s([%s])", node(s.ID), mdtext.Label(s.Outcome)))
		}
	}
	return strings.Join(lines, "\n")
}

func (u *Contract) stateFlow() string {
	lines := []string{"flowchart LR"}
	for _, t := range u.Transitions {
		lines = append(lines,
			fmt.Sprintf("  %s[%q] -->|%s| %s[%q]", node(t.From), t.From, mdtext.Label(t.Trigger), node(t.To), t.To))
	}
	return strings.Join(lines, "\n")
}
