package delegate

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"slices"
	"time"

	"github.com/google/uuid"

	"drawbridge/internal/delegate/agent"
	"drawbridge/internal/fault"
	"drawbridge/internal/gate"
	"drawbridge/internal/home"
	"drawbridge/internal/network"
	"drawbridge/internal/sys/filelock"
)

// A Conversation is what it takes to resume one. Its messages are in its CLI's own store.
type Conversation struct {
	// View names the conversation's view, and its record. The CLI's own id is
	// known only once the CLI has said it.
	View  string `json:"view_id"`
	ID    string `json:"conversation_id"`
	CLI   string `json:"cli"`
	Label string `json:"label,omitempty"`
	Settings
	// Guard outlasts the view, which goes once its plan is written.
	Guard network.Guard `json:"guard,omitzero"`
	// Checks are the person's own commands, which later turns are checked by too.
	Checks []string `json:"checks,omitempty"`
	// Group is the race that it is in.
	Group string `json:"group_id,omitempty"`
	// LastPlan is the latest that a turn of it made. The delegate has heard of all reviews up to
	// ToldAt, and not of those of the plans in Untold, which a turn failed to pass on.
	LastPlan string    `json:"last_operation_id,omitempty"`
	ToldAt   time.Time `json:"told_at,omitzero"`
	Untold   []string  `json:"untold,omitempty"`
	// InCopy keeps later turns in a copy too: some CLIs tie a conversation to its folder's path.
	InCopy    bool        `json:"in_copy,omitempty"`
	Turns     int         `json:"turns"`
	Usage     agent.Usage `json:"usage"`
	Seconds   float64     `json:"duration_seconds,omitempty"`
	LastJob   string      `json:"last_job_id"`
	CreatedAt time.Time   `json:"created_at"`
	UsedAt    time.Time   `json:"used_at"`
}

const conversationFile = "conversation.json"

// Conversations lists a project's conversations, the most recently used first,
// of one CLI or of all. Its error names those it could not read, and does not
// void the rest.
func Conversations(g *gate.Gate, cli string) ([]*Conversation, error) {
	all := []*Conversation{}
	var unreadable []error
	shelf := conversationShelf(g)
	for _, entry := range shelf.list() {
		switch c, err := readRecord[Conversation](shelf.path(entry.id, conversationFile)); {
		case errors.Is(err, fs.ErrNotExist):
		case err != nil:
			unreadable = append(unreadable, err)
		case (cli == "" || c.CLI == cli) && (c.ID != "" || shelf.held(c.View)):
			all = append(all, c)
		}
	}
	slices.SortStableFunc(all, func(a, b *Conversation) int { return b.UsedAt.Compare(a.UsedAt) })
	return all, errors.Join(unreadable...)
}

// A Follow picks the conversation to continue, as does the request's label.
type Follow struct {
	ConversationID string `json:"conversation_id"`
	Session        string `json:"session"` // another spelling of label
	Last           bool   `json:"continue_last"`
	// View picks it by its view, which only Drawbridge's own fronts do.
	View string `json:"-"`
}

const chooseOne = "give one of conversation_id, label and continue_last"

func (f *Follow) check(r *Request) error {
	if f.Session != "" && r.Label != "" && f.Session != r.Label {
		return fault.New(fault.InvalidInput, "session and label differ, and mean the same").Then(chooseOne)
	}
	r.Label = cmp.Or(r.Label, f.Session)
	switch {
	case f.ConversationID == "" && r.Label == "" && !f.Last && f.View == "":
		return fault.New(fault.InvalidInput, "no conversation is named").Then(chooseOne)
	case f.Last && (f.ConversationID != "" || r.Label != ""):
		return fault.New(fault.InvalidInput, "continue_last is given beside a conversation's name").Then(chooseOne)
	}
	return checkName("conversation_id", f.ConversationID)
}

// find returns the conversation that a request continues. An id that Drawbridge
// has not seen may still be one that the named CLI knows.
func (f *Follow) find(g *gate.Gate, r *Request) (*Conversation, error) {
	all, err := Conversations(g, r.CLI)
	if err != nil {
		return nil, err // the one that is meant may be the unreadable one
	}
	const next = "`drawbridge runs` and delegate_status list them"
	switch {
	case f.View != "":
		all = slices.DeleteFunc(all, func(c *Conversation) bool { return c.View != f.View })
		if len(all) == 0 {
			return nil, fault.New(fault.InvalidInput, "that conversation is no longer kept").Then("start a new run")
		}
	case f.ConversationID != "":
		all = slices.DeleteFunc(all, func(c *Conversation) bool { return c.ID != f.ConversationID })
		if len(all) == 0 && r.CLI != "" {
			c := newConversation(r)
			c.ID = f.ConversationID
			return c, nil
		} else if len(all) == 0 {
			return nil, fault.New(fault.InvalidInput, "no conversation of this project has the id %s",
				f.ConversationID).
				Then("name its cli too, if it was begun elsewhere; " + next)
		}
	case !f.Last:
		// A label that is given again passes to the newer conversation.
		all = slices.DeleteFunc(all, func(c *Conversation) bool { return c.Label != r.Label })
		slices.SortFunc(all, func(a, b *Conversation) int { return b.CreatedAt.Compare(a.CreatedAt) })
		if len(all) == 0 {
			return nil, fault.New(fault.InvalidInput, "no conversation of this project has the label %q", r.Label).
				Then(next)
		}
	case len(all) == 0:
		return nil, fault.New(fault.InvalidInput, "this project has no conversation to continue").
			Then("start one with a run")
	}
	return all[0], nil
}

func newConversation(r *Request) *Conversation {
	return &Conversation{View: uuid.NewString(), CLI: r.CLI, Label: r.Label, CreatedAt: time.Now().UTC()}
}

// take locks the conversation for a turn, and brings c up to date.
func (c *Conversation) take(g *gate.Gate) (*filelock.Lock, error) {
	shelf := conversationShelf(g)
	if err := home.MakeDir(shelf.path(c.View)); err != nil {
		return nil, err
	}
	lock, lockErr := filelock.Take(context.Background(), shelf.path(c.View, lockFile), filelock.Moment)
	if latest, err := readRecord[Conversation](shelf.path(c.View, conversationFile)); err == nil {
		*c = *latest
	}
	if errors.Is(lockErr, filelock.ErrBusy) {
		return nil, errMidTurn(c)
	}
	return lock, lockErr
}

func errMidTurn(c *Conversation) error {
	return fault.New(fault.Conflict, "that conversation is in the middle of a turn, job %s", c.LastJob).
		Then("wait for that job, or cancel it")
}

func (c *Conversation) save(g *gate.Gate) error {
	c.UsedAt = time.Now().UTC()
	return writeRecord(conversationShelf(g).path(c.View, conversationFile), c)
}
