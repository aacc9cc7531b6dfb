package gemini

import (
	"cmp"
	"encoding/json"
	"strings"

	"drawbridge/internal/delegate/agent"
)

type event struct {
	Type, Role, Content, Status, Severity, Message string

	Session    string `json:"session_id"`
	Tool       string `json:"tool_name"`
	Call       string `json:"tool_id"`
	Parameters json.RawMessage
	Output     agent.Output
	Error      struct{ Type, Message string }
	Stats      struct {
		Total  int64 `json:"total_tokens"`
		Input  int64 `json:"input_tokens"`
		Output int64 `json:"output_tokens"`
		Cached int64
	}
}

type decoder struct {
	turn     agent.Turn
	progress *agent.Progress
	// stale is set once a tool call shows that what was said is not the answer.
	stale   bool
	trouble string // the latest error event
	failure string // why the result was an error
}

func (d *decoder) Stdout(line []byte) {
	var e event
	_ = json.Unmarshal(line, &e) // a field of another type stays empty, and so does a line that is no JSON
	switch p := d.progress; {
	case e.Type == "init":
		p.Identify(e.Session)
	case e.Type == "message" && e.Role == "assistant":
		if d.stale {
			p.SayInstead("")
		}
		d.stale = false
		p.Say(e.Content)
	case e.Type == "tool_use":
		d.stale = true
		p.Call(e.Call, e.Tool, e.Parameters)
	case e.Type == "tool_result":
		p.Return(e.Call, d.stateOf(&e), cmp.Or(e.Error.Message, string(e.Output)))
	case e.Type == "error" && (e.Severity == "error" || strings.HasPrefix(e.Message, "Loop detected")):
		d.trouble = e.Message // the turn stops here, though its result may say success
	case e.Type == "error":
		p.Note("Gemini CLI warned: " + e.Message)
	case e.Type == "result":
		d.result(&e)
	}
}

func (d *decoder) stateOf(e *event) agent.CallState {
	switch {
	case e.Status == "success":
		return agent.CallDone
	// A tool that would need approval is hidden. With none hidden, the model made the name up.
	case e.Error.Type == "policy_violation", e.Error.Type == "tool_not_registered" && modeOf(d.turn) != "yolo":
		return agent.CallDenied
	}
	return agent.CallFailed
}

func (d *decoder) result(e *event) {
	p, s := d.progress, e.Stats
	p.Finish()
	p.CLIStatus = e.Status
	thinking := max(0, s.Total-s.Input-s.Output)
	p.Usage.Add(agent.Usage{Input: max(0, s.Input-s.Cached), CacheRead: s.Cached, Output: s.Output + thinking, Thinking: thinking})
	if e.Status != "success" || d.trouble != "" {
		d.failure = cmp.Or(e.Error.Message, d.trouble, "Gemini CLI failed the turn, and gave no reason")
		p.Fail(statusOf(e.Error.Type+" "+d.failure), d.failure)
	}
}

func statusOf(reason string) agent.Status {
	has := func(code string) bool { return strings.Contains(reason, code) }
	switch {
	case has("FatalAuthenticationError"), has("UNAUTHENTICATED"), has("API_KEY_INVALID"), has("API key not valid"):
		return agent.SignedOut
	case has("QuotaError"), has("RESOURCE_EXHAUSTED"):
		return agent.Quota
	}
	return agent.Failed
}

// Gemini CLI's exit statuses. After an API's error it exits with the HTTP status.
const (
	exitSignIn       = 41
	exitInput        = 42
	exitSandbox      = 44
	exitConfig       = 52
	exitUntrusted    = 55
	exitUnauthorized = 401 % 256
	exitTooMany      = 429 % 256
)

func (d *decoder) End(status int, stderr string) {
	reason := cmp.Or(d.failure, agent.Tail(stderr), "Gemini CLI gave no reason")
	switch p := d.progress; status {
	case exitSignIn, exitUnauthorized, 401:
		p.Fail(agent.SignedOut, reason)
	case exitTooMany, 429:
		p.Fail(agent.Quota, reason)
	case exitInput, exitSandbox, exitConfig, exitUntrusted:
		if strings.Contains(stderr, "Error resuming session") ||
			strings.Contains(stderr, "No previous sessions found") {
			p.Fail(agent.ResumeFailed, reason)
		}
		p.Fail(agent.Failed, reason)
	}
}
