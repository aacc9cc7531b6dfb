// Package codex is the adapter for Codex.
package codex

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"drawbridge/internal/delegate/agent"
	"drawbridge/internal/sandbox"
)

// CLI is Codex. Its own sandbox is not offered as an option, since it cannot
// start inside Drawbridge's.
var CLI = &agent.CLI{
	Name: "codex", Title: "Codex",
	Has:        []agent.Option{agent.Model, agent.Effort, agent.AddDirs, agent.JSONSchema},
	Profile:    profile,
	Invoke:     invoke,
	Decode:     func(t agent.Turn, p *agent.Progress) agent.Decoder { return &decoder{turn: t, progress: p} },
	SignIn:     signIn,
	SignInHelp: "run `codex login` in a terminal (`codex login --device-auth` without a browser), or set CODEX_API_KEY",
}

const stateEnv = "CODEX_HOME"

func stateDir(userHome string) string {
	return cmp.Or(os.Getenv(stateEnv), filepath.Join(userHome, ".codex"))
}

// profile keeps none of the databases. One holds memories, and Codex rebuilds
// what it needs of the others from a conversation's file.
func profile(userHome string) sandbox.Profile {
	state := stateDir(userHome)
	return sandbox.Profile{
		Private: []string{state},
		Kept:    []string{filepath.Join(state, "sessions", "**", "*.jsonl")},
		Tokens:  []string{filepath.Join(state, "auth.json"), filepath.Join(state, ".credentials.json")},
		Env:     []string{keyEnv, "CODEX_ACCESS_TOKEN", openAIKeyEnv, "AZURE_OPENAI_API_KEY"},
		Roots:   []string{stateEnv},
		Model:   func(m *sandbox.Model) { model(m, state) },
	}
}

// The values of --sandbox.
const (
	readOnly       = "read-only"
	workspaceWrite = "workspace-write"
	fullAccess     = "danger-full-access"
)

// violationLog is the only place where Codex reports every command that it blocks.
const violationLog = "codex_sandboxing::violation"

// modeOf returns the sandbox that Codex puts around the model's commands.
func modeOf(t agent.Turn) string {
	switch {
	case t.Unchecked():
		return fullAccess
	case t.ReadOnly || t.Permissions == agent.AskAlways:
		return readOnly
	}
	return workspaceWrite
}

func invoke(t agent.Turn) (agent.Invocation, error) {
	// A resumed thread keeps its old folder, and loses its sandbox, unless both are given.
	run := agent.Invocation{Args: []string{"exec", "--json", "--skip-git-repo-check", "--cd", t.Dir}, Stdin: t.Prompt, PermissionMode: modeOf(t)}
	add := func(args ...string) { run.Args = append(run.Args, args...) }
	if run.PermissionMode == fullAccess {
		add("--dangerously-bypass-approvals-and-sandbox")
	} else {
		add("-c", "approval_policy=never", "--sandbox", run.PermissionMode)
		run.Env = []string{"RUST_LOG=error," + violationLog + "=warn"}
		if t.Permissions == agent.SkipAll {
			run.Withheld = "Codex could then write in plan mode"
		}
	}
	run.Flag("--model", t.Model)
	if t.Effort != "" {
		add("-c", "model_reasoning_effort="+strconv.Quote(t.Effort))
	}
	// Codex reads any folder. Naming one lets it write there, unless the kernel objects.
	if t.Confined && run.PermissionMode != readOnly {
		for _, dir := range t.AddDirs {
			add("--add-dir", dir)
		}
	}
	if t.Schema != nil {
		run.Files = map[string]string{"schema.json": string(t.Schema)}
		add("--output-schema", filepath.Join(t.Temp, "schema.json"))
	}
	run.Flag("resume", t.Resume)
	add("-")
	return run, nil
}

// signIn allows for `codex login status`, which knows nothing of keys in the
// environment or of other providers.
func signIn(ctx context.Context, ask agent.Ask, _ bool) agent.SignIn {
	if os.Getenv(keyEnv) != "" {
		return agent.Authenticated
	}
	switch reply, err := ask(ctx, "login", "status"); {
	case err == nil && reply.Status == 0:
		return agent.Authenticated
	case err == nil && strings.Contains(reply.Stdout+reply.Stderr, "Not logged in") && !namesProvider():
		return agent.Unauthenticated
	}
	return agent.SignInUnknown
}

func namesProvider() bool {
	userHome, _ := os.UserHomeDir() // without one there is no configuration
	config, _ := os.ReadFile(filepath.Join(stateDir(userHome), "config.toml"))
	return strings.Contains(string(config), "model_provider")
}
