package app

import (
	"fmt"
	"strings"
	"testing"

	"drawbridge/internal/gate/plan"
	"drawbridge/internal/home"
	"drawbridge/internal/sys/blob"
	"drawbridge/internal/testkit"
	"drawbridge/internal/workspace"
)

func TestAHugeSandboxPlanSaysWhatItLeavesUnsaid(t *testing.T) {
	t.Setenv("HOME", t.TempDir())
	t.Setenv(home.Env, t.TempDir())
	g, err := Open(testkit.Repo(t, nil))
	if err != nil {
		t.Fatal(err)
	}
	defer g.Close()
	offer := &plan.Draft{Project: g.Workspace, Workflow: plan.Purpose{}.Workflow(), SourceID: "view", Origin: plan.Origin{Kind: plan.FromTry}, Content: blob.Set{}}
	text := []byte("[a](gone.md)")
	offer.Content.Add(text)
	for i := range maxParsed + 3 {
		path, err := g.Workspace.Path(fmt.Sprintf("%04d.md", i))
		if err != nil {
			t.Fatal(err)
		}
		offer.Changes = append(offer.Changes, workspace.Change{Path: path, Before: workspace.Absent, After: workspace.StateOf(text, workspace.NewFileMode())})
	}
	p, err := g.Offer(t.Context(), offer)
	if err != nil {
		t.Fatal(err)
	}
	said := fmt.Sprint(p.Warnings)
	if len(p.Warnings) != maxNamed+2 || !strings.Contains(said, "not checked in 3 files") || !strings.Contains(said, "480 more broken links") {
		t.Errorf("the warnings are %s", said)
	}
}
