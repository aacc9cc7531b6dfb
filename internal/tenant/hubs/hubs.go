// Package hubs decides which hub a call may go to. Only the user names a hub: a
// project's file, which anyone may have written, can at most pick one of theirs.
package hubs

import (
	"cmp"
	"context"
	"net/url"
	"os"
	"strconv"
	"strings"

	"drawbridge/internal/backend/credentials"
	"drawbridge/internal/fault"
	"drawbridge/internal/home"
	"drawbridge/internal/hub"
	"drawbridge/internal/sys/loopback"
)

// Env names the variable that chooses a hub, ahead of the user's config.toml.
const Env = "DRAWBRIDGE_HUB_URL"

// Configured returns the hub that the user has chosen, or "" for the embedded one.
func Configured(h *home.Home) (string, error) {
	if address, err := fromEnvironment(); address != "" || err != nil {
		return address, err
	}
	return fromConfig(h)
}

// Chosen returns the hub for a new tenant, a sign-in or the documentation. If
// that is the embedded one, it is running.
func Chosen(ctx context.Context, h *home.Home) (string, error) {
	if address, err := Configured(h); address != "" || err != nil {
		return address, err
	}
	return embedded(ctx, h)
}

// For returns the hub that may have the keys of a file whose hub_url is named.
// If that is the embedded one, it is running, and has shown that the port is its
// own; so ask again before each call.
func For(ctx context.Context, h *home.Home, named string) (string, error) {
	if named == "" {
		return credentials.Service, nil
	}
	address, err := origin(named, "hub_url in .cohesivity")
	if err != nil {
		return "", err
	}
	inEnvironment, envErr := fromEnvironment()
	inConfig, configErr := fromConfig(h)
	if address == inEnvironment || address == inConfig || address == credentials.Service {
		return address, nil
	}
	last, err := hub.LastURL(dataFolder(h))
	if err == nil && last == address {
		var running string
		if running, err = embedded(ctx, h); running == address {
			return address, nil
		}
	}
	if err := cmp.Or(err, envErr, configErr); err != nil {
		return "", err
	}
	return "", fault.New(fault.AccessDenied,
		".cohesivity names the hub %s, which is not one that you have chosen, so no key was sent", address).
		Then("if the person trusts that hub, they can set %s, or hub_url in %s, to it", Env, h.ConfigPath())
}

func fromEnvironment() (string, error) { return origin(os.Getenv(Env), Env) }

func fromConfig(h *home.Home) (string, error) {
	c, err := h.Config()
	if err != nil {
		return "", err
	}
	return origin(c.HubURL, "hub_url in "+h.ConfigPath())
}

// origin gives an address its one spelling. An error never repeats the address,
// which may hold a password.
func origin(address, source string) (string, error) {
	address = strings.TrimSpace(address)
	if address == "" {
		return "", nil
	}
	u, err := url.Parse(address)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || !plainHost(u) ||
		u.User != nil || strings.Trim(u.Path, "/") != "" || u.RawQuery != "" || u.Fragment != "" {
		return "", fault.New(fault.InvalidInput, "%s must be a scheme and a host, with no path or password", source).
			Then("write the like of https://hub.example.com")
	}
	if !loopback.OrHTTPS(u) {
		return "", fault.New(fault.InvalidInput, "%s would send keys unencrypted", source).
			Then("use https; http is only for a hub on this machine")
	}
	usual := map[string]string{"http": ":80", "https": ":443"}[u.Scheme]
	return u.Scheme + "://" + strings.TrimSuffix(strings.TrimSuffix(strings.ToLower(u.Host), ":"), usual), nil
}

func plainHost(u *url.URL) bool {
	_, badPort := strconv.ParseUint(cmp.Or(u.Port(), "1"), 10, 16)
	name := strings.ToLower(u.Hostname())
	return badPort == nil && name != "" && len(name) <= 253 &&
		strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789.-_:") == ""
}
