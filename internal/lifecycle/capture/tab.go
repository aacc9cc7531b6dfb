package capture

import (
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/chromedp/cdproto/accessibility"
	"github.com/chromedp/cdproto/dom"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"

	"drawbridge/internal/fault"
)

//go:embed measure.js
var measureScript string

// A page has settled when it has made no request for quiet. One that polls for
// ever is taken as it is after settleLimit.
const (
	quiet       = 150 * time.Millisecond
	settleLimit = 3 * time.Second
)

// A tab shows one address, with cookies and storage of its own.
type tab struct {
	ctx   context.Context
	links []string
	confinement

	requests atomic.Int64 // events so far
	mu       sync.Mutex
	loading  map[network.RequestID]bool
	errors   []Finding
	barred   []string // hosts
}

func (b *Browser) withTab(ctx context.Context, do func(*tab) error) error {
	var listeners sync.WaitGroup
	defer listeners.Wait()
	tabCtx, closeTab := chromedp.NewContext(b.ctx, chromedp.WithNewBrowserContext())
	defer closeTab()
	defer context.AfterFunc(ctx, closeTab)()
	t := &tab{ctx: tabCtx, confinement: b.confinement, loading: map[network.RequestID]bool{}}
	if err := chromedp.Listen(tabCtx, t.track); err != nil {
		return err
	}
	messages, dialogs := chromedp.Console(tabCtx), chromedp.Events(tabCtx, page.JavascriptDialogOpening)
	listeners.Go(func() {
		for m, err := range messages {
			if err == nil {
				t.hear(m)
			}
		}
	})
	listeners.Go(func() {
		for _, err := range dialogs {
			if err == nil { // an open alert would stop the page
				_, _ = chromedp.Call(tabCtx, page.HandleJavaScriptDialog, page.HandleJavaScriptDialogParams{})
			}
		}
	})
	return do(t)
}

func (t *tab) track(event any) {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch e := event.(type) {
	case *network.EventRequestWillBeSent:
		t.loading[e.RequestID] = true
		host := brief(t.bars(e.Request.URL))
		if host != "" && !slices.Contains(t.barred, host) && len(t.barred) < maxFindings {
			t.barred = append(t.barred, host)
		}
	case *network.EventLoadingFinished:
		delete(t.loading, e.RequestID)
	case *network.EventLoadingFailed:
		delete(t.loading, e.RequestID)
	default:
		return
	}
	t.requests.Add(1)
}

func (t *tab) hear(m chromedp.ConsoleMessage) {
	// The browser asks for an icon whether or not the page names one. Nor is a confinement the page's fault.
	excused := m.Source == "network" && (strings.HasSuffix(m.URL, "/favicon.ico") || t.bars(m.URL) != "")
	t.mu.Lock()
	defer t.mu.Unlock()
	if (m.Type == chromedp.ConsoleError || m.IsException()) && !excused && len(t.errors) < maxFindings {
		t.errors = append(t.errors, Finding{Check: Console, Where: m.URL, Message: m.Text})
	}
}

func (t *tab) settle() {
	for start := time.Now(); time.Since(start) < settleLimit && t.ctx.Err() == nil; {
		before := t.requests.Load()
		time.Sleep(quiet)
		t.mu.Lock()
		idle := len(t.loading) == 0
		t.mu.Unlock()
		if idle && t.requests.Load() == before {
			return
		}
	}
}

// show loads the page afresh, since scripts may lay it out only once.
func (t *tab) show(u *url.URL, v Viewport) ([]byte, error) {
	// Going to the same address with a fragment would not load it again.
	if err := chromedp.Do(t.ctx, chromedp.Navigate("about:blank"),
		chromedp.EmulateViewport(int64(v.Width), int64(v.Height))); err != nil {
		return nil, err
	}
	t.mu.Lock()
	clear(t.loading)
	t.mu.Unlock()
	response, err := chromedp.RunResponse(t.ctx, chromedp.Navigate(u.String()))
	if err == nil && response != nil && response.Status >= 400 {
		err = fmt.Errorf("the server answered %d", response.Status)
	}
	if err != nil {
		return nil, fault.New(fault.Unavailable, "cannot load %s: %w", u, err).
			Then("start the application, and check the address")
	}
	t.settle()
	landed, err := evaluate[string](t, "ready()")
	if err != nil {
		return nil, err
	}
	// A sign-in page must not pass in place of the page behind it.
	if at, err := url.Parse(landed); err != nil || !samePage(at, u) {
		return nil, fault.New(fault.Unavailable, "%s leads on to %s", u, brief(landed)).
			Then("give the address of the page itself; it must open without signing in")
	}
	return chromedp.Run(t.ctx, chromedp.CaptureScreenshot())
}

