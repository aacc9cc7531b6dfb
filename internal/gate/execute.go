package gate

import (
	"cmp"
	"context"
	"maps"
	"time"

	"github.com/google/uuid"

	"drawbridge/internal/fault"
	"drawbridge/internal/gate/audit"
	"drawbridge/internal/gate/land"
	"drawbridge/internal/gate/plan"
	"drawbridge/internal/gate/policy"
	"drawbridge/internal/home"
	"drawbridge/internal/sys/blob"
	"drawbridge/internal/sys/disk"
	"drawbridge/internal/text/clip"
	"drawbridge/internal/workspace"
)

// CanExecute reports whether the session can get at a plan's content.
func (s *Session) CanExecute(p *plan.Plan) bool { return p.Stored() || p.SourceID == s.id }

// Execute writes an approved plan of this session. Whatever comes of the write,
// it uses the approval up.
func (s *Session) Execute(ctx context.Context, id string) (*plan.Record, error) {
	var rec *plan.Record
	refusal := audit.Event{Type: audit.ExecutionRefused, SourceID: s.id}
	err := s.locked(ctx, func(tx *txn) (err error) {
		if rec, err = tx.find(id); err != nil {
			return err
		}
		refusal.PlanID = rec.ID
		switch {
		case !rec.Open():
			return rec.Undecided()
		case !s.CanExecute(rec.Plan):
			return fault.New(fault.Conflict, "plan %s belongs to another session", clip.ID(rec.ID)).
				Then("only the server that planned it can write it")
		case rec.Status == plan.Pending:
			return fault.New(fault.ApprovalRequired, "plan %s has not been approved", clip.ID(rec.ID)).
				Then("ask the person to run `%s` or `drawbridge review` in %s, and wait with mutation_status",
					rec.ApproveCommand(), s.Workspace.Dir())
		case rec.Stored():
			return tx.executeStored(ctx, rec)
		}
		return s.executeHeld(ctx, tx, rec)
	})
	if err != nil {
		return nil, s.refused(ctx, refusal, err)
	}
	if rec.Stored() {
		s.afterDecision(ctx, rec)
	}
	return rec, rec.Execution.Err()
}

// executeHeld writes a plan from the session's memory, where its rest then takes its place.
func (s *Session) executeHeld(ctx context.Context, tx *txn, rec *plan.Record) error {
	content := maps.Clone(s.content(rec.ID))
	tx.archiveHeld(rec.Plan, content)
	rest := restID(rec.ID)
	s.mu.Lock()
	s.held[rest] = held{content: content}
	s.mu.Unlock()
	err := tx.execute(ctx, rec, content)
	s.mu.Lock()
	defer s.mu.Unlock()
	if tx.queued(rest) {
		s.held[rest] = held{content, s.held[rec.ID].size}
		delete(s.held, rec.ID)
		return err
	}
	delete(s.held, rest)
	if err == nil {
		s.release(rec.ID)
	}
	return err
}

func (tx *txn) executeStored(ctx context.Context, rec *plan.Record) error {
	content, err := tx.ContentOf(rec.Plan)
	if err != nil {
		return err
	}
	defer content.Close()
	return tx.execute(ctx, rec, maps.Clone(content.Set))
}

// execute sets rec.Execution, unless it fails without knowing how the write ended.
func (tx *txn) execute(ctx context.Context, rec *plan.Record, content blob.Set) error {
	d := rec.Decision
	chosen := rec.Approved()
	if d.SourceID != rec.SourceID || d.ReviewedHashes != rec.ReviewedHashes || d.ApprovedHashes != rec.HashOf(chosen) {
		return fault.New(fault.Conflict, "the approval of plan %s is for other content", clip.ID(rec.ID)).
			Then("plan the change again")
	}
	// A policy that cannot be read leaves the approval unused, so that it can be mended.
	rules, err := policy.Load(tx.Workspace.At(rec.Project))
	if err != nil {
		return err
	}
	conclude := func(result workspace.Result) error { return tx.conclude(rec, result) }
	err = cmp.Or(rules.Admit(rec.RequiredRole, d.Role, chosen), tx.holds(rec.Plan, chosen),
		addParts(content, rec), tx.checkLanding(ctx, d.Landing))
	if err != nil {
		return conclude(workspace.Result{ID: rec.ID, StartedAt: plan.Now(), Cause: err})
	}
	err = tx.lock.Apply(rec.ID, rec.Project, chosen, content, conclude)
	if rec.Execution != nil && tx.Workspace.Interrupted() {
		return nil // the outcome stands, and the next recovery records it
	}
	return err
}

