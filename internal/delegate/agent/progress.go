package agent

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"drawbridge/internal/text/clip"
	"drawbridge/internal/text/human"
)

// What a [Progress] keeps, so that a stream of any length fits in memory.
const (
	MaxAnswer  = 8 << 20
	MaxCalls   = 500 // the latest
	maxDetail  = 1000
	maxDenials = 20
)

// A Progress is what a CLI has done in a turn. Its methods are the events that all CLIs
// have in common.
type Progress struct {
	// Before is what the conversation's earlier turns used.
	Before Usage

	Conversation   string
	PermissionMode string // if the CLI states it
	CLIStatus      string // the CLI's own word for the outcome, if it has one
	Structured     json.RawMessage
	Usage          Usage
	Calls          []ToolCall
	CallCount      int
	Denials        []string
	Notes          []string
	// AnswerCut is set if only the start of the answer is kept.
	AnswerCut bool
	Status    Status
	Error     string

	answer   strings.Builder
	finished bool
}

// A ToolCall is one use of a tool, with the start of its input and output.
type ToolCall struct {
	Name   string    `json:"name"`
	Input  string    `json:"input,omitempty"`
	Output string    `json:"output,omitempty"`
	State  CallState `json:"state"`
	id     string
}

// Line is the call in one short line. A command or a file stands for the JSON that names it.
func (c ToolCall) Line() string {
	var subject struct {
		Command string `json:"command"`
		File    string `json:"file_path"`
	}
	_ = json.Unmarshal([]byte(c.Input), &subject) // any other input is shown as it is
	input := cmp.Or(subject.Command, subject.File, c.Input)
	return clip.Bytes(strings.Join(strings.Fields(c.Name+" "+input), " "), 100)
}

// A CallState is how far a tool call got.
type CallState string

// The states. A call that is still started when its run ends never finished.
const (
	CallStarted CallState = "started"
	CallDone    CallState = "done"
	CallFailed  CallState = "failed"
	CallDenied  CallState = "denied"
)

// Usage counts tokens. Input leaves out what was read from a cache, output
// takes in thinking, and the total is their sum.
type Usage struct {
	Input     int64   `json:"input_tokens"`
	Output    int64   `json:"output_tokens"`
	Thinking  int64   `json:"thinking_tokens,omitempty"`
	CacheRead int64   `json:"cache_read_tokens,omitempty"`
	Total     int64   `json:"total_tokens"`
	CostUSD   float64 `json:"cost_usd,omitempty"`
}

// Add adds v, whose total it works out itself.
func (u *Usage) Add(v Usage) {
	u.Input += v.Input
	u.Output += v.Output
	u.CostUSD += v.CostUSD
	u.Thinking += v.Thinking
	u.CacheRead += v.CacheRead
	u.Total = u.Input + u.Output
}

// Cost is in dollars or, where the CLI gives no price, in tokens. It is "" if neither is known.
func (u Usage) Cost() string {
	switch {
	case u.CostUSD > 0:
		return fmt.Sprintf("$%.4f", u.CostUSD)
	case u.Total > 0:
		return human.Count(int(u.Total), "token")
	}
	return ""
}

// SpentInAll records figures that a CLI counts over the whole conversation.
func (p *Progress) SpentInAll(u Usage) {
	b := p.Before
	p.Usage.Add(Usage{
		Input: since(b.Input, u.Input), Output: since(b.Output, u.Output), CostUSD: since(b.CostUSD, u.CostUSD),
		Thinking: since(b.Thinking, u.Thinking), CacheRead: since(b.CacheRead, u.CacheRead),
	})
}

// since takes a count that has gone down for one that began again.
func since[N int64 | float64](before, now N) N {
	if now < before {
		return now
	}
	return now - before
}

// Identify keeps the first conversation id that is fit to be an argument of the next turn.
func (p *Progress) Identify(id string) {
	if p.Conversation == "" && len(id) <= maxWord && !strings.HasPrefix(id, "-") &&
		!strings.ContainsFunc(id, unicode.IsControl) {
		p.Conversation = id
	}
}

