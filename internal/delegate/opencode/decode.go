package opencode

import (
	"cmp"
	"encoding/json"
	"strings"

	"drawbridge/internal/delegate/agent"
)

type event struct {
	Type, SessionID string
	Part            part
	Error           struct {
		Name string
		Data struct {
			Message    string
			StatusCode int
		}
	}
}

type part struct {
	MessageID, Text, Tool, CallID, Reason string

	State struct {
		Status, Error string
		Output        agent.Output
		Input         json.RawMessage
	}
	Cost   float64
	Tokens struct {
		Input, Output, Reasoning int64
		Cache                    struct{ Read, Write int64 }
	}
}

// A decoder has no last event to go by, only the reason why the last step ended.
type decoder struct {
	turn     agent.Turn
	progress *agent.Progress
	message  string // the id of the one that the answer is from
	rejected bool   // the latest step had a call rejected, which ends the turn
	failure  string
}

func (d *decoder) Stdout(line []byte) {
	var e event
	_ = json.Unmarshal(line, &e) // a field of another type stays empty, and so does a line that is no JSON
	pr, p := d.progress, &e.Part
	pr.Identify(e.SessionID)
	switch e.Type {
	case "step_start":
		pr.CLIStatus = ""
		d.rejected = false
	case "text":
		if p.MessageID == d.message && pr.Answer() != "" {
			pr.Say("\n" + p.Text)
		} else {
			pr.SayInstead(p.Text)
		}
		d.message = p.MessageID
	case "tool_use":
		d.call(p)
	case "step_finish":
		t := p.Tokens
		pr.CLIStatus = p.Reason
		pr.Usage.Add(agent.Usage{Input: t.Input + t.Cache.Write, Output: t.Output + t.Reasoning, Thinking: t.Reasoning, CacheRead: t.Cache.Read, CostUSD: p.Cost})
	case "error":
		status := agent.OfHTTP(e.Error.Data.StatusCode)
		if e.Error.Name == "ProviderAuthError" {
			status = agent.SignedOut
		}
		d.failure = cmp.Or(e.Error.Data.Message, e.Error.Name, "opencode failed, and gave no reason")
		if status != agent.Failed {
			pr.Fail(status, d.failure)
		}
	}
}

func (d *decoder) call(p *part) {
	pr, s := d.progress, &p.State
	var asked struct{ Tool, Error string }
	if p.Tool == "invalid" { // stands in for a call that could not be made
		_ = json.Unmarshal(s.Input, &asked)
	}
	pr.Call(p.CallID, cmp.Or(asked.Tool, p.Tool), s.Input)
	_, denied := modeOf(d.turn)
	switch problem := cmp.Or(asked.Error, s.Error); {
	case strings.HasPrefix(problem, "The user rejected permission"):
		d.rejected = true
		pr.Return(p.CallID, agent.CallDenied, problem)
	case strings.HasPrefix(problem, "The user has specified a rule"), denied != nil &&
		strings.HasPrefix(problem, "Model tried to call unavailable tool"):
		pr.Return(p.CallID, agent.CallDenied, problem)
	case problem != "" || s.Status == "error":
		pr.Return(p.CallID, agent.CallFailed, problem)
	default:
		pr.Return(p.CallID, agent.CallDone, string(s.Output))
	}
}

func (d *decoder) End(status int, stderr string) {
	p := d.progress
	for line := range strings.Lines(stderr) {
		switch {
		case strings.Contains(line, "Falling back to default agent"):
			p.Fail(agent.Failed, "opencode has no primary agent "+d.turn.Agent+", and used its default one")
		case status == 0:
		case d.turn.Resume != "" && strings.Contains(line, "Session not found"):
			p.Fail(agent.ResumeFailed, "opencode has no conversation "+d.turn.Resume)
		case strings.Contains(line, "ProviderModelNotFoundError") && d.turn.Model != "":
			p.Fail(agent.Failed, "opencode has no model "+d.turn.Model+
				", or no key for its provider; `opencode models` lists those it has")
		case strings.Contains(line, "ProviderModelNotFoundError"), strings.Contains(line, "ProviderNoProvidersError"):
			p.Fail(agent.SignedOut, "opencode has no key for its model's provider")
		}
	}
	switch {
	case d.failure != "":
		p.Fail(agent.Failed, d.failure)
	case p.CLIStatus == "stop", d.rejected:
	case p.CLIStatus == "", p.CLIStatus == "tool-calls":
		return
	default:
		p.Fail(agent.Failed, "the model's answer was cut short: "+p.CLIStatus)
	}
	p.Finish()
}
