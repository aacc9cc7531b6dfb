// Package gemini is the adapter for Gemini CLI.
package gemini

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"drawbridge/internal/delegate/agent"
	"drawbridge/internal/fault"
	"drawbridge/internal/sandbox"
)

// CLI is Gemini CLI. Its own sandbox is not offered: that needs a container
// engine, and passes the prompt on as an argument.
var CLI = &agent.CLI{
	Name: "gemini", Title: "Gemini CLI",
	Has:        []agent.Option{agent.Model, agent.AddDirs},
	Profile:    profile,
	Invoke:     invoke,
	Decode:     func(t agent.Turn, p *agent.Progress) agent.Decoder { return &decoder{turn: t, progress: p} },
	SignIn:     signIn,
	SignInHelp: "run `gemini` in a terminal and choose how to sign in, or set GEMINI_API_KEY",
}

const (
	homeEnv   = "GEMINI_CLI_HOME"
	tokenFile = "oauth_creds.json"
)

func stateDir(userHome string) string {
	return filepath.Join(cmp.Or(os.Getenv(homeEnv), userHome), ".gemini")
}

func ownStateDir() string {
	userHome, _ := os.UserHomeDir() // without one, nothing is found
	return stateDir(userHome)
}

// profile keeps only part of tmp, which also has memories and programs. Gemini
// CLI finds a project's folder there again by its .project_root.
func profile(userHome string) sandbox.Profile {
	state := stateDir(userHome)
	p := sandbox.Profile{
		Private: []string{state},
		Kept: []string{
			filepath.Join(state, "google_accounts.json"),
			filepath.Join(state, "tmp", "*", ".project_root"), filepath.Join(state, "tmp", "*", "chats", "**"),
		},
		Env:   []string{keyEnv, "GOOGLE_API_KEY"},
		Roots: []string{homeEnv},
		Model: func(m *sandbox.Model) { model(m, userHome) },
	}
	for _, name := range []string{tokenFile, "gemini-credentials.json", "mcp-oauth-tokens.json", "a2a-oauth-tokens.json"} {
		p.Tokens = append(p.Tokens, filepath.Join(state, name))
	}
	if os.Getenv("GOOGLE_GENAI_USE_VERTEXAI") == "true" {
		agent.AllowGoogleDefaults(&p, userHome)
	}
	return p
}

// Unattended, leaving Gemini CLI's plan mode is approved by itself and allows
// everything, so a restricted run may not go near it.
const (
	planTools  = `"enter_plan_mode", "exit_plan_mode"`
	writeTools = `"write_file", "replace", "run_shell_command"`
	denyPolicy = "[[rule]]\ntoolName = [%s]\ndecision = \"deny\"\npriority = 999\n"
)

func modeOf(t agent.Turn) string {
	switch {
	case t.Unchecked():
		return "yolo"
	case t.ReadOnly || t.Permissions == agent.AskAlways:
		return "default"
	}
	return "auto_edit"
}

func invoke(t agent.Turn) (agent.Invocation, error) {
	run := agent.Invocation{Stdin: t.Prompt, PermissionMode: modeOf(t), Env: []string{"NO_COLOR=1"}}
	add := func(args ...string) { run.Args = append(run.Args, args...) }
	add("--output-format", "stream-json", "--skip-trust", "--approval-mode", run.PermissionMode)
	if strings.HasPrefix(t.Prompt, "/") {
		run.Stdin = "\n" + t.Prompt // or it may be run as a slash command
	}
	if run.PermissionMode != "yolo" {
		denied := planTools
		if t.ReadOnly {
			denied += ", " + writeTools
		}
		run.Files = map[string]string{"policy.toml": fmt.Sprintf(denyPolicy, denied)}
		add("--policy", filepath.Join(t.Temp, "policy.toml"))
		// The flag takes the place of the person's own policies.
		if own := filepath.Join(ownStateDir(), "policies"); exists(own) {
			add("--policy", own)
		}
		if t.Permissions == agent.SkipAll {
			run.Withheld = "Gemini CLI could then write in plan mode"
		}
	}
	run.Flag("--resume", t.Resume)
	run.Flag("--model", t.Model)
	for _, dir := range t.AddDirs {
		if strings.Contains(dir, ",") {
			return run, fault.New(fault.InvalidInput, "Gemini CLI would split %s at its comma", dir).
				Then("name a folder above it")
		}
		add("--include-directories", dir)
	}
	return run, nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// signIn has no command to ask. A sign-in that it cannot see may be in a
// keyring or a .env file.
func signIn(context.Context, agent.Ask, bool) agent.SignIn {
	if os.Getenv(keyEnv) != "" || exists(filepath.Join(ownStateDir(), tokenFile)) {
		return agent.Authenticated
	}
	return agent.SignInUnknown
}
