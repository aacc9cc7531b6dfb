package oauth

import (
	"context"
	"database/sql"
	"errors"
	"slices"
	"strings"
	"time"

	"drawbridge/internal/hub/store"
)

// A prefix is hashed with its token, so one kind cannot pass for another.
const (
	codePrefix    = "mcp_ac_"
	accessPrefix  = "mcp_at_"
	refreshPrefix = "mcp_rt_"
)

// GuestLife is how long a guest's browser is remembered.
const GuestLife = 30 * 24 * time.Hour

// ErrInvalidToken is the error for a token that gives no access.
var ErrInvalidToken = errors.New("the token is unknown, expired, revoked or meant for another server; sign in again")

// A Grant is what an access token allows, and for whom: an account or a guest.
type Grant struct {
	AccountID string
	Guest     string // names the browser that consented
	Client    string
	Scopes    []string
	Expires   time.Time
}

// Allows reports whether a scope was granted.
func (g Grant) Allows(scope string) bool { return slices.Contains(g.Scopes, scope) }

// A record is a stored token, with its family.
type record struct {
	Grant
	hash, family, familyScope, resource, redirect, challenge string
}

// find returns an unexpired token of a family that still stands.
func (s *Server) find(ctx context.Context, token string) (record, error) {
	t := record{hash: s.db.Hash(token)}
	var scope string
	var expires int64
	err := s.db.QueryRowContext(ctx, `SELECT g.id, g.client_id, g.account_id, g.guest, g.scope, g.resource, g.redirect_uri, g.challenge,
			t.scope, t.expires_at
		FROM oauth_tokens t JOIN oauth_grants g ON g.id = t.grant_id
		LEFT JOIN accounts a ON a.id = g.account_id AND a.generation = g.generation
		WHERE t.hash = $1 AND t.expires_at > $2 AND (a.id IS NOT NULL OR g.guest <> '')`, t.hash, after(0)).
		Scan(&t.family, &t.Client, &t.AccountID, &t.Guest, &t.familyScope,
			&t.resource, &t.redirect, &t.challenge, &scope,
			&expires)
	if errors.Is(err, sql.ErrNoRows) {
		return t, ErrInvalidToken
	}
	t.Scopes = strings.Fields(scope)
	t.Expires = time.UnixMilli(expires)
	return t, err
}

// Verify returns what an access token allows, or [ErrInvalidToken].
func (s *Server) Verify(ctx context.Context, bearer string) (Grant, error) {
	t, err := s.find(ctx, bearer)
	if err != nil {
		return Grant{}, err
	}
	if !strings.HasPrefix(bearer, accessPrefix) || t.resource != s.resource {
		return Grant{}, ErrInvalidToken
	}
	return t.Grant, nil
}

func (s *Server) mint(
	ctx context.Context, q store.Querier, prefix, family, scope string, life time.Duration,
) (string, error) {
	token := prefix + store.Token()
	_, err := q.ExecContext(ctx,
		`INSERT INTO oauth_tokens (hash, grant_id, scope, spent_at, expires_at) VALUES ($1, $2, $3, 0, $4)`,
		s.db.Hash(token), family, scope, after(life))
	return token, err
}

// end revokes a family, even if the caller hangs up.
func (s *Server) end(ctx context.Context, family string) error {
	_, err := s.db.ExecContext(context.WithoutCancel(ctx), `DELETE FROM oauth_grants WHERE id = $1`, family)
	return err
}

// Created notes that a guest made a tenant, so that the guest's browser can
// download its credentials. An account's tenants name their owner themselves.
func (s *Server) Created(ctx context.Context, g Grant, tenant string) error {
	if g.Guest == "" {
		return nil
	}
	_, err := s.db.ExecContext(ctx, `INSERT INTO guest_tenants (tenant_id, guest, expires_at) VALUES ($1, $2, $3) ON CONFLICT (tenant_id) DO NOTHING`,
		tenant, g.Guest, after(GuestLife))
	return err
}

// CreatedBy reports whether a guest made a tenant.
func (s *Server) CreatedBy(ctx context.Context, guest, tenant string) (bool, error) {
	if !plain(tenant) {
		return false, nil
	}
	var n int
	err := s.db.QueryRowContext(ctx, `SELECT COUNT(*) FROM guest_tenants WHERE tenant_id = $1 AND guest = $2`,
		tenant, guest).Scan(&n)
	return n > 0, err
}
