package app

import (
	"context"
	"slices"
	"time"

	"drawbridge/internal/gate"
	"drawbridge/internal/gate/audit"
	"drawbridge/internal/sandbox/view"
)

// Troubles finds what is wrong with all that Drawbridge keeps for a project.
// Some troubles hide others, which show once they are repaired.
func Troubles(ctx context.Context, g *gate.Gate, thorough bool) []gate.Trouble {
	if found := g.Troubles(ctx, thorough); len(found) > 0 {
		return found
	}
	return view.Troubles(ctx, g)
}

// maxRounds is more than the longest chain of troubles: a key, the records, a write, the views.
const maxRounds = 8

// Repair repairs every trouble that can be, and returns them with the folder
// that holds what was set aside.
func Repair(ctx context.Context, g *gate.Gate) (repaired []gate.Trouble, aside string, err error) {
	aside = g.Workspace.StatePath("set-aside", time.Now().UTC().Format("2006-01-02T15.04.05.000"))
	for range maxRounds {
		found := slices.DeleteFunc(Troubles(ctx, g, true), func(t gate.Trouble) bool { return t.Repair == nil })
		for _, t := range found {
			if err := t.Repair(ctx, aside); err != nil {
				return repaired, aside, err
			}
			repaired = append(repaired, t)
		}
		if len(found) == 0 {
			break
		}
	}
	if len(repaired) == 0 {
		return nil, "", nil
	}
	return repaired, aside, g.Log(ctx, audit.Event{Type: audit.Repaired, Targets: len(repaired)})
}

func brokenRecords(p *patient) (found []Diagnostic) {
	for _, t := range p.troubles {
		found = append(found, diagnostic(Error, t.Problem, p.gate.Workspace.StatePath()))
	}
	return found
}
