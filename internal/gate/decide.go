package gate

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"drawbridge/internal/fault"
	"drawbridge/internal/gate/audit"
	"drawbridge/internal/home"
	"drawbridge/internal/text/clip"
	"drawbridge/internal/workspace"
)

// DecisionLife is how long an approval can be used.
const DecisionLife = 15 * time.Minute

// MaxReason is the longest reason that a decision keeps, in characters.
const MaxReason = 4000

// A Choice is a person's answer to a plan.
type Choice string

// The choices. All but the first end the operation.
const (
	Approve Choice = "approve"
	Deny    Choice = "deny"
	Cancel  Choice = "cancel"
	Expire  Choice = "expire"
)

// A Channel is the way by which a decision came.
type Channel string

// The channels.
const (
	ByCLI         Channel = "cli"
	ByElicitation Channel = "elicitation"
	ByHost        Channel = "host"
	ByPage        Channel = "review"
	byDrawbridge  Channel = "drawbridge" // only to cancel a plan that another replaces
)

// A Verdict is what a person said, before it is checked.
type Verdict struct {
	Choice   Choice
	Role     Role
	Actor    string
	Reason   string
	Comments []Comment
	Targets  []string // files or folders; none means all
	// Hashes, if set, is the [Plan.ReviewedHashes] of what the person was shown.
	Hashes  string
	Channel Channel

	replacedBy string
}

// A Decision is the signed record of a [Verdict], the same by every channel.
type Decision struct {
	Version         int              `json:"version"`
	ID              string           `json:"id"`
	OperationID     string           `json:"operationId"`
	SessionID       string           `json:"sessionId"`
	Role            Role             `json:"role"`
	ActorLabel      string           `json:"actorLabel,omitempty"`
	Choice          Choice           `json:"decision"`
	Reason          string           `json:"reason,omitempty"`
	Comments        []Comment        `json:"comments,omitempty"`
	Channel         Channel          `json:"channel"`
	ReviewedHashes  string           `json:"reviewedHashes"`
	ApprovedTargets []workspace.Path `json:"approvedTargets"`
	ApprovedHashes  string           `json:"approvedHashes"`
	DecidedAt       time.Time        `json:"decidedAt"`
	ExpiresAt       time.Time        `json:"expiresAt"`
	ReplacedBy      string           `json:"replacedBy,omitempty"`
}

// Decide records a verdict, once and for good. Approving a stored plan also
// writes it; if that fails, the operation is returned along with the error.
func (g *Gate) Decide(ctx context.Context, id string, v Verdict) (*Operation, error) {
	var op *Operation
	refusal := audit.Event{Type: audit.DecisionRefused, Channel: string(v.Channel)}
	err := g.locked(ctx, func(tx *txn) (err error) {
		if op, err = tx.find(id); err != nil {
			return err
		}
		refusal.OperationID, refusal.SessionID = op.ID, op.SessionID
		if !op.Unwritten() || v.Choice != Approve {
			if err := tx.decide(ctx, op, v); err != nil {
				return err
			}
		}
		if op.Unwritten() {
			return tx.executeStored(op)
		}
		return nil
	})
	if err != nil {
		return nil, g.refused(ctx, refusal, err)
	}
	return op, op.Execution.err()
}

func (tx *txn) decide(ctx context.Context, op *Operation, v Verdict) error {
	// Denying a lost plan is how a person dismisses it.
	if dismissal := op.Status == Lost && op.Decision == nil && v.Choice != Approve && tx.queued(op.ID); !dismissal && op.Status != Pending {
		refusal := *fault.From(op.closed())
		if op.Decision != nil {
			refusal.Code = fault.Conflict
		}
		return &refusal
	}
	targets, err := tx.check(ctx, op.Plan, v)
	if err != nil {
		return err
	}
	comments, err := op.admitComments(v.Comments)
	if err != nil {
		return err
	}
	d := &Decision{
		Version: home.RecordVersion, ID: uuid.NewString(), OperationID: op.ID, SessionID: op.SessionID,
		Role: v.Role, ActorLabel: label(v.Actor, 100), Choice: v.Choice, Reason: label(v.Reason, MaxReason), Channel: v.Channel,
		ReviewedHashes: op.ReviewedHashes, ApprovedTargets: pathsOf(targets), ApprovedHashes: op.hashOf(targets),
		Comments: comments, DecidedAt: now(), ReplacedBy: v.replacedBy,
	}
	d.ExpiresAt = d.DecidedAt.Add(DecisionLife)
	// The log comes first, so that nothing takes effect without an entry.
	err = tx.log().Append(audit.Event{
		Type: audit.Decided, OperationID: op.ID, SessionID: op.SessionID, Outcome: string(d.Choice),
		Role: string(d.Role), Channel: string(d.Channel), Targets: len(targets), Hashes: d.ApprovedHashes,
	})
	if err != nil {
		return errRecording(err)
	}
	if err := tx.write(op.ID, decisionRecord, d); err != nil {
		return err
	}
	op.Decision, op.Status = d, d.Choice.status()
	if d.Choice != Approve {
		return tx.dequeue(op.ID)
	}
	return nil
}

