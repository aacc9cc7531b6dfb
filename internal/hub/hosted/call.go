package hosted

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"drawbridge/internal/backend"
	"drawbridge/internal/hub/tenancy"
	"drawbridge/internal/hub/web"
)

func (e *endpoint) handler(tool backend.Tool) mcp.ToolHandler {
	return func(ctx context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		result, err := e.call(ctx, tool, req.Params.Arguments)
		if limited, ok := errors.AsType[*tenancy.Limited](err); ok {
			callerOf(ctx).answer.retryAfter.Store(int64(limited.RetryAfter.Seconds()))
		}
		if err != nil {
			return failed(explain(ctx, backend.OperationFailed, err)), nil
		}
		return result, nil
	}
}

func (e *endpoint) call(ctx context.Context, tool backend.Tool, raw json.RawMessage) (*mcp.CallToolResult, error) {
	args, err := tool.Parse(raw)
	if err != nil {
		return nil, err
	}
	var result any
	switch tool.Name {
	case backend.Documentation:
		return e.document(ctx, args.Page)
	case backend.CreateTenant:
		result, err = e.create(ctx, args)
	default:
		result, err = e.manage(ctx, tool.Name, args)
	}
	if err != nil {
		return nil, err
	}
	text, err := json.MarshalIndent(result, "", "  ")
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: string(text)}}, StructuredContent: result}, err
}

func (e *endpoint) document(ctx context.Context, path string) (*mcp.CallToolResult, error) {
	page, err := e.manual.Page(path)
	if err != nil {
		return nil, explain(ctx, backend.CallFailed, err)
	}
	return &mcp.CallToolResult{
		Content:           []mcp.Content{&mcp.TextContent{Text: page}},
		StructuredContent: map[string]string{"url": e.url + path, "contentType": "text/markdown"},
	}, nil
}

// created is the only result that holds keys, and so passes no filter.
type created struct {
	TenantID       string `json:"tenant_id"`
	ExpiresAt      string `json:"expires_at,omitempty"`
	Lifecycle      string `json:"tenant_lifecycle"`
	RuntimeProfile string `json:"runtime_profile"`
	File           struct {
		Name    string `json:"filename"`
		Content string `json:"content"`
	} `json:"credentials_file"`
	DownloadURL string `json:"credentials_download_url,omitempty"`
}

func (e *endpoint) create(ctx context.Context, args backend.Arguments) (created, error) {
	from := callerOf(ctx)
	tenant, err := e.tenants.Create(ctx,
		tenancy.Creation{Address: from.address, AccountID: from.account(), IdempotencyKey: args.IdempotencyKey})
	if err != nil {
		return created{}, err
	}
	out := created{TenantID: tenant.ID, ExpiresAt: tenant.Expiry(), Lifecycle: tenant.Lifecycle, RuntimeProfile: tenancy.RuntimeProfile}
	out.File.Name = ".cohesivity"
	out.File.Content = tenant.File()
	if from.grant == nil {
		return out, nil
	}
	out.DownloadURL = e.url + "/mcp/tenants/" + tenant.ID + "/credentials"
	return out, e.oauth.Created(ctx, *from.grant, tenant.ID)
}

// manage runs the four tools that act on a tenant.
func (e *endpoint) manage(ctx context.Context, tool string, args backend.Arguments) (json.RawMessage, error) {
	tenant, err := e.tenant(ctx, args)
	if err != nil {
		return nil, err
	}
	switch tool {
	case backend.ClaimTenant:
		answer, err := encode(e.tenants.StartClaim(ctx, tenant))
		if err != nil {
			return nil, err
		}
		return backend.ClaimResult(e.url, tenant.ID, answer)
	case backend.TenantStatus:
		answer, err := encode(e.tenants.Status(ctx, tenant))
		if err != nil {
			return nil, err
		}
		return backend.StatusResult(tenant.ID, answer)
	case backend.Provision:
		answer, err := e.provision(ctx, tenant, args)
		if err != nil {
			return nil, err
		}
		return backend.ProvisionResult(args, answer)
	}
	if err := e.tenants.Feedback(ctx, tenant, args.Feedback); err != nil {
		_ = web.Explain(ctx, err) // for the log
		return nil, backend.FeedbackNotSent()
	}
	return json.RawMessage(`{"success":true}`), nil
}

func (e *endpoint) provision(ctx context.Context, tenant tenancy.Tenant, args backend.Arguments) ([]byte, error) {
	if args.Bulk {
		return encode(e.tenants.ProvisionAll(ctx, tenant, args.Resources, args.Configurations))
	}
	name := args.Resources[0]
	return encode(e.tenants.Provision(ctx, tenant, name, args.Configurations[name]))
}

// tenant checks the caller's right to the tenant, on every call. A tenant that
// is another's looks the same as one that does not exist.
func (e *endpoint) tenant(ctx context.Context, args backend.Arguments) (tenant tenancy.Tenant, err error) {
	unavailable := backend.Fail(backend.TenantNotAvailable,
		"this account owns no such tenant; check tenant_id, or have the tenant claimed first")
	if account := callerOf(ctx).account(); account != "" {
		tenant, err = e.tenants.Owned(ctx, account, args.TenantID)
	} else {
		unavailable.Message = "no tenant has this tenant_id and coh_management_key; copy both from the project's .cohesivity"
		tenant, err = e.tenants.Authenticate(ctx, args.ManagementKey)
	}
	if err == nil {
		if tenant.ID != args.TenantID {
			return tenancy.Tenant{}, unavailable
		}
		return tenant, nil
	}
	switch failure := explain(ctx, backend.OperationFailed, err); failure.HTTPStatus {
	case http.StatusUnauthorized, http.StatusNotFound:
		return tenant, unavailable
	case http.StatusGone:
		failure.Code = backend.TenantNotAvailable
		return tenant, failure
	default:
		return tenant, failure
	}
}

// encode gives the filter what the Management API would have answered.
func encode[T any](answer T, err error) ([]byte, error) {
	if err != nil {
		return nil, err
	}
	return json.Marshal(answer)
}

func explain(ctx context.Context, code string, err error) *backend.Failure {
	if failure, ok := errors.AsType[*backend.Failure](err); ok {
		return failure
	}
	refusal := web.Explain(ctx, err)
	return &backend.Failure{Code: code, HTTPStatus: refusal.Status, Message: refusal.Message}
}

func failed(failure *backend.Failure) *mcp.CallToolResult {
	return &mcp.CallToolResult{IsError: true, Content: []mcp.Content{&mcp.TextContent{Text: failure.Text()}}}
}
