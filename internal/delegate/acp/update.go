package acp

import (
	"cmp"
	"encoding/json"
	"slices"

	"drawbridge/internal/delegate/agent"
)

// params has the members of each request and notification that an agent sends.
type params struct {
	SessionID string
	Update    update
	ToolCall  update
	Options   []option
}

type option struct{ OptionID, Kind string }

// An update is news of a session.
type update struct {
	SessionUpdate string
	// Content is one block in a message, and a list in a tool call.
	Content                         json.RawMessage
	ToolCallID, Title, Kind, Status string
	RawInput                        json.RawMessage
	Cost                            *struct {
		Amount   float64
		Currency string
	}
}

func (c *client) update(u update) {
	p := c.progress
	switch u.SessionUpdate {
	case "agent_message_chunk":
		var block struct{ Text string }
		_ = json.Unmarshal(u.Content, &block) // an image has no text
		if !c.spoke && block.Text != "" && p.Answer() != "" {
			p.Say("\n\n")
		}
		c.spoke = c.spoke || block.Text != ""
		p.Say(block.Text)
	case "tool_call", "tool_call_update":
		c.noteCall(u)
		if state, ended := callStates[u.Status]; ended {
			p.Return(u.ToolCallID, state, outputOf(u.Content))
		}
	case "usage_update":
		if u.Cost != nil && u.Cost.Currency == "USD" {
			p.Usage.CostUSD = 0 // each figure is the whole conversation's
			p.SpentInAll(agent.Usage{CostUSD: u.Cost.Amount})
		}
	}
}

var callStates = map[string]agent.CallState{"completed": agent.CallDone, "failed": agent.CallFailed}

// noteCall names a call by its kind, since its title is a phrase, and may be all that is said of its input.
func (c *client) noteCall(u update) {
	c.spoke = c.spoke && u.SessionUpdate != "tool_call"
	input := []byte(u.Title)
	if len(u.RawInput) > len("null") {
		input = u.RawInput
	}
	known := c.progress.Called(u.ToolCallID)
	if known.Input != "" && u.RawInput == nil {
		input = nil
	}
	c.progress.Call(u.ToolCallID, cmp.Or(u.Kind, known.Name, "other"), input)
}

func outputOf(content json.RawMessage) string {
	var parts []struct{ Content struct{ Text agent.Output } }
	_ = json.Unmarshal(content, &parts) // a diff has no text
	for _, part := range parts {
		if part.Content.Text != "" {
			return string(part.Content.Text)
		}
	}
	return ""
}

// permit answers for the person. It prefers an answer that the agent will not remember.
func (c *client) permit(asked params) (outcome object) {
	cancelled := object{"outcome": "cancelled"}
	if c.stopping || c.method != methodPrompt {
		return cancelled
	}
	call := asked.ToolCall
	c.noteCall(call)
	pick := func(kinds ...string) object {
		for _, kind := range kinds {
			if at := slices.IndexFunc(asked.Options, func(o option) bool { return o.Kind == kind }); at >= 0 {
				return object{"outcome": "selected", "optionId": asked.Options[at].OptionID}
			}
		}
		return nil
	}
	mode, granted := modeOf(c.turn)
	if granted == nil || slices.Contains(granted, c.progress.Called(call.ToolCallID).Name) {
		outcome = pick("allow_once", "allow_always")
	}
	if outcome != nil {
		return outcome
	}
	c.progress.Return(call.ToolCallID, agent.CallDenied, "refused under "+mode+": "+call.Title)
	outcome = pick("reject_once", "reject_always")
	if outcome == nil {
		return cancelled
	}
	return outcome
}
