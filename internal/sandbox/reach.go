package sandbox

import (
	"cmp"
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"drawbridge/internal/fault"
	"drawbridge/internal/gate"
	"drawbridge/internal/home"
	"drawbridge/internal/sandbox/jail"
	"drawbridge/internal/sys/paths"
	"drawbridge/internal/workspace"
)

// A reach is what a command can touch outside its view.
type reach struct {
	config   home.Config
	userHome string
	project  string
	writable []string
	readable []string
	profile  Profile
	keeper   *keeper // nil until a profile is applied
}

func newReach(g *gate.Gate, opts Options) (*reach, error) {
	config, err := g.Home().Config()
	if err != nil {
		return nil, err
	}
	config.Sandbox.Expose = append(config.Sandbox.Expose, opts.Profile.SignIn...)
	config.Sandbox.ExposeEnv = append(config.Sandbox.ExposeEnv, opts.Profile.Env...)
	r := &reach{config: config, project: g.Dir(), profile: opts.Profile}
	for _, dir := range slices.Concat(opts.Profile.Private, opts.Profile.Shared) {
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return nil, fault.New(fault.Unavailable, "cannot create the agent's own folder: %w", err).Then("make it writable")
		}
	}
	r.userHome, _ = os.UserHomeDir() // without one, nothing in it needs hiding
	for _, given := range opts.Writable {
		path := r.expand(given)
		if _, err := os.Stat(path); err != nil {
			return nil, fault.New(fault.InvalidInput, "cannot make %s writable: %w", given, workspace.Cause(err)).Then("create it first")
		}
		if paths.Overlap(path, g.Top()) || paths.Overlap(path, g.Home().Path()) {
			return nil, fault.New(fault.AccessDenied, "%s cannot be writable: it overlaps the project or Drawbridge's own folder", given).Then("name a narrower path outside both")
		}
		r.writable = append(r.writable, path)
	}
	for _, path := range config.Sandbox.Expose {
		r.readable = append(r.readable, r.setting(path))
	}
	// These would vanish with the rest of /tmp, if they are there.
	for _, path := range slices.Concat(opts.Readable, filepath.SplitList(os.Getenv("PATH")), []string{r.userHome}) {
		if filepath.IsAbs(path) {
			r.readable = append(r.readable, r.expand(path))
		}
	}
	return r, nil
}

// expand makes a path from a flag or a setting absolute and free of links.
func (r *reach) expand(path string) string {
	if rest, ok := strings.CutPrefix(path, "~"); ok && (rest == "" || os.IsPathSeparator(rest[0])) {
		path = filepath.Join(r.userHome, rest)
	}
	abs, _ := filepath.Abs(path) // fails only if the working directory is gone, and then so does the path
	return paths.Real(abs)
}

// setting is expand for the user's config, where a relative path starts at the project.
func (r *reach) setting(path string) string {
	if !filepath.IsAbs(path) && !strings.HasPrefix(path, "~") {
		path = filepath.Join(r.project, path)
	}
	return r.expand(path)
}

// spec returns the confinement and the environment of a turn in v.
func (r *reach) spec(v *view, readOnly bool) (jail.Spec, []string, error) {
	spec := jail.Spec{
		Landlock: landlockVersion(), Temp: v.path(scratchDir, "tmp"),
		Writable: slices.Clone(r.writable), Readable: slices.Clone(r.readable), Hidden: r.hidden(v),
	}
	if err := errors.Join(removeTree(v.path(scratchDir)), os.MkdirAll(spec.Temp, 0o700)); err != nil {
		return spec, nil, err
	}
	temp := "/tmp"
	if v.Isolation == Copy {
		r.grantCopy(&spec, v, readOnly)
	} else if err := r.mountView(&spec, v, readOnly); err != nil {
		return spec, nil, err
	}
	moved, err := r.applyProfile(&spec, v)
	if err != nil {
		return spec, nil, err
	}
	if v.Isolation == Copy {
		spec.TempLink = shortLink(spec.Temp)
		temp = cmp.Or(spec.TempLink, spec.Temp)
	}
	env := setEnv(r.environment(), "TMPDIR="+temp, "TMP="+temp, "TEMP="+temp, InsideEnv+"="+v.ID)
	env = setEnv(env, r.cacheVariables(spec, temp)...)
	if r.filterNpmrc(spec, filepath.Join(spec.Temp, npmrcName)) {
		env = setEnv(env, "npm_config_userconfig="+filepath.Join(temp, npmrcName))
	}
	return spec, setEnv(env, moved...), nil
}

// shortLink returns a new link to dir, or "". Many tools make sockets in their
// temporary folder, and a view's path leaves no room in a socket's address.
func shortLink(dir string) string {
	link := "/tmp/drawbridge-" + rand.Text()[:12]
	if runtime.GOOS == "windows" || os.Symlink(dir, link) != nil {
		return ""
	}
	return link
}

// InsideEnv is set, to the view's id, for every command in a view.
const InsideEnv = "DRAWBRIDGE_SANDBOX"

func (r *reach) mountView(spec *jail.Spec, v *view, readOnly bool) error {
	spec.Level = jail.Namespaced
	spec.Overlays = []jail.Overlay{{Path: v.gate.Top(), Upper: v.path(upperDir), ReadOnly: readOnly}}
	if common := v.outsideGitDir(); common != "" {
		spec.Overlays = append(spec.Overlays, jail.Overlay{Path: common, Upper: v.path(copyGitDir), ReadOnly: readOnly})
	}
	for i, cache := range r.caches(v) {
		spec.Overlays = append(spec.Overlays, jail.Overlay{Path: cache, Upper: v.path(scratchDir, "upper"+strconv.Itoa(i)), Optional: true})
	}
	for i := range spec.Overlays {
		o := &spec.Overlays[i]
		o.Work = v.path(scratchDir, "work"+strconv.Itoa(i))
		if err := errors.Join(os.MkdirAll(o.Upper, 0o700), os.Mkdir(o.Work, 0o700)); err != nil {
			return err
		}
	}
	return nil
}

func (r *reach) grantCopy(spec *jail.Spec, v *view, readOnly bool) {
	if spec.Landlock > 0 {
		spec.Level = jail.Landlocked
	}
	own := []string{v.inCopy(), v.path(copyGitDir)}
	spec.Readable = own
	if !readOnly {
		spec.Writable = append(spec.Writable, own...)
	}
	for _, name := range v.Hidden {
		spec.Hidden = append(spec.Hidden, filepath.Join(v.gate.Top(), name))
	}
}
