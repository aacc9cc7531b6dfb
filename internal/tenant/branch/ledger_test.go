package branch

import (
	"fmt"
	"os"
	"testing"
	"time"

	"drawbridge/internal/home"
	"drawbridge/internal/hub"
	"drawbridge/internal/hub/tenancy"
	"drawbridge/internal/sys/atomicfile"
	"drawbridge/internal/testkit"
	"drawbridge/internal/testkit/hubtest"
	"drawbridge/internal/workspace"
)

func TestAVersion1EntryKeepsItsBranchAsLongAsItsView(t *testing.T) {
	h := hubtest.Start(t, hub.Config{})
	keys, err := h.Tenants.Create(t.Context(), tenancy.Creation{})
	testkit.Must(t, err)
	_, err = h.Tenants.Provision(t.Context(), keys.Tenant, "sqlite", nil)
	testkit.Must(t, err)
	_, err = h.Tenants.UseBranch(t.Context(), keys.Tenant, "view", "", "sqlite")
	testkit.Must(t, err)
	_, err = h.Store.ExecContext(t.Context(), `UPDATE tenants SET expires_at = created_at + 3600000 WHERE parent <> ''`)
	testkit.Must(t, err)

	t.Setenv(home.Env, t.TempDir())
	t.Setenv("DRAWBRIDGE_HUB_URL", h.URL)
	own, err := home.At(os.Getenv(home.Env))
	testkit.Must(t, err)
	project, err := workspace.Open(testkit.Repo(t, map[string]string{"a.txt": ""}), own)
	testkit.Must(t, err)
	defer project.Close()
	testkit.WriteFile(t, project.Top()+"/.cohesivity", keys.File())
	entry, err := os.ReadFile("testdata/entry-v1.json")
	testkit.Must(t, err)
	testkit.WriteFile(t, project.StatePath(ledgerDir, "view"), string(entry))

	for _, step := range []struct {
		exists bool
		days   string
	}{{true, "[30]"}, {false, "[]"}} {
		Sweep(t.Context(), project, func(string) bool { return step.exists })
		branches, err := h.Tenants.Branches(t.Context(), keys.Tenant)
		testkit.Must(t, err)
		var days []int
		for _, b := range branches {
			days = append(days, int(b.ExpiresAt.Sub(b.CreatedAt).Hours()/24))
		}
		if _, err := readEntry(project, "view"); fmt.Sprint(days) != step.days || (err == nil) != step.exists {
			t.Errorf("with the view %t, the branches last %v days, and the entry gives %v", step.exists, days, err)
		}
	}
}

func TestAnUnfinishedEntryIsRemovedOnceNobodyCanBeWritingIt(t *testing.T) {
	own, err := home.At(t.TempDir())
	testkit.Must(t, err)
	project, err := workspace.Open(testkit.Repo(t, map[string]string{"a.txt": ""}), own)
	testkit.Must(t, err)
	defer project.Close()
	file := project.StatePath(ledgerDir, atomicfile.TempPrefix+"x")
	for age, stays := range map[time.Duration]bool{0: true, 2 * time.Hour: false} {
		testkit.WriteFile(t, file, "")
		testkit.Must(t, os.Chtimes(file, time.Time{}, time.Now().Add(-age)))
		Sweep(t.Context(), project, func(string) bool { return false })
		if _, err := os.Stat(file); (err == nil) != stays {
			t.Errorf("at the age of %v: %v", age, err)
		}
	}
}
