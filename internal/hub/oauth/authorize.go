package oauth

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"drawbridge/internal/hub/account"
	"drawbridge/internal/hub/store"
)

// A Request is a registered client's request for consent.
type Request struct {
	ClientName      string
	Publisher       string // the host that describes the client, unless it has registered
	Scopes          []string
	AccountRequired bool // a guest will not do
	// Refused is where to send the browser if the request is faulty, and Reason is why.
	Refused, Reason string

	issuer, client, redirect, state, challenge string
}

// Read checks the query of /oauth/authorize, which came from an address. An [Error] is for the person,
// since no address is known to be the client's.
func (s *Server) Read(ctx context.Context, query url.Values, address string) (*Request, error) {
	if err := checkOnce(query); err != nil {
		return nil, err
	}
	r := &Request{
		AccountRequired: query.Get("account_required") == "true",
		issuer:          s.issuer, client: query.Get("client_id"), redirect: query.Get("redirect_uri"),
		state: query.Get("state"), challenge: query.Get("code_challenge"),
	}
	if s.isDocument(r.client) {
		if err := s.fetchClient(ctx, r.client, address); err != nil {
			return nil, err
		}
		r.Publisher, _, _ = strings.Cut(strings.TrimPrefix(r.client, "https://"), "/")
	}
	name, redirects, err := s.client(ctx, r.client)
	if err != nil {
		return nil, err
	}
	r.ClientName = name
	if r.redirect == "" && len(redirects) == 1 {
		r.redirect = redirects[0]
	}
	if !slices.ContainsFunc(redirects, func(uri string) bool { return sameRedirect(uri, r.redirect) }) {
		return nil, refuse("invalid_request",
			"the app's redirect_uri is not one that it registered; clear its saved sign-in, and sign in again")
	}
	if e := s.check(r, query); e != nil {
		r.Refused = r.fail(e)
		r.Reason = e.Description
	}
	return r, nil
}

func (s *Server) check(r *Request, query url.Values) *Error {
	if query.Get("response_type") != "code" {
		return refuse("unsupported_response_type", "response_type must be code")
	}
	sum, err := base64.RawURLEncoding.DecodeString(r.challenge)
	if err != nil || len(sum) != sha256.Size || query.Get("code_challenge_method") != "S256" {
		return refuse("invalid_request", "send a code_challenge, with code_challenge_method S256")
	}
	var e *Error
	r.Scopes, e = narrow(query.Get("scope"), Scopes())
	if e != nil {
		return e
	}
	return s.checkResource(query["resource"])
}

// Local reports whether the answer goes to a program on the person's computer.
func (r *Request) Local() bool {
	u, _ := url.Parse(r.redirect) // Read checked it
	return u.Scheme != "https"
}

// Destination tells a person who will get the answer.
func (r *Request) Destination() string {
	u, _ := url.Parse(r.redirect) // Read checked it
	switch {
	case onLoopback(u):
		return "a program on this computer (" + u.Host + ")"
	case u.Scheme == "https":
		return u.Host
	}
	return "the program that opens " + u.Scheme + ": links"
}

// answer names the issuer, so that a client of several can tell them apart (RFC 9207).
func (r *Request) answer(params url.Values) string {
	params.Set("iss", r.issuer)
	if r.state != "" {
		params.Set("state", r.state)
	}
	if strings.Contains(r.redirect, "?") {
		return r.redirect + "&" + params.Encode()
	}
	return r.redirect + "?" + params.Encode()
}

func (r *Request) fail(e *Error) string {
	return r.answer(url.Values{"error": {e.Code}, "error_description": {e.Description}})
}

// Deny returns where to send the browser of a person who said no.
func (r *Request) Deny() string {
	return r.fail(refuse("access_denied", "the request was denied in the browser"))
}

// Approve records the consent of an account, or else of a guest, and returns where to
// send the browser. form names the form that was sent. If that has been sent before, and
// the client has its tokens by now, there is nowhere to go.
func (s *Server) Approve(ctx context.Context, r *Request, by account.Account, guest, form string) (string, error) {
	id := s.db.Hash(fmt.Sprintf("grant %q", []string{form, by.ID, guest, r.client, r.redirect, r.challenge, r.state}))
	scope := strings.Join(r.Scopes, " ")
	first, err := store.Changed(ctx, s.db, `INSERT INTO oauth_grants
		(id, client_id, account_id, generation, guest, scope, resource, redirect_uri, challenge, expires_at)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10) ON CONFLICT (id) DO NOTHING`,
		id, r.client, by.ID, by.Generation, guest, scope, s.resource, r.redirect, r.challenge, after(codeLife))
	if err != nil {
		return "", err
	}
	if !first {
		if used, err := s.awaitExchange(ctx, id); used || err != nil {
			return "", err
		}
	}
	code, err := s.mint(ctx, s.db, codePrefix, id, scope, codeLife)
	return r.answer(url.Values{"code": {code}}), err
}

// awaitExchange gives a client that has got the first click's code a moment to use it.
func (s *Server) awaitExchange(ctx context.Context, grant string) (used bool, err error) {
	for range 20 {
		err = s.db.QueryRowContext(ctx,
			`SELECT EXISTS (SELECT 1 FROM oauth_tokens WHERE grant_id = $1 AND spent_at <> 0)`,
			grant).Scan(&used)
		if used || err != nil {
			break
		}
		time.Sleep(50 * time.Millisecond)
	}
	return used, err
}
