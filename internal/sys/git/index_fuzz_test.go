package git_test

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"drawbridge/internal/sys/git"
	"drawbridge/internal/testkit"
)

func FuzzAnIndexIsReadAsGitWroteItAndSafelyIfDamaged(f *testing.F) {
	f.Add("a\né b\nc/d", false, uint16(60), []byte{0x40})
	f.Add(strings.Repeat("deep/", 40)+"one\nz", true, uint16(8), []byte{0xff, 0xff})
	repo := git.Repo{Dir: testkit.Repo(f, map[string]string{"a": ""})}
	blob := strings.TrimSpace(testkit.Git(f, repo.Dir, "rev-parse", "HEAD:a"))
	f.Fuzz(func(t *testing.T, names string, compressed bool, at uint16, damage []byte) {
		var entries string
		for name := range strings.SplitSeq(names[:min(len(names), 4000)], "\n") { // no system has longer paths
			entries += "100644 " + blob + "\t" + name + "\x00"
		}
		file := filepath.Join(t.TempDir(), "index")
		own := repo.With("GIT_INDEX_FILE=" + file)
		version := map[bool]string{false: "--index-version=2", true: "--index-version=4"}[compressed]
		_, err := own.Output(t.Context(), strings.NewReader(entries), "update-index", version, "-z", "--index-info")
		index, _ := os.ReadFile(file)
		if err != nil || index == nil {
			return // git takes no such names
		}
		listed, err := own.Output(t.Context(), nil, "ls-files", "-z")
		testkit.Must(t, err)
		got, want := slices.Sorted(maps.Keys(git.IndexNames(index))), slices.Collect(git.Records(listed))
		if !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
		copy(index[int(at)%len(index):], damage)
		if found := git.IndexNames(index); len(found) > len(index)/64 {
			t.Errorf("%d bytes give %d names", len(index), len(found))
		}
	})
}
