package remote

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"strings"

	"drawbridge/internal/backend"
	"drawbridge/internal/backend/credentials"
)

// TakesRetryKey reports whether the hub's create_tenant, as listed for this
// client, has an idempotency_key.
func (c Client) TakesRetryKey(ctx context.Context) (bool, error) {
	var list struct {
		Tools []struct {
			Name        string
			InputSchema struct{ Properties map[string]json.RawMessage }
		}
	}
	if err := c.rpc(ctx, "tools/list", struct{}{}, &list); err != nil {
		return false, err
	}
	for _, tool := range list.Tools {
		if tool.Name == backend.CreateTenant {
			return tool.InputSchema.Properties[backend.IdempotencyKey.Name] != nil, nil
		}
	}
	return false, c.fail("does not offer create_tenant to you; run `drawbridge login`, or ask whoever runs it")
}

// Create calls the hub's create_tenant, with retryKey unless that is empty. The
// file that it returns is complete, and names this hub whatever the answer says.
func (c Client) Create(ctx context.Context, retryKey string) (credentials.File, error) {
	c.Secrets = append([]string{retryKey}, c.Secrets...)
	type arguments struct {
		Confirmed bool   `json:"confirmed"`
		RetryKey  string `json:"idempotency_key,omitempty"`
	}
	var result struct {
		IsError           bool
		Content           []struct{ Text string }
		StructuredContent json.RawMessage
	}
	err := c.rpc(ctx, "tools/call", struct {
		Name      string    `json:"name"`
		Arguments arguments `json:"arguments"`
	}{backend.CreateTenant, arguments{true, retryKey}}, &result)
	if err != nil {
		return credentials.File{}, err
	}
	body := []byte(result.StructuredContent)
	if len(result.Content) > 0 && (result.IsError || body == nil) {
		body = []byte(result.Content[0].Text)
	}
	var out struct {
		HTTPStatus int                      `json:"http_status"`
		File       struct{ Content string } `json:"credentials_file"`
	}
	_ = json.Unmarshal(body, &out) // nonsense leaves no file, which is refused below
	if result.IsError {
		f := c.fail("did not create a tenant: %s", cmp.Or(c.message(body), "it gave no reason; try again later"))
		f.HTTPStatus = out.HTTPStatus
		return credentials.File{}, f
	}
	f, err := credentials.Parse([]byte(out.File.Content))
	if err != nil || f.Complete() != nil {
		return credentials.File{}, c.fail("sent no valid credentials; tell whoever runs it")
	}
	f.HubURL = c.URL
	return f, nil
}

// rpc makes one MCP request. A hub keeps no sessions, so none is opened.
func (c Client) rpc(ctx context.Context, method string, params, result any) error {
	answer, err := c.send(ctx, http.MethodPost, "/mcp", "application/json, text/event-stream", struct {
		Version string `json:"jsonrpc"`
		ID      int    `json:"id"`
		Method  string `json:"method"`
		Params  any    `json:"params"`
	}{"2.0", 1, method, params})
	if err != nil {
		return err
	}
	for _, message := range messages(answer) {
		var reply struct{ Result, Error json.RawMessage }
		switch {
		case json.Unmarshal(message, &reply) != nil:
		case reply.Result != nil && json.Unmarshal(reply.Result, result) == nil:
			return nil
		case reply.Error != nil:
			return c.fail("refused the call: %s", cmp.Or(c.message(message), "it gave no reason; try again later"))
		}
	}
	return c.nonsense()
}

// messages splits an answer that is one JSON value, or a stream of events.
func messages(answer []byte) [][]byte {
	if json.Valid(answer) {
		return [][]byte{answer}
	}
	var all [][]byte
	for event := range strings.SplitSeq(strings.ReplaceAll(string(answer), "\r\n", "\n"), "\n\n") {
		var data bytes.Buffer
		for line := range strings.Lines(event) {
			if rest, ok := strings.CutPrefix(line, "data:"); ok {
				data.WriteString(rest)
			}
		}
		all = append(all, data.Bytes())
	}
	return all
}
