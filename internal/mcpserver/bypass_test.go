package mcpserver

import (
	"bytes"
	"encoding/json"
	"testing"

	"drawbridge/internal/testkit"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
)

func TestOnlyTheArgumentsOfAPlainCallAreCut(t *testing.T) {
	for line, want := range map[string]string{
		`{"method":"tools/call","params":{"arguments":{"a":"}"},"name":"x"}}`:      `{"a":"}"}`,
		`{"params":{"arguments" : { "a":1 } },"method":"tools/call"}`:              `{ "a":1 }`,
		`{"method":"prompts/get","params":{"arguments":{"a":1}}}`:                  "",
		`{"method":"tools/call","params":{"_meta":{"arguments":{"a":1}}}}`:         "",
		`{"method":"tools/call","params":{"arguments":[1]}}`:                       "",
		`{"method":"tools/call","params":{"arguments":{"a":1,}}}`:                  "",
		`{"method":"tools/call","params":{"arguments":{"a":1},"arguments":{}}}`:    "",
		`{"method":"tools/call","method":"ping","params":{"arguments":{"a":"b"}}}`: "",
	} {
		rest, arguments := cutArguments([]byte(line))
		if string(arguments) != want || want == "" && string(rest) != line {
			t.Errorf("%s was cut into %s and %s, want the arguments %q", line, rest, arguments, want)
		}
	}
}

func FuzzCutArguments(f *testing.F) {
	f.Add([]byte(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"x","arguments":{"a":["\"é\n",{}]}}}`))
	f.Add([]byte(`{"jsonrpc":"2.0","id":1,"params":{"\u0061rguments": {"a":1} },"method":"tools/call"} x`))
	f.Fuzz(func(t *testing.T, line []byte) {
		rest, arguments := cutArguments(bytes.Clone(line))
		if json.Valid(rest) != json.Valid(line) {
			t.Fatalf("only one of %q and what is left of it, %q, is JSON", line, rest)
		}
		msg, _ := jsonrpc.DecodeMessage(line)
		if request, ok := msg.(*jsonrpc.Request); ok && arguments != nil {
			var params map[string]json.RawMessage
			testkit.Must(t, json.Unmarshal(request.Params, &params))
			if !bytes.Equal(params["arguments"], arguments) {
				t.Errorf("cut out %s, want %s", arguments, params["arguments"])
			}
		}
	})
}

func TestAFinishedCallLeavesNothingInTheBypass(t *testing.T) {
	var out bytes.Buffer
	conn := newLineConn(nil, &out)
	call := conn.decode([]byte(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"arguments":{"a":1}}}`), false).(*jsonrpc.Request)
	conn.decode([]byte(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"arguments":{"a":2}}}`), false)
	conn.decode([]byte(`{"jsonrpc":"2.0","method":"tools/call","params":{"arguments":{"a":3}}}`), false)
	if got := conn.bypass.arguments(call.ID); string(got) != `{"a":1}` {
		t.Errorf("the call has the arguments %s, which are another's", got)
	}
	conn.DropResponse(call.ID)
	testkit.Must(t, conn.Write(t.Context(), &jsonrpc.Response{ID: call.ID, Result: json.RawMessage(`{}`)}))
	if len(conn.bypass.calls) > 0 {
		t.Errorf("the bypass still holds %v", conn.bypass.calls)
	}
}
