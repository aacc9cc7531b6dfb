package mcpserver

import (
	"drawbridge/internal/gate"
	"drawbridge/internal/gate/plan"
	"drawbridge/internal/gate/proposal"
	"drawbridge/internal/workspace"
)

var mutationExecute = &tool{
	name: "mutation_execute", title: "Write an approved plan", toolset: mutationTools, effect: overwrites,
	description: "Write a plan's approved files, all or nothing. An undecided plan is put to the person if the client can ask; " +
		"otherwise the reply is APPROVAL_REQUIRED. An approval works once, for 15 minutes.",
	properties: `"operationId": {"type": "string"}`,
	required:   []string{"operationId"},
	handler:    handle(executeMutation),
}

type executeParams struct {
	bridgeScope
	OperationID string `json:"operationId"`
}

func executeMutation(c *call, s *gate.Session, p executeParams) (any, error) {
	if p.OperationID == "" {
		return nil, errMissing("operationId")
	}
	decided, err := c.seekDecision(s, p.OperationID)
	if err != nil {
		return nil, err
	}
	if decided == nil || decided.Execution == nil {
		if decided, err = s.Execute(c.ctx, p.OperationID); err != nil {
			return nil, err
		}
	}
	return executionResultOf(decided), nil
}

type executionResult struct {
	plan.Execution
	AffectedCount int              `json:"affectedCount"`
	NotApproved   []workspace.Path `json:"notApproved,omitempty"`
}

func executionResultOf(rec *plan.Record) *executionResult {
	if rec.Execution == nil {
		return nil
	}
	r := &executionResult{*rec.Execution, len(rec.Execution.AffectedTargets), firstPaths(rec.NotApproved())}
	r.AffectedTargets = firstPaths(r.AffectedTargets)
	r.MadeFolders = nil
	if rest := rec.Rest(); rest != "" && r.Outcome == plan.Completed {
		r.Workflow.NextAction = "Only part of the plan was written: " + rest + "."
		if rec.Workflow.FeatureID != "" {
			r.Workflow.NextAction += " " + rec.Execution.Workflow.NextAction
		}
	}
	return r
}

// firstPaths keeps a reply small when a stored plan has thousands of files. The
// paths of an agent's own plan always fit.
func firstPaths(paths []workspace.Path) []workspace.Path {
	budget := proposal.MaxFiles * (workspace.MaxTypedPath + len(`"",`))
	for i, p := range paths {
		budget -= len(p.String()) + len(`"",`)
		if budget < 0 {
			return paths[:i]
		}
	}
	return paths
}
