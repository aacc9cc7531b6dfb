package mcpserver

import (
	"cmp"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"drawbridge/internal/fault"
	"drawbridge/internal/text/plainjson"
)

// MaxReply caps the JSON of a reply.
const MaxReply = 1 << 20

// A reply is a tool's result, in its toolset's shape.
type reply struct {
	body   any
	failed bool
	text   string // if set, the text content; body may then be nil
}

// resultOf sends a JSON reply twice, since clients show the model either the text
// or the structured content, never both.
func resultOf(r reply) (*mcp.CallToolResult, error) {
	if r.text == "" {
		body, err := plainjson.Compact(r.body)
		if err != nil {
			return nil, err
		}
		if len(body) > MaxReply {
			return nil, fault.New(fault.Unavailable, "the reply would be over the limit of 1 MiB").
				Then("ask for less at once")
		}
		r.text = string(body)
	}
	content := []mcp.Content{&mcp.TextContent{Text: r.text}}
	return &mcp.CallToolResult{Content: content, StructuredContent: r.body, IsError: r.failed}, nil
}

// protocolVersion is that of the envelope, and has nothing to do with MCP's.
const protocolVersion = 2

type envelope struct {
	ProtocolVersion int         `json:"protocolVersion"`
	Tool            string      `json:"tool"`
	Permission      string      `json:"permission"`
	OK              bool        `json:"ok"`
	DurationMs      int64       `json:"durationMs"`
	Data            any         `json:"data,omitempty"`
	Diagnostic      *diagnostic `json:"diagnostic,omitempty"`
}

type diagnostic struct {
	Code     fault.Code `json:"code"`
	Message  string     `json:"message"`
	Recovery string     `json:"recovery"`
}

const envelopeSchema = `{"type": "object", "properties": {
	"protocolVersion": {"type": "integer"}, "tool": {"type": "string"}, "permission": {"type": "string"},
	"ok": {"type": "boolean"}, "durationMs": {"type": "integer"}, "data": {"type": "object"},
	"diagnostic": {"type": "object", "properties": {"code": {"type": "string"}, "message": {"type": "string"}, "recovery": {"type": "string"}}}
}, "required": ["protocolVersion", "tool", "permission", "ok"]}`

func envelopeShape(c *call) func(any, *fault.Error) reply {
	began := time.Now()
	return func(data any, failure *fault.Error) reply {
		e := envelope{
			ProtocolVersion: protocolVersion, Tool: c.tool.listedName(c.Options), Permission: c.tool.permission(),
			OK: failure == nil, DurationMs: time.Since(began).Milliseconds(), Data: data,
		}
		if failure != nil {
			e.Diagnostic = &diagnostic{failure.Code, failure.Message, cmp.Or(failure.Next, "tell the person")}
		}
		return reply{body: e, failed: failure != nil}
	}
}
