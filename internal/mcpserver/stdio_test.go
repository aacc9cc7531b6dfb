package mcpserver

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"drawbridge/internal/app"
	"drawbridge/internal/gate/plan"
	"drawbridge/internal/testkit"
)

// A wire is a client that writes and reads raw lines.
type wire struct {
	t         *testing.T
	dir       string
	in        io.WriteCloser
	lines     chan string // closed when the server has returned
	interrupt func()
}

// newWire starts a server with some extra tools, and shakes hands.
func newWire(t *testing.T, content files, extra ...*tool) *wire {
	ctx, cancel := context.WithCancel(context.Background())
	serverIn, in := io.Pipe()
	out, serverOut := io.Pipe()
	w := &wire{t, newProject(t, content), in, make(chan string, 1000), cancel}
	go func() {
		defer serverOut.Close()
		if err := serve(ctx, serverIn, serverOut, Options{Project: w.dir}, slices.Concat(inventory, extra)); err != nil {
			t.Errorf("serve: %v", err)
		}
	}()
	go func() {
		defer close(w.lines)
		for scanner := bufio.NewScanner(out); scanner.Scan(); {
			w.lines <- scanner.Text()
		}
	}()
	t.Cleanup(func() {
		in.Close()
		w.rest()
		cancel()
	})
	w.send(`{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{"elicitation":{}},"clientInfo":{"name":"wire","version":"1"}}}`)
	contains(t, w.receive(), `"name":"drawbridge"`, "mutation_plan")
	w.send(`{"jsonrpc":"2.0","method":"notifications/initialized"}`)
	return w
}

func (w *wire) send(line string) {
	w.t.Helper()
	_, err := io.WriteString(w.in, line+"\n")
	testkit.Must(w.t, err)
}

func (w *wire) call(id int, tool string, arguments object) {
	w.t.Helper()
	line, err := json.Marshal(object{"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": object{"name": tool, "arguments": arguments}})
	testkit.Must(w.t, err)
	w.send(string(line))
}

// receive returns the next line, or "" once the server has returned.
func (w *wire) receive() string {
	w.t.Helper()
	select {
	case line := <-w.lines:
		return line
	case <-time.After(20 * time.Second):
		w.t.Fatal("the server hangs")
		return ""
	}
}

// rest returns all that the server sends until it returns.
func (w *wire) rest() (lines []string) {
	w.t.Helper()
	for line := w.receive(); line != ""; line = w.receive() {
		lines = append(lines, line)
	}
	return lines
}

// wantAlive checks that the next line is the answer to a ping.
func (w *wire) wantAlive() {
	w.t.Helper()
	w.send(`{"jsonrpc":"2.0","id":"alive","method":"ping"}`)
	contains(w.t, w.receive(), `"id":"alive","result"`)
}

func (w *wire) plan() (id string) {
	w.t.Helper()
	w.call(2, "mutation_plan", planOf(object{"path": "a.txt", "content": "new\n"}))
	_, after, _ := strings.Cut(w.receive(), `"operation":{"version":1,"id":"`)
	id, _, _ = strings.Cut(after, `"`)
	return id
}

func TestABadLineGetsAnErrorAndTheServerGoesOn(t *testing.T) {
	w := newWire(t, nil)
	for _, tc := range []struct{ line, want string }{
		{`hello`, `"id":null,"error":{"code":-32700`},
		{"\x00\xff", `"id":null,"error":{"code":-32700`},
		{`{"jsonrpc":"2.0","id":5,"method":"ping"`, `"id":null,"error":{"code":-32700`},
		{`{"jsonrpc":"2.0","id":5,"method":"ping"} and more`, `"id":null,"error":{"code":-32700`},
		{strings.Repeat("[", 100_000), `"id":null,"error":{"code":-32700`},
		{`null`, `"id":null,"error":{"code":-32600`},
		{`{"id":5,"method":"ping"}`, `"id":5,"error":{"code":-32600`},
		{`{"jsonrpc":"2.0","id":5}`, `"id":5,"error":{"code":-32600`},
		{`{"jsonrpc":"2.0","id":{},"method":"ping"}`, `"id":null,"error":{"code":-32600`},
		{`[{"jsonrpc":"2.0","id":5,"method":"ping"}]`, `"id":null,"error":{"code":-32600`},
		{`{"jsonrpc":"2.0","id":5,"method":"no/such"}`, `"id":5,"error":{"code":-32601`},
		{`{"jsonrpc":"2.0","id":5,"method":"tools/call"}`, `"id":5,"error"`},
		{`{"jsonrpc":"2.0","id":5,"method":"tools/call","params":null}`, `"id":5,"error"`},
		{`{"jsonrpc":"2.0","id":5,"method":"tools/call","params":{"name":"no_such"}}`, `"id":5,"error":{"code":-32602`},
		{`{"jsonrpc":"2.0","id":"big","method":"ping","params":{"pad":"` + strings.Repeat("x", MaxLine) + `"}}`, `"id":"big","error":{"code":-32600`},
		// The TypeScript SDK puts the id last.
		{`{"method":"ping","params":{"id":1,"pad":"` + strings.Repeat("x", MaxLine) + `"},"jsonrpc":"2.0","id":6}`, `"id":6,"error":{"code":-32600`},
	} {
		w.send(tc.line)
		if got := w.receive(); !strings.Contains(got, tc.want) || !json.Valid([]byte(got)) {
			t.Errorf("%.80q got %s, want %s", tc.line, got, tc.want)
		}
		w.wantAlive()
	}
}

