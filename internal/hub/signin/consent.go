package signin

import (
	"cmp"
	"net/http"
	"time"

	"drawbridge/internal/backend"
	"drawbridge/internal/hub/oauth"
	"drawbridge/internal/hub/store"
	"drawbridge/internal/hub/web"
)

const guestsPerMinute = 10

func permission(scope string) string {
	return map[string]string{
		oauth.ScopeCreate:    "Create tenants and receive their keys",
		oauth.ScopeRead:      "See the status and usage of your tenants",
		oauth.ScopeClaim:     "Ask for links that claim tenants",
		oauth.ScopeProvision: "Add databases and storage to your tenants",
		oauth.ScopeFeedback:  "Send feedback to whoever runs this hub",
	}[scope]
}

// A guest can do what anyone can, so a hub without anonymous creation has none.
func (s *Site) takesGuests() bool { return !s.config.Tenants.Config().NoAnonymous }

// consent always asks: any program can register under any name.
func (s *Site) consent(v *visit) error {
	request, err := s.OAuth.Read(v.r.Context(), v.r.URL.Query(), web.Address(v.r))
	if err != nil {
		return err
	}
	if request.Refused != "" {
		if request.Local() {
			return v.redirect(request.Refused)
		}
		// Anyone can register any site, and must not get a redirect to it for free.
		return v.show(http.StatusBadRequest, "refused", "This sign-in cannot go on", request)
	}
	decision := v.r.PostFormValue("decision")
	signedIn := v.account.ID != ""
	mayBeGuest := !signedIn && s.takesGuests() && !request.AccountRequired
	switch {
	case decision == "deny":
		return v.redirect(request.Deny())
	case decision == "allow" && signedIn:
		return s.approve(v, request, "")
	case decision == "allow-as-guest" && mayBeGuest:
		if wait, err := s.config.Store.Limit(v.r.Context(), "guest:"+web.Address(v.r),
			guestsPerMinute, time.Minute); err != nil {
			return err
		} else if wait > 0 {
			web.RetryAfter(v.w, wait)
			return v.tell(http.StatusTooManyRequests, "Too many guests",
				"Too many guests came from your address. Try again in a minute.")
		}
		return s.approve(v, request, v.guest())
	case signedIn, decision == "ask-as-guest" && mayBeGuest:
		var permissions []string
		for _, scope := range request.Scopes {
			permissions = append(permissions, permission(scope))
		}
		return v.show(http.StatusOK, "consent", "Allow this app?", struct {
			*oauth.Request
			Permissions []string
			Form        string
		}{request, permissions, store.Token()})
	}
	return s.askToSignIn(v, http.StatusOK, signInForm{Next: v.here()})
}

func (s *Site) approve(v *visit, request *oauth.Request, guest string) error {
	form := cmp.Or(v.r.PostFormValue("form"), store.Token())
	to, err := s.OAuth.Approve(v.r.Context(), request, v.account, guest, form)
	if err != nil {
		return err
	}
	return v.redirect(cmp.Or(to, backend.SignedInPath))
}

// signedIn is a page that can be reloaded, as the app's own last page cannot.
func signedIn(v *visit) error {
	return v.tell(http.StatusOK, "Signed in", "The app has your answer. You can close this tab.")
}
