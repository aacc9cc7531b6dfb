// Package policy holds the rules that need no understanding of a project: who
// may approve, which paths are protected, and what a change may not hold.
package policy

import (
	"bytes"
	"encoding/json"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"golang.org/x/text/unicode/norm"

	"drawbridge/internal/fault"
	"drawbridge/internal/gate/plan"
	"drawbridge/internal/sys/paths"
	"drawbridge/internal/text/textfile"
	"drawbridge/internal/text/tomlfile"
	"drawbridge/internal/workspace"
)

// File is the optional file in which a project tightens the rules.
const File = "drawbridge.toml"

// A Policy is the sum of the policy files from the top of the work tree down to
// the project.
type Policy struct {
	// Role is the least that may approve.
	Role plan.Role
	// Guard puts every command under the guard.
	Guard bool
	// Checks are the commands that plans are checked by.
	Checks plan.Checks
	// Start is the command with which QA starts the app. Only the project's own file sets it.
	Start string

	sub       string
	protected []protection
}

type protection struct {
	dir     string // of the policy file, in the work tree
	pattern string
}

// brackets makes a pattern match a name such as app/[id] as it is written.
var brackets = strings.NewReplacer("[", `\[`, "]", `\]`)

// covers reports whether the rule matches name or a folder above it.
func (r protection) covers(name string) bool {
	return slices.ContainsFunc([]string{r.pattern, brackets.Replace(r.pattern)}, func(pattern string) bool {
		return doublestar.MatchUnvalidated(pattern, name) || doublestar.MatchUnvalidated(pattern+"/**", name)
	})
}

// settings are the content of a policy file.
type settings struct {
	tomlfile.Versioned
	RequiredRole   plan.Role      `toml:"required_role"`
	ProtectedPaths []string       `toml:"protected_paths"`
	RequireSpecs   bool           `toml:"require_specs"`
	Guard          bool           `toml:"guard"`
	Checks         map[string]any `toml:"checks"`
	Start          string         `toml:"start"`
}

// RequiresSpecs reports whether the text of a policy file sets require_specs. It
// goes by the words of one that does not parse, so that breaking it lifts no rule.
func RequiresSpecs(text []byte) bool {
	var s settings
	if tomlfile.Parse(File, text, &s) != nil {
		return bytes.Contains(text, []byte("require_specs"))
	}
	return s.RequireSpecs
}

// Load reads a project's policy as it is now.
func Load(w *workspace.Workspace) (*Policy, error) {
	p := &Policy{Role: plan.Developer, sub: w.Sub()}
	for dir := w.Sub(); ; dir = path.Dir(dir) {
		if err := p.add(w, dir); err != nil {
			return nil, err
		}
		if dir == "." {
			return p, nil
		}
	}
}

func (p *Policy) add(w *workspace.Workspace, dir string) error {
	file := filepath.Join(w.Top(), filepath.FromSlash(dir), File)
	s := settings{RequiredRole: plan.Developer}
	if err := tomlfile.Read(file, &s); err != nil {
		return err
	}
	if s.RequiredRole.Check() != nil {
		return fault.New(fault.InvalidState, "%s: required_role is %q", file, s.RequiredRole).
			Then("use %s or %s", plan.Developer, plan.Maintainer)
	}
	if s.RequiredRole == plan.Maintainer || isCocoFrame(w.WorkTree(), dir) {
		p.Role = plan.Maintainer
	}
	p.Guard = p.Guard || s.Guard
	if dir == p.sub {
		p.Start = strings.TrimSpace(s.Start)
	}
	for _, pattern := range s.ProtectedPaths {
		cleaned := strings.ToLower(strings.TrimSuffix(workspace.Clean(norm.NFC.String(pattern)), "/"))
		// A pattern that can match nothing would pass for a rule that is in force.
		_, absent := os.Lstat(filepath.Join(filepath.Dir(file), pattern))
		elsewhere := strings.HasPrefix(cleaned, "~/") || paths.Holds(w.Top(), pattern)
		matchless := cleaned == "." || !fs.ValidPath(strings.TrimPrefix(cleaned, "/")) || elsewhere
		if matchless || absent != nil && paths.IsMistyped(cleaned) || !doublestar.ValidatePattern(cleaned) {
			return fault.New(fault.InvalidState, "%s: %q in protected_paths is not a pattern", file, pattern).
				Then(`give each its own quotes, as in ["db/migrations/**", "LICENSE"], ` +
					"relative to that file, with forward slashes, and without ! or . or .. parts")
		}
		// As in .gitignore, a bare name matches at any depth.
		if !strings.Contains(cleaned, "/") {
			cleaned = "**/" + cleaned
		}
		p.protected = append(p.protected, protection{dir, strings.TrimPrefix(cleaned, "/")})
	}
	return p.addChecks(file, dir, s.Checks)
}

// isCocoFrame reports whether dir is the repository of the CocoFrame framework.
func isCocoFrame(tree workspace.Tree, dir string) bool {
	r, err := tree.Content(path.Join(dir, "package.json"))
	if err != nil {
		return false
	}
	defer r.Close()
	text, _ := io.ReadAll(io.LimitReader(r, 1<<20))
	if !bytes.Contains(text, []byte(`"cocoframe"`)) {
		return false
	}
	var manifest struct{ Name string }
	if json.Unmarshal(textfile.Decode(text), &manifest) != nil {
		// Breaking the file must not lift the rule.
		return regexp.MustCompile(`"name"\s*:\s*"cocoframe"`).Match(text)
	}
	return manifest.Name == "cocoframe"
}

// Allow refuses a protected path.
func (p *Policy) Allow(target workspace.Path) error {
	for _, rule := range p.protected {
		below, _ := paths.Inside(rule.dir, p.sub) // each policy file is at or above the project
		covered := func(name string) bool { return rule.covers(path.Join(strings.ToLower(below), name)) }
		if slices.ContainsFunc(target.Spellings(), covered) {
			return fault.New(fault.AccessDenied, "%s is protected by %s", target, path.Join(rule.dir, File)).
				Then("leave it out, and ask the person to change it").
				OnPage("untick it, or deny the plan")
		}
	}
	return nil
}

// Admit checks an approval against the role that its plan required, and against today's rules.
func (p *Policy) Admit(required, role plan.Role, chosen plan.Changes) error {
	for _, required := range []plan.Role{required, p.Role} {
		if !slices.Contains(required.Approvers(), role) {
			return fault.New(fault.AccessDenied, "this project needs approval by a %s, not by an %s", required, role).
				Then("if you are one, approve with --role %s", required).
				OnPage("deny the plan, or approve it in a terminal as a " + string(required))
		}
	}
	for _, c := range chosen {
		if err := p.Allow(c.Path); err != nil {
			return err
		}
	}
	return nil
}
