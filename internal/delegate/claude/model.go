package claude

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"

	"drawbridge/internal/delegate/agent"
	"drawbridge/internal/sandbox"
	"drawbridge/internal/sandbox/egress"
	"drawbridge/internal/text/configfile"
)

const baseEnv, keyEnv = "ANTHROPIC_BASE_URL", "ANTHROPIC_API_KEY"

// credentials are the variables that can hold one, in the order in which Claude Code prefers them.
var credentials = []struct{ variable, header string }{
	{"ANTHROPIC_AUTH_TOKEN", egress.Bearer}, {keyEnv, egress.APIKey}, {"CLAUDE_CODE_OAUTH_TOKEN", egress.Bearer},
}

// ending is the part of a key by which Claude Code remembers whether the person wants it used.
func ending(key string) string { return key[max(0, len(key)-20):] }

// model finds the key in a variable, in the variables of the settings, or in the file of the account.
func model(m *sandbox.Model, state, accountFile string) {
	settings := agent.OpenSettings(m, filepath.Join(state, "settings.json"), configfile.JSONC)
	account := agent.OpenSettings(m, accountFile, configfile.JSON)
	value := func(name string) string { return cmp.Or(settings.Text("env", name), os.Getenv(name)) }
	var declined []string
	account.Get(&declined, "customApiKeyResponses", "rejected")

	api := sandbox.API{URL: value(baseEnv), Default: "https://api.anthropic.com"}
	variable := keyEnv
	for _, c := range credentials {
		if key := value(c.variable); api.Key == "" && key != "" && !slices.Contains(declined, ending(key)) {
			api.Key = key
			api.Header = c.header
			variable = c.variable
		}
	}
	if api.Key == "" {
		api.Key = account.Text("primaryApiKey")
		api.Header = egress.APIKey
	}
	m.Setenv("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1")
	if api.Key == "" {
		m.SignIn(api, "platform.claude.com")
		return
	}
	base := m.Keep(api)
	m.Setenv(baseEnv, base)
	m.Setenv(variable, sandbox.Placeholder)
	settings.Replace(base, "env", baseEnv)
	for _, c := range credentials {
		settings.Replace(sandbox.Placeholder, "env", c.variable)
	}
	account.Replace(sandbox.Placeholder, "primaryApiKey")
	account.Set(map[string][]string{"approved": {ending(sandbox.Placeholder)}, "rejected": {}}, "customApiKeyResponses")
}
