// Package manual writes the hub's public documentation, from what the hub offers and
// the limits that it enforces. Agents get it as Markdown, and browsers as HTML.
package manual

import (
	"embed"
	"fmt"
	html "html/template"
	"io"
	"net/http"
	"slices"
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
	funcs := template.FuncMap{"span": span, "size": human.Size}
	return template.Must(template.New("").Funcs(funcs).ParseFS(files, "pages/*"))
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
	Keys                      string
	tenants                   *tenancy.Service
	Scope                     struct{ Create, Claim, Read, Provision, Feedback string }
}

// PageOf is an offering's page, with the commands that its examples need first.
func (f facts) PageOf(o offering.Offering) (string, error) {
	var text strings.Builder
	err := templates().ExecuteTemplate(&text, "setup", struct {
		URL, Name, Keys, Example string
		NeedsOwner               bool
	}{f.URL, o.Name(), backend.ReadKeys, o.Terms().Example, f.tenants.NeedsOwner(o.Name())})
	parts := strings.SplitN(o.Manual(f.URL), "\n\n", 3) // its heading, what it is, and the rest
	return strings.Join(slices.Insert(parts, min(2, len(parts)), text.String()), "\n\n"), err
}

// Page returns the page at a path such as /docs or /offerings/sqlite.
func (m *Manual) Page(path string) (string, error) {
	f := facts{Config: m.tenants.Config(), MaxFeedback: backend.MaxFeedback, MaxResources: backend.MaxResources, MaxBody: web.MaxJSON}
	f.Keys = backend.ReadKeys
	f.tenants = m.tenants
	path = strings.TrimSuffix(path, "/")
	if name, ok := strings.CutPrefix(path, "/offerings/"); ok {
		offered, err := m.tenants.Offering(name)
		if err != nil {
			return "", offering.Refuse(http.StatusNotFound, "not_offered", "%v", err)
		}
		return f.PageOf(offered)
	}
	page := templates().Lookup(strings.TrimSuffix(strings.TrimPrefix(path, "/"), ".txt") + ".md")
	if page == nil {
		return "", offering.Refuse(http.StatusNotFound, "not_found",
			"there is no such page; %s/llms.txt lists them", f.URL)
	}
	f.Scope.Create = oauth.ScopeCreate
	f.Scope.Claim = oauth.ScopeClaim
	f.Scope.Read = oauth.ScopeRead
	f.Scope.Provision = oauth.ScopeProvision
	f.Scope.Feedback = oauth.ScopeFeedback
	var text strings.Builder
	err := page.Execute(&text, f)
	return text.String(), err
}

// A Frame shows a page's HTML to a browser.
type Frame func(w http.ResponseWriter, r *http.Request, title string, content html.HTML)

// Mount adds the pages to mux.
func (m *Manual) Mount(mux *http.ServeMux, frame Frame) {
	serve := web.Handler(func(w http.ResponseWriter, r *http.Request) error {
		page, err := m.Page(r.URL.Path)
		if err != nil {
			return err
		}
		w.Header().Set("Vary", "Accept")
		kind := "text/markdown"
		switch {
		case !web.WantsHTML(r):
		case strings.HasSuffix(r.URL.Path, ".txt"):
			kind = "text/plain" // some browsers would save Markdown instead of showing it
		default:
			heading, rest, _ := strings.Cut(page, "\n")
			frame(w, r, strings.TrimSpace(strings.TrimPrefix(heading, "#")), render(rest))
			return nil
		}
		w.Header().Set("Content-Type", kind+"; charset=utf-8")
		_, _ = io.WriteString(w, page) // the caller has gone
		return nil
	})
	for _, path := range append(backend.Pages(), "/offerings/{$}", "/offerings/{name}") {
		mux.Handle("GET "+path, serve)
	}
}

func span(d time.Duration) string {
	if d > time.Hour && d%time.Hour == 0 {
		return fmt.Sprintf("%d hours", d/time.Hour)
	}
	return d.String()
}
