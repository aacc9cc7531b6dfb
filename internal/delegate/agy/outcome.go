package agy

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"drawbridge/internal/delegate/agent"
)

// remarks are the lines of standard error that are agy's own. Its hooks and its
// MCP servers may write there too.
type remarks struct {
	timeout, denial, lost string
	complaint             string // the first error line
	signedOut             string // a line that says so, with or without a label
	failure               *apiFailure
	warnings              []string
	panicked              bool
}

// An apiFailure is the JSON after AGY_ERROR.
type apiFailure struct {
	Message string `json:"short_error"`
	Status  string `json:"status"`
	Code    int    `json:"error_code"`
}

func remarksIn(stderr string) (r remarks) {
	for line := range strings.Lines(stderr) {
		line = strings.TrimSpace(line)
		if strings.HasPrefix(line, "Authentication expired") || strings.Contains(line, "UNAUTHENTICATED (code 401)") {
			r.signedOut = line
		}
		switch label, rest, _ := strings.Cut(line, ": "); {
		case strings.HasPrefix(line, "[agy] print timeout"):
			r.timeout = line
		case label == "AGY_ERROR":
			r.failure = new(apiFailure)
			_ = json.Unmarshal([]byte(rest), r.failure) // the label alone says that it failed
		case label == "jetski" && strings.Contains(rest, "auto-denied"):
			r.denial, _, _ = strings.Cut(rest, ". ") // its advice is for a person at its command line
		case label == "warning" && strings.HasPrefix(rest, "conversation ") && strings.Contains(rest, "not found"):
			r.lost = rest
		case label == "warning":
			r.warnings = append(r.warnings, rest)
		case strings.EqualFold(label, "error"):
			r.complaint = cmp.Or(r.complaint, rest)
		case label == "panic", label == "fatal error":
			r.panicked = true
		}
	}
	return r
}

// End weighs the result, the exit status and standard error together, since no
// one of them tells success from failure in every version.
func (d *decoder) End(exit int, stderr string) {
	p, r := d.progress, remarksIn(stderr)
	end := *cmp.Or(d.last, new(ending))
	// A step that is cut short reports nothing, and only the conversation's sum has it.
	if p.Usage.Total == 0 && (d.turn.Resume == "" || p.Before.Total > 0) {
		p.SpentInAll(end.usage.common())
	}
	for _, warning := range r.warnings {
		p.Note("agy warned: " + warning)
	}
	if r.lost != "" {
		p.Fail(agent.ResumeFailed, r.lost+", so agy began a new one without its history")
	}
	if r.denial != "" {
		d.denyLastCall()
		p.Deny(r.denial)
	}
	clean := exit == 0 && r.failure == nil && end.reason == "" && !d.stuck
	switch {
	case r.timeout != "" || end.reason == "print_timeout":
		p.Fail(agent.Timeout, "agy's own time limit cut the turn short")
	case d.last == nil:
		d.endWithoutResult(exit, stderr, r)
	case clean && end.status == "SUCCESS":
		if d.errored {
			p.Note("agy met an error during the turn, and went on")
		}
	case clean && end.status == "CANCELED" && len(p.Denials) > 0:
		// This is how older versions end a denied turn.
	case clean && end.status == "ERROR" && d.turn.Resume != "" && d.answered && !d.errored && r.complaint == "":
		p.Note("agy repeated an earlier turn's error, though this turn went well: " + end.message)
	default:
		d.fail(end, r)
	}
	d.nameOpenCall()
}

// nameOpenCall explains a timeout. agy holds its answer for as long as a command of its runs in the background.
func (d *decoder) nameOpenCall() {
	for _, call := range slices.Backward(d.progress.Calls) {
		if d.progress.Status == agent.Timeout && call.State == agent.CallStarted {
			d.progress.Error += "; agy gives no answer while a call is open, and this one still was: " + call.Line()
			return
		}
	}
}

// denyLastCall is for versions that do not say what they denied. A denial ends
// the turn, so it was the last call.
func (d *decoder) denyLastCall() {
	if calls := d.progress.Calls; len(d.progress.Denials) == 0 && len(calls) > 0 && calls[len(calls)-1].Output == "" {
		calls[len(calls)-1].State = agent.CallDenied
	}
}

// endWithoutResult leaves a program that gave no reason to be reported as crashed.
func (d *decoder) endWithoutResult(exit int, stderr string, r remarks) {
	first, _, _ := strings.Cut(strings.TrimSpace(stderr), "\n")
	switch {
	case r.panicked:
	case exit == 2 && agent.Mentions(stderr, "flag provided but not defined"):
		d.progress.Fail(agent.Failed, "this agy is too old, as 1.1.15 or later is needed: "+first)
	case exit == 2:
		d.progress.Fail(agent.Failed, "agy refused its arguments: "+first)
	case r.failure != nil || exit != 0 && r.complaint+r.signedOut != "":
		d.fail(ending{}, r)
	}
}

func (d *decoder) fail(end ending, r remarks) {
	api := *cmp.Or(r.failure, new(apiFailure))
	// A result can carry an earlier turn's message, and AGY_ERROR cannot.
	message := cmp.Or(api.Message, end.message, r.complaint, r.signedOut,
		"agy ended the turn as "+cmp.Or(end.reason, end.status, "failed")+", and gave no reason")
	status := agent.Failed
	said := message + " " + api.Status
	if r.failure == nil {
		said += " " + r.complaint // older versions give the cause only there
	}
	switch {
	case end.reason == "interrupted", end.status == "INTERRUPTED", end.status == "CANCELED", message == "interrupted", message == "context canceled":
		if d.progress.Status == agent.Timeout {
			return // the signal was the runner's, at the time limit
		}
		status, message = agent.Cancelled, "agy was interrupted before the turn ended"
	case message == "timeout waiting for response":
		status = agent.Timeout
	case api.Code == 401, r.signedOut != "", signedOut(said):
		status = agent.SignedOut
	case agent.OfHTTP(api.Code) == agent.Quota, agent.Mentions(said,
		"resource_exhausted", "quota reached", "credits balance is too low"):
		status = agent.Quota
	}
	d.progress.Fail(status, message)
}

func signedOut(message string) bool {
	return agent.Mentions(message, "authentication required", "authentication failed", "authentication timed out",
		"authentication expired", "unauthenticated", "please sign in",
		"api key not valid", "api_key_invalid", "api key expired", "invalid api key")
}
