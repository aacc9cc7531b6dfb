package route

import (
	"fmt"
	"iter"
	"path"
	"slices"
	"strings"

	"drawbridge/internal/project/script"
	"drawbridge/internal/project/source"
)

// A site is an app whose routes are being read from the names of its files.
type site struct {
	*App
	t      *source.Tree
	pkg    Package
	config *source.File // or nil
	top    settings     // of config
}

var (
	siteScripts  = []string{"ts", "js", "mjs", "mts", "cjs", "cts", "tsx", "jsx"}
	sitePackages = &source.Summary[PackageList]{Make: func(t *source.Tree) PackageList {
		list, _ := Packages(t)
		return list
	}}
)

// sites reads each package that has the framework's config file, or depends on
// it and has routes. That leaves out libraries and the top of a monorepo.
func sites(t *source.Tree, framework, dependency, config string, read func(*site)) (apps []App) {
	dirs := slices.Clone(sitePackages.Of(t))
	for _, f := range t.Files() { // an app may share the package.json of a folder above
		if !strings.Contains(f.Name, config) || !strings.HasPrefix(path.Base(f.Name), config+".") {
			continue
		}
		dir := path.Dir(f.Name)
		if owner := sitePackages.Of(t).Owner(f.Name); owner != nil && owner.Uses(dependency) &&
			!slices.ContainsFunc(dirs, func(p Package) bool { return p.Dir == dir }) {
			dirs = append(dirs, *owner)
			dirs[len(dirs)-1].Dir = dir
		}
	}
	for _, p := range dirs {
		s := &site{App: &App{Framework: framework, Dir: p.Dir}, t: t, pkg: p}
		s.config = s.file(config, siteScripts)
		if s.config == nil && !p.Uses(dependency) {
			continue
		}
		own := s.settings(s.config)
		s.top = own.top
		if own.borrowed {
			s.unknown("%s takes settings from another module", s.config.Name)
		}
		read(s)
		if slices.ContainsFunc(s.Routes,
			func(r Route) bool { return r.Kind != Asset }) || s.config != nil && p.Uses(dependency) {
			apps = append(apps, *s.App)
		}
	}
	return apps
}

func (s *site) unknown(format string, args ...any) {
	if reason := fmt.Sprintf(format, args...); !slices.Contains(s.Unknown, reason) {
		s.Unknown = append(s.Unknown, reason)
	}
}

// file returns the app's file of that stem with the first extension that exists, or nil.
func (s *site) file(stem string, extensions []string) *source.File {
	return siteFile(s.t, path.Join(s.Dir, stem), extensions)
}

func siteFile(t *source.Tree, stem string, extensions []string) *source.File {
	for _, extension := range extensions {
		if f := t.File(stem + "." + extension); f != nil {
			return f
		}
	}
	return nil
}

func (s *site) has(dir string) bool {
	return len(s.t.Under(path.Join(s.Dir, dir))) > 0 || s.t.Hides(path.Join(s.Dir, dir))
}

func (s *site) settings(f *source.File) settingFile {
	if f == nil {
		return settingFile{}
	}
	read, err := settingFact.Of(f)
	if err != nil && !slices.ContainsFunc(s.Problems, func(p source.Problem) bool { return p.File == f.Name }) {
		s.Problems = append(s.Problems, source.Problem{File: f.Name, Line: script.ErrorLine(err), Message: err.Error()})
		s.unknown("%s could not be read", f.Name)
	}
	return read
}

// text returns a setting that should be one string.
func (s *site) text(otherwise string, keys ...string) string {
	v := s.top.get(keys...)
	if v.vague || len(slices.Compact(v.texts)) > 1 {
		s.unknown("its config computes %s", strings.Join(keys, "."))
		return otherwise
	}
	if len(v.texts) == 0 {
		return otherwise
	}
	return v.texts[0]
}

func (s *site) base(keys ...string) {
	if base := s.text("", keys...); base != "" && !strings.Contains(base, "//") {
		s.Base = strings.TrimSuffix(path.Join("/", base), "/")
	}
}

// distrust makes the app unknown if any of the dotted keys is set.
func (s *site) distrust(keys ...string) {
	for _, key := range keys {
		if s.top.get(strings.Split(key, ".")...).on {
			s.unknown("its config sets %s", key)
		}
	}
}

// under yields the files below one of the app's folders, each with its name from there.
func (s *site) under(dir string) iter.Seq2[string, *source.File] {
	dir = path.Join(s.Dir, dir)
	prefix := strings.TrimPrefix(dir+"/", "./")
	if s.t.Hides(dir) || strings.HasPrefix(dir, "..") {
		s.unknown("%s is ignored, linked or outside the project", dir)
	}
	from, _ := slices.BinarySearch(s.t.Opaque, prefix)
	for _, name := range s.t.Opaque[from:] {
		if !strings.HasPrefix(name, prefix) {
			break
		}
		if base := path.Base(name); base[0] != '.' && base != "node_modules" && base != "Thumbs.db" ||
			base == ".well-known" {
			s.unknown("%s is ignored or linked", name)
			break
		}
	}
	return func(yield func(string, *source.File) bool) {
		for _, f := range s.t.Under(dir) {
			if !yield(f.Name[len(prefix):], f) {
				return
			}
		}
	}
}

// layouts returns the files that find gives for each folder from root down to f's.
func (s *site) layouts(root string, f *source.File, find func(dir string) *source.File) []string {
	var chain []string
	root = path.Join(s.Dir, root)
	for dir := path.Dir(f.Name); ; dir = path.Dir(dir) {
		if layout := find(dir); layout != nil {
			chain = append(chain, layout.Name)
		}
		if dir == root || dir == "." {
			slices.Reverse(chain)
			return chain
		}
	}
}

func (s *site) middleware(f *source.File, id string) {
	s.Middleware = append(s.Middleware, Middleware{ID: id, Source: s.Framework, File: f.Name})
}

// alias adds a path that the config redirects or rewrites.
func (s *site) alias(pattern string) {
	s.Routes = append(s.Routes, Route{Kind: Page, Pattern: pattern, File: s.config.Name, Shared: true})
}
