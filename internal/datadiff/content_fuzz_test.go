package datadiff

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"testing"

	"drawbridge/internal/testkit"
)

func FuzzStoredDigestsCountAsTheRowsThemselvesDo(f *testing.F) {
	f.Add([]byte("a1b2c3"), []byte("c3b9d4"))
	f.Add([]byte("a1b2"), []byte("b2a1"))
	f.Fuzz(func(t *testing.T, first, second []byte) {
		// Each pair of bytes is a row's key and value.
		table := func(pairs []byte) (map[byte]byte, *Content) {
			rows := map[byte]byte{}
			for pair := range slices.Chunk(pairs, 2) {
				rows[pair[0]] = pair[len(pair)-1]
			}
			content := new(Content)
			content.Begin(Set{Name: "t"})
			for key, value := range rows {
				testkit.Must(t, content.Add([]byte{key}, []byte{value}))
			}
			content.Finish()
			stored, err := json.Marshal(content)
			testkit.Must(t, err)
			content, err = Parse(stored)
			testkit.Must(t, err)
			return rows, content
		}
		old, before := table(first)
		now, after := table(second)
		want := Table{Name: "t", RowsBefore: len(old), RowsAfter: len(now), Added: len(now)}
		for key, value := range old {
			newValue, kept := now[key]
			if !kept {
				want.Removed++
				continue
			}
			want.Added--
			if newValue != value {
				want.Changed++
			}
		}
		change, differ := Compare("sqlite", before, after)
		if differ == maps.Equal(old, now) || differ && !reflect.DeepEqual(change.Tables, []Table{want}) {
			t.Errorf("got %+v, want %+v", change.Tables, want)
		}
	})
}
