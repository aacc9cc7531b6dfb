package review

import (
	"net/http"
	"slices"

	"drawbridge/internal/app"
	"drawbridge/internal/network"
	"drawbridge/internal/sandbox/view"
)

// A networkView is what a plan's page says of the network.
type networkView struct {
	network.Report
	URL string
	// Live lists the ports that views of the plan publish now.
	Live []network.Port
	// rules are the person's own, as they are now.
	rules []network.Rule
}

func (s *Server) networkOf(p *planView) (*networkView, error) {
	config, err := s.gate.Workspace.Home().Config()
	return &networkView{p.Whole.Traffic(), p.URL, view.Previews(s.gate, p.ID), config.Sandbox.Allow}, err
}

// NowAllowed reports whether the person has allowed a denied contact since.
func (n *networkView) NowAllowed(c network.Contact) bool {
	remedy, err := network.ParseRule(c.Remedy)
	return err == nil && slices.Contains(n.rules, remedy)
}

// Caveat is "" unless a sign-in went inside.
func (n *networkView) Caveat() string {
	if n.SignInInside {
		return network.SignInCaveat
	}
	return ""
}

// allowHost allows a host that the plan's turns were denied. The form only picks among those.
func (s *Server) allowHost(w http.ResponseWriter, r *http.Request) error {
	p, err := s.openPlan(r)
	if err != nil {
		return err
	}
	defer p.Close()
	picked := r.FormValue("rule")
	rule, err := network.ParseRule(picked)
	offered := func(c network.Contact) bool { return c.Remedy == picked }
	if err != nil || !slices.ContainsFunc(p.Whole.Network.Contacts, offered) {
		return notFound("the guard has denied this plan no such host")
	}
	if err := app.AllowHosts(r.Context(), s.gate.Workspace.Home(), rule); err != nil {
		return err
	}
	http.Redirect(w, r, p.URL+"#network", http.StatusSeeOther)
	return nil
}
