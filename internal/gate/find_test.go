package gate_test

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"drawbridge/internal/fault"
	"drawbridge/internal/gate"
	"drawbridge/internal/gate/plan"
	"drawbridge/internal/testkit"
	"drawbridge/internal/text/clip"
)

func TestAPrefixThatAFinishedPlanSharesIsAmbiguous(t *testing.T) {
	p := newProject(t, nil)
	id := p.plan(files{"a": "new"})
	p.is(clip.ID(id), plan.Pending)
	twin := clip.ID(id) + "-0000-4000-8000-000000000000"
	testkit.Must(t, os.Mkdir(filepath.Dir(p.record(twin, "plan")), 0o700))
	_, err := p.Find(t.Context(), clip.ID(id))
	refused(t, err, fault.InvalidInput, "2 plans begin with")
}

func TestALightTidyRemovesOldUndoCopiesHourly(t *testing.T) {
	p := newProject(t, files{"a": "old"})
	id := p.offer(files{"a": "new"}).ID
	testkit.Must(t, p.approve(id))
	testkit.Must(t, p.TidyLightly(t.Context()))
	testkit.Must(t, os.Chtimes(p.Workspace.UndoCopy(id), time.Time{}, time.Now().Add(-gate.UndoLife-time.Hour)))
	for _, since := range []time.Duration{time.Minute, 2 * time.Hour} {
		testkit.Must(t, os.Chtimes(p.Workspace.StatePath("undo.tidied"), time.Time{}, time.Now().Add(-since)))
		testkit.Must(t, p.TidyLightly(t.Context()))
		if _, err := os.Stat(p.Workspace.UndoCopy(id)); (err == nil) != (since < time.Hour) {
			t.Errorf("%s after the last tidy: %v", since, err)
		}
	}
}
