package plan

import (
	"fmt"
	"strings"
	"time"

	"drawbridge/internal/fault"
	"drawbridge/internal/text/clip"
	"drawbridge/internal/workspace"
)

// An Execution is the record of the one write that an approval allows.
type Execution struct {
	Version         int              `json:"version"`
	ID              string           `json:"id"`
	PlanID          string           `json:"operationId"`
	SourceID        string           `json:"sessionId"`
	Outcome         Status           `json:"outcome"`
	StartedAt       time.Time        `json:"startedAt"`
	CompletedAt     time.Time        `json:"completedAt"`
	AffectedTargets []workspace.Path `json:"affectedTargets"` // those that differ from before
	DiagnosticCodes []fault.Code     `json:"diagnosticCodes"`
	Reason          string           `json:"reason,omitempty"` // why it did not complete
	Workflow        Quality          `json:"workflow"`
	MadeFolders     []workspace.Path `json:"madeFolders,omitempty"`
	ReplacedBy      string           `json:"replacedBy,omitempty"` // the plan that offers a stored change again
	// Rest is the plan that offers what was not approved.
	Rest string `json:"restOperationId,omitempty"`
	// Uncommitted says why the files were written, and the commit that was approved with them was not made.
	Uncommitted string `json:"uncommitted,omitempty"`
}

// Err describes an execution that did not complete.
func (e *Execution) Err() error {
	if e == nil || e.Outcome == Completed {
		return nil
	}
	return fault.New(e.DiagnosticCodes[0], "%s", e.Summary()).Then("%s", e.Workflow.NextAction)
}

// Summary says in a sentence how the write ended.
func (e *Execution) Summary() string {
	id := clip.ID(e.PlanID)
	switch e.Outcome {
	case Completed:
		return "all that was approved of plan " + id + " was written"
	case Partial:
		return e.Reason + "; plan " + id + " was taken back, except for what was edited since: " +
			JoinPaths(e.AffectedTargets)
	}
	return e.Reason + ", so nothing of plan " + id + " was written"
}

// Quality says whether a written change still needs QA before its release.
type Quality struct {
	FeatureID           string `json:"featureId,omitempty"`
	ReferenceDecision   string `json:"referenceDecision,omitempty"`
	VerifiedTargetCount int    `json:"verifiedTargetCount"`
	VisualQARequired    bool   `json:"visualQaRequired"`
	State               string `json:"qualityState"`
	NextAction          string `json:"nextAction"`
}

// The states of a [Quality].
const (
	QARequired    = "required"
	QANotRequired = "not-required"
)

// Quality says what is owed once a plan with this binding is written.
func (b Binding) Quality() Quality {
	q := Quality{
		FeatureID: b.FeatureID, ReferenceDecision: b.ReferenceDecision, VerifiedTargetCount: b.VerifiedTargetCount,
		VisualQARequired: b.VisualQARequired, State: QANotRequired,
	}
	switch {
	case b.FeatureID == "":
		q.NextAction = "Nothing more is required."
	case b.VisualQARequired || b.VerifiedTargetCount > 0:
		const steps = "`drawbridge qa run %[1]s --url URL`, then `drawbridge qa check %[1]s`"
		q.State = QARequired
		q.NextAction = fmt.Sprintf("CocoQA is required before release: "+steps+".", b.FeatureID)
	default:
		q.NextAction = "No visual QA is required. `drawbridge qa run " +
			b.FeatureID + "` runs the project's own checks."
	}
	return q
}

// JoinPaths lists the first ten paths.
func JoinPaths(paths []workspace.Path) string {
	var names []string
	for _, p := range paths[:min(10, len(paths))] {
		names = append(names, p.String())
	}
	if len(paths) > len(names) {
		names = append(names, "…")
	}
	return strings.Join(names, ", ")
}
