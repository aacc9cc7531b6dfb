// Package api serves a hub's Management API, which takes the management key,
// and its edge, which takes the application key.
package api

import (
	"encoding/json"
	"errors"
	"net/http"

	"drawbridge/internal/backend"
	"drawbridge/internal/hub/offering"
	"drawbridge/internal/hub/tenancy"
	"drawbridge/internal/hub/web"
)

type api struct{ tenants *tenancy.Service }

// Mount serves /api/, /edge/ and /files/.
func Mount(mux *http.ServeMux, tenants *tenancy.Service) {
	a := api{tenants}
	for pattern, handler := range map[string]web.Handler{
		"GET /api/offerings":                   a.offerings,
		"GET /api/status":                      a.keyed(a.status),
		"POST /api/resources":                  a.keyed(a.provisionAll),
		"POST /api/resources/{name}":           a.keyed(a.provision),
		"DELETE /api/resources/{name}":         a.keyed(a.remove),
		"GET /api/resources/{name}/connection": a.keyed(a.connection),
		"POST /api/claim/url":                  a.keyed(a.claim),
		"POST /api/look/url":                   a.keyed(a.look),
		"POST /api/wait":                       a.wait,
		"POST /api/feedback/service":           a.keyed(a.feedback),

		"GET /api/branches":                            a.keyed(a.branches),
		"POST /api/branches/{branch}/resources/{name}": a.keyed(a.useBranch),
		"GET /api/branches/{branch}/status":            a.keyed(a.branchStatus),
		"GET /api/branches/{branch}/changes":           a.keyed(a.branchChanges),
		"POST /api/branches/{branch}/renew":            a.keyed(a.renewBranch),
		"POST /api/branches/{branch}/promote":          a.keyed(a.promote),
		"POST /api/branches/{branch}/restore":          a.keyed(a.restore),
		"DELETE /api/branches/{branch}":                a.keyed(a.dropBranch),

		"/api/": a.unknown,
	} {
		mux.Handle(pattern, management(handler))
	}
	for name, routes := range backend.DeployAPIs {
		mux.Handle("/api/"+routes+"/{path...}", management(a.managed(name)))
	}
	mux.Handle("/edge/session", edge(a.session))
	mux.Handle("/edge/{$}", edge(a.serve))
	mux.Handle("/edge/{name}", edge(a.serve))
	mux.Handle("/edge/{name}/{path...}", edge(a.serve))
	mux.Handle("/edge/browser/{path...}", edge(func(w http.ResponseWriter, r *http.Request) error {
		r.SetPathValue("name", "steel-browser") // as Cohesivity also calls it
		return a.serve(w, r)
	}))
	mux.Handle("GET /files/{tenant}/{path...}", a.public("object-storage"))
	mux.Handle("/edge/auth/{tenant}/{path...}", a.public("social-login"))
}

// managed serves the routes of the named offering that take the management key.
func (a api) managed(name string) web.Handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		t, err := a.tenants.Authenticate(r.Context(), web.Bearer(r))
		if err != nil {
			return err
		}
		return a.tenants.ServeManaged(w, r, t, name, r.PathValue("path"))
	}
}

// management renders errors as {"error": code, "message"}.
func management(h web.Handler) web.Handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		err := h(w, r)
		if err == nil {
			return nil
		}
		refusal := explain(w, r, err)
		return web.JSON(w, refusal.Status, struct {
			Error   string `json:"error"`
			Message string `json:"message"`
		}{refusal.Code, refusal.Message})
	}
}

// explain returns what the caller may know of err, and sets the headers that go with it.
func explain(w http.ResponseWriter, r *http.Request, err error) *offering.Refusal {
	refusal := web.Explain(r.Context(), err)
	if limited, ok := errors.AsType[*tenancy.Limited](err); ok {
		web.RetryAfter(w, limited.RetryAfter)
	}
	if refusal.Status == http.StatusUnauthorized {
		w.Header().Set("WWW-Authenticate", "Bearer")
	}
	return refusal
}

// keyed answers with what do returns for the tenant whose key the request bears.
func (a api) keyed(do func(http.ResponseWriter, *http.Request, tenancy.Tenant) (any, error)) web.Handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		t, err := a.tenants.Authenticate(r.Context(), web.Bearer(r))
		if err != nil {
			return err
		}
		answer, err := do(w, r, t)
		if err != nil {
			return err
		}
		return web.JSON(w, http.StatusOK, answer)
	}
}

