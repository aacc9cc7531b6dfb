//nolint:staticcheck // roots are deprecated, but clients still use them
package mcpserver

import (
	"context"
	"encoding/json"
	"io"
	"log"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"drawbridge/internal/app"
	"drawbridge/internal/fault"
	"drawbridge/internal/gate"
	"drawbridge/internal/gate/plan"
	"drawbridge/internal/home"
	"drawbridge/internal/sys/paths"
	"drawbridge/internal/testkit"
)

func TestMain(m *testing.M) {
	user, err := os.MkdirTemp("", "user-")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(user)
	for name, value := range map[string]string{"HOME": user, "USERPROFILE": user, home.Env: "", ProjectEnv: ""} {
		if err := os.Setenv(name, value); err != nil {
			panic(err)
		}
	}
	m.Run()
}

const handshakeRevision = "2025-06-18"

// inBothEras runs a test with a client that the server can ask, and with one
// that has to call again with its answer.
func inBothEras(t *testing.T, test func(t *testing.T, revision string)) {
	for _, revision := range []string{handshakeRevision, statelessRevision} {
		t.Run(revision, func(t *testing.T) { test(t, revision) })
	}
}

type (
	object = map[string]any
	files  = map[string]string
)

// A setup describes a server and the client at its other end.
type setup struct {
	Options
	revision string
	person   func(*mcp.ElicitParams) (*mcp.ElicitResult, error) // nil if the client has no forms
	roots    []*mcp.Root
	manual   bool // the test, not the SDK, calls again with the answers
}

// A testAgent is the SDK's client, connected to a server.
type testAgent struct {
	*mcp.ClientSession
	t      *testing.T
	client *mcp.Client
	dir    string
}

func (s setup) connect(t *testing.T) *testAgent {
	t.Helper()
	opts := &mcp.ClientOptions{Capabilities: &mcp.ClientCapabilities{}, MultiRoundTrip: &mcp.MultiRoundTripOptions{Disabled: s.manual}}
	if s.roots != nil {
		opts.Capabilities.RootsV2 = &mcp.RootCapabilities{ListChanged: true}
	}
	if s.person != nil {
		opts.ElicitationHandler = func(_ context.Context, req *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
			return s.person(req.Params)
		}
	}
	client := mcp.NewClient(&mcp.Implementation{Name: "test-agent", Version: "1"}, opts)
	client.AddRoots(s.roots...)

	serverIn, clientOut := io.Pipe()
	clientIn, serverOut := io.Pipe()
	var serving sync.WaitGroup
	serving.Go(func() {
		defer serverOut.Close()
		defer serverIn.Close()
		if err := Serve(context.Background(), serverIn, serverOut, s.Options); err != nil {
			t.Errorf("Serve: %v", err)
		}
	})
	session, err := client.Connect(t.Context(), &mcp.IOTransport{Reader: clientIn, Writer: clientOut}, &mcp.ClientSessionOptions{ProtocolVersion: s.revision})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		session.Close()
		serving.Wait()
	})
	if got := session.InitializeResult().ProtocolVersion; s.revision != "" && got != s.revision {
		t.Fatalf("the session speaks %s, want %s", got, s.revision)
	}
	return &testAgent{session, t, client, s.Project}
}

// on connects to a server on a new project.
func (s setup) on(t *testing.T, content files) *testAgent {
	t.Helper()
	s.Project = newProject(t, content)
	return s.connect(t)
}

func newProject(t *testing.T, content files) string {
	t.Helper()
	dir := paths.Real(t.TempDir())
	for name, text := range content {
		path := filepath.Join(dir, name)
		testkit.Must(t, os.MkdirAll(filepath.Dir(path), 0o755))
		testkit.Must(t, os.WriteFile(path, []byte(text), 0o644))
	}
	return dir
}

// An answer is a tool's envelope.
type answer struct {
	t          *testing.T
	text       string
	OK         bool
	Data       json.RawMessage
	Diagnostic diagnostic
}

func (a *testAgent) call(tool string, arguments any) answer {
	a.t.Helper()
	return a.send(&mcp.CallToolParams{Name: tool, Arguments: arguments})
}

