package backend

import (
	"encoding/json"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"drawbridge/internal/text/plainjson"
)

// The members of an API answer that a tool passes on.
const (
	statusMembers    = "account resources bucket_usage account_bucket_usage notifications"
	provisionMembers = `success resource resource_name status created base_url endpoint edge_url
		deployment_url deploy_endpoint compute_limits region primary_region database_primary_region
		quota_profile already_provisioned login_url callback_urls events_table events_endpoint
		dimensions metric project_name vercel_url custom_domain custom_domain_status vanity docs_url
		address canonical_address vanity_address retention_days max_message_bytes max_recipients
		storage_limit_bytes postgres sessions_url tools_url session_limits admission message
		next_steps results resources`
)

const (
	redacted = "[redacted]"
	maxDepth = 32
)

// StatusResult makes tenant_status's result from the API's answer.
func StatusResult(tenantID string, answer []byte) (json.RawMessage, error) {
	status, err := filter(answer, statusMembers)
	if err != nil {
		return nil, err
	}
	return scanned(struct {
		TenantID string          `json:"tenant_id"`
		Status   json.RawMessage `json:"status"`
	}{tenantID, status})
}

// ProvisionResult makes provision_resource's result from the API's answer.
func ProvisionResult(args Arguments, answer []byte) (json.RawMessage, error) {
	var out struct {
		Resource  string          `json:"resource,omitempty"`
		Resources []string        `json:"resources,omitempty"`
		Result    json.RawMessage `json:"result"`
	}
	var err error
	if out.Result, err = filter(answer, provisionMembers); err != nil {
		return nil, err
	}
	if args.Bulk {
		out.Resources = args.Resources
	} else {
		out.Resource = args.Resources[0]
	}
	return scanned(out)
}

// ClaimResult makes claim_tenant's result from the API's answer. A person will
// sign in at the link, so it must be a claim page of the hub itself.
func ClaimResult(hubURL, tenantID string, answer []byte) (json.RawMessage, error) {
	var out struct {
		TenantID    string `json:"tenant_id"`
		ApprovalURL string `json:"approval_url"`
	}
	err := json.Unmarshal(answer, &out)
	token, own := strings.CutPrefix(out.ApprovalURL, strings.TrimSuffix(hubURL, "/")+"/c/")
	if err != nil || !own || token == "" || !only(token, lower+upper+digits+"_-") {
		return nil, Fail(InvalidResponse,
			"the hub's approval link is not one of its own claim pages; tell whoever runs the hub")
	}
	out.TenantID = tenantID
	return scanned(out)
}

func filter(answer []byte, allowed string) (json.RawMessage, error) {
	var members map[string]json.RawMessage
	if json.Unmarshal(answer, &members) != nil || members == nil {
		return nil, Fail(OperationFailed, "the hub's answer is not a JSON object; try again later")
	}
	list := strings.Fields(allowed)
	maps.DeleteFunc(members, func(name string, _ json.RawMessage) bool { return !slices.Contains(list, name) })
	return scrubMembers(members, 0)
}

func scrubMembers(members map[string]json.RawMessage, depth int) (_ json.RawMessage, err error) {
	for name, value := range members {
		if namesSecret(name) || Scrub(name) != name {
			delete(members, name)
		} else if members[name], err = scrubValue(value, depth+1); err != nil {
			return nil, err
		}
	}
	return plainjson.Compact(members)
}

func scrubValue(value json.RawMessage, depth int) (_ json.RawMessage, err error) {
	if depth > maxDepth {
		return nil, Fail(OperationFailed, "the hub's answer is nested more than %d deep; tell whoever runs the hub",
			maxDepth)
	}
	switch value[0] {
	case '"':
		var s string
		if err := json.Unmarshal(value, &s); err != nil {
			return nil, err
		}
		return plainjson.Compact(Scrub(s))
	case '{':
		var members map[string]json.RawMessage
		if err := json.Unmarshal(value, &members); err != nil {
			return nil, err
		}
		return scrubMembers(members, depth)
	case '[':
		var items []json.RawMessage
		if err := json.Unmarshal(value, &items); err != nil {
			return nil, err
		}
		for i := range items {
			if items[i], err = scrubValue(items[i], depth+1); err != nil {
				return nil, err
			}
		}
		return plainjson.Compact(items)
	}
	return value, nil
}

// namesSecret ignores case and separators. It goes by a name's end, so that a
// count such as tokens_used stays.
func namesSecret(name string) bool {
	name = strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, name)
	switch name {
	case "details", "metadata", "raw", "logs", "code", "value", "env", "auth", "headers":
		return true
	}
	for _, part := range []string{"secret", "password", "passwd", "credential", "authorization", "authheader", "cookie", "connectionstring"} {
		if strings.Contains(name, part) {
			return true
		}
	}
	return slices.ContainsFunc([]string{"key", "keys", "token", "tokens", "jwt", "dsn", "databaseurl", "connectionuri", "connectionurl"},
		func(end string) bool { return strings.HasSuffix(name, end) })
}

const ownKeys = `(?i:coh_(?:man|app)_|mcp_(?:at|rt|ac)_)[\w-]+`

type replacement struct {
	pattern *regexp.Regexp
	with    string
}

var replacements = sync.OnceValue(func() []replacement {
	return []replacement{
		{regexp.MustCompile(`(?s)-----BEGIN [A-Z ]*PRIVATE KEY-----.*?(?:-----END [A-Z ]*PRIVATE KEY-----|$)`), redacted},
		{regexp.MustCompile(`(?i)\bbearer\s+[\w.~+/=-]{8,}`), redacted},
		{regexp.MustCompile(ownKeys + `|\b(?:whsec_|sk-|gh[pousr]_|github_pat_|xox[a-z]-)[\w+/=-]{8,}`), redacted},
		{regexp.MustCompile(`(?i)([?&][\w-]*(?:key|token|secret|password|signature|sig|code|auth)=)[^&#\s"']+`), "${1}" + redacted},
		{regexp.MustCompile(`(://)[^/\s]+@`), "${1}" + redacted + "@"},
	}
})

// Scrub replaces keys, tokens and the secret parts of URLs in s.
func Scrub(s string) string {
	for _, r := range replacements() {
		s = r.pattern.ReplaceAllString(s, r.with)
	}
	return s
}

var leak = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(ownKeys + `|(?i:\bbearer\s+)[\w.~+/=-]{8,}`)
})

var percentEscape = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`%[[:xdigit:]]{2}`) })

// leaks also sees through percent-encoding, which Scrub does not.
func leaks(s string) bool {
	return leak().MatchString(percentEscape().ReplaceAllStringFunc(s, func(escape string) string {
		plain, _ := url.PathUnescape(escape) // the pattern admits only valid escapes
		return plain
	}))
}

// scanned is the last line of defence: it fails the call if a key is left.
func scanned(result any) (json.RawMessage, error) {
	data, err := plainjson.Compact(result)
	if err != nil {
		return nil, err
	}
	if leaks(string(data)) {
		return nil, Fail(CallFailed, withheld)
	}
	return data, nil
}