func (c Choice) status() Status {
	return map[Choice]Status{Approve: Approved, Deny: Denied, Cancel: Cancelled, Expire: Expired}[c]
}

// Check returns the targets that a verdict approves, or why it would be
// refused, so that nobody is asked a question in vain. A refusal is recorded.
// What is to be said of this choice of targets is added to the plan's warnings.
func (g *Gate) Check(ctx context.Context, plan *Plan, v Verdict) ([]Target, error) {
	targets, err := g.check(ctx, plan, v)
	return targets, g.Refuse(ctx, plan, v.Channel, err)
}

// Refuse puts on record that err kept a plan from being decided, and returns err.
func (g *Gate) Refuse(ctx context.Context, plan *Plan, channel Channel, err error) error {
	return g.refused(ctx, audit.Event{Type: audit.DecisionRefused, OperationID: plan.ID, SessionID: plan.SessionID, Channel: string(channel)}, err)
}

func (g *Gate) check(ctx context.Context, plan *Plan, v Verdict) ([]Target, error) {
	if v.Choice.status() == "" {
		return nil, fault.New(fault.InvalidInput, "%q is not a decision", v.Choice).Then("use approve or deny")
	}
	if err := v.Role.Check(); err != nil {
		return nil, err
	}
	if v.Hashes != "" && v.Hashes != plan.ReviewedHashes {
		return nil, fault.New(fault.Conflict, "what was reviewed is not plan %s", clip.ID(plan.ID)).Then("review it again")
	}
	if v.Choice != Approve {
		return nil, nil
	}
	targets, err := plan.Select(v.Targets)
	if err != nil {
		return nil, err
	}
	w := g.At(plan.Project)
	rules, err := loadPolicy(w)
	if err != nil {
		return nil, err
	}
	if err := rules.admit(plan, v.Role, targets); err != nil {
		return nil, err
	}
	content, closer, err := g.ContentOf(plan)
	if err != nil {
		return nil, err
	}
	defer closer.Close()
	// An approval that cannot be written would stand in the way of a denial. An
	// agent's plan is checked for drift by its execution, which tells the agent.
	if plan.Stored() {
		if conflicts, err := w.Conflicts(changesOf(targets)); err != nil {
			return nil, err
		} else if len(conflicts) > 0 {
			otherwise := "deny the plan"
			if len(conflicts) < len(plan.Targets) {
				otherwise = "approve the other files with --targets"
			}
			return nil, fault.New(fault.Conflict, "%s, so nothing was written", conflicts[0]).
				Then("merge with `drawbridge rebase %s`, or %s", clip.ID(plan.ID), otherwise)
		}
	}
	return targets, g.examineChoice(ctx, plan, content, targets)
}

// Select returns the targets that names pick: files, or folders that hold some.
// No names pick all.
func (p *Plan) Select(names []string) ([]Target, error) {
	if len(names) == 0 {
		return p.Targets, nil
	}
	var picked []workspace.Path
	for _, name := range names {
		matches := p.matching(name)
		if len(matches) == 0 {
			return nil, fault.New(fault.InvalidInput, "%q is not in plan %s", name, clip.ID(p.ID)).Then("choose from the files that `drawbridge show %s` lists", clip.ID(p.ID))
		}
		picked = append(picked, matches...)
	}
	return p.only(picked), nil
}

func (p *Plan) matching(name string) []workspace.Path {
	byName := func(t Target, name string) int { return strings.Compare(t.Path.String(), name) }
	if at, found := slices.BinarySearchFunc(p.Targets, name, byName); found {
		return pathsOf(p.Targets[at : at+1])
	}
	dir := strings.TrimSuffix(workspace.Clean(name), "/") + "/"
	return slices.DeleteFunc(pathsOf(p.Targets), func(path workspace.Path) bool { return !strings.HasPrefix(path.String()+"/", dir) })
}
