package gate_test

import (
	"bytes"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/google/uuid"

	"drawbridge/internal/fault"
	"drawbridge/internal/gate"
	"drawbridge/internal/testkit"
)

func packed(id string) []byte {
	parsed := uuid.MustParse(id)
	return parsed[:]
}

func TestAPrefixIsAmbiguousWhateverBecameOfTheIndex(t *testing.T) {
	for name, spoil := range map[string]func(before, now []byte, twin string) []byte{
		"whole":       func(_, now []byte, _ string) []byte { return now },
		"empty":       func(_, _ []byte, _ string) []byte { return nil },
		"out of date": func(before, _ []byte, _ string) []byte { return before },
		"cut off":     func(_, now []byte, _ string) []byte { return now[:len(now)-16] },
		"zeroed": func(_, now []byte, twin string) []byte {
			return bytes.Replace(now, packed(twin), make([]byte, 16), 1)
		},
		"version 1": func(_, now []byte, twin string) []byte { // whole and current, but for the twin
			line := gate.Short(twin) + "-1111-4111-8111-111111111111\n"
			return fmt.Appendf(nil, "drawbridge-index-v1 %s 0000000000000064 %08x\n%s", now[20:36], crc32.ChecksumIEEE([]byte(line)), line)
		},
	} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t, nil)
			id, index := p.plan(files{"a": "new"}), p.StatePath("operations.index")
			before, err := os.ReadFile(index)
			testkit.Must(t, err)
			p.is(gate.Short(id), gate.Pending)

			twin := gate.Short(id) + "-0000-4000-8000-000000000000"
			folder := filepath.Dir(p.record(twin, "plan"))
			testkit.Must(t, os.Mkdir(folder, 0o700))
			testkit.Must(t, os.Chtimes(filepath.Dir(folder), time.Time{}, time.Now().Add(-time.Hour)))
			other := p.plan(files{"b": "new"})
			now, err := os.ReadFile(index)
			testkit.Must(t, err)
			if name == "out of date" { // on a coarse clock, both plans may be of one instant
				testkit.Must(t, os.Chtimes(filepath.Dir(folder), time.Time{}, time.Now().Add(time.Hour)))
			}
			testkit.Must(t, os.WriteFile(index, spoil(before, now, twin), 0o600))
			for range 2 {
				_, err = p.Find(t.Context(), gate.Short(id))
				refused(t, err, fault.InvalidInput, "2 plans begin with")
				p.is(gate.Short(other), gate.Pending)
				p.plan(files{"c": "new"})
			}
		})
	}
}

func TestTheIndexIsVersion2AndFollowsEachPlan(t *testing.T) {
	p := newProject(t, nil)
	ids := append(packed(p.plan(files{"a": "new"})), packed(p.plan(files{"b": "new"}))...)
	folder, err := os.Stat(p.path(".drawbridge/operations"))
	testkit.Must(t, err)
	got, err := os.ReadFile(p.StatePath("operations.index"))
	testkit.Must(t, err)
	want := fmt.Sprintf("drawbridge-index-v2 %016x 000000000000005f %08x\n%s", folder.ModTime().UnixNano(), crc32.ChecksumIEEE(ids), ids)
	if string(got) != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestALightTidyRemovesOldUndoCopiesHourly(t *testing.T) {
	p := newProject(t, files{"a": "old"})
	id := p.offer(files{"a": "new"}).ID
	testkit.Must(t, p.approve(id))
	testkit.Must(t, p.TidyLightly(t.Context()))
	testkit.Must(t, os.Chtimes(p.UndoCopy(id), time.Time{}, time.Now().Add(-gate.UndoLife-time.Hour)))
	for _, since := range []time.Duration{time.Minute, 2 * time.Hour} {
		testkit.Must(t, os.Chtimes(p.StatePath("undo.tidied"), time.Time{}, time.Now().Add(-since)))
		testkit.Must(t, p.TidyLightly(t.Context()))
		if _, err := os.Stat(p.UndoCopy(id)); (err == nil) != (since < time.Hour) {
			t.Errorf("%s after the last tidy: %v", since, err)
		}
	}
}
