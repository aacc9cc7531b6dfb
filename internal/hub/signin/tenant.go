package signin

import (
	"errors"
	"io"
	"net/http"

	"drawbridge/internal/hub/offering"
	"drawbridge/internal/hub/tenancy"
)

// claim changes nothing on a GET, so a link preview cannot claim a tenant.
func (s *Site) claim(v *visit) error {
	ctx, token := v.r.Context(), v.r.PathValue("token")
	tenant, err := s.config.Tenants.PendingClaim(ctx, token)
	switch {
	case err != nil:
		return err
	case v.account.ID == "" && !s.config.Embedded:
		return s.askToSignIn(v, http.StatusOK, signInForm{Next: v.here()})
	case !v.posted():
		return v.show(http.StatusOK, "claim", "Claim this tenant?", tenant)
	}
	if _, err := s.config.Tenants.Claim(ctx, token, v.account.ID); err != nil {
		return err
	}
	return v.tell(http.StatusOK, "Tenant claimed", tenant.ID+" no longer expires. Close this page and return to your agent.")
}

// credentials goes by cookies alone: the model has seen this URL, and its client
// holds a bearer token. The answer does not tell whether a tenant exists.
func (s *Site) credentials(v *visit) error {
	tenant, err := s.downloadable(v, v.r.PathValue("id"))
	if _, refused := errors.AsType[*offering.Refusal](err); refused {
		if v.account.ID == "" {
			return s.askToSignIn(v, http.StatusUnauthorized, signInForm{Next: v.here()})
		}
		return v.tell(http.StatusNotFound, "No such tenant", "Your account owns no tenant of that name. Check the link, or sign out and sign in as its owner.")
	} else if err != nil {
		return err
	}
	credentials, err := s.config.Tenants.Credentials(v.r.Context(), tenant)
	if err != nil {
		return err
	}
	h := v.w.Header()
	h.Set("Content-Type", "application/octet-stream")
	h.Set("Content-Disposition", `attachment; filename=".cohesivity"`)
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
		if tenant, err := s.config.Tenants.Tenant(ctx, id); err != nil || tenant.Lifecycle == tenancy.Ephemeral && tenant.Status != tenancy.Expired {
			return tenant, err
		}
	}
	if v.account.ID == "" {
		return tenancy.Tenant{}, offering.Refuse(http.StatusUnauthorized, "sign_in_required", "sign in first")
	}
	return s.config.Tenants.Owned(ctx, v.account.ID, id)
}
