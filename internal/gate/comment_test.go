package gate_test

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"drawbridge/internal/fault"
	"drawbridge/internal/gate"
	"drawbridge/internal/gate/plan"
	"drawbridge/internal/gate/proposal"
	"drawbridge/internal/sys/blob"
	"drawbridge/internal/testkit"
	"drawbridge/internal/workspace"
)

func TestCommentsAreCheckedAndKeptWithTheDecision(t *testing.T) {
	p := newProject(t, nil)
	planned, err := p.Propose(t.Context(), proposal.Proposal{Workflow: &plan.Workflow{Version: 1, Intent: plan.Mechanical}, Files: []proposal.File{{Path: "a", Content: new("a\n")}}})
	testkit.Must(t, err)
	deny := func(comments ...plan.Comment) error {
		_, err := p.Decide(t.Context(), planned.ID, gate.Verdict{Choice: plan.Deny, Role: plan.Developer, Comments: comments})
		return err
	}
	on := func(path string, line int, text string) plan.Comment {
		return plan.Comment{Path: path, Line: line, Side: plan.NewSide, Text: text}
	}
	refused(t, deny(on("b", 1, "x")), fault.InvalidInput, "not on a line")
	refused(t, deny(on("a", 0, "x")), fault.InvalidInput, "not on a line")
	refused(t, deny(on("a", 1, strings.Repeat("é", plan.MaxCommentText+1))), fault.InvalidInput, "at most")
	refused(t, deny(slices.Repeat([]plan.Comment{on("a", 1, "x")}, plan.MaxComments+1)...), fault.InvalidInput, "at most")
	testkit.Must(t, deny(on("a", 1, " one\r\ntwo "), on("a", 1, " ")))
	rec, err := p.Find(t.Context(), planned.ID)
	testkit.Must(t, err)
	if want := []plan.Comment{on("a", 1, "one\ntwo")}; !slices.Equal(rec.Decision.Comments, want) {
		t.Errorf("got %v, want %v", rec.Decision.Comments, want)
	}
	refused(t, p.execute(planned.ID), fault.Cancelled, "denied with 1 line comment")
}

func TestALargePlanThatWasReadBeforeIsStillVerified(t *testing.T) {
	p := newProject(t, nil)
	offer := &plan.Draft{Project: p.Workspace, Workflow: plan.Purpose{}.Workflow(), Origin: plan.Origin{Kind: plan.FromTry}, Content: blob.Set{}}
	for i := range 300 {
		path, err := p.Workspace.Path(fmt.Sprint("file", i))
		testkit.Must(t, err)
		offer.Changes = append(offer.Changes, workspace.Change{Path: path, Before: workspace.Absent, After: workspace.State{Hash: blob.Hash(nil), Mode: workspace.NewFileMode()}})
	}
	planned, err := p.Offer(t.Context(), offer)
	testkit.Must(t, err)
	_, err = p.Find(t.Context(), planned.ID)
	testkit.Must(t, err)
	sealed, err := os.ReadFile(p.record(planned.ID, "plan"))
	testkit.Must(t, err)
	testkit.Must(t, os.WriteFile(p.record(planned.ID, "plan"), bytes.Replace(sealed, []byte("file1"), []byte("fileX"), 1), 0o600))
	_, err = p.Find(t.Context(), planned.ID)
	refused(t, err, fault.InvalidState, "plan.json")
}
