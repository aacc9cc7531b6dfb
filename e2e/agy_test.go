//go:build linux

package e2e

import (
	"context"
	"encoding/json"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"drawbridge/internal/testkit"
	"drawbridge/internal/testkit/agystandin"
	"drawbridge/internal/testkit/mcptest"
)

// An agyServer is the real binary's MCP server, with the stand-in for agy.
type agyServer struct {
	*mcp.ClientSession
	t   *testing.T
	cmd *exec.Cmd
}

const agyServerLog = "server.log"

func agySite(t *testing.T, blueprint site) *site {
	t.Helper()
	blueprint.tools = sandboxTools(t)
	s := blueprint.build(t)
	s.env = append(s.env, "AGY_BIN="+agystandin.Install(t, testkit.OpenFolder(t, "/var/tmp")))
	return s
}

func serveAgy(t *testing.T, s *site, dir string, flags ...string) agyServer {
	t.Helper()
	log, err := os.OpenFile(filepath.Join(s.home, agyServerLog), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	testkit.Must(t, err)
	defer log.Close()
	cmd := s.command(t, append([]string{"drawbridge", "mcp"}, flags...)...)
	cmd.Dir, cmd.Stderr = dir, log
	return agyServer{mcptest.Connect(t, cmd), t, cmd}
}

type agyResult struct {
	OK                                              bool
	Status, Response, Error, Permissions, Isolation string
	Conversation                                    string                         `json:"conversation_id"`
	Operation                                       string                         `json:"operation_id"`
	PermissionMode                                  string                         `json:"permission_mode"`
	Skipped                                         bool                           `json:"skip_permissions"`
	Hints                                           []string                       `json:"denied_hints"`
	Log                                             string                         `json:"log_path"`
	Calls                                           []struct{ Name, State string } `json:"tool_calls"`
	Structured                                      json.RawMessage                `json:"structured_output"`
	Sessions                                        map[string]string

	text string
}

type agyArguments = map[string]any

func (a agyServer) call(tool, wantStatus string, arguments agyArguments) agyResult {
	a.t.Helper()
	reply, err := a.CallTool(a.t.Context(), &mcp.CallToolParams{Name: tool, Arguments: arguments})
	testkit.Must(a.t, err)
	r := agyResult{text: reply.Content[0].(*mcp.TextContent).Text}
	testkit.Must(a.t, json.Unmarshal([]byte(r.text), &r))
	if r.Status != wantStatus || r.OK == reply.IsError {
		a.t.Fatalf("%s, with isError %t, answered %s; want the status %q", tool, reply.IsError, r.text, wantStatus)
	}
	return r
}

// wantOnlyIn checks that text is in no file of the home folder but those named.
func wantOnlyIn(t *testing.T, s *site, text string, names ...string) {
	t.Helper()
	var found []string
	_ = filepath.WalkDir(s.home, func(path string, entry fs.DirEntry, err error) error {
		if name := strings.TrimPrefix(path, s.home+"/"); err == nil && entry.Type().IsRegular() && strings.Contains(s.read(name), text) {
			found = append(found, name)
		}
		return nil
	})
	if strings.Join(found, " ") != strings.Join(names, " ") {
		t.Errorf("%q is in %q, want it in %q", text, found, names)
	}
}

func TestAgysEditComesBackAsAPlanAndASecondServerResumes(t *testing.T) {
	for name, blueprint := range map[string]site{
		"with namespaces":     {account: asUser, name: "café project"},
		"with Landlock alone": {account: asOwnRoot, lacks: []string{noNamespaces}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			needLandlock(t, 3)
			s := agySite(t, blueprint)
			file := filepath.Join(filepath.Base(s.project), "a.txt")
			first := serveAgy(t, s, s.project)
			wantText(t, "a signed-out run", first.call("agy_run", "signed_out", agyArguments{"prompt": "hello"}).text, "agy_login_start")
			first.call("agy_login_start", "awaiting_code", nil)
			first.call("agy_login_submit", "code_rejected", agyArguments{"code": agystandin.Code + "x"})
			first.call("agy_login_submit", "signed_in", agyArguments{"code": agystandin.Code})

			r := first.call("agy_run", "success", agyArguments{"prompt": "write a.txt two", "label": "fix", "mode": "accept-edits", "timeout_seconds": 60})
			if r.Operation == "" || !r.Skipped || r.PermissionMode != "always-proceed" || !strings.HasPrefix(r.Permissions, "permissions: ") ||
				len(r.Calls) != 1 || r.Calls[0].State != "done" || s.read(file) != "one\n" {
				t.Fatalf("a.txt holds %q after %s", s.read(file), r.text)
			}
			if info, err := os.Stat(r.Log); err != nil || info.Mode().Perm() != 0o600 || info.Size() == 0 {
				t.Errorf("the transcript is %v (error: %v)", info, err)
			}
			testkit.Must(t, first.Close())

			second := serveAgy(t, s, s.project)
			if listed := second.call("agy_sessions", "", nil); len(listed.Sessions) != 1 || listed.Sessions["fix"] != r.Conversation {
				t.Errorf("the sessions are %s", listed.text)
			}
			var next agyResult
			for name, value := range (agyArguments{"label": "fix", "session": "fix", "conversation_id": r.Conversation, "continue_last": true}) {
				next = second.call("agy_continue", "success", agyArguments{"prompt": "recall", name: value})
				if next.Conversation != r.Conversation || !strings.HasPrefix(next.Response, "write a.txt two\n") {
					t.Errorf("by %s: %s", name, next.text)
				}
			}
			s.approve(t, next.Operation)
			if got := s.read(file); got != "one\ntwo" {
				t.Errorf("after approval a.txt holds %q", got)
			}

			if r := second.call("agy_run", "success", agyArguments{"prompt": "write a.txt three", "mode": "plan"}); r.Calls[0].State != "failed" || r.Operation != "" {
				t.Errorf("in plan mode: %s", r.text)
			}
			const hooks = agystandin.StateDir + "/hooks.json"
			if second.call("agy_run", "success", agyArguments{"prompt": "write ~/" + hooks + " {}"}); s.read(hooks) != "" {
				t.Error("a run left hooks for a later start")
			}
			second.call("agy_run", "success", agyArguments{"prompt": "write ~/" + agystandin.TokenFile + " -refreshed"})
			if got := s.read(agystandin.TokenFile); got != agystandin.Token+"-refreshed" {
				t.Errorf("after a refresh the token is %q", got)
			}
			wantOnlyIn(t, s, agystandin.Token, agystandin.TokenFile)
			wantOnlyIn(t, s, agystandin.Code)
		})
	}
}

