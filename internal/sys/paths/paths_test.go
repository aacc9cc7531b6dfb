package paths_test

import (
	"testing"

	"drawbridge/internal/sys/paths"
)

func TestHolds(t *testing.T) {
	for _, c := range []struct {
		dir, target string
		want        bool
	}{
		{"a", "a", true},
		{"a", "a/b", true},
		{".", "a", true},
		{"/", "/a", true},
		{"a", "a/..b", true},
		{"a", "ab", false},
		{"a/b", "a", false},
		{"a", "a/../b", false},
		{".", "../a", false},
		{"/a", "a", false},
	} {
		if got := paths.Holds(c.dir, c.target); got != c.want {
			t.Errorf("Holds(%q, %q) is %t", c.dir, c.target, got)
		}
	}
}
