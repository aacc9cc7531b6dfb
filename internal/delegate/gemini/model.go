package gemini

import (
	"cmp"
	"os"
	"path/filepath"

	"drawbridge/internal/delegate/agent"
	"drawbridge/internal/sandbox"
	"drawbridge/internal/sandbox/egress"
	"drawbridge/internal/secret"
	"drawbridge/internal/text/configfile"
	"drawbridge/internal/text/textfile"
)

const (
	keyEnv  = "GEMINI_API_KEY"
	baseEnv = "GOOGLE_GEMINI_BASE_URL"
	// byKey is the way of signing in that uses the key.
	byKey = "gemini-api-key"
)

func model(m *sandbox.Model, userHome string) {
	state := stateDir(userHome)
	settings := agent.OpenSettings(m, filepath.Join(state, "settings.json"), configfile.JSONC)
	value := func(name string) string {
		return cmp.Or(os.Getenv(name), dotenvValue(state, name), dotenvValue(userHome, name))
	}
	api := sandbox.API{
		URL: value(baseEnv), Default: "https://generativelanguage.googleapis.com",
		Key: value(keyEnv), Header: egress.GoogleAPIKey,
	}
	way := []string{"security", "auth", "selectedType"}
	switch {
	case cmp.Or(settings.Text(way...), byKey) != byKey:
		const codeAssist = "https://cloudcode-pa.googleapis.com"
		m.SignIn(sandbox.API{URL: value("CODE_ASSIST_ENDPOINT"), Default: codeAssist}, "oauth2.googleapis.com")
	case api.Key == "":
		m.SignIn(api) // the key may be in its own store
	default:
		m.Setenv(baseEnv, m.Keep(api))
		m.Setenv(keyEnv, sandbox.Placeholder)
		settings.Set(byKey, way...) // with a base URL, it does not work that out by itself
	}
}

func dotenvValue(dir, name string) string {
	content, _ := os.ReadFile(filepath.Join(dir, ".env")) // most people have none
	return secret.DotenvValue(string(textfile.Decode(content)), name)
}
