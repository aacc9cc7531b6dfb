package docs

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"drawbridge/internal/project/source"
)

// docs/accuracy.md names the corpora. The floors are what was measured, to catch a step back.
func TestPlainQuestionsFindTheirSections(t *testing.T) {
	for _, c := range []struct {
		set, corpus string
		least       int
	}{
		{"astro", "DRAWBRIDGE_TEST_DOCS", 20},
		{"sveltekit", "DRAWBRIDGE_TEST_SVELTEKIT_DOCS", 26},
		{"astro-tuning", "DRAWBRIDGE_TEST_DOCS", 59},
		{"vite-tuning", "DRAWBRIDGE_TEST_VITE_DOCS", 27},
	} {
		t.Run(c.set, func(t *testing.T) {
			dir := os.Getenv(c.corpus)
			if dir == "" {
				t.Skip(c.corpus + " does not name the folder of the documentation")
			}
			contents := map[string][]byte{}
			err := fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
				if err == nil && entry.Type().IsRegular() {
					contents[name], err = os.ReadFile(filepath.Join(dir, name))
				}
				return err
			})
			if err != nil {
				t.Fatal(err)
			}
			tree := new(source.Tree).With(contents)
			text, err := os.ReadFile("testdata/" + c.set + ".tsv")
			if err != nil {
				t.Fatal(err)
			}
			lines := strings.Split(strings.TrimSpace(string(text)), "\n")[1:]
			within, reciprocal := map[int]int{}, 0.0
			for _, line := range lines {
				fields := strings.Split(line, "\t")
				matches := Search(tree, fields[0]).Page(0, 10)
				rank := 1 + slices.IndexFunc(matches, func(m Match) bool {
					return slices.Contains(fields[1:], m.File+"#"+m.Title) || slices.Contains(fields[1:], m.File+"#")
				})
				for top := rank; rank > 0 && top <= 10; top++ {
					within[top]++
				}
				if rank > 0 {
					reciprocal += 1 / float64(rank)
				}
				if rank == 0 || rank > 3 {
					t.Logf("rank %d: %s First is %s: %s", rank, fields[0], matches[0].File, matches[0].Title)
				}
			}
			t.Logf("of %d: %d first, %d in the top three, %d in the top ten; mean reciprocal rank %.3f", len(lines), within[1], within[3], within[10], reciprocal/float64(len(lines)))
			if within[3] < c.least {
				t.Errorf("want %d in the top three", c.least)
			}
		})
	}
}
