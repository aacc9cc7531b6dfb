package textview

import (
	"drawbridge/internal/gate/plan"
	"drawbridge/internal/network"
)

// Contacts is [Printer.Network] for a plan's turns.
func (p Printer) Contacts(r *plan.Record) {
	traffic := r.Traffic()
	if r.Status != plan.Running {
		traffic.Ports = nil // a snapshot's may have closed since
	}
	p.Network(traffic)
}

// Network writes what network some turns had, and each contact and denial.
func (p Printer) Network(r network.Report) {
	switch r.Mode {
	case "":
		return
	case network.Open:
		p.line(yellow, "%s `drawbridge guard on` closes it.", r.Headline())
	default:
		p.line(plain, "%s", r.Headline())
	}
	remedy := ""
	for _, c := range r.Contacts {
		if c.Allowed {
			p.line(plain, "  %s: %s", c.Brief(), c.Summary())
		}
	}
	for _, c := range r.Denied() {
		p.line(yellow, "  %s: %s", c.Brief(), c.Summary())
		if remedy == "" {
			remedy = c.Remedy
		}
	}
	if remedy != "" {
		p.line(faint, "to allow a host: drawbridge guard allow %s", remedy)
	}
	for _, port := range r.Previews() {
		p.line(plain, "  port %d is at %s", port.Port, port.URL)
	}
	if r.SignInInside {
		p.line(yellow, "%s", network.SignInCaveat)
	}
}
