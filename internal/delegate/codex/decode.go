package codex

import (
	"cmp"
	"encoding/json"
	"strings"

	"drawbridge/internal/delegate/agent"
)

type event struct {
	Type, Message string
	Thread        string `json:"thread_id"`
	Error         struct{ Message string }
	Item          item
	Usage         struct {
		Input    int64 `json:"input_tokens"`
		Cached   int64 `json:"cached_input_tokens"`
		Output   int64 `json:"output_tokens"`
		Thinking int64 `json:"reasoning_output_tokens"`
	}
}

type item struct {
	ID, Type, Status, Text, Message string
	Command, Query, Server, Tool    string
	Output                          agent.Output `json:"aggregated_output"`
	Changes, Arguments              json.RawMessage
	Result                          struct{ Content []struct{ Text agent.Output } }
	Error                           struct{ Message string }
}

type decoder struct {
	turn     agent.Turn
	progress *agent.Progress
	ended    bool
	// trouble is the latest error event, which may be only a notice of reconnecting.
	trouble string
}

func (d *decoder) Stdout(line []byte) {
	var e event
	_ = json.Unmarshal(line, &e) // a field of another type stays empty, and so does a line that is no JSON
	switch p, u := d.progress, e.Usage; e.Type {
	case "thread.started":
		p.Identify(e.Thread)
	case "item.started", "item.completed":
		d.item(&e.Item, e.Type == "item.completed")
	case "error":
		d.trouble = e.Message
	case "turn.completed":
		p.SpentInAll(agent.Usage{Input: max(0, u.Input-u.Cached), CacheRead: u.Cached, Output: u.Output, Thinking: u.Thinking})
		d.finish("completed")
	case "turn.failed":
		reason := cmp.Or(e.Error.Message, d.trouble, "Codex failed the turn, and gave no reason")
		p.Fail(statusOf(reason), reason)
		d.finish("failed")
	}
}

func (d *decoder) finish(word string) {
	d.ended = true
	d.progress.CLIStatus = word
	d.progress.Finish()
}

func (d *decoder) item(it *item, completed bool) {
	p := d.progress
	switch it.Type {
	case "agent_message":
		p.SayInstead(it.Text)
		return
	case "error":
		p.Note("Codex warned: " + it.Message)
		return
	case "command_execution":
		p.Call(it.ID, "shell", []byte(it.Command))
	case "file_change":
		p.Call(it.ID, "apply_patch", it.Changes)
	case "mcp_tool_call":
		p.Call(it.ID, it.Server+"."+it.Tool, it.Arguments)
	case "web_search", "collab_tool_call":
		p.Call(it.ID, cmp.Or(it.Tool, it.Type), []byte(it.Query))
	default:
		return
	}
	output := cmp.Or(it.Error.Message, string(it.Output))
	if parts := it.Result.Content; output == "" && len(parts) > 0 {
		output = string(parts[0].Text)
	}
	switch {
	case !completed:
	case it.Status == "declined", agent.Mentions(it.Error.Message,
		"requires approval", "user cancelled", "user rejected"):
		p.Return(it.ID, agent.CallDenied, output)
	case it.Status == "failed":
		p.Return(it.ID, agent.CallFailed, output)
	default:
		p.Return(it.ID, agent.CallDone, output)
	}
}

func (d *decoder) End(status int, stderr string) {
	p := d.progress
	if d.turn.Schema != nil {
		p.Structured = json.RawMessage(p.Answer())
	}
	stopped := status != 0 && !d.ended
	for line := range strings.Lines(stderr) {
		_, rejection, rejected := strings.Cut(line, "patch rejected")
		_, violation, blocked := strings.Cut(line, violationLog+": ")
		switch {
		case blocked:
			p.Deny("Codex's own sandbox: " + strings.TrimSpace(violation))
		case rejected:
			p.Deny("apply_patch: patch rejected" + strings.TrimRight(rejection, "\r\n"))
		case stopped && strings.Contains(line, "no rollout found"):
			p.Fail(agent.ResumeFailed, line)
		case stopped && (strings.HasPrefix(line, "Error") || strings.HasPrefix(line, "error: ")):
			p.Fail(statusOf(line), line)
		}
	}
	if cause := statusOf(d.trouble); stopped && cause != agent.Failed {
		p.Fail(cause, d.trouble)
	}
	if d.turn.Confined && modeOf(d.turn) != fullAccess {
		p.Note("Codex's own sandbox cannot start inside Drawbridge's, so its commands and edits fail; skip_permissions turns it off")
	}
}

// statusOf reads one of Codex's own errors, which have no code apart from their text.
func statusOf(reason string) agent.Status {
	switch {
	case agent.Mentions(reason, "status 401", "status: 401",
		"missing environment variable", "sign in again", "not logged in"):
		return agent.SignedOut
	case agent.Mentions(reason, "status 429", "status: 429", "status 402",
		"usage limit", "quota exceeded", "rate limit", "out of credits"):
		return agent.Quota
	}
	return agent.Failed
}
