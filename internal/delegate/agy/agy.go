// Package agy drives the Antigravity CLI, from the outside only: its documented
// flags and its own sign-in screens. Nothing here opens its credential files or
// contacts Google.
package agy

import (
	"os"
	"path/filepath"
	"strings"

	"drawbridge/internal/delegate/agent"
	"drawbridge/internal/sandbox"
)

// CLI is the adapter.
var CLI = &agent.CLI{
	Name: "agy", Title: "Antigravity CLI", ProgramEnv: "AGY_BIN",
	Has:        []agent.Option{agent.Model, agent.Effort, agent.Agent, agent.Sandbox, agent.AddDirs, agent.JSONSchema},
	Profile:    profile,
	Invoke:     invoke,
	Decode:     func(t agent.Turn, p *agent.Progress) agent.Decoder { return &decoder{turn: t, progress: p} },
	SignIn:     signIn,
	SignInHelp: signInHelp,
}

const signInHelp = "sign in with agy_login_start, or by running `agy` in a terminal; if it is signed in already, it is offline or its token is in a keyring: see agy_auth_help"

func stateDir(userHome string) string { return filepath.Join(userHome, ".gemini", "antigravity-cli") }

// tokenFiles are where agy keeps a sign-in when it has no keyring.
func tokenFiles(userHome string) []string {
	files := []string{filepath.Join(userHome, ".gemini", "jetski-standalone-oauth-token")}
	// The name differs between versions, and one that is missed would lose its refresh.
	entries, _ := os.ReadDir(stateDir(userHome))
	for _, entry := range entries {
		if !entry.IsDir() && strings.Contains(entry.Name(), "oauth") {
			files = append(files, filepath.Join(stateDir(userHome), entry.Name()))
		}
	}
	return files
}

// profile leaves the rest of ~/.gemini, which is other programs', read-only.
// Settings, hooks, plugins, skills and knowledge are all in the private folders.
func profile(userHome string) sandbox.Profile {
	state := stateDir(userHome)
	tokens := tokenFiles(userHome)
	p := sandbox.Profile{
		Private: []string{state, filepath.Join(userHome, ".gemini", "config")},
		Shared:  []string{filepath.Join(state, "conversations"), filepath.Join(state, "brain")}, // brain has each conversation's artifacts
		// The one outside its folder.
		PrivateFiles: tokens[:1],
		Tokens:       tokens,
		Env:          []string{"GEMINI_API_KEY", "AGY_ADC_AUTH"},
		Model:        model,
	}
	if os.Getenv("AGY_ADC_AUTH") != "" {
		agent.AllowGoogleDefaults(&p, userHome)
	}
	return p
}

// model cannot keep a key outside, since agy has no documented setting for a base URL.
// It does not start without the last host, which has the account's picture.
func model(m *sandbox.Model) {
	m.SignIn(sandbox.API{Default: "https://daily-cloudcode-pa.googleapis.com"}, "cloudcode-pa.googleapis.com",
		"generativelanguage.googleapis.com", "oauth2.googleapis.com", "lh3.googleusercontent.com")
}
