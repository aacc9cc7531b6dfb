package sandbox

import (
	"context"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"syscall"

	"golang.org/x/sync/semaphore"

	"drawbridge/internal/backend"
	"drawbridge/internal/home"
	"drawbridge/internal/secret"
	"drawbridge/internal/sys/git"
	"drawbridge/internal/sys/paths"
	"drawbridge/internal/text/diff"
	"drawbridge/internal/text/textfile"
)

// MaxDotenv is the size of the largest dotenv file that is masked entry by entry.
const MaxDotenv = 1 << 20

// Dotenvs lists the names in the work tree whose secrets the view has to mask.
func (r *Reach) Dotenvs() []string { return r.dotenvs }

// findDotenvs looks for the untracked dotenv files that no setting exposes. A link stands for its target.
func (r *Reach) findDotenvs(ctx context.Context) {
	top := r.project.Top()
	for _, found := range dotenvsBelow(top) {
		file := paths.Real(filepath.Join(top, found))
		if info, err := os.Stat(file); err != nil || !info.Mode().IsRegular() || paths.AnyHolds(r.exposed, file) {
			continue
		}
		if name, inside := paths.Inside(top, file); inside {
			r.dotenvs = append(r.dotenvs, name)
		} else {
			r.linkedDotenvs = append(r.linkedDotenvs, file)
		}
	}
	slices.Sort(r.dotenvs)
	r.dotenvs = slices.Compact(r.dotenvs)
	if len(r.dotenvs) > 0 && git.Dir(top) != "" {
		list := append([]string{"--literal-pathspecs", "ls-files", "-z", "--recurse-submodules", "--"}, r.dotenvs...)
		output, _ := git.Output(ctx, top, list...) // without an answer, all are masked
		tracked := slices.Collect(git.Records(output))
		r.dotenvs = slices.DeleteFunc(r.dotenvs, func(name string) bool { return slices.Contains(tracked, name) })
	}
}

// dotenvsBelow reads folders side by side, and describes no file, since a command waits for it.
func dotenvsBelow(top string) (names []string) {
	var mu sync.Mutex
	var walks sync.WaitGroup
	idle := semaphore.NewWeighted(int64(runtime.GOMAXPROCS(0)))
	var walk func(dir string)
	walk = func(dir string) {
		for _, entry := range unsortedEntries(filepath.Join(top, dir)) {
			switch base := entry.Name(); {
			case base == ".git" || base == "node_modules" || base == "site-packages":
			case entry.IsDir() && idle.TryAcquire(1):
				walks.Go(func() {
					defer idle.Release(1)
					walk(path.Join(dir, base))
				})
			case entry.IsDir():
				walk(path.Join(dir, base))
			case secret.IsDotenv(base):
				mu.Lock()
				names = append(names, path.Join(dir, base))
				mu.Unlock()
			}
		}
	}
	walk(".")
	walks.Wait()
	return names
}

func unsortedEntries(dir string) []fs.DirEntry {
	f, err := os.OpenFile(dir, os.O_RDONLY|syscall.O_NONBLOCK, 0) // which spares Go four calls to try that itself
	if err != nil {
		return nil // what we cannot list, the command cannot either
	}
	defer f.Close()
	entries, _ := f.ReadDir(-1)
	return entries
}

// A Dotenv is a real dotenv file.
type Dotenv struct {
	secret.Dotenv
	// Masked is all of it as a guarded command is to see it, or nil if it has no secret.
	Masked []byte
}

// ReadDotenv reads a real dotenv file. One that cannot be read, or is not text, has no secrets.
// The stand-in, unless it is nil, takes the place of its tenant's settings.
func ReadDotenv(key home.Key, file string, standIn *backend.StandIn) (d Dotenv) {
	f, err := os.Open(file)
	if err != nil {
		return d
	}
	defer f.Close()
	content, _ := io.ReadAll(io.LimitReader(f, MaxDotenv+1))
	text := textfile.Decode(content)
	digest := func(value string) string { return key.Digest("mask", value) }
	switch {
	case diff.IsBinary(text):
	case len(content) > MaxDotenv:
		mask := secret.MaskPrefix + digest(file)[:secret.MaskDigits]
		d.Masked = []byte("# This file is over 1 MiB, so the guard has masked all of it: " + mask + "\n")
	default:
		d.Dotenv = secret.ReadDotenv(string(text), digest)
		whose := secret.DotenvValue(string(text), backend.TenantSetting)
		if standIn != nil && (whose == "" || whose == standIn.Tenant) {
			d.Replace(string(text), standIn.For)
		}
		if masked := d.Mask(string(text)); masked != string(text) {
			d.Masked = []byte(masked)
		}
	}
	return d
}
