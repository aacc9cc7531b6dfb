// Package signin serves the hub's pages for people: sign-in, consent, claim and
// an owner's tenants. They are plain forms, with no script.
package signin

import (
	"context"
	"errors"
	"fmt"
	"html/template"
	"math"
	"net/http"
	"net/url"
	"strings"

	"drawbridge/internal/backend"
	"drawbridge/internal/hub/account"
	"drawbridge/internal/hub/issuer"
	"drawbridge/internal/hub/oauth"
	"drawbridge/internal/hub/store"
	"drawbridge/internal/hub/tenancy"
	"drawbridge/internal/hub/web"
)

// Config is what the pages stand on.
type Config struct {
	Store   *store.Store
	Tenants *tenancy.Service
	// Embedded means that the hub serves one person on loopback, who needs no
	// account to claim a tenant.
	Embedded bool
	// Issuer may be nil. The people whose addresses or domains are Admitted can sign in there.
	Issuer   *issuer.Issuer
	Admitted []string
}

// A Site is the pages, and the OAuth server behind them.
type Site struct {
	OAuth *oauth.Server

	config   Config
	url      *url.URL
	accounts *account.Directory
	origins  *http.CrossOriginProtection
}

// New returns the site of the hub whose URL the tenants' service knows.
func New(c Config) *Site {
	hubURL := c.Tenants.Config().URL
	s := &Site{OAuth: oauth.New(c.Store, hubURL), config: c, accounts: account.New(c.Store), origins: http.NewCrossOriginProtection()}
	var err error
	if s.url, err = url.Parse(hubURL); err != nil {
		panic("the hub's URL was not checked: " + err.Error())
	}
	// A proxy may change the Host header, which the check otherwise compares.
	_ = s.origins.AddTrustedOrigin(s.url.Scheme + "://" + s.url.Host)
	return s
}

// Mount adds the pages and the OAuth endpoints.
func (s *Site) Mount(mux *http.ServeMux) {
	s.OAuth.Mount(mux)
	mux.Handle("GET /signin", s.page(s.tenants))
	mux.Handle("POST /signin", s.page(s.signIn))
	mux.Handle("POST /signout", s.page(s.signOut))
	mux.Handle("GET /oauth/authorize", s.page(s.consent))
	mux.Handle("POST /oauth/authorize", s.page(s.consent))
	mux.Handle("GET /c/{token}", s.page(s.claim))
	mux.Handle("POST /c/{token}", s.page(s.claim))
	mux.Handle("GET /mcp/tenants/{id}/credentials", s.page(s.credentials))
	mux.Handle("GET "+backend.SignedInPath, s.page(signedIn))
	mux.Handle("GET /tenants", s.page(s.tenants))
	mux.Handle("GET /tenants/{id}", s.owned(s.tenant))
	mux.Handle("GET /tenants/{id}/data/{resource}", s.owned(s.data))
	mux.Handle("GET /tenants/{id}/rotate", s.owned(s.rotate))
	mux.Handle("POST /tenants/{id}/rotate", s.owned(s.rotate))
	mux.Handle("GET /tenants/{id}/delete", s.owned(s.delete))
	mux.Handle("POST /tenants/{id}/delete", s.owned(s.delete))
	mux.Handle("GET /look/{token}", s.looked(s.tenant))
	mux.Handle("GET /look/{token}/data/{resource}", s.looked(s.data))
	if s.issuerHost() != "" {
		mux.Handle("GET "+issuedPath, s.page(s.beginIssued))
		mux.Handle("GET "+issuedReturn, s.page(s.finishIssued))
	}
}

// Frame shows a page of the manual among the hub's own.
func (s *Site) Frame(w http.ResponseWriter, r *http.Request, title string, content template.HTML) {
	s.page(func(v *visit) error { return v.show(http.StatusOK, "document", title, content) })(w, r)
}

// Sweep deletes expired sessions, tokens and registrations.
func (s *Site) Sweep(ctx context.Context) error {
	return errors.Join(s.accounts.Sweep(ctx), s.OAuth.Sweep(ctx))
}

type signInForm struct {
	Next, Reason, Problem, Name string
	Issuer                      string
	Authorizing, Guest          bool
}

// askToSignIn shows the form, which leads on to next.
func (s *Site) askToSignIn(v *visit, status int, form signInForm) error {
	next, _ := url.Parse(form.Next) // it came through local
	form.Issuer = s.issuerHost()
	switch {
	case next.Path == "/oauth/authorize":
		form.Reason = "An app asks to use this hub. You will see what it asks for next."
		form.Authorizing = true
		form.Guest = s.takesGuests() && next.Query().Get("account_required") != "true"
	case strings.HasPrefix(next.Path, "/c/"):
		form.Reason = "Sign in with the account that is to own the tenant."
	case strings.HasPrefix(next.Path, "/mcp/"):
		form.Reason = "Sign in with the account that owns the tenant to download its credentials."
	}
	return v.show(status, "signin", "Sign in", form)
}

// local keeps a redirect on the hub's own pages.
func local(next string) string {
	u, err := url.Parse(next)
	if err != nil || strings.Contains(u.Path, "..") || strings.Contains(u.Path, `\`) {
		return "/signin"
	}
	for _, prefix := range []string{"/oauth/authorize?", "/c/", "/mcp/tenants/", tenantsPath} {
		if strings.HasPrefix(next, prefix) {
			return next
		}
	}
	return "/signin"
}

func (s *Site) signIn(v *visit) error {
	form := signInForm{Next: local(v.r.PostFormValue("next")), Name: v.r.PostFormValue("name")}
	secret, err := s.accounts.SignIn(v.r.Context(), form.Name, v.r.PostFormValue("password"), web.Address(v.r))
	if throttled, ok := errors.AsType[account.ThrottledError](err); ok {
		web.RetryAfter(v.w, throttled.Wait)
		form.Problem = fmt.Sprintf("Too many attempts. Try again in %.0f min.", math.Ceil(throttled.Wait.Minutes()))
		return s.askToSignIn(v, http.StatusTooManyRequests, form)
	}
	if errors.Is(err, account.ErrWrong) {
		form.Problem = "The name or the password is wrong."
		return s.askToSignIn(v, http.StatusForbidden, form)
	} else if err != nil {
		return err
	}
	v.setCookie(sessionCookie, secret, account.SessionLife)
	return v.redirect(form.Next)
}

func (s *Site) signOut(v *visit) error {
	if err := s.accounts.SignOut(v.r.Context(), v.session); err != nil {
		return err
	}
	v.setCookie(sessionCookie, "", -account.SessionLife)
	return v.redirect(local(v.r.PostFormValue("next")))
}
