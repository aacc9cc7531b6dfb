package opencode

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
	t.Setenv("XDG_DATA_HOME", dir)
	if p := CLI.Profile(t.TempDir()); !slices.Contains(p.Private, filepath.Join(dir, "opencode/snapshot")) || !slices.Contains(p.Tokens, filepath.Join(dir, "opencode/auth.json")) {
		t.Errorf("the profile is not of %s: %+v", dir, p)
	}
}

const (
	begins  = `{"type":"step_start","sessionID":"s"}` + "\n"
	pauses  = `{"type":"step_finish","part":{"reason":"tool-calls"}}` + "\n"
	ends    = begins + `{"type":"step_finish","part":{"reason":"stop"}}`
	unknown = `{"type":"error","error":{"name":"UnknownError","data":{"message":"Unexpected server error"}}}`
)

func errs(message string) string {
	return begins + `{"type":"tool_use","part":{"tool":"bash","callID":"c","state":{"status":"error","error":"` + message + "\"}}}\n" + pauses
}

var runs = []adaptertest.Run{
	{
		Name: "the answer is the last message, and usage a sum",
		Stdout: begins + `{"type":"text","part":{"messageID":"1","text":"First."}}
			{"type":"step_finish","part":{"reason":"tool-calls","cost":0.25,"tokens":{"input":10,"output":5}}}
			{"type":"text","part":{"messageID":"2","text":"Session not found"}}
			{"type":"step_finish","part":{"reason":"stop","cost":0.25,"tokens":{"input":1,"output":1,"reasoning":2,"cache":{"read":3,"write":4}}}}`,
		Want: agent.Success, Answer: "Session not found", Usage: agent.Usage{Input: 15, Output: 8, Thinking: 2, CacheRead: 3, Total: 23, CostUSD: 0.5},
	},
	{Name: "a tool that failed", Stdout: errs("EROFS") + ends, Want: agent.Success, Calls: "bash:failed"},
	{Name: "a rejection ends the turn", Stdout: errs("The user rejected permission to use this specific tool call."), Want: agent.Denied, Calls: "bash:denied"},
	{
		Name: "a removed tool", Want: agent.Denied, Calls: "bash:denied",
		Stdout: `{"type":"tool_use","part":{"tool":"invalid","state":{"status":"completed","input":{"tool":"bash","error":"Model tried to call unavailable tool 'bash'."}}}}` + "\n" + ends,
	},
	{Name: "no key", Stdout: unknown, Stderr: "ERROR ProviderModelNotFoundError", Exit: 1, Want: agent.SignedOut},
	{Name: "an unknown model", Turn: agent.Turn{Model: "m"}, Stdout: unknown, Stderr: "ERROR ProviderModelNotFoundError", Exit: 1, Want: agent.Failed},
	{Name: "a bad key", Stdout: `{"type":"error","error":{"name":"APIError","data":{"statusCode":401}}}`, Exit: 1, Want: agent.SignedOut},
	{Name: "too many requests", Stdout: `{"type":"error","error":{"name":"APIError","data":{"statusCode":429}}}`, Exit: 1, Want: agent.Quota},
	{Name: "an error with exit status 0", Stdout: unknown, Want: agent.Failed},
	{Name: "an unknown agent", Stdout: ends, Stderr: `agent "a" not found. Falling back to default agent`, Want: agent.Failed},
	{Name: "an unknown conversation", Turn: agent.Turn{Resume: "x"}, Stderr: "Error: Session not found", Exit: 1, Want: agent.ResumeFailed},
	{Name: "an answer cut short", Stdout: `{"type":"step_finish","part":{"reason":"length"}}`, Want: agent.Failed},
	{Name: "a stream that stops between steps", Stdout: begins + pauses, Want: agent.Crashed},
	{Name: "a stream that stops in a step", Stdout: ends + "\n" + begins, Want: agent.Crashed},
}

func TestInvoke(t *testing.T) {
	t.Setenv(permissionEnv, `{"webfetch":"deny"}`)
	skip := []string{"--auto"}
	adaptertest.Invoke(t, invoke, []adaptertest.Start{
		{Name: "plan, confined", Turn: agent.Turn{Permissions: agent.SkipAll, ReadOnly: true, Confined: true}, Has: skip},
		{Name: "plan, unconfined", Turn: agent.Turn{Permissions: agent.SkipAll, ReadOnly: true}, Has: []string{`"bash":"deny"`, `"edit":"deny"`}, Lacks: skip, Withheld: true},
		{Name: "edits", Turn: agent.Turn{Permissions: agent.AcceptEdits}, Has: []string{`"bash":"deny"`, `"webfetch":"deny"`}, Lacks: []string{"edit", "--auto"}},
		{
			Name: "options", Turn: agent.Turn{Dir: "/p", Resume: "s", Model: "m", Agent: "a", AddDirs: []string{"/d"}},
			Has: []string{"--dir /p", "--session s", "--model m", "--agent a", "external_directory"},
		},
	})
	t.Setenv(permissionEnv, "null")
	adaptertest.Invoke(t, invoke, []adaptertest.Start{{Name: "unreadable rules", Refused: true}})
}

func TestSignIn(t *testing.T) {
	adaptertest.SignIn(t, CLI, false, map[agent.Reply]agent.SignIn{{Stdout: "10 credentials"}: agent.Authenticated, {Stdout: "0 credentials"}: agent.SignInUnknown})
	adaptertest.SignIn(t, CLI, true, map[agent.Reply]agent.SignIn{{Stdout: "a/b\n"}: agent.Authenticated, {}: agent.Unauthenticated, {Status: 1}: agent.SignInUnknown})
}
