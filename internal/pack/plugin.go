package pack

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"drawbridge/internal/fault"
)

const (
	pluginFile   = "plugin.json"
	serversFile  = "mcp.json"
	settingsFile = "pack.json"

	pluginSchema  = "https://agent-plugins.org/schemas/1.0.0/plugin.schema.json"
	serversSchema = "https://agent-plugins.org/schemas/1.0.0/mcp.schema.json"
)

// metadata is what plugin.json shares with the clients' own manifests.
type metadata struct {
	Name        string   `json:"name"`
	Version     string   `json:"version,omitempty"`
	Description string   `json:"description,omitempty"`
	Author      author   `json:"author,omitzero"`
	Homepage    string   `json:"homepage,omitempty"`
	Repository  string   `json:"repository,omitempty"`
	License     string   `json:"license,omitempty"`
	Keywords    []string `json:"keywords,omitempty"`
}

type author struct {
	Name  string `json:"name,omitempty"`
	Email string `json:"email,omitempty"`
	URL   string `json:"url,omitempty"`
}

// settings is pack.json. They cannot be under plugin.json's "extensions",
// whose keys are domain names.
type settings struct {
	Version    int                              `json:"version"`
	Archives   bool                             `json:"archives"`
	Files      []string                         `json:"files"`
	NotSecrets []string                         `json:"not_secrets"`
	Category   string                           `json:"category"`
	BaseURL    string                           `json:"base_url"`
	Overrides  map[string]map[string]launch     `json:"overrides"` // by client, then server
	Skills     map[string]map[string]adaptation `json:"skills"`    // by client, then skill
}

// A plugin is an Agent Plugins root that has been read and found valid.
type plugin struct {
	metadata
	settings  settings
	servers   map[string]server
	skills    map[string]skill // by the path of SKILL.md
	portable  tree             // plugin.json and mcp.json
	content   tree             // what every package holds
	adapted   map[string]tree  // by client, the skills that pack.json changes
	notPacked []string
	warnings  []string
}

func (p *plugin) warn(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(p.warnings, text) {
		p.warnings = append(p.warnings, text)
	}
}

func load(root *os.Root) (*plugin, error) {
	p := &plugin{
		portable: tree{},
		content:  tree{},
		adapted:  map[string]tree{},
		servers:  map[string]server{},
		skills:   map[string]skill{},
	}
	steps := []func(*os.Root) error{p.readManifest, p.readServers, p.readSettings, p.adaptSkills, p.collect}
	for _, step := range steps {
		if err := step(root); err != nil {
			return nil, err
		}
	}
	return p, errors.Join(slices.Concat(p.readSkills(), p.findBundled(), p.findSecrets())...)
}

func (p *plugin) readManifest(root *os.Root) error {
	data, err := readJSON(root, pluginFile, maxDocument)
	if errors.Is(err, fs.ErrNotExist) {
		return invalid("%s has no %s", root.Name(), pluginFile).Then("name the root of an Agent Plugins 1.0 package")
	} else if err != nil {
		return err
	}
	var manifest struct {
		Schema string `json:"$schema"`
		metadata
		Extensions map[string]map[string]json.RawMessage `json:"extensions"`
	}
	if err := decodeClosed(pluginFile, data, &manifest); err != nil {
		return err
	}
	p.metadata, p.portable[pluginFile] = manifest.metadata, file{data: data}
	if p.Version == "" {
		p.Version = "0.0.0"
		p.warn("%s has no version, which some clients need, so the packages say %s", pluginFile, p.Version)
	}
	switch {
	case manifest.Schema != pluginSchema:
		return invalid("%s: $schema is %q", pluginFile, manifest.Schema).
			Then("for Agent Plugins 1.0, set it to %s", pluginSchema)
	case !matches(`[a-z0-9]([a-z0-9.-]{0,62}[a-z0-9])?`, p.Name) ||
		strings.Contains(p.Name, "--") || strings.Contains(p.Name, ".."):
		return invalid("%s: the name %q is not valid", pluginFile, p.Name).
			Then("use 1 to 64 lowercase letters and digits, with single hyphens or dots between them")
	case !matches(`[\w+-]([\w.+-]{0,62}[\w+-])?`, p.Version):
		return invalid("%s: the version %q cannot be part of a file's name", pluginFile, p.Version).
			Then("use one such as 1.2.0")
	}
	return nil
}

func matches(pattern, text string) bool {
	return regexp.MustCompile(`^(?:` + pattern + `)$`).MatchString(text)
}

// nativeName is the name for clients, which allow no dots.
func (p *plugin) nativeName() string {
	return strings.Join(strings.FieldsFunc(p.Name, func(r rune) bool { return r == '.' || r == '-' }), "-")
}

func (p *plugin) nativeMetadata() metadata {
	m := p.metadata
	m.Name = p.nativeName()
	if m.Author != (author{}) {
		m.Author.Name = cmp.Or(m.Author.Name, p.Name) // Claude Code requires it
	}
	return m
}

func (p *plugin) readSettings(root *os.Root) error {
	p.settings = settings{Version: 1, Archives: true, Category: "development"}
	data, err := readJSON(root, settingsFile, maxDocument)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	var header struct{ Version int }
	if json.Unmarshal(data, &header) == nil && header.Version > 1 {
		return fault.Newer(settingsFile, header.Version, 1)
	}
	if err := decodeClosed(settingsFile, data, &p.settings); err != nil {
		return err
	}
	if base := p.settings.BaseURL; base != "" && (!strings.Contains(base, "{commit}") || checkURL(base) != nil) {
		return invalid("%s: base_url must be an HTTPS address with {commit} in it", settingsFile)
	}
	for _, client := range slices.Sorted(maps.Keys(p.settings.Overrides)) {
		if err := checkClient("overrides", client); err != nil {
			return err
		}
		for _, name := range slices.Sorted(maps.Keys(p.settings.Overrides[client])) {
			if p.servers[name].Type != stdio {
				return invalid("%s: overrides.%s names %q, which is not a stdio server in %s",
					settingsFile, client, name, serversFile)
			}
		}
	}
	return errors.Join(secretsIn(settingsFile, data)...)
}

func checkClient(key, client string) error {
	if slices.ContainsFunc(dialects, func(d *dialect) bool { return d.client == client }) {
		return nil
	}
	return invalid("%s: %s names the client %q", settingsFile, key, client).
		Then("use claude, gemini, antigravity or codex")
}
