package backend

import (
	"net/url"
	"slices"
	"strings"

	"drawbridge/internal/sys/blob"
)

// The settings that say which tenant a dotenv file is for, and that hold its key.
const (
	TenantSetting = "DRAWBRIDGE_TENANT_ID"
	KeySetting    = "DRAWBRIDGE_APPLICATION_KEY"
)

// RolePrefix begins the name of each tenant's PostgreSQL role and database.
const RolePrefix = "drawbridge_t_"

// PostgresRole names those. Every role can list them, so it does not give away the tenant's ID.
func PostgresRole(tenant string) string { return RolePrefix + blob.Hash([]byte(tenant))[:24] }

// BranchDatabase is the name of the user and the database by which a view reaches its branch.
const BranchDatabase = "branch"

// A StandIn is what a guarded view has in the place of a tenant's settings. It
// leads to the view's branch, and is of no use outside the view.
type StandIn struct {
	Tenant string `json:"tenant"`
	Hub    string `json:"hub"` // the real URL
	// Edge and Postgres are the addresses in the view, and Pass is the key and the password there.
	Edge     string `json:"edge"`
	Postgres string `json:"postgres"`
	Pass     string `json:"pass"`
	// File gets these Lines, if the project has no file with the tenant's settings.
	File  string   `json:"file,omitempty"`
	Lines []string `json:"lines,omitempty"`
}

// HubURL is the hub's in the view.
func (s *StandIn) HubURL() string { return "http://" + s.Edge }

// Connection is the branch's native connection string, with a client's own options.
func (s *StandIn) Connection(options url.Values) string {
	query := url.Values{"sslmode": {"disable"}}
	replaced := []string{"host", "port", "user", "password", "dbname", "channel_binding"}
	for name, values := range options {
		if !strings.HasPrefix(name, "ssl") && !slices.Contains(replaced, name) {
			query[name] = values
		}
	}
	return "postgres://" + BranchDatabase + ":" + s.Pass + "@" +
		s.Postgres + "/" + BranchDatabase + "?" + query.Encode()
}

// For returns what stands in for a setting's value, or "" if that is not one of the tenant's.
func (s *StandIn) For(name, value string) string {
	if name == KeySetting || isApplicationKey(value) {
		return s.Pass
	}
	u, err := url.Parse(value)
	switch {
	case err != nil:
	case strings.HasPrefix(u.Scheme, "postgres") && u.User.Username() == PostgresRole(s.Tenant):
		return u.Scheme + strings.TrimPrefix(s.Connection(u.Query()), "postgres")
	case u.Scheme+"://"+u.Host != s.Hub || u.User != nil || u.Fragment != "":
	case u.RawQuery == "":
		return s.HubURL() + u.EscapedPath()
	case isApplicationKey(strings.TrimPrefix(u.RawQuery, "key=")):
		return s.HubURL() + u.EscapedPath() + "?key=" + s.Pass
	}
	return ""
}

func isApplicationKey(value string) bool {
	random, ok := strings.CutPrefix(value, "coh_app_")
	return ok && only(random, lower+digits)
}
