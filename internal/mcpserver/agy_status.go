package mcpserver

import (
	"slices"
	"time"

	"drawbridge/internal/delegate"
	"drawbridge/internal/delegate/agy"
	"drawbridge/internal/fault"
	"drawbridge/internal/gate"
	"drawbridge/internal/text/clip"
)

var agyStatus = &tool{
	name: "agy_status", title: "Check agy", toolset: agyTools, effect: asks,
	description: "Report agy's binary, version and sessions, and with probe_auth whether it is signed in.",
	properties:  `"probe_auth": {"type": "boolean"}`,
	handler:     handleAnywhere(agyOverview),
}

type agyStatusParams struct {
	runScope
	ProbeAuth bool `json:"probe_auth"`
}

type agyState struct {
	delegate.State
	LoginPending bool   `json:"login_pending"`
	Note         string `json:"note,omitempty"`
	agySessionList
}

func agyOverview(c *call, p agyStatusParams) (any, error) {
	var state agyState
	_, err := handle(func(_ *call, s *gate.Session, _ agyStatusParams) (any, error) {
		state.agySessionList = agySessionsOf(s.Gate)
		return nil, nil
	})(c)
	if fault.Is(err, fault.InvalidWorkspace) {
		// The rest still helps someone who is setting the server up.
		state.agySessionList = agySessionList{OK: true, Sessions: map[string]string{}, Conversations: []agyConversation{}, Unreadable: err.Error()}
	} else if err != nil {
		return nil, err
	}
	state.State = delegate.StateOf(c.ctx, agy.CLI, p.ProbeAuth)
	state.LoginPending = c.login.Pending()
	state.Note = agy.KeyringNote(state.Auth)
	if state.Next == "" && !p.ProbeAuth {
		state.Next = "pass probe_auth to learn whether agy is signed in"
	}
	return state, nil
}

var agySessions = &tool{
	name: "agy_sessions", title: "List agy's sessions", toolset: agyTools, effect: reads,
	description: "List this project's labels and their conversations.",
	handler:     handle(func(_ *call, s *gate.Session, _ runScope) (any, error) { return agySessionsOf(s.Gate), nil }),
}

// maxLabels keeps the list within a reply, though each label be as long as it may.
const maxLabels = 50

type agySessionList struct {
	OK bool `json:"ok"`
	// Sessions has the conversation's id for each of the newest labels.
	Sessions          map[string]string `json:"sessions"`
	Conversations     []agyConversation `json:"conversations"`
	ConversationCount int               `json:"conversation_count"`
	Unreadable        string            `json:"unreadable,omitempty"`
}

type agyConversation struct {
	ID      string    `json:"conversation_id"`
	Label   string    `json:"label,omitempty"`
	Dir     string    `json:"cwd"`
	Turns   int       `json:"turns"`
	LastJob string    `json:"last_job_id"`
	UsedAt  time.Time `json:"used_at"`
}

func agySessionsOf(g *gate.Gate) agySessionList {
	all, err := delegate.Conversations(g, agy.CLI.Name)
	list := agySessionList{OK: true, Sessions: map[string]string{}, Conversations: []agyConversation{}, ConversationCount: len(all)}
	if err != nil {
		list.Unreadable = clip.Bytes(err.Error(), 1000)
	}
	for _, c := range all[:min(len(all), maxListed)] {
		list.Conversations = append(list.Conversations,
			agyConversation{c.ID, c.Label, c.Dir, c.Turns, c.LastJob, c.UsedAt})
	}
	// A label that is given again passes to the newer conversation.
	slices.SortFunc(all, func(a, b *delegate.Conversation) int { return b.CreatedAt.Compare(a.CreatedAt) })
	for _, c := range all {
		if _, taken := list.Sessions[c.Label]; c.Label != "" && !taken && len(list.Sessions) < maxLabels {
			list.Sessions[c.Label] = c.ID
		}
	}
	return list
}

var agyModels = &tool{
	name: "agy_models", title: "List agy's models", toolset: agyTools, effect: asks,
	description: "List the signed-in account's models.",
	handler: handleAnywhere(func(c *call, _ scope) (any, error) {
		models, err := agy.Models(c.ctx, agy.CLI.Ask)
		return struct {
			OK     bool        `json:"ok"`
			Models []agy.Model `json:"models"`
		}{true, models}, err
	}),
}

var agyAgents = &tool{
	name: "agy_agents", title: "List agy's agents", toolset: agyTools, effect: asks,
	description: "List agy's named agents, without a project's own.",
	handler: handleAnywhere(func(c *call, _ scope) (any, error) {
		agents, err := agy.Agents(c.ctx, agy.CLI.Ask)
		return struct {
			OK     bool     `json:"ok"`
			Agents []string `json:"agents"`
		}{true, agents}, err
	}),
}
