package hosting

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"path"
	"strings"
	"time"

	"drawbridge/internal/hub/offering"
	"drawbridge/internal/hub/offering/runner"
	"drawbridge/internal/hub/offering/shelf"
	"drawbridge/internal/hub/web"
	"drawbridge/internal/text/human"
)

// ServePublic implements [offering.Public], for every request to a site's origin.
func (o *Offering) ServePublic(w http.ResponseWriter, r *http.Request, res offering.Resource, _ string) error {
	s := o.siteOf(res.Tenant)
	s.visitors.Add(1)
	defer s.visitors.Add(-1)
	defer func() { s.lastVisit.Store(time.Now().UnixMilli()) }()
	live, process, err := o.wake(r.Context(), res, s)
	if err != nil {
		return err
	}
	if process == nil {
		return live.serveStatic(w, r)
	}
	w.Header().Del("X-Content-Type-Options") // which is the app's to set
	proxy := httputil.ReverseProxy{
		Transport: process.Transport, ErrorLog: web.Silent,
		Rewrite: func(p *httputil.ProxyRequest) {
			p.Out.URL.Scheme = "http"
			p.Out.URL.Host = "app"
			p.Out.URL.RawQuery = p.In.URL.RawQuery
			p.Out.Header.Set("X-Forwarded-For", web.Caller(r).String())
			p.Out.Header.Set("X-Forwarded-Host", r.Host)
			p.Out.Header.Set("X-Forwarded-Proto", o.options.Origins.Base.Scheme)
		},
		ErrorHandler: func(http.ResponseWriter, *http.Request, error) { err = errNoAnswer },
	}
	proxy.ServeHTTP(w, r)
	return err
}

// A visitor is not told more, since the cause may quote the app's secrets.
var errNoAnswer error = offering.Refuse(http.StatusBadGateway, "app_failed",
	"the app did not answer; `drawbridge tenant logs` tells its owner why")

// retryAfter keeps visitors from starting a broken app over and over.
const retryAfter = 5 * time.Second

// wake returns the live release, and its server if it has one.
func (o *Offering) wake(ctx context.Context, res offering.Resource, s *site) (*release, *runner.Process, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	// Those who wait behind this visitor need it too.
	ctx, release := o.Lease(context.WithoutCancel(ctx), res)
	defer release()
	live := s.live.Load()
	if live == nil {
		id, err := o.liveID(ctx, res)
		if err != nil {
			return nil, nil, err
		} else if id == "" {
			return nil, nil, offering.NotFound("nothing is deployed here yet; `drawbridge tenant deploy` does that")
		}
		live = s.newRelease(id)
		s.replace(live)
	}
	if live.failure == nil || time.Since(live.failedAt) > retryAfter {
		live.failure = o.resume(ctx, res, live)
		live.failedAt = time.Now()
		if live.failure != nil {
			live.say(live.failure.Error())
		}
	}
	if refusal, ok := errors.AsType[*offering.Refusal](live.failure); ok {
		live.failure = nil // it is no fault of the app's
		return nil, nil, refusal
	} else if live.failure != nil {
		return nil, nil, errNoAnswer
	}
	return live, live.process, nil
}

// resume builds the release anew if its folder is missing, as after a restore.
func (o *Offering) resume(ctx context.Context, res offering.Resource, r *release) error {
	if !r.isBuilt {
		archive, err := o.Of(ctx, res).Get(uploadKey)
		if err != nil {
			return err
		}
		if err := o.build(ctx, res, r, archive); err != nil {
			return err
		}
		r.isBuilt = true
	}
	return o.start(ctx, res, r)
}

// liveID is "" before the first deployment has succeeded.
func (o *Offering) liveID(ctx context.Context, res offering.Resource) (id string, err error) {
	if err := o.Of(ctx, res).Load(liveKey, &id); !errors.Is(err, shelf.ErrMissing) {
		return id, err
	}
	return "", nil
}

// openStatic returns the folder to serve. A build may have left links, and none leads out of a root.
func (r *release) openStatic() (*os.Root, error) {
	root, err := os.OpenRoot(r.folder)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	for _, folder := range r.recipe.folders {
		if has(root.FS(), path.Join(folder, "index.html")) {
			return root.OpenRoot(folder)
		}
	}
	return nil, fmt.Errorf("the build left no index.html in any of %s; have it write there, or add a start script",
		human.List(r.recipe.folders))
}

// serveStatic answers a page that is not there with index.html, for an app that has its routes in the browser.
func (r *release) serveStatic(w http.ResponseWriter, req *http.Request) error {
	if req.Method != http.MethodGet && req.Method != http.MethodHead {
		return offering.Refuse(http.StatusMethodNotAllowed, "method_not_allowed",
			"a static site takes only GET and HEAD")
	}
	site, err := r.openStatic()
	if err != nil {
		return errNoAnswer
	}
	defer site.Close()
	name := path.Clean("/" + req.URL.Path)
	candidates := []string{name, path.Join(name, "index.html"), name + ".html"}
	if path.Ext(name) == "" && web.WantsHTML(req) {
		candidates = append(candidates, "/index.html")
	}
	for i, candidate := range candidates {
		if strings.Contains(candidate, "/.") || !has(site.FS(), candidate[1:]) {
			continue
		}
		if isFolder := i == 1; isFolder && !strings.HasSuffix(req.URL.Path, "/") { // so that its relative links work
			http.Redirect(w, req, (&url.URL{Path: name + "/", RawQuery: req.URL.RawQuery}).String(), http.StatusFound)
			return nil
		}
		file, err := site.Open(candidate[1:])
		if err != nil {
			return errNoAnswer
		}
		defer file.Close()
		w.Header().Set("Cache-Control", "no-cache")
		w.Header().Set("ETag", `"`+r.id+`"`)
		http.ServeContent(w, req, candidate, time.Time{}, file)
		return nil
	}
	return offering.NotFound("this site has no such file")
}
