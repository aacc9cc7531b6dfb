package testkit

import (
	"os"
	"slices"
	"strings"
	"testing"
)

// OnlyGrows holds a public surface, given as one fact on each line, to the file
// at path. A fact that has gone is an error that no update hides. With update
// set, new facts are added to the file.
func OnlyGrows(t testing.TB, path string, facts []string, update bool) {
	t.Helper()
	text, err := os.ReadFile(path)
	Must(t, err)
	var pinned []string
	for line := range strings.Lines(string(text)) {
		fact := strings.TrimSpace(line)
		pinned = append(pinned, fact)
		if !slices.Contains(facts, fact) {
			t.Errorf("programs rely on this, and it has gone: %s", fact)
		}
	}
	all := slices.Compact(slices.Sorted(slices.Values(slices.Concat(pinned, facts))))
	if update {
		Must(t, os.WriteFile(path, []byte(strings.Join(all, "\n")+"\n"), 0o644))
	} else if len(all) > len(pinned) {
		t.Errorf("%s lacks what is new; run this test with -update", path)
	}
}
