package oauth

import (
	"cmp"
	"context"
	"crypto/sha256"
	"database/sql"
	"encoding/base64"
	"errors"
	"io"
	"math"
	"mime"
	"net/http"
	"net/url"
	"strings"

	"drawbridge/internal/hub/store"
	"drawbridge/internal/hub/web"
)

type tokens struct {
	Access    string `json:"access_token"`
	Refresh   string `json:"refresh_token"`
	Type      string `json:"token_type"`
	ExpiresIn int    `json:"expires_in"`
	Scope     string `json:"scope"`
	Principal string `json:"principal_type"`
	Resource  string `json:"resource"`
}

var errSpent = errors.New("the token is spent")

// readForm returns a registered client's form. The query is not read, since
// secrets in URLs get logged.
func (s *Server) readForm(r *http.Request) (url.Values, error) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return nil, err
	}
	form, err := url.ParseQuery(string(body))
	if kind, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); err != nil ||
		kind != "application/x-www-form-urlencoded" {
		return nil, refuse("invalid_request", "send the parameters as application/x-www-form-urlencoded")
	}
	if err := checkOnce(form); err != nil {
		return nil, err
	}
	// Some libraries name even a public client in the Authorization header.
	user, _, _ := r.BasicAuth()
	form.Set("client_id", cmp.Or(form.Get("client_id"), user))
	_, _, err = s.client(r.Context(), form.Get("client_id"))
	return form, err
}

func (s *Server) token(w http.ResponseWriter, r *http.Request) error {
	ctx := r.Context()
	form, err := s.readForm(r)
	if err != nil {
		return err
	}
	var field, prefix string
	switch form.Get("grant_type") {
	case "authorization_code":
		field, prefix = "code", codePrefix
	case "refresh_token":
		field, prefix = "refresh_token", refreshPrefix
	default:
		return refuse("unsupported_grant_type", "grant_type must be authorization_code or refresh_token")
	}
	if !form.Has(field) {
		return refuse("invalid_request", "%s is missing", field)
	}
	if err := s.checkResource(form["resource"]); err != nil {
		return err
	}
	t, err := s.find(ctx, form.Get(field))
	if err != nil && !errors.Is(err, ErrInvalidToken) {
		return err
	}
	if err != nil || !strings.HasPrefix(form.Get(field), prefix) ||
		t.Client != form.Get("client_id") || t.resource != s.resource {
		return refuse("invalid_grant", "the %s is unknown, expired, revoked or not this client's; sign in again", field)
	}
	// The proof comes first: having seen a code must not be enough to revoke a family.
	crossedSince := after(-refreshGrace)
	if prefix == codePrefix {
		if err := t.checkProof(form); err != nil {
			return err
		}
		form.Del("scope")
		crossedSince = math.MaxInt64
	}
	issued, err := s.exchange(ctx, t, form.Get("scope"), crossedSince)
	if errors.Is(err, errSpent) {
		return cmp.Or[error](s.end(ctx, t.family),
			refuse("invalid_grant", "the %s was used before, so this sign-in is revoked; sign in again", field))
	} else if err != nil {
		return err
	}
	return web.JSON(w, http.StatusOK, issued)
}

func (t record) checkProof(form url.Values) *Error {
	verifier := form.Get("code_verifier")
	sum := sha256.Sum256([]byte(verifier))
	if len(verifier) < 43 || len(verifier) > 128 || base64.RawURLEncoding.EncodeToString(sum[:]) != t.challenge {
		return refuse("invalid_grant",
			"code_verifier must be the 43 to 128 characters that code_challenge was made from")
	}
	if form.Has("redirect_uri") && form.Get("redirect_uri") != t.redirect {
		return refuse("invalid_grant", "redirect_uri must be the one that the code was sent to")
	}
	return nil
}

// exchange spends t and issues its successors. On any number of replicas, the conditional
// update lets the first caller through, and others only if that came after crossedSince.
func (s *Server) exchange(ctx context.Context, t record, asked string, crossedSince int64) (tokens, error) {
	scopes, refusal := narrow(asked, strings.Fields(t.familyScope))
	if refusal != nil {
		return tokens{}, refusal
	}
	out := tokens{Type: "Bearer", ExpiresIn: int(accessLife.Seconds()), Scope: strings.Join(scopes, " "), Principal: "account", Resource: s.resource}
	if t.AccountID == "" {
		out.Principal = "guest"
	}
	err := s.db.Tx(ctx, func(tx *sql.Tx) error {
		allowed, err := store.Changed(ctx, tx,
			`UPDATE oauth_tokens SET spent_at = CASE spent_at WHEN 0 THEN $1 ELSE spent_at END
			WHERE hash = $2 AND (spent_at = 0 OR spent_at > $3)`, after(0), t.hash, crossedSince)
		if !allowed || err != nil {
			return cmp.Or(err, errSpent)
		}
		if _, err := tx.ExecContext(ctx, `UPDATE oauth_grants SET expires_at = $1 WHERE id = $2`,
			after(refreshLife), t.family); err != nil {
			return err
		}
		if _, err := tx.ExecContext(ctx, `UPDATE oauth_clients SET expires_at = $1 WHERE id = $2`,
			after(usedClientLife), t.Client); err != nil {
			return err
		}
		if out.Access, err = s.mint(ctx, tx, accessPrefix, t.family, out.Scope, accessLife); err != nil {
			return err
		}
		out.Refresh, err = s.mint(ctx, tx, refreshPrefix, t.family, t.familyScope, refreshLife)
		return err
	})
	return out, err
}

// revoke ends the family of any of its tokens, whatever resource it was for.
// An unknown token is no error (RFC 7009).
func (s *Server) revoke(w http.ResponseWriter, r *http.Request) error {
	form, err := s.readForm(r)
	if err != nil {
		return err
	}
	if form.Get("token") == "" {
		return refuse("invalid_request", "token is missing")
	}
	switch t, err := s.find(r.Context(), form.Get("token")); {
	case errors.Is(err, ErrInvalidToken):
	case err != nil:
		return err
	case t.Client != form.Get("client_id"):
		return refuse("invalid_grant", "the token is not this client's")
	default:
		if err := s.end(r.Context(), t.family); err != nil {
			return err
		}
	}
	return web.JSON(w, http.StatusOK, struct{}{})
}
