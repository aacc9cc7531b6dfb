// Package pack turns an Agent Plugins 1.0 root into the packages that each
// coding client installs, and verifies such packages.
//
// Everything is first rendered in memory, from the root alone. [Check] compares
// that with the disk, and [Build] writes the differences, so the two agree.
package pack

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"runtime"
	"slices"

	"drawbridge/internal/fault"
	"drawbridge/internal/sys/atomicfile"
	"drawbridge/internal/sys/paths"
)

// A State says how a generated path differs from what the root calls for.
type State string

// The states.
const (
	Missing State = "missing"
	Stale   State = "stale"
	Extra   State = "extra"
)

// A Difference is one path that a build writes or removes.
type Difference struct {
	Path  string `json:"path"`
	State State  `json:"state"`
}

// A Report is what a check found, or a build put right.
type Report struct {
	Package     string       `json:"package"`
	Version     string       `json:"version"`
	Files       int          `json:"files"`
	Manifest    string       `json:"manifest,omitempty"`
	Differences []Difference `json:"differences"`
	// NotPacked names what the root has for its own development, unless pack.json lists the files.
	NotPacked []string `json:"not_packed,omitempty"`
	Warnings  []string `json:"warnings,omitempty"`
}

// Check reports how the generated files in dir differ from a build, and verifies
// the archives of other versions. It writes nothing. A commit, if given, is the
// stamp to expect.
func Check(ctx context.Context, dir, commit string) (Report, error) {
	return withOutput(ctx, dir, commit, func(o *output) error {
		var problems []error
		for _, name := range manifestsIn(o.root) {
			if name != o.Manifest {
				_, err := verifyManifest(o.root, name)
				problems = append(problems, err)
			}
		}
		return errors.Join(problems...)
	})
}

// Build brings the generated files in dir up to date. A commit, if given,
// stamps the install manifest. An invalid plugin changes nothing.
func Build(ctx context.Context, dir, commit string) (Report, error) {
	return withOutput(ctx, dir, commit, (*output).write)
}

// An output is all that a root should have generated in it.
type output struct {
	Report
	root  *os.Root
	files tree
	dirs  []string // the folders that hold nothing else
}

func withOutput(ctx context.Context, dir, commit string, use func(*output) error) (Report, error) {
	if commit != "" && !matches(commitPattern, commit) {
		return Report{}, invalid("SOURCE_COMMIT is not 40 lowercase hex digits").
			Then("take it from `git rev-parse HEAD`, once the archives are committed")
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return Report{}, invalid("cannot open %s: %w", dir, errors.Unwrap(err))
	}
	defer root.Close()
	o := &output{root: root, files: tree{}}
	if err := o.render(ctx, commit); err != nil {
		return Report{}, err
	}
	if err := o.compare(); err != nil {
		return Report{}, err
	}
	return o.Report, use(o)
}

func (o *output) render(ctx context.Context, commit string) error {
	p, err := load(o.root)
	if err != nil {
		return err
	}
	o.files[claudeMarketplace] = p.marketplace()
	trees := map[string]tree{}
	for _, s := range surfaces {
		t := s.render(p)
		var c census
		for _, name := range t.paths() {
			if err := c.admit(name, int64(len(t[name].data)), false); err != nil {
				return invalid("in the package for %s, %w", s.client, err)
			}
		}
		trees[s.client] = t
		if s.marker != "" {
			o.files.graft(s.dir(), t)
			o.dirs = append(o.dirs, s.dir())
		}
	}
	if p.settings.Archives {
		release, err := p.release(ctx, o.root, trees, commit)
		if err != nil {
			return err
		}
		o.files.graft(p.releaseDir(), release)
		o.dirs = append(o.dirs, p.releaseDir())
		o.Manifest = p.releaseDir() + "/" + manifestFile
	} else if commit != "" {
		p.warn("SOURCE_COMMIT stamps nothing, as %s turns archives off", settingsFile)
	}
	o.Package = p.Name
	o.Version = p.Version
	o.Files = len(o.files)
	o.NotPacked = p.notPacked
	o.Warnings = p.warnings
	return nil
}

func (o *output) compare() error {
	o.Differences = []Difference{}
	// Writing through a link would change, and prune, some other folder.
	for _, dir := range append([]string{packagesDir, path.Dir(claudeMarketplace), path.Dir(path.Dir(o.Manifest))}, o.dirs...) {
		if info, err := o.root.Lstat(dir); err == nil && !info.IsDir() {
			return fault.New(fault.Conflict, "%s is a link or a file, where pack needs a folder", dir).
				Then("move it away")
		}
	}
	found := map[string]fs.FileInfo{}
	for _, top := range append([]string{claudeMarketplace}, o.dirs...) {
		err := fs.WalkDir(o.root.FS(), top, func(name string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() {
				return err
			}
			if _, wanted := o.files[name]; !wanted {
				o.Differences = append(o.Differences, Difference{name, Extra})
			}
			found[name], err = entry.Info()
			return err
		})
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	for _, name := range o.files.paths() {
		if info := found[name]; info == nil {
			o.Differences = append(o.Differences, Difference{name, Missing})
		} else if !o.isCurrent(name, info) {
			o.Differences = append(o.Differences, Difference{name, Stale})
		}
	}
	return nil
}

func (o *output) isCurrent(name string, info fs.FileInfo) bool {
	want := o.files[name]
	if !info.Mode().IsRegular() || info.Size() != int64(len(want.data)) ||
		runtime.GOOS != "windows" && (info.Mode()&0o100 != 0) != want.runs {
		return false
	}
	data, err := o.root.ReadFile(name)
	return err == nil && bytes.Equal(data, want.data)
}

// checkOwnership keeps a build from replacing what a person put where it writes.
func (o *output) checkOwnership() error {
	foreign := func(name string) error {
		return fault.New(fault.Conflict, "%s does not look generated, and a build would replace it", name).
			Then("move it away, or delete it")
	}
	if data, err := readJSON(o.root, claudeMarketplace, maxDocument); err == nil {
		var m marketplace
		if json.Unmarshal(data, &m) != nil || len(m.Plugins) != 1 || m.Plugins[0].Source != claudeSource {
			return foreign(claudeMarketplace)
		}
	}
	for _, s := range surfaces {
		_, err := o.root.Lstat(s.dir() + "/" + s.marker)
		if s.marker != "" && err != nil && slices.ContainsFunc(o.Differences, func(d Difference) bool {
			return d.State != Missing && paths.Holds(s.dir(), d.Path)
		}) {
			return foreign(s.dir())
		}
	}
	return nil
}

func (o *output) write() error {
	if err := o.checkOwnership(); err != nil {
		return err
	}
	for _, d := range o.Differences { // extra files come first, and so are out of the way
		if err := o.mend(d); err != nil {
			return fmt.Errorf("cannot update %s: %w", d.Path, err)
		}
	}
	return nil
}

func (o *output) mend(d Difference) error {
	if d.State == Extra {
		err := o.root.Remove(d.Path)
		for dir := path.Dir(d.Path); o.root.Remove(dir) == nil; { // only an empty folder goes
			dir = path.Dir(dir)
		}
		return err
	}
	if err := o.root.MkdirAll(path.Dir(d.Path), 0o755); err != nil {
		return err
	}
	return atomicfile.WriteIn(o.root, d.Path, o.files[d.Path].data, o.files[d.Path].mode())
}