// Say adds to the answer.
func (p *Progress) Say(text string) {
	if room := MaxAnswer - p.answer.Len(); len(text) > room {
		text = text[:room]
		p.AnswerCut = true
	}
	p.answer.WriteString(text)
}

// SayInstead replaces the answer.
func (p *Progress) SayInstead(text string) {
	p.answer.Reset()
	p.AnswerCut = false
	p.Say(text)
}

// Answer is what the model has said.
func (p *Progress) Answer() string { return p.answer.String() }

// Call records that a tool was called. It may be repeated for one id.
func (p *Progress) Call(id, name string, input []byte) {
	call := p.call(id)
	call.Name = cmp.Or(detail(name), call.Name)
	if text := string(input[:min(len(input), maxDetail+1)]); text != "" && text != "null" {
		call.Input = detail(text)
	}
}

// Return records how a call ended. A denial is also a [Progress.Deny], and stays one.
func (p *Progress) Return(id string, state CallState, output string) {
	call := p.call(id)
	if call.State != CallDenied {
		call.State = state
	}
	call.Output = cmp.Or(detail(output), call.Output)
	if state == CallDenied {
		p.Deny(call.Name + ": " + cmp.Or(call.Output, "denied"))
	}
}

// Called returns what is known of a call so far.
func (p *Progress) Called(id string) ToolCall { return *p.call(id) }

func (p *Progress) call(id string) *ToolCall {
	id = detail(id)
	for i := range slices.Backward(p.Calls) {
		if p.Calls[i].id == id {
			return &p.Calls[i]
		}
	}
	p.CallCount++
	if len(p.Calls) == MaxCalls {
		p.Calls = slices.Delete(p.Calls, 0, 1)
	}
	p.Calls = append(p.Calls, ToolCall{id: id, State: CallStarted})
	return &p.Calls[len(p.Calls)-1]
}

func detail(text string) string { return head(text, maxDetail) }

// Deny records that the CLI refused the model something.
func (p *Progress) Deny(hint string) {
	p.Denials = addOnce(p.Denials, hint)
	p.Fail(Denied, "the CLI denied some of what the model tried, so the work may not be done; see denied_hints")
}

// Note records something that the caller should know, and that is no failure.
func (p *Progress) Note(text string) { p.Notes = addOnce(p.Notes, text) }

func addOnce(list []string, text string) []string {
	text = head(text, maxDetail/4)
	if len(list) >= maxDenials || slices.Contains(list, text) {
		return list
	}
	return append(list, text)
}

// Fail records something that went wrong. Of several, the likeliest cause is kept.
func (p *Progress) Fail(status Status, message string) {
	if status.outranks(p.Status) {
		p.Status = status
		p.Error = detail(strings.TrimSpace(message))
	}
}

// Finish records that the stream reached the event with which a turn ends.
func (p *Progress) Finish() { p.finished = true }

// Finished reports whether it did.
func (p *Progress) Finished() bool { return p.finished }

// Conclude settles the status, after the decoder's last word. Only a turn that
// finished, in the conversation that was asked for, can be a success.
func (p *Progress) Conclude(turn Turn, status int, stderr string) {
	if turn.Resume != "" && p.Conversation != "" && p.Conversation != turn.Resume {
		p.Fail(ResumeFailed,
			"conversation "+turn.Resume+" was not found, and the CLI began a new one without its history")
	}
	lastWords := Tail(stderr)
	if lastWords != "" {
		lastWords = ": " + lastWords
	}
	switch {
	case !p.finished:
		p.Fail(Crashed, fmt.Sprintf("the CLI exited with status %d before it finished the turn%s", status, lastWords))
	case status != 0:
		p.Fail(Failed, fmt.Sprintf("the CLI exited with status %d%s", status, lastWords))
	}
	p.Fail(Success, "")
}
