package gate

import (
	"context"
	"errors"
	"syscall"
	"time"

	"github.com/google/uuid"

	"drawbridge/internal/fault"
	"drawbridge/internal/gate/audit"
	"drawbridge/internal/home"
	"drawbridge/internal/sys/blob"
	"drawbridge/internal/text/clip"
	"drawbridge/internal/workspace"
)

// An Execution is the record of the one write that an approval allows.
type Execution struct {
	Version         int              `json:"version"`
	ID              string           `json:"id"`
	OperationID     string           `json:"operationId"`
	SessionID       string           `json:"sessionId"`
	Outcome         Status           `json:"outcome"`
	StartedAt       time.Time        `json:"startedAt"`
	CompletedAt     time.Time        `json:"completedAt"`
	AffectedTargets []workspace.Path `json:"affectedTargets"` // those that differ from before
	DiagnosticCodes []fault.Code     `json:"diagnosticCodes"`
	Reason          string           `json:"reason,omitempty"` // why it did not complete
	Workflow        Quality          `json:"workflow"`
	MadeFolders     []workspace.Path `json:"madeFolders,omitempty"`
	ReplacedBy      string           `json:"replacedBy,omitempty"` // the plan that offers a stored change again
}

// CanExecute reports whether the session can get at a plan's content.
func (s *Session) CanExecute(p *Plan) bool { return p.Stored() || p.SessionID == s.id }

