package mcpserver

import (
	"context"
	"strings"
	"time"

	"drawbridge/internal/datadiff"
	"drawbridge/internal/fault"
	"drawbridge/internal/gate"
	"drawbridge/internal/gate/plan"
	"drawbridge/internal/gate/proposal"
	"drawbridge/internal/workspace"
)

var mutationStatus = &tool{
	name: "mutation_status", title: "Wait for a decision", toolset: mutationTools, effect: reads,
	description: "Wait up to 50 s for the person's decision on a plan, and report its status, a denial's reason, line comments and the next step. " +
		"If it is still pending, call again.",
	properties: `"operationId": {"type": "string"}, "waitSeconds": {"type": "integer", "minimum": 0, "maximum": 50, "description": "Default 50."}`,
	required:   []string{"operationId"},
	handler:    handle(mutationState),
}

// checksRoom is how much of a reply, or of a form, the output of checks may take.
const checksRoom = 4000

// maxWait stays under the minute after which some clients give up.
const maxWait = 50

type statusParams struct {
	bridgeScope
	OperationID string `json:"operationId"`
	WaitSeconds *int   `json:"waitSeconds"`
}

type statusResult struct {
	OperationID string           `json:"operationId"`
	Status      plan.Status      `json:"status"`
	Checks      plan.Checks      `json:"checks,omitempty"`
	Database    datadiff.Changes `json:"database,omitempty"`
	Promoted    bool             `json:"promoted,omitempty"`
	Reason      string           `json:"reason,omitempty"`
	Comments    []plan.Comment   `json:"comments,omitempty"`
	NotApproved []workspace.Path `json:"notApproved,omitempty"`
	ReplacedBy  string           `json:"replacedBy,omitempty"`
	NextAction  string           `json:"nextAction"`
	Decision    *plan.Decision   `json:"decision,omitempty"`
	Execution   *executionResult `json:"execution,omitempty"`
}

func mutationState(c *call, s *gate.Session, p statusParams) (any, error) {
	if p.OperationID == "" {
		return nil, errMissing("operationId")
	}
	patience, stop, err := c.patience("waitSeconds", p.WaitSeconds)
	if err != nil {
		return nil, err
	}
	defer stop()
	rec, err := s.Wait(c.ctx, p.OperationID, patience)
	if err != nil {
		return nil, err
	}
	r := statusResult{OperationID: rec.ID, Status: rec.Status, ReplacedBy: rec.ReplacedBy(), Execution: executionResultOf(rec)}
	r.Checks = rec.Checks.Brief(checksRoom)
	r.Database = rec.Database.Brief(10)
	r.Promoted = rec.Promotion != nil
	r.NotApproved = firstPaths(rec.NotApproved())
	if rec.Decision != nil {
		decision := *rec.Decision
		r.Reason = decision.Reason
		decision.Reason = ""
		r.Comments = decision.Comments
		decision.Comments = nil
		decision.ApprovedTargets = firstPaths(decision.ApprovedTargets)
		decision.Parts = decision.Parts[:min(len(decision.Parts), proposal.MaxFiles)]
		decision.Landing = decision.Landing.Brief()
		r.Decision = &decision
	}
	switch rec.Status {
	case plan.Pending:
		r.NextAction = "the person decides with `" + rec.ApproveCommand() +
			"` or `drawbridge review`; call mutation_status again to go on waiting"
	case plan.Approved:
		r.NextAction = strings.TrimSuffix("call mutation_execute; "+rec.Rest(), "; ")
	default:
		r.NextAction = fault.From(rec.Undecided()).Next
	}
	return r, nil
}

// patience returns a channel that is closed when a call has waited as long as
// the named argument allows, or the client's input has ended.
func (c *call) patience(argument string, seconds *int) (done <-chan struct{}, stop func(), err error) {
	if seconds == nil {
		seconds = new(maxWait)
	}
	if *seconds < 0 || *seconds > maxWait {
		return nil, nil, errRange(argument, 0, maxWait)
	}
	ctx, cancel := context.WithTimeout(c.ctx, time.Duration(*seconds)*time.Second)
	go func() {
		select {
		case <-c.closing:
			cancel()
		case <-ctx.Done():
		}
	}()
	return ctx.Done(), cancel, nil
}
