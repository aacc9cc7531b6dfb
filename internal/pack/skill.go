package pack

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"

	"drawbridge/internal/text/textfile"
)

// A skill is a SKILL.md that the Agent Skills specification accepts.
type skill struct{ forClaude []byte }

func isSkill(name string) bool {
	ok, _ := path.Match("skills/*/SKILL.md", name) // the pattern is well formed
	return ok
}

func (p *plugin) readSkills() (problems []error) {
	for _, name := range p.content.paths() {
		if !isSkill(name) {
			continue
		}
		s, err := p.parseSkill(name, p.content[name].data)
		if err != nil {
			problems = append(problems, invalid("%s: %w", name, err))
		}
		p.skills[name] = s
	}
	return problems
}

func (p *plugin) parseSkill(name string, data []byte) (skill, error) {
	if len(data) > maxDocument {
		return skill{}, fmt.Errorf("it is larger than %d MiB", maxDocument>>20)
	}
	text := textfile.Decode(data)
	if !utf8.Valid(text) {
		return skill{}, errors.New("it is not UTF-8; save it as that")
	}
	if !bytes.Equal(text, data) {
		p.warn("%s starts with a byte order mark, which can hide it from clients; save it as plain UTF-8", name)
	}
	front, body, err := splitSkill(text)
	if err != nil {
		return skill{}, err
	}
	fields := map[string]*yaml.Node{}
	for pair := range slices.Chunk(front.Content, 2) {
		key, value := pair[0].Value, pair[1]
		if fields[key] != nil {
			return skill{}, fmt.Errorf("line %d: %s appears twice", pair[0].Line, key)
		}
		if value.Alias != nil {
			value = value.Alias
		}
		fields[key] = value
		if err := p.checkField(name, key, value); err != nil {
			return skill{}, fmt.Errorf("line %d: %w", pair[0].Line, err)
		}
	}
	if fields["name"] == nil || fields["description"] == nil {
		return skill{}, errors.New("the front matter must give a name and a description")
	}
	p.adaptForClaude(front, fields)
	adapted, err := joinSkill(front, body)
	return skill{forClaude: adapted}, err
}

func splitSkill(text []byte) (front *yaml.Node, body string, err error) {
	head, body, ok := cutFrontMatter(string(text))
	if !ok {
		return nil, "", errors.New("it must start with front matter between two lines of ---")
	}
	var document yaml.Node
	if err := yaml.Load([]byte(head), &document); err != nil {
		return nil, "", fmt.Errorf("the front matter is not YAML: %w", err)
	}
	if len(document.Content) != 1 || document.Content[0].Kind != yaml.MappingNode {
		return nil, "", errors.New("the front matter must give a name and a description")
	}
	return document.Content[0], body, nil
}

func joinSkill(front *yaml.Node, body string) ([]byte, error) {
	front.Style = 0
	head, err := yaml.Dump(front, yaml.WithIndent(2), yaml.WithLineWidth(-1))
	return slices.Concat([]byte("---\n"), head, []byte("---\n"+body)), err
}

func textNode(value string) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: value}
}

// cutFrontMatter leaves the opening line in head, so that line numbers hold.
func cutFrontMatter(text string) (head, body string, ok bool) {
	offset := 0
	for line := range strings.Lines(text) {
		switch fence := strings.TrimRight(line, " \t\r\n") == "---"; {
		case offset == 0 && !fence:
			return "", "", false
		case offset > 0 && fence:
			return text[:offset], text[offset+len(line):], true
		}
		offset += len(line)
	}
	return "", "", false
}

func (p *plugin) checkField(name, key string, value *yaml.Node) error {
	text := func(limit int) error {
		if value.Kind != yaml.ScalarNode || value.ShortTag() == "!!null" || strings.TrimSpace(value.Value) == "" ||
			utf8.RuneCountInString(value.Value) > limit {
			return fmt.Errorf("%s must be text of 1 to %d characters", key, limit)
		}
		return nil
	}
	switch key {
	case "name":
		if !matches(`[\p{Ll}\p{Lo}\p{N}]+(-[\p{Ll}\p{Lo}\p{N}]+)*`, value.Value) {
			return fmt.Errorf("the name %q must be lowercase letters and digits, with single hyphens between them",
				value.Value)
		}
		if folder := path.Base(path.Dir(name)); value.Value != folder {
			return fmt.Errorf("the name %q must be that of its folder, %q", value.Value, folder)
		}
		return text(64)
	case "description", "license":
		return text(1024)
	case "compatibility":
		return text(500)
	case "allowed-tools":
		if value.Kind != yaml.ScalarNode {
			return errors.New("allowed-tools must be one line of names, with spaces between them")
		}
	case "metadata":
		if value.Kind != yaml.MappingNode ||
			slices.ContainsFunc(value.Content, func(n *yaml.Node) bool { return len(n.Content) > 0 }) {
			return errors.New("metadata must map names to text")
		}
	default:
		p.warn("%s: %q is not an Agent Skills field, and a strict client may skip the skill; move it under metadata",
			name, key)
	}
	return nil
}

// adaptForClaude adds the plugin's metadata, which marketplaces show, and gives
// allowed tools the names they have inside a plugin. It allows no new tool.
func (p *plugin) adaptForClaude(front *yaml.Node, fields map[string]*yaml.Node) {
	if tools := fields["allowed-tools"]; tools != nil {
		for _, server := range slices.Sorted(maps.Keys(p.servers)) {
			tools.Value = regexp.MustCompile(`\bmcp__(`+regexp.QuoteMeta(server)+`)(__|[\s,]|$)`).
				ReplaceAllString(tools.Value, "mcp__plugin_"+p.nativeName()+"_${1}${2}")
		}
	}
	tags := &yaml.Node{Kind: yaml.SequenceNode, Style: yaml.FlowStyle}
	for _, keyword := range p.Keywords {
		tags.Content = append(tags.Content, textNode(keyword))
	}
	add := func(key string, value *yaml.Node) {
		if fields[key] == nil && (value.Value != "" || value.Content != nil) {
			front.Content = append(front.Content, textNode(key), value)
		}
	}
	add("version", textNode(p.Version))
	add("author", textNode(p.Author.Name))
	add("license", textNode(p.License))
	add("tags", tags)
}
