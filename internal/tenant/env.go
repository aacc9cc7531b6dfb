package tenant

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"drawbridge/internal/backend"
	"drawbridge/internal/backend/credentials"
	"drawbridge/internal/fault"
	"drawbridge/internal/secret"
	"drawbridge/internal/sys/atomicfile"
	"drawbridge/internal/sys/paths"
	"drawbridge/internal/text/textfile"
)

// EnvFile is where an app's settings go by default.
const EnvFile = ".env.local"

const (
	maxEnv = 1 << 20
	// Most libraries look for commonDatabase, which may already be the user's.
	// It is ours while it equals ownDatabase.
	commonDatabase = "DATABASE_URL"
	ownDatabase    = backend.DatabaseSetting
	plain          = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-"
)

// An Env says what [Tenant.WriteEnv] did, by name only.
type Env struct {
	File  string   `json:"file"`
	Names []string `json:"names"`
	Kept  []string `json:"kept,omitempty"` // names that hold a value of the user's
	// Inactive lists resources that got no setting, because they do not work now.
	Inactive []string `json:"inactive,omitempty"`
}

type setting = backend.Setting

// WriteEnv puts an app's connection settings into the named file in the
// project's root, which it makes private and has git ignore.
func (t *Tenant) WriteEnv(ctx context.Context, name string) (Env, error) {
	if strings.Trim(name, plain) != "" ||
		!strings.HasPrefix(name, ".env") && !strings.HasSuffix(name, ".env") && name != ".dev.vars" {
		return Env{}, fault.New(fault.InvalidInput, "%q is not the name of a settings file in the project's root", name).
			Then("give one such as .env, .env.local, app.env or .dev.vars")
	}
	if t.home == nil {
		return Env{}, fault.New(fault.AccessDenied,
			"this is a guarded view, whose settings files lead to its branch already").
			Then("use them as they are")
	}
	if err := t.file.Complete(); err != nil {
		return Env{}, err
	}
	settings, inactive, err := t.settings(ctx, t.client.URL, t.file.ApplicationKey, t.client.Connection)
	if err != nil {
		return Env{}, err
	}
	old, _, err := credentials.ReadRegular(t.root, name, maxEnv)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return Env{}, err
	}
	if slices.Contains(old, 0) {
		return Env{}, fault.New(fault.InvalidState, "%s is not UTF-8", name).
			Then("save it as UTF-8, or choose another with --file")
	}
	text, env := mergeEnv(string(old), settings)
	if !settled(text, settings) {
		return Env{}, fault.New(fault.InvalidState, "%s has a stray quote, which would hide the new settings", name).
			Then("close or remove the quote, or choose another file with --file")
	}
	for _, rule := range []string{name, unfinished} {
		if err := credentials.Ignore(ctx, t.root, rule); err != nil {
			return Env{}, err
		}
	}
	env.File = name
	env.Inactive = inactive
	return env, atomicfile.Write(filepath.Join(t.root, name), []byte(text), 0o600)
}

// HasSettings reports whether a file in the project's root has a tenant's settings.
func HasSettings(root string) bool {
	entries, _ := os.ReadDir(root) // what cannot be read has none
	return slices.ContainsFunc(entries, func(e fs.DirEntry) bool {
		if !secret.IsDotenv(e.Name()) {
			return false
		}
		path := paths.Real(filepath.Join(root, e.Name()))
		text, _, _ := credentials.ReadRegular(filepath.Dir(path), filepath.Base(path), maxEnv)
		return secret.DotenvValue(string(textfile.Decode(text)), backend.KeySetting) != ""
	})
}

// SettingsOf returns the lines that [Tenant.WriteEnv] would write, with a view's stand-ins.
func (t *Tenant) SettingsOf(ctx context.Context, s *backend.StandIn) ([]string, error) {
	connection := func(context.Context, string) (string, error) { return s.Connection(nil), nil }
	settings, _, err := t.settings(ctx, s.HubURL(), s.Pass, connection)
	text, _ := mergeEnv("", settings)
	return strings.Fields(text), err
}

func (t *Tenant) settings(
	ctx context.Context, hubURL, key string, connection func(ctx context.Context, resource string) (string, error),
) (settings []setting, inactive []string, err error) {
	state, err := t.State(ctx)
	if err != nil {
		return nil, nil, err
	}
	var active []string
	for _, r := range state.Resources {
		if r.Status == "active" {
			active = append(active, r.Name)
		} else if backend.IsSlug(r.Name) {
			inactive = append(inactive, r.Name)
		}
	}
	settings = backend.Settings(hubURL, t.ID(), key, active)
	// Cohesivity's service documents no native connection.
	if !slices.Contains(active, "postgres") || t.client.URL == credentials.Service {
		return settings, inactive, nil
	}
	native, err := connection(ctx, "postgres")
	if err != nil {
		return nil, nil, err
	}
	if strings.ContainsFunc(native, func(r rune) bool { return r <= ' ' || r > '~' || r == '\'' || r == '\\' }) {
		return nil, nil, backend.Fail(backend.InvalidResponse,
			"the hub's connection string is not a URL; tell whoever runs the hub")
	}
	settings = append(settings, setting{Name: ownDatabase, Value: native}, setting{Name: commonDatabase, Value: native})
	return settings, inactive, nil
}

// assignment matches up to the end of a value, which in quotes may span lines.
// The blanks before it count as the value's, since before a # they start a comment.
var assignment = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?m)^(\x{FEFF}?[ \t]*(?:export[ \t]+)?([\w.-]+)[ \t]*=)([ \t]*"(?:\\(?s:.)|[^"\\])*"|[ \t]*'[^']*'|(?:\S|[ \t]+[^\s#])*)`)
})

// mergeEnv changes values where they stand, and adds the other settings at the end.
func mergeEnv(text string, settings []setting) (string, Env) {
	old := map[string]string{}
	for _, m := range assignment().FindAllStringSubmatch(text, -1) {
		old[m[2]] = strings.Trim(m[3], " \t\"'")
	}
	var env Env
	values := map[string]string{}
	for _, s := range settings {
		if s.Name == commonDatabase && !slices.Contains([]string{"", s.Value, old[ownDatabase]}, old[s.Name]) {
			env.Kept = append(env.Kept, s.Name)
			continue
		}
		env.Names = append(env.Names, s.Name)
		values[s.Name] = s.Value
		if strings.Trim(s.Value, plain+":/@") != "" {
			values[s.Name] = "'" + s.Value + "'"
		}
	}
	text = assignment().ReplaceAllStringFunc(text, func(found string) string {
		m := assignment().FindStringSubmatch(found)
		if value, ours := values[m[2]]; ours {
			return strings.TrimSuffix(found, strings.TrimLeft(m[3], " \t")) + value
		}
		return found
	})
	for _, name := range env.Names {
		if _, present := old[name]; !present {
			text = credentials.AppendLine(text, name+"="+values[name])
		}
	}
	return text, env
}

// settled reports whether merged text reads back as holding the settings. A
// quote of ours may have closed one that the user left open.
func settled(text string, settings []setting) bool {
	again, _ := mergeEnv(text, settings)
	return again == text
}
