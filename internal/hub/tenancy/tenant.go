package tenancy

import (
	"context"
	"database/sql"
	"errors"
	"net/http"
	"time"

	"drawbridge/internal/hub/offering"
)

// A tenant's lifecycle.
const (
	Ephemeral = "ephemeral"
	Claimed   = "claimed"
)

// A tenant's status. The store also has 'removed', for an expired tenant that
// is past saving.
const (
	Active  = "active"
	Paused  = "paused"
	Expired = "expired"
)

// A Tenant is one project's backend, as it was when it was read.
type Tenant struct {
	ID        string
	AccountID string // the owner, if any
	Lifecycle string
	Status    string
	ExpiresAt time.Time // zero once claimed

	pauseReason string
	removeAt    int64
	gone        bool // expired, with no grace left
	removed     bool // gone on record, so that no claim can still win
}

// Expiry is when the tenant expires, as the API writes it, or "" if it does not.
func (t Tenant) Expiry() string {
	if t.ExpiresAt.IsZero() {
		return ""
	}
	return timestamp(t.ExpiresAt)
}

func timestamp(t time.Time) string { return t.UTC().Format("2006-01-02T15:04:05.000Z") }

// Tenant returns the tenant with that ID, whatever its state and whoever asks.
func (s *Service) Tenant(ctx context.Context, id string) (Tenant, error) {
	if !plain(id) {
		return Tenant{}, notAvailable()
	}
	t, err := s.read(ctx, `id = $1`, id)
	if errors.Is(err, sql.ErrNoRows) {
		err = notAvailable()
	}
	return t, err
}

// Owned returns the tenant with that ID if account owns it.
func (s *Service) Owned(ctx context.Context, account, id string) (Tenant, error) {
	t, err := s.Tenant(ctx, id)
	if err == nil && (account == "" || t.AccountID != account) {
		return Tenant{}, notAvailable()
	}
	return t, err
}

// Authenticate returns the tenant whose management key this is. It may be
// paused, or expired and in its grace period.
func (s *Service) Authenticate(ctx context.Context, managementKey string) (Tenant, error) {
	t, err := s.read(ctx, `management_hash = $1`, s.db.Hash(managementKey))
	if errors.Is(err, sql.ErrNoRows) {
		return Tenant{}, offering.Refuse(http.StatusUnauthorized, "invalid_key",
			"the management key is missing, or is not one of this hub's; send the coh_management_key from the project's .cohesivity")
	} else if err != nil {
		return Tenant{}, err
	}
	if t.gone {
		return Tenant{}, s.running(ctx, t)
	}
	return t, nil
}

// read works expiry out from the clock, so that it does not wait for a sweep.
func (s *Service) read(ctx context.Context, where string, args ...any) (Tenant, error) {
	var t Tenant
	var expires int64
	err := s.db.QueryRowContext(ctx, `SELECT id, account, lifecycle, status, pause_reason, expires_at, remove_at FROM tenants WHERE `+where, args...).
		Scan(&t.ID, &t.AccountID, &t.Lifecycle, &t.Status, &t.pauseReason, &expires, &t.removeAt)
	if err != nil || t.Lifecycle == Claimed {
		return t, err
	}
	t.ExpiresAt = time.UnixMilli(expires)
	t.removed = t.Status == "removed"
	if now := time.Now().UnixMilli(); now >= expires || t.removed {
		// A date that the key holder was given stands, whatever Grace is now.
		t.gone = t.removed || (t.removeAt == 0 && s.config.Grace == 0) || (t.removeAt != 0 && now >= t.removeAt)
		t.Status = Expired
	}
	return t, nil
}

// plain reports whether text is 1 to 128 letters, digits, dashes and underscores.
func plain(text string) bool {
	for _, c := range text {
		if (c < 'a' || c > 'z') && (c < 'A' || c > 'Z') && (c < '0' || c > '9') && c != '-' && c != '_' {
			return false
		}
	}
	return text != "" && len(text) <= 128
}