// Execute writes an approved plan of this session. Whatever comes of the write,
// it uses the approval up.
func (s *Session) Execute(ctx context.Context, id string) (*Execution, error) {
	var op *Operation
	refusal := audit.Event{Type: audit.ExecutionRefused, SessionID: s.id}
	err := s.locked(ctx, func(tx *txn) (err error) {
		if op, err = tx.find(id); err != nil {
			return err
		}
		refusal.OperationID = op.ID
		switch {
		case op.Status != Pending && op.Status != Approved:
			return op.closed()
		case !s.CanExecute(op.Plan):
			return fault.New(fault.Conflict, "plan %s belongs to another session", clip.ID(op.ID)).Then("only the server that planned it can write it")
		case op.Status == Pending:
			return fault.New(fault.ApprovalRequired, "plan %s has not been approved", clip.ID(op.ID)).
				Then("ask the person to run `%s` or `drawbridge review` in %s, and wait with mutation_status", op.ApproveCommand(), s.Dir())
		case op.Stored():
			return tx.executeStored(op)
		}
		if err := tx.execute(op, s.content(op.ID)); err != nil {
			return err
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		s.release(op.ID)
		return nil
	})
	if err != nil {
		return nil, s.refused(ctx, refusal, err)
	}
	return op.Execution, op.Execution.err()
}

func (tx *txn) executeStored(op *Operation) error {
	content, closer, err := tx.ContentOf(op.Plan)
	if err != nil {
		return err
	}
	defer closer.Close()
	return tx.execute(op, content)
}

// execute sets op.Execution, unless it fails without knowing how the write ended.
func (tx *txn) execute(op *Operation, content blob.Source) error {
	d := op.Decision
	targets := op.only(d.ApprovedTargets)
	if d.SessionID != op.SessionID || d.ReviewedHashes != op.ReviewedHashes || d.ApprovedHashes != op.hashOf(targets) {
		return fault.New(fault.Conflict, "the approval of plan %s is for other content", clip.ID(op.ID)).Then("plan the change again")
	}
	rules, err := loadPolicy(tx.At(op.Project))
	if err != nil {
		return err
	}
	if err = rules.admit(op.Plan, d.Role, targets); err == nil {
		err = tx.holds(op.Plan, targets)
	}
	if err != nil {
		return tx.conclude(op, workspace.Result{ID: op.ID, StartedAt: now(), Cause: err})
	}
	err = tx.lock.Apply(op.ID, op.Project, changesOf(targets), content, func(r workspace.Result) error { return tx.conclude(op, r) })
	if op.Execution != nil && tx.Interrupted() {
		return nil // the outcome stands, and the next recovery records it
	}
	return err
}

func (tx *txn) recovered(result workspace.Result) error {
	op, err := tx.load(result.ID)
	if missing(err) || err == nil && !tx.queued(op.ID) {
		return nil // all is on record
	} else if err != nil {
		return err
	}
	if err := tx.conclude(op, result); err != nil {
		return err
	}
	if tx.OnRecovery != nil {
		tx.OnRecovery(*op.Execution)
	}
	return nil
}

// conclude records how a write ended. It can be repeated until it succeeds.
func (tx *txn) conclude(op *Operation, result workspace.Result) error {
	if op.Execution == nil {
		op.Execution = op.executionOf(result)
		op.Status = op.Execution.Outcome
	}
	e := op.Execution
	if e.ReplacedBy != "" {
		if err := tx.requeue(op.Plan, e.ReplacedBy); err != nil {
			return err
		}
	}
	if err := tx.deliver(op); err != nil {
		return err
	}
	if err := tx.write(op.ID, executionRecord, e); err != nil {
		return err
	}
	event := audit.Event{Type: audit.Executed, OperationID: op.ID, SessionID: op.SessionID, Outcome: string(e.Outcome), Targets: len(e.AffectedTargets)}
	if op.Decision != nil {
		event.Role, event.Hashes = string(op.Decision.Role), op.Decision.ApprovedHashes
	}
	if len(e.DiagnosticCodes) > 0 {
		event.Code = e.DiagnosticCodes[0]
	}
	if err := tx.log().Append(event); err != nil {
		return errRecording(err)
	}
	return tx.dequeue(op.ID)
}

func (op *Operation) executionOf(result workspace.Result) *Execution {
	e := &Execution{
		Version: home.RecordVersion, ID: uuid.NewString(), OperationID: op.ID, SessionID: op.SessionID,
		StartedAt: result.StartedAt.Truncate(time.Millisecond), CompletedAt: now(),
		AffectedTargets: []workspace.Path{}, DiagnosticCodes: []fault.Code{}, MadeFolders: result.Made,
		Workflow: op.Workflow.quality(),
	}
	if result.Written {
		e.Outcome, e.AffectedTargets = Completed, pathsOf(op.Targets)
		if op.Decision != nil {
			e.AffectedTargets = op.Decision.ApprovedTargets
		}
		return e
	}
	code := fault.MutationFailed
	e.Outcome, e.Reason = RolledBack, "the process died during the write"
	if result.Cause != nil {
		cause := fault.From(result.Cause)
		if e.Reason = cause.Message; cause.Code != fault.Unavailable {
			e.Outcome, code = Failed, cause.Code
		}
	}
	if len(result.Kept) > 0 {
		e.Outcome, code, e.AffectedTargets = Partial, fault.PartialMutation, result.Kept
	}
	e.DiagnosticCodes = []fault.Code{code}
	e.Workflow.State, e.Workflow.NextAction = QANotRequired, "plan the change again"
	if op.Stored() {
		// Derived from the old id, so that repeating this makes one new plan.
		e.ReplacedBy = uuid.NewSHA1(uuid.Nil, []byte(op.ID)).String()
		e.Workflow.NextAction = "the change is pending again as plan " + clip.ID(e.ReplacedBy)
	}
	return e
}

// err describes an execution that did not complete.
func (e *Execution) err() error {
	if e == nil || e.Outcome == Completed {
		return nil
	}
	return fault.New(e.DiagnosticCodes[0], "%s", e.Summary()).Then("%s", e.Workflow.NextAction)
}

// Summary says in a sentence how the write ended.
func (e *Execution) Summary() string {
	id := clip.ID(e.OperationID)
	switch e.Outcome {
	case Completed:
		return "all that was approved of plan " + id + " was written"
	case Partial:
		return e.Reason + "; plan " + id + " was taken back, except for what was edited since: " + joinPaths(e.AffectedTargets)
	}
	return e.Reason + ", so nothing of plan " + id + " was written"
}

func joinPaths(paths []workspace.Path) string {
	text := ""
	for i, p := range paths {
		if i == 10 {
			return text + ", …"
		} else if i > 0 {
			text += ", "
		}
		text += p.String()
	}
	return text
}

func errRecording(err error) error {
	if errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) {
		return fault.New(fault.MutationFailed, "the disk is full: %w", err).Then("free some space and try again")
	}
	return err
}
