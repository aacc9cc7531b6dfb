// Package opencode is the adapter for opencode.
package opencode

import (
	"cmp"
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"drawbridge/internal/delegate/agent"
	"drawbridge/internal/fault"
	"drawbridge/internal/sandbox"
)

// CLI is opencode. Its --variant is not offered as an effort, because one that
// the model lacks is silently ignored.
var CLI = &agent.CLI{
	Name: "opencode", Title: "opencode",
	Has:        []agent.Option{agent.Model, agent.Agent, agent.AddDirs},
	Profile:    profile,
	Invoke:     invoke,
	Decode:     func(t agent.Turn, p *agent.Progress) agent.Decoder { return &decoder{turn: t, progress: p} },
	SignIn:     signIn,
	SignInHelp: "run `opencode auth login` in a terminal, or set your provider's key; `opencode models` lists what it can use",
}

// profile shares the data folder, since conversations are in a database there
// whose journal comes and goes beside it.
func profile(userHome string) sandbox.Profile {
	under := func(variable, fallback string) string {
		return filepath.Join(cmp.Or(os.Getenv(variable), filepath.Join(userHome, fallback)), "opencode")
	}
	data := under("XDG_DATA_HOME", ".local/share")
	tokens := []string{filepath.Join(data, "auth.json"), filepath.Join(data, "mcp-auth.json")}
	return sandbox.Profile{
		Private: []string{
			under("XDG_CONFIG_HOME", ".config"), under("XDG_CACHE_HOME", ".cache"), under("XDG_STATE_HOME", ".local/state"),
			// These hold programs, or git repositories, whose settings can name programs.
			filepath.Join(data, "bin"), filepath.Join(data, "snapshot"), filepath.Join(data, "repos"), filepath.Join(data, "worktree"),
		},
		Shared: []string{data}, Databases: databases(data),
		Kept: tokens, Tokens: tokens,
		Env: []string{
			"OPENCODE_API_KEY", "ANTHROPIC_API_KEY", "OPENAI_API_KEY", "GEMINI_API_KEY", "GOOGLE_GENERATIVE_AI_API_KEY", "OPENROUTER_API_KEY",
			"AZURE_API_KEY", "AWS_BEARER_TOKEN_BEDROCK", "DEEPSEEK_API_KEY", "GROQ_API_KEY", "MISTRAL_API_KEY", "XAI_API_KEY",
		},
		Roots: []string{"XDG_CONFIG_HOME", "XDG_CACHE_HOME", "XDG_STATE_HOME", "XDG_DATA_HOME"},
		Model: func(m *sandbox.Model) { model(m, under("XDG_CONFIG_HOME", ".config"), tokens[0]) },
	}
}

// databases finds none before opencode's first start, which has to make one.
func databases(data string) []string {
	file := cmp.Or(os.Getenv("OPENCODE_DB"), "opencode.db")
	if info, err := os.Stat(filepath.Join(data, file)); err != nil || info.Size() == 0 {
		return nil
	}
	return []string{filepath.Join(data, file)}
}

// modeOf names a turn's permissions, and lists what they deny. Left alone,
// opencode edits and runs commands without asking.
func modeOf(t agent.Turn) (name string, denied []string) {
	switch {
	case t.Unchecked():
		return "auto", nil
	case t.ReadOnly || t.Permissions == agent.AskAlways:
		return "read-only", []string{"bash", "edit", "task"}
	}
	return "no-shell", []string{"bash", "task"}
}

func invoke(t agent.Turn) (agent.Invocation, error) {
	// A title saves a request, and the logs name the cause of an "unexpected server error".
	run := agent.Invocation{
		Args:  []string{"run", "--format", "json", "--dir", t.Dir, "--title", "Delegated by Drawbridge", "--print-logs", "--log-level", "ERROR"},
		Stdin: t.Prompt,
	}
	run.Flag("--session", t.Resume)
	run.Flag("--model", t.Model)
	run.Flag("--agent", t.Agent)
	var denied []string
	run.PermissionMode, denied = modeOf(t)
	if denied == nil {
		run.Args = append(run.Args, "--auto")
		return run, nil
	}
	if t.Permissions == agent.SkipAll {
		run.Withheld = "opencode could then write in plan mode"
	}
	rules, err := permissions(denied, t.AddDirs)
	run.Env = []string{permissionEnv + "=" + rules}
	return run, err
}

const permissionEnv = "OPENCODE_PERMISSION"

// permissions adds to the rules that the person's environment already has.
func permissions(denied, addDirs []string) (string, error) {
	var rules map[string]json.RawMessage
	if json.Unmarshal([]byte(cmp.Or(os.Getenv(permissionEnv), "{}")), &rules) != nil || rules == nil {
		return "", fault.New(fault.InvalidInput, "%s is not a JSON object", permissionEnv).
			Then("correct it, or unset it")
	}
	for _, name := range denied {
		rules[name] = json.RawMessage(`"deny"`)
	}
	if len(addDirs) > 0 && rules["external_directory"] == nil {
		allowed := map[string]string{}
		for _, dir := range addDirs {
			allowed[filepath.Join(dir, "*")] = "allow"
		}
		rules["external_directory"], _ = json.Marshal(allowed) // strings always encode
	}
	text, err := json.Marshal(rules)
	return string(text), err
}

// signIn can be sure of a signed-out opencode only from its list of models,
// since a key may be in its configuration, and some models need none.
func signIn(ctx context.Context, ask agent.Ask, thorough bool) agent.SignIn {
	if !thorough {
		reply, err := ask(ctx, "auth", "list")
		if err == nil &&
			regexp.MustCompile(`\b[1-9]\d* (credential|environment variable)`).MatchString(reply.Stdout+reply.Stderr) {
			return agent.Authenticated
		}
		return agent.SignInUnknown
	}
	switch reply, err := ask(ctx, "models"); {
	case err != nil || reply.Status != 0:
		return agent.SignInUnknown
	case strings.TrimSpace(reply.Stdout) == "":
		return agent.Unauthenticated
	}
	return agent.Authenticated
}
