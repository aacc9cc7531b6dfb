package gate_test

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"os/exec"
	"testing"

	"drawbridge/internal/gate/plan"
	"drawbridge/internal/testkit"
)

// A server is a real `drawbridge mcp` process.
type server struct {
	t     *testing.T
	in    io.Writer
	out   *json.Decoder
	calls int
}

type reply struct {
	OK   bool
	Data struct{ Operation struct{ ID string } }
}

func startServer(t *testing.T, binary, dir string) *server {
	cmd := exec.Command(binary, "mcp", "--project", dir, "--approval", "external")
	in, err := cmd.StdinPipe()
	testkit.Must(t, err)
	out, err := cmd.StdoutPipe()
	testkit.Must(t, err)
	testkit.Must(t, cmd.Start())
	t.Cleanup(func() {
		in.Close()
		testkit.Must(t, cmd.Wait())
	})
	s := &server{t: t, in: in, out: json.NewDecoder(out)}
	s.send("initialize", `{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"test","version":"1"}}`)
	s.receive()
	fmt.Fprintln(in, `{"jsonrpc":"2.0","method":"notifications/initialized"}`)
	return s
}

func (s *server) send(method, params string) {
	s.calls++
	fmt.Fprintf(s.in, `{"jsonrpc":"2.0","id":%d,"method":%q,"params":%s}`+"\n", s.calls, method, params)
}

func (s *server) receive() reply {
	for {
		var message struct {
			ID     int
			Result struct{ StructuredContent reply }
		}
		if testkit.Must(s.t, s.out.Decode(&message)); message.ID == s.calls {
			return message.Result.StructuredContent
		}
	}
}

func (s *server) plan(content files) string {
	var changes []map[string]string
	for name, text := range content {
		changes = append(changes, map[string]string{"path": name, "content": text})
	}
	encoded, err := json.Marshal(changes)
	testkit.Must(s.t, err)
	s.send("tools/call", fmt.Sprintf(`{"name":"mutation_plan","arguments":{"changes":%s,"workflow":{"version":1,"intent":"mechanical","visual":false}}}`, encoded))
	return s.receive().Data.Operation.ID
}

func TestOfTwoServersRacingOnTheSameFilesOneWins(t *testing.T) {
	binary := testkit.Binary(t)
	p, want := newProject(t, nil), files{}
	servers := []*server{startServer(t, binary, p.Workspace.Dir()), startServer(t, binary, p.Workspace.Dir())}
	for round := range 10 {
		var contents [2]files
		var ids [2]string
		for i, s := range servers {
			text := fmt.Sprint("server ", i, " in round ", round)
			contents[i] = files{"shared/a": text, "shared/z": text, fmt.Sprintf("own%d/%d", i, round): text}
			ids[i] = s.plan(contents[i])
			testkit.Must(t, p.approve(ids[i]))
		}
		for _, i := range []int{round % 2, 1 - round%2} {
			servers[i].send("tools/call", fmt.Sprintf(`{"name":"mutation_execute","arguments":{"operationId":%q}}`, ids[i]))
		}
		winners := 0
		for i, s := range servers {
			if !s.receive().OK {
				p.is(ids[i], plan.Failed)
				continue
			}
			winners++
			maps.Copy(want, contents[i])
		}
		if winners != 1 {
			t.Fatalf("round %d had %d winners", round, winners)
		}
		p.holds(want)
	}
	if entries, err := p.Audit(t.Context()); err != nil || len(entries) != 60 {
		t.Errorf("the log has %d entries, want 60: %v", len(entries), err)
	}
}
