package sandbox

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/bmatcuk/doublestar/v4"

	"drawbridge/internal/sys/paths"
)

// A toolHome is a folder that a well-known tool must be able to write. Where it has
// no layer, the tool is given a new folder, which links to what it would miss.
type toolHome struct {
	variable, path string
	// option, if the variable holds the tool's options, is the one that names the folder.
	option string
	// linked is a pattern for what the tool only reads. copied is one for what it may replace.
	linked, copied string
	// marker is a file of the projects that use the tool. Others are spared the linking.
	marker string
}

func toolHomes() []toolHome {
	goPath := cmp.Or(append(filepath.SplitList(os.Getenv("GOPATH")), "~/go")...)
	cacheHome := cmp.Or(os.Getenv("XDG_CACHE_HOME"), "~/.cache")
	return []toolHome{
		{variable: "XDG_CACHE_HOME", path: cacheHome},
		{variable: "GOCACHE", path: cacheHome + "/go-build"},
		{variable: "GOPATH", path: goPath, linked: "{bin/*,src}"},
		{
			variable: "GOMODCACHE", path: goPath + "/pkg/mod", marker: "go.mod",
			linked: "{**/?*@v*,cache/download/**/*.{info,mod,zip,ziphash}}", copied: "cache/download/**/list",
		},
		{variable: "npm_config_cache", path: cmp.Or(os.Getenv("NPM_CONFIG_CACHE"), "~/.npm")},
		{variable: "PNPM_HOME", path: cmp.Or(os.Getenv("XDG_DATA_HOME"), "~/.local/share") + "/pnpm"},
		{variable: "YARN_GLOBAL_FOLDER", path: "~/.yarn/berry"},
		{variable: "BUN_INSTALL_CACHE_DIR", path: "~/.bun/install/cache"},
		{
			variable: "CARGO_HOME", path: "~/.cargo", marker: "Cargo.toml",
			linked: "{bin/*,config,config.toml,registry/{cache,src}/*/*,git/checkouts/*/*,git/db/*}",
			copied: "registry/index/**",
		},
		{
			variable: "MAVEN_OPTS", option: "-Dmaven.repo.local=", path: "~/.m2/repository", marker: "pom.xml",
			linked: "**/*.{jar,pom}", copied: "**/{*-SNAPSHOT.*,maven-metadata*.xml}",
		},
		{variable: "GRADLE_USER_HOME", path: "~/.gradle", linked: "{gradle.properties,init.gradle,init.d}"},
		{variable: "NUGET_PACKAGES", path: "~/.nuget/packages"},
	}
}

// realHome is where the person's own tool has its folder.
func (r *Reach) realHome(t toolHome) string {
	if t.option != "" || t.variable == "GOPATH" {
		return r.expand(t.path) // the variable holds more than that
	}
	return r.expand(cmp.Or(os.Getenv(t.variable), t.path))
}

// caches lists the folders that tools must be able to write, wherever they are.
func (r *Reach) caches() []string {
	dirs := slices.Clone(r.ownCaches)
	for _, t := range toolHomes() {
		dirs = append(dirs, r.realHome(t))
	}
	return dirs
}

// movedHomes is the folder, in a command's temporary one, of the homes that were moved.
const movedHomes = ".homes"

// moveHomes moves each tool's home that is not writable, and returns the variables
// that say so. The command finds our folder temp at seenTemp.
func (r *Reach) moveHomes(writable []string, temp, seenTemp string) (variables []string) {
	used := sync.OnceValue(r.markers)
	for _, t := range toolHomes() {
		from := r.realHome(t)
		if paths.AnyHolds(writable, from) {
			if t.variable == "GOCACHE" || t.variable == "GOMODCACHE" {
				variables = append(variables, t.variable+"="+from) // stays put if its parent moves
			}
			continue
		}
		if t.linked != "" && (t.marker == "" || used()[t.marker]) {
			t.lend(from, filepath.Join(temp, movedHomes, t.variable))
		}
		value := filepath.Join(seenTemp, movedHomes, t.variable)
		if t.option != "" {
			value = strings.TrimSpace(os.Getenv(t.variable) + " " + t.option + value)
		}
		variables = append(variables, t.variable+"="+value)
	}
	return variables
}

// markers says which of the tools' markers are in the upper folders of the work tree.
func (r *Reach) markers() map[string]bool {
	var names []string
	for _, t := range toolHomes() {
		if t.marker != "" {
			names = append(names, t.marker)
		}
	}
	found := map[string]bool{}
	for _, file := range matches(r.project.Top(), "{,*/,*/*/}{"+strings.Join(names, ",")+"}") {
		found[filepath.Base(file)] = true
	}
	return found
}

// lend fills a moved home. What fails is what the tool downloads again.
func (t toolHome) lend(from, to string) {
	_ = fs.WalkDir(os.DirFS(from), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return nil //nolint:nilerr // as above
		}
		source, target := filepath.Join(from, name), filepath.Join(to, name)
		switch {
		case entry.Type().IsRegular() && doublestar.MatchUnvalidated(t.copied, name):
			content, _ := os.ReadFile(source)
			_ = errors.Join(os.MkdirAll(filepath.Dir(target), 0o700), os.WriteFile(target, content, 0o600))
			return nil
		case doublestar.MatchUnvalidated(t.linked, name):
			_ = errors.Join(os.MkdirAll(filepath.Dir(target), 0o700), os.Symlink(source, target))
		case t.marker != "" || name == "." || name == "bin":
			return nil // only a home with a marker is worth a whole walk
		}
		if entry.IsDir() {
			return fs.SkipDir
		}
		return nil
	})
}
