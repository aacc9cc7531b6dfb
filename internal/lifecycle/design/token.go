package design

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

const tokenNames = `font-sans font-mono
	font-size-xs font-size-sm font-size-base font-size-lg font-size-xl font-size-2xl font-size-3xl
	line-xs line-sm line-base line-lg line-xl line-2xl line-3xl
	color-border color-danger color-focus color-info color-muted color-primary color-primary-contrast
	color-primary-hover color-subtle color-success color-surface color-text color-warning
	primary-100 primary-300 primary-400 primary-500 primary-600
	neutral-0 neutral-100 neutral-300 neutral-500 neutral-700 neutral-900
	space-0 space-1 space-2 space-3 space-4 space-5 space-6 space-7 space-8
	radius radius-none radius-sm radius-lg radius-xl radius-full
	shadow-sm shadow-md shadow-lg shadow-xl`

// The limits of a profile.
const (
	maxThemes      = 8
	maxScaleValues = 32
	maxValueLength = 160
	maxIconSizes   = 16
)

type scale struct {
	name, prefix string
	values       map[string]string
}

func (p *Profile) scales() []scale {
	return []scale{{"spacing", "space-", p.Spacing}, {"radius", "radius-", p.Radius}, {"typography", "", p.Typography}, {"elevation", "shadow-", p.Elevation}}
}

func (s scale) token(key string) string {
	if s.name == "radius" && key == "default" {
		return "radius"
	}
	return s.prefix + key
}

// MainTheme is "light" if there is one, else the first by name.
func (p *Profile) MainTheme() string {
	if _, ok := p.Themes["light"]; ok {
		return "light"
	}
	return slices.Min(slices.Collect(maps.Keys(p.Themes)))
}

// Tokens returns the values of one theme and of the scales. Each is safe to put in a style sheet.
func (p *Profile) Tokens(theme string) map[string]string {
	tokens := map[string]string{}
	maps.Copy(tokens, p.Themes[theme].Variables)
	for _, s := range p.scales() {
		for key, value := range s.values {
			tokens[s.token(key)] = value
		}
	}
	return tokens
}

func (p *Profile) validate() error {
	if n := len(p.Themes); n < 1 || n > maxThemes {
		return fmt.Errorf("it has %d themes, and needs 1 to %d", n, maxThemes)
	}
	for _, name := range slices.Sorted(maps.Keys(p.Themes)) {
		if !isKey(name, 40) || name[0] < 'a' {
			return fmt.Errorf("the theme %q needs a name of lower-case letters, digits and hyphens", name)
		}
		if err := (scale{name: "themes." + name + ".variables", values: p.Themes[name].Variables}).validate(); err != nil {
			return err
		}
	}
	for _, s := range append(p.scales(), scale{name: "breakpoints", values: p.Breakpoints}) {
		if n := len(s.values); n < 1 || n > maxScaleValues {
			return fmt.Errorf("%s has %d values, and needs 1 to %d", s.name, n, maxScaleValues)
		}
		if err := s.validate(); err != nil {
			return err
		}
	}
	sizes := p.Icons.Sizes
	if len(sizes) < 1 || len(sizes) > maxIconSizes || slices.Min(sizes) < 12 || slices.Max(sizes) > 128 {
		return fmt.Errorf("icons.sizes needs 1 to %d sizes, each from 12 to 128", maxIconSizes)
	}
	return nil
}

func (s scale) validate() error {
	known := strings.Fields(tokenNames)
	for _, key := range slices.Sorted(maps.Keys(s.values)) {
		token, value := s.token(key), s.values[key]
		family, _, _ := strings.Cut(token, "-")
		_, isColour := luminance(value)
		switch {
		case !isKey(key, 32), s.name != "breakpoints" && !slices.Contains(known, token), s.name == "typography" &&
			family != "font" && family != "line":
			return fmt.Errorf("%s has the unknown token %q", s.name, key)
		case !isPlainCSS(value):
			return fmt.Errorf("%s.%s must be one CSS value of up to %d characters, without ; { } < > \\ or url()",
				s.name, key, maxValueLength)
		case s.name != "breakpoints" && !isColour && (family == "color" || family == "primary" || family == "neutral"):
			return fmt.Errorf("%s.%s is %q, and must be a colour such as #1a2b3c", s.name, key, value)
		}
	}
	return nil
}

func isKey(s string, limit int) bool {
	return s != "" && len(s) <= limit && s[0] != '-' && strings.Trim(s, "abcdefghijklmnopqrstuvwxyz0123456789-") == ""
}

func isPlainCSS(value string) bool {
	packed := strings.ToLower(strings.Join(strings.Fields(value), ""))
	return packed != "" && len(value) <= maxValueLength && !strings.ContainsAny(value, `;{}<>\`) &&
		!slices.ContainsFunc([]string{"url(", "expression(", "javascript:"}, func(s string) bool { return strings.Contains(packed, s) })
}
