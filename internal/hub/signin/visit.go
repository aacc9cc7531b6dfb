package signin

import (
	"bytes"
	"crypto/sha256"
	"crypto/subtle"
	"embed"
	"encoding/base64"
	"errors"
	"html/template"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"drawbridge/internal/hub/account"
	"drawbridge/internal/hub/oauth"
	"drawbridge/internal/hub/store"
	"drawbridge/internal/hub/web"
	"drawbridge/internal/text/human"
)

const (
	browserCookie = "browser" // tells browsers apart, signed in or not
	sessionCookie = "session"
	maxForm       = 32 << 10
)

var (
	//go:embed pages/*.html
	markup embed.FS
	//go:embed pages/style.css
	styleFile string

	templates = sync.OnceValue(func() *template.Template {
		return template.Must(template.New("").Funcs(template.FuncMap{"size": human.Size}).ParseFS(markup, "pages/*.html"))
	})
	// A browser hashes the style with LF line ends, however it was checked out.
	style  = sync.OnceValue(func() string { return strings.ReplaceAll(styleFile, "\r", "") })
	policy = sync.OnceValue(func() string {
		sum := sha256.Sum256([]byte(style()))
		return "default-src 'none'; style-src 'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) +
			"'; base-uri 'none'; frame-ancestors 'none'"
	})
)

// widePages have tables or code.
var widePages = []string{"tenants", "tenant", "data", "document", "credentials"}

// A visit is one request from a browser.
type visit struct {
	site             *Site
	w                http.ResponseWriter
	r                *http.Request
	browser, session string          // the cookies
	account          account.Account // zero unless signed in
}

// page lets through only the forms that the hub gave to this browser, and shows
// an error as a page.
func (s *Site) page(serve func(*visit) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		h := w.Header()
		h.Set("X-Frame-Options", "DENY")
		h.Set("X-Content-Type-Options", "nosniff")
		h.Set("Cache-Control", "no-store")
		h.Set("Cross-Origin-Resource-Policy", "same-origin")
		h.Set("Referrer-Policy", "same-origin") // no-referrer would blank a form's Origin
		v := &visit{site: s, w: w, r: r}
		err := v.run(serve)
		if refusal, ok := errors.AsType[*oauth.Error](err); ok {
			_ = v.tell(http.StatusBadRequest, "This sign-in cannot go on", sentence(refusal.Description))
		} else if err != nil {
			told := web.Explain(r.Context(), err)
			title := "That did not work"
			if told.Status == http.StatusNotFound || told.Status == http.StatusGone {
				title = "This link does not work"
			}
			_ = v.tell(told.Status, title, sentence(told.Message))
		}
	}
}

func sentence(message string) string {
	if message == "" {
		return ""
	}
	return strings.ToUpper(message[:1]) + strings.TrimSuffix(message[1:], ".") + "."
}

func (v *visit) run(serve func(*visit) error) (err error) {
	v.browser, v.session = v.cookie(browserCookie), v.cookie(sessionCookie)
	if v.session != "" {
		if v.account, err = v.site.accounts.Session(v.r.Context(), v.session); err != nil {
			return err
		}
	}
	if !v.posted() {
		if v.browser == "" {
			v.browser = store.Token()
		}
		v.setCookie(browserCookie, v.browser, oauth.GuestLife)
		return serve(v)
	}
	v.r.Body = http.MaxBytesReader(v.w, v.r.Body, maxForm)
	err = v.r.ParseForm()
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return err
	}
	if err != nil || v.browser == "" || v.site.origins.Check(v.r) != nil ||
		subtle.ConstantTimeCompare([]byte(v.r.PostFormValue("proof")), []byte(v.proof())) != 1 {
		return v.tell(http.StatusForbidden, "Nothing was changed",
			"This form is out of date, or came from another site. Go back and reload the page. The hub needs its cookies to be allowed.")
	}
	return serve(v)
}

func (v *visit) posted() bool { return v.r.Method == http.MethodPost }

// proof ties a form to the browser and the account that it was shown to.
func (v *visit) proof() string {
	return v.site.config.Store.Hash("form " + v.account.ID + " " + v.browser)
}

// guest names this browser in a grant.
func (v *visit) guest() string { return v.site.config.Store.Hash("guest " + v.browser) }

// cookieName includes the port, since cookies ignore ports and one machine may
// run several hubs. The __Host- prefix keeps other subdomains from setting it.
func (s *Site) cookieName(kind string) string {
	name := "hub_" + kind + s.url.Port()
	if s.url.Scheme == "https" {
		return "__Host-" + name
	}
	return name
}

func (v *visit) cookie(kind string) string {
	c, err := v.r.Cookie(v.site.cookieName(kind))
	if err != nil {
		return ""
	}
	return c.Value
}

func (v *visit) setCookie(kind, value string, life time.Duration) {
	http.SetCookie(v.w, &http.Cookie{
		Name: v.site.cookieName(kind), Value: value, Path: "/", MaxAge: int(life.Seconds()),
		HttpOnly: true, Secure: v.site.url.Scheme == "https", SameSite: http.SameSiteLaxMode,
	})
}

func (v *visit) here() string { return local(v.r.URL.RequestURI()) }

func (v *visit) redirect(to string) error {
	v.w.Header().Set("Location", to)
	v.w.WriteHeader(http.StatusSeeOther)
	return nil
}

func (v *visit) tell(status int, title, text string) error {
	return v.show(status, "message", title, text)
}

func (v *visit) show(status int, name, title string, body any) error {
	var page bytes.Buffer
	if err := templates().ExecuteTemplate(&page, name, struct {
		Title, Host, URL, Here, Proof string
		Wide                          bool
		Style                         template.CSS
		Account                       account.Account
		Body                          any
	}{
		title, v.site.url.Host, v.site.url.String(), v.here(), v.proof(), slices.Contains(widePages, name),
		template.CSS(style()), v.account, body,
	}); err != nil {
		return err
	}
	// Browsers hold a form's redirects to form-action too, and those of a
	// consent end wherever the client sends them.
	forms := "; form-action 'self'"
	if form, _ := body.(signInForm); form.Authorizing || name == "consent" {
		forms = ""
	}
	v.w.Header().Set("Content-Security-Policy", policy()+forms)
	v.w.Header().Set("Content-Type", "text/html; charset=utf-8")
	v.w.WriteHeader(status)
	_, _ = v.w.Write(page.Bytes()) // the browser has gone
	return nil
}
