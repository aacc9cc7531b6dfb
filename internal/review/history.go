package review

import (
	"cmp"
	"net/http"
	"slices"

	"drawbridge/internal/fault"
	"drawbridge/internal/gate"
	"drawbridge/internal/gate/audit"
)

const eventsPerPage = 50

// A logged is a row of the history.
type logged struct {
	audit.Entry
	// Headline is that of the plan, for as long as its record is kept.
	Headline string
}

// Word is what happened, in one word.
func (l logged) Word() string {
	switch l.Type {
	case audit.Planned:
		return "proposed"
	case audit.Decided:
		return cmp.Or(map[gate.Choice]string{
			gate.Approve: "approved", gate.Deny: "denied", gate.Cancel: "cancelled", gate.Expire: "expired",
		}[gate.Choice(l.Outcome)], l.Outcome)
	case audit.Executed:
		return l.Outcome
	case audit.ArtifactApproved:
		return "approved"
	case audit.PlanRefused, audit.DecisionRefused, audit.ExecutionRefused:
		return "refused"
	}
	return l.Type
}

// Refused names the step that was refused, if one was.
func (l logged) Refused() string {
	return map[string]string{audit.PlanRefused: "A proposal", audit.DecisionRefused: "A decision", audit.ExecutionRefused: "A write"}[l.Type]
}

// Where is the channel, as the end of a sentence.
func (l logged) Where() string {
	return cmp.Or(map[gate.Channel]string{
		gate.ByCLI: "on a terminal", gate.ByPage: "on this page", gate.ByElicitation: "in the agent's client", gate.ByHost: "in an editor",
	}[gate.Channel(l.Channel)], l.Channel)
}

// history pages by an entry's number, so that new entries shift no page.
func (s *Server) history(w http.ResponseWriter, r *http.Request) error {
	var data struct {
		Events                              []logged
		Verified, First, Last, Older, Newer int
		Problem                             *fault.Error
	}
	entries, err := s.gate.Audit(r.Context())
	if err != nil {
		data.Problem = fault.From(err)
	}
	from, err := positive(r, "from", len(entries))
	if err != nil {
		return err
	}
	data.Verified, data.Last = len(entries), min(from, len(entries))
	data.Older = max(0, data.Last-eventsPerPage)
	data.First = data.Older + 1
	if data.Last < len(entries) {
		data.Newer = data.Last + eventsPerPage
	}
	headlines := map[string]string{"": ""}
	for _, e := range slices.Backward(entries[data.Older:data.Last]) {
		if _, known := headlines[e.OperationID]; !known {
			headlines[e.OperationID] = ""
			if op, err := s.gate.Find(r.Context(), e.OperationID); err == nil {
				headlines[e.OperationID] = queued{Operation: op}.Headline()
			}
		}
		data.Events = append(data.Events, logged{e, headlines[e.OperationID]})
	}
	return s.render(w, recordsPage("history", "history", "History", data))
}
