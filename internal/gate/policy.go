package gate

import (
	"bytes"
	"encoding/json"
	"io"
	"io/fs"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/bmatcuk/doublestar/v4"
	"golang.org/x/text/unicode/norm"

	"drawbridge/internal/fault"
	"drawbridge/internal/text/tomlfile"
	"drawbridge/internal/workspace"
)

// PolicyFile is the optional file in which a project tightens the rules.
const PolicyFile = "drawbridge.toml"

// A Role is the capacity in which a person decides.
type Role string

// The roles. A maintainer may approve whatever a developer may.
const (
	Developer  Role = "application-developer"
	Maintainer Role = "framework-maintainer"
)

// Roles lists every role.
var Roles = []Role{Developer, Maintainer}

// Approvers lists the roles that may approve a plan that requires r.
func (r Role) Approvers() []Role { return Roles[slices.Index(Roles, r):] }

// Check refuses what is not a role.
func (r Role) Check() error {
	if !slices.Contains(Roles, r) {
		return fault.New(fault.InvalidInput, "%q is not a role", r).Then("use %s or %s", Developer, Maintainer)
	}
	return nil
}

// A policy is the sum of the policy files from the top of the work tree down to
// the project.
type policy struct {
	sub       string
	role      Role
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

func loadPolicy(w *workspace.Workspace) (*policy, error) {
	p := &policy{sub: w.Sub(), role: Developer}
	for dir := w.Sub(); ; dir = path.Dir(dir) {
		if err := p.add(w, dir); err != nil {
			return nil, err
		}
		if dir == "." {
			return p, nil
		}
	}
}

func (p *policy) add(w *workspace.Workspace, dir string) error {
	file := filepath.Join(w.Top(), filepath.FromSlash(dir), PolicyFile)
	settings := struct {
		tomlfile.Versioned
		RequiredRole   Role     `toml:"required_role"`
		ProtectedPaths []string `toml:"protected_paths"`
		RequireSpecs   bool     `toml:"require_specs"` // for the [Checker] to apply
	}{RequiredRole: Developer}
	if err := tomlfile.Read(file, &settings); err != nil {
		return err
	}
	if settings.RequiredRole.Check() != nil {
		return fault.New(fault.InvalidState, "%s: required_role is %q", file, settings.RequiredRole).Then("use %s or %s", Developer, Maintainer)
	}
	if settings.RequiredRole == Maintainer || isCocoFrame(w.WorkTree(), dir) {
		p.role = Maintainer
	}
	for _, pattern := range settings.ProtectedPaths {
		cleaned := strings.ToLower(strings.TrimSuffix(workspace.Clean(norm.NFC.String(pattern)), "/"))
		// A pattern that can match nothing would pass for a rule that is in force.
		matchless := cleaned == "." || strings.HasPrefix(cleaned, "!") || !fs.ValidPath(strings.TrimPrefix(cleaned, "/")) ||
			strings.ContainsFunc(cleaned, unicode.IsControl)
		if matchless || !doublestar.ValidatePattern(cleaned) {
			return fault.New(fault.InvalidState, "%s: %q in protected_paths is not a pattern", file, pattern).
				Then(`write it like "db/migrations/**", with forward slashes, and without ! or . or .. parts`)
		}
		// As in .gitignore, a bare name matches at any depth.
		if !strings.Contains(cleaned, "/") {
			cleaned = "**/" + cleaned
		}
		p.protected = append(p.protected, protection{dir, strings.TrimPrefix(cleaned, "/")})
	}
	return nil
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
	if json.Unmarshal(bytes.TrimPrefix(text, []byte(bom)), &manifest) != nil {
		// Breaking the file must not lift the rule.
		return regexp.MustCompile(`"name"\s*:\s*"cocoframe"`).Match(text)
	}
	return manifest.Name == "cocoframe"
}

// allow refuses a protected path.
func (p *policy) allow(target workspace.Path) error {
	for _, rule := range p.protected {
		below := strings.TrimPrefix(strings.TrimPrefix(p.sub, rule.dir), "/")
		if rule.dir == "." {
			below = p.sub
		}
		if slices.ContainsFunc(target.Spellings(), func(name string) bool { return rule.covers(path.Join(strings.ToLower(below), name)) }) {
			return fault.New(fault.AccessDenied, "%s is protected by %s", target, path.Join(rule.dir, PolicyFile)).
				Then("leave it out, and ask the person to change it")
		}
	}
	return nil
}

// admit checks an approval against the plan and against today's rules.
func (p *policy) admit(plan *Plan, role Role, targets []Target) error {
	for _, required := range []Role{plan.RequiredRole, p.role} {
		if !slices.Contains(required.Approvers(), role) {
			return fault.New(fault.AccessDenied, "this project needs approval by a %s, not by an %s", required, role).
				Then("if you are one, approve with --role %s", required)
		}
	}
	for _, t := range targets {
		if err := p.allow(t.Path); err != nil {
			return err
		}
	}
	return nil
}

// CheckPolicy returns what is wrong with the project's policy files, if anything.
func (g *Gate) CheckPolicy() error {
	_, err := loadPolicy(g.Workspace)
	return err
}
