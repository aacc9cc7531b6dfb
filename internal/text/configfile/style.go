package configfile

import (
	"fmt"
	"strings"
	"unicode"
)

// A style is a way to write values on one line.
type style struct {
	key          func(string) string
	colon, comma string
	pad          string // inside braces
}

var (
	compactJSON = style{key: quote, colon: ":", comma: ","}
	spacedJSON  = style{key: quote, colon: ": ", comma: ", "}
	inlineTOML  = style{key: tomlKey, colon: " = ", comma: ", ", pad: " "}
	flowYAML    = style{key: yamlString, colon: ": ", comma: ", "}
)

func (s style) member(key string, v *value) string { return s.key(key) + s.colon + s.inline(v) }

func (s style) inline(v *value) string {
	var parts []string
	switch {
	case v.kind == literal:
		return v.text
	case v.kind == str:
		return quote(v.text)
	case v.kind == array:
		for _, item := range v.items {
			parts = append(parts, s.inline(item))
		}
		return "[" + strings.Join(parts, s.comma) + "]"
	case v.isEmpty():
		return "{}"
	}
	for _, key := range v.keys {
		parts = append(parts, s.member(key, v.fields[key]))
	}
	return "{" + s.pad + strings.Join(parts, s.comma) + s.pad + "}"
}

// quote uses only the escapes that JSON, TOML and YAML share.
func quote(s string) string {
	var b strings.Builder
	b.WriteByte('"')
	for _, r := range s {
		switch {
		case r == '"' || r == '\\':
			b.WriteString(`\` + string(r))
		case r == '\n':
			b.WriteString(`\n`)
		case r <= 0xffff && !unicode.IsPrint(r):
			fmt.Fprintf(&b, `\u%04x`, r)
		default:
			b.WriteRune(r)
		}
	}
	return b.String() + `"`
}

const (
	letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
	bareKey = letters + "0123456789_-"
)

func tomlKey(key string) string {
	if key != "" && strings.Trim(key, bareKey) == "" {
		return key
	}
	return quote(key)
}

// yamlString leaves out the quotes where no version of YAML reads anything but a string.
func yamlString(s string) string {
	switch strings.ToLower(s) {
	case "", "y", "n", "yes", "no", "on", "off", "true", "false", "null":
		return quote(s)
	}
	if strings.ContainsAny(s[:1], letters+"/") && strings.Trim(s, bareKey+"/.") == "" {
		return s
	}
	return quote(s)
}
