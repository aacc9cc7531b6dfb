package signin

import (
	"errors"
	"io"
	"net/http"

	"drawbridge/internal/hub/offering"
	"drawbridge/internal/hub/tenancy"
	"drawbridge/internal/hub/web"
)

// claim changes nothing on a GET, so a link preview cannot claim a tenant.
func (s *Site) claim(v *visit) error {
	ctx, token := v.r.Context(), v.r.PathValue("token")
	tenant, err := s.config.Tenants.PendingClaim(ctx, token)
	switch {
	case err != nil:
	case v.account.ID == "" && !s.config.Embedded:
		return s.askToSignIn(v, http.StatusOK, signInForm{Next: v.here()})
	case !v.posted():
		return v.show(http.StatusOK, "claim", "Claim this tenant?", tenant)
	default:
		tenant, err = s.config.Tenants.Claim(ctx, token, v.account.ID)
	}
	// A reload or a second click finds it done.
	again := tenant.Lifecycle == tenancy.Claimed && tenant.AccountID == v.account.ID
	if err != nil && !again {
		return err
	}
	return v.show(http.StatusOK, "claimed", "Tenant claimed", tenant)
}

// credentials goes by cookies alone: the model has seen this URL, and its client
// holds a bearer token. The answer does not tell whether a tenant exists.
func (s *Site) credentials(v *visit) error {
	tenant, err := s.downloadable(v, v.r.PathValue("id"))
	if _, refused := errors.AsType[*offering.Refusal](err); refused {
		if v.account.ID == "" {
			return s.askToSignIn(v, http.StatusUnauthorized, signInForm{Next: v.here()})
		}
		return noSuchTenant(v)
	} else if err != nil {
		return err
	}
	name := ".cohesivity"
	if web.WantsHTML(v.r) {
		// A browser would drop the dot, and number a second file of the same name.
		name = "cohesivity-" + tenant.ID + ".txt"
		if query := v.r.URL.Query(); !query.Has("file") {
			v.w.Header().Set("Refresh", "0; url=?file")
			return v.show(http.StatusOK, "credentials", "Your credentials", struct {
				ID, File       string
				Owned, Rotated bool
			}{tenant.ID, name, tenant.AccountID != "", query.Has("rotated")})
		}
	}
	credentials, err := s.config.Tenants.Credentials(v.r.Context(), tenant)
	if err != nil {
		return err
	}
	h := v.w.Header()
	h.Set("Content-Type", "application/octet-stream")
	h.Set("Content-Disposition", `attachment; filename="`+name+`"`)
	h.Set("Content-Security-Policy", policy())
	_, _ = io.WriteString(v.w, credentials.File()) // the browser has gone
	return nil
}

// downloadable returns a tenant that this browser made as a guest and that is
// still ephemeral, or one that its account owns.
func (s *Site) downloadable(v *visit, id string) (tenancy.Tenant, error) {
	ctx := v.r.Context()
	if made, err := s.OAuth.CreatedBy(ctx, v.guest(), id); err != nil {
		return tenancy.Tenant{}, err
	} else if made {
		if tenant, err := s.config.Tenants.Tenant(ctx, id); err != nil ||
			tenant.Lifecycle == tenancy.Ephemeral && tenant.Status != tenancy.Expired {
			return tenant, err
		}
	}
	if v.account.ID == "" {
		return tenancy.Tenant{}, offering.Refuse(http.StatusUnauthorized, "sign_in_required", "sign in first")
	}
	return s.config.Tenants.Owned(ctx, v.account.ID, id)
}