func TestHarmlessLinesGetNoError(t *testing.T) {
	w := newWire(t, nil)
	for _, line := range []string{
		"", " \r", `{"jsonrpc":"2.0","method":"notifications/unknown"}`, `{"jsonrpc":"2.0","id":77,"result":null}`,
		`{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":77}}`,
	} {
		w.send(line)
		w.wantAlive()
	}
	w.send("\uFEFF" + `{"jsonrpc":"2.0","id":5,"method":"ping"}` + "\r")
	contains(t, w.receive(), `"id":5,"result"`)
}

func fakeTool(name string, handler func() any) *tool {
	return &tool{name: name, toolset: projectTools, handler: func(*call) (any, error) { return handler(), nil }}
}

func TestAFailingHandlerGetsAnErrorAndTheServerGoesOn(t *testing.T) {
	w := newWire(t, nil,
		fakeTool("panics", func() any { panic("private detail") }),
		fakeTool("floods", func() any { return object{"text": strings.Repeat("x", MaxReply)} }))
	w.call(2, "panics", nil)
	if got := w.receive(); !strings.Contains(got, `"id":2,"error":{"code":-32603`) || strings.Contains(got, "private detail") {
		t.Errorf("a panic gave %s", got)
	}
	w.call(3, "floods", nil)
	contains(t, w.receive(), `"isError":true`, "1 MiB")
	w.wantAlive()
}

func TestRepliesInFlightAreSentAtTheEndOfInput(t *testing.T) {
	slow := &tool{name: "slow", toolset: projectTools, handler: func(c *call) (any, error) {
		<-c.closing
		return object{}, c.ctx.Err()
	}}
	w := newWire(t, oldFiles, slow)
	const calls = 20
	for i := range calls {
		w.call(100+i, "slow", nil)
	}
	_, err := io.WriteString(w.in, `{"jsonrpc":"2.0","id":"unterminated","method":"ping"}`)
	testkit.Must(t, err)
	w.in.Close()
	replies := strings.Join(w.rest(), "\n")
	for i := range calls {
		contains(t, replies, fmt.Sprintf(`"id":%d,"result"`, 100+i))
	}
	contains(t, replies, `"id":"unterminated","result"`)
	if strings.Contains(replies, "isError") {
		t.Errorf("a call was cut short:\n%s", replies)
	}
}

func TestWaitingForAPersonDoesNotKeepTheServerAlive(t *testing.T) {
	for name, end := range map[string]func(*wire){
		"end of input": func(w *wire) { w.in.Close() },
		"a signal":     func(w *wire) { w.interrupt() },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWire(t, nil)
			id := w.plan()
			w.call(3, "mutation_status", object{"operationId": id})
			w.call(4, "mutation_execute", object{"operationId": id})
			contains(t, w.receive(), `"method":"elicitation/create"`)
			end(w)
			contains(t, strings.Join(w.rest(), "\n"), `"status":"pending"`, "APPROVAL_REQUIRED")

			g, err := app.Open(w.dir)
			testkit.Must(t, err)
			defer g.Close()
			if rec, err := g.Find(t.Context(), id); err != nil || rec.Status != plan.Lost {
				t.Errorf("afterwards the plan is %+v, %v", rec, err)
			}
		})
	}
}

func TestARunningRequestKeepsItsIDAndCanBeCancelled(t *testing.T) {
	w := newWire(t, nil, &tool{name: "endless", toolset: projectTools, handler: func(c *call) (any, error) {
		<-c.ctx.Done()
		return nil, c.ctx.Err()
	}})
	w.call(3, "endless", nil)
	w.send(`{"jsonrpc":"2.0","id":3,"method":"ping"}`)
	contains(t, w.receive(), `"id":null,"error"`, "still running")
	w.send(`{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":3}}`)
	w.in.Close()
	if replies := w.rest(); replies != nil {
		t.Errorf("a cancelled request got %s", replies)
	}
}

func TestMetaIsAcceptedAndNeverEchoed(t *testing.T) {
	w := newWire(t, oldFiles)
	const meta = `"_meta":{"progressToken":"marker","example.com/trace":{"id":"marker"}}`
	for _, request := range []string{
		`"method":"ping","params":{` + meta + `}`,
		`"method":"tools/list","params":{` + meta + `}`,
		`"method":"tools/call","params":{"name":"project_read","arguments":{"path":"a.txt"},` + meta + `}`,
	} {
		w.send(`{"jsonrpc":"2.0","id":2,` + request + `}`)
		if got := w.receive(); !strings.Contains(got, `"id":2,"result"`) || strings.Contains(got, "marker") || strings.Contains(got, "isError") {
			t.Errorf("%s got %.300s", request, got)
		}
	}
}
