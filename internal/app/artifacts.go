package app

import (
	"drawbridge/internal/fault"
	"drawbridge/internal/lifecycle/design"
)

func brokenArtifacts(p *patient) (found []Diagnostic) {
	if _, err := design.Load(p.gate.Workspace); err != nil {
		found = append(found, diagnostic(Error, fault.From(err), design.File))
	}
	for _, r := range p.records {
		if !r.Valid {
			f := fault.New(fault.InvalidState, "%s", r.Issue).Then("%s", r.NextAction)
			found = append(found, diagnostic(Error, f, r.File))
		}
	}
	return found
}
