package agy

import (
	"cmp"
	"encoding/json"
	"errors"
	"slices"
	"strconv"
	"strings"

	"drawbridge/internal/delegate/agent"
	"drawbridge/internal/text/clip"
)

// An event is one line of agy's stream.
type event struct {
	Event        string `json:"event"`
	Conversation string `json:"conversation_id"`
	Init         struct {
		PermissionMode string `json:"permission_mode"`
	} `json:"init"`
	Step   *step   `json:"step_update"`
	Result *result `json:"result"`
}

type step struct {
	Conversation string          `json:"conversation_id"`
	Index        int             `json:"step_index"`
	State        string          `json:"state"`
	Type         string          `json:"step_type"`
	Text         string          `json:"text_delta"`
	ToolName     string          `json:"tool_name"`
	Usage        *usage          `json:"usage"`
	Subagent     json.RawMessage `json:"subagent_info"`
	Tool         struct {
		Name       string          `json:"name"`
		Parameters json.RawMessage `json:"parameters"`
		Output     agent.Output    `json:"output"`
		Error      struct {
			Message string `json:"message"`
		} `json:"error"`
	} `json:"tool_info"`
}

type result struct {
	Conversation string          `json:"conversation_id"`
	Status       string          `json:"status"`
	Response     string          `json:"response"`
	Error        string          `json:"error"`
	Reason       string          `json:"finished_reason"`
	Structured   json.RawMessage `json:"structured_output"`
	Usage        usage           `json:"usage"` // of the whole conversation
	Denied       []struct {
		Action string `json:"action"`
		Tool   string `json:"display_name"`
	} `json:"denied_actions"`
}

type usage struct {
	Input     int64 `json:"input_tokens"`
	Output    int64 `json:"output_tokens"`
	Thinking  int64 `json:"thinking_tokens"`
	CacheRead int64 `json:"cache_read_tokens"`
}

func (u usage) common() agent.Usage {
	return agent.Usage{Input: u.Input, Output: u.Output, Thinking: u.Thinking, CacheRead: u.CacheRead}
}

type decoder struct {
	turn     agent.Turn
	progress *agent.Progress

	last     *ending // nil until a result
	answered bool    // the model finished a response
	errored  bool    // there was an error step
	stuck    bool    // and the model finished no response after it
}

// An ending is what a result says of how the turn went.
type ending struct {
	status, message, reason string
	usage                   usage
}

func (d *decoder) Stdout(line []byte) {
	var e event
	// A field of an unexpected type costs only that field.
	if err := json.Unmarshal(line, &e); err != nil {
		if _, ok := errors.AsType[*json.UnmarshalTypeError](err); !ok {
			return
		}
	}
	switch {
	case e.Event == "init":
		d.progress.Identify(e.Conversation)
		d.progress.PermissionMode = e.Init.PermissionMode
	case e.Event == "step_update" && e.Step != nil:
		d.step(e.Step)
	case e.Event == "result" && e.Result != nil:
		d.result(e.Result)
	}
}

func (d *decoder) step(s *step) {
	d.progress.Identify(s.Conversation)
	if s.Usage != nil && s.State != "ACTIVE" {
		d.progress.Usage.Add(s.Usage.common())
	}
	switch s.Type {
	case "agent_response":
		d.progress.Say(s.Text)
		if s.State == "DONE" {
			d.answered = true
			d.stuck = false
		}
	case "error_message":
		d.errored = true
		d.stuck = true
	case "tool":
		d.tool(s)
	case "subagent":
		s.ToolName = cmp.Or(s.ToolName, "invoke_subagent")
		s.Tool.Parameters = s.Subagent
		d.tool(s)
	}
}

func (d *decoder) tool(s *step) {
	id, complaint := strconv.Itoa(s.Index), s.Tool.Error.Message
	d.progress.Call(id, cmp.Or(s.ToolName, s.Tool.Name), s.Tool.Parameters)
	switch {
	case agent.Mentions(complaint, "permission check failed", "user-configured deny rule", "denied by pre-tool hook"):
		d.progress.Return(id, agent.CallDenied, complaint)
	case s.State == "ERROR":
		d.progress.Return(id, agent.CallFailed, complaint)
	case s.State == "DONE":
		d.progress.Return(id, agent.CallDone, string(s.Tool.Output))
	}
}

func (d *decoder) result(r *result) {
	p := d.progress
	d.progress.Identify(r.Conversation)
	d.last = &ending{agent.Word(r.Status), strings.Clone(clip.Bytes(r.Error, 2000)), agent.Word(r.Reason), r.Usage}
	p.CLIStatus = d.last.status
	p.Structured = r.Structured
	if r.Response != "" {
		p.SayInstead(r.Response)
	}
	p.Finish()
	// The list accumulates, and a turn without a call had nothing to be denied.
	if d.turn.Resume != "" && p.CallCount == 0 {
		return
	}
	for _, denied := range r.Denied {
		hint := denied.Tool
		if call := d.deniedCall(denied.Tool); call != nil {
			call.State = agent.CallDenied
			hint = call.Name + " " + call.Input
		}
		p.Deny("the " + agent.Word(denied.Action) + " permission was denied: " + hint)
	}
}

// deniedCall finds the last call of a tool, such as run_command for RunCommand,
// unless its output shows that it ran. A denied call is otherwise just DONE.
func (d *decoder) deniedCall(displayName string) *agent.ToolCall {
	for i, call := range slices.Backward(d.progress.Calls) {
		if strings.EqualFold(strings.ReplaceAll(call.Name, "_", ""), displayName) &&
			(call.Output == "" || call.State == agent.CallDenied) {
			return &d.progress.Calls[i]
		}
	}
	return nil
}
