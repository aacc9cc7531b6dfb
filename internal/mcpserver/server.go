// Package mcpserver is Drawbridge's MCP front. Each tool is a params struct and
// a handler that calls one domain function; inventory.go lists them.
package mcpserver

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"drawbridge/internal/delegate/agy"
	"drawbridge/internal/fault"
	"drawbridge/internal/network"
	"drawbridge/internal/sandbox"
	"drawbridge/internal/secret"
	"drawbridge/internal/sys/version"
	"drawbridge/internal/text/clip"
)

//go:embed instructions.md
var instructions string

//go:embed instructions_in_view.md
var instructionsInView string

const instructionsOnBranch = "\nThis view has its own branch of the project's databases and files, which `.env.local` leads to. " +
	"Run migrations and tests on it freely. `tenant_status` and the documentation tool work on that branch.\n"

// Options configure a server. The zero value serves the default toolsets on the
// project that the client or the working directory points to.
type Options struct {
	// Project fixes the project's folder.
	Project string
	// NoProject lets each call choose the project instead.
	NoProject bool
	// Toolsets names those to serve, or is ["all"].
	Toolsets []string
	// DottedNames lists tools as project.read; calls may always spell them so.
	DottedNames bool
	// ExternalApproval keeps the server from asking through the client's form.
	ExternalApproval bool
	// Isolation is that of delegates; empty means [sandbox.Auto].
	Isolation sandbox.Isolation
	// Guard is the least that delegates are held to.
	Guard network.Guard
	// InView serves only the tools that can work in a view, where Drawbridge's keys and records are hidden.
	InView bool
	// HasBranch adds those that work on a guarded view's branch of the tenant.
	HasBranch bool
	// Log receives diagnostics. It must not be the protocol's output.
	Log *slog.Logger
}

type server struct {
	Options
	projects  projects
	questions questions
	login     agy.Login
	// closing is closed at the end of input, when nobody is left to wait for.
	closing <-chan struct{}
}

// Serve speaks MCP on in and out until in ends or ctx is done.
func Serve(ctx context.Context, in io.Reader, out io.Writer, opts Options) error {
	tools, err := selectTools(opts.Toolsets)
	if err != nil {
		return err
	}
	if opts.InView {
		tools = slices.DeleteFunc(tools, func(t *tool) bool {
			onBranch := opts.HasBranch && (t == tenantStatus || t == documentation)
			return t.toolset != projectTools && !onBranch
		})
	}
	return serve(ctx, in, out, opts, tools)
}

func serve(ctx context.Context, in io.Reader, out io.Writer, opts Options, tools []*tool) error {
	if opts.Log == nil {
		opts.Log = slog.New(slog.DiscardHandler)
	}
	conn := newLineConn(in, out)
	s := &server{Options: opts, closing: conn.ended}
	defer s.projects.close()
	defer s.login.Cancel()
	if err := s.openAtStart(ctx); err != nil {
		return err
	}
	advice := instructions
	if opts.InView {
		advice = instructionsInView
	}
	if opts.HasBranch {
		advice += instructionsOnBranch
	}
	sdk := mcp.NewServer(&mcp.Implementation{Name: "drawbridge", Title: "Drawbridge", Version: version.Number}, &mcp.ServerOptions{
		Instructions:            advice,
		Capabilities:            &mcp.ServerCapabilities{Tools: &mcp.ToolCapabilities{}},
		RootsListChangedHandler: func(context.Context, *mcp.RootsListChangedRequest) { s.projects.forgetRoots() }, //nolint:staticcheck // roots are deprecated, but clients still use them
	})
	sdk.AddReceivingMiddleware(s.survivePanics, s.offer(sdk, tools), surviveMuteClients)
	// The SDK would wait for calls that wait for a person. The end of input
	// releases those, and still lets a write finish and be answered.
	defer context.AfterFunc(ctx, conn.end)()
	if err := sdk.Run(context.WithoutCancel(ctx), conn); err != nil && ctx.Err() == nil && !errors.Is(err, io.EOF) {
		return err
	}
	return nil
}

