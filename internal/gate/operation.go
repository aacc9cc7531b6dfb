package gate

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"drawbridge/internal/fault"
	"drawbridge/internal/secret"
	"drawbridge/internal/text/clip"
	"drawbridge/internal/text/human"
)

// A Status is where an operation stands.
type Status string

// The statuses. The last four are the outcomes of an [Execution].
const (
	Pending   Status = "pending"
	Approved  Status = "approved" // and not yet written
	Denied    Status = "denied"
	Cancelled Status = "cancelled"
	Expired   Status = "expired"
	Lost      Status = "lost" // its content went with its server

	Completed  Status = "completed"
	Failed     Status = "failed" // refused, because the project had changed
	RolledBack Status = "rolled-back"
	Partial    Status = "partial" // rolled back, but for files that a person has edited since
)

// An Operation is a plan and what has become of it.
type Operation struct {
	*Plan
	Status    Status     `json:"status"`
	Decision  *Decision  `json:"decision,omitempty"`
	Execution *Execution `json:"execution,omitempty"`
}

// ReplacedBy is the id of the plan that took this one's place, if any did.
func (op *Operation) ReplacedBy() string {
	switch {
	case op.Execution != nil:
		return op.Execution.ReplacedBy
	case op.Decision != nil:
		return op.Decision.ReplacedBy
	}
	return ""
}

// Unwritten is true for a stored plan between its approval and its write. If a
// crash came there, approving it again writes it.
func (op *Operation) Unwritten() bool { return op.Stored() && op.Status == Approved }

// LeftInView is how many of a written plan's files were not approved, and so stayed in its view.
func (op *Operation) LeftInView() int {
	if op.Status != Completed || !op.Stored() || op.Origin.Kind == FromUndo {
		return 0
	}
	return len(op.Targets) - len(op.Execution.AffectedTargets)
}

// ErrNoOperation is the cause of the error for an id that names nothing.
var ErrNoOperation = errors.New("no plan")

// Find returns the operation whose id is, or alone begins with, id.
func (g *Gate) Find(ctx context.Context, id string) (*Operation, error) {
	if err := g.Recover(ctx); err != nil {
		return nil, err
	}
	r, err := g.openRecords()
	if err != nil {
		return nil, err
	}
	defer r.close()
	return r.find(id)
}

func (r *records) find(prefix string) (*Operation, error) {
	const next = "run `drawbridge list --all` in the project to see the IDs"
	prefix = strings.ToLower(strings.TrimSpace(prefix))
	var ids []string
	if isID(prefix) {
		ids = []string{prefix}
	} else if prefix != "" {
		var err error
		if ids, err = r.ids(prefix, true); err != nil {
			return nil, err
		}
	}
	if len(ids) > 1 {
		return nil, fault.New(fault.InvalidInput, "%d plans begin with %q", len(ids), prefix).Then("give more of the ID")
	}
	if len(ids) == 1 {
		if op, err := r.load(ids[0]); !missing(err) {
			return op, err
		}
	}
	return nil, fault.New(fault.Unavailable, "%w %.80q in %s", ErrNoOperation, secret.Redact(prefix), r.w.Top()).Then(next)
}

func (r *records) load(id string) (*Operation, error) {
	// The queue is looked at first: an operation leaves it only after its last
	// record is written, so a reader without the lock never takes it for lost.
	queued := r.queued(id)
	plan, err := r.readPlan(id)
	if err != nil {
		return nil, err
	}
	op := &Operation{Plan: plan}
	if op.Execution, err = optional[Execution](r, id, executionRecord); err != nil {
		return nil, err
	}
	if op.Decision, err = optional[Decision](r, id, decisionRecord); err != nil {
		return nil, err
	}
	lapses := plan.ExpiresAt
	if op.Decision != nil {
		lapses = op.Decision.ExpiresAt
	}
	switch {
	case op.Execution != nil:
		op.Status = op.Execution.Outcome
	case op.Decision != nil && op.Decision.Choice != Approve:
		op.Status = op.Decision.Choice.status()
	case !lapses.IsZero() && !time.Now().Before(lapses):
		op.Status = Expired
	case !queued || !plan.Stored() && !listening(socketPath(r.w.Home(), plan.SessionID)):
		op.Status = Lost
	case op.Decision != nil:
		op.Status = Approved
	default:
		op.Status = Pending
	}
	return op, nil
}

