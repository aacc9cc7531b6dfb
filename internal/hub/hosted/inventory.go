package hosted

import (
	"context"
	"fmt"
	"net/http"
	"runtime/debug"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"drawbridge/internal/backend"
	"drawbridge/internal/hub/oauth"
	"drawbridge/internal/hub/web"
	"drawbridge/internal/sys/version"
)

const instructions = `This hub gives a project databases and file storage. Read the onboarding document first.
If the project has a .cohesivity file, use its tenant; otherwise call create_tenant. Then provision_resource, and claim_tenant to keep the tenant.
Pass confirmed: true only once the person has agreed. Never show, log or commit a key.`

const saveCredentials = " The result is secret: write credentials_file.content unchanged to .cohesivity in the project, with mode 0600, and have git ignore it." +
	" Never replace another tenant's file. If you cannot write it safely, say so."

// scopeOf returns the scope that a token needs for a tool, or "".
func scopeOf(tool string) string {
	switch tool {
	case backend.CreateTenant:
		return oauth.ScopeCreate
	case backend.ClaimTenant:
		return oauth.ScopeClaim
	case backend.TenantStatus:
		return oauth.ScopeRead
	case backend.Provision:
		return oauth.ScopeProvision
	case backend.GiveFeedback:
		return oauth.ScopeFeedback
	}
	return ""
}

func (c caller) may(tool string) bool {
	return c.grant == nil || scopeOf(tool) == "" || c.grant.Allows(scopeOf(tool))
}

// access is all that a caller's tool list depends on.
type access struct {
	account bool
	tools   uint // a bit for each
}

func (e *endpoint) server(from caller) *mcp.Server {
	key := access{account: from.account() != ""}
	for i, tool := range backend.Tools() {
		if from.may(tool.Name) {
			key.tools |= 1 << i
		}
	}
	if server, ok := e.servers.Load(key); ok {
		return server.(*mcp.Server)
	}
	server := mcp.NewServer(&mcp.Implementation{Name: "drawbridge-hub", Title: "Drawbridge hub", Version: version.Number}, &mcp.ServerOptions{
		Instructions: instructions,
		// The SDK answers for prompts and resources, with empty lists, so they must be declared.
		Capabilities: &mcp.ServerCapabilities{Tools: &mcp.ToolCapabilities{}, Prompts: &mcp.PromptCapabilities{}, Resources: &mcp.ResourceCapabilities{}},
		// The list depends on the token, so no shared cache may keep it.
		SetCacheable: func(_ context.Context, _ mcp.Request, c *mcp.Cacheable) { c.CacheScope = "private" },
	})
	server.AddReceivingMiddleware(survivePanics, e.explainScopes)
	for _, tool := range backend.Tools() {
		if from.may(tool.Name) {
			tool = adapt(tool, key.account)
			server.AddTool(define(tool), e.handler(tool))
		}
	}
	e.servers.Store(key, server)
	return server
}

// adapt adds what only a hub's tools take and return.
func adapt(tool backend.Tool, account bool) backend.Tool {
	switch {
	case tool.Name == backend.Documentation:
		return tool
	case tool.Name == backend.CreateTenant:
		tool.Output = slices.Concat(tool.Output, []backend.Field{
			{Name: "credentials_file", Required: true, Schema: string(backend.Schema([]backend.Field{
				{Name: "filename", Schema: `{"type":"string"}`, Required: true},
				{Name: "content", Schema: `{"type":"string"}`, Required: true},
			}))},
			{Name: "credentials_download_url", Schema: `{"type":"string"}`},
		})
		if account {
			tool.Description += " Your account owns it." + saveCredentials
			return tool.With(backend.IdempotencyKey)
		}
		tool.Description += " It expires unless it is claimed." + saveCredentials
		return tool.With(backend.SecretIdempotencyKey)
	case account:
		return tool.With(backend.TenantID)
	}
	return tool.With(backend.TenantID, backend.ManagementKey)
}

func define(tool backend.Tool) *mcp.Tool {
	definition := &mcp.Tool{
		Name: tool.Name, Title: tool.Title, Description: tool.Description,
		InputSchema: backend.Schema(tool.Input),
		Annotations: &mcp.ToolAnnotations{
			ReadOnlyHint: tool.ReadOnly, IdempotentHint: tool.Idempotent,
			DestructiveHint: new(false),
			OpenWorldHint:   new(tool.Name == backend.GiveFeedback), // people read it
		},
	}
	if tool.Output != nil {
		definition.OutputSchema = backend.Schema(tool.Output)
	}
	if tool.NeedsConfirmation() {
		definition.Meta = mcp.Meta{backend.InteractionMarker: true}
	}
	return definition
}

// explainScopes says why a tool is missing, where the SDK would call it unknown.
func (e *endpoint) explainScopes(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
		if call, ok := req.(*mcp.CallToolRequest); ok && call.Params != nil && !callerOf(ctx).may(call.Params.Name) {
			failure := backend.Fail(backend.CallFailed, "%s needs the scope %s; sign in again and grant it",
				call.Params.Name, scopeOf(call.Params.Name))
			failure.HTTPStatus = http.StatusForbidden
			from := callerOf(ctx)
			from.answer.challenge.Store(new(e.oauth.ScopeChallenge(*from.grant, scopeOf(call.Params.Name))))
			return failed(failure), nil
		}
		return next(ctx, method, req)
	}
}

// survivePanics is needed because the SDK runs handlers outside the goroutine
// that net/http guards.
func survivePanics(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, req mcp.Request) (result mcp.Result, err error) {
		defer func() {
			if cause := recover(); cause != nil {
				result, err = nil, web.Explain(ctx, fmt.Errorf("panic in %s: %v\n%s", method, cause, debug.Stack()))
			}
		}()
		return next(ctx, method, req)
	}
}
