package mcpserver

import (
	"encoding/json"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"drawbridge/internal/backend"
	"drawbridge/internal/home"
	"drawbridge/internal/sys/blob"
	"drawbridge/internal/tenant"
)

var createTenant = backendTool(backend.CreateTenant, func(c *call, root string, _ backend.Arguments) (any, error) {
	h, err := home.Find()
	if err != nil {
		return nil, err
	}
	return tenant.Create(c.ctx, h, root,
		func(s *tenant.Setup) (bool, error) { return c.agreesToSetup(root, s.Describe()) })
}, backend.Field{Name: "setup", Schema: `{"type":"object"}`})

// The choice has no default, so that a client cannot complete the form by itself.
const setupSchema = `{"type": "object", "properties": {
	"changes": {"type": "string", "title": "These changes", "enum": ["apply", "skip"]}
}, "required": ["changes"]}`

// agreesToSetup asks the person through the client's form. The model's own
// "confirmed" does not count here, nor does an answer about other changes.
func (c *call) agreesToSetup(root, changes string) (bool, error) {
	if !c.canElicit() {
		return false, nil
	}
	hash := blob.Hash([]byte(changes))
	if answer, answered := c.req.Params.InputResponses["setup"].(*mcp.ElicitResult); answered {
		return c.questions.redeem(c.req.Params.RequestState, root, hash) &&
			answer.Action == "accept" && answer.Content["changes"] == "apply", nil
	}
	state, err := c.questions.ask(root, hash)
	if err != nil {
		return false, err
	}
	message := "The tenant is ready. The rest is optional.\n\n" + changes
	return false, needsInput{"setup", &mcp.ElicitParams{Mode: "form", Message: message, RequestedSchema: json.RawMessage(setupSchema)}, state}
}
