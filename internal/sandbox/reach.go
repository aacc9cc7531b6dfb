package sandbox

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"drawbridge/internal/backend"
	"drawbridge/internal/fault"
	"drawbridge/internal/home"
	"drawbridge/internal/network"
	"drawbridge/internal/sandbox/egress"
	"drawbridge/internal/sandbox/jail"
	"drawbridge/internal/sys/filetree"
	"drawbridge/internal/sys/git"
	"drawbridge/internal/sys/paths"
	"drawbridge/internal/workspace"
)

// Access is what a command is to have besides its view.
type Access struct {
	// ReadOnly keeps it from changing even the view.
	ReadOnly bool
	// Writable lists paths outside the project that it may really change.
	Writable []string
	// Readable lists paths that it must see even if they are under /tmp.
	Readable []string
	Profile  Profile
	Files    jail.Files
	Guard    network.Guard
	// Own is true if only Drawbridge's own commands will run, in a view that has its files already.
	Own bool
}

// A Reach is an [Access] that has been checked, together with the user's settings.
type Reach struct {
	access   Access
	config   home.Config
	userHome string
	project  *workspace.Workspace
	writable []string
	readable []string
	// The paths that the settings expose, hide and call caches.
	exposed, concealed, ownCaches []string
	keeper                        *keeper // nil until a profile is applied
	// These are for the guard. A linked dotenv file is outside the work tree.
	registries             []*url.URL
	dotenvs, linkedDotenvs []string
	standIn                *backend.StandIn
	services               []egress.Service
}

// NewReach works out what a command in a project can touch.
func NewReach(ctx context.Context, project *workspace.Workspace, access Access) (*Reach, error) {
	config, err := project.Home().Config()
	if err != nil {
		return nil, err
	}
	r := &Reach{access: access, config: config, project: project}
	if !r.isGuarded() {
		r.config.Sandbox.ExposeEnv = append(r.config.Sandbox.ExposeEnv, access.Profile.Env...)
	}
	for _, dir := range slices.Concat(access.Profile.Private, access.Profile.Shared) {
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return nil, fault.New(fault.Unavailable, "cannot create the agent's own folder: %w", err).
				Then("make it writable")
		}
	}
	r.userHome, _ = os.UserHomeDir() // without one, nothing in it needs hiding
	for _, given := range access.Writable {
		path := r.expand(given)
		if _, err := os.Stat(path); err != nil {
			return nil, fault.New(fault.InvalidInput, "cannot make %s writable: %w", given, workspace.Cause(err)).
				Then("create it first")
		}
		if paths.Overlap(path, project.Top()) || paths.Overlap(path, project.Home().Path()) {
			return nil, fault.New(fault.AccessDenied,
				"%s cannot be writable: it overlaps the project or Drawbridge's own folder", given).
				Then("name a narrower path outside both")
		}
		r.writable = append(r.writable, path)
	}
	if err := r.readSettings(); err != nil {
		return nil, err
	}
	if r.isGuarded() {
		r.prepareGuard(ctx)
	}
	for _, path := range slices.Concat(access.Profile.SignIn, access.Profile.Tokens) {
		r.exposed = append(r.exposed, r.expand(path))
	}
	r.readable = slices.Clone(r.exposed)
	// These would vanish with the rest of /tmp, if they are there.
	for _, path := range slices.Concat(access.Readable, filepath.SplitList(os.Getenv("PATH")), []string{r.userHome}) {
		if filepath.IsAbs(path) {
			r.readable = append(r.readable, r.expand(path))
		}
	}
	return r, nil
}

// expand makes a path from a flag or a setting absolute and free of links.
func (r *Reach) expand(path string) string {
	if rest, ok := strings.CutPrefix(path, "~"); ok && (rest == "" || os.IsPathSeparator(rest[0])) {
		path = filepath.Join(r.userHome, rest)
	}
	abs, _ := filepath.Abs(path) // fails only if the working directory is gone, and then so does the path
	return paths.Real(abs)
}