// samePage allows for the tidying of addresses that servers do, and for a top
// page that leads to any other.
func samePage(at, asked *url.URL) bool {
	tidy := func(u *url.URL) string {
		return strings.TrimSuffix(strings.TrimSuffix(strings.TrimSuffix(u.Path, ".html"), "/index"), "/")
	}
	return strings.EqualFold(at.Hostname(), asked.Hostname()) && strings.HasSuffix(tidy(at), tidy(asked))
}

// evaluate calls a function of measure.js, apart from the page's own scripts.
func evaluate[T any](t *tab, call string) (result T, err error) {
	tree, err := chromedp.Call(t.ctx, page.GetFrameTree, struct{}{})
	if err != nil {
		return result, err
	}
	world, err := chromedp.Call(t.ctx, page.CreateIsolatedWorld,
		page.CreateIsolatedWorldParams{FrameID: tree.FrameTree.Frame.ID})
	if err != nil {
		return result, err
	}
	return chromedp.Run(t.ctx,
		chromedp.Evaluate[T]("(() => {"+measureScript+"\nreturn "+call+"})()", chromedp.EvalAwaitPromise,
			func(p *runtime.EvaluateParams) { p.ContextID = world.ExecutionContextID }))
}

func (t *tab) examine(p *Page, v Viewport) error {
	nameless, err := t.nameless()
	if err != nil {
		return err
	}
	measured, err := evaluate[struct {
		Findings   []Finding `json:"findings"`
		Links      []string  `json:"links"`
		Unmeasured int       `json:"unmeasured"`
	}](t, "measure()")
	if err != nil {
		return err
	}
	t.links = append(t.links, measured.Links...)
	p.Unmeasured = max(p.Unmeasured, measured.Unmeasured)
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, f := range slices.Concat(measured.Findings, nameless, t.errors) {
		f.Viewports = []string{v.String()}
		p.add(f)
	}
	t.errors = nil
	p.Unreached = slices.Sorted(slices.Values(t.barred))
	return nil
}

// nameless asks the browser what a screen reader would be told.
func (t *tab) nameless() (found []Finding, err error) {
	tree, err := chromedp.Call(t.ctx, accessibility.GetFullAXTree, accessibility.GetFullAXTreeParams{})
	if err != nil {
		return nil, err
	}
	for _, node := range tree.Nodes {
		role := text(node.Role)
		if node.Ignored || !needsName(role) || text(node.Name) != "" || len(found) == maxFindings {
			continue
		}
		markup, err := chromedp.Call(t.ctx, dom.GetOuterHTML,
			dom.GetOuterHTMLParams{BackendNodeID: node.BackendDOMNodeID})
		if err != nil {
			continue // it has left the page
		}
		tag, _, _ := strings.Cut(markup.OuterHTML, ">")
		// An icon counts as an image, though it says nothing unless it is given a role.
		if strings.HasPrefix(tag, "<svg") && !strings.Contains(tag, " role=") {
			continue
		}
		found = append(found,
			Finding{Check: Names, Where: tag + ">", Message: "this " + role + " has no accessible name"})
	}
	return found, nil
}

func needsName(role string) bool {
	switch role {
	case "button", "link", "image", "textbox", "searchbox", "checkbox", "radio", "switch", "combobox", "listbox", "slider",
		"spinbutton", "tab", "menuitem", "menuitemcheckbox", "menuitemradio", "Date", "DateTime", "InputTime", "ColorWell":
		return true
	}
	return false
}

func text(v *accessibility.Value) string {
	var s string
	if v == nil || json.Unmarshal(v.Value, &s) != nil {
		return ""
	}
	return strings.TrimSpace(s)
}
