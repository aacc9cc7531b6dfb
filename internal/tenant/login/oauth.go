package login

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"time"

	"drawbridge/internal/backend"
	"drawbridge/internal/backend/credentials"
	"drawbridge/internal/fault"
)

const (
	scope          = "mcp:tenants:create"
	requestTimeout = 30 * time.Second
	maxLifetime    = 24 * time.Hour
	formType       = "application/x-www-form-urlencoded"
)

// The routes are fixed, not discovered, so that no answer can send a token elsewhere.

func resource(hubURL string) string { return hubURL + "/mcp" }

func register(ctx context.Context, hubURL, redirect string) (string, error) {
	body, err := json.Marshal(struct {
		Name      string   `json:"client_name"`
		Redirects []string `json:"redirect_uris"`
		Auth      string   `json:"token_endpoint_auth_method"`
		Grants    []string `json:"grant_types"`
		Responses []string `json:"response_types"`
	}{"Drawbridge", []string{redirect}, "none", []string{"authorization_code", "refresh_token"}, []string{"code"}})
	if err != nil {
		return "", err
	}
	answer, err := post(ctx, hubURL, "/oauth/register", "application/json", body)
	if err != nil {
		return "", err
	}
	var client struct {
		ID string `json:"client_id"`
	}
	if json.Unmarshal(answer, &client) != nil || !isClientID(client.ID) {
		return "", nonsense(hubURL, "/oauth/register")
	}
	return client.ID, nil
}

// redeem trades the code or refresh token in form for a grant.
func redeem(ctx context.Context, hubURL, client string, form url.Values) (grant, error) {
	form.Set("client_id", client)
	form.Set("resource", resource(hubURL))
	answer, err := post(ctx, hubURL, "/oauth/token", formType, []byte(form.Encode()))
	if err != nil {
		return grant{}, err
	}
	var issued struct {
		grant
		Lifetime int64  `json:"expires_in"`
		Scope    string `json:"scope"`
	}
	if json.Unmarshal(answer, &issued) != nil ||
		issued.Lifetime <= 0 || issued.Lifetime > int64(maxLifetime.Seconds()) {
		return grant{}, nonsense(hubURL, "/oauth/token")
	}
	g := issued.grant
	g.Version = version
	g.Hub = hubURL
	g.Client = client
	g.Expires = time.Now().UnixMilli() + 1000*issued.Lifetime
	flaw := g.flaw()
	if flaw == "" && issued.Scope != "" && issued.Scope != scope {
		flaw = "has other permissions than " + scope
	}
	if flaw != "" {
		if g.revocable() {
			_ = revoke(ctx, g) // nobody will hold these tokens, so a failure costs nothing
		}
		return grant{}, fault.New(fault.AccessDenied, "the sign-in that %s issued %s", hubURL, flaw).
			Then("run `drawbridge login`, and sign in with an account")
	}
	return g, nil
}

func refresh(ctx context.Context, old grant) (grant, error) {
	return redeem(ctx, old.Hub, old.Client, url.Values{"grant_type": {"refresh_token"}, "refresh_token": {old.Refresh}})
}

func revoke(ctx context.Context, g grant) error {
	form := url.Values{"token": {g.Refresh}, "token_type_hint": {"refresh_token"}, "client_id": {g.Client}}
	_, err := post(ctx, g.Hub, "/oauth/revoke", formType, []byte(form.Encode()))
	return err
}

// lastPageOf returns the hub's page for a browser that has signed in, or "" if it has none.
func lastPageOf(ctx context.Context, hubURL string) string {
	page := hubURL + backend.SignedInPath
	request, err := http.NewRequestWithContext(ctx, http.MethodHead, page, nil)
	if err != nil || hubURL == credentials.Service {
		return ""
	}
	request.Close = true
	response, err := direct(2 * time.Second).Do(request)
	if err != nil {
		return ""
	}
	response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return ""
	}
	return page
}

// direct returns a client that follows no redirect.
func direct(timeout time.Duration) *http.Client {
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &http.Client{Timeout: timeout, CheckRedirect: stay}
}

// post makes one attempt. Its errors quote nothing of the answer, which could
// echo a token.
func post(ctx context.Context, hubURL, route, contentType string, body []byte) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, hubURL+route, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", contentType)
	request.Header.Set("Accept", "application/json")
	request.Close = true
	response, err := direct(requestTimeout).Do(request)
	if err != nil {
		return nil, unreachable(hubURL, err)
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(io.LimitReader(response.Body, maxSize+1))
	if err != nil {
		return nil, unreachable(hubURL, err)
	}
	var refusal struct {
		Code string `json:"error"`
	}
	_ = json.Unmarshal(answer, &refusal) // the status decides if there is no code
	switch status := response.StatusCode; {
	case len(answer) > maxSize:
		return nil, nonsense(hubURL, route)
	case status/100 == 2:
		return answer, nil
	case status/100 == 3:
		return nil, fault.New(fault.Unavailable, "%s redirects %s, and a sign-in follows no redirect", hubURL, route).
			Then("set the hub's URL to its public one")
	case status == http.StatusTooManyRequests:
		return nil, fault.New(fault.Unavailable, "%s is limiting requests", hubURL).Then("try again in a minute")
	case refusal.Code == "invalid_grant", refusal.Code == "invalid_client", refusal.Code == "invalid_target":
		return nil, Refused(hubURL)
	default:
		return nil, fault.New(fault.Unavailable, "%s answered %s with HTTP %d", hubURL, route, status).
			Then("check the hub's URL, and try again")
	}
}

func unreachable(hubURL string, err error) error {
	why := "cannot be reached"
	if failure, ok := errors.AsType[interface {
		error
		Timeout() bool
	}](err); ok && failure.Timeout() {
		why = "did not answer in time"
	}
	return fault.New(fault.Unavailable, "%s %s", hubURL, why).
		Then("check that the hub is running at that URL, with a valid certificate if it uses HTTPS")
}

func nonsense(hubURL, route string) error {
	return fault.New(fault.Unavailable, "the answer from %s%s is not that of a hub", hubURL, route).
		Then("check the hub's URL")
}
