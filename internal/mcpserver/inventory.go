package mcpserver

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"drawbridge/internal/backend"
	"drawbridge/internal/fault"
)

// inventory is every tool.
var inventory = []*tool{
	projectInspect, apiLookup, projectRead, projectDoctor,
	docsSearch, componentFind,
	workflowStatus, cocospecsNext, cocouxInspect, cocorefAudit, cocoqaTrace,
	mutationPlan, mutationExecute, mutationStatus,
	delegateRun, delegateContinue, delegateWait, delegateCancel, delegateStatus,
	agyStatus, agyRun, agyContinue, agySessions, agyModels, agyAgents, agyLoginStart, agyLoginSubmit, agyLoginCancel, agyAuthHelp,
	createTenant, claimTenant, tenantStatus, provisionResource, giveFeedback, documentation,
}

// A toolset is a group of tools that are switched on together, and whose
// results have one shape.
type toolset struct {
	name string
	// shape returns the function that turns a call's outcome into its reply.
	shape func(*call) func(data any, failure *fault.Error) reply
	// bridge is true for tools in the CocoFrame bridge's manner: they have a
	// dotted name, take a protocolVersion, and answer in an envelope.
	bridge bool
	// wanted says whether it is on by default. If it is nil, the toolset is.
	wanted func() bool
}

var (
	projectTools   = &toolset{name: "project", shape: envelopeShape, bridge: true}
	lifecycleTools = &toolset{name: "lifecycle", shape: envelopeShape, bridge: true}
	mutationTools  = &toolset{name: "mutation", shape: envelopeShape, bridge: true}
	delegateTools  = &toolset{name: "delegate", shape: flatShape}
	agyTools       = &toolset{name: "agy", shape: agyShape, wanted: agyInstalled}
	backendTools   = &toolset{name: "backend", shape: backendShape}
)

// A tool's schema is text and its arguments are checked as they are decoded:
// compiling a validator for each tool would cost more than the rest of start-up.
type tool struct {
	name        string
	title       string
	description string
	toolset     *toolset
	properties  string // the members of the schema's "properties"
	required    []string
	effect      effect
	handler     func(*call) (any, error)
	contract    *backend.Tool // stands in for properties, required and effect
}

// An effect is the most that a tool can do.
type effect int

const (
	reads      effect = iota
	records           // adds to Drawbridge's own records, and nothing else
	overwrites        // changes the project's files
	asks              // runs another program, which may ask its vendor, and changes nothing
	signsIn           // lets another program store a sign-in from its vendor
	runs              // runs an agent, which has the network and, with isolation off, the project
)

// Toolsets lists the names of the toolsets.
func Toolsets() []string {
	var names []string
	for _, t := range inventory {
		names = append(names, t.toolset.name)
	}
	return slices.Compact(names)
}

// BridgeToolsets lists the toolsets that stand in for the CocoFrame bridge.
func BridgeToolsets() []string {
	var names []string
	for _, t := range inventory {
		if t.toolset.bridge {
			names = append(names, t.toolset.name)
		}
	}
	return slices.Compact(names)
}

// CheckToolsets refuses a name that is not a toolset's.
func CheckToolsets(names []string) error {
	for _, name := range names {
		if name != "all" && !slices.Contains(Toolsets(), name) {
			return fault.New(fault.InvalidInput, "%q is not a toolset", name).
				Then("choose from %s, or all", strings.Join(Toolsets(), ", "))
		}
	}
	return nil
}

func selectTools(names []string) ([]*tool, error) {
	served := map[*toolset]bool{}
	return slices.DeleteFunc(slices.Clone(inventory), func(t *tool) bool {
		if _, known := served[t.toolset]; !known {
			served[t.toolset] = t.toolset.among(names)
		}
		return !served[t.toolset]
	}), CheckToolsets(names)
}

func (s *toolset) among(names []string) bool {
	if len(names) == 0 {
		return s.wanted == nil || s.wanted()
	}
	return slices.Contains(names, "all") || slices.Contains(names, s.name)
}

func (t *tool) permission() string {
	if t.effect == reads {
		return "read"
	}
	return "write"
}

func (t *tool) listedName(opts Options) string {
	if opts.DottedNames && t.toolset.bridge {
		return strings.Replace(t.name, "_", ".", 1)
	}
	return t.name
}

// definitions is the reply to tools/list, in the order of the names.
func definitions(tools []*tool, opts Options) []*mcp.Tool {
	list := make([]*mcp.Tool, len(tools))
	for i, t := range tools {
		list[i] = t.definition(opts)
	}
	slices.SortFunc(list, func(a, b *mcp.Tool) int { return strings.Compare(a.Name, b.Name) })
	return list
}

func (t *tool) definition(opts Options) *mcp.Tool {
	d := &mcp.Tool{
		Name: t.listedName(opts), Title: t.title, Description: t.description, InputSchema: t.schema(opts.NoProject),
		Annotations: &mcp.ToolAnnotations{
			ReadOnlyHint: t.effect == reads || t.effect == asks, IdempotentHint: t.effect == reads ||
				t.effect == asks || t.effect == overwrites,
			DestructiveHint: new(t.effect == overwrites || t.effect == runs), OpenWorldHint: new(t.effect == asks ||
				t.effect == signsIn || t.effect == runs),
		},
	}
	if t.contract != nil {
		describeBackend(d, t.contract)
	}
	if t.toolset.bridge {
		schemaVersion := 1
		if t.toolset == mutationTools {
			schemaVersion = protocolVersion
		}
		d.OutputSchema = json.RawMessage(envelopeSchema)
		d.Meta = mcp.Meta{"io.cocoframe/agent": map[string]any{
			"protocolVersion": protocolVersion, "inputSchemaVersion": schemaVersion, "outputSchemaVersion": schemaVersion, "permission": t.permission(),
		}}
	}
	return d
}

func (t *tool) schema(chooseProject bool) json.RawMessage {
	if t.contract != nil {
		return backendSchema(t.contract)
	}
	properties := []string{t.properties, `"project_root": {"type": "string"}`}
	if chooseProject {
		properties[1] = `"project_root": {"type": "string", "description": "Absolute path of the user's project. Always give it."}`
	}
	if t.toolset.bridge {
		properties = append(properties, `"protocolVersion": {"type": "integer"}`)
	}
	required := ""
	if len(t.required) > 0 {
		required = `"required": ["` + strings.Join(t.required, `", "`) + `"], `
	}
	return fmt.Appendf(nil, `{"type": "object", "properties": {%s}, %s"additionalProperties": false}`,
		strings.TrimPrefix(strings.Join(properties, ", "), ", "), required)
}
