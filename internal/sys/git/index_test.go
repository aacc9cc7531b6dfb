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

func TestAnIndexIsReadAsGitReadsIt(t *testing.T) {
	long := strings.Repeat("deep-folder/", 15)
	files := map[string]string{"a": "", "é b": "", long + "one": "", long + "two": "", "z/intended": ""}
	for _, format := range []string{"sha1", "sha256"} {
		for _, version := range []string{"2", "4"} {
			dir := testkit.Folder(t, files)
			testkit.Git(t, dir, "init", "--quiet", "--object-format="+format)
			testkit.Git(t, dir, "add", "--intent-to-add", "z") // which needs the longer entries of version 3
			testkit.Git(t, dir, "add", "a", "é b", "deep-folder")
			testkit.Git(t, dir, "update-index", "--index-version", version)
			index, err := os.ReadFile(filepath.Join(dir, ".git", "index"))
			testkit.Must(t, err)
			got, want := slices.Sorted(maps.Keys(git.IndexNames(index))), slices.Sorted(maps.Keys(files))
			if !slices.Equal(got, want) {
				t.Errorf("%s, version %s: got %q, want %q", format, version, got, want)
			}
			for size := range index {
				if names := git.IndexNames(index[:size:size]); len(names) > 0 && len(names) != len(files) {
					t.Fatalf("cut to %d bytes, it gives %v", size, names)
				}
			}
		}
	}
}
