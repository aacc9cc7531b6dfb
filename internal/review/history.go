package review

import (
	"cmp"
	"net/http"
	"slices"

	"drawbridge/internal/fault"
	"drawbridge/internal/gate/audit"
	"drawbridge/internal/gate/plan"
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
		return cmp.Or(map[plan.Choice]string{
			plan.Approve: "approved", plan.Deny: "denied", plan.Cancel: "cancelled", plan.Expire: "expired",
		}[plan.Choice(l.Outcome)], l.Outcome)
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
	return cmp.Or(map[plan.Channel]string{
		plan.ByCLI: "on a terminal", plan.ByPage: "on this page", plan.ByElicitation: "in the agent's client", plan.ByHost: "in an editor",
	}[plan.Channel(l.Channel)], l.Channel)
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
	data.Verified = len(entries)
	data.Last = min(from, len(entries))
	data.Older = max(0, data.Last-eventsPerPage)
	data.First = data.Older + 1
	if data.Last < len(entries) {
		data.Newer = data.Last + eventsPerPage
	}
	headlines := map[string]string{"": ""}
	for _, e := range slices.Backward(entries[data.Older:data.Last]) {
		if _, known := headlines[e.PlanID]; !known {
			headlines[e.PlanID] = ""
			if rec, err := s.gate.Find(r.Context(), e.PlanID); err == nil {
				headlines[e.PlanID] = queued{Record: rec}.Headline()
			}
		}
		data.Events = append(data.Events, logged{e, headlines[e.PlanID]})
	}
	return s.render(w, recordsPage("history", "history", "History", data))
}
