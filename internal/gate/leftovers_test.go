package gate_test

import (
	"encoding/json"
	"os"
	"testing"

	"drawbridge/internal/fault"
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

func TestAJournalOfAnotherProjectCanBeSetAside(t *testing.T) {
	p := newProject(t, nil)
	id := p.offer(files{"a": "new"}).ID
	key, err := p.Workspace.Home().Key()
	testkit.Must(t, err)
	journal := json.RawMessage(`{"version":1,"top":"/elsewhere"}`)
	testkit.Must(t, key.WriteFile(p.Workspace.StatePath("journal.staging"), "journal", journal))
	refused(t, p.Recover(t.Context()), fault.InvalidState, "doctor --repair")
	found := p.Troubles(t.Context(), true)
	if len(found) != 1 || found[0].Repair == nil {
		t.Fatalf("the troubles are %+v", found)
	}
	testkit.Must(t, found[0].Repair(t.Context(), p.Workspace.StatePath("aside")))
	testkit.Must(t, p.approve(id))
}
