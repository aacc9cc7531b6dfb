package sandbox

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"drawbridge/internal/fault"
	"drawbridge/internal/sys/paths"
)

// readSettings finds the paths that the user's config names. An entry that
// could match nothing is an error, since it would pass for a rule that is in force.
func (r *Reach) readSettings() error {
	s := r.config.Sandbox
	refuse := func(key, entry string) error {
		return fault.New(fault.InvalidState, "%s: %q in sandbox.%s is not a name or a pattern",
			r.project.Home().ConfigPath(), entry, key).
			Then(`give each its own quotes, as in ["*.pem", "~/Documents"], without ! or variables`)
	}
	for _, name := range s.ExposeEnv {
		if _, err := path.Match(name, ""); err != nil || name == "" || strings.ContainsAny(name, ", =$") {
			return refuse("expose_env", name)
		}
	}
	for _, list := range []struct {
		key     string
		entries []string
		found   *[]string
	}{{"expose", s.Expose, &r.exposed}, {"hide", s.Hide, &r.concealed}, {"caches", s.Caches, &r.ownCaches}} {
		for _, entry := range list.entries {
			found, ok := r.find(entry)
			if !ok {
				return refuse(list.key, entry)
			}
			*list.found = append(*list.found, found...)
		}
	}
	return nil
}

// find returns the paths that one entry stands for. A relative one starts at the
// project, where a pattern without a slash matches at any depth, as in .gitignore.
func (r *Reach) find(entry string) (found []string, ok bool) {
	trimmed := strings.TrimSpace(entry)
	base, pattern := r.project.Dir(), filepath.ToSlash(trimmed)
	if filepath.IsAbs(trimmed) || strings.HasPrefix(trimmed, "~") || strings.HasPrefix(pattern, "../") {
		base, pattern = doublestar.SplitPattern(pattern)
		if !filepath.IsAbs(base) && !strings.HasPrefix(trimmed, "~") {
			base = filepath.Join(r.project.Dir(), base)
		}
	}
	literal := r.expand(filepath.Join(base, pattern))
	if _, err := os.Lstat(literal); err == nil && trimmed != "" {
		return []string{literal}, true
	}
	pattern = strings.TrimSuffix(pattern, "/")
	if pattern == "" || paths.IsMistyped(trimmed) || !doublestar.ValidatePattern(pattern) {
		return nil, false
	}
	if !strings.ContainsAny(pattern, "*?[{") {
		return []string{literal}, true
	}
	if !strings.ContainsAny(strings.TrimSuffix(trimmed, "/"), "/~") {
		pattern = "**/" + pattern
	}
	return matches(r.expand(base), path.Clean(pattern)), true
}

// matches lists what a pattern matches below base, apart from git's files and installed packages.
func matches(base, pattern string) (found []string) {
	_ = fs.WalkDir(os.DirFS(base), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || name == "." {
			return nil //nolint:nilerr // what we cannot read, the command cannot either
		}
		matched := doublestar.MatchUnvalidated(pattern, name) && entry.Name() != ".git"
		if matched {
			found = append(found, paths.Real(filepath.Join(base, name)))
		}
		tooDeep := !strings.Contains(pattern, "**") && strings.Count(name, "/") >= strings.Count(pattern, "/")
		passedOver := entry.Name() == ".git" ||
			entry.Name() == "node_modules" && !strings.Contains(pattern, "node_modules")
		if entry.IsDir() && (matched || tooDeep || passedOver) {
			return fs.SkipDir
		}
		return nil
	})
	return found
}
