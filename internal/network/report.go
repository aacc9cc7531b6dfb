package network

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"drawbridge/internal/text/human"
)

// A Report says what network one or more turns had, and what they did with it.
// It holds hosts and counts, and never a path, a query or a header.
type Report struct {
	Mode     Mode      `json:"mode"`
	Contacts []Contact `json:"contacts"`
	Ports    []Port    `json:"ports"`
	// SignInInside is true if an agent's sign-in could not be kept out of the view.
	SignInInside bool `json:"sign_in_inside,omitempty"`
}

func (r Report) MarshalJSON() ([]byte, error) {
	type plain Report
	r.Contacts = append([]Contact{}, r.Contacts...)
	r.Ports = append([]Port{}, r.Ports...)
	return json.Marshal(plain(r))
}

// A Contact sums up the connections to one endpoint, or the attempts that were denied
// for one reason. A denied look-up of a name has no port.
type Contact struct {
	Endpoint
	Allowed     bool   `json:"allowed"`
	Connections int64  `json:"connections"`
	BytesOut    int64  `json:"bytes_out"`
	BytesIn     int64  `json:"bytes_in"`
	Denial      Denial `json:"denial,omitempty"`
	// Remedy is the rule that would have allowed it, if one would.
	Remedy string `json:"allow_with,omitempty"`
}

// What stands in the place of a contact's host.
const (
	OtherHosts Host = "(other hosts)"
	Malformed  Host = "(not a host)"
)

// A Denial is why the guard refused something.
type Denial string

// The denials.
const (
	NotAllowed   Denial = "not_allowed"
	IsOffline    Denial = "offline"
	Inward       Denial = "private_address"
	OtherName    Denial = "other_name"
	Upload       Denial = "upload"
	NotModelCall Denial = "not_a_model_call"
	NotTCP       Denial = "not_tcp"
)

// Words puts a denial to a person.
func (d Denial) Words() string {
	return map[Denial]string{
		NotAllowed:   "no rule allows it",
		IsOffline:    "the view is offline",
		Inward:       "the name leads to a private or local address",
		OtherName:    "the connection did not name this host inside",
		Upload:       "a registry is for downloads only",
		NotModelCall: "the model's host takes only model calls, through the guard",
		NotTCP:       "only TCP passes",
	}[d]
}

// Brief is as in "reached a.test:443".
func (c Contact) Brief() string {
	if c.Allowed {
		return fmt.Sprint("reached ", c.Endpoint)
	}
	return fmt.Sprint("denied ", c.Endpoint)
}

// Summary says what came of a contact.
func (c Contact) Summary() string {
	if !c.Allowed {
		return c.Denial.Words() + " (" + human.Count(int(c.Connections), "attempt") + ")"
	}
	connections := human.Count(int(c.Connections), "connection")
	return fmt.Sprintf("%s, %s sent, %s received", connections, human.Size(c.BytesOut), human.Size(c.BytesIn))
}

// A Port is one that a view listened on, and where that was published.
type Port struct {
	Port     uint16 `json:"port"`
	HostPort uint16 `json:"host_port"`
	URL      string `json:"url"`
	Closed   bool   `json:"closed,omitempty"`
}

// MaxContacts is how many allowed contacts a report lists, and how many denied ones.
// Counting them apart keeps a flood of denials from hiding where data really went.
const MaxContacts = 50

// Add counts a contact in. Past the limit, it is counted among [OtherHosts].
func (r *Report) Add(c Contact) {
	listed := 0
	for i := range r.Contacts {
		old := &r.Contacts[i]
		if old.Endpoint == c.Endpoint && old.Denial == c.Denial {
			old.Connections += c.Connections
			old.BytesOut += c.BytesOut
			old.BytesIn += c.BytesIn
			return
		}
		if old.Allowed == c.Allowed {
			listed++
		}
	}
	if listed < MaxContacts || c.Host == OtherHosts {
		r.Contacts = append(r.Contacts, c)
		return
	}
	c.Endpoint = Endpoint{Host: OtherHosts}
	c.Remedy = ""
	r.Add(c)
}

// Then returns the report of these turns and a later one together. Its mode is the
// loosest of them, and its ports are the last that there were.
func (r Report) Then(later Report) Report {
	loosest := []Mode{Open, Guarded, Offline, ""}
	both := Report{
		Mode:     loosest[min(slices.Index(loosest, r.Mode), slices.Index(loosest, cmp.Or(later.Mode, Open)))],
		Contacts: slices.Clone(r.Contacts), Ports: r.Ports, SignInInside: r.SignInInside || later.SignInInside,
	}
	if len(later.Ports) > 0 {
		both.Ports = later.Ports
	}
	for _, c := range later.Contacts {
		both.Add(c)
	}
	return both
}

// Denied lists the contacts that the guard refused.
func (r Report) Denied() []Contact {
	return slices.DeleteFunc(slices.Clone(r.Contacts), func(c Contact) bool { return c.Allowed })
}

// Previews lists the ports that are published now.
func (r Report) Previews() []Port {
	return slices.DeleteFunc(slices.Clone(r.Ports), func(p Port) bool { return p.Closed })
}

// Headline says in a sentence what the network was.
func (r Report) Headline() string {
	switch {
	case r.Mode == Open && len(r.Contacts) > 0:
		return "The network was open for part of this work, and only the guarded turns' contacts are known."
	case r.Mode == Open:
		return "The network was open, so anything may have been sent anywhere."
	case len(r.Contacts) == 0:
		return "The network was " + string(r.Mode) + ", and no host was contacted."
	}
	return "The network was " + string(r.Mode) + "."
}

// SignInCaveat goes with [Report.SignInInside].
const SignInCaveat = "The agent had no API key for the guard to keep outside, " +
	"so its sign-in went into the view, and its provider's hosts were reachable directly."

// Explain says that a contact was denied, and how to allow it.
func (c Contact) Explain() string {
	text := fmt.Sprintf("the guard denied %s: %s", c.Endpoint, c.Denial.Words())
	if c.Remedy == "" {
		return text
	}
	return fmt.Sprintf("%s; to allow it, run `drawbridge guard allow %s`", text, c.Remedy)
}
