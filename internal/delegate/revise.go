package delegate

import (
	"cmp"
	"context"
	"strings"

	"drawbridge/internal/fault"
	"drawbridge/internal/gate"
	"drawbridge/internal/gate/plan"
	"drawbridge/internal/sandbox/view"
	"drawbridge/internal/text/clip"
)

// revisePrompt stands in for a note, and follows the feedback.
const revisePrompt = "Revise your work accordingly."

// Revise sends a plan back to the delegate that made it, and returns the job. A pending plan is
// denied first, by v. The reason of v is the person's note, and a denied plan can have a new one.
func Revise(ctx context.Context, g *gate.Gate, id string, v gate.Verdict, bounds Bounds, r Request) (string, error) {
	rec, err := g.Find(ctx, id)
	if err != nil {
		return "", err
	}
	c := ConversationOf(g, rec.Plan)
	if err := checkRevisable(ctx, g, rec, c, v); err != nil {
		return "", err
	}
	r.Prompt = cmp.Or(strings.TrimSpace(v.Reason), revisePrompt)
	if err := cmp.Or(r.checkForm(), checkOutside(), view.CheckIdle(g, c.View)); err != nil {
		return "", err
	}
	if rec.Status == plan.Pending {
		v.Choice = plan.Deny
		if _, err := g.Decide(ctx, rec.ID, v); err != nil {
			return "", err
		}
	}
	job, err := Start(g, bounds, r, &Follow{View: c.View})
	if err != nil {
		e := fault.From(err)
		return "", e.Then("%s; the plan is denied, and `drawbridge revise %s` sends it again", e.Next, clip.ID(rec.ID))
	}
	return job, nil
}

// ConversationOf returns the conversation whose view a plan is from, or nil.
func ConversationOf(g *gate.Gate, p *plan.Plan) *Conversation {
	c, _ := readRecord[Conversation](conversationShelf(g).path(p.SourceID, conversationFile)) // most plans have none
	return c
}

func checkRevisable(ctx context.Context, g *gate.Gate, rec *plan.Record, c *Conversation, v gate.Verdict) error {
	id := clip.ID(rec.ID)
	switch {
	case rec.Status != plan.Pending && rec.Status != plan.Denied:
		return rec.Undecided()
	case c == nil || c.ID == "":
		return fault.New(fault.InvalidInput, "plan %s has no delegate's conversation to resume", id).
			Then("deny it with a reason for its agent, or go on with `drawbridge try --in %s`", id)
	case conversationShelf(g).held(c.View):
		return errMidTurn(c)
	case !view.Exists(g, c.View):
		return fault.New(fault.Unavailable, "the view of plan %s is gone", id).Then("start a new run")
	case rec.Status == plan.Denied:
		return checkLatest(ctx, g, rec, c)
	}
	conflicts, _ := g.ConflictsOf(rec.Plan) // the turn says what cannot be read
	if strings.TrimSpace(v.Reason) == "" && len(v.Comments)+len(rec.Checks.Objections())+len(conflicts) == 0 &&
		rec.Marked() == nil {
		return fault.New(fault.InvalidInput, "plan %s has no comment, failed check or conflict to send back", id).
			Then("say what is to change, as in `drawbridge revise %s \"Keep the old name\"`", id).
			OnPage("say what is to change, or comment on a line")
	}
	return nil
}

// checkLatest refuses a denied plan that its view has gone on from.
func checkLatest(ctx context.Context, g *gate.Gate, rec *plan.Record, c *Conversation) error {
	line, err := g.Line(ctx, view.LastPlan(g, c.View))
	if err != nil || len(line) == 0 || line[len(line)-1].ID == rec.ID {
		return err
	}
	return fault.New(fault.Conflict, "the delegate has gone on from plan %s", clip.ID(rec.ID)).
		Then("its latest is plan %s", clip.ID(line[len(line)-1].ID))
}
