package plan

import (
	"cmp"

	"drawbridge/internal/fault"
	"drawbridge/internal/text/clip"
	"drawbridge/internal/text/human"
	"drawbridge/internal/workspace"
)

// A Status is where a plan stands.
type Status string

// The statuses. The last four are the outcomes of an [Execution].
const (
	Running   Status = "running" // no plan yet, but what a running view holds so far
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

// A Record is a plan and what has become of it.
type Record struct {
	*Plan
	Status    Status     `json:"status"`
	Decision  *Decision  `json:"decision,omitempty"`
	Execution *Execution `json:"execution,omitempty"`
}

// ReplacedBy is the id of the plan that took this one's place, if any did.
func (r *Record) ReplacedBy() string {
	switch {
	case r.Execution != nil:
		return r.Execution.ReplacedBy
	case r.Decision != nil:
		return r.Decision.ReplacedBy
	}
	return ""
}

// Next is the id of the plan that goes on from this one: its replacement, or its rest.
func (r *Record) Next() string {
	if r.Execution != nil && r.Execution.Rest != "" {
		return r.Execution.Rest
	}
	return r.ReplacedBy()
}

// Approved returns the changes that were approved, exactly as they are to be written.
func (r *Record) Approved() Changes {
	if r.Decision == nil {
		return r.Changes
	}
	return r.Changes.Only(r.Decision.ApprovedTargets).WithParts(r.Decision.Parts)
}

// Remainder returns the changes that lead from what was approved to the whole plan.
func (r *Record) Remainder() (rest Changes) {
	approved := r.Approved()
	for _, c := range r.Changes {
		if at, found := approved.Index(c.Path.String()); found {
			c.Before = approved[at].After
		}
		if c.Before != c.After {
			rest = append(rest, c)
		}
	}
	return rest
}

// Unwritten is true for a stored plan between its approval and its write. If a
// crash came there, approving it again writes it.
func (r *Record) Unwritten() bool { return r.Stored() && r.Status == Approved }

// NeedsPerson reports whether nothing will happen to the plan until a person acts.
func (r *Record) NeedsPerson() bool { return r.Status == Pending || r.Unwritten() }

// Revised reports whether the plan is a delegate's answer to a review, and still waits for the next.
func (r *Record) Revised() bool {
	return r.Reviewed != "" && r.Origin.Kind == FromDelegate && r.Status == Pending
}

// Open reports whether the plan is pending, or approved and still to be written.
func (r *Record) Open() bool { return r.Status == Pending || r.Status == Approved }

// Lapsed reports whether the plan was approved, and not written in time.
func (r *Record) Lapsed() bool {
	return r.Status == Expired && r.Decision != nil && r.Decision.Choice == Approve
}

// Emptied reports whether Drawbridge withdrew the plan because nothing was left of it.
func (r *Record) Emptied() bool {
	return r.Status == Cancelled && r.Decision.Channel == ByDrawbridge && r.Decision.ReplacedBy == ""
}

// LeftInView is how many of a written plan's files were not approved, and are in no plan.
func (r *Record) LeftInView() int {
	if r.Status != Completed || !r.Origin.Kind.FromView() || r.Execution.Rest != "" {
		return 0
	}
	return len(r.Changes) - len(r.Execution.AffectedTargets)
}

// NotApproved lists the files that an approval did not choose, or not whole.
func (r *Record) NotApproved() []workspace.Path {
	if r.Decision == nil || r.Decision.Choice != Approve {
		return nil
	}
	return r.Remainder().Paths()
}

// Rest tells the plan's author of the files that were not approved. It is "" if all were.
func (r *Record) Rest() string {
	rest := r.NotApproved()
	if len(rest) == 0 {
		return ""
	}
	if r.Next() != "" {
		return "the person did not approve " + JoinPaths(rest) + ", which stays pending as plan " + r.Next() +
			"; read their reason, and do not plan it again"
	}
	return "the person did not approve " + JoinPaths(rest) +
		", so ask them, or read their reason, before planning that again"
}

// Undecided returns nil if the plan is pending, and otherwise why it takes no decision.
func (r *Record) Undecided() error {
	const again = "plan the change again if it is still wanted"
	id := clip.ID(r.ID)
	switch {
	case r.Status == Pending:
		return nil
	case r.Status == Running:
		return fault.New(fault.Conflict, "%s is a running view, and not a plan", id).
			Then("`drawbridge snapshot %s` makes a plan of what it holds now", id)
	case r.ReplacedBy() != "":
		return fault.New(fault.Conflict, "plan %s was replaced by plan %s", id, r.ReplacedBy()).Then("use that one")
	case r.Status == Denied:
		return r.denial()
	case r.Status == Cancelled:
		return fault.New(fault.Cancelled, "plan %s was cancelled", id).Then(again)
	case r.Status == Expired:
		lapsed := fault.New(fault.ApprovalExpired, "plan %s or its approval has lapsed", id)
		if r.Stored() && r.Lapsed() {
			return lapsed.Then("`drawbridge rebase %s` offers it again", id)
		}
		return lapsed.Then(again)
	case r.Status == Lost:
		return fault.New(fault.Conflict, "plan %s is lost: the process that held its content has ended", id).Then(again)
	case r.Status == Approved:
		return fault.New(fault.Conflict, "plan %s is already approved, and a decision cannot be changed", id).
			Then("its agent can now write it")
	case r.Status == Completed:
		return fault.New(fault.Conflict, "plan %s has already been written", id).
			Then("%s; `drawbridge undo %s` offers the reverse", cmp.Or(r.Rest(), "nothing more is needed"), id)
	}
	return fault.New(fault.Conflict, "the approval of plan %s was used up by a write that ended as %s", id, r.Status).
		Then(again)
}

func (r *Record) denial() error {
	d := r.Decision
	message, next := "plan "+clip.ID(r.ID)+" was denied", "no reason was given, so find out what is wanted before a new plan"
	switch {
	case len(d.Comments) > 0:
		message += " with " + human.Count(len(d.Comments), "line comment")
		next = "take the comments, which mutation_status lists, into account in any new plan"
	case d.Reason != "":
		next = "take the reason into account in any new plan"
	}
	if d.Reason != "" {
		message += ": " + d.Reason
	}
	return fault.New(fault.Cancelled, "%s", message).Then("%s", next)
}
