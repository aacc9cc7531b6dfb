package gemini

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
	t.Setenv("GEMINI_CLI_HOME", dir)
	if p := CLI.Profile(t.TempDir()); !slices.Contains(p.Private, filepath.Join(dir, ".gemini")) || !slices.Contains(p.Tokens, filepath.Join(dir, ".gemini/oauth_creds.json")) {
		t.Errorf("the profile is not of %s: %+v", dir, p)
	}
}

const (
	begins = `{"type":"init","session_id":"s"}` + "\n" + `{"type":"message","role":"user","content":"Greet."}` + "\n"
	writes = begins + `{"type":"tool_use","tool_name":"write_file","tool_id":"t"}` + "\n"
	ends   = `{"type":"result","status":"success"}`
	fails  = begins + `{"type":"result","status":"error","error":{"type":"unknown","message":"[API Error: No]"}}`
)

func says(text string) string {
	return `{"type":"message","role":"assistant","delta":true,"content":"` + text + "\"}\n"
}

func errs(kind string) string {
	return writes + `{"type":"tool_result","tool_id":"t","status":"error","error":{"type":"` + kind + "\"}}\n" + ends
}

var runs = []adaptertest.Run{
	{
		Name: "the answer is what follows the last call",
		Stdout: says("First.") + writes + `{"type":"tool_result","tool_id":"t","status":"success"}` + "\n" + says("RESOURCE_") + says("EXHAUSTED") +
			`{"type":"result","status":"success","stats":{"total_tokens":18,"input_tokens":10,"output_tokens":5,"cached":4}}`,
		Want: agent.Success, Answer: "RESOURCE_EXHAUSTED", Calls: "write_file:done", Usage: agent.Usage{Input: 6, Output: 8, Thinking: 3, CacheRead: 4, Total: 14},
	},
	{Name: "a hidden tool", Stdout: errs("tool_not_registered"), Want: agent.Denied, Calls: "write_file:denied"},
	{Name: "a made-up tool", Turn: agent.Turn{Permissions: agent.SkipAll}, Stdout: errs("tool_not_registered"), Want: agent.Success, Calls: "write_file:failed"},
	{Name: "a policy", Stdout: errs("policy_violation"), Want: agent.Denied, Calls: "write_file:denied"},
	{Name: "a warning", Stdout: begins + `{"type":"error","severity":"warning","message":"Slow."}` + "\n" + ends, Want: agent.Success},
	{Name: "a loop", Stdout: begins + `{"type":"error","severity":"warning","message":"Loop detected, stopping execution"}` + "\n" + ends, Want: agent.Failed},
	{Name: "no key", Stderr: "you must specify the GEMINI_API_KEY", Exit: 41, Want: agent.SignedOut},
	{Name: "a bad key", Stdout: fails, Exit: 145, Want: agent.SignedOut},
	{Name: "too many requests", Stdout: fails, Exit: 173, Want: agent.Quota},
	{Name: "another error", Stdout: fails, Exit: 1, Want: agent.Failed},
	{Name: "an unknown conversation", Stderr: "No previous sessions found for this project", Exit: 42, Want: agent.ResumeFailed},
	{Name: "an untrusted folder", Exit: 55, Want: agent.Failed},
	{Name: "a stream that stops", Stdout: writes, Want: agent.Crashed, Calls: "write_file:started"},
}

func TestInvoke(t *testing.T) {
	t.Setenv("GEMINI_CLI_HOME", t.TempDir())
	skip := []string{"yolo"}
	adaptertest.Invoke(t, invoke, []adaptertest.Start{
		{Name: "plan, confined", Turn: agent.Turn{Permissions: agent.SkipAll, ReadOnly: true, Confined: true}, Has: skip},
		{Name: "plan, unconfined", Turn: agent.Turn{Permissions: agent.SkipAll, ReadOnly: true}, Has: []string{"--policy", "exit_plan_mode", "write_file"}, Lacks: skip, Withheld: true},
		{Name: "edits", Turn: agent.Turn{Permissions: agent.AcceptEdits}, Has: []string{"auto_edit", "exit_plan_mode"}, Lacks: []string{"write_file"}},
		{Name: "options", Turn: agent.Turn{Resume: "s", Model: "m", AddDirs: []string{"/d"}}, Has: []string{"--resume s", "--model m", "--include-directories /d"}},
		{Name: "a comma in a folder", Turn: agent.Turn{AddDirs: []string{"/a,b"}}, Refused: true},
	})
}

func TestSignIn(t *testing.T) {
	t.Setenv("GEMINI_CLI_HOME", t.TempDir())
	for key, want := range map[string]agent.SignIn{"": agent.SignInUnknown, "dummy": agent.Authenticated} {
		t.Setenv("GEMINI_API_KEY", key)
		adaptertest.SignIn(t, CLI, false, map[agent.Reply]agent.SignIn{{}: want})
	}
}
