package claude

import (
	"cmp"
	"encoding/json"
	"strings"

	"drawbridge/internal/delegate/agent"
)

type event struct {
	Type, Subtype, PermissionMode string
	Session                       string `json:"session_id"`
	Parent                        string `json:"parent_tool_use_id"` // set in a subagent's events
	Message                       message
	// Error marks a message that Claude Code wrote in the model's place.
	Error string
	denial

	IsError    bool `json:"is_error"`
	Result     string
	Errors     []string
	APIError   string          `json:"api_error"`
	HTTPStatus int             `json:"api_error_status"`
	Turns      *int            `json:"num_turns"`
	StopReason string          `json:"stop_reason"`
	Denials    []denial        `json:"permission_denials"`
	Structured json.RawMessage `json:"structured_output"`
	Cost       float64         `json:"total_cost_usd"`
	Usage      struct {
		Input      int64 `json:"input_tokens"`
		Output     int64 `json:"output_tokens"`
		CacheWrite int64 `json:"cache_creation_input_tokens"`
		CacheRead  int64 `json:"cache_read_input_tokens"`
		Details    struct {
			Thinking int64 `json:"thinking_tokens"`
		} `json:"output_tokens_details"`
	}
}

type denial struct {
	Tool      string          `json:"tool_name"`
	Call      string          `json:"tool_use_id"`
	ToolInput json.RawMessage `json:"tool_input"`
}

// A message is an object with content, except in a system event, where it is text.
type message struct {
	text    string
	Content []struct {
		Type, Text, ID, Name string
		Input                json.RawMessage
		Call                 string `json:"tool_use_id"`
		IsError              bool   `json:"is_error"`
		Content              output
	}
}

func (m *message) UnmarshalJSON(data []byte) error {
	type plain message
	if data[0] == '"' {
		return json.Unmarshal(data, &m.text)
	}
	_ = json.Unmarshal(data, (*plain)(m)) // an error would lose the event's other fields
	return nil
}

// An output is what a tool returned: text, or a list of parts.
type output agent.Output

func (o *output) UnmarshalJSON(data []byte) error {
	var parts []struct{ Text agent.Output }
	if data[0] == '"' {
		return (*agent.Output)(o).UnmarshalJSON(data)
	}
	_ = json.Unmarshal(data, &parts) // what is not text is not shown
	for _, part := range parts {
		if *o == "" {
			*o = output(part.Text)
		}
	}
	return nil
}

type decoder struct {
	progress *agent.Progress
	cause    string  // the kind of the latest message's error
	cost     float64 // of the whole conversation
	ended    bool
}

func (d *decoder) Stdout(line []byte) {
	var e event
	_ = json.Unmarshal(line, &e) // a field of another type stays empty, and so does a line that is no JSON
	switch p := d.progress; {
	case e.Type == "system" && e.Subtype == "init":
		p.Identify(e.Session)
		p.PermissionMode = e.PermissionMode
	case e.Type == "system" && e.Subtype == "permission_denied":
		p.Call(e.Call, e.Tool, nil)
		p.Return(e.Call, agent.CallDenied, e.Message.text)
	case e.Type == "system" && e.Subtype == "api_retry":
		p.Note("Claude Code repeated a request that failed: " + cmp.Or(e.Error, "unknown"))
	case e.Type == "assistant", e.Type == "user":
		d.message(&e)
	case e.Type == "result":
		d.result(&e)
	}
}

func (d *decoder) message(e *event) {
	speaks := e.Type == "assistant" && e.Parent == ""
	if speaks {
		d.cause = e.Error
	}
	for _, block := range e.Message.Content {
		switch p := d.progress; {
		case block.Type == "text" && speaks && e.Error == "":
			p.SayInstead(block.Text)
		case block.Type == "tool_use":
			p.Call(block.ID, block.Name, block.Input)
		case block.Type == "tool_result" && block.IsError:
			p.Return(block.Call, agent.CallFailed, string(block.Content))
		case block.Type == "tool_result":
			p.Return(block.Call, agent.CallDone, string(block.Content))
		}
	}
}

// result goes by is_error, as the subtype is "success" even when signed out.
func (d *decoder) result(e *event) {
	p, u := d.progress, e.Usage
	p.Finish()
	d.ended = true
	d.cost = e.Cost
	p.CLIStatus = e.Subtype
	p.Usage.Add(agent.Usage{Input: u.Input + u.CacheWrite, Output: u.Output, CacheRead: u.CacheRead, Thinking: u.Details.Thinking})
	for _, denied := range e.Denials {
		p.Call(denied.Call, denied.Tool, denied.ToolInput)
		p.Return(denied.Call, agent.CallDenied, "")
	}
	if e.IsError || e.Subtype != "success" {
		reason := cmp.Or(strings.Join(e.Errors, "; "), e.Result, "Claude Code ended the turn as "+e.Subtype)
		p.Fail(d.statusOf(e, reason), reason)
		return
	}
	p.Structured = e.Structured
	if e.Result != "" {
		p.SayInstead(e.Result)
	}
	switch {
	case e.Turns != nil && *e.Turns == 0:
		p.Fail(agent.Failed, "Claude Code did not send the prompt to the model: "+e.Result)
	case e.StopReason == "refusal", e.StopReason == "max_tokens":
		p.Fail(agent.Failed, "the model's answer was cut short: "+e.StopReason)
	}
}

const noConversation = "No conversation found"

func (d *decoder) statusOf(e *event, reason string) agent.Status {
	switch {
	case d.cause == "authentication_failed", e.APIError == "no_credential":
		return agent.SignedOut
	case d.cause == "rate_limit", d.cause == "billing_error":
		return agent.Quota
	case strings.HasPrefix(reason, noConversation):
		return agent.ResumeFailed
	case e.Subtype == "error_max_structured_output_retries":
		return agent.InvalidOutput
	}
	return agent.OfHTTP(e.HTTPStatus)
}

func (d *decoder) End(status int, stderr string) {
	p := d.progress
	p.SpentInAll(agent.Usage{CostUSD: d.cost})
	if status == 0 {
		return
	}
	for line := range strings.Lines(stderr) {
		switch {
		case strings.Contains(line, noConversation):
			p.Fail(agent.ResumeFailed, line)
		case d.ended:
		case strings.HasPrefix(line, "error: unknown option"):
			p.Fail(agent.Failed, "this Claude Code is too old, and needs `claude update`: "+line)
			// A flag that it refuses.
		case strings.HasPrefix(line, "Error: "), strings.HasPrefix(line, "error: "), strings.HasPrefix(line, "--"):
			p.Fail(agent.Failed, line)
		}
	}
}
