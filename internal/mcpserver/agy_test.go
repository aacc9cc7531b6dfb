//go:build unix

package mcpserver

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"drawbridge/internal/delegate/agy"
	"drawbridge/internal/fault"
	"drawbridge/internal/testkit"
	"drawbridge/internal/testkit/agystandin"
)

// An agyUser has the stand-in, a home folder of their own, and a server.
type agyUser struct {
	*testAgent
	home string
}

func newAgyUser(t *testing.T, program string, quirks ...string) agyUser {
	t.Helper()
	home := t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv(agy.CLI.ProgramEnv, program)
	t.Setenv(agystandin.QuirksVariable, strings.Join(quirks, ","))
	// The home folder is no project, and none is needed to sign in.
	t.Chdir(home)
	t.Setenv("AGY_DEFAULT_CWD", "")
	t.Cleanup(func() { // by then the server has ended
		ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
		defer cancel()
		lock := agystandin.Lock(home)
		defer lock.Close()
		if _, err := lock.TryLockContext(ctx, 10*time.Millisecond); err != nil {
			t.Errorf("agy outlived the server: %v", err)
		}
	})
	return agyUser{setup{}.connect(t), home}
}

type agyReply struct {
	agy.LoginStep
	Code            fault.Code
	Binary, Version string
	Pending         bool `json:"login_pending"`
	Models          []agy.Model
	Agents          []string
	ConfigDir       string `json:"config_dir"`

	text string
}

// ask also checks that no reply has a piece of a code, and that no consent was answered.
func (u agyUser) ask(tool string, arguments object, status agy.LoginStatus) agyReply {
	u.t.Helper()
	result, err := u.CallTool(u.t.Context(), &mcp.CallToolParams{Name: tool, Arguments: arguments})
	testkit.Must(u.t, err)
	r := agyReply{text: result.Content[0].(*mcp.TextContent).Text}
	testkit.Must(u.t, json.Unmarshal([]byte(r.text), &r))
	if r.Status != status || result.IsError == r.OK || !r.OK && r.Next == "" || strings.Contains(r.text, "4/0A") {
		u.t.Fatalf("%s, with isError %t, answered %s; want the status %q", tool, result.IsError, r.text, status)
	}
	if keys := u.file(agystandin.AnswersFile); keys != "" {
		u.t.Fatalf("%q was pressed on a page that is the person's", keys)
	}
	return r
}

func (u agyUser) file(name string) string {
	content, _ := os.ReadFile(filepath.Join(u.home, name))
	return string(content)
}

func (u agyUser) wantWholeURL(r agyReply) {
	u.t.Helper()
	if want := u.file(agystandin.URLFile); r.URL != want || len(want) < 600 {
		u.t.Fatalf("the URL is %q, want %q", r.URL, want)
	}
}

func (u agyUser) wantAgyRunning(want bool) {
	u.t.Helper()
	lock := agystandin.Lock(u.home)
	defer lock.Close()
	free, err := lock.TryLock()
	if testkit.Must(u.t, err); free == want {
		u.t.Fatalf("agy is running: %t, want %t", !free, want)
	}
}

