package cli

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"drawbridge/internal/fault"
	"drawbridge/internal/home"
	"drawbridge/internal/tenant/hubs"
	"drawbridge/internal/tenant/login"
)

func (a *front) login() *cobra.Command {
	return &cobra.Command{
		Use: "login", Short: "Sign in to your hub, so that new tenants are yours from the start", Args: noArgs,
		Long: `Print a link to open in a browser on this computer, and wait three minutes for
your answer. You need an account on the hub, which ` + "`drawbridge hub user add`" + ` makes.

The sign-in can only create tenants. Existing projects do not change.`,
		RunE: func(cmd *cobra.Command, _ []string) error {
			h, err := home.Find()
			if err != nil {
				return err
			}
			hubURL, err := hubs.Chosen(cmd.Context(), h)
			if err != nil {
				return err
			}
			earlier, err := login.Login(cmd.Context(), hubURL, func(link string) {
				say("To sign in to %s, open this link in a browser on this computer:", hubURL)
				fmt.Fprintf(os.Stderr, "\n  %s\n\n", link) // say would take its random parts for secrets
				if configured, err := hubs.Configured(h); err == nil && configured == "" {
					say("This hub is your own. If you have no account on it, run `drawbridge hub user add NAME`.")
				}
				say("Waiting for up to %.0f minutes. Press Ctrl-C to give up.", login.Wait.Minutes())
			})
			if err != nil {
				return err
			}
			if earlier.NotRevoked != nil {
				warn("your earlier sign-in was replaced but not revoked: %s", fault.From(earlier.NotRevoked).Message)
			}
			say("Signed in. New tenants will belong to your account.")
			if !a.json {
				return nil
			}
			return printJSON(struct {
				Hub string `json:"hub_url"`
			}{hubURL})
		},
	}
}

func (a *front) logout() *cobra.Command {
	return &cobra.Command{
		Use: "logout", Short: "Revoke your sign-in, and remove it from this computer", Args: noArgs,
		Long: `Revoke your sign-in at the hub that issued it, and remove the token file even if
that fails. Tenants, projects' credentials and other clients' sign-ins stay.`,
		RunE: func(cmd *cobra.Command, _ []string) error {
			gone, err := login.Logout(cmd.Context())
			switch {
			case err != nil:
				return err
			case !gone.Removed:
				say("You are not signed in.")
			case gone.NotRevoked != nil:
				say("Signed out on this computer. New tenants will be ephemeral.")
				warn("the token file is removed, but the sign-in was not revoked: %s",
					fault.From(gone.NotRevoked).Message)
				hint("a copy of the file may still work; `drawbridge hub user password NAME` on the hub ends all of an account's sign-ins")
			default:
				say("Signed out of %s. New tenants will be ephemeral.", gone.Hub)
			}
			if !a.json {
				return nil
			}
			return printJSON(struct {
				Hub     string `json:"hub_url,omitempty"`
				Removed bool   `json:"removed"`
				Revoked bool   `json:"revoked"`
			}{gone.Hub, gone.Removed, gone.Removed && gone.NotRevoked == nil})
		},
	}
}
