package delegate

import (
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/google/jsonschema-go/jsonschema"

	"drawbridge/internal/delegate/agent"
	"drawbridge/internal/fault"
	"drawbridge/internal/gate"
	"drawbridge/internal/gate/plan"
	"drawbridge/internal/secret"
	"drawbridge/internal/sys/paths"
)

// The limits of a request.
const (
	MaxPrompt      = 1 << 20
	MaxSchema      = 64 << 10
	MaxAddDirs     = 32
	MaxName        = 200
	MaxFix         = 10
	DefaultTimeout = 15 * time.Minute
	MaxTimeout     = 24 * time.Hour
)

// DefaultDirEnv names a folder in which runs start unless they say otherwise,
// and may work even if it is outside the project.
const DefaultDirEnv = "AGY_DEFAULT_CWD"

// The modes.
const (
	PlanMode = "plan"
	EditMode = "accept-edits"
)

// A Request asks for one turn.
type Request struct {
	CLI    string `json:"cli"`
	Prompt string `json:"prompt"`
	// Label names a new conversation, or picks the one to follow.
	Label          string          `json:"label"`
	TimeoutSeconds *int            `json:"timeout_seconds"`
	JSONSchema     json.RawMessage `json:"json_schema"`
	// Guard turns the guard on. Nothing in a request can turn it off, or allow a host.
	Guard bool `json:"guard"`
	// Fix is how many times failed checks are sent back.
	Fix int `json:"fix"`
	Settings
}

// Settings are the arguments that a conversation's later turns inherit.
type Settings struct {
	Dir             string   `json:"cwd,omitempty"`
	Mode            string   `json:"mode,omitempty"`
	SkipPermissions *bool    `json:"skip_permissions,omitempty"`
	Model           string   `json:"model,omitempty"`
	Effort          string   `json:"effort,omitempty"`
	Agent           string   `json:"agent,omitempty"`
	Sandbox         *bool    `json:"sandbox,omitempty"`
	AddDirs         []string `json:"add_dirs,omitempty"`
	plan.Purpose
}

func (s *Settings) inherit(from Settings) {
	s.Dir = cmp.Or(s.Dir, from.Dir)
	s.Mode = cmp.Or(s.Mode, from.Mode)
	s.SkipPermissions = cmp.Or(s.SkipPermissions, from.SkipPermissions)
	s.Model = cmp.Or(s.Model, from.Model)
	s.Effort = cmp.Or(s.Effort, from.Effort)
	s.Agent = cmp.Or(s.Agent, from.Agent)
	s.Purpose = s.Or(from.Purpose)
	s.Sandbox = cmp.Or(s.Sandbox, from.Sandbox)
	if s.AddDirs == nil {
		s.AddDirs = from.AddDirs
	}
}

func (s *Settings) skips() bool { return s.SkipPermissions == nil || *s.SkipPermissions }

func (s *Settings) sandboxed() bool { return s.Sandbox != nil && *s.Sandbox }

func (r *Request) timeout() time.Duration {
	if r.TimeoutSeconds == nil {
		return DefaultTimeout
	}
	return time.Duration(*r.TimeoutSeconds) * time.Second
}

// checkForm refuses what is wrong with a request whatever its CLI and project.
func (r *Request) checkForm() error {
	switch seconds := r.TimeoutSeconds; {
	case strings.TrimSpace(r.Prompt) == "":
		return fault.New(fault.InvalidInput, "the prompt is empty").
			Then("say what the delegate is to do; it sees nothing of your conversation")
	case len(r.Prompt) > MaxPrompt:
		return fault.New(fault.InvalidInput, "the prompt is over the limit of 1 MiB").
			Then("put the bulk in a file, and name that")
	case !utf8.ValidString(r.Prompt):
		return fault.New(fault.InvalidInput, "the prompt is not UTF-8 text").Then("save it as UTF-8")
	case seconds != nil && (*seconds < 1 || *seconds > int(MaxTimeout.Seconds())):
		return fault.New(fault.InvalidInput, "the timeout must be from 1 second to 24 hours").
			Then("correct it, or leave it out for 15 minutes")
	case r.Fix < 0 || r.Fix > MaxFix:
		return fault.New(fault.InvalidInput, "fix must be from 0 to %d", MaxFix).Then("correct it, or leave it out")
	case r.Mode != "" && r.Mode != PlanMode && r.Mode != EditMode:
		return fault.New(fault.InvalidInput, "%.40q is not a mode", r.Mode).Then("use %s or %s", PlanMode, EditMode)
	case len(r.AddDirs) > MaxAddDirs:
		return fault.New(fault.InvalidInput, "add_dirs has over %d folders", MaxAddDirs).
			Then("name a folder that holds several")
	case len(r.JSONSchema) > MaxSchema:
		return fault.New(fault.InvalidInput, "json_schema is over the limit of 64 KiB").Then("ask for a simpler answer")
	}
	return cmp.Or(checkName("label", r.Label), checkName("model", r.Model),
		checkName("effort", r.Effort), checkName("agent", r.Agent))
}

