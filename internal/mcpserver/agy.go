package mcpserver

import (
	"cmp"

	"drawbridge/internal/delegate"
	"drawbridge/internal/delegate/agy"
	"drawbridge/internal/fault"
	"drawbridge/internal/gate"
)

func agyInstalled() bool {
	_, err := agy.CLI.Program()
	return err == nil
}

// agyShape also makes an error of a sign-in step that failed.
func agyShape(c *call) func(any, *fault.Error) reply {
	flat := flatShape(c)
	return func(data any, failure *fault.Error) reply {
		if step, ok := data.(agy.LoginStep); ok && failure == nil {
			return reply{body: step, failed: !step.OK}
		}
		return flat(data, failure)
	}
}

// handleAnywhere makes a handler that needs no project, so that someone can
// sign in from a server that has none.
func handleAnywhere[P any](do func(*call, P) (any, error)) func(*call) (any, error) {
	return func(c *call) (any, error) {
		var p P
		if err := decode(c.req.Params.Arguments, &p); err != nil {
			return nil, err
		}
		return do(c, p)
	}
}

var agyRun = &tool{
	name: "agy_run", title: "Run agy", toolset: agyTools, effect: runs,
	description: "Run agy on a self-contained prompt in a sandbox, and wait for its end. Edits come back as a plan for the person to approve. Trust status, not the response.",
	properties:  runProperties + `, "session": {"type": "string"}`,
	required:    []string{"prompt"},
	handler: handle(func(c *call, s *gate.Session, p agyRunParams) (any, error) {
		if p.Session != "" && p.Label != "" && p.Session != p.Label {
			return nil, fault.New(fault.InvalidInput, "session and label differ, and mean the same").
				Then("give one of them")
		}
		p.Label = cmp.Or(p.Label, p.Session)
		return c.runAgy(s, p.Request, nil)
	}),
}

type agyRunParams struct {
	runScope
	delegate.Request
	Session string `json:"session"`
}

var agyContinue = &tool{
	name: "agy_continue", title: "Continue with agy", toolset: agyTools, effect: runs,
	description: "Like agy_run, in the conversation named by conversation_id, label (or session) or continue_last.",
	properties:  followProperties,
	required:    []string{"prompt"},
	handler: handle(func(c *call, s *gate.Session, p agyContinueParams) (any, error) {
		return c.runAgy(s, p.Request, &p.Follow)
	}),
}

type agyContinueParams struct {
	runScope
	delegate.Request
	delegate.Follow
}

// runAgy waits for the whole turn, unless the client leaves. The job then goes on.
func (c *call) runAgy(s *gate.Session, r delegate.Request, follow *delegate.Follow) (any, error) {
	if r.CLI != "" {
		return nil, fault.New(fault.InvalidInput, `there is no argument "cli"`).
			Then("leave it out, or use delegate_run")
	}
	r.CLI = agy.CLI.Name
	id, err := c.startJob(s, r, follow)
	if err != nil {
		return nil, err
	}
	return c.awaitJob(s, id, c.closing)
}
