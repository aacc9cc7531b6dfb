package git_test

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"drawbridge/internal/sys/git"
	"drawbridge/internal/testkit"
)

func FuzzABundleGivesAnIDAndLeavesTheRepositoryAlone(f *testing.F) {
	source := testkit.Repo(f, map[string]string{"theirs": "theirs"})
	file := filepath.Join(f.TempDir(), "bundle")
	testkit.Git(f, source, "bundle", "create", file, "HEAD")
	whole, err := os.ReadFile(file)
	testkit.Must(f, err)
	f.Add(whole)
	f.Add(whole[:len(whole)-1])
	f.Add(append([]byte("--upload-pack=x HEAD\n"), whole...))
	project := testkit.Repo(f, map[string]string{"ours": "ours"})
	before := testkit.Git(f, project, "count-objects", "-v")
	f.Fuzz(func(t *testing.T, bundle []byte) {
		_, tip, err := git.Unbundle(t.Context(), project, t.TempDir(), bytes.NewReader(bundle))
		if strings.Trim(tip, "0123456789abcdef") != "" || bytes.Equal(bundle, whole) && (err != nil || tip == "") {
			t.Errorf("the tip is %q: %v", tip, err)
		}
		if after := testkit.Git(t, project, "count-objects", "-v"); after != before {
			t.Errorf("the project's objects have changed:\n%s", after)
		}
	})
}
