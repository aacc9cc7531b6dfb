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
	"drawbridge/internal/sys/blob"
	"drawbridge/internal/testkit"
	"drawbridge/internal/workspace"
)

func TestCommentsAreCheckedAndKeptWithTheDecision(t *testing.T) {
	p := newProject(t, nil)
	plan, err := p.Propose(t.Context(), gate.Proposal{Workflow: &gate.Workflow{Version: 1, Intent: gate.Mechanical}, Changes: []gate.FileChange{{Path: "a", Content: new("a\n")}}})
	testkit.Must(t, err)
	deny := func(comments ...gate.Comment) error {
		_, err := p.Decide(t.Context(), plan.ID, gate.Verdict{Choice: gate.Deny, Role: gate.Developer, Comments: comments})
		return err
	}
	on := func(path string, line int, text string) gate.Comment {
		return gate.Comment{Path: path, Line: line, Side: gate.NewSide, Text: text}
	}
	refused(t, deny(on("b", 1, "x")), fault.InvalidInput, "not on a line")
	refused(t, deny(on("a", 0, "x")), fault.InvalidInput, "not on a line")
	refused(t, deny(on("a", 1, strings.Repeat("é", gate.MaxCommentText+1))), fault.InvalidInput, "at most")
	refused(t, deny(slices.Repeat([]gate.Comment{on("a", 1, "x")}, gate.MaxComments+1)...), fault.InvalidInput, "at most")
	testkit.Must(t, deny(on("a", 1, " one\r\ntwo "), on("a", 1, " ")))
	op, err := p.Find(t.Context(), plan.ID)
	testkit.Must(t, err)
	if want := []gate.Comment{on("a", 1, "one\ntwo")}; !slices.Equal(op.Decision.Comments, want) {
		t.Errorf("got %v, want %v", op.Decision.Comments, want)
	}
	refused(t, p.execute(plan.ID), fault.Cancelled, "denied with 1 line comment")
}

func TestALargePlanThatWasReadBeforeIsStillVerified(t *testing.T) {
	p := newProject(t, nil)
	offer := gate.Offer{Origin: gate.Origin{Kind: gate.FromTry}, Content: blob.Set{}}
	for i := range 300 {
		path, err := p.Path(fmt.Sprint("file", i))
		testkit.Must(t, err)
		offer.Changes = append(offer.Changes, workspace.Change{Path: path, Before: workspace.Absent, After: workspace.State{Hash: blob.Hash(nil), Mode: workspace.NewFileMode()}})
	}
	plan, err := p.Offer(t.Context(), offer)
	testkit.Must(t, err)
	_, err = p.Find(t.Context(), plan.ID)
	testkit.Must(t, err)
	sealed, err := os.ReadFile(p.record(plan.ID, "plan"))
	testkit.Must(t, err)
	testkit.Must(t, os.WriteFile(p.record(plan.ID, "plan"), bytes.Replace(sealed, []byte("file1"), []byte("fileX"), 1), 0o600))
	_, err = p.Find(t.Context(), plan.ID)
	refused(t, err, fault.InvalidState, "plan.json")
}