// spec returns the confinement of a command in a view, and the variables that go with its profile.
func (r *Reach) spec(l Layout) (jail.Spec, []string, error) {
	spec := jail.Spec{
		Confinement: jail.Confinement{Namespaces: !l.Elsewhere, Landlock: jail.LandlockVersion()},
		Temp:        l.temp(), Door: l.Door,
		Writable: slices.Clone(r.writable), Readable: slices.Clone(r.readable), Hidden: r.hidden(),
	}
	if spec.Namespaces {
		spec.MaxProcesses = r.wantedLimits().Processes
	} else if r.isGuarded() {
		spec.Confinement = jail.Confinement{Seatbelt: seatbelt}
	}
	if err := errors.Join(filetree.Remove(l.Scratch), os.MkdirAll(spec.Temp, 0o700)); err != nil {
		return spec, nil, err
	}
	if l.Elsewhere {
		r.grantCopy(&spec, l)
	} else if err := r.mountView(&spec, l); err != nil {
		return spec, nil, err
	}
	moved, err := r.applyProfile(&spec, l)
	if err == nil && l.Elsewhere {
		spec.TempLink = shortLink(spec.Temp)
	}
	return spec, moved, err
}

// variables returns the environment of a command that finds its temporary folder at temp.
func (r *Reach) variables(l Layout, spec jail.Spec, granted jail.Granted, temp string) []string {
	short := cmp.Or(spec.TempLink, temp)
	env := l.placeVariables(r.environment())
	env = jail.SetEnv(env, "TMPDIR="+short, "TMP="+short, "TEMP="+short, InsideEnv+"="+l.ViewID)
	if spec.BlocksWrites() {
		env = jail.SetEnv(env, r.moveHomes(slices.Concat(spec.Writable, granted.Overlays), spec.Temp, temp)...)
	}
	if r.filterNpmrc(spec, filepath.Join(spec.Temp, npmrcName)) {
		env = jail.SetEnv(env, "npm_config_userconfig="+filepath.Join(short, npmrcName))
	}
	return env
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

// Inside reports whether this process runs in a view. Some clients start their servers
// with few variables, so where it costs little, the process's ancestors are asked too.
func Inside() bool { return os.Getenv(InsideEnv) != "" || runtime.GOOS == "linux" && jail.Sandboxed() }

func (r *Reach) mountView(spec *jail.Spec, l Layout) error {
	show := func(path, files string) {
		if l.Isolation == Overlay {
			spec.Overlays = append(spec.Overlays, jail.Overlay{Path: path, Upper: files, ReadOnly: r.access.ReadOnly})
		} else {
			spec.Binds = append(spec.Binds, jail.Bind{Path: path, Source: files, ReadOnly: r.access.ReadOnly})
		}
	}
	show(l.Top, l.Root)
	// A repository outside the work tree is part of the view too, or commits would fail.
	if common := git.OutsideDir(l.Top); common != "" {
		show(common, l.Git)
	}
	for _, b := range spec.Binds {
		if err := os.MkdirAll(b.Source, 0o700); err != nil { // a view that is only probed has no files
			return err
		}
	}
	for _, dir := range l.Lent {
		spec.Binds = append(spec.Binds, jail.Bind{Path: l.LentPath(dir), Source: dir, ReadOnly: true})
	}
	for i, dir := range r.layered(l) {
		spec.Overlays = append(spec.Overlays, jail.Overlay{Path: dir, Upper: l.scratch("upper", i), Optional: true})
	}
	for i := range spec.Overlays {
		o := &spec.Overlays[i]
		o.Work = l.scratch("work", i)
		if err := errors.Join(os.MkdirAll(o.Upper, 0o700), os.Mkdir(o.Work, 0o700)); err != nil {
			return err
		}
	}
	return nil
}

func (r *Reach) grantCopy(spec *jail.Spec, l Layout) {
	own := []string{l.Root, l.Git}
	spec.Readable = slices.Concat(own, l.Lent)
	if !r.access.ReadOnly {
		spec.Writable = append(spec.Writable, own...)
	}
	// Whatever still leads to the real project must fail, or tests would pass on its code.
	if !paths.Holds(l.Top, r.expand("~")) {
		spec.Hidden = append(spec.Hidden, l.Top)
	}
	for _, name := range l.Hidden {
		spec.Hidden = append(spec.Hidden, filepath.Join(l.Top, name))
	}
}
