package codex

import (
	"cmp"
	"os"
	"path/filepath"

	"drawbridge/internal/delegate/agent"
	"drawbridge/internal/sandbox"
	"drawbridge/internal/sandbox/egress"
	"drawbridge/internal/text/configfile"
)

const (
	keyEnv       = "CODEX_API_KEY"
	openAIKeyEnv = "OPENAI_API_KEY"
	tokenSetting = "experimental_bearer_token"
)

// A provider is an entry of model_providers.
type provider struct {
	BaseURL   string `json:"base_url"`
	KeyEnv    string `json:"env_key"`
	Token     string `json:"experimental_bearer_token"`
	UsesLogin bool   `json:"requires_openai_auth"`
}

// model follows the provider that config.toml chooses.
func model(m *sandbox.Model, state string) {
	config := agent.OpenSettings(m, filepath.Join(state, "config.toml"), configfile.TOML)
	auth := agent.OpenSettings(m, filepath.Join(state, "auth.json"), configfile.JSON)
	var providers map[string]provider
	config.Get(&providers, "model_providers")
	for name := range providers {
		config.Replace(sandbox.Placeholder, "model_providers", name, tokenSetting)
	}
	name := cmp.Or(config.Text("profiles", config.Text("profile"), "model_provider"), config.Text("model_provider"))
	p, custom := providers[name]
	baseSetting := []string{"model_providers", name, "base_url"}
	if !custom && name != "" && name != "openai" {
		return // a local one that is built in, whose port the person can allow
	}
	if !custom {
		p = provider{BaseURL: cmp.Or(config.Text("openai_base_url"), os.Getenv("OPENAI_BASE_URL")), UsesLogin: true}
		baseSetting = []string{"openai_base_url"}
	}
	api := sandbox.API{
		URL: p.BaseURL, Default: "https://api.openai.com/v1",
		Key: cmp.Or(os.Getenv(p.KeyEnv), p.Token), Header: egress.Bearer,
	}
	if api.Key == "" && p.UsesLogin {
		api.Key = loginKey(auth)
	}
	if api.Key == "" && p.UsesLogin {
		m.SignIn(sandbox.API{URL: cmp.Or(p.BaseURL, config.Text("chatgpt_base_url")), Default: "https://chatgpt.com"},
			"auth.openai.com")
		return
	}
	config.Set(m.Keep(api), baseSetting...)
	m.Setenv(cmp.Or(p.KeyEnv, keyEnv), sandbox.Placeholder)
	m.Show(filepath.Join(state, "auth.json"),
		[]byte(`{"auth_mode":"apikey","OPENAI_API_KEY":"`+sandbox.Placeholder+`"}`))
}

// loginKey returns "" where Codex would use a sign-in through the browser.
func loginKey(auth *agent.Settings) string {
	if auth.Text("tokens", "access_token") != "" && auth.Text("auth_mode") != "apikey" {
		return os.Getenv(keyEnv)
	}
	return cmp.Or(os.Getenv(keyEnv), auth.Text(openAIKeyEnv), os.Getenv(openAIKeyEnv))
}
