// Package claude is the adapter for Claude Code.
package claude

import (
	"cmp"
	"context"
	"encoding/json"
	"os"
	"path/filepath"

	"drawbridge/internal/delegate/agent"
	"drawbridge/internal/sandbox"
)

// CLI is Claude Code.
var CLI = &agent.CLI{
	Name: "claude", Title: "Claude Code",
	Has:        []agent.Option{agent.Model, agent.Effort, agent.Agent, agent.AddDirs, agent.JSONSchema},
	Profile:    profile,
	Invoke:     func(t agent.Turn) (agent.Invocation, error) { return invoke(t, refusesSkip()) },
	Decode:     func(_ agent.Turn, p *agent.Progress) agent.Decoder { return &decoder{progress: p} },
	SignIn:     signIn,
	SignInHelp: "run `claude auth login` in a terminal, or set ANTHROPIC_API_KEY",
}

const stateEnv = "CLAUDE_CONFIG_DIR"

func profile(userHome string) sandbox.Profile {
	state := cmp.Or(os.Getenv(stateEnv), filepath.Join(userHome, ".claude"))
	token := filepath.Join(state, ".credentials.json")
	p := sandbox.Profile{
		Private: []string{state},
		// A project's folder also has its memory, which later sessions take for instructions.
		Kept: []string{
			filepath.Join(state, "projects", "*", "*.jsonl"), filepath.Join(state, "projects", "*", "*-*-*-*-*", "**"),
		},
		Tokens: []string{token},
		SignIn: []string{filepath.Join(state, ".claude.json"), filepath.Join(state, "backups")},
		Env:    []string{"ANTHROPIC_*", "CLAUDE_CODE_OAUTH_TOKEN", "CLAUDE_CODE_CLIENT_KEY*", "AWS_BEARER_TOKEN_BEDROCK"},
		Roots:  []string{stateEnv},
	}
	account := filepath.Join(state, ".claude.json")
	if os.Getenv(stateEnv) == "" {
		account = filepath.Join(userHome, ".claude.json")
		p.PrivateFiles = []string{account} // it lists MCP servers
		p.SignIn = append(p.SignIn, account)
	}
	p.Model = func(m *sandbox.Model) { model(m, state, account) }
	return p
}

func signIn(ctx context.Context, ask agent.Ask, _ bool) agent.SignIn {
	var status struct{ LoggedIn *bool }
	reply, err := ask(ctx, "auth", "status")
	switch {
	case err != nil || json.Unmarshal([]byte(reply.Stdout), &status) != nil || status.LoggedIn == nil:
		return agent.SignInUnknown
	case *status.LoggedIn:
		return agent.Authenticated
	}
	return agent.Unauthenticated
}
