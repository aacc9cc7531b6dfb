package signin_test

import (
	"context"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/browser"
	"github.com/chromedp/chromedp"

	"drawbridge/internal/backend"
	"drawbridge/internal/hub"
	"drawbridge/internal/hub/tenancy"
	"drawbridge/internal/testkit"
	"drawbridge/internal/testkit/browsertest"
	"drawbridge/internal/testkit/hubtest"
	"drawbridge/internal/testkit/signintest"
)

func TestOnlyItsOwnerSeesOrChangesATenant(t *testing.T) {
	s := start(t, options{})
	tenant := s.create(signintest.Add(t, s.db, "ada"))
	ada, bob, page := s.signedIn("ada"), s.signedIn("bob"), "/tenants/"+tenant.ID
	expect(t, bob.Get("/tenants"), 200, "You own no tenants")
	for _, path := range []string{page, page + "/data/sqlite", page + "/rotate", page + "/delete"} {
		expect(t, s.browser().Get(path), 401, "Password")
		expect(t, bob.Get(path), 404, "No such tenant")
	}
	for _, path := range []string{page + "/rotate", page + "/delete"} {
		expect(t, bob.Post(path, with(bob.Get("/signin").Hidden(), "id="+tenant.ID)), 404, "No such tenant")
		expect(t, ada.Post(path, with(ada.Get(path).Hidden(), "proof=&id="+tenant.ID)), 403, "Nothing was changed")
	}
	expect(t, ada.Post(page+"/delete", with(ada.Get(page).Hidden(), "id=t-other")), 400, "nothing was deleted")
	s.current(tenant)
}

func TestASecondClickOnClaimOrAllowIsNoFailure(t *testing.T) {
	s := start(t, options{})
	b, link := s.signedIn("ada"), s.claimURL(s.create(""))
	claim := b.Get(link)
	for _, again := range []signintest.Page{claim.Decide(""), claim.Decide(""), b.Get(link)} {
		expect(t, again, 200, "Tenant claimed")
	}
	expect(t, s.signedIn("bob").Get(link), 409, "claimed")

	client := signintest.Register(t, s.url, signintest.Redirect)
	consent := b.Get(authorize(signintest.Query(client)))
	consent.Decide("allow") // whose answer the browser drops
	tokens := signintest.Exchange(t, s.url, client, consent.Decide("allow").Redirected().Get("code"))
	last := consent.Decide("allow").Follow()
	expect(t, last, 200, "Signed in")
	if last.Path != backend.SignedInPath || !s.valid(tokens.Access) {
		t.Errorf("the last click led to %s, or ended the sign-in", last.Path)
	}
}

// With -artifacts, the screenshots are kept.
func TestAnOwnersPagesInChromium(t *testing.T) {
	ctx, cancel := context.WithTimeout(browsertest.Start(t).Context(), time.Minute)
	defer cancel()
	h, downloads := hubtest.Start(t, hub.Config{}), t.TempDir()
	keys, err := h.Tenants.Create(t.Context(), tenancy.Creation{AccountID: signintest.Add(t, h.Store, "ada")})
	testkit.Must(t, err)
	api := signintest.NewBrowser(t, h.URL)
	mail := `{"to": "ada@example.com", "subject": "Welcome", "text": "Hello Ada,\n\n` +
		`Confirm your address at https://example.com/confirm/` + strings.Repeat("0123456789", 12) + `"}`
	for _, call := range [][4]string{
		{"POST", "/api/resources", keys.ManagementKey, `{"resources": ["sqlite", "object-storage", "inbox"]}`},
		{"POST", "/edge/sqlite", keys.ApplicationKey, `{"query": "CREATE TABLE \"my notes\" AS SELECT '<b>café</b>' AS title"}`},
		{"PUT", "/edge/object-storage/day 1/hello.txt", keys.ApplicationKey, "hello"},
		{"POST", "/edge/inbox/send", keys.ApplicationKey, mail},
		{"POST", "/api/branches/0123456789ab/resources/sqlite", keys.ManagementKey, "{}"},
	} {
		expect(t, api.Send(call[0], call[1], call[3], "Authorization", "Bearer "+call[2]), 200, "")
	}
	run := func(steps ...chromedp.Action[chromedp.Void]) { t.Helper(); testkit.Must(t, chromedp.Do(ctx, steps...)) }
	sees := func(name, text string) {
		t.Helper()
		run(browsertest.WaitVisible(`//main[contains(., "` + text + `")]`))
		look(ctx, t, name)
	}
	saved := func() string {
		file := filepath.Join(downloads, "cohesivity-"+keys.ID+".txt")
		for ; ctx.Err() == nil; time.Sleep(20 * time.Millisecond) {
			if content, _ := os.ReadFile(file); len(content) > 0 && os.Remove(file) == nil {
				return string(content)
			}
		}
		return ""
	}
	_, err = chromedp.Call(ctx, browser.SetDownloadBehavior, browser.SetDownloadBehaviorParams{Behavior: "allow", DownloadPath: downloads})
	testkit.Must(t, err)

	run(chromedp.Navigate(h.URL+download(keys.ID)), browsertest.SendKeys("[name=name]", "ada"),
		browsertest.SendKeys("[name=password]", signintest.Password), browsertest.Click("#signin"))
	if got := saved(); got != keys.File() {
		t.Errorf("the download holds %q", got)
	}
	sees("credentials", "mv ~/Downloads/cohesivity-"+keys.ID+".txt .cohesivity")
	run(browsertest.Click(`nav a[href="/tenants"]`))
	sees("tenants", "object-storage, sqlite")
	run(browsertest.Click("#tenants a"))
	sees("tenant", "The work of view 01234567")
	run(browsertest.Click(`a[href$="data/sqlite"]`))
	sees("table", "<b>café</b>")
	run(browsertest.Click("main p a"), browsertest.Click(`a[href$="data/object-storage"]`))
	sees("files", "day 1/hello")
	run(browsertest.Click("main p a"), browsertest.Click(`a[href$="data/inbox"]`),
		browsertest.WaitVisible(`//td[@colspan=5][contains(., "Confirm your address")]`))
	look(ctx, t, "inbox")
	run(browsertest.Click("main p a"), browsertest.Click(`a[href="/offerings/sqlite"]`))
	sees("manual", "CREATE TABLE notes")

	run(chromedp.Navigate(h.URL+"/tenants/"+keys.ID), browsertest.Click("#rotate"), browsertest.Click("#confirm"))
	if got := saved(); !strings.Contains(got, "coh_app_") || strings.Contains(got, keys.ApplicationKey) {
		t.Errorf("after the rotation, the download holds %q", got)
	}
	expect(t, api.Send("POST", "/edge/sqlite?key="+keys.ApplicationKey, "{}"), http.StatusUnauthorized, "invalid_key")
	run(browsertest.Click(`main a[href^="/tenants/"]`), browsertest.Click("#delete"), browsertest.SendKeys("[name=id]", keys.ID))
	sees("delete", "This destroys")
	run(browsertest.Click("#confirm"))
	sees("none", "You own no tenants")
}
