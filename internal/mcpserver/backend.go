package mcpserver

import (
	"encoding/json"
	"errors"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"drawbridge/internal/backend"
	"drawbridge/internal/fault"
	"drawbridge/internal/tenant"
)

var (
	claimTenant = backendTool(backend.ClaimTenant, onTenant(func(c *call, t *tenant.Tenant, _ backend.Arguments) (any, error) {
		return t.Claim(c.ctx)
	}))
	tenantStatus = backendTool(backend.TenantStatus, onTenant(func(c *call, t *tenant.Tenant, _ backend.Arguments) (any, error) {
		return t.Status(c.ctx)
	}))
	provisionResource = backendTool(backend.Provision, onTenant(func(c *call, t *tenant.Tenant, args backend.Arguments) (any, error) {
		return t.Provision(c.ctx, args)
	}))
	giveFeedback = backendTool(backend.GiveFeedback, onTenant(func(c *call, t *tenant.Tenant, args backend.Arguments) (any, error) {
		return json.RawMessage(`{"success":true}`), t.Feedback(c.ctx, args.Feedback)
	}))
	documentation = backendTool(backend.Documentation, func(c *call, _ string, args backend.Arguments) (any, error) {
		return tenant.Documentation(c.ctx, c.Project, args)
	})
)

// A backendHandler gets a checked project root and checked arguments.
type backendHandler func(c *call, root string, args backend.Arguments) (any, error)

func onTenant(run func(*call, *tenant.Tenant, backend.Arguments) (any, error)) backendHandler {
	return func(c *call, root string, args backend.Arguments) (any, error) {
		t, err := tenant.Open(c.ctx, root)
		if err != nil {
			return nil, err
		}
		return run(c, t, args)
	}
}

// backendTool serves one of the tools that package backend defines. Its result
// may have more members than a hub's.
func backendTool(name string, run backendHandler, more ...backend.Field) *tool {
	contract := backend.Named(name)
	contract.Output = append(contract.Output, more...)
	if name != backend.Documentation {
		contract = contract.With(backend.Field{Name: "project_root", Schema: `{"type":"string","description":"Absolute path."}`, Required: true})
	}
	return &tool{
		name: name, title: contract.Title, description: contract.Description, toolset: backendTools, contract: &contract,
		handler: func(c *call) (any, error) {
			args, err := contract.Parse(c.req.Params.Arguments)
			if err != nil {
				return nil, err
			}
			root := ""
			if name != backend.Documentation {
				if root, err = tenant.Root(args.ProjectRoot); err != nil {
					return nil, err
				}
				if c.Project != "" && root != c.Project {
					return nil, fault.New(fault.AccessDenied, "this server works on %s", c.Project).
						Then("give that as project_root")
				}
			}
			return run(c, root, args)
		},
	}
}

// backendSchema keeps to what every model's API takes: no enum of booleans, and
// no object without properties. The arguments are checked all the same.
func backendSchema(contract *backend.Tool) json.RawMessage {
	const configuration = `{"type":"object","properties":{"region":{"type":"string"}},"additionalProperties":true}`
	fields := slices.Clone(contract.Input)
	for i, f := range fields {
		switch f.Name {
		case backend.Confirmed.Name:
			fields[i].Schema = `{"type":"boolean","description":"Must be true, once the person has agreed."}`
		case "configuration":
			fields[i].Schema = configuration
		case "configurations":
			fields[i].Schema = `{"type":"object","properties":{"postgres":` +
				configuration + `},"additionalProperties":true}`
		}
	}
	return backend.Schema(fields)
}

func describeBackend(d *mcp.Tool, contract *backend.Tool) {
	d.Annotations = &mcp.ToolAnnotations{
		ReadOnlyHint: contract.ReadOnly, IdempotentHint: contract.Idempotent,
		DestructiveHint: new(false), OpenWorldHint: new(contract.Name != backend.Documentation),
	}
	if contract.Output != nil {
		d.OutputSchema = backend.Schema(contract.Output)
	}
	if contract.NeedsConfirmation() {
		d.Meta = mcp.Meta{backend.InteractionMarker: true}
	}
}

func backendShape(*call) func(any, *fault.Error) reply {
	return func(data any, failure *fault.Error) reply {
		if failure == nil {
			if page, ok := data.(tenant.Page); ok {
				return reply{body: page, text: page.Text}
			}
			return reply{body: data}
		}
		shown := backend.Failure{Code: backend.CallFailed, Message: failure.Error()}
		if cause, ok := errors.AsType[*backend.Failure](failure); ok {
			shown.Code = cause.Code
			shown.HTTPStatus = cause.HTTPStatus
		}
		return reply{text: shown.Text(), failed: true}
	}
}
