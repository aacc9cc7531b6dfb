package gate_test

import (
	"os"
	"testing"

	"drawbridge/internal/gate/plan"
	"drawbridge/internal/sys/atomicfile"
	"drawbridge/internal/testkit"
)

func TestTidyRemovesRecordsThatWereNeverFinished(t *testing.T) {
	p := newProject(t, nil)
	id := p.plan(files{"a": "new"})
	left := files{}
	for _, dir := range []string{"sessions", "operations/" + id, "operations/unborn"} {
		left[dir+"/"+atomicfile.TempPrefix+"X"] = "{"
	}
	testkit.WriteFiles(t, p.Workspace.StatePath("records"), left)
	if freed, err := p.Tidy(t.Context()); err != nil || freed != int64(len(left)) {
		t.Errorf("%d bytes were freed (error: %v), want %d", freed, err, len(left))
	}
	if _, err := os.Stat(p.Workspace.StatePath("records", "operations", "unborn")); err == nil {
		t.Error("the folder of a plan that was never recorded is still there")
	}
	p.is(id, plan.Pending)
}
