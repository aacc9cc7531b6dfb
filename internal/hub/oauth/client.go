package oauth

import (
	"cmp"
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"drawbridge/internal/hub/web"
	"drawbridge/internal/sys/loopback"
)

const (
	registrationsPerMinute = 20
	maxRedirects           = 10
	maxRedirect            = 1000 // bytes
	maxClientName          = 100  // characters

	// A registration lasts from when it was made, or from its latest tokens.
	unusedClientLife = 7 * 24 * time.Hour
	usedClientLife   = 365 * 24 * time.Hour
)

// register follows RFC 7591, which lets a server replace what it does not
// support: every client becomes a public one.
func (s *Server) register(w http.ResponseWriter, r *http.Request) error {
	if wait, err := s.db.Limit(r.Context(), "register:"+web.Address(r),
		registrationsPerMinute, time.Minute); err != nil {
		return err
	} else if wait > 0 {
		return &Error{"temporarily_unavailable", "too many registrations came from this address; try again in a minute", wait}
	}
	var c registration
	if err := web.ReadJSON(w, r, maxBody, &c); err != nil {
		return err
	}
	if refusal := c.check(); refusal != nil {
		return refusal
	}
	c = registration{
		ID: "mcp_client_" + rand.Text(), Issued: time.Now().Unix(), Name: cmp.Or(strings.TrimSpace(c.Name), "Unnamed app"),
		Redirects: c.Redirects, Auth: "none", GrantTypes: grantTypes(), ResponseTypes: []string{"code"},
	}
	if err := s.keep(r.Context(), c); err != nil {
		return err
	}
	return web.JSON(w, http.StatusCreated, c)
}

// A registration describes a client.
type registration struct {
	ID            string   `json:"client_id"`
	Issued        int64    `json:"client_id_issued_at"`
	Name          string   `json:"client_name"`
	Redirects     []string `json:"redirect_uris"`
	Auth          string   `json:"token_endpoint_auth_method"`
	GrantTypes    []string `json:"grant_types"`
	ResponseTypes []string `json:"response_types"`
}

func (c registration) check() *Error {
	switch {
	case len(c.Redirects) == 0 || len(c.Redirects) > maxRedirects:
		return refuse("invalid_redirect_uri", "give 1 to %d redirect_uris", maxRedirects)
	case slices.ContainsFunc(c.Redirects, func(uri string) bool { return !safeRedirect(uri) }):
		return refuse("invalid_redirect_uri",
			"a redirect URI must be https, http on loopback or an app's own scheme, of at most %d bytes, with no user or fragment", maxRedirect)
	case utf8.RuneCountInString(c.Name) > maxClientName ||
		strings.ContainsFunc(c.Name, func(r rune) bool { return !unicode.IsGraphic(r) }):
		return refuse("invalid_client_metadata", "client_name must be at most %d visible characters", maxClientName)
	case len(c.GrantTypes) > 0 && !slices.Contains(c.GrantTypes, "authorization_code"),
		len(c.ResponseTypes) > 0 && !slices.Contains(c.ResponseTypes, "code"):
		return refuse("invalid_client_metadata", "this hub supports only the authorization code flow")
	}
	return nil
}

func (s *Server) keep(ctx context.Context, c registration) error {
	_, err := s.db.ExecContext(ctx, `INSERT INTO oauth_clients (id, name, redirect_uris, expires_at) VALUES ($1, $2, $3, $4)
		ON CONFLICT (id) DO UPDATE SET name = $2, redirect_uris = $3,
			expires_at = CASE WHEN oauth_clients.expires_at < $4 THEN $4 ELSE oauth_clients.expires_at END`,
		c.ID, c.Name, strings.Join(c.Redirects, " "), after(unusedClientLife))
	return err
}

// client returns a registration's name and redirect URIs.
func (s *Server) client(ctx context.Context, id string) (string, []string, error) {
	var name, redirects string
	err := sql.ErrNoRows
	if plain(id) { // PostgreSQL fails on a NUL or bad UTF-8
		err = s.db.QueryRowContext(ctx, `SELECT name, redirect_uris FROM oauth_clients WHERE id = $1 AND expires_at > $2`, id, after(0)).Scan(&name, &redirects)
	}
	if errors.Is(err, sql.ErrNoRows) {
		return "", nil, refuse("invalid_client",
			"the app is not registered with this hub; clear its saved sign-in, and sign in again")
	}
	return name, strings.Fields(redirects), err
}

// plain reports whether text is visible ASCII, which browsers and Go read alike.
func plain(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r <= ' ' || r > '~' || r == '\\' })
}

func safeRedirect(uri string) bool {
	u, err := url.Parse(uri)
	if err != nil || len(uri) > maxRedirect || !plain(uri) ||
		strings.Contains(uri, "#") || u.User != nil || u.Opaque != "" {
		return false
	}
	switch u.Scheme {
	case "https", "http":
		return loopback.OrHTTPS(u)
	case "", "javascript", "vbscript", "data", "blob", "about", "file", "filesystem", "view-source", "ftp", "ws", "wss":
		return false
	}
	return true // editors register a scheme of their own
}

func onLoopback(u *url.URL) bool { return u.Scheme == "http" && loopback.Host(u.Hostname()) }

// sameRedirect compares exactly, but for a loopback port, which an app learns
// only when it listens (RFC 8252, section 7.3).
func sameRedirect(registered, asked string) bool {
	portless := func(uri string) string {
		if u, err := url.Parse(uri); err == nil && onLoopback(u) && u.Port() != "" {
			return strings.Replace(uri, u.Host, strings.TrimSuffix(u.Host, ":"+u.Port()), 1)
		}
		return uri
	}
	return safeRedirect(asked) && portless(registered) == portless(asked)
}
