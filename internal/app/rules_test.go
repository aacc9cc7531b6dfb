package app

import (
	"fmt"
	"os"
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

func TestARuleThatCannotRunIsAWarning(t *testing.T) {
	t.Setenv(home.Env, t.TempDir())
	dir := testkit.Repo(t, nil)
	g, err := Open(dir)
	testkit.Must(t, err)
	defer g.Close()
	path, err := g.Workspace.Path("a.md")
	testkit.Must(t, err)
	d := &plan.Draft{Project: g.Workspace, Workflow: plan.Purpose{}.Workflow(), Origin: plan.Origin{Kind: plan.FromTry}, Content: blob.Set{}}
	text := []byte("[a](b.md)")
	d.Content.Add(text)
	d.Changes = plan.Changes{{Path: path, Before: workspace.Absent, After: workspace.StateOf(text, workspace.NewFileMode())}}
	// The index fails on a folder that is gone as it does on one with too many files.
	testkit.Must(t, os.Rename(dir, dir+"-away"))
	defer os.RemoveAll(dir + "-away")
	found, err := rules{}.Examine(t.Context(), d)
	if err != nil || !strings.Contains(fmt.Sprint(found.Warnings), "links could not be checked") {
		t.Errorf("got %v, %v", found.Warnings, err)
	}
}
