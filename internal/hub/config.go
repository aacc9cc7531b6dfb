package hub

import (
	"cmp"
	"log/slog"
	"net"
	"net/netip"
	"net/url"
	"strconv"
	"strings"

	"drawbridge/internal/fault"
	"drawbridge/internal/hub/offering/objects"
	"drawbridge/internal/sys/loopback"
)

// A Config says how a hub runs. Data is all that it needs.
type Config struct {
	Data      string // the data folder, which serves one process at a time
	Listen    string // HOST:PORT; by default loopback, on the port used last time
	PublicURL string // where callers reach the hub; by default where it listens

	StoreURL      string // a PostgreSQL database; by default SQLite, in Data
	Key           string // the hub key; by default generated, and kept in Data
	SingleReplica bool   // with StoreURL: keep tenants' data in Data, and admit no other replica

	PostgresURL, RedisURL string     // admin URLs, each of which enables its offering
	S3                    objects.S3 // with a Bucket, objects go there and not to Data

	TrustedProxies    []netip.Prefix
	NoAnonymous       bool   // only an account can create a tenant
	NoClientDocuments bool   // every OAuth client must register, as on a hub without the internet
	Embedded          bool   // one person's hub: a claim needs no account
	EdgeRate          int    // requests a second to one resource of a tenant; 0 is the default
	MetricsToken      string // if set, /metrics wants it as a bearer token

	Settings Settings // of the offerings in the catalogue

	Log *slog.Logger // nil logs nothing
}

// alone reports whether no other replica can exist, so that data may be on disk.
func (c *Config) alone() bool { return c.StoreURL == "" || c.SingleReplica }

func mistake(format string, args ...any) *fault.Error {
	return fault.New(fault.InvalidInput, format, args...)
}

// settle fills in defaults, and names the first mistake. It never repeats a URL,
// which may hold a password.
func (c *Config) settle() error {
	c.Log = cmp.Or(c.Log, slog.New(slog.DiscardHandler))
	if c.Data == "" {
		return mistake("the hub has no data folder").Then("give --data DIR")
	}
	for _, u := range []struct{ name, value, scheme, alias string }{
		{envStoreURL, c.StoreURL, "postgres", "postgresql"},
		{envPostgresURL, c.PostgresURL, "postgres", "postgresql"},
		{envRedisURL, c.RedisURL, "redis", "rediss"},
	} {
		if parsed, err := url.Parse(u.value); u.value != "" &&
			(err != nil || parsed.Scheme != u.scheme && parsed.Scheme != u.alias) {
			return mistake("%s is not a %s URL", u.name, u.scheme).
				Then("it starts with %s://, and has any symbols in its password percent-encoded", u.scheme)
		}
	}
	if c.PublicURL != "" {
		u, err := url.Parse(c.PublicURL)
		if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" ||
			u.User != nil || strings.Trim(u.Path, "/") != "" || u.RawQuery != "" || u.Fragment != "" {
			return mistake("the public URL must be a scheme and a host, with no path").
				Then("set --public-url or %s to the like of https://hub.example.com", envPublicURL)
		}
		// Browsers send an origin without its default port.
		usual := map[string]string{"http": ":80", "https": ":443"}[u.Scheme]
		c.PublicURL = u.Scheme + "://" + strings.TrimSuffix(strings.ToLower(u.Host), usual)
	}
	return nil
}

// servable names the first mistake that matters only to a hub that listens.
func (c *Config) servable() error {
	host, port, err := net.SplitHostPort(cmp.Or(c.Listen, usualAddress))
	if _, badPort := strconv.ParseUint(port, 10, 16); err != nil || badPort != nil {
		return mistake("cannot listen on %q", c.Listen).Then("give HOST:PORT, such as %s", usualAddress)
	}
	switch {
	case c.Embedded && (!loopback.Host(host) || c.PublicURL != "" || c.StoreURL != ""):
		return mistake("an embedded hub lets anyone claim without an account, so it stays on loopback, with no public URL or shared store").Then("leave out --embedded")
	case c.PublicURL == "" && !loopback.Host(host):
		return mistake("a hub that listens on %s needs to know the URL that callers use", c.Listen).
			Then("set --public-url or %s", envPublicURL)
	case c.PublicURL == "" && !c.alone():
		return mistake("replicas need one public URL, since tokens are bound to it").
			Then("set --public-url or %s", envPublicURL)
	}
	return nil
}
