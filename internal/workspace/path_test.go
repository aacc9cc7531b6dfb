package workspace

import (
	"flag"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"drawbridge/internal/fault"
	"drawbridge/internal/home"
	"drawbridge/internal/sys/blob"
)

// minefield is a project with every kind of way out, and things outside it.
var minefield = listing{
	"outside/file": "outside", "outside/src/file": "outside",
	"project/.git/config": "git", "project/.git/file": "git", "project/.drawbridge/file": "record",
	"project/.env": "secret", "project/state/file": "home",
	"project/file": "mine", "project/src/file": "mine", "project/src/src/file": "mine",
	"project/out": "-> ../outside", "project/out-file": "-> ../outside/file", "project/dangling": "-> ../outside/none",
	"project/to-git": "-> .git", "project/to-env": "-> .env", "project/to-src": "-> src", "project/loop": "-> loop",
	"project/src/up": "-> ..",
}

func openMinefield(t failer, dir string) *Workspace {
	minefield.plant(t, dir)
	must(t, os.Link(filepath.Join(dir, "outside/file"), filepath.Join(dir, "project/hard")))
	must(t, os.Link(filepath.Join(dir, "project/.git/config"), filepath.Join(dir, "project/src/hard")))
	h, err := home.At(filepath.Join(dir, "project/state"))
	must(t, err)
	w, err := Open(filepath.Join(dir, "project"), h)
	must(t, err)
	return w
}

func TestResolve(t *testing.T) {
	w := openMinefield(t, t.TempDir())
	defer w.Close()
	for typed, want := range map[string]string{
		"./src/file": "src/file", `src\file`: "src/file", "to-src/new/file": "src/new/file", "src/up/file": "file",
		".env.example": ".env.example", ".github/x": ".github/x", ".gitignore": ".gitignore", "states": "states", "a..b": "a..b",
	} {
		if got, err := w.Resolve(typed); err != nil || got.name != want {
			t.Errorf("%q resolves to %q, %v; want %q", typed, got, err, want)
		}
	}
	for code, names := range map[fault.Code][]string{
		fault.AccessDenied: {
			"", ".", "..", "../outside/file", "src/../file", `..\x`, "/etc/x", "C:/x", "a//b", "a\x00b", "\xff",
			".git", ".GIT/config", "src/.git/x", ".git./x", ".git /x", ".git:stream/x", ".g\u200cit/x", "GIT~1/x",
			".Drawbridge/x", ".drawbridge-0123abcd-0", "state/config.toml", "STATE/x",
			"out/file", "out/new", "out-file", "dangling", "dangling/x", "loop", "to-git/config", "src/up/.git/config",
		},
		fault.Sensitive:    {".env", ".ENV.local", ".env.", ".env:stream", "to-env", "src/.npmrc", ".ssh/config", "tls/host:443.pem"},
		fault.InvalidInput: {strings.Repeat("a/", MaxTypedPath)},
	} {
		for _, typed := range names {
			if got, err := w.Resolve(typed); !fault.Is(err, code) {
				t.Errorf("%q resolves to %q, %v; want %s", typed, got, err, code)
			}
		}
	}
}

func TestOpenRefusesWhatIsNoProject(t *testing.T) {
	dir := t.TempDir()
	w := openMinefield(t, dir)
	defer w.Close()
	t.Setenv("HOME", filepath.Join(dir, "outside"))
	for _, name := range []string{"outside", "none", "project/file", "project/.git", "project/to-git", "project/state"} {
		if _, err := Open(filepath.Join(dir, name), w.home); !fault.Is(err, fault.InvalidWorkspace) {
			t.Errorf("opening %s: %v", name, err)
		}
	}
}

func TestACredentialFileIsKnownFromInsideItsFolder(t *testing.T) {
	w := openMinefield(t, t.TempDir())
	defer w.Close()
	if _, err := w.At(".aws").Path("credentials"); !fault.Is(err, fault.Sensitive) {
		t.Errorf("got %v", err)
	}
}

// offLimits is everything that no write may change.
func offLimits(t failer, dir string) listing {
	l := list(t, dir)
	maps.DeleteFunc(l, func(name, text string) bool {
		rest, inside := strings.CutPrefix(strings.ToLower(name), "project/")
		if first, _, _ := strings.Cut(rest, "/"); inside && first == "state" {
			return rest == "state/signing.key" || strings.HasPrefix(rest, "state/projects")
		}
		dotenv := strings.HasSuffix(rest, ".env") && text != "/" // a folder of that name is a Python environment
		return inside && !strings.Contains(rest, ".git") && !strings.Contains(rest, ".drawbridge") && !dotenv
	})
	return l
}

func TestNoPathChangesAnythingOutside(t *testing.T) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "300", "rapid.nofailfile": "true"} {
		if f := flag.Lookup(name); f.Value.String() == f.DefValue {
			must(t, f.Value.Set(value))
		}
	}
	part := rapid.OneOf(
		rapid.SampledFrom([]string{"src", "file", "new", "hard", "to-src", "up"}),
		rapid.SampledFrom(strings.Fields(".. . outside .git .GIT .Drawbridge .env .ENV state config out out-file dangling to-git to-env loop")),
	)
	base, written := scratch(t), 0
	rapid.Check(t, func(t *rapid.T) {
		dir, err := os.MkdirTemp(base, "")
		must(t, err)
		w := openMinefield(t, dir)
		defer w.Close()
		typed := rapid.SampledFrom([]string{"", "", "", "./", "src/", "src/", "../", dir + "/"}).Draw(t, "start") +
			strings.Join(rapid.SliceOfN(part, 1, 3).Draw(t, "parts"), rapid.SampledFrom([]string{"/", `\`}).Draw(t, "slash"))
		// An agent's path is resolved, and a sandbox's is taken as it is.
		p, err := rapid.SampledFrom([]func(string) (Path, error){w.Resolve, w.Path}).Draw(t, "source")(typed)
		if err != nil {
			return
		}
		content := blob.Set{}
		c := Change{Path: p, After: stateIn(listing{"a": "x:planned", "b": "-> file"}, rapid.SampledFrom([]string{"a", "b", "none"}).Draw(t, "after"), content)}
		c.Before, err = w.Stat(p)
		must(t, err)

		want := offLimits(t, dir)
		swapAt, link := rapid.IntRange(0, 14).Draw(t, "step of the swap"), rapid.SampledFrom([]string{"../outside", "../outside/src", ".git"}).Draw(t, "link")
		swapParent := func(n int, _ string) error {
			if n == swapAt {
				_ = os.Rename(filepath.Join(w.Dir(), "src"), filepath.Join(w.Dir(), "moved"))
				_ = os.Symlink(link, filepath.Join(w.Dir(), "src"))
			}
			return nil
		}
		lock, err := Writer{w}.Lock(t.Context())
		must(t, err)
		defer lock.Unlock()
		must(t, swapParent(0, ""))
		defer onStep(swapParent)()
		must(t, lock.Apply(writeID, ".", []Change{c}, content, func(r Result) error {
			if r.Written {
				written++
			}
			return nil
		}))
		// Slots stay in a folder that was carried off in the middle of a write.
		got := offLimits(t, dir)
		maps.DeleteFunc(got, func(name, _ string) bool { return strings.HasPrefix(name, "project/moved/") })
		got.mustEqual(t, want, "after a write to "+typed)
	})
	if written < 20 {
		t.Errorf("only %d paths were written, which proves little", written)
	}
}
