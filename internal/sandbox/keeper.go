package sandbox

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/bmatcuk/doublestar/v4"

	"drawbridge/internal/sys/atomicfile"
	"drawbridge/internal/sys/paths"
	"drawbridge/internal/workspace"
)

// A keeper copies a profile's kept files from their private layers to the real
// folders. Unlike a mount it can pick files by name, and lets a CLI replace them.
type keeper struct {
	patterns []string
	layers   map[string]string // by the real folder
	tokens   []*token
}

func (k *keeper) keeps(path string) bool {
	for dir := range k.layers {
		if name, inside := paths.Inside(dir, path); inside && k.keepsIn(dir, name) {
			return true
		}
	}
	return slices.Contains(k.patterns, path)
}

// keepsIn matches below dir only, whose own name may have brackets in it.
func (k *keeper) keepsIn(dir, name string) bool {
	return slices.ContainsFunc(k.patterns, func(pattern string) bool {
		rest, inside := paths.Inside(dir, pattern)
		return inside && doublestar.MatchUnvalidated(rest, name)
	})
}

// tokenPause is how long a refreshed sign-in may wait to reach the other side.
const tokenPause = 100 * time.Millisecond

// watch keeps the tokens in step, and copies the kept files now and then, so that
// a killed run loses little. Stopping it does both once more.
func (k *keeper) watch() (stop func() error) {
	if k == nil || len(k.patterns)+len(k.tokens) == 0 {
		return func() error { return nil }
	}
	done, result := make(chan struct{}), make(chan error)
	go func() {
		due := time.Now().Add(time.Second)
		for {
			select {
			case <-done:
				result <- errors.Join(k.syncTokens(true), k.copyAll())
				return
			case <-time.After(tokenPause):
			}
			// The last round reports what still fails.
			_ = k.syncTokens(false)
			if began := time.Now(); began.After(due) {
				_ = k.copyAll()
				due = time.Now().Add(max(time.Second, 50*time.Since(began)))
			}
		}
	}()
	return func() error {
		close(done)
		return <-result
	}
}

func (k *keeper) syncTokens(last bool) (failures error) {
	for _, t := range k.tokens {
		failures = errors.Join(failures, t.sync(last))
	}
	return failures
}

// addTokens finds the private copy of each sign-in file, where files lists those outside the layers.
func (k *keeper) addTokens(p Profile, files map[string]string) error {
	for _, file := range p.Tokens {
		private := files[file]
		if layer, found := k.layers[filepath.Dir(file)]; found && !slices.Contains(p.Shared, filepath.Dir(file)) {
			private = filepath.Join(layer, filepath.Base(file))
		}
		t, err := newToken(file, private)
		if err != nil {
			return err
		}
		k.tokens = append(k.tokens, t)
	}
	return nil
}

func (k *keeper) copyAll() (failures error) {
	for dir, layer := range k.layers {
		root, err := os.OpenRoot(layer)
		if err != nil {
			continue // nothing was written there
		}
		_ = fs.WalkDir(root.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
			if err == nil && entry.Type().IsRegular() && k.keepsIn(dir, name) {
				failures = errors.Join(failures, keep(root, name, filepath.Join(dir, name)))
			}
			return nil
		})
		root.Close()
	}
	return failures
}

// keep copies a file unless the real one is as new. An empty one is being rewritten.
func keep(layer *os.Root, name, to string) error {
	tree := workspace.TreeOf(layer)
	info, err := tree.Lstat(name)
	if err != nil || info.Size() == 0 {
		return nil // it has gone again
	}
	if old, err := os.Stat(to); err == nil {
		if age := info.ModTime().Compare(old.ModTime()); age < 0 || age == 0 && info.Size() == old.Size() {
			return nil
		}
	}
	from, err := tree.Content(name)
	if err != nil {
		return err
	}
	defer from.Close()
	if err := os.MkdirAll(filepath.Dir(to), 0o700); err != nil {
		return err
	}
	to = paths.Real(to)
	err = atomicfile.Stream(to, 0o600, func(w io.Writer) error {
		_, err := io.Copy(w, from)
		return err
	})
	if err != nil {
		return err
	}
	return os.Chtimes(to, time.Time{}, info.ModTime())
}
