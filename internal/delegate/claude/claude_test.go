package claude

import (
	"path/filepath"
	"slices"
	"testing"

	"drawbridge/internal/delegate/agent"
	"drawbridge/internal/testkit/adaptertest"
)

func TestDecode(t *testing.T) { adaptertest.Decode(t, CLI, runs) }

func FuzzDecode(f *testing.F) { adaptertest.Fuzz(f, CLI, runs) }

func TestProfileFollowsItsFolder(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("CLAUDE_CONFIG_DIR", dir)
	if p := CLI.Profile(t.TempDir()); !slices.Contains(p.Private, dir) || !slices.Contains(p.Tokens, filepath.Join(dir, ".credentials.json")) {
		t.Errorf("the profile is not of %s: %+v", dir, p)
	}
}

const (
	begins = `{"subtype":"init","type":"system","session_id":"s","permissionMode":"acceptEdits"}` + "\n"
	writes = begins + `{"type":"assistant","message":{"content":[{"type":"tool_use","id":"t","name":"Write","input":{}}]}}` + "\n"
	errs   = `{"type":"user","message":{"content":[{"type":"tool_result","tool_use_id":"t","is_error":true,"content":[{"type":"text","text":"permission denied"}]}]}}` + "\n"
	ends   = `{"type":"result","subtype":"success","result":"Done.","num_turns":1`
	fails  = `{"type":"result","subtype":"success","is_error":true,"result":"No.",`
)

var runs = []adaptertest.Run{
	{
		Name: "cost is the conversation's, and tokens the turn's", Before: agent.Usage{Input: 5, CostUSD: 0.25},
		Stdout: begins + ends + `,"total_cost_usd":0.75,"usage":{"input_tokens":10,"cache_creation_input_tokens":2,"cache_read_input_tokens":7,"output_tokens":5}}`,
		Want:   agent.Success, Answer: "Done.", Usage: agent.Usage{Input: 12, Output: 5, CacheRead: 7, Total: 17, CostUSD: 0.5},
	},
	{
		Name: "an answer about errors", Stdout: begins + `{"type":"result","subtype":"success","result":"No conversation found, 401, rate_limit"}`,
		Want: agent.Success, Answer: "No conversation found, 401, rate_limit",
	},
	{Name: "a tool that failed", Stdout: writes + errs + ends + "}", Want: agent.Success, Answer: "Done.", Calls: "Write:failed"},
	{
		Name: "denied at once", Stdout: writes + `{"type":"system","subtype":"permission_denied","tool_name":"Write","tool_use_id":"t","message":"no"}` + "\n" + errs + ends + "}",
		Want: agent.Denied, Answer: "Done.", Calls: "Write:denied",
	},
	{
		Name: "denied in the result", Stdout: writes + errs + ends + `,"permission_denials":[{"tool_name":"Write","tool_use_id":"t"}]}`,
		Want: agent.Denied, Answer: "Done.", Calls: "Write:denied",
	},
	{Name: "no credential", Stdout: begins + fails + `"api_error":"no_credential"}`, Exit: 1, Want: agent.SignedOut},
	{Name: "a bad key", Stdout: begins + fails + `"api_error_status":401}`, Exit: 1, Want: agent.SignedOut},
	{Name: "too many requests", Stdout: begins + fails + `"api_error_status":429}`, Exit: 1, Want: agent.Quota},
	{
		Name: "no credit", Stdout: `{"type":"assistant","error":"billing_error","message":{"content":[{"type":"text","text":"Low."}]}}` + "\n" + fails + `"api_error_status":400}`,
		Exit: 1, Want: agent.Quota,
	},
	{Name: "an unknown conversation", Stdout: `{"type":"result","subtype":"error_during_execution","is_error":true}`, Stderr: "No conversation found with session ID: x", Exit: 1, Want: agent.ResumeFailed},
	{Name: "another conversation", Turn: agent.Turn{Resume: "old"}, Stdout: begins + ends + "}", Want: agent.ResumeFailed, Answer: "Done."},
	{Name: "no structured output", Stdout: `{"type":"result","subtype":"error_max_structured_output_retries","is_error":true}`, Want: agent.InvalidOutput},
	{Name: "a prompt taken for a command", Stdout: `{"type":"result","subtype":"success","num_turns":0}`, Want: agent.Failed},
	{Name: "a refused flag", Stderr: "--dangerously-skip-permissions cannot be used with root/sudo privileges", Exit: 1, Want: agent.Failed},
	{Name: "a stream that stops", Stdout: writes, Want: agent.Crashed, Calls: "Write:started"},
}

func TestInvoke(t *testing.T) {
	skip := []string{"--dangerously-skip-permissions"}
	adaptertest.Invoke(t, func(turn agent.Turn) (agent.Invocation, error) { return invoke(turn, false) }, []adaptertest.Start{
		{Name: "plan, confined", Turn: agent.Turn{Permissions: agent.SkipAll, ReadOnly: true, Confined: true}, Has: skip},
		{Name: "plan, unconfined", Turn: agent.Turn{Permissions: agent.SkipAll, ReadOnly: true}, Has: []string{"dontAsk --tools Read,Grep,Glob"}, Lacks: skip, Withheld: true},
		{Name: "edits", Turn: agent.Turn{Permissions: agent.AcceptEdits}, Has: []string{"acceptEdits"}, Lacks: skip},
		{
			Name: "options", Turn: agent.Turn{Resume: "s", Model: "m", Effort: "low", Agent: "a", Schema: []byte("{}"), AddDirs: []string{"/d"}},
			Has: []string{"--resume s", "--model m", "--effort low", "--agent a", "--json-schema {}", "--add-dir /d"},
		},
		{Name: "an unknown effort", Turn: agent.Turn{Effort: "some"}, Refused: true},
	})
	adaptertest.Invoke(t, func(turn agent.Turn) (agent.Invocation, error) { return invoke(turn, true) }, []adaptertest.Start{
		{Name: "as root", Turn: agent.Turn{Permissions: agent.SkipAll, Confined: true}, Has: []string{"acceptEdits"}, Lacks: skip, Withheld: true},
	})
}

func TestSignIn(t *testing.T) {
	adaptertest.SignIn(t, CLI, false, map[agent.Reply]agent.SignIn{
		{Stdout: `{"loggedIn":true}`}: agent.Authenticated, {Stdout: `{"loggedIn":false}`, Status: 1}: agent.Unauthenticated, {Status: 1}: agent.SignInUnknown,
	})
}