func (s *server) survivePanics(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, req mcp.Request) (result mcp.Result, err error) {
		defer func() {
			if cause := recover(); cause != nil {
				s.Log.Error("a handler panicked", "method", method, "cause",
					secret.Redact(fmt.Sprint(cause)), "stack", string(debug.Stack()))
				result, err = nil, &jsonrpc.Error{Code: jsonrpc.CodeInternalError, Message: "Drawbridge hit an internal error, which its log describes; other calls still work"}
			}
		}()
		return next(ctx, method, req)
	}
}

// offer lists the tools, and accepts either spelling of their names. The SDK
// learns of one when it is first called: registering all of them parses every
// schema three times, which would be a sixth of an idle server's own memory.
func (s *server) offer(sdk *mcp.Server, tools []*tool) mcp.Middleware {
	register := make(map[string]func(), len(tools))
	for _, t := range tools {
		register[t.name] = sync.OnceFunc(func() {
			sdk.AddTool(&mcp.Tool{Name: t.name, InputSchema: json.RawMessage(`{"type":"object"}`)},
				func(ctx context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
					return s.run(ctx, t, req), nil
				})
		})
	}
	return func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
			if call, ok := req.(*mcp.CallToolRequest); ok && call.Params != nil {
				if name := strings.ReplaceAll(call.Params.Name, ".", "_"); register[name] != nil {
					call.Params.Name = name
					register[name]()
				}
			}
			result, err := next(ctx, method, req)
			if list, ok := result.(*mcp.ListToolsResult); ok && err == nil {
				list.Tools = definitions(tools, s.Options)
			}
			return result, err
		}
	}
}

// An exchange is what one tools/call has asked of the client so far.
type exchange struct{ asked, mute atomic.Bool }

type exchangeKey struct{}

// surviveMuteClients repeats a call without its question when a client of the
// handshake era fails to answer it, which the SDK would report as a raw error.
func surviveMuteClients(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
		x := new(exchange)
		ctx = context.WithValue(ctx, exchangeKey{}, x)
		result, err := next(ctx, method, req)
		if err != nil && x.asked.Load() && ctx.Err() == nil {
			x.mute.Store(true)
			return next(ctx, method, req)
		}
		return result, err
	}
}

// A call is one run of a tool's handler.
type call struct {
	*server
	ctx  context.Context
	tool *tool
	req  *mcp.CallToolRequest
}

// needsInput is the error by which a handler asks the client something, and is
// then called again with the answer.
type needsInput struct {
	key     string
	request mcp.InputRequest
	state   string
}

func (needsInput) Error() string { return "the client's input is needed" }

func (c *call) exchange() *exchange {
	x, _ := c.ctx.Value(exchangeKey{}).(*exchange)
	return x
}

func (c *call) clientName() string {
	if info := c.req.ClientInfo(); info != nil {
		return info.Name
	}
	return ""
}

func (s *server) run(ctx context.Context, t *tool, req *mcp.CallToolRequest) *mcp.CallToolResult {
	c := &call{s, ctx, t, req}
	reply := t.toolset.shape(c)
	data, err := t.handler(c)
	if ask, ok := errors.AsType[needsInput](err); ok {
		c.exchange().asked.Store(true)
		return &mcp.CallToolResult{InputRequests: mcp.InputRequestMap{ask.key: ask.request}, RequestState: ask.state}
	}
	if err == nil {
		var result *mcp.CallToolResult
		if result, err = resultOf(reply(data, nil)); err == nil {
			return result
		}
	}
	failure := *fault.From(err)
	failure.Message = clip.Bytes(secret.Redact(failure.Message), 8000)
	failure.Next = clip.Bytes(secret.Redact(failure.Next), 2000)
	result, _ := resultOf(reply(nil, &failure)) // two clipped strings are under the cap
	return result
}
