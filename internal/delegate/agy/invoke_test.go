package agy

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"drawbridge/internal/delegate/agent"
	"drawbridge/internal/fault"
)

func TestAPromptArrivesIntactOrIsRefused(t *testing.T) {
	for _, prompt := range []string{"-", "--- a/b", "/usage", "python -m pytest", "é\r\n\"<&>\"\x00", strings.Repeat("x", maxPrompt)} {
		run, err := invoke(agent.Turn{Prompt: prompt, Dir: "dir", ReadOnly: true})
		var input struct{ Message struct{ Content string } }
		if err != nil || json.Unmarshal([]byte(run.Stdin), &input) != nil || input.Message.Content != prompt || strings.Count(run.Stdin, "\n") != 1 {
			t.Errorf("%.20q was sent as %.80q (error: %v)", prompt, run.Stdin, err)
		}
		if slices.Contains(run.Args, prompt) || prompt[0] == '/' && !slices.Contains(run.Args, "--disable-slash-commands") {
			t.Errorf("%.20q could be taken for a flag or a command in %q", prompt, run.Args)
		}
	}
	// agy counts bytes, and not characters.
	for _, prompt := range []string{strings.Repeat("x", maxPrompt+1), strings.Repeat("é", 96_001)} {
		if _, err := invoke(agent.Turn{Prompt: prompt}); !fault.Is(err, fault.InvalidInput) || !strings.Contains(err.Error(), "180 KiB") {
			t.Errorf("a prompt of %d bytes gave the error %v", len(prompt), err)
		}
	}
}

func TestEveryOptionBecomesAFlag(t *testing.T) {
	run, err := invoke(agent.Turn{
		Prompt: "go", Resume: "c1", Dir: "my dir", Temp: "temp", Timeout: 90 * time.Second, Model: "m", Effort: "high", Agent: "a",
		Sandbox: true, AddDirs: []string{"lib"}, Schema: json.RawMessage(`{"type":"object"}`),
	})
	want := "--input-format|stream-json|--output-format|stream-json|--print-timeout|1m40s|--disable-slash-commands|--add-dir|my dir|--add-dir|lib|" +
		"--conversation|c1|--model|m|--effort|high|--agent|a|--sandbox|--json-schema|" + filepath.Join("temp", "schema.json")
	if got := strings.Join(run.Args, "|"); err != nil || got != want || run.Files["schema.json"] != `{"type":"object"}` {
		t.Errorf("got %s with the files %q (error: %v), want %s", got, run.Files, err, want)
	}
	if _, err := invoke(agent.Turn{Prompt: "go", Effort: "utmost"}); !fault.Is(err, fault.InvalidInput) {
		t.Errorf("an unknown effort gave the error %v", err)
	}
}

func TestPermissionsAreSkippedInPlanModeOnlyUnderTheKernel(t *testing.T) {
	for _, c := range []struct {
		turn     agent.Turn
		want     string
		withheld bool
	}{
		{agent.Turn{}, "--disable-slash-commands", false},
		{agent.Turn{Permissions: agent.AcceptEdits}, "--disable-slash-commands --mode accept-edits", false},
		{agent.Turn{Permissions: agent.SkipAll}, "--disable-slash-commands --dangerously-skip-permissions", false},
		{agent.Turn{Permissions: agent.SkipAll, ReadOnly: true, Confined: true}, "--mode plan --dangerously-skip-permissions", false},
		{agent.Turn{Permissions: agent.SkipAll, ReadOnly: true}, "--mode plan", true},
		{agent.Turn{Permissions: agent.AcceptEdits, ReadOnly: true}, "--mode plan", false},
	} {
		var run agent.Invocation
		if permit(&run, c.turn); strings.Join(run.Args, " ") != c.want || (run.Withheld != "") != c.withheld {
			t.Errorf("%+v gave %+v, want %s", c.turn, run, c.want)
		}
	}
}

func TestTheProfileSharesTokensAndCopiesNothing(t *testing.T) {
	userHome := t.TempDir()
	token := filepath.Join(stateDir(userHome), "some-later-oauth-file")
	if err := os.MkdirAll(filepath.Dir(token), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(token, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	if p := profile(userHome); len(p.Kept) > 0 || !slices.Contains(p.Tokens, token) {
		t.Errorf("the profile is %+v", p)
	}
}

func TestTheProbeAndTheListsBelieveOnlyAClearAnswer(t *testing.T) {
	for _, c := range []struct {
		reply    agent.Reply
		auth     agent.SignIn
		mentions string // in the error of each list
	}{
		{agent.Reply{Stderr: "Please sign in to view available models", Status: 1}, agent.Unauthenticated, "agy_login_start"},
		{agent.Reply{Stderr: "Fetching available models...\nerror: UNAVAILABLE (code 503)", Status: 1}, agent.SignInUnknown, "status 1: UNAVAILABLE"},
		{agent.Reply{Stdout: "something new"}, agent.SignInUnknown, "no list"},
	} {
		ask := func(context.Context, ...string) (agent.Reply, error) { return c.reply, nil }
		_, modelsErr := Models(t.Context(), ask)
		_, agentsErr := Agents(t.Context(), ask)
		for _, err := range []error{modelsErr, agentsErr} {
			if err == nil || !strings.Contains(err.Error(), c.mentions) {
				t.Errorf("%+v gave the error %v, want a mention of %q", c.reply, err, c.mentions)
			}
		}
		if got := signIn(t.Context(), ask, true); got != c.auth {
			t.Errorf("%+v reads as %s, want %s", c.reply, got, c.auth)
		}
	}
}