func TestAgySignIn(t *testing.T) {
	program := agystandin.Install(t, t.TempDir())
	good, probe := object{"code": agystandin.Code}, object{"probe_auth": true}

	t.Run("after a wrong code", func(t *testing.T) {
		u := newAgyUser(t, program)
		if r := u.ask("agy_status", probe, ""); r.Auth != "unauthenticated" || r.Version != agystandin.Version || r.Binary != program {
			t.Errorf("before signing in: %s", r.text)
		}
		contains(t, u.ask("agy_models", nil, "refused").Next, "agy_login_start")
		contains(t, u.ask("agy_login_submit", good, "refused").Next, "agy_login_start")

		first := u.ask("agy_login_start", nil, agy.AwaitingCode)
		u.wantWholeURL(first)
		if again := u.ask("agy_login_start", nil, agy.AwaitingCode); again.URL != first.URL || !u.ask("agy_status", nil, "").Pending {
			t.Errorf("a second start did not find the pending sign-in: %s", again.text)
		}
		for _, code := range []string{"", " ", "4/0A\r\ry", "4/0A%0Dy", "4/0A two", "\x1b[B", strings.Repeat("4/0A", 300)} {
			if r := u.ask("agy_login_submit", object{"code": code}, "refused"); r.Code != fault.InvalidInput {
				t.Errorf("the code %.20q gave %s", code, r.text)
			}
		}
		u.wantWholeURL(u.ask("agy_login_submit", object{"code": "4/0AWrong"}, agy.CodeRejected))
		u.ask("agy_login_submit", object{"code": " " + agystandin.Code + "\r\n"}, agy.SignedIn)
		u.wantAgyRunning(false)

		if r := u.ask("agy_status", probe, ""); r.Auth != "authenticated" || r.Pending || r.Note != "" {
			t.Errorf("after signing in: %s", r.text)
		}
		if r := u.ask("agy_models", nil, ""); len(r.Models) != 2 || r.Models[1] != (agy.Model{ID: "deep-high", Label: "Deep (High)"}) {
			t.Errorf("the models are %s", r.text)
		}
		if r := u.ask("agy_agents", nil, ""); !slices.Equal(r.Agents, []string{"reviewer"}) {
			t.Errorf("the agents are %s", r.text)
		}
		if r := u.ask("agy_auth_help", nil, ""); r.ConfigDir != filepath.Join(u.home, agystandin.StateDir) {
			t.Errorf("the help is %s", r.text)
		}
		u.ask("agy_login_start", nil, agy.AlreadySignedIn)
		u.wantAgyRunning(false)
	})

	for consent, quirks := range map[string][]string{
		"colour": {agystandin.Colours, agystandin.Narrow},
		"terms":  {agystandin.Terms, agystandin.Hyperlink},
		"trust":  {agystandin.Trust, agystandin.Local, agystandin.Narrow},
	} {
		t.Run(strings.Join(quirks, " "), func(t *testing.T) {
			u := newAgyUser(t, program, quirks...)
			u.wantWholeURL(u.ask("agy_login_start", nil, agy.AwaitingCode))
			contains(t, u.ask("agy_login_submit", good, agy.SignedIn).Consent, consent)
			u.wantAgyRunning(false)
		})
	}

	t.Run("terms come first", func(t *testing.T) {
		contains(t, newAgyUser(t, program, agystandin.TermsFirst).ask("agy_login_start", nil, agy.ConsentNeeded).Next, "only the person")
	})

	t.Run("the screen is not believed", func(t *testing.T) {
		u := newAgyUser(t, program, agystandin.Forgetful)
		u.ask("agy_login_start", nil, agy.AwaitingCode)
		u.ask("agy_login_submit", good, agy.Unconfirmed)
	})

	t.Run("agy gives up", func(t *testing.T) {
		contains(t, newAgyUser(t, program, agystandin.NoTerminal).ask("agy_login_start", nil, "refused").Error, "could not open TTY")
	})

	t.Run("it ends when cancelled, and with the server", func(t *testing.T) {
		u := newAgyUser(t, program)
		first := u.ask("agy_login_start", nil, agy.AwaitingCode)
		u.ask("agy_login_cancel", nil, agy.LoginCancelled)
		u.wantAgyRunning(false)
		u.ask("agy_login_cancel", nil, agy.NonePending)
		if u.ask("agy_login_start", nil, agy.AwaitingCode).URL == first.URL {
			t.Error("a new sign-in has the old URL")
		}
		u.wantAgyRunning(true)
	})
}

func TestTheAgyToolsAreListedWhereAgyIsFoundOrWhenAskedFor(t *testing.T) {
	count := func(toolsets ...string) int {
		names := setup{Options: Options{Toolsets: toolsets}}.on(t, nil).toolNames()
		return len(slices.DeleteFunc(names, func(name string) bool { return !strings.HasPrefix(name, "agy_") }))
	}
	t.Setenv(agy.CLI.ProgramEnv, filepath.Join(t.TempDir(), "absent"))
	if byDefault, all, named := count(), count("all"), count("agy"); byDefault != 0 || all != 10 || named != 10 {
		t.Errorf("without agy there are %d of its tools by default, %d with all and %d by name", byDefault, all, named)
	}
	u := agyUser{setup{Options: Options{Toolsets: []string{"agy"}}}.on(t, nil), t.TempDir()}
	contains(t, u.ask("agy_status", nil, "").text, `"installed":false`, "correct AGY_BIN")
	contains(t, u.ask("agy_login_start", nil, "refused").Next, "correct AGY_BIN")

	t.Setenv(agy.CLI.ProgramEnv, "sh")
	if byDefault, others := count(), count("project"); byDefault != 10 || others != 0 {
		t.Errorf("with agy there are %d of its tools by default, and %d beside another toolset", byDefault, others)
	}
}