// send also checks what holds for every reply.
func (a *testAgent) send(params *mcp.CallToolParams) answer {
	a.t.Helper()
	result, err := a.CallTool(a.t.Context(), params)
	testkit.Must(a.t, err)
	if len(result.Content) != 1 {
		a.t.Fatalf("%s gave %d content blocks and asks for %v", params.Name, len(result.Content), result.InputRequests)
	}
	r := answer{t: a.t, text: result.Content[0].(*mcp.TextContent).Text}
	structured, err := json.Marshal(result.StructuredContent)
	testkit.Must(a.t, err)
	var fromText, fromStructure any
	testkit.Must(a.t, json.Unmarshal(structured, &fromStructure))
	testkit.Must(a.t, json.Unmarshal([]byte(r.text), &r))
	testkit.Must(a.t, json.Unmarshal([]byte(r.text), &fromText))
	if !reflect.DeepEqual(fromText, fromStructure) || result.IsError == r.OK || !r.OK && r.Diagnostic.Recovery == "" {
		a.t.Fatalf("the text, the structured content and isError (%t) disagree, or there is no next step: %.500s", result.IsError, r.text)
	}
	return r
}

func dataOf[T any](r answer) (data T) {
	r.t.Helper()
	r.succeeds()
	testkit.Must(r.t, json.Unmarshal(r.Data, &data))
	return data
}

func (r answer) succeeds() {
	r.t.Helper()
	if !r.OK {
		r.t.Fatalf("refused: %+v", r.Diagnostic)
	}
}

func (r answer) refused(code fault.Code, mentions ...string) {
	r.t.Helper()
	if r.Diagnostic.Code != code {
		r.t.Fatalf("want %s, got %.500s", code, r.text)
	}
	contains(r.t, r.Diagnostic.Message+"; "+r.Diagnostic.Recovery, mentions...)
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in:\n%.2000s", part, text)
		}
	}
}

func planOf(changes ...object) object {
	return object{"changes": changes, "workflow": object{"version": 1, "intent": "mechanical"}}
}

func (a *testAgent) propose(changes ...object) (id string) {
	a.t.Helper()
	return dataOf[struct{ Operation struct{ ID string } }](a.call("mutation_plan", planOf(changes...))).Operation.ID
}

// plan proposes whole contents.
func (a *testAgent) plan(content files) (id string) {
	a.t.Helper()
	var changes []object
	for path, text := range content {
		changes = append(changes, object{"path": path, "content": text})
	}
	return a.propose(changes...)
}

func (a *testAgent) execute(id string) answer {
	a.t.Helper()
	return a.call("mutation_execute", object{"operationId": id})
}

type standing struct {
	Status             plan.Status
	Reason, NextAction string
	Decision           struct{ Channel, Role, ActorLabel string }
}

func (a *testAgent) status(id string) standing {
	a.t.Helper()
	return dataOf[standing](a.call("mutation_status", object{"operationId": id, "waitSeconds": 0}))
}

// decide gives a verdict as another process would.
func decide(t *testing.T, dir, id string, choice plan.Choice, reason string) {
	t.Helper()
	g, err := app.Open(dir)
	testkit.Must(t, err)
	defer g.Close()
	_, err = g.Decide(t.Context(), id, gate.Verdict{Choice: choice, Reason: reason, Role: plan.Developer, Channel: plan.ByCLI})
	testkit.Must(t, err)
}

const absent = "(absent)"

func (a *testAgent) wantFiles(want files) {
	a.t.Helper()
	for name, text := range want {
		got, err := os.ReadFile(filepath.Join(a.dir, name))
		if err != nil {
			got = []byte(absent)
		}
		if string(got) != text {
			a.t.Errorf("%s holds %q, want %q", name, got, text)
		}
	}
}

func (a *testAgent) wantUndecided(id string, unchanged files) {
	a.t.Helper()
	a.wantFiles(unchanged)
	if got := a.status(id).Status; got != plan.Pending {
		a.t.Errorf("the plan is %s, want it pending", got)
	}
}
