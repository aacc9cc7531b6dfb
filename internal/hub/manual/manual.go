// Package manual writes the hub's public documentation, in Markdown, from what
// the hub offers and the limits that it enforces.
package manual

import (
	"embed"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"text/template"
	"time"

	"drawbridge/internal/backend"
	"drawbridge/internal/hub/oauth"
	"drawbridge/internal/hub/offering"
	"drawbridge/internal/hub/tenancy"
	"drawbridge/internal/hub/web"
	"drawbridge/internal/text/human"
)

//go:embed pages
var files embed.FS

var templates = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Funcs(template.FuncMap{"span": span, "size": human.Size}).ParseFS(files, "pages/*.md"))
})

// A Manual is the documentation of one hub.
type Manual struct{ tenants *tenancy.Service }

// New returns the manual of the hub that tenants belongs to.
func New(tenants *tenancy.Service) *Manual { return &Manual{tenants} }

// facts is what the pages are filled from.
type facts struct {
	tenancy.Config
	MaxFeedback, MaxResources int
	MaxBody                   int64
	Scope                     struct{ Create, Claim, Read, Provision, Feedback string }
}

// Page returns the page at a path such as /docs or /offerings/sqlite.
func (m *Manual) Page(path string) (string, error) {
	f := facts{Config: m.tenants.Config(), MaxFeedback: backend.MaxFeedback, MaxResources: backend.MaxResources, MaxBody: web.MaxJSON}
	path = strings.TrimSuffix(path, "/")
	if name, ok := strings.CutPrefix(path, "/offerings/"); ok {
		offered, err := m.tenants.Offering(name)
		if err != nil {
			return "", offering.Refuse(http.StatusNotFound, "not_offered", "%v", err)
		}
		return offered.Manual(f.URL), nil
	}
	page := templates().Lookup(strings.TrimSuffix(strings.TrimPrefix(path, "/"), ".txt") + ".md")
	if page == nil {
		return "", offering.Refuse(http.StatusNotFound, "not_found", "there is no such page; %s/llms.txt lists them", f.URL)
	}
	f.Scope.Create, f.Scope.Claim, f.Scope.Read = oauth.ScopeCreate, oauth.ScopeClaim, oauth.ScopeRead
	f.Scope.Provision, f.Scope.Feedback = oauth.ScopeProvision, oauth.ScopeFeedback
	var text strings.Builder
	err := page.Execute(&text, f)
	return text.String(), err
}

// Mount adds the pages to mux.
func (m *Manual) Mount(mux *http.ServeMux) {
	for _, path := range []string{"/docs", "/llms.txt", "/llms-full.txt", "/onboarding", "/pricing", "/offerings", "/offerings/{$}", "/offerings/{name}"} {
		mux.Handle("GET "+path, web.Handler(m.serve))
	}
}

func (m *Manual) serve(w http.ResponseWriter, r *http.Request) error {
	page, err := m.Page(r.URL.Path)
	if err != nil {
		return err
	}
	kind := "text/markdown"
	if strings.Contains(r.Header.Get("Accept"), "text/html") {
		kind = "text/plain" // some browsers would save Markdown instead of showing it
	}
	w.Header().Set("Content-Type", kind+"; charset=utf-8")
	w.Header().Set("Vary", "Accept")
	_, _ = io.WriteString(w, page) // the caller has gone
	return nil
}

func span(d time.Duration) string {
	if d > time.Hour && d%time.Hour == 0 {
		return fmt.Sprintf("%d hours", d/time.Hour)
	}
	return d.String()
}
