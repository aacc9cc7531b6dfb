package cli

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"strings"

	"drawbridge/internal/delegate"
	"drawbridge/internal/fault"
	"drawbridge/internal/gate"
	"drawbridge/internal/gate/plan"
	"drawbridge/internal/lifecycle/spec"
	"drawbridge/internal/review/textview"
	"drawbridge/internal/sandbox/jail"
	"drawbridge/internal/sys/git"
	"drawbridge/internal/text/clip"
	"drawbridge/internal/text/diff"
	"drawbridge/internal/text/human"
)

// A question puts one plan to the person at a terminal.
type question struct {
	*front
	*console
	gate    *gate.Gate
	review  *gate.Review
	verdict gate.Verdict
	byHunk  bool
	// offered is true if the person has not asked to approve. A plan that needs more first is then only shown.
	offered bool
}

// offerVerdict asks about a plan that a command has just made.
func (a *front) offerVerdict(ctx context.Context, g *gate.Gate, id string) error {
	review, err := g.Review(ctx, id)
	if err != nil {
		return err
	}
	defer review.Close()
	console, ok := openConsole()
	if !ok || review.Status != plan.Pending {
		return nil
	}
	defer console.close()
	v := gate.Verdict{Choice: plan.Approve, Role: plan.Developer, Channel: plan.ByCLI}
	q := &question{front: a, gate: g, console: console, review: review, verdict: v, offered: true}
	_, err = q.ask(ctx)
	return err
}

// ask shows the plan, merged with the person's own edits if need be. It records the answer, which is "" for none.
func (q *question) ask(ctx context.Context) (plan.Choice, error) {
	chosen, err := q.review.Select(q.verdict.Targets)
	if err != nil {
		return "", err
	}
	merged, err := q.gate.MergeCleanly(ctx, q.review, chosen)
	switch {
	case err != nil:
		return "", err
	case merged.ID == "":
		say("The project has all of plan %s already, so there is nothing to approve.", clip.ID(q.review.ID))
		return "", nil
	case merged.ID != q.review.ID:
		say("You have changed files of plan %s since. Here it is merged with that.", clip.ID(q.review.ID))
		if q.review, err = q.gate.Review(ctx, merged.ID); err != nil {
			return "", err
		}
		defer q.review.Close()
	}
	r := q.review
	if q.offered &&
		(len(r.Changes) == 0 || len(r.Conflicts) > 0 || r.Blocked != "" || r.RequiredRole != q.verdict.Role) {
		return "", q.showOnly(ctx)
	}
	if q.byHunk {
		return q.askByHunk(ctx)
	}
	if chosen, err = q.gate.Admit(ctx, r.Plan, q.verdict); err != nil {
		return "", err
	}
	r.Blocked = "" // the files that are chosen have passed
	if err := writeReview(ctx, q.gate, q.out, r, chosen, len(q.verdict.Targets) == 0); err != nil {
		return "", err
	}
	return q.conclude(ctx, chosen)
}

func (q *question) showOnly(ctx context.Context) error {
	if err := writeReview(ctx, q.gate, q.out, q.review, q.review.Changes, true); err != nil {
		return err
	}
	if len(q.review.Changes) == 0 {
		say("The plan has no files, and stays pending until you promote or deny it.")
		return nil
	}
	if q.review.Blocked != "" {
		say("Nothing was written. The plan stays pending.")
		return nil
	}
	q.sayPending()
	if len(q.review.Conflicts) > 0 {
		hint("first merge your own edits with `drawbridge rebase %s --markers`, or leave those files out with --targets",
			clip.ID(q.review.ID))
	}
	return nil
}

// conclude asks for the decision on what has been shown.
func (q *question) conclude(ctx context.Context, chosen plan.Changes) (plan.Choice, error) {
	v := q.verdict
	v.Hashes = q.review.ReviewedHashes
	for _, s := range spec.Proposed(q.review, chosen) {
		if v.Hunks[s.File()] == nil {
			textview.Printer{W: q.out, Colour: colour(q.out)}.Spec(s)
			v.Specs = append(v.Specs, s.Shown())
		}
	}
	answer, err := q.console.ask(ctx, q.wording(ctx, chosen, v.Specs))
	if err != nil {
		return "", err
	}
	switch strings.ToLower(answer) {
	case "y", "yes":
	case "f":
		if v.Specs == nil {
			q.sayPending()
			return "", nil
		}
		v.Specs = nil
	case "c", "commit":
		v.Commit = true
	case "p":
		return q.askByHunk(ctx)
	case "r", "revise":
		return plan.Deny, q.requestChanges(ctx, v)
	case "d", "deny":
		v.Choice = plan.Deny
		v.Commit = false
		v.Reason, err = q.console.ask(ctx, "Reason (optional): ")
	default:
		q.sayPending()
		return "", nil
	}
	if objections := q.review.Checks.Objections(); v.Choice == plan.Approve && len(objections) > 0 {
		v.DespiteChecks, err = q.confirm(ctx,
			"Take care: "+diff.Visible(objections[0].Message)+". Approve all the same?")
		if !v.DespiteChecks {
			q.sayPending()
			return "", err
		}
	}
	if v.Commit {
		v.Message, err = q.askMessage(ctx, q.gate, q.review.Plan, chosen, v.Message)
	}
	if err != nil {
		return "", err
	}
	return v.Choice, q.decide(ctx, q.gate, q.console, q.review.ID, v)
}

