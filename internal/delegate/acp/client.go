package acp

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"drawbridge/internal/delegate/agent"
	"drawbridge/internal/sys/version"
	"drawbridge/internal/text/plainjson"
)

const protocolVersion = 1

// The error codes that matter here.
const (
	signInRequired = -32000
	noSuchMethod   = -32601
)

// A message is one line of JSON-RPC.
type message struct {
	ID     json.RawMessage `json:"id"`
	Method string          `json:"method"`
	Params params          `json:"params"`
	Result result          `json:"result"`
	Error  *struct {
		Code    int             `json:"code"`
		Message string          `json:"message"`
		Data    json.RawMessage `json:"data"`
	} `json:"error"`
}

// A result has the members of the answer to each request that the client makes.
type result struct {
	ProtocolVersion   int
	AgentCapabilities struct {
		LoadSession         bool
		SessionCapabilities struct{ Resume *struct{} }
	}
	SessionID     string
	ConfigOptions []struct{ ID, Category string }
	Models        *struct{}
	StopReason    string
	Usage         struct{ InputTokens, OutputTokens, ThoughtTokens, CachedReadTokens int64 }
}

type object = map[string]any

// A client takes one turn: it initializes, opens the session, chooses the model, and
// prompts. It has one request open at a time, and makes the next when that is answered.
type client struct {
	turn     agent.Turn
	progress *agent.Progress
	input    *agent.Input

	requests int
	method   string       // of the open request, or ""
	then     func(result) // takes its answer
	session  string
	canLoad  bool
	stopping bool
	spoke    bool // since its last tool call
}

func (c *client) Begin(input *agent.Input) {
	c.input = input
	c.ask("initialize", object{
		"protocolVersion": protocolVersion, "clientCapabilities": object{},
		"clientInfo": object{"name": "drawbridge", "version": version.Number},
	}, c.openSession)
}

func (c *client) send(m object) {
	m["jsonrpc"] = "2.0"
	line, _ := plainjson.Line(m) // it holds only strings, numbers and JSON that has been parsed
	c.input.Send(line)
}

func (c *client) ask(method string, params object, then func(result)) {
	c.requests++
	c.method = method
	c.then = then
	if c.session != "" {
		params["sessionId"] = c.session
	}
	c.send(object{"id": c.requests, "method": method, "params": params})
}

// end leaves the agent nothing more to read, which tells it to exit.
func (c *client) end(status agent.Status, format string, args ...any) {
	c.progress.Fail(status, fmt.Sprintf(format, args...))
	c.progress.Finish()
	c.method = ""
	c.input.Close()
}

func (c *client) openSession(r result) {
	c.session = c.turn.Resume
	c.canLoad = r.AgentCapabilities.LoadSession
	switch {
	case r.ProtocolVersion != protocolVersion:
		c.end(agent.Failed, "the agent speaks version %d of ACP, and not version %d",
			r.ProtocolVersion, protocolVersion)
	case c.session == "":
		c.open(methodNew)
	case r.AgentCapabilities.SessionCapabilities.Resume != nil:
		c.open(methodResume)
	case c.canLoad:
		c.open(methodLoad)
	default:
		c.end(agent.ResumeFailed, "the agent cannot resume a conversation")
	}
}

func (c *client) open(method string) {
	c.ask(method, object{"cwd": c.turn.Dir, "mcpServers": []any{}}, c.configure)
}

const (
	methodNew    = "session/new"
	methodResume = "session/resume"
	methodLoad   = "session/load"
	methodPrompt = "session/prompt"
)

func (c *client) configure(r result) {
	c.session = cmp.Or(c.session, r.SessionID)
	c.progress.Identify(c.session)
	if c.progress.Conversation == "" {
		c.end(agent.Failed, "the agent gave its session no usable id")
		return
	}
	c.choose(r, "model", c.turn.Model, func(later result) {
		if later.ConfigOptions == nil {
			later = r
		}
		c.choose(later, "thought_level", c.turn.Effort, c.prompt) // the levels depend on the model
	})
}

