package gate

import (
	"context"

	"github.com/google/uuid"

	"drawbridge/internal/fault"
	"drawbridge/internal/gate/audit"
	"drawbridge/internal/gate/plan"
	"drawbridge/internal/gate/policy"
	"drawbridge/internal/home"
	"drawbridge/internal/text/clip"
)

// A Verdict is what a person said, before it is checked.
type Verdict struct {
	Choice   plan.Choice
	Role     plan.Role
	Actor    string
	Reason   string
	Comments []plan.Comment
	Targets  []string // files or folders; none means all
	// Hashes, if set, is the ReviewedHashes of the plan that the person was shown.
	Hashes  string
	Channel plan.Channel

	replacedBy string
}

// Decide records a verdict, once and for good. Approving a stored plan also
// writes it; if that fails, the record is returned along with the error.
func (g *Gate) Decide(ctx context.Context, id string, v Verdict) (*plan.Record, error) {
	var rec *plan.Record
	refusal := audit.Event{Type: audit.DecisionRefused, Channel: string(v.Channel)}
	err := g.locked(ctx, func(tx *txn) (err error) {
		if rec, err = tx.find(id); err != nil {
			return err
		}
		refusal.PlanID = rec.ID
		refusal.SourceID = rec.SourceID
		if !rec.Unwritten() || v.Choice != plan.Approve {
			if err := tx.decide(ctx, rec, v); err != nil {
				return err
			}
		}
		if rec.Unwritten() {
			return tx.executeStored(rec)
		}
		return nil
	})
	if err != nil {
		return nil, g.refused(ctx, refusal, err)
	}
	g.afterDecision(ctx)
	return rec, rec.Execution.Err()
}

func (tx *txn) decide(ctx context.Context, rec *plan.Record, v Verdict) error {
	// Denying a lost plan is how a person dismisses it.
	dismissal := rec.Status == plan.Lost && rec.Decision == nil && v.Choice != plan.Approve && tx.queued(rec.ID)
	if !dismissal && rec.Status != plan.Pending {
		refusal := *fault.From(rec.Undecided())
		if rec.Decision != nil {
			refusal.Code = fault.Conflict
		}
		return refusal.OnPage("reload the plan to see where it stands")
	}
	chosen, err := tx.admit(ctx, rec.Plan, v)
	if err != nil {
		return err
	}
	comments, err := rec.AdmitComments(v.Comments)
	if err != nil {
		return err
	}
	now := plan.Now()
	d := &plan.Decision{
		Version: home.RecordVersion, ID: uuid.NewString(), PlanID: rec.ID, SourceID: rec.SourceID,
		Choice: v.Choice, Role: v.Role, Channel: v.Channel, ActorLabel: plan.Label(v.Actor, 100),
		Reason: plan.Label(v.Reason, plan.MaxReason), Comments: comments, ReplacedBy: v.replacedBy,
		ReviewedHashes: rec.ReviewedHashes, ApprovedTargets: chosen.Paths(), ApprovedHashes: rec.HashOf(chosen),
		DecidedAt: now, ExpiresAt: now.Add(plan.DecisionLife),
	}
	// The log comes first, so that nothing takes effect without an entry.
	err = tx.log().Append(audit.Event{
		Type: audit.Decided, PlanID: rec.ID, SourceID: rec.SourceID, Outcome: string(d.Choice),
		Role: string(d.Role), Channel: string(d.Channel), Targets: len(chosen), Hashes: d.ApprovedHashes,
	})
	if err != nil {
		return errRecording(err)
	}
	if err := tx.write(rec.ID, decisionRecord, d); err != nil {
		return err
	}
	rec.Decision = d
	rec.Status = d.Choice.Status()
	if d.Choice != plan.Approve {
		return tx.dequeue(rec.ID)
	}
	return nil
}

// Admit returns the changes that a verdict would approve, or why it would be
// refused, so that nobody is asked a question in vain. A refusal is recorded.
// Warnings about this choice of changes are added to p.
func (g *Gate) Admit(ctx context.Context, p *plan.Plan, v Verdict) (plan.Changes, error) {
	chosen, err := g.admit(ctx, p, v)
	refusal := audit.Event{Type: audit.DecisionRefused, PlanID: p.ID, SourceID: p.SourceID, Channel: string(v.Channel)}
	return chosen, g.refused(ctx, refusal, err)
}

func (g *Gate) admit(ctx context.Context, p *plan.Plan, v Verdict) (plan.Changes, error) {
	if v.Choice.Status() == "" {
		return nil, fault.New(fault.InvalidInput, "%q is not a decision", v.Choice).Then("use approve or deny")
	}
	if err := v.Role.Check(); err != nil {
		return nil, err
	}
	if v.Hashes != "" && v.Hashes != p.ReviewedHashes {
		return nil, fault.New(fault.Conflict, "what was reviewed is not plan %s", clip.ID(p.ID)).Then("review it again")
	}
	if v.Choice != plan.Approve {
		return nil, nil
	}
	chosen, err := p.Select(v.Targets)
	if err != nil {
		return nil, err
	}
	if err := g.permits(p, v.Role, chosen); err != nil {
		return nil, err
	}
	all, pack, err := g.redraft(p)
	if err != nil {
		return nil, err
	}
	defer pack.Close()
	if err := g.writable(p, chosen); err != nil {
		return nil, err
	}
	if err := g.holds(p, chosen); err != nil {
		return nil, err
	}
	warnings, err := g.rulesFor(p.Origin.Kind).Choose(ctx, all, chosen)
	p.Warn(warnings...)
	p.Warn(policy.HalfMoves(p.Changes, chosen)...)
	return chosen, err
}

// permits asks the policy, as it is now, whether a role may approve the changes.
func (g *Gate) permits(p *plan.Plan, role plan.Role, chosen plan.Changes) error {
	rules, err := policy.Load(g.Workspace.At(p.Project))
	if err != nil {
		return err
	}
	return rules.Admit(p.RequiredRole, role, chosen)
}

// writable refuses changes that are in conflict, since an approval that cannot be
// written would stand in the way of a denial, or of approving the rest.
func (g *Gate) writable(p *plan.Plan, chosen plan.Changes) error {
	conflicts, err := g.Workspace.At(p.Project).Conflicts(chosen)
	if err != nil || len(conflicts) == 0 {
		return err
	}
	next := "deny the plan, and its agent will make it again"
	if p.Stored() {
		next = "merge with `drawbridge rebase " + clip.ID(p.ID) + "`, or deny the plan"
	}
	onPage := next
	if len(conflicts) < len(p.Changes) {
		next += "; or approve the other files with --targets"
		onPage = "untick that file to approve the others, or " + onPage
	}
	return fault.New(fault.Conflict, "%s, so nothing was written", conflicts[0]).Then("%s", next).OnPage(onPage)
}