func (a api) unknown(http.ResponseWriter, *http.Request) error {
	return offering.Refuse(http.StatusNotFound, "not_found",
		"the Management API has no such method and path; see %s/docs", a.tenants.Config().URL)
}

func (a api) offerings(w http.ResponseWriter, _ *http.Request) error {
	type entry struct {
		Name    string `json:"name"`
		Native  bool   `json:"native_connection"`
		DocsURL string `json:"docs_url"`
	}
	offered := []entry{}
	for _, name := range a.tenants.Offered() {
		o, err := a.tenants.Offering(name)
		if err != nil {
			return err
		}
		_, native := o.(offering.Native)
		offered = append(offered, entry{name, native, a.tenants.Config().URL + "/offerings/" + name})
	}
	return web.JSON(w, http.StatusOK, struct {
		Offerings []entry           `json:"offerings"`
		Disabled  map[string]string `json:"disabled,omitempty"`
	}{offered, a.tenants.Config().Disabled})
}

func (a api) status(_ http.ResponseWriter, r *http.Request, t tenancy.Tenant) (any, error) {
	return a.tenants.Status(r.Context(), t)
}

func (a api) provision(w http.ResponseWriter, r *http.Request, t tenancy.Tenant) (any, error) {
	var config json.RawMessage
	if err := web.ReadJSON(w, r, web.MaxJSON, &config); err != nil {
		return nil, err
	}
	return a.tenants.Provision(r.Context(), t, r.PathValue("name"), config)
}

// provisionAll reads {"resources": [names], name: configuration}.
func (a api) provisionAll(w http.ResponseWriter, r *http.Request, t tenancy.Tenant) (any, error) {
	var body map[string]json.RawMessage
	if err := web.ReadJSON(w, r, web.MaxJSON, &body); err != nil {
		return nil, err
	}
	var names []string
	if json.Unmarshal(body["resources"], &names) != nil {
		return nil, offering.Invalid(`resources is not a list of names; send {"resources": ["NAME"]}`)
	}
	delete(body, "resources")
	return a.tenants.ProvisionAll(r.Context(), t, names, body)
}

func (a api) remove(_ http.ResponseWriter, r *http.Request, t tenancy.Tenant) (any, error) {
	name := r.PathValue("name")
	return tenancy.Provisioned{Success: true, Resource: name, Status: "removed"}, a.tenants.Remove(r.Context(), t, name)
}

func (a api) connection(_ http.ResponseWriter, r *http.Request, t tenancy.Tenant) (any, error) {
	name := r.PathValue("name")
	connection, err := a.tenants.Connection(r.Context(), t, name)
	return struct {
		Resource   string `json:"resource"`
		Connection string `json:"connection_string"`
	}{name, connection}, err
}

func (a api) claim(_ http.ResponseWriter, r *http.Request, t tenancy.Tenant) (any, error) {
	return a.tenants.StartClaim(r.Context(), t)
}

func (a api) look(_ http.ResponseWriter, r *http.Request, t tenancy.Tenant) (any, error) {
	link, err := a.tenants.LookURL(r.Context(), t)
	return map[string]string{"url": link}, err
}

func (a api) wait(w http.ResponseWriter, r *http.Request) error {
	t, err := a.tenants.Awaited(r.Context(), web.Bearer(r))
	if err != nil {
		return err
	}
	status := tenancy.Claimed
	if t.Lifecycle != tenancy.Claimed {
		status = "pending"
		w.Header().Set("Retry-After", "2")
	}
	return web.JSON(w, http.StatusOK, struct {
		TenantID string `json:"tenant_id"`
		Status   string `json:"status"`
	}{t.ID, status})
}

func (a api) feedback(w http.ResponseWriter, r *http.Request, t tenancy.Tenant) (any, error) {
	var body struct {
		Feedback string `json:"feedback"`
	}
	if err := web.ReadJSON(w, r, web.MaxJSON, &body); err != nil {
		return nil, err
	}
	return web.Success, a.tenants.Feedback(r.Context(), t, body.Feedback)
}
