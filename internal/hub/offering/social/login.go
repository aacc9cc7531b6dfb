package social

import (
	_ "embed"
	"html/template"
	"net/http"
	"net/mail"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"drawbridge/internal/hub/issuer"
	"drawbridge/internal/hub/offering"
	"drawbridge/internal/hub/web"
)

// A trip is where a sign-in is to end.
type trip struct{ Callback, ReturnTo string }

func (t trip) check(res offering.Resource) error {
	if !slices.Contains(offering.ConfigOf[config](res).Callbacks, t.Callback) {
		return offering.Refuse(http.StatusBadRequest, "invalid_redirect_uri",
			"redirect_uri is not exactly one of this app's callback_urls; "+
				"provision %s again, with it in the list", Name)
	} else if len(t.ReturnTo) > MaxURL {
		return offering.Invalid("return_to has at most %d bytes", MaxURL)
	}
	return nil
}

// isTest is true on a branch too, from which nothing may reach the issuer.
func (o *Offering) isTest(res offering.Resource) bool { return o.issuer == nil || res.Parent != "" }

var (
	//go:embed test.html
	testMarkup string
	testPage   = sync.OnceValue(func() *template.Template { return template.Must(template.New("").Parse(testMarkup)) })
)

const testPurpose = "test sign-in"

func (o *Offering) begin(c *web.Call) (any, error) {
	t := trip{c.Query("redirect_uri"), c.Query("return_to")}
	callbacks := offering.ConfigOf[config](c.Resource).Callbacks
	if t.Callback == "" && len(callbacks) == 1 {
		t.Callback = callbacks[0]
	}
	if err := t.check(c.Resource); err != nil {
		return nil, err
	}
	if !o.isTest(c.Resource) {
		// Tenants share the hub's client there, so a consent to one app must not stand for the next.
		return nil, o.issuer.Begin(c.W, c.R, "/edge/auth/"+c.Tenant+"/callback", t, true)
	}
	c.W.Header().Set("Content-Type", "text/html; charset=utf-8")
	c.W.Header().Set("Content-Security-Policy", "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'")
	_ = testPage().Execute(c.W, map[string]string{ // the browser has gone
		"Callback": t.Callback, "Trip": c.Ticket(testPurpose, t, time.Hour),
	})
	return nil, nil
}

var errOtherSignIn = offering.NotFound("this is not how users sign in here; begin at /google")

func (o *Offering) finishTest(c *web.Call) (any, error) {
	if !o.isTest(c.Resource) {
		return nil, errOtherSignIn
	}
	c.R.Body = http.MaxBytesReader(c.W, c.R.Body, 32<<10)
	var t trip
	if err := c.OpenTicket(testPurpose, c.R.PostFormValue("trip"), &t); err != nil {
		return nil, err
	}
	address, err := mail.ParseAddress(c.R.PostFormValue("email"))
	if err != nil {
		return nil, offering.Invalid("that is no email address; go back, and type one such as ada@example.com")
	}
	email := strings.ToLower(address.Address)
	person := issuer.Person{Identity: "test " + email, Email: email, Name: strings.TrimSpace(c.R.PostFormValue("name"))}
	return nil, o.end(c, t, person, nil)
}

func (o *Offering) finish(c *web.Call) (any, error) {
	if o.isTest(c.Resource) {
		return nil, errOtherSignIn
	}
	var t trip
	person, err := o.issuer.Finish(c.W, c.R, &t)
	if t.Callback == "" {
		return nil, err
	}
	return nil, o.end(c, t, person, err)
}

// end sends the browser back to the app, with tokens or with the failure.
func (o *Offering) end(c *web.Call, t trip, person issuer.Person, failure error) error {
	if err := t.check(c.Resource); err != nil { // the list may have changed meanwhile
		return err
	}
	var granted tokens
	if failure == nil {
		granted, failure = o.admit(c, person)
	}
	back, err := url.Parse(t.Callback)
	if err != nil {
		return err
	}
	query := back.Query()
	if failure != nil {
		query.Set("error", web.Explain(c.Context(), failure).Code)
	} else {
		query.Set("access_token", granted.Access)
		query.Set("refresh_token", granted.Refresh)
	}
	if t.ReturnTo != "" {
		query.Set("return_to", t.ReturnTo)
	}
	back.RawQuery = query.Encode()
	c.W.Header().Set("Location", back.String())
	c.W.WriteHeader(http.StatusSeeOther)
	return nil
}
