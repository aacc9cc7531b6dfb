package login

import (
	"net/url"
	"strings"

	"drawbridge/internal/sys/loopback"
)

// A grant is the content of the token file.
type grant struct {
	Version   int    `json:"version"`
	Hub       string `json:"hub_url"`
	Resource  string `json:"resource"`
	Client    string `json:"client_id"`
	Principal string `json:"principal_type"`
	Type      string `json:"token_type"`
	Access    string `json:"access_token"`
	Refresh   string `json:"refresh_token"`
	Expires   int64  `json:"expires_at"` // Unix milliseconds
}

func (g grant) revocable() bool {
	return safeHub(g.Hub) && isClientID(g.Client) && isToken(g.Refresh, "mcp_rt_")
}

// flaw completes a sentence about a grant that cannot be used, or is empty.
func (g grant) flaw() string {
	switch {
	case !g.revocable() || !isToken(g.Access, "mcp_at_") || !strings.EqualFold(g.Type, "Bearer") || g.Expires <= 0:
		return "is incomplete or malformed"
	case g.Principal != "account":
		return "is for a guest, not an account"
	case g.Resource != resource(g.Hub):
		return "is for another resource than " + resource(g.Hub)
	}
	return ""
}

func urlSafe(s string) bool {
	return strings.Trim(s, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-") == ""
}

func isClientID(id string) bool { return id != "" && len(id) <= 200 && urlSafe(id) }

func isToken(token, prefix string) bool {
	random, ok := strings.CutPrefix(token, prefix)
	return ok && len(random) == 43 && urlSafe(random)
}

// safeHub reports whether a token can travel to hubURL unread.
func safeHub(hubURL string) bool {
	u, err := url.Parse(hubURL)
	return err == nil && u.User == nil && !strings.ContainsAny(hubURL, "?#") && loopback.OrHTTPS(u)
}