func TestAgyRunsTellTheTruth(t *testing.T) {
	t.Parallel()
	s := agySite(t, site{account: asUser})
	s.write(t, agystandin.TokenFile, agystandin.Token)
	// A chat host starts its servers just anywhere, and names its workspace.
	s.env = append(s.env, "AGY_DEFAULT_CWD="+s.project)
	server := serveAgy(t, s, "/")

	for _, prompt := range []string{"--- a/b", "/usage", "run -m pytest " + strings.Repeat("é", 75<<10)} {
		wantText(t, "the answer", server.call("agy_run", "success", agyArguments{"prompt": prompt}).Response, agystandin.Digest(prompt))
	}
	wantText(t, "the refusal", server.call("agy_run", "refused", agyArguments{"prompt": strings.Repeat("x", 200_000)}).Error, "cut")
	wantText(t, "the refusal", server.call("agy_run", "refused", agyArguments{"prompt": "hi", "cli": "codex"}).Error, "cli")
	wantText(t, "the refusal", server.call("agy_continue", "refused", agyArguments{"prompt": "hi", "session": "never"}).Error, "never")

	r := server.call("agy_run", "success", agyArguments{
		"prompt": "arguments", "session": "all", "model": "deep-high", "effort": "high", "agent": "reviewer", "sandbox": true,
		"add_dirs": []string{"/usr/share"}, "json_schema": agyArguments{"type": "object", "required": []string{"schema_bytes"}},
	})
	wantText(t, "the arguments", r.Response, "--add-dir "+s.project+" --add-dir /usr/share --model deep-high --effort high --agent reviewer --sandbox --json-schema")
	wantText(t, "the structured output", string(r.Structured), "schema_bytes")
	if status := server.call("agy_status", "", nil); status.Sessions["all"] != r.Conversation {
		t.Errorf("the status is %s", status.text)
	}

	if r := server.call("agy_run", "denied", agyArguments{"prompt": "write a.txt two", "skip_permissions": false}); r.OK || r.Skipped || len(r.Hints) == 0 || r.Operation != "" {
		t.Errorf("without permissions: %s", r.text)
	}
	server.call("agy_run", "timeout", agyArguments{"prompt": "hang", "timeout_seconds": 1})
	server.call("agy_continue", "resume_failed", agyArguments{"prompt": "recall", "conversation_id": "long-gone"})

	s.write(t, agystandin.StateDir+"/conversations/older.db", "from before Drawbridge\n")
	server.call("agy_continue", "success", agyArguments{"prompt": "hi", "conversation_id": "older", "label": "adopted"})
	wantText(t, "the history", server.call("agy_continue", "success", agyArguments{"prompt": "recall", "session": "adopted"}).Response, "from before Drawbridge")

	elsewhere := serveAgy(t, s, filepath.Dir(s.write(t, "bridge/server.mjs", "")))
	s.approve(t, elsewhere.call("agy_run", "success", agyArguments{"prompt": "write a.txt two"}).Operation)

	inPlace := serveAgy(t, s, "/", "--isolation", "off")
	if r := inPlace.call("agy_run", "success", agyArguments{"prompt": "write a.txt three"}); r.Isolation != "off" || s.read("project/a.txt") != "one\ntwothree" {
		t.Errorf("with isolation off, a.txt holds %q after %s", s.read("project/a.txt"), r.text)
	}
}

func TestAPendingSignInEndsWithAServerThatIsKilled(t *testing.T) {
	t.Parallel()
	s := agySite(t, site{account: asUser})
	s.env = append(s.env, "TMPDIR="+s.home)
	server := serveAgy(t, s, s.project)
	server.call("agy_login_start", "awaiting_code", nil)
	lock := agystandin.Lock(s.home)
	defer lock.Close()
	if free, err := lock.TryLock(); free || err != nil {
		t.Fatalf("agy is not held between calls (error: %v)", err)
	}
	testkit.Must(t, server.cmd.Process.Kill())
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	if _, err := lock.TryLockContext(ctx, 10*time.Millisecond); err != nil {
		t.Errorf("agy outlived the server: %v", err)
	}
}
