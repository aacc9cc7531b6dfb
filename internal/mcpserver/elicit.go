package mcpserver

import (
	"cmp"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"strings"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"drawbridge/internal/gate"
	"drawbridge/internal/gate/plan"
	"drawbridge/internal/gate/proposal"
	"drawbridge/internal/home"
	"drawbridge/internal/lifecycle/spec"
	"drawbridge/internal/review/textview"
	"drawbridge/internal/text/clip"
	"drawbridge/internal/text/diff"
	"drawbridge/internal/workspace"
)

// A question is the state that goes to the client with a form and comes back
// with the answer. The SDK passes on whatever a client invents there, so it is
// signed with a key that never leaves this process, and counts only once.
type question struct {
	Version int    `json:"version"`
	Subject string `json:"subject"` // an operation's id, or a project's path
	Hashes  string `json:"reviewedHashes"`
	Nonce   string `json:"nonce"`
}

type questions struct {
	mu   sync.Mutex
	key  home.Key
	open map[string]time.Time // when each nonce lapses
}

func (q *questions) ask(subject, hashes string) (state string, err error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.key == nil {
		q.key = home.Key(rand.Text() + rand.Text())
		q.open = map[string]time.Time{}
	}
	maps.DeleteFunc(q.open, func(_ string, lapses time.Time) bool { return time.Now().After(lapses) })
	nonce := rand.Text()
	q.open[nonce] = time.Now().Add(plan.DecisionLife)
	sealed, err := q.key.Seal("question", question{home.RecordVersion, subject, hashes, nonce})
	return base64.RawURLEncoding.EncodeToString(sealed), err
}

// redeem reports whether state is an open question about subject as it is now, and closes it.
func (q *questions) redeem(state, subject, hashes string) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	var asked question
	sealed, err := base64.RawURLEncoding.DecodeString(state)
	if err != nil || q.key == nil || q.key.Open("question", sealed, &asked) != nil {
		return false
	}
	lapses := q.open[asked.Nonce]
	delete(q.open, asked.Nonce)
	return time.Now().Before(lapses) && asked.Subject == subject && asked.Hashes == hashes
}

// seekDecision puts a pending plan to the person through the client's form, and
// records a submitted answer. It returns nil if nothing was decided.
func (c *call) seekDecision(s *gate.Session, id string) (*plan.Record, error) {
	if !c.canElicit() {
		return nil, nil
	}
	rec, err := s.Find(c.ctx, id)
	if err != nil || !s.CanExecute(rec.Plan) {
		return nil, nil // executing gives the error, and records the refusal
	}
	answer, answered := c.req.Params.InputResponses["approval"].(*mcp.ElicitResult)
	if !answered && rec.Status == plan.Pending {
		return nil, c.askForApproval(s, rec.ID)
	}
	// Headless clients decline or cancel by themselves, so those decide nothing.
	if !answered || !c.questions.redeem(c.req.Params.RequestState, rec.ID, rec.ReviewedHashes) ||
		answer.Action != "accept" {
		return nil, nil
	}
	field := func(name string) string {
		text, _ := answer.Content[name].(string)
		return strings.TrimSpace(text)
	}
	if field("role") == "" {
		return nil, nil // nobody filled the form in
	}
	verdict := gate.Verdict{
		Choice: plan.Choice(cmp.Or(field("decision"), string(plan.Approve))), Role: plan.Role(field("role")),
		Actor: field("actorLabel"), Reason: field("reason"), Hashes: rec.ReviewedHashes, Channel: plan.ByElicitation,
	}
	verdict.DespiteChecks, _ = answer.Content[secondYes].(bool)
	if agreed, _ := answer.Content[withSpecs].(bool); agreed {
		review, err := s.Review(c.ctx, rec.ID)
		if err != nil {
			return nil, err
		}
		defer review.Close()
		_, verdict.Specs = specsInForm(review)
	}
	if targets := field("approvedTargets"); targets != "" {
		// A lone comma still names a file, "", and so does not approve them all.
		verdict.Targets = strings.Split(strings.Trim(targets, ", "), ",")
	}
	return s.Decide(c.ctx, rec.ID, verdict)
}