// checkName keeps a value from being read as a flag, or putting a key on record.
func checkName(argument, value string) error {
	if len(value) > MaxName || strings.HasPrefix(value, "-") || strings.ContainsFunc(value, unicode.IsControl) ||
		secret.Redact(value) != value {
		return fault.New(fault.InvalidInput, "%s is not a plain name", argument).
			Then("use one line of at most %d bytes, with no dash first and no secret", MaxName)
	}
	return nil
}

// checkOptions refuses an option that cli would have to drop.
func (r *Request) checkOptions(cli *agent.CLI) error {
	for _, given := range []struct {
		option agent.Option
		set    bool
	}{
		{agent.Model, r.Model != ""},
		{agent.Effort, r.Effort != ""},
		{agent.Agent, r.Agent != ""},
		{agent.Sandbox, r.sandboxed()},
		{agent.AddDirs, len(r.AddDirs) > 0},
		{agent.JSONSchema, r.JSONSchema != nil},
	} {
		if !given.set || slices.Contains(cli.Has, given.option) {
			continue
		}
		var others []string
		for _, other := range CLIs {
			if slices.Contains(other.Has, given.option) {
				others = append(others, other.Name)
			}
		}
		return fault.New(fault.Unavailable, "%s has no %s option", cli.Title, given.option).
			Then("leave it out, or use one of: %s", strings.Join(others, ", "))
	}
	return nil
}

// compileSchema also unwraps a schema that was given as a string of JSON.
func (r *Request) compileSchema() (*jsonschema.Resolved, error) {
	var text string
	if json.Unmarshal(r.JSONSchema, &text) == nil {
		r.JSONSchema = json.RawMessage(text)
	}
	if len(r.JSONSchema) == 0 {
		r.JSONSchema = nil
		return nil, nil
	}
	const next = `give a JSON Schema that stands alone, with "type": "object" at its root`
	var schema jsonschema.Schema
	if err := json.Unmarshal(r.JSONSchema, &schema); err != nil {
		return nil, fault.New(fault.InvalidInput, "json_schema cannot be read: %w", err).Then(next)
	}
	if schema.Type != "object" {
		return nil, fault.New(fault.InvalidInput, "json_schema does not describe an object").Then(next)
	}
	resolved, err := schema.Resolve(nil)
	if err != nil {
		return nil, fault.New(fault.InvalidInput, "json_schema cannot be used: %w", err).Then(next)
	}
	return resolved, nil
}

// resolveDirs makes the folders real, and returns the project of the turn's plan.
func (s *Settings) resolveDirs(g *gate.Gate) (project string, err error) {
	allowed := os.Getenv(DefaultDirEnv)
	base := g.Workspace.Dir()
	if allowed != "" {
		if allowed, err = realDir(DefaultDirEnv, base, allowed); err != nil {
			return "", err
		}
		base = allowed
	}
	if s.Dir, err = realDir("cwd", base, s.Dir); err != nil {
		return "", err
	}
	for i, dir := range s.AddDirs {
		if s.AddDirs[i], err = realDir("add_dirs", s.Dir, dir); err != nil {
			return "", err
		}
	}
	if paths.Holds(g.Workspace.Dir(), s.Dir) {
		return g.Workspace.Dir(), nil
	}
	if paths.Holds(allowed, s.Dir) && allowed != "" {
		return s.Dir, nil
	}
	return "", fault.New(fault.AccessDenied, "cwd %s is outside the project, %s", s.Dir, g.Workspace.Dir()).
		Then("choose a folder inside it")
}

func realDir(argument, base, dir string) (string, error) {
	if !filepath.IsAbs(dir) {
		dir = filepath.Join(base, dir)
	}
	dir = paths.Real(filepath.Clean(dir))
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return "", fault.New(fault.InvalidInput, "%s: there is no folder %.500s", argument, dir).
			Then("name one that exists")
	}
	return dir, nil
}
