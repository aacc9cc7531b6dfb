package delegate

import (
	"bytes"
	"cmp"
	"encoding/json"
	"os"

	"drawbridge/internal/delegate/agent"
	"drawbridge/internal/fault"
	"drawbridge/internal/gate"
	"drawbridge/internal/network"
	"drawbridge/internal/sandbox"
	"drawbridge/internal/sandbox/jail"
	"drawbridge/internal/sys/thisprogram"
	"drawbridge/internal/turn"
)

// An order is all that a worker is told. It comes through a pipe, so that the
// prompt is in nobody's arguments.
type order struct {
	Project string
	Bounds  Bounds
	Request Request
	Follow  *Follow // nil for a new conversation
	// View is the conversation's, if that is known. Group is the race that a new one is in.
	View, Group string
}

// Bounds are what only the person chooses for a job, by flags.
type Bounds struct {
	// Isolation is [sandbox.Auto] if it is empty.
	Isolation sandbox.Isolation
	Guard     network.Guard
	Checks    turn.CheckOptions
}

// A receipt is a worker's one reply: its job, or why there is none.
type receipt struct {
	Job     string
	Refusal *fault.Error
}

// Start begins a job, and returns its id once that is on record. With follow
// nil, it is a new conversation's first turn.
func Start(g *gate.Gate, bounds Bounds, r Request, follow *Follow) (string, error) {
	o := order{Bounds: bounds, Request: r, Follow: follow}
	if follow != nil {
		o.View = follow.View
		if err := follow.check(&o.Request); err != nil {
			return "", err
		}
	}
	return start(g, o)
}

func checkOutside() error {
	// An agent may clear the environment of its servers, but not their ancestry.
	if os.Getenv(sandbox.InsideEnv) != "" || jail.Supervised() {
		return fault.New(fault.AccessDenied,
			"this is already running under Drawbridge, and a delegate cannot delegate").
			Then("do the task yourself")
	}
	return nil
}

func start(g *gate.Gate, o order) (string, error) {
	if err := cmp.Or(checkOutside(), o.Request.checkForm()); err != nil {
		return "", err
	}
	o.Project = g.Workspace.Dir()
	text, err := json.Marshal(o)
	if err != nil {
		return "", err
	}
	self, err := thisprogram.Path()
	if err != nil {
		return "", err
	}
	var reply bytes.Buffer
	cmd := jail.Orphan(self, workerName)
	cmd.Env = agent.Environ()
	cmd.Stdin = bytes.NewReader(text)
	cmd.Stdout = &reply
	var answer receipt
	if err := cmp.Or(cmd.Run(), json.Unmarshal(reply.Bytes(), &answer)); err != nil {
		return "", fault.New(fault.Unavailable, "cannot start a worker for the job: %w", err).Then("try again")
	}
	if answer.Refusal != nil {
		return "", answer.Refusal
	}
	return answer.Job, nil
}
