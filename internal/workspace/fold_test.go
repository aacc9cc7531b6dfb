package workspace

import (
	"testing"

	"pgregory.net/rapid"
)

func TestTheShortWayToFoldANameAgreesWithTheLong(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		name := rapid.StringOfN(rapid.RuneFrom([]rune("aaZZ//.. :\\\u212a\u200c")), 0, 5, -1).Draw(t, "name")
		if got, want := fold(name), foldFully(name); got != want {
			t.Fatalf("%q folds to %q, want %q", name, got, want)
		}
	})
}
