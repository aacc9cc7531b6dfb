package sandbox

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"drawbridge/internal/sandbox/jail"
	"drawbridge/internal/sys/paths"
)

// layered lists the folders that get a throwaway layer: the home folder, and the caches outside it.
func (r *Reach) layered(l Layout) (dirs []string) {
	var candidates []string
	// An account without a home of its own may have / or /tmp for one.
	if userHome := r.expand("~"); r.userHome != "" && !paths.Holds(userHome, "/tmp") {
		candidates = aroundMounts(userHome, jail.MountsBelow(userHome))
	}
	for _, cache := range r.caches() {
		if !paths.Overlap(cache, l.Top) && !paths.Overlap(cache, l.Scratch) {
			candidates = append(candidates, cache)
		}
	}
	taken := append([]string{l.Top, r.project.Home().Path()}, r.writable...)
	for _, dir := range candidates {
		if info, err := os.Stat(dir); err == nil && info.IsDir() && !paths.AnyHolds(taken, dir) {
			dirs = append(dirs, dir)
			taken = append(taken, dir)
		}
	}
	return dirs
}

// aroundMounts returns dir or, if there are mounts in it, the largest folders in it that have none.
func aroundMounts(dir string, mounts []string) (dirs []string) {
	if !slices.ContainsFunc(mounts, func(mount string) bool { return paths.Holds(dir, mount) }) {
		return []string{dir}
	}
	if slices.Contains(mounts, dir) {
		return nil // it may be a share that no longer answers
	}
	entries, _ := os.ReadDir(dir) // what cannot be listed stays read-only
	for _, entry := range entries {
		if entry.IsDir() {
			dirs = append(dirs, aroundMounts(filepath.Join(dir, entry.Name()), mounts)...)
		}
	}
	return dirs
}

// unmissed are patterns for what tools write in a home folder, and nobody would want back.
var unmissed = []string{
	"**/{cache,Cache,caches,.cache,__pycache__,logs,telemetry}", ".local/state", ".local/share/pnpm/.tools",
	".{npm,yarn,gradle,nuget,dotnet,node-gyp}", ".m2/{repository,wrapper}", "go/pkg", "**/pnpm/store",
	".cargo/{registry,git,.*-cache*}", ".rustup/{tmp,downloads}", ".config/nextjs-nodejs",
	".*{history,hst,hsts}", ".viminfo", ".zcompdump*",
}

// homeLayers are the throwaway layers over the home folder. A nil one has no changes.
type homeLayers struct {
	dir    string
	layers []jail.Overlay
	// Changes are expected in these folders, and beside these files.
	folders, files []string
}

func (r *Reach) homeLayers(spec jail.Spec) *homeLayers {
	h := &homeLayers{dir: r.expand("~"), folders: r.ownCaches}
	for _, file := range r.access.Profile.PrivateFiles {
		h.files = append(h.files, paths.Real(file))
	}
	for _, o := range spec.Overlays {
		if o.Optional && paths.Holds(h.dir, o.Path) {
			h.layers = append(h.layers, o)
		}
	}
	return h
}

// changes lists the files that were written or deleted, as in ~/.gitconfig.
func (h *homeLayers) changes() (names []string) {
	if h == nil {
		return nil
	}
	for _, layer := range h.layers {
		_ = fs.WalkDir(os.DirFS(layer.Upper), ".", func(name string, entry fs.DirEntry, err error) error {
			if err != nil {
				return nil //nolint:nilerr // a folder that the command has closed
			}
			actual := filepath.Join(layer.Path, name)
			rel, _ := paths.Inside(h.dir, actual)
			expected := h.expects(actual, rel)
			switch {
			case entry.IsDir() && (expected || isTagged(actual) || isTagged(filepath.Join(layer.Upper, name))):
				return fs.SkipDir
			case !entry.IsDir() && !expected && differs(entry, actual):
				names = append(names, "~/"+rel)
			}
			return nil
		})
	}
	return names
}

func (h *homeLayers) expects(actual, rel string) bool {
	return paths.AnyHolds(h.folders, actual) ||
		slices.ContainsFunc(h.files, func(file string) bool { return strings.HasPrefix(actual, file) }) ||
		slices.ContainsFunc(unmissed, func(pattern string) bool { return doublestar.MatchUnvalidated(pattern, rel) })
}

// CacheTag marks a folder as a cache, by a convention that Cargo and others follow.
const CacheTag = "CACHEDIR.TAG"

func isTagged(dir string) bool {
	_, err := os.Lstat(filepath.Join(dir, CacheTag))
	return err == nil
}

// differs is false for a file that was only opened for writing.
func differs(entry fs.DirEntry, actual string) bool {
	ours, err := entry.Info()
	theirs, missing := os.Lstat(actual)
	return err != nil || missing != nil || ours.Mode() != theirs.Mode() || !ours.ModTime().Equal(theirs.ModTime())
}
