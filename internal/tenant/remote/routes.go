package remote

import (
	"context"
	"encoding/json"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"unicode/utf8"

	"drawbridge/internal/backend"
)

// api takes an answer that has none of the expected members for nonsense.
func (c Client) api(ctx context.Context, method, route string, body any, expected ...string) ([]byte, error) {
	answer, err := c.send(ctx, method, "/api/"+route, "application/json", body)
	if err != nil {
		return nil, err
	}
	var members map[string]json.RawMessage
	if json.Unmarshal(answer, &members) != nil ||
		!slices.ContainsFunc(expected, func(name string) bool { return members[name] != nil }) {
		return nil, c.nonsense()
	}
	return answer, nil
}

// Status asks for the tenant's state.
func (c Client) Status(ctx context.Context) ([]byte, error) {
	return c.api(ctx, http.MethodGet, "status", nil, "account")
}

// Claim asks for an approval link.
func (c Client) Claim(ctx context.Context) ([]byte, error) {
	return c.api(ctx, http.MethodPost, "claim/url", nil, "approval_url")
}

// Provision asks for the resources in args.
func (c Client) Provision(ctx context.Context, args backend.Arguments) ([]byte, error) {
	if !args.Bulk {
		var body any
		if configuration := args.Configurations[args.Resources[0]]; configuration != nil {
			body = configuration
		}
		return c.api(ctx, http.MethodPost, "resources/"+url.PathEscape(args.Resources[0]),
			body, "success", "status", "resource")
	}
	body := map[string]json.RawMessage{}
	maps.Copy(body, args.Configurations)
	body["resources"], _ = json.Marshal(args.Resources) // strings cannot fail
	return c.api(ctx, http.MethodPost, "resources", body, "results", "resources")
}

// Connection returns a resource's native connection string, which is a secret.
func (c Client) Connection(ctx context.Context, resource string) (string, error) {
	answer, err := c.api(ctx, http.MethodGet, "resources/"+url.PathEscape(resource)+"/connection",
		nil, "connection_string")
	if err != nil {
		return "", err
	}
	var out struct {
		ConnectionString string `json:"connection_string"`
	}
	if json.Unmarshal(answer, &out) != nil || !strings.Contains(out.ConnectionString, "://") {
		return "", c.nonsense()
	}
	return out.ConnectionString, nil
}

// Feedback sends text once. Every failure is the same, so that none echoes it.
func (c Client) Feedback(ctx context.Context, text string) error {
	answer, err := c.api(ctx, http.MethodPost, "feedback/service", map[string]string{"feedback": text}, "success")
	var out struct {
		Success bool `json:"success"`
	}
	if err != nil || json.Unmarshal(answer, &out) != nil || !out.Success {
		return backend.FeedbackNotSent()
	}
	return nil
}

// Page reads the public page that [backend.Tool.Parse] chose. It sends no key.
func (c Client) Page(ctx context.Context, args backend.Arguments) (string, error) {
	c.Bearer = ""
	page, err := c.send(ctx, http.MethodGet, args.Page, "text/markdown, text/plain", nil)
	if err == nil && (len(page) == 0 || !utf8.Valid(page)) {
		return "", c.nonsense()
	}
	return string(page), err
}
