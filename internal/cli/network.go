package cli

import (
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"drawbridge/internal/network"
)

// A ruleList is the value of --allow.
type ruleList []network.Rule

// Set takes a list too, since no host has a comma.
func (l *ruleList) Set(text string) error {
	for part := range strings.SplitSeq(text, ",") {
		rule, err := network.ParseRule(part)
		if err != nil {
			return err
		}
		*l = append(*l, rule)
	}
	return nil
}

func (l *ruleList) String() string {
	var texts []string
	for _, rule := range *l {
		texts = append(texts, rule.String())
	}
	return strings.Join(texts, ", ")
}

func (*ruleList) Type() string { return "host" }

// guardFlags are the flags of a command that can run something under the guard.
type guardFlags struct {
	on, offline bool
	allow       ruleList
}

func (f *guardFlags) add(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&f.on, "guard", false,
		"block every host but the agent's model and your package registries, and hide your keys")
	cmd.Flags().Var(&f.allow, "allow", "turn the guard on, and also allow `HOST[:PORT]` or *.DOMAIN (repeatable)")
	cmd.Flags().BoolVar(&f.offline, "offline", false, "turn the guard on, and allow no host at all")
}

func (f *guardFlags) guard() (network.Guard, error) {
	switch {
	case f.offline && len(f.allow) > 0:
		return network.Guard{}, usagef("--offline allows nothing; give it or --allow, not both")
	case f.offline:
		return network.Guard{Mode: network.Offline}, nil
	case len(f.allow) > 0:
		return network.Guard{Mode: network.Guarded, Allow: f.allow}, nil
	}
	return network.GuardIf(f.on), nil
}

// maxNews is how many ports, and how many denials, are told of while a command runs. The result has the rest.
const maxNews = 5

// A herald tells the person, once each, of the ports that a view publishes and the hosts that it is denied.
type herald struct {
	ports  []uint16
	denied []string
	// overCommand is true while a command may have the terminal in raw mode.
	overCommand bool
}

func (h *herald) tell(r network.Report) {
	for _, p := range r.Previews() {
		if !slices.Contains(h.ports, p.HostPort) && len(h.ports) < maxNews {
			h.ports = append(h.ports, p.HostPort)
			h.say("drawbridge: port %d of the view is at %s", p.Port, p.URL)
		}
	}
	for _, c := range r.Denied() {
		if !slices.Contains(h.denied, c.Explain()) && len(h.denied) < maxNews {
			h.denied = append(h.denied, c.Explain())
			h.say("drawbridge: %s", c.Explain())
		}
	}
}

func (h *herald) say(format string, args ...any) {
	if !h.overCommand || !isTerminal(os.Stderr) {
		say(format, args...)
		return
	}
	_, _ = os.Stderr.WriteString("\r") // a terminal that fails has gone away
	say(format, args...)
	_, _ = os.Stderr.WriteString("\r")
}
