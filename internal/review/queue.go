package review

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"

	"drawbridge/internal/fault"
	"drawbridge/internal/gate/plan"
	"drawbridge/internal/sandbox/view"
	"drawbridge/internal/text/clip"
	"drawbridge/internal/text/human"
)

// A queued is a row of the queue.
type queued struct {
	*plan.Record
	Created, Updated, Deleted, Renamed int
	Bytes                              int64
	Conflicts                          int
}

// Headline is why the plan was proposed or, failing that, what it touches.
func (q queued) Headline() string {
	switch {
	case q.Origin.RestOf != "":
		what := cmp.Or(q.Origin.Summary, plan.JoinPaths(q.Changes.Paths()))
		return "The rest of " + clip.ID(q.Origin.RestOf) + ": " + what
	case q.Origin.Summary != "":
		return q.Origin.Summary
	case len(q.Changes) == 0:
		return "No change so far"
	case len(q.Changes) == 1:
		return "Change " + q.Changes[0].Path.String()
	}
	return fmt.Sprintf("Change %s and %s", q.Changes[0].Path, human.Count(len(q.Changes)-1, "more file"))
}

func (s *Server) queued(rec *plan.Record) queued {
	conflicts, _ := s.gate.ConflictsOf(rec.Plan) // the plan's page names what cannot be read
	q := queued{Record: rec, Conflicts: len(conflicts), Bytes: rec.Changes.Size()}
	for _, f := range rec.Files(rec.Changes) {
		if f.Renamed() {
			q.Renamed++
			continue
		}
		switch plan.VerbOf(f.Change) {
		case plan.Create:
			q.Created++
		case plan.Update:
			q.Updated++
		case plan.Delete:
			q.Deleted++
		}
	}
	return q
}

func needsPerson(rec *plan.Record) bool { return rec.Status == plan.Pending || rec.Unwritten() }

func (s *Server) queue(w http.ResponseWriter, r *http.Request) error {
	var data struct {
		Waiting, Running, Approved []queued
		Problem                    *fault.Error
	}
	records, err := s.gate.List(r.Context(), false)
	running, unreadable := view.Running(r.Context(), s.gate)
	if err := cmp.Or(err, unreadable); err != nil {
		data.Problem = fault.From(err)
	}
	for _, rec := range running {
		data.Running = append(data.Running, s.queued(rec))
	}
	// Oldest first, so that an arrival moves no row from under the pointer.
	for _, rec := range records {
		if needsPerson(rec) {
			data.Waiting = append(data.Waiting, s.queued(rec))
		} else if rec.Status == plan.Approved {
			data.Approved = append(data.Approved, s.queued(rec))
		}
	}
	return s.render(w, page{View: "queue", Title: "Queue", Tab: "queue", Data: data})
}

// waiting answers with the number on the queue's tab.
func (s *Server) waiting(w http.ResponseWriter, r *http.Request) error {
	records, _ := s.gate.List(r.Context(), false) // the queue names what cannot be read
	w.Header().Set("Content-Type", "text/plain")
	_, _ = fmt.Fprint(w, len(slices.DeleteFunc(records, func(rec *plan.Record) bool { return !needsPerson(rec) })))
	return nil
}
