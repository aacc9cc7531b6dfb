//go:build unix

package registry

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"drawbridge/internal/home"
	"drawbridge/internal/testkit"
)

func TestToolsAreAskedOutsideTheProjectAndRemembered(t *testing.T) {
	dir := testkit.Folder(t, nil)
	for name, answer := range map[string]string{
		"bin/go":          "https://me:hush@go.test/mod,http://10.0.0.5:3000|direct\nsums.test+0123+key",
		"bin/npm":         `{"registry": "https://npm.test/",` + "\n" + `"@corp:registry": "https://corp.test:8443/npm",` + "\n" + `"x": "https://x.test"}`,
		"bin/pip":         "Base URL (default https://index.test/simple). See https://x.test\nglobal.extra-index-url='https://a.test\\nhttps://b.test'",
		"project/bin/gem": "https://planted.test",
	} {
		script := "#!/bin/sh\necho $PWD >> " + dir + "/asked\n/bin/cat <<'END'\n" + answer + "\nEND\n"
		testkit.WriteFile(t, filepath.Join(dir, name), script)
		testkit.Must(t, os.Chmod(filepath.Join(dir, name), 0o755))
	}
	t.Setenv("HOME", dir)
	t.Setenv("PATH", dir+"/project/bin:bin:"+dir+"/bin")
	t.Chdir(filepath.Join(dir, "project"))
	h, err := home.At(dir)
	testkit.Must(t, err)
	find := func(wantAsked int) {
		t.Helper()
		const want = "[http://10.0.0.5:3000 https://a.test:443 https://b.test:443 https://corp.test:8443 https://go.test:443 " +
			"https://index.test:443 https://npm.test:443 https://sums.test:443]"
		got := fmt.Sprint(Find(t.Context(), h, dir+"/project"))
		asked, _ := os.ReadFile(dir + "/asked")
		if got != want || string(asked) != strings.Repeat("/\n", wantAsked) {
			t.Errorf("found %s, by asking in %q", got, asked)
		}
	}
	find(4)
	find(4)
	testkit.WriteFile(t, dir+"/.npmrc", "")
	find(5)
	t.Setenv("GOPROXY", "another")
	find(6)
	if memory, _ := os.ReadFile(h.Path(fileName)); strings.Contains(string(memory), "hush") {
		t.Errorf("a password is remembered: %s", memory)
	}
	testkit.WriteFile(t, h.Path(fileName), "{damaged")
	find(10)
}

func TestAVersion1AnswerHoldsForAWeek(t *testing.T) {
	fixture, err := os.ReadFile("testdata/registries-v1.json")
	testkit.Must(t, err)
	h, err := home.At(testkit.Folder(t, map[string]string{fileName: string(fixture)}))
	testkit.Must(t, err)
	for _, entry := range os.Environ() {
		name, _, _ := strings.Cut(entry, "=")
		t.Setenv(name, "") // which has it put back afterwards
		testkit.Must(t, os.Unsetenv(name))
	}
	t.Chdir(h.Path())
	synctest.Test(t, func(t *testing.T) {
		for _, want := range []string{"[https://npm.test:443]", "[]"} {
			if got := fmt.Sprint(Find(t.Context(), h, "")); got != want {
				t.Errorf("found %s, want %s", got, want)
			}
			time.Sleep(keptFor + time.Second)
		}
	})
}
