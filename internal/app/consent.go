package app

import (
	"context"

	"drawbridge/internal/fault"
	"drawbridge/internal/gate"
	"drawbridge/internal/gate/audit"
	"drawbridge/internal/home"
)

// A Consent is a request for something that only a person may allow.
type Consent struct {
	// Scripted is whether the caller asks to do without the person, as with --yes.
	Scripted bool
	// Reach finds the person, and reports whether there is one to ask.
	Reach func() bool
	// Act and Shortcut name, for a refusal, what needs the person and what would skip them.
	Act, Shortcut string
	// Refusal is what the audit log says if there is nobody.
	Refusal audit.Event
}

// Require holds the rule that a person must agree. It reaches for the person unless a
// script asks and the user's own config allows that, since an agent with a shell could
// pass any flag. If a person is needed and there is none, it refuses.
func (c Consent) Require(h *home.Home) error {
	config, err := h.Config()
	if err != nil {
		return err
	}
	if c.Scripted && config.ScriptedApproval || c.Reach() {
		return nil
	}
	return fault.New(fault.ApprovalRequired, "%s needs a person at a terminal, and there is none", c.Act).
		Then("run it in a terminal; %s", ScriptedOnly(h, c.Shortcut))
}

// RequireConsent is [Consent.Require] in a project, whose audit log gets the refusal.
func RequireConsent(ctx context.Context, g *gate.Gate, c Consent) error {
	err := c.Require(g.Workspace.Home())
	if fault.Is(err, fault.ApprovalRequired) {
		c.Refusal.Type = audit.DecisionRefused
		c.Refusal.Code = fault.ApprovalRequired
		_ = g.Log(ctx, c.Refusal) // the refusal stands even if it cannot be recorded
	}
	return err
}

// ScriptedOnly says which setting a way around the person needs.
func ScriptedOnly(h *home.Home, shortcut string) string {
	return shortcut + " only with scripted_approval = true in " + h.ConfigPath()
}
