package review

import (
	"context"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"drawbridge/internal/app"
	"drawbridge/internal/gate/plan"
	"drawbridge/internal/gate/proposal"
	"drawbridge/internal/home"
	"drawbridge/internal/testkit"
	"drawbridge/internal/testkit/browsertest"
)

// A site is a running review page on a project of its own.
type site struct {
	*Server
	t   *testing.T
	dir string
}

func newSite(t *testing.T, files map[string]string) *site {
	t.Helper()
	t.Setenv(home.Env, t.TempDir())
	dir := testkit.Repo(t, files)
	g, err := app.Open(dir)
	testkit.Must(t, err)
	s, err := Listen(t.Context(), g, 0)
	testkit.Must(t, err)
	done := make(chan error)
	go func() { done <- s.Serve(t.Context()) }()
	t.Cleanup(func() {
		testkit.Must(t, <-done)
		g.Close()
	})
	return &site{s, t, dir}
}

// at is the address of a page, such as "plans/ID".
func (s *site) at(page string) string { return s.Origin() + s.url() + page }

func (s *site) get(page string) (status int, body string) {
	s.t.Helper()
	return s.send(http.MethodGet, s.at(page), nil, nil)
}

// post sends a form as the page would, and follows the redirect.
func (s *site) post(page string, form url.Values) (status int, body string) {
	s.t.Helper()
	return s.send(http.MethodPost, s.at(page), form, http.Header{"Origin": {s.Origin()}})
}

func (s *site) send(method, address string, form url.Values, header http.Header) (status int, body string) {
	s.t.Helper()
	req, err := http.NewRequestWithContext(s.t.Context(), method, address, strings.NewReader(form.Encode()))
	testkit.Must(s.t, err)
	if header != nil {
		req.Header, req.Host = header.Clone(), header.Get("Host")
	}
	req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	resp, err := http.DefaultClient.Do(req)
	testkit.Must(s.t, err)
	defer resp.Body.Close()
	content, err := io.ReadAll(resp.Body)
	testkit.Must(s.t, err)
	return resp.StatusCode, string(content)
}

// propose queues an agent's plan to write one file.
func (s *site) propose(summary, path, content string) *plan.Plan {
	s.t.Helper()
	session := s.gate.NewSession()
	s.t.Cleanup(session.End)
	p, err := session.Propose(s.t.Context(), proposal.Proposal{
		By: "claude-code", Summary: summary, Files: []proposal.File{{Path: path, Content: &content}},
		Workflow: &plan.Workflow{Version: 1, Intent: plan.Mechanical},
	})
	testkit.Must(s.t, err)
	return p
}

// browse opens a page in a new Chromium, which chromedp drives through the result.
func (s *site) browse(page string) context.Context {
	s.t.Helper()
	ctx, cancel := context.WithTimeout(browsertest.Start(s.t).Context(), time.Minute)
	s.t.Cleanup(cancel)
	testkit.Must(s.t, chromedp.Do(ctx, chromedp.EmulateViewport(1280, 800), chromedp.Navigate(s.at(page))))
	return ctx
}

// photograph saves the page as it stands, in both themes and at a phone's
// width, if DRAWBRIDGE_TEST_SCREENSHOTS names a folder.
func (s *site) photograph(ctx context.Context, name string) {
	s.t.Helper()
	dir := os.Getenv("DRAWBRIDGE_TEST_SCREENSHOTS")
	if dir == "" {
		return
	}
	testkit.Must(s.t, os.MkdirAll(dir, 0o750))
	for _, look := range []struct {
		name, theme string
		width       int64
	}{{"phone", "light", 390}, {"dark", "dark", 1280}, {"light", "light", 1280}} {
		testkit.Must(s.t, chromedp.Do(ctx, chromedp.EmulateViewport(look.width, 800),
			chromedp.Evaluate[chromedp.Void](`scrollTo(0, 0); document.documentElement.dataset.theme = "`+look.theme+`"`)))
		png := ask(ctx, s.t, chromedp.FullScreenshot(100))
		testkit.Must(s.t, os.WriteFile(filepath.Join(dir, name+"-"+look.name+".png"), png, 0o600))
	}
}

// ask returns what a browser answers.
func ask[T any](ctx context.Context, t *testing.T, question chromedp.Action[T]) T {
	t.Helper()
	answer, err := chromedp.Run(ctx, question)
	testkit.Must(t, err)
	return answer
}
