// Package signintest signs accounts in to a hub, as a client and a person's
// browser would.
package signintest

import (
	"encoding/json"
	"html"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"drawbridge/internal/fault"
	"drawbridge/internal/hub/account"
	"drawbridge/internal/hub/store"
	"drawbridge/internal/testkit"
)

// What every account and client here uses. Nothing listens at Redirect.
const (
	Password = "a password for tests"
	Redirect = "http://127.0.0.1/callback"
	// The example pair of RFC 7636.
	Verifier  = "dBjftJeZ4CVP-mB92K27uhbUJU1p1r_wW1gFWFOEjXk"
	Challenge = "E9Melhoa2OwvFrEMTJguCHaoeK1t8URWbuGJSstw-cM"
)

// Tokens are the result of signing in.
type Tokens struct {
	Access    string `json:"access_token"`
	Refresh   string `json:"refresh_token"`
	Client    string
	AccountID string
	Browser   *http.Client // has the session's cookie, and follows no redirect
}

// SignIn adds the account if it is missing, and walks the whole flow. With no
// scopes, all are granted.
func SignIn(t testing.TB, db *store.Store, hubURL, name string, scopes ...string) Tokens {
	t.Helper()
	id := Add(t, db, name)
	b, client := NewBrowser(t, hubURL), Register(t, hubURL, Redirect)
	query := Query(client)
	query.Set("scope", strings.Join(scopes, " "))
	answer := b.Get("/oauth/authorize?"+query.Encode()).SignIn(name, Password).Follow().Decide("allow")
	tokens := Exchange(t, hubURL, client, answer.Redirected().Get("code"))
	tokens.AccountID = id
	tokens.Browser = b.Client
	return tokens
}

// Add returns the ID of an account with [Password], which it adds if need be.
func Add(t testing.TB, db *store.Store, name string) string {
	t.Helper()
	accounts := account.New(db)
	a, err := accounts.Find(t.Context(), name)
	if fault.Is(err, fault.InvalidInput) {
		a, err = accounts.Add(t.Context(), name, Password)
	}
	testkit.Must(t, err)
	return a.ID
}

// Register returns the ID of a new client.
func Register(t testing.TB, hubURL, redirect string) string {
	t.Helper()
	var c struct {
		ID string `json:"client_id"`
	}
	NewBrowser(t, hubURL).Send("POST", "/oauth/register",
		`{"client_name":"Test client","redirect_uris":["`+redirect+`"]}`).Decode(http.StatusCreated, &c)
	return c.ID
}

// Query is a sound query for /oauth/authorize.
func Query(client string) url.Values {
	return url.Values{
		"response_type": {"code"}, "client_id": {client}, "redirect_uri": {Redirect}, "state": {"a state"},
		"code_challenge": {Challenge}, "code_challenge_method": {"S256"},
	}
}

// Exchange redeems a code that [Query] asked for.
func Exchange(t testing.TB, hubURL, client, code string) Tokens {
	t.Helper()
	tokens := Tokens{Client: client}
	NewBrowser(t, hubURL).Post("/oauth/token", url.Values{
		"grant_type": {"authorization_code"}, "client_id": {client}, "code": {code}, "code_verifier": {Verifier},
	}).Decode(http.StatusOK, &tokens)
	return tokens
}

// A Browser keeps cookies, and visits one hub.
type Browser struct {
	Client *http.Client
	t      testing.TB
	hubURL string
}

// NewBrowser returns a browser with no cookies.
func NewBrowser(t testing.TB, hubURL string) *Browser {
	jar, _ := cookiejar.New(nil)
	return &Browser{&http.Client{Jar: jar, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}, t, hubURL}
}

// A Page is an answer.
type Page struct {
	Status int
	Header http.Header
	Body   string
	Path   string
	b      *Browser
}

// Send makes a request. Headers are names and values in turn.
func (b *Browser) Send(method, path, body string, headers ...string) Page {
	b.t.Helper()
	path = strings.TrimPrefix(path, b.hubURL)
	request, err := http.NewRequestWithContext(b.t.Context(), method, b.hubURL+path, strings.NewReader(body))
	testkit.Must(b.t, err)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := b.Client.Do(request)
	testkit.Must(b.t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	testkit.Must(b.t, err)
	return Page{response.StatusCode, response.Header, string(text), path, b}
}

// Get opens a path, or a URL on the hub.
func (b *Browser) Get(path string, headers ...string) Page {
	b.t.Helper()
	return b.Send("GET", path, "", headers...)
}

// Post sends a form as it is.
func (b *Browser) Post(path string, form url.Values, headers ...string) Page {
	b.t.Helper()
	return b.Send("POST", path, form.Encode(),
		append([]string{"Content-Type", "application/x-www-form-urlencoded"}, headers...)...)
}

// Hidden returns the page's hidden fields.
func (p Page) Hidden() url.Values {
	form := url.Values{}
	for _, field := range regexp.MustCompile(`type="hidden" name="(\w+)" value="([^"]*)"`).FindAllStringSubmatch(p.Body, -1) {
		form.Set(field[1], html.UnescapeString(field[2]))
	}
	return form
}

// SignIn fills in the sign-in form.
func (p Page) SignIn(name, password string) Page {
	form := p.Hidden()
	form.Set("name", name)
	form.Set("password", password)
	return p.b.Post("/signin", form)
}

// Decide presses a button of the consent page, or with "" that of the claim page.
func (p Page) Decide(decision string) Page {
	form := p.Hidden()
	form.Set("decision", decision)
	return p.b.Post(p.Path, form)
}

// Follow opens the page that p redirects to.
func (p Page) Follow() Page {
	p.b.t.Helper()
	p.expect(http.StatusSeeOther)
	return p.b.Get(p.Header.Get("Location"))
}

// Redirected returns the query that p redirects with.
func (p Page) Redirected() url.Values {
	p.b.t.Helper()
	p.expect(http.StatusSeeOther)
	to, err := url.Parse(p.Header.Get("Location"))
	testkit.Must(p.b.t, err)
	return to.Query()
}

// Decode reads a JSON answer, which must have the status.
func (p Page) Decode(status int, into any) {
	p.b.t.Helper()
	p.expect(status)
	testkit.Must(p.b.t, json.Unmarshal([]byte(p.Body), into))
}

func (p Page) expect(status int) {
	p.b.t.Helper()
	if p.Status != status {
		p.b.t.Fatalf("%s answered %d, not %d: %s", p.Path, p.Status, status, p.Body)
	}
}
