package tenancy

import (
	"context"
	"database/sql"
	"errors"
	"net/http"
	"time"

	"drawbridge/internal/hub/offering"
	"drawbridge/internal/hub/store"
)

const (
	claimLifetime   = time.Hour
	claimsPerMinute = 20
)

// A Claim is a link for the person, and a way for the agent to learn the outcome.
type Claim struct {
	TenantID    string `json:"tenant_id"`
	ApprovalURL string `json:"approval_url"`
	Wait        Wait   `json:"wait"`
}

// Wait is where to poll, and the Authorization header to poll with.
type Wait struct {
	URL        string `json:"url"`
	AuthHeader string `json:"auth_header"`
}

// StartClaim makes a link by which t can be claimed. Earlier links stay good.
func (s *Service) StartClaim(ctx context.Context, t Tenant) (Claim, error) {
	if err := s.claimable(ctx, t); err != nil {
		return Claim{}, err
	}
	if err := s.limit(ctx, "claim links", t.ID, claimsPerMinute, perMinute); err != nil {
		return Claim{}, err
	}
	token, wait := store.Token(), store.Token()
	_, err := s.db.ExecContext(ctx,
		`INSERT INTO claims (token_hash, wait_hash, tenant, expires_at) VALUES ($1, $2, $3, $4)`,
		s.db.Hash(token), s.db.Hash(wait), t.ID, time.Now().Add(claimLifetime).UnixMilli())
	if err != nil {
		return Claim{}, err
	}
	return Claim{t.ID, s.config.URL + "/c/" + token, Wait{s.config.URL + "/api/wait", "Bearer " + wait}}, nil
}

// PendingClaim returns the tenant that a link's token would claim. One that cannot be claimed comes with the refusal.
func (s *Service) PendingClaim(ctx context.Context, token string) (Tenant, error) {
	t, err := s.read(ctx, `id = (SELECT tenant FROM claims WHERE token_hash = $1 AND claims.expires_at > $2)`,
		s.db.Hash(token), time.Now().UnixMilli())
	if errors.Is(err, sql.ErrNoRows) {
		return Tenant{}, offering.Refuse(http.StatusNotFound, "claim_not_found", "this claim link is wrong, or more than an hour old; ask for a new one")
	} else if err != nil {
		return Tenant{}, err
	}
	return t, s.claimable(ctx, t)
}

// claimTenant gives the tenant $1 to the account $2, on a condition that follows.
const claimTenant = `UPDATE tenants SET lifecycle = 'claimed', status = 'active', account = $2,
	pause_reason = '', expires_at = 0, remove_at = 0 WHERE id = $1 AND `

// Claim gives the token's tenant to account, which may be "" on a hub that has
// none. The tenant no longer expires, and resumes if it was paused.
func (s *Service) Claim(ctx context.Context, token, account string) (Tenant, error) {
	t, err := s.PendingClaim(ctx, token)
	if err != nil {
		return t, err
	}
	won, err := store.Changed(ctx, s.db, claimTenant+`lifecycle = 'ephemeral' AND status <> 'removed'`, t.ID, account)
	if err != nil {
		return Tenant{}, err
	}
	if t, err = s.Tenant(ctx, t.ID); err != nil {
		return Tenant{}, err
	}
	if !won {
		return t, s.claimable(ctx, t)
	}
	s.config.Log.InfoContext(ctx, "tenant claimed", "tenant", t.ID)
	s.applyState(ctx, t.ID)
	return t, nil
}

// Awaited returns the tenant whose claim the holder of a wait token is polling.
func (s *Service) Awaited(ctx context.Context, waitToken string) (Tenant, error) {
	t, err := s.read(ctx, `id = (SELECT tenant FROM claims WHERE wait_hash = $1 AND claims.expires_at > $2)`,
		s.db.Hash(waitToken), time.Now().UnixMilli())
	if errors.Is(err, sql.ErrNoRows) {
		return Tenant{}, offering.Refuse(http.StatusUnauthorized, "invalid_key", "the wait token is wrong, or more than an hour old; read the tenant's status, or ask for a new claim link")
	}
	if err == nil && t.gone {
		return Tenant{}, s.running(ctx, t)
	}
	return t, err
}

func (s *Service) claimable(ctx context.Context, t Tenant) error {
	if t.Lifecycle == Claimed {
		return offering.Refuse(http.StatusConflict, "already_claimed",
			"tenant %s is already claimed, and does not expire; there is nothing more to do", t.ID)
	}
	if t.gone {
		return s.running(ctx, t)
	}
	return nil
}
