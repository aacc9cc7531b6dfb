package tenancy

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"drawbridge/internal/backend"
	"drawbridge/internal/backend/credentials"
	"drawbridge/internal/hub/offering"
	"drawbridge/internal/hub/store"
)

// RuntimeProfile names the version of the API that a tenant is made for.
const RuntimeProfile = "drawbridge-v1"

const (
	managementPrefix  = "coh_man_"
	applicationPrefix = "coh_app_"
)

// A Creation asks for a tenant.
type Creation struct {
	Address        string // the caller's, for the rate limit
	AccountID      string // the owner; "" makes an ephemeral tenant
	IdempotencyKey string // optional; the same key gives the same tenant
}

// Credentials are a tenant and its keys.
type Credentials struct {
	Tenant
	ManagementKey  string
	ApplicationKey string
	HubURL         string
}

// File is the text of the project's .cohesivity.
func (c Credentials) File() string {
	return credentials.File{
		TenantID: c.ID, ManagementKey: c.ManagementKey, ApplicationKey: c.ApplicationKey,
		ExpiresAt: c.Expiry(), Lifecycle: c.Lifecycle, RuntimeProfile: RuntimeProfile, HubURL: c.HubURL,
	}.Text()
}

// Create makes a tenant, or returns the one that the idempotency key has made.
func (s *Service) Create(ctx context.Context, c Creation) (Credentials, error) {
	if c.AccountID == "" && s.config.NoAnonymous {
		return Credentials{}, offering.Refuse(http.StatusForbidden, "anonymous_creation_disabled",
			"this hub creates tenants only for accounts; sign in, or ask its operator for an account")
	}
	var retry sql.NullString
	if c.IdempotencyKey != "" {
		if err := backend.CheckIdempotencyKey(c.IdempotencyKey, c.AccountID == ""); err != nil {
			return Credentials{}, offering.Invalid("%v", err)
		}
		retry = sql.NullString{String: s.db.Hash("creation\x00" + c.AccountID + "\x00" + c.IdempotencyKey), Valid: true}
		if made, err := s.replay(ctx, retry.String); !errors.Is(err, sql.ErrNoRows) {
			return made, err
		}
	}
	if err := s.limit(ctx, "new tenants", c.Address, s.config.CreationsPerMinute, perMinute); err != nil {
		return Credentials{}, err
	}
	made := Credentials{
		Tenant: Tenant{ID: "t-" + random(6) + "-" + random(10), AccountID: c.AccountID, Lifecycle: Claimed, Status: Active},
		HubURL: s.config.URL,
	}
	k := s.newKeys(made.ID)
	made.ManagementKey = k.management
	made.ApplicationKey = k.application
	now, expires := time.Now(), int64(0)
	if c.AccountID == "" {
		expires = now.Add(s.config.Lifetime).UnixMilli()
		made.Lifecycle = Ephemeral
		made.ExpiresAt = time.UnixMilli(expires)
	}
	inserted, err := store.Changed(ctx, s.db, `
		INSERT INTO tenants (id, management_hash, application_hash, sealed_keys, idempotency_hash,
			lifecycle, status, account, pause_reason, created_at, expires_at, remove_at)
		VALUES ($1, $2, $3, $4, $5, $6, 'active', $7, '', $8, $9, 0)
		ON CONFLICT (idempotency_hash) DO NOTHING`,
		made.ID, s.db.Hash(k.management), s.db.Hash(k.application), k.sealed,
		retry, made.Lifecycle, made.AccountID, now.UnixMilli(), expires)
	if err != nil {
		return Credentials{}, err
	}
	if !inserted {
		return s.replay(ctx, retry.String)
	}
	s.config.Log.InfoContext(ctx, "tenant created", "tenant", made.ID, "lifecycle", made.Lifecycle)
	return made, nil
}

type keys struct{ management, application, sealed string }

func (s *Service) newKeys(id string) keys {
	k := keys{management: managementPrefix + random(20), application: applicationPrefix + random(20)}
	k.sealed = s.db.Seal("keys of "+id, k.management+" "+k.application)
	return k
}

func (s *Service) replay(ctx context.Context, hash string) (Credentials, error) {
	t, err := s.read(ctx, `idempotency_hash = $1`, hash)
	if err != nil {
		return Credentials{}, err
	}
	if t.gone {
		return Credentials{}, offering.Refuse(http.StatusGone, "tenant_expired", "the tenant that this idempotency_key made has expired; use a new key")
	}
	return s.Credentials(ctx, t)
}

// Credentials returns t's keys, for a caller who has shown a right to them.
func (s *Service) Credentials(ctx context.Context, t Tenant) (Credentials, error) {
	var sealed string
	if err := s.db.QueryRowContext(ctx, `SELECT sealed_keys FROM tenants WHERE id = $1`,
		t.ID).Scan(&sealed); err != nil {
		return Credentials{}, err
	}
	keys, err := s.db.Open("keys of "+t.ID, sealed)
	if err != nil {
		return Credentials{}, fmt.Errorf("unsealing the keys of %s: %w", t.ID, err)
	}
	management, application, _ := strings.Cut(keys, " ")
	return Credentials{t, management, application, s.config.URL}, nil
}

// random returns up to 26 lower-case letters and digits, of five bits each.
func random(n int) string { return strings.ToLower(rand.Text()[:n]) }