func (c *call) canElicit() bool {
	caps := c.req.ClientCapabilities()
	if c.ExternalApproval || c.exchange().mute.Load() || caps == nil || caps.Elicitation == nil {
		return false
	}
	// A client that names no mode has forms.
	return caps.Elicitation.Form != nil || caps.Elicitation.URL == nil
}

func (c *call) askForApproval(s *gate.Session, id string) error {
	review, err := s.Review(c.ctx, id)
	if err != nil {
		return err
	}
	defer review.Close()
	message, err := formMessage(review)
	if err != nil {
		return err
	}
	state, err := c.questions.ask(review.ID, review.ReviewedHashes)
	if err != nil {
		return err
	}
	schema := formSchema
	if review.Checks.Objections() != nil {
		const box = `"` + secondYes + `": {"type": "boolean", "title": "Approve although a check has not passed"}, `
		schema = strings.Replace(schema, `"role": {`, box+`"role": {`, 1)
	}
	if text, specs := specsInForm(review); specs != nil {
		const box = `"` + withSpecs + `": {"type": "boolean", "title": "Approve the spec above too"}, `
		schema = strings.Replace(schema, `"role": {`, box+`"role": {`, 1)
		message += text
	}
	form := &mcp.ElicitParams{Mode: "form", Message: message, RequestedSchema: json.RawMessage(schema)}
	return needsInput{"approval", form, state}
}

const secondYes, withSpecs = "despiteChecks", "approveSpecs"

// specsInForm returns the plan's specs that a form has room to show whole, with their text.
func specsInForm(r *gate.Review) (text string, shown []plan.Spec) {
	for _, s := range spec.Proposed(r, r.Changes) {
		var one strings.Builder
		textview.Printer{W: &one}.Spec(s)
		if len(text)+one.Len() <= specsRoom {
			text += one.String()
			shown = append(shown, s.Shown())
		}
	}
	return text, shown
}

// The role has no default, so that a client cannot complete the form by itself.
const formSchema = `{"type": "object", "properties": {
	"decision": {"type": "string", "title": "Decision", "enum": ["approve", "deny"], "default": "approve"},
	"role": {"type": "string", "title": "Your role", "enum": ["application-developer", "framework-maintainer"]},
	"approvedTargets": {"type": "string", "title": "Only these files", "description": "Comma-separated. Leave empty for all."},
	"reason": {"type": "string", "title": "Reason", "description": "Passed to the agent."},
	"actorLabel": {"type": "string", "title": "Your name", "description": "For the record."}
}, "required": ["role"]}`

// The room in a form for each of its parts. The names of all the files in an
// agent's plan fit, so that long ones cannot push another out of sight.
const (
	notesRoom = 3000
	filesRoom = proposal.MaxFiles * (workspace.MaxTypedPath + len("  update \n"))
	diffRoom  = 8000
	specsRoom = 12000
)

func formMessage(r *gate.Review) (string, error) {
	var message, notes, contacts, files, diffs strings.Builder
	textview.Printer{W: &message}.Heading(r.Record)
	brief := *r.Plan
	brief.Checks = r.Checks.Brief(checksRoom / 2)
	textview.Printer{W: &message}.Checks(&plan.Record{Plan: &brief, Status: r.Status})
	textview.Printer{W: &notes}.Cautions(r)
	textview.Printer{W: &contacts}.Contacts(r.Record)
	for _, c := range r.Changes {
		fmt.Fprintf(&files, "  %s %s\n", plan.VerbOf(c), diff.Visible(c.Path.String()))
	}
	for _, f := range r.Files(r.Changes) {
		if diffs.Len() <= diffRoom {
			if err := (textview.Printer{W: &diffs}).File(r, f); err != nil {
				return "", err
			}
		}
	}
	if max(notes.Len(), contacts.Len()) > notesRoom || files.Len() > filesRoom || diffs.Len() > diffRoom {
		fmt.Fprintf(&message, "This is shortened. To see all of it, run: drawbridge show %s\n", clip.ID(r.ID))
	}
	message.WriteString(clip.Bytes(notes.String(), notesRoom) + clip.Bytes(contacts.String(), notesRoom) + "\n")
	message.WriteString(clip.Bytes(files.String(), filesRoom) + clip.Bytes(diffs.String(), diffRoom))
	return message.String(), nil
}
