package mcpserver

import (
	"cmp"
	"slices"

	"drawbridge/internal/gate"
	"drawbridge/internal/lifecycle/artifact"
	"drawbridge/internal/lifecycle/ref"
	"drawbridge/internal/project"
	"drawbridge/internal/project/component"
	"drawbridge/internal/project/source"
)

var cocorefAudit = &tool{
	name: "cocoref_audit", title: "Audit a reference", toolset: lifecycleTools, effect: reads,
	description: "Check which of the UI components that a design reference (name) needs already exist. Pass requirements to try others.",
	properties: `"name": {"type": "string"}, "requirements": {"type": "array", "items": {"type": "object", "properties": {
		"id": {"type": "string"}, "description": {"type": "string"}, "query": {"type": "string"}}, "additionalProperties": false}}, "cursor": {"type": "string"}`,
	required: []string{"name"},
	handler:  handle(auditRef),
}

type refParams struct {
	bridgeScope
	Name         string `json:"name"`
	Requirements []struct {
		ID          string `json:"id"`
		Description string `json:"description"`
		Query       string `json:"query"`
	} `json:"requirements"`
	Cursor string `json:"cursor"`
}

type auditedNeed struct {
	ID              string                `json:"id"`
	Description     string                `json:"description"`
	Decision        string                `json:"decision"`
	Matches         []component.Component `json:"matches"`
	Similar         []component.Component `json:"similar,omitempty"`
	ConsentRequired bool                  `json:"consentRequired,omitempty"`
}

type refAudit struct {
	Lifecycle        string                `json:"lifecycle"`
	Name             string                `json:"name"`
	State            string                `json:"state"`
	Source           string                `json:"source"`
	File             string                `json:"canonicalFile"`
	Audited          bool                  `json:"auditedExistingComponents"`
	Inventory        []component.Component `json:"inventory"`
	Requirements     []auditedNeed         `json:"requirements"`
	Missing          []auditedNeed         `json:"missingComponents"`
	MutationRequired bool                  `json:"mutationRequired"`
	Next             string                `json:"nextAction"`
	NextCursor       string                `json:"nextCursor,omitempty"`
}

func auditRef(c *call, s *gate.Session, p refParams) (any, error) {
	r, err := ref.Load(s.Workspace, p.Name)
	if err != nil {
		return nil, err
	}
	id, _ := artifact.ID(s.Workspace, p.Name) // Load has checked it
	var needs []ref.Need
	for _, q := range p.Requirements {
		needs = append(needs, ref.Need{ID: q.ID, Description: q.Description, Query: q.Query})
	}
	out := refAudit{Lifecycle: "cocoref", Name: id, State: "proposed", Source: "proposed", File: artifact.Ref.File(id), Audited: true, MutationRequired: r == nil}
	out.Next = "to bind a plan to it, the person runs `drawbridge ref create " +
		id + " --image FILE`, then `ref audit` and `ref approve`"
	if r != nil {
		out.State = r.Summary()
		out.Source = "canonical"
		out.Next = r.Next()
		if len(needs) == 0 {
			needs = r.Needs()
		}
	}
	if err := ref.CheckNeeds(needs); err != nil {
		return nil, err
	}
	tree, err := project.Of(s.Workspace).Tree(c.ctx)
	if err != nil {
		return nil, err
	}
	audited := matchNeeds(tree, needs, r)
	missing := slices.DeleteFunc(slices.Clone(audited), func(n auditedNeed) bool { return n.Decision == "reuse" })
	if slices.ContainsFunc(missing, func(n auditedNeed) bool { return n.ConsentRequired }) {
		out.Next = "reuse the matches, and ask the person before writing a missing component; " + out.Next
	}
	all, _ := component.List(tree)
	return withinPage(out.File)(pageParams{Cursor: p.Cursor}.page(100, func(offset, limit int) any {
		w := &window{offset: offset, limit: limit}
		out.Inventory = through(w, all)
		out.Requirements = through(w, audited)
		out.Missing = through(w, missing)
		out.NextCursor = nextCursor(offset, limit, w.longest)
		return out
	}))
}

func matchNeeds(tree *source.Tree, needs []ref.Need, r *ref.Ref) (audited []auditedNeed) {
	for _, n := range needs {
		query, consented := n.Description, false
		if r != nil {
			query, consented = r.Settled(n)
		}
		fit, similar := ref.Match(tree, cmp.Or(n.Query, query))
		a := auditedNeed{ID: n.ID, Description: n.Description, Decision: "reuse", Matches: through(&window{limit: 20}, fit)}
		if len(fit) == 0 {
			a.Decision = "missing"
			a.ConsentRequired = !consented
			a.Similar = through(&window{limit: 3}, similar)
		}
		audited = append(audited, a)
	}
	return audited
}
