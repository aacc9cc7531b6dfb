//go:build unix

package view

import (
	"path/filepath"
	"testing"
	"time"

	"drawbridge/internal/gate"
	"drawbridge/internal/home"
	"drawbridge/internal/sys/filetree"
	"drawbridge/internal/testkit"
	"drawbridge/internal/workspace"
)

func TestAFolderThatChangesAsItsViewOpensIsStillKnown(t *testing.T) {
	t.Setenv(home.Env, t.TempDir())
	g, err := gate.Open(testkit.Repo(t, map[string]string{"dir/a.txt": "a\n"}), gate.NoRules{})
	testkit.Must(t, err)
	defer g.Close()
	start := time.Now()
	awaitTick(start)
	testkit.WriteFiles(t, g.Workspace.Top(), map[string]string{"theirs": "", "dir/theirs": "", "made/theirs": ""})
	s := startSurvey(t.Context(), g.Workspace, start)
	<-s.done

	for _, name := range []string{"new", "dir/new", "made/new", "dir/deep/new"} {
		if base, _ := s.base(t.Context(), s.w.WorkTree(), name, workspace.Absent); base != workspace.Absent {
			t.Errorf("%s was %v, want it absent", name, base)
		}
	}
	testkit.Must(t, filetree.Remove(filepath.Join(g.Workspace.Top(), "dir")))
	for _, name := range []string{"dir/a.txt", "dir/theirs"} {
		if base, _ := s.base(t.Context(), s.w.WorkTree(), name, workspace.Absent); base == workspace.Absent {
			t.Errorf("the deletion of %s went unnoticed", name)
		}
	}
}