// List returns, oldest first, the operations that are queued, or with all set
// every one on record. Its error names those it could not read, and does not
// void the rest.
func (g *Gate) List(ctx context.Context, all bool) ([]*Operation, error) {
	if err := g.Recover(ctx); err != nil {
		return nil, err
	}
	r, err := g.openRecords()
	if err != nil {
		return nil, err
	}
	defer r.close()
	ids, err := r.ids("", all)
	if err != nil {
		return nil, err
	}
	ops := []*Operation{}
	var unreadable []error
	for _, id := range ids {
		if op, err := r.load(id); err == nil {
			ops = append(ops, op)
		} else if !missing(err) {
			unreadable = append(unreadable, err)
		}
	}
	slices.SortFunc(ops, func(a, b *Operation) int { return a.CreatedAt.Compare(b.CreatedAt) })
	return ops, errors.Join(unreadable...)
}

// Wait returns an operation once it has been decided, and written if approval
// does that, or else as it stands when stop is closed.
func (g *Gate) Wait(ctx context.Context, id string, stop <-chan struct{}) (*Operation, error) {
	for {
		began := time.Now()
		op, err := g.Find(ctx, id)
		if err != nil || op.Status != Pending && !op.Unwritten() {
			return op, err
		}
		id = op.ID
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-stop:
			return op, nil
		case <-time.After(max(50*time.Millisecond, 20*time.Since(began))): // a huge plan is read less often
		}
	}
}

// closed explains why an operation takes no further decision or execution.
func (op *Operation) closed() error {
	id, again := clip.ID(op.ID), "plan the change again if it is still wanted"
	if next := op.ReplacedBy(); next != "" {
		return fault.New(fault.Conflict, "plan %s was replaced by plan %s", id, next).Then("use that one")
	}
	switch op.Status {
	case Denied:
		if n := len(op.Decision.Comments); n > 0 {
			return fault.New(fault.Cancelled, "%s", strings.TrimSuffix("plan "+id+" was denied with "+human.Count(n, "line comment")+": "+op.Decision.Reason, ": ")).
				Then("take the comments, which mutation_status lists, into account in any new plan")
		}
		if op.Decision.Reason != "" {
			return fault.New(fault.Cancelled, "plan %s was denied: %s", id, op.Decision.Reason).Then("take the reason into account in any new plan")
		}
		return fault.New(fault.Cancelled, "plan %s was denied", id).Then("ask the person what they want instead")
	case Cancelled:
		return fault.New(fault.Cancelled, "plan %s was cancelled", id).Then("%s", again)
	case Expired:
		if op.Stored() && op.Decision.Choice == Approve {
			again = "`drawbridge rebase " + id + "` offers it again"
		}
		return fault.New(fault.ApprovalExpired, "plan %s or its approval has lapsed", id).Then("%s", again)
	case Lost:
		return fault.New(fault.Conflict, "plan %s is lost: the process that held its content has ended", id).Then("%s", again)
	case Approved:
		return fault.New(fault.Conflict, "plan %s is already approved, and a decision cannot be changed", id).Then("its agent can now write it")
	case Completed:
		return fault.New(fault.Conflict, "plan %s has already been written", id).Then("nothing more is needed; `drawbridge undo %s` offers the reverse", id)
	}
	return fault.New(fault.Conflict, "the approval of plan %s was used up by a write that ended as %s", id, op.Status).Then("%s", again)
}

// Undecided returns nil if the operation is pending, and otherwise why it is not.
func (op *Operation) Undecided() error {
	if op.Status == Pending {
		return nil
	}
	return op.closed()
}
