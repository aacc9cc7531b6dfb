package review

import (
	"errors"
	"net/http"

	"drawbridge/internal/fault"
	"drawbridge/internal/gate"
)

// A handler answers a request, or returns an error before it has written anything.
type handler func(http.ResponseWriter, *http.Request) error

// routes are the pages, by their pattern below the secret path.
func (s *Server) routes() map[string]handler {
	if s.gate == nil {
		return s.inboxRoutes()
	}
	return map[string]handler{
		"GET /{$}":     s.queue,
		"GET /waiting": s.waiting,
		"GET /news":    s.news,

		"GET /plans/{id}":                       s.plan,
		"GET /plans/{id}/files":                 s.planFiles,
		"GET /plans/{id}/notes":                 s.planNotes,
		"GET /plans/{id}/status":                s.planStatus,
		"GET /plans/{id}/images/{index}/{side}": s.planImage,
		"GET /plans/{id}/counts":                s.planCounts,
		"GET /plans/{id}/edit/{index}":          s.edit,
		"POST /plans/{id}/edit/{index}":         s.saveEdit,
		"GET /plans/{id}/checks":                s.planChecks,
		"POST /plans/{id}/checks":               s.runChecks,
		"POST /plans/{id}/draft":                s.carryDraft,
		"POST /plans/{id}/rebase":               s.rebase,
		"POST /plans/{id}/undo":                 s.undo,
		"POST /plans/{id}/branch":               s.branch,
		"POST /plans/{id}/install":              s.install,
		"POST /plans/{id}/decision":             s.decidePlan,
		"POST /plans/{id}/include":              s.includeInPlan,
		"POST /plans/{id}/snapshot":             s.snapshot,
		"POST /plans/{id}/allow":                s.allowHost,
		"POST /plans/{id}/promote":              s.promote,

		"GET /runs":                             s.runs,
		"GET /runs/{id}":                        s.run,
		"POST /runs/{id}/cancel":                s.cancelRun,
		"POST /runs":                            s.startTask,
		"POST /runs/{id}/continue":              s.continueRun,
		"GET /races/{id}":                       s.race,
		"POST /races/{id}/cancel":               s.cancelRace,
		"GET /features":                         s.features,
		"GET /features/{id}":                    s.feature,
		"POST /features/{id}":                   s.approveFeature,
		"POST /features/{id}/qa":                s.recordQA,
		"POST /features/{id}/run":               s.runQA,
		"GET /features/{id}/screenshots/{hash}": s.screenshot,
		"GET /history":                          s.history,

		"/": noSuchPage,
	}
}

func noSuchPage(http.ResponseWriter, *http.Request) error { return notFound("there is no such page") }

func (s *Server) mux() *http.ServeMux {
	mux := http.NewServeMux()
	for pattern, serve := range s.routes() {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			// A form that is cut short must not pass for one with fewer fields.
			if err := r.ParseForm(); err != nil {
				s.fail(w, fault.New(fault.InvalidInput, "the request cannot be read: %w", err).
					Then("go back, and send less"))
			} else if err := serve(w, r); err != nil {
				s.fail(w, err)
			}
		})
	}
	return mux
}

var errNotFound = errors.New("not found")

func notFound(what string) error { return fault.New(fault.InvalidInput, "%w: %s", errNotFound, what) }

// statusOf is the HTTP status that goes with an error.
func statusOf(err error) int {
	if errors.Is(err, errNotFound) || errors.Is(err, gate.ErrNoPlan) {
		return http.StatusNotFound
	}
	if fault.Is(err, fault.InvalidInput) {
		return http.StatusBadRequest
	}
	if _, explained := errors.AsType[*fault.Error](err); explained {
		return http.StatusConflict
	}
	return http.StatusInternalServerError
}

func (s *Server) fail(w http.ResponseWriter, err error) {
	p := page{View: "error", Title: "That did not work", Status: statusOf(err), Data: fault.From(err)}
	if p.Status == http.StatusNotFound {
		p.Title = "Not found"
	}
	if s.render(w, p) != nil {
		http.Error(w, err.Error(), p.Status)
	}
}
