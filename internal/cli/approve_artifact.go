package cli

import (
	"context"
	"fmt"

	"drawbridge/internal/gate"
	"drawbridge/internal/gate/audit"
	"drawbridge/internal/lifecycle/artifact"
	"drawbridge/internal/text/diff"
)

// An approvalRequest puts one version of an artifact before the person.
type approvalRequest struct {
	subject artifact.Subject
	state   artifact.Approval
	text    string // the content that subject.Hash is the hash of
	// record reads the artifact again, refuses if its hash has moved, and approves it.
	record func() error
}

// approveArtifact asks by the same rule as for a plan, and reports the outcome.
func (a *app) approveArtifact(ctx context.Context, g *gate.Gate, yes bool, r approvalRequest) error {
	config, err := g.Home().Config()
	if err != nil {
		return err
	}
	if r.state != artifact.Approved {
		if !yes || !config.ScriptedApproval {
			if err := askApproval(ctx, g, yes, r); err != nil {
				return err
			}
		}
		if err := r.record(); err != nil {
			return err
		}
	}
	switch {
	case a.json:
		return printJSON(struct {
			artifact.Subject
			Approval artifact.Approval `json:"approval"`
		}{r.subject, artifact.Approved})
	case r.state == artifact.Approved:
		say("The %s is approved already.", r.subject)
	default:
		say("Approved %s (%.12s). The approval lapses if its content changes.", r.subject, r.subject.Hash)
	}
	return nil
}

func askApproval(ctx context.Context, g *gate.Gate, yes bool, r approvalRequest) error {
	c, refusal := approvalConsole(g, yes)
	if refusal != nil {
		// The refusal stands even if it cannot be recorded.
		_ = g.Note(ctx, audit.Event{Type: audit.DecisionRefused, Subject: r.subject.String(), Code: refusal.Code, Channel: string(gate.ByCLI)})
		return refusal
	}
	defer c.close()
	text := r.text
	if r.state != artifact.Unapproved {
		text += fmt.Sprintf("\nThe %s %s.\n", r.subject, r.state.Explain())
	}
	if err := writeVisible(c.out, text); err != nil {
		return err
	}
	agreed, err := c.confirm(ctx, fmt.Sprintf("\nApprove %s (%.12s)?", diff.Visible(r.subject.String()), r.subject.Hash))
	if err != nil || agreed {
		return err
	}
	say("Nothing was approved.")
	return errReported
}