func (tx *txn) checkLanding(ctx context.Context, l *plan.Landing) error {
	if l == nil {
		return nil
	}
	if obstacle := land.Stale(ctx, tx.Workspace.Top(), l); obstacle != "" {
		return fault.New(fault.Conflict, "%s", obstacle)
	}
	return land.Check(tx.Workspace.Top())
}

func (tx *txn) recovered(result workspace.Result) error {
	rec, err := tx.load(result.ID)
	if missing(err) || err == nil && !tx.queued(rec.ID) {
		return nil // all is on record
	} else if err != nil {
		return err
	}
	if err := tx.conclude(rec, result); err != nil {
		return err
	}
	if tx.OnRecovery != nil {
		tx.OnRecovery(*rec.Execution)
	}
	return nil
}

// conclude records how a write ended. It can be repeated until it succeeds.
func (tx *txn) conclude(rec *plan.Record, result workspace.Result) error {
	if rec.Execution == nil {
		e := executionOf(rec, result)
		// The journal stays until this is done, so files, index and branch end in agreement.
		if d := rec.Decision; result.Written && d != nil && d.Landing != nil && d.Landing.Commits > 0 {
			var err error
			if e.Uncommitted, err = land.Finish(context.Background(), tx.Workspace, d.Landing); err != nil {
				return err
			}
		}
		rec.Execution = e
		rec.Status = e.Outcome
	}
	e := rec.Execution
	if e.Rest != "" {
		if err := tx.offerRest(rec); err != nil {
			return err
		}
	}
	if e.ReplacedBy != "" {
		if err := tx.requeue(rec.Plan, e.ReplacedBy); err != nil {
			return err
		}
	}
	for _, s := range rec.ApprovedSpecs() {
		err := tx.log().Append(audit.Event{
			Type: audit.ArtifactApproved, Subject: "spec " + s.ID, Hashes: s.Hash,
			Channel: string(rec.Decision.Channel),
		})
		if err != nil {
			return errRecording(err)
		}
	}
	if err := tx.rules.Written(tx.Workspace.At(rec.Project), rec); err != nil {
		return errRecording(err)
	}
	if err := tx.write(rec.ID, executionRecord, e); err != nil {
		return err
	}
	event := audit.Event{
		Type: audit.Executed, PlanID: rec.ID, SourceID: rec.SourceID,
		Outcome: string(e.Outcome), Targets: len(e.AffectedTargets),
	}
	if rec.Decision != nil {
		event.Role = string(rec.Decision.Role)
		event.Hashes = rec.Decision.ApprovedHashes
	}
	if len(e.DiagnosticCodes) > 0 {
		event.Code = e.DiagnosticCodes[0]
	}
	if err := tx.log().Append(event); err != nil {
		return errRecording(err)
	}
	return tx.dequeue(rec.ID)
}

func executionOf(rec *plan.Record, result workspace.Result) *plan.Execution {
	e := &plan.Execution{
		Version: home.RecordVersion, ID: uuid.NewString(), PlanID: rec.ID, SourceID: rec.SourceID,
		StartedAt: result.StartedAt.Truncate(time.Millisecond), CompletedAt: plan.Now(),
		AffectedTargets: []workspace.Path{}, DiagnosticCodes: []fault.Code{}, MadeFolders: result.Made,
		Workflow: rec.Workflow.Quality(),
	}
	if result.Written {
		e.Outcome = plan.Completed
		e.AffectedTargets = rec.Changes.Paths()
		if rec.Decision != nil {
			e.AffectedTargets = rec.Decision.ApprovedTargets
		}
		if len(rec.Remainder()) > 0 {
			e.Rest = restID(rec.ID)
		}
		return e
	}
	code := fault.MutationFailed
	e.Outcome = plan.RolledBack
	e.Reason = "the process died during the write"
	if result.Cause != nil {
		cause := fault.From(result.Cause)
		e.Reason = cause.Message
		if cause.Code != fault.Unavailable && cause.Code != code {
			e.Outcome = plan.Failed
			code = cause.Code
		}
	}
	if len(result.Kept) > 0 {
		e.Outcome = plan.Partial
		code = fault.PartialMutation
		e.AffectedTargets = result.Kept
	}
	e.DiagnosticCodes = []fault.Code{code}
	e.Workflow.State = plan.QANotRequired
	e.Workflow.NextAction = "plan the change again"
	if rec.Stored() {
		// Derived from the old id, so that repeating this makes one new plan.
		e.ReplacedBy = uuid.NewSHA1(uuid.Nil, []byte(rec.ID)).String()
		e.Workflow.NextAction = "the change is pending again as plan " + clip.ID(e.ReplacedBy)
	}
	return e
}

func errRecording(err error) error {
	if disk.IsFull(err) {
		return fault.New(fault.MutationFailed, "the disk is full: %w", err).Then("free some space and try again")
	}
	return err
}
