package home_test

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"drawbridge/internal/fault"
	"drawbridge/internal/home"
	"drawbridge/internal/testkit"
)

func at(t *testing.T, dir string) *home.Home {
	h, err := home.At(dir)
	testkit.Must(t, err)
	return h
}

func TestProcessesThatStartTogetherShareOnePrivateKey(t *testing.T) {
	dir := t.TempDir()
	testkit.Must(t, os.Chmod(dir, 0o755))
	keys := make([]home.Key, 8)
	var group sync.WaitGroup
	for i := range keys {
		h := at(t, dir)
		group.Go(func() { keys[i], _ = h.Key() })
	}
	group.Wait()
	for _, key := range keys {
		if len(key) != 32 || !bytes.Equal(key, keys[0]) {
			t.Fatal("the keys are missing or differ")
		}
	}
	for name, want := range map[string]fs.FileMode{".": 0o700, "signing.key": 0o600} {
		if info, err := os.Stat(filepath.Join(dir, name)); err != nil || info.Mode().Perm() != want {
			t.Errorf("%s: %v, %v; want mode %o", name, info, err, want)
		}
	}
}

func TestAnUnusableKeyIsRefusedAndKept(t *testing.T) {
	digits := strings.Repeat("ab", 32)
	for text, want := range map[string]string{
		"": "not a signing key", digits: "not a signing key", "drawbridge-key-v1:abab": "not a signing key",
		"drawbridge-key-v2:" + digits: "upgrade Drawbridge",
	} {
		h := at(t, t.TempDir())
		testkit.Must(t, os.WriteFile(h.Path("signing.key"), []byte(text), 0o600))
		_, err := h.Key()
		if !fault.Is(err, fault.InvalidState) || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "abab") {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
		if kept, _ := os.ReadFile(h.Path("signing.key")); string(kept) != text {
			t.Errorf("%q was replaced", text)
		}
	}
}

func TestASealCoversEveryByteTheKindAndTheKey(t *testing.T) {
	key, err := at(t, "testdata").Key()
	testkit.Must(t, err)
	sealed, err := os.ReadFile("testdata/sealed-v1.json")
	testkit.Must(t, err)
	var record struct{ Note string }
	if testkit.Must(t, key.Open("note", sealed, &record)); record.Note != "hello" {
		t.Errorf("opened %+v", record)
	}
	failures := []error{key.Open("other", sealed, &record), home.Key("other").Open("note", sealed, &record)}
	for i := range len(sealed) - 1 {
		changed := bytes.Clone(sealed)
		changed[i] ^= 1
		failures = append(failures, key.Open("note", changed, &record), key.Open("note", sealed[:i], &record))
	}
	if i := slices.IndexFunc(failures, func(err error) bool { return !errors.Is(err, home.ErrUnsigned) }); i >= 0 {
		t.Errorf("forgery %d: %v", i, failures[i])
	}
}

func TestVersion1Config(t *testing.T) {
	c, err := at(t, "testdata").Config()
	testkit.Must(t, err)
	lists := slices.Concat(c.Sandbox.Expose, c.Sandbox.ExposeEnv, c.Sandbox.Hide, c.Sandbox.Caches)
	if !c.ScriptedApproval || !slices.Equal(lists, []string{"~/.kube", "NPM_*", "~/Documents", "~/.gradle"}) {
		t.Errorf("read %+v", c)
	}
}

func TestAFaultyConfigLoosensNothing(t *testing.T) {
	for _, rest := range []string{"typo = 1", "version = 2", "[sandbox"} {
		h := at(t, t.TempDir())
		testkit.Must(t, os.WriteFile(h.ConfigPath(), []byte("scripted_approval = true\n"+rest), 0o600))
		if c, err := h.Config(); err == nil || !strings.Contains(err.Error(), h.ConfigPath()) || c.ScriptedApproval {
			t.Errorf("with %q: read %+v, %v", rest, c, err)
		}
	}
}
