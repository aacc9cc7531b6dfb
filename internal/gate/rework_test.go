package gate_test

import (
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"drawbridge/internal/fault"
	"drawbridge/internal/gate"
	"drawbridge/internal/gate/plan"
	"drawbridge/internal/sys/blob"
	"drawbridge/internal/testkit"
	"drawbridge/internal/workspace"
)

func TestUndoOffersTheReverseForSevenDays(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		old := files{"a": "old", "b": token}
		p := newProject(t, old)
		id := p.offer(files{"a": "new", "b": gone, "made/deep/c": "new"}).ID
		_, err := p.Undo(t.Context(), id)
		refused(t, err, fault.Conflict, "no write to undo")
		testkit.Must(t, p.approve(id))

		time.Sleep(7 * 24 * time.Hour)
		undo, err := p.Undo(t.Context(), id)
		testkit.Must(t, err)
		p.holds(files{"a": "new", "made/deep/c": "new"})
		time.Sleep(time.Second)
		_, err = p.Undo(t.Context(), id)
		refused(t, err, fault.Unavailable, "seven days")
		testkit.Must(t, p.approve(undo.ID))
		p.holds(old)
	})
}

func TestUndoLeavesLaterEditsAlone(t *testing.T) {
	p := newProject(t, files{"a": "old", "b": "old", "same": "same"})
	id := p.plan(files{"a": "new", "b": "new", "same": "same"})
	p.land(id)
	p.write(files{"b": "mine", "same": "mine"})
	undo, err := p.Undo(t.Context(), id)
	testkit.Must(t, err)
	if len(undo.Changes) != 2 {
		t.Errorf("the undo has the targets %v, want those that the write changed", undo.Changes)
	}
	refused(t, p.approve(undo.ID), fault.Conflict, "b was changed")
	testkit.Must(t, p.approve(undo.ID, "a"))
	p.holds(files{"a": "old", "b": "mine", "same": "mine"})
}

func TestRebase(t *testing.T) {
	const base = "1\n2\n3\n4\n"
	for name, c := range map[string]struct{ planned, mine, merged, obstacle string }{
		"other lines":       {planned: "one\n2\n3\n4\n", mine: "1\n2\n3\nfour\n", merged: "one\n2\n3\nfour\n"},
		"the same change":   {planned: "one\n", mine: "one\n", merged: "one\n"},
		"the same line":     {planned: "1\ntwo\n3\n4\n", mine: "1\nTWO\n3\n4\n", obstacle: "at line 2"},
		"deleted by me":     {planned: "one\n", mine: gone, obstacle: "you deleted it"},
		"deleted by a plan": {planned: gone, mine: "mine\n", obstacle: "the plan deletes it"},
		"binary":            {planned: base + "\x00", mine: "0\n" + base, obstacle: "binary"},
	} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t, files{"a": base})
			old := p.offer(files{"a": c.planned, "b": "new"}).ID
			p.write(files{"a": c.mine})
			planned, stuck, err := p.Rebase(t.Context(), old, gate.RebaseOptions{})
			testkit.Must(t, err)
			want := files{"a": c.merged, "b": "new"}
			if c.obstacle != "" {
				if len(stuck) != 1 || !strings.Contains(stuck[0].Message, c.obstacle) {
					t.Fatalf("stuck: %v, want %q", stuck, c.obstacle)
				}
				refused(t, p.approve(planned.ID), fault.Conflict, "nothing was written")
				planned, _, err = p.Rebase(t.Context(), planned.ID, gate.RebaseOptions{Overwrite: []string{"a"}})
				testkit.Must(t, err)
				if want["a"] = c.planned; c.planned == gone {
					delete(want, "a")
				}
			}
			refused(t, p.approve(old), fault.Conflict, "replaced by plan "+planned.ID)
			testkit.Must(t, p.approve(planned.ID))
			p.holds(want)
		})
	}
}

func TestTidyRemovesOnlyWhatHasHadItsTime(t *testing.T) {
	p := newProject(t, files{"a": "old", "b": "old"})
	aged, recent, pending := p.offer(files{"a": "new"}).ID, p.offer(files{"b": "new"}).ID, p.offer(files{"c": "new"}).ID
	testkit.Must(t, p.approve(aged))
	testkit.Must(t, p.approve(recent))
	testkit.Must(t, os.Chtimes(p.Workspace.UndoCopy(aged), time.Time{}, time.Now().Add(-gate.UndoLife-time.Hour)))
	_, err := p.Tidy(t.Context())
	testkit.Must(t, err)
	_, err = p.Undo(t.Context(), aged)
	refused(t, err, fault.Unavailable, "no longer kept")
	_, err = p.Undo(t.Context(), recent)
	testkit.Must(t, err)
	testkit.Must(t, p.approve(pending))
}

// A sandbox may not know what a file was when its command began.
func TestAnUnknownBaseIsNotBlamedOnThePerson(t *testing.T) {
	p := newProject(t, files{})
	path, err := p.Workspace.Path("a")
	testkit.Must(t, err)
	content := blob.Set{}
	content.Add([]byte("new"))
	change := workspace.Change{Path: path, Before: workspace.Unknown, After: workspace.StateOf([]byte("new"), workspace.NewFileMode())}
	planned, err := p.Offer(t.Context(), &plan.Draft{Project: p.Workspace, Workflow: plan.Purpose{}.Workflow(), Origin: plan.Origin{Kind: plan.FromTry}, Changes: []workspace.Change{change}, Content: content})
	testkit.Must(t, err)
	refused(t, p.approve(planned.ID), fault.Conflict, "may have been deleted")
	_, stuck, err := p.Rebase(t.Context(), planned.ID, gate.RebaseOptions{})
	testkit.Must(t, err)
	if len(stuck) != 1 || !strings.Contains(stuck[0].Message, "is not known") {
		t.Errorf("the rebase says %v", stuck)
	}
}
