package sandbox

import (
	"drawbridge/internal/fault"
	"drawbridge/internal/network"
	"drawbridge/internal/sandbox/jail"
)

// An Isolation is a way to keep a command from the real project.
type Isolation string

// The isolations. Auto is only ever asked for, and Overlay only ever reported.
const (
	Auto    Isolation = "auto"
	Overlay Isolation = "overlay"
	Copy    Isolation = "copy"
	Off     Isolation = "off"
)

// ParseIsolation reads the name of an isolation that can be asked for.
func ParseIsolation(name string) (Isolation, error) {
	if i := Isolation(name); i == Auto || i == Copy || i == Off {
		return i, nil
	}
	return "", fault.New(fault.InvalidInput, "%q is not an isolation", name).Then("use auto, copy or off")
}

// A Report says what really confined a command.
type Report struct {
	Isolation Isolation `json:"isolation"`
	// Enforced is whether the kernel blocked writes outside the view.
	Enforced bool   `json:"writes_blocked"`
	Why      string `json:"isolation_reason"`
	// Caveat is the way, if there is one, in which the view can surprise ordinary work.
	Caveat  Caveat         `json:"-"`
	Network network.Report `json:"network,omitzero"`
	Limits  Limits         `json:"limits,omitzero"`
}

func reportOf(l Layout, c jail.Confinement, granted jail.Granted, homeLayer bool) Report {
	r := Report{Isolation: l.Isolation, Enforced: c.BlocksWrites(), Caveat: caveatOf(l, c, granted, homeLayer)}
	rest := ", and everything else is mounted read-only"
	if homeLayer {
		rest = ", writes to the home folder are thrown away" + rest
	}
	switch {
	case l.Isolation == Overlay:
		r.Why = "the project is an overlay" + rest
	case c.CanMount():
		r.Why = l.Fallback + "; the copy is at the project's own path" + rest
	case c.Seatbelt != "":
		r.Why = l.Fallback + "; a Seatbelt profile, which has just been tested, blocks writes outside the copy"
		return r
	case c.BlocksWrites():
		r.Why = l.Fallback + "; Landlock blocks writes outside the copy, though not changes of mode or time"
	default:
		r.Why = l.Fallback +
			", and there is no Landlock: nothing stops the command from reading or writing outside its copy"
		return r
	}
	if !c.BlocksTruncation() {
		r.Why += ", nor emptying a file"
	}
	if !c.BlocksSockets() {
		r.Why += "; this kernel cannot shut off all of the host's unix sockets"
	}
	return r
}

// A Caveat is a limit of a view, in words for a person or an agent.
type Caveat string

// The caveats. Where the system allows all that a view asks for, it has none.
const (
	NoRenames Caveat = "a folder that existed before the run cannot be renamed in one step, " +
		"so `git mv` and rename() on it fail with \"Invalid cross-device link\"; use `mv`, then `git add -A`"
	ReadOnlyHome Caveat = "the home folder is read-only, and only well-known tools have a private one"
	OtherPath    Caveat = "the project is a copy at another path, and its real path cannot be read; " + ReadOnlyHome
)

func caveatOf(l Layout, c jail.Confinement, granted jail.Granted, homeLayer bool) Caveat {
	switch {
	case !c.BlocksWrites():
		return ""
	case l.Elsewhere:
		return OtherPath
	case l.Isolation == Overlay && !granted.Renames:
		return NoRenames
	case !homeLayer:
		return ReadOnlyHome
	}
	return ""
}
