package sandbox

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"

	"drawbridge/internal/sandbox/jail"
	"drawbridge/internal/sys/paths"
)

// A cache is a folder that build tools must be able to write.
type cache struct {
	variable string // that moves it; empty if there is none worth using
	path     string
	// readable is true if the tool mostly works with it read-only, and would
	// have to download everything again without it.
	readable bool
}

func (r *Reach) knownCaches() []cache {
	goPath := cmp.Or(append(filepath.SplitList(os.Getenv("GOPATH")), "~/go")...)
	cacheHome := cmp.Or(os.Getenv("XDG_CACHE_HOME"), "~/.cache")
	cargo := cmp.Or(os.Getenv("CARGO_HOME"), "~/.cargo")
	caches := []cache{
		{variable: "XDG_CACHE_HOME", path: cacheHome},
		{variable: "GOCACHE", path: cacheHome + "/go-build"},
		{variable: "GOMODCACHE", path: goPath + "/pkg/mod", readable: true},
		{variable: "npm_config_cache", path: cmp.Or(os.Getenv("NPM_CONFIG_CACHE"), "~/.npm")},
	}
	others := []string{
		goPath + "/pkg/sumdb", cargo, "~/.config/go", "~/.m2", "~/.gradle", "~/.yarn", "~/.bun/install", "~/.nuget",
		"~/.local/share/pnpm",
	}
	for _, path := range append(others, r.ownCaches...) {
		caches = append(caches, cache{path: path})
	}
	for i, c := range caches {
		caches[i].path = r.expand(cmp.Or(os.Getenv(c.variable), c.path))
	}
	return caches
}

// caches lists the folders that get a throwaway layer.
func (r *Reach) caches(l Layout) (dirs []string) {
	for _, c := range r.knownCaches() {
		info, err := os.Stat(c.path)
		overlaps := paths.Overlap(c.path, r.project.Top()) || paths.Overlap(c.path, l.Scratch)
		covered := paths.AnyHolds(dirs, c.path) || paths.AnyHolds(r.writable, c.path)
		if err == nil && info.IsDir() && !overlaps && !covered {
			dirs = append(dirs, c.path)
		}
	}
	return dirs
}

// cacheVariables moves each cache that the command could not write to temp.
func (r *Reach) cacheVariables(spec jail.Spec, temp string) (variables []string) {
	if !spec.BlocksWrites() {
		return nil
	}
	writable := slices.Clone(spec.Writable)
	for _, o := range spec.Overlays {
		writable = append(writable, o.Path)
	}
	for _, c := range r.knownCaches() {
		_, err := os.Stat(c.path)
		switch {
		case c.variable == "":
		case paths.AnyHolds(writable, c.path) && c.variable == "GOCACHE":
			variables = append(variables, c.variable+"="+c.path) // stays put if XDG_CACHE_HOME moves
		case !paths.AnyHolds(writable, c.path) && (err != nil || !c.readable):
			variables = append(variables, c.variable+"="+filepath.Join(temp, ".cache", c.variable))
		}
	}
	return variables
}
