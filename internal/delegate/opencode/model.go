package opencode

import (
	"cmp"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"drawbridge/internal/delegate/agent"
	"drawbridge/internal/fault"
	"drawbridge/internal/network"
	"drawbridge/internal/sandbox"
	"drawbridge/internal/text/configfile"
)

// A builtIn is a provider that opencode knows without a setting.
type builtIn struct {
	url       string
	variables []string
	// signInHosts are those of a sign-in through the browser.
	signInHosts []network.Host
}

var builtIns = map[string]builtIn{
	"anthropic": {
		"https://api.anthropic.com/v1", []string{"ANTHROPIC_API_KEY"}, []network.Host{"platform.claude.com"},
	},
	"openai": {
		"https://api.openai.com/v1", []string{"OPENAI_API_KEY"}, []network.Host{"chatgpt.com", "auth.openai.com"},
	},
	"google": {
		url:       "https://generativelanguage.googleapis.com/v1beta",
		variables: []string{"GOOGLE_GENERATIVE_AI_API_KEY", "GEMINI_API_KEY"},
	},
	"openrouter":     {url: "https://openrouter.ai/api/v1", variables: []string{"OPENROUTER_API_KEY"}},
	"deepseek":       {url: "https://api.deepseek.com", variables: []string{"DEEPSEEK_API_KEY"}},
	"groq":           {url: "https://api.groq.com/openai/v1", variables: []string{"GROQ_API_KEY"}},
	"mistral":        {url: "https://api.mistral.ai/v1", variables: []string{"MISTRAL_API_KEY"}},
	"xai":            {url: "https://api.x.ai/v1", variables: []string{"XAI_API_KEY"}},
	"opencode":       {url: "https://opencode.ai/zen/v1", variables: []string{"OPENCODE_API_KEY"}},
	"github-copilot": {url: "https://api.githubcopilot.com"},
}

// options are what the guard reads, and replaces, of a provider's settings.
type options struct {
	BaseURL string `json:"baseURL"`
	APIKey  string `json:"apiKey"`
}

type provider struct {
	Options options `json:"options"`
}

// inlineEnv holds settings that go before those of every file.
const inlineEnv = "OPENCODE_CONFIG_CONTENT"

// model puts the guard before each provider that the person has a key or an address for.
func model(m *sandbox.Model, configDir, authFile string) {
	configured := readProviders(m, configDir)
	auth := agent.OpenSettings(m, authFile, configfile.JSON)
	var logins map[string]struct{ Type, Key string }
	auth.Get(&logins)
	names := slices.Concat(slices.Collect(maps.Keys(builtIns)), slices.Collect(maps.Keys(configured)))
	kept := map[string]provider{}
	signedIn := false
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		known := builtIns[name]
		api := sandbox.API{URL: configured[name].BaseURL, Default: known.url}
		api.Key = cmp.Or(configured[name].APIKey, logins[name].Key)
		for _, variable := range known.variables {
			api.Key = cmp.Or(api.Key, os.Getenv(variable))
		}
		switch {
		case api.URL == "" && api.Default == "":
		case logins[name].Type == "oauth":
			signedIn = true
			m.SignIn(api, known.signInHosts...)
		case api.Key != "" || api.URL != "":
			kept[name] = provider{options{m.Keep(api), sandbox.Placeholder}}
		}
	}
	if len(kept) == 0 && !signedIn {
		const free = "public" // the key of its own models that cost nothing
		kept["opencode"] = provider{options{m.Keep(sandbox.API{Default: builtIns["opencode"].url, Key: free}), free}}
	}
	m.Allow("models.opencode.ai")
	setInline(m, kept)
}

// readProviders returns the options that the person's settings give each provider, and masks the keys in those.
func readProviders(m *sandbox.Model, configDir string) map[string]options {
	all := map[string]options{}
	take := func(providers map[string]provider, dir string) {
		for name, p := range providers {
			all[name] = options{
				cmp.Or(expand(p.Options.BaseURL, dir), all[name].BaseURL),
				cmp.Or(expand(p.Options.APIKey, dir), all[name].APIKey),
			}
		}
	}
	files := []string{"config.json", "opencode.json", "opencode.jsonc"}
	for i, name := range files {
		files[i] = filepath.Join(configDir, name)
	}
	if file := os.Getenv("OPENCODE_CONFIG"); filepath.IsAbs(file) {
		files = append(files, file)
	}
	for _, file := range files {
		settings := agent.OpenSettings(m, file, configfile.JSONC)
		var providers map[string]provider
		settings.Get(&providers, "provider")
		take(providers, filepath.Dir(file))
		for name, p := range providers {
			settings.Replace(sandbox.Placeholder, "provider", name, "options", "apiKey")
			if keyFile := fileOf(p.Options.APIKey, filepath.Dir(file)); keyFile != "" {
				m.Show(keyFile, []byte(sandbox.Placeholder))
			}
		}
	}
	var inline struct{ Provider map[string]provider }
	_ = json.Unmarshal([]byte(os.Getenv(inlineEnv)), &inline) // setInline reports that
	take(inline.Provider, configDir)
	return all
}

// expand fills in {env:NAME}, or reads {file:PATH}.
func expand(value, dir string) string {
	if file := fileOf(value, dir); file != "" {
		content, _ := os.ReadFile(file) // opencode would do without it too
		return strings.TrimSpace(string(content))
	}
	return regexp.MustCompile(`\{env:\w+\}`).ReplaceAllStringFunc(value, func(reference string) string {
		return os.Getenv(reference[len("{env:") : len(reference)-1])
	})
}

func fileOf(value, dir string) string {
	file, isFile := strings.CutPrefix(strings.TrimSuffix(value, "}"), "{file:")
	if rest, inHome := strings.CutPrefix(file, "~/"); inHome {
		dir, _ = os.UserHomeDir() // a profile has one
		file = rest
	}
	switch {
	case !isFile:
		return ""
	case filepath.IsAbs(file):
		return file
	}
	return filepath.Join(dir, file)
}

// setInline adds the providers to the settings that the person's environment already has.
func setInline(m *sandbox.Model, providers map[string]provider) {
	text := []byte(os.Getenv(inlineEnv))
	for name, p := range providers {
		for option, value := range map[string]string{"baseURL": p.Options.BaseURL, "apiKey": p.Options.APIKey} {
			raw, _ := json.Marshal(value) // a string always encodes
			var err error
			text, _, err = configfile.Set(configfile.JSONC, text, raw, "provider", name, "options", option)
			if err != nil {
				m.Fail(fault.New(fault.InvalidInput, "%s cannot be read: %w", inlineEnv, err).
					Then("correct it, or unset it"))
			}
		}
	}
	m.Setenv(inlineEnv, string(text))
}
