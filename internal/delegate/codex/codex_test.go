package codex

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
	t.Setenv("CODEX_HOME", dir)
	if p := CLI.Profile(t.TempDir()); !slices.Contains(p.Private, dir) || !slices.Contains(p.Tokens, filepath.Join(dir, "auth.json")) {
		t.Errorf("the profile is not of %s: %+v", dir, p)
	}
}

const (
	begins = `{"type":"thread.started","thread_id":"s"}` + "\n"
	starts = begins + `{"type":"item.started","item":{"id":"1","type":"command_execution","command":"ls","status":"in_progress"}}` + "\n"
	ends   = "\n" + `{"type":"turn.completed"}`
)

func fails(message string) string {
	return begins + `{"type":"turn.failed","error":{"message":"` + message + `"}}`
}

var runs = []adaptertest.Run{
	{
		Name: "usage is the conversation's", Before: agent.Usage{Input: 10, Output: 5},
		Stdout: begins + `{"type":"turn.completed","usage":{"input_tokens":30,"cached_input_tokens":8,"output_tokens":12}}`,
		Want:   agent.Success, Usage: agent.Usage{Input: 12, Output: 7, CacheRead: 8, Total: 19},
	},
	{
		Name: "an answer about errors", Stdout: begins + `{"type":"item.completed","item":{"type":"agent_message","text":"status 401, patch rejected"}}` + ends,
		Want: agent.Success, Answer: "status 401, patch rejected",
	},
	{Name: "reconnecting", Stdout: begins + `{"type":"error","message":"Reconnecting... status 429"}` + ends, Want: agent.Success},
	{Name: "a command that failed", Stdout: starts + `{"type":"item.completed","item":{"id":"1","type":"command_execution","status":"failed"}}` + ends, Want: agent.Success, Calls: "shell:failed"},
	{Name: "a declined command", Stdout: starts + `{"type":"item.completed","item":{"id":"1","type":"command_execution","status":"declined"}}` + ends, Want: agent.Denied, Calls: "shell:denied"},
	{
		Name: "a denied tool", Want: agent.Denied, Calls: "s.t:denied",
		Stdout: begins + `{"type":"item.completed","item":{"id":"1","type":"mcp_tool_call","server":"s","tool":"t","status":"failed","error":{"message":"MCP tool call requires approval"}}}` + ends,
	},
	{Name: "a rejected patch", Stdout: begins + ends, Stderr: "ERROR codex_core::tools::router: error=patch rejected: writing is blocked", Want: agent.Denied},
	{Name: "a blocked command", Stdout: begins + ends, Stderr: "WARN codex_sandboxing::violation: recorded sandbox violation: resource=filesystem", Want: agent.Denied},
	{Name: "a bad key", Stdout: fails("unexpected status 401 Unauthorized"), Exit: 1, Want: agent.SignedOut},
	{Name: "no key", Stdout: fails("Missing environment variable: KEY"), Exit: 1, Want: agent.SignedOut},
	{Name: "too many requests", Stdout: fails("exceeded retry limit, last status: 429 Too Many Requests"), Exit: 1, Want: agent.Quota},
	{Name: "a port that looks like a status", Stdout: fails("unexpected status 500, url: http://127.0.0.1:40129"), Exit: 1, Want: agent.Failed},
	{Name: "an unknown conversation", Stderr: "Error: no rollout found for thread id x", Exit: 1, Want: agent.ResumeFailed},
	{Name: "a broken configuration", Stderr: "Error loading config.toml", Exit: 1, Want: agent.Failed},
	{Name: "a stream that stops", Stdout: starts, Want: agent.Crashed, Calls: "shell:started"},
}

func TestInvoke(t *testing.T) {
	skip := []string{"--dangerously-bypass"}
	adaptertest.Invoke(t, invoke, []adaptertest.Start{
		{Name: "plan, confined", Turn: agent.Turn{Permissions: agent.SkipAll, ReadOnly: true, Confined: true}, Has: skip},
		{Name: "plan, unconfined", Turn: agent.Turn{Permissions: agent.SkipAll, ReadOnly: true}, Has: []string{"--sandbox read-only"}, Lacks: skip, Withheld: true},
		{Name: "flags come before resume", Turn: agent.Turn{Permissions: agent.AcceptEdits, Dir: "/p", Resume: "s"}, Has: []string{"--cd /p", "workspace-write resume s -"}},
		{Name: "no folder is made writable", Turn: agent.Turn{Permissions: agent.AcceptEdits, AddDirs: []string{"/d"}}, Lacks: []string{"--add-dir"}},
		{Name: "options", Turn: agent.Turn{Model: "m", Effort: "low", Schema: []byte("{}")}, Has: []string{"--model m", `effort="low"`, "--output-schema", "{}"}},
	})
}

func TestSignIn(t *testing.T) {
	t.Setenv("CODEX_HOME", t.TempDir())
	t.Setenv("CODEX_API_KEY", "")
	out := agent.Reply{Stderr: "Not logged in", Status: 1}
	adaptertest.SignIn(t, CLI, false, map[agent.Reply]agent.SignIn{{}: agent.Authenticated, out: agent.Unauthenticated, {Status: 2}: agent.SignInUnknown})
	t.Setenv("CODEX_API_KEY", "dummy")
	adaptertest.SignIn(t, CLI, false, map[agent.Reply]agent.SignIn{out: agent.Authenticated})
}
