package network

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
)

// A Rule allows a host, or all that are below a domain. Without a port, it allows those of the web.
type Rule struct {
	Endpoint
	Subdomains bool
}

// ParseRule reads a rule such as docs.example.com, *.example.org or localhost:5432.
func ParseRule(text string) (Rule, error) {
	rest, subdomains := strings.CutPrefix(strings.TrimSpace(text), "*.")
	at, err := ParseEndpoint(rest, 0)
	switch {
	case strings.Contains(rest, "/"):
		err = errors.New("has a slash, and a rule takes no scheme, path or range")
	case strings.ContainsFunc(rest, func(r rune) bool { return r > unicode.MaxASCII }):
		err = errors.New("is not ASCII, and an international name is written in its xn-- form")
	case err != nil:
	case subdomains && !at.Host.IsName():
		err = errors.New("has a wildcard, which only a domain can have")
	case at == Endpoint{Host: Localhost}:
		err = errors.New("needs a port")
	}
	if err != nil {
		const examples = "write docs.example.com, *.example.org or localhost:5432"
		return Rule{}, fmt.Errorf("%.80q %w; %s", text, err, examples)
	}
	return Rule{at, subdomains}, nil
}

// RuleFor returns the rule that a person would write to allow an endpoint.
func RuleFor(at Endpoint) Rule {
	if at.Host != Localhost && (at.Port == HTTP || at.Port == HTTPS) {
		at.Port = 0
	}
	return Rule{Endpoint: at}
}

// Ports lists the ports that the rule allows.
func (r Rule) Ports() []uint16 {
	if r.Port == 0 {
		return []uint16{HTTP, HTTPS}
	}
	return []uint16{r.Port}
}

// Covers reports whether the rule allows an endpoint or, if that has no port, any of its host's.
func (r Rule) Covers(at Endpoint) bool {
	if at.Port != 0 && !slices.Contains(r.Ports(), at.Port) {
		return false
	}
	if r.Subdomains {
		return strings.HasSuffix(string(at.Host), "."+string(r.Host))
	}
	return at.Host == r.Host
}

func (r Rule) String() string {
	if r.Subdomains {
		return "*." + r.Endpoint.String()
	}
	return r.Endpoint.String()
}

func (r Rule) MarshalText() ([]byte, error) { return []byte(r.String()), nil }

func (r *Rule) UnmarshalText(text []byte) (err error) {
	*r, err = ParseRule(string(text))
	return err
}

// A Mode says how much of the network a command has.
type Mode string

// The modes.
const (
	Open    Mode = "open"
	Guarded Mode = "guarded"
	Offline Mode = "offline"
)

// IsGuarded is true of the offline mode too.
func (m Mode) IsGuarded() bool { return m == Guarded || m == Offline }

// A Guard is what has been asked of the guard for a view. The zero value asks for nothing.
type Guard struct {
	Mode Mode `json:"mode"`
	// Allow holds the rules that the person gave as flags.
	Allow []Rule `json:"allow,omitempty"`
}

// After returns what holds if g is asked for where earlier held. The guard is never
// lifted, and only a rule, which none but the person can give, ends the offline mode.
func (g Guard) After(earlier Guard) Guard {
	if g.Mode == Offline || earlier.Mode == Offline && len(g.Allow) == 0 {
		return Guard{Mode: Offline}
	}
	both := Guard{Mode: cmp.Or(g.Mode, earlier.Mode), Allow: slices.Clone(earlier.Allow)}
	for _, rule := range g.Allow {
		if !slices.Contains(both.Allow, rule) {
			both.Allow = append(both.Allow, rule)
		}
	}
	return both
}

// GuardIf returns the guard that a switch asks for.
func GuardIf(on bool) Guard {
	if on {
		return Guard{Mode: Guarded}
	}
	return Guard{}
}
