package diff

import "testing"

func TestMerge(t *testing.T) {
	const base = "1\n2\n3\n4\n"
	for name, c := range map[string]struct {
		ours, theirs, want string
		conflict           int
	}{
		"one side":                   {ours: base, theirs: "x\n", want: "x\n"},
		"far apart":                  {ours: "0\n" + base, theirs: "1\n2\n3\n", want: "0\n1\n2\n3\n"},
		"neighbouring lines":         {ours: "1\nb\n3\n4\n", theirs: "1\n2\nc\n4\n", want: "1\nb\nc\n4\n"},
		"the same change once":       {ours: "a\n2\n3\n4\n5\n", theirs: base + "5\n", want: "a\n2\n3\n4\n5\n"},
		"the same line":              {ours: "1\nb\n3\n4\n", theirs: "1\nB\n3\n4\n", conflict: 2},
		"deleted and changed":        {ours: "1\n4\n", theirs: "1\n2\nc\n4\n", conflict: 3},
		"two insertions":             {ours: base + "a\n", theirs: base + "b\n", conflict: 5},
		"added after an unended one": {ours: "1\n2\n3\n4", theirs: base + "5\n", conflict: 5},
	} {
		for _, sides := range [][2]string{{c.ours, c.theirs}, {c.theirs, c.ours}} {
			merged, line, ok := Merge([]byte(base), []byte(sides[0]), []byte(sides[1]))
			if ok && string(merged) != c.want || ok != (FirstMarker(merged) == 0) || line != c.conflict || ok != (c.conflict == 0) {
				t.Errorf("%s: got %q, line %d, %v", name, merged, line, ok)
			}
		}
	}
}

func TestAConflictHasBothSidesBetweenMarkers(t *testing.T) {
	merged, _, _ := Merge([]byte("1\r\n2\r\n3"), []byte("0\r\n1\r\n2\r\nours"), []byte("1\r\n2\r\ntheirs"))
	const want = "0\r\n1\r\n2\r\n<<<<<<< the project\r\nours\r\n=======\r\ntheirs\r\n>>>>>>> the plan\r\n"
	if string(merged) != want || FirstMarker(merged) != 4 {
		t.Errorf("got %q", merged)
	}
}
