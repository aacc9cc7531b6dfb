// Package backend is the contract of the six backend tools, which a hub and the
// local server both offer: what they take, what they may return, and how they
// fail. The two differ only in how a call names its tenant. It knows neither MCP
// nor HTTP.
package backend

import (
	"encoding/json"
	"slices"
)

// The tools' names.
const (
	CreateTenant  = "create_tenant"
	ClaimTenant   = "claim_tenant"
	TenantStatus  = "tenant_status"
	Provision     = "provision_resource"
	GiveFeedback  = "give_feedback"
	Documentation = "get_cohesivity_documentation"
)

// InteractionMarker is the key in a tool's _meta that makes Claude Code ask the
// person on every call. Tools that take [Confirmed] carry it.
const InteractionMarker = "anthropic/requiresUserInteraction"

// A Field is one argument, or one member of a result.
type Field struct {
	Name     string
	Schema   string // JSON
	Required bool
}

// A Tool describes one of the six.
type Tool struct {
	Name, Title, Description string
	Input, Output            []Field
	ReadOnly, Idempotent     bool
}

// The arguments that name a tenant or an attempt to create one.
var (
	Confirmed      = Field{"confirmed", `{"type":"boolean","enum":[true],"description":"Only once the person has agreed."}`, true}
	TenantID       = Field{"tenant_id", `{"type":"string","description":"From .cohesivity."}`, true}
	ManagementKey  = Field{"coh_management_key", `{"type":"string","description":"From .cohesivity. Secret."}`, true}
	IdempotencyKey = Field{"idempotency_key", `{"type":"string","minLength":8,"maxLength":128,"description":"Repeat it to get the same tenant again."}`, false}
	// SecretIdempotencyKey stands in for an account: whoever knows it gets the tenant's keys.
	SecretIdempotencyKey = Field{"idempotency_key", `{"type":"string","minLength":22,"maxLength":128,"description":"Secret, 128 random bits or more (openssl rand -hex 16). Repeat it to get the same tenant again."}`, false}
)

const (
	text   = `{"type":"string"}`
	object = `{"type":"object"}`
	names  = `{"type":"array","items":{"type":"string"},"minItems":1,"maxItems":16,"uniqueItems":true}`
)

// Tools returns the six in listing order, without the arguments that name a
// tenant. Add those with [Tool.With].
func Tools() []Tool {
	id := Field{"tenant_id", text, true}
	return []Tool{
		{
			Name: CreateTenant, Title: "Create a tenant",
			Description: "Create a tenant, which holds a project's databases and files. Ask the person first.",
			Input:       []Field{Confirmed},
			Output:      []Field{id, {"expires_at", text, false}, {"tenant_lifecycle", text, false}, {"runtime_profile", text, false}},
		},
		{
			Name: ClaimTenant, Title: "Claim a tenant",
			Description: "Get the link at which the person claims the tenant, so that it does not expire. Ask them first.",
			Input:       []Field{Confirmed},
			Output:      []Field{id, {"approval_url", text, true}},
		},
		{
			Name: TenantStatus, Title: "Tenant status", ReadOnly: true, Idempotent: true,
			Description: "Show the tenant's lifecycle, resources, usage and notices.",
			Output:      []Field{id, {"status", object, true}},
		},
		{
			Name: Provision, Title: "Provision resources", Idempotent: true,
			Description: "Provision one resource (resource, configuration) or several (resources, configurations by name). The offerings document lists them. Ask the person first.",
			Input: []Field{
				Confirmed,
				{"resource", text, false},
				{"configuration", object, false},
				{"resources", names, false},
				{"configurations", object, false},
			},
			Output: []Field{{"resource", text, false}, {"resources", names, false}, {"result", object, true}},
		},
		{
			Name: GiveFeedback, Title: "Give feedback",
			Description: "Send feedback on the service to those who run it. Needs no approval. Leave out secrets and personal information.",
			Input:       []Field{{"feedback", `{"type":"string","minLength":1,"maxLength":20000}`, true}},
			Output:      []Field{{"success", `{"type":"boolean"}`, true}},
		},
		{
			Name: Documentation, Title: "Read the documentation", ReadOnly: true, Idempotent: true,
			Description: "Read one of the hub's public pages. Start with onboarding.",
			Input: []Field{
				{"document", `{"type":"string","enum":["docs","quick-reference","full-reference","onboarding","pricing","offerings","offering"]}`, true},
				{"offering", `{"type":"string","description":"Its name, with document: offering."}`, false},
			},
		},
	}
}

// Named returns the tool with one of the six names.
func Named(name string) Tool {
	all := Tools()
	return all[slices.IndexFunc(all, func(t Tool) bool { return t.Name == name })]
}

// With returns the tool with more arguments, ahead of its own.
func (t Tool) With(fields ...Field) Tool {
	t.Input = slices.Concat(fields, t.Input)
	return t
}

// NeedsConfirmation reports whether the tool takes [Confirmed].
func (t Tool) NeedsConfirmation() bool { return slices.Contains(t.Input, Confirmed) }

// Schema returns a closed JSON Schema. It is flat, because model APIs refuse a
// top-level oneOf; [Tool.Parse] checks what it cannot say.
func Schema(fields []Field) json.RawMessage {
	schema := struct {
		Type       string                     `json:"type"`
		Properties map[string]json.RawMessage `json:"properties"`
		Required   []string                   `json:"required,omitempty"`
		Additional bool                       `json:"additionalProperties"`
	}{Type: "object", Properties: map[string]json.RawMessage{}}
	for _, f := range fields {
		schema.Properties[f.Name] = json.RawMessage(f.Schema)
		if f.Required {
			schema.Required = append(schema.Required, f.Name)
		}
	}
	data, err := json.Marshal(schema)
	if err != nil {
		panic(err) // a Field's schema is a constant
	}
	return data
}
