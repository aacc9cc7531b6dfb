package offering

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"
)

// A Configurable offering takes settings when it is provisioned, or has more to say then.
type Configurable interface {
	// Configure checks what was asked for, which may be empty, and changes nothing. If the
	// resource is provisioned already, it has its Config. It has no Secret.
	Configure(res Resource, asked json.RawMessage) (Setup, error)
}

// A Setup is what the hub keeps of a configuration, and what it answers. The names are Cohesivity's.
type Setup struct {
	Config  string `json:"-"`
	Message string `json:"message,omitempty"`

	Dimensions      int            `json:"dimensions,omitempty"`
	Metric          string         `json:"metric,omitempty"`
	LoginURL        string         `json:"login_url,omitempty"`
	CallbackURLs    []string       `json:"callback_urls,omitempty"`
	EventsEndpoint  string         `json:"events_endpoint,omitempty"`
	Address         string         `json:"address,omitempty"`
	RetentionDays   int            `json:"retention_days,omitempty"`
	MaxMessageBytes int            `json:"max_message_bytes,omitempty"`
	MaxRecipients   int            `json:"max_recipients,omitempty"`
	StorageLimit    int64          `json:"storage_limit_bytes,omitempty"`
	DeploymentURL   string         `json:"deployment_url,omitempty"`
	DeployEndpoint  string         `json:"deploy_endpoint,omitempty"`
	SessionsURL     string         `json:"sessions_url,omitempty"`
	ToolsURL        string         `json:"tools_url,omitempty"`
	SessionLimits   map[string]int `json:"session_limits,omitempty"`
}

// Configure has an offering check a configuration. One that is not [Configurable] takes no settings.
func Configure(o Offering, res Resource, asked json.RawMessage) (Setup, error) {
	if configurable, ok := o.(Configurable); ok {
		return configurable.Configure(res, asked)
	}
	return Setup{}, Decode(o, asked, new(struct{}))
}

// ConfigOf reads the JSON that an offering gave as [Setup.Config]. Before there is any, it returns the zero T.
func ConfigOf[T any](res Resource) (config T) {
	_ = json.Unmarshal([]byte(res.Config), &config) // Configure wrote it, or it is empty
	return config
}

// Decode reads a configuration that may have only the known settings. An empty one leaves into as it is.
func Decode(o Offering, asked json.RawMessage, into any, known ...string) error {
	if len(asked) == 0 {
		return nil
	}
	var settings map[string]json.RawMessage
	if json.Unmarshal(asked, &settings) != nil {
		return Invalid("the configuration of %s is not a JSON object; leave it out", o.Name())
	}
	for name := range settings {
		if len(known) == 0 {
			return Invalid("%s has no setting %.64q; leave it out", o.Name(), name)
		} else if !slices.Contains(known, name) {
			return Invalid("%s has no setting %.64q; it has %s", o.Name(), name, strings.Join(known, ", "))
		}
	}
	err := json.Unmarshal(asked, into)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return Invalid("%s of %s cannot be a JSON %s; see its page", wrong.Field, o.Name(), wrong.Value)
	}
	return err
}

// IgnoreRegion takes the setting by which clients written for Cohesivity choose a location.
func IgnoreRegion(o Offering, asked json.RawMessage, setting string) (setup Setup, err error) {
	var given map[string]any
	err = Decode(o, asked, &given, setting)
	if len(given) > 0 {
		setup.Message = "this hub has one location, so " + setting + " had no effect"
	}
	return setup, err
}
