package review

import (
	"fmt"
	"net/http"
	"slices"

	"drawbridge/internal/fault"
	"drawbridge/internal/gate"
	"drawbridge/internal/text/human"
)

// A queued is a row of the queue.
type queued struct {
	*gate.Operation
	Created, Updated, Deleted int
	Bytes                     int64
	Conflicts                 int
}

// Headline is why the plan was proposed or, failing that, what it touches.
func (q queued) Headline() string {
	switch {
	case q.Origin.Summary != "":
		return q.Origin.Summary
	case len(q.Targets) == 1:
		return "Change " + q.Targets[0].Path.String()
	}
	return fmt.Sprintf("Change %s and %s", q.Targets[0].Path, human.Count(len(q.Targets)-1, "more file"))
}

func (s *Server) queued(op *gate.Operation) queued {
	conflicts, _ := s.gate.ConflictsOf(op.Plan) // the plan's page names what cannot be read
	q := queued{Operation: op, Conflicts: len(conflicts)}
	for _, t := range op.Targets {
		q.Bytes += t.Size
		switch t.Kind {
		case gate.Create:
			q.Created++
		case gate.Update:
			q.Updated++
		case gate.Delete:
			q.Deleted++
		}
	}
	return q
}

func needsPerson(op *gate.Operation) bool { return op.Status == gate.Pending || op.Unwritten() }

func (s *Server) queue(w http.ResponseWriter, r *http.Request) error {
	var data struct {
		Waiting, Approved []queued
		Problem           *fault.Error
	}
	ops, err := s.gate.List(r.Context(), false)
	if err != nil {
		data.Problem = fault.From(err)
	}
	// Oldest first, so that an arrival moves no row from under the pointer.
	for _, op := range ops {
		if needsPerson(op) {
			data.Waiting = append(data.Waiting, s.queued(op))
		} else if op.Status == gate.Approved {
			data.Approved = append(data.Approved, s.queued(op))
		}
	}
	return s.render(w, page{View: "queue", Title: "Queue", Tab: "queue", Data: data})
}

// waiting answers with the number on the queue's tab.
func (s *Server) waiting(w http.ResponseWriter, r *http.Request) error {
	ops, _ := s.gate.List(r.Context(), false) // the queue names what cannot be read
	w.Header().Set("Content-Type", "text/plain")
	_, _ = fmt.Fprint(w, len(slices.DeleteFunc(ops, func(op *gate.Operation) bool { return !needsPerson(op) })))
	return nil
}