func (q *question) wording(ctx context.Context, chosen plan.Changes, specs []plan.Spec) string {
	r := q.review
	if len(r.Changes) == 0 {
		return "\nThe plan has no files. Close it, and leave the real data as it is? y = yes, n = not now, d = deny [y/N/d] "
	}
	what := human.Count(r.Count(chosen), "file")
	if len(chosen) < len(r.Changes) {
		what = fmt.Sprintf("%d of %d files", r.Count(chosen), r.Count(r.Changes))
	}
	if len(q.verdict.Hunks) > 0 {
		what += fmt.Sprintf(" (%d in part)", len(q.verdict.Hunks))
	}
	verb, more := "Approve", ""
	if r.Stored() {
		verb = "Apply"
	}
	for _, s := range specs {
		what += ", and approve the spec " + s.ID
	}
	if q.verdict.Commit {
		what += ", and commit on " + diff.Visible(q.gate.Head(ctx).String())
	} else if git.Dir(q.gate.Workspace.Top()) != "" {
		more = "\nYou can also answer c to " + strings.ToLower(verb) + " and commit, or p to choose hunks."
	}
	if specs != nil {
		more += "\nAnswer f for the files alone, without approving a spec."
	}
	if delegate.ConversationOf(q.gate, r.Plan) != nil {
		more += "\nAnswer r to send it back to " + diff.Visible(r.Origin.By) + " with a note."
	}
	return fmt.Sprintf("%s\n%s %s? y = yes, n = not now, d = deny [y/N/d] ", more, verb, what)
}

func (q *question) sayPending() {
	say("Nothing was written. The plan stays pending: %s, or drawbridge review for a browser",
		q.review.ApproveCommand())
}

// askMessage lets the person word the commit that a choice needs, unless they have given its message.
func (c *console) askMessage(
	ctx context.Context, g *gate.Gate, p *plan.Plan, chosen plan.Changes, given string,
) (string, error) {
	if given != "" || !p.NeedsMessage(chosen) {
		return given, nil
	}
	proposed := p.Message(chosen)
	fmt.Fprintln(c.out, "The commit's message:")
	if err := writeVisible(c.out, "    "+strings.ReplaceAll(proposed, "\n", "\n    ")); err != nil {
		return "", err
	}
	answer, err := c.ask(ctx, "Press Enter to keep it, or type another, or e for your editor: ")
	if answer != "e" {
		return answer, err
	}
	const name = "COMMIT_EDITMSG"
	files := map[string][]byte{name: []byte(proposed + "\n")}
	e, err := editFiles(ctx, g, jail.Files{c.in, c.out, c.out}, files)
	if err != nil {
		return "", err
	}
	e.discard()
	message := plan.CleanMessage(string(e.files[name]))
	if message == "" {
		return "", fault.New(fault.Cancelled, "the message is empty, so nothing was done").Then("run the command again")
	}
	return message, nil
}

// writeReview shows a review through the pager, and then its cautions.
func writeReview(
	ctx context.Context, g *gate.Gate, out *os.File, r *gate.Review, changes plan.Changes, fold bool,
) error {
	p := textview.Printer{Colour: colour(out), Fold: fold}
	if r.Revised() && fold {
		if earlier, err := g.Review(ctx, r.Reviewed); err == nil {
			defer earlier.Close()
			p.Since = earlier
		}
	}
	return buffered(out, func(w io.Writer) error {
		p.W = w
		if err := writeBody(ctx, g, out, p, r, changes); err != nil {
			return err
		}
		p.End(r)
		return nil
	})
}

// writeBody gathers it first only for a terminal, where its length decides whether it is paged.
func writeBody(
	ctx context.Context, g *gate.Gate, out *os.File, p textview.Printer, r *gate.Review, changes plan.Changes,
) error {
	if !isTerminal(out) {
		return p.Body(r, changes)
	}
	var body bytes.Buffer
	p.W = &body
	if err := p.Body(r, changes); err != nil {
		return err
	}
	return page(ctx, g, out, body.Bytes())
}