// choose sets one of the session's options, unless value is empty.
func (c *client) choose(r result, category, value string, then func(result)) {
	at := slices.IndexFunc(r.ConfigOptions,
		func(o struct{ ID, Category string }) bool { return o.Category == category })
	switch {
	case value == "":
		then(r)
	case at >= 0:
		c.ask("session/set_config_option", object{"configId": r.ConfigOptions[at].ID, "value": value}, then)
	case category == "model" && r.Models != nil: // as it was done before there were options
		c.ask("session/set_model", object{"modelId": value}, then)
	default:
		c.end(agent.Failed, "the agent offers no choice of %s, so it was not prompted", category)
	}
}

func (c *client) prompt(result) {
	text := c.turn.Prompt
	if strings.HasPrefix(strings.TrimSpace(text), "/") {
		text = "Task: " + text // agents trim a prompt, and then run it as a slash command
	}
	c.ask(methodPrompt, object{"prompt": []object{{"type": "text", "text": text}}}, c.conclude)
}

func (c *client) conclude(r result) {
	u := r.Usage
	c.progress.Usage.Add(agent.Usage{
		Input: u.InputTokens, Output: u.OutputTokens, Thinking: u.ThoughtTokens, CacheRead: u.CachedReadTokens,
	})
	c.progress.CLIStatus = r.StopReason
	cancelled := r.StopReason == "cancelled"
	switch {
	case r.StopReason == "end_turn":
		c.end(agent.Success, "")
	case cancelled && c.stopping:
		c.end(agent.Failed, "the agent was stopped") // the runner knows why
	case cancelled && len(c.progress.Denials) > 0:
		c.end(agent.Denied, "") // some agents end a turn so when they are refused
	case cancelled:
		c.end(agent.Cancelled, "the agent cancelled its own turn")
	default:
		c.end(agent.Failed, "the agent stopped before the end of its turn, for the reason %q", agent.Word(r.StopReason))
	}
}

func (c *client) Stop() {
	c.stopping = true
	if c.method == methodPrompt {
		c.send(object{"method": "session/cancel", "params": object{"sessionId": c.session}})
	} else if c.method != "" {
		c.end(agent.Failed, "the agent was stopped")
	}
}

func (c *client) Stdout(line []byte) {
	var m message
	// A member of an unexpected type costs only that member.
	if err := json.Unmarshal(line, &m); err != nil {
		if _, ok := errors.AsType[*json.UnmarshalTypeError](err); !ok {
			return
		}
	}
	switch {
	case m.Method == "session/update":
		// Before the prompt, a session that is being loaded replays its history.
		if c.method == methodPrompt && m.Params.SessionID == c.session {
			c.update(m.Params.Update)
		}
	case m.Method != "" && m.ID == nil:
	case m.Method == "session/request_permission":
		c.send(object{"id": m.ID, "result": object{"outcome": c.permit(m.Params)}})
	case m.Method != "":
		c.send(object{"id": m.ID, "error": object{"code": noSuchMethod, "message": "Method not found"}})
	case c.method == "" || string(m.ID) != strconv.Itoa(c.requests):
	case m.Error != nil:
		c.refused(m.Error.Code, m.Error.Message+" "+string(m.Error.Data))
	default:
		c.then(m.Result)
	}
}

func (c *client) refused(code int, message string) {
	status := agent.OfHTTP(code) // some agents pass their model's status on
	switch {
	case code == noSuchMethod && c.method == methodResume && c.canLoad: // Qwen Code offers it, and lacks it
		c.open(methodLoad)
		return
	case code == signInRequired:
		status = agent.SignedOut
	case c.method == methodResume || c.method == methodLoad:
		status = agent.ResumeFailed
	}
	c.end(status, "the agent answered %s with error %d: %s", c.method, code, message)
}

func (c *client) End(int, string) {}
