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
func (a *front) approveArtifact(ctx context.Context, g *gate.Gate, yes bool, r approvalRequest) error {
	if r.state != artifact.Approved {
		if err := askApproval(ctx, g, yes, r); err != nil {
			return err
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

// askApproval returns nil once the person has agreed, or if a script may approve.
func askApproval(ctx context.Context, g *gate.Gate, yes bool, r approvalRequest) error {
	c, err := approvalConsole(ctx, g, yes, audit.Event{Subject: r.subject.String()})
	if c == nil {
		return err
	}
	defer c.close()
	text := r.text
	if r.state != artifact.Unapproved {
		text += fmt.Sprintf("\nThe %s %s.\n", r.subject, r.state.Explain())
	}
	if err := writeVisible(c.out, text); err != nil {
		return err
	}
	agreed, err := c.confirm(ctx,
		fmt.Sprintf("\nApprove %s (%.12s)?", diff.Visible(r.subject.String()), r.subject.Hash))
	if err != nil || agreed {
		return err
	}
	say("Nothing was approved.")
	return errReported
}
