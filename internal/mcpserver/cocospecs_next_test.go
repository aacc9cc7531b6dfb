package mcpserver

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"drawbridge/internal/fault"
	"drawbridge/internal/gate/plan"
	"drawbridge/internal/lifecycle/artifact"
	"drawbridge/internal/lifecycle/spec"
	"drawbridge/internal/testkit"
)

func TestAnAgentFillsInASpecButCannotApproveIt(t *testing.T) {
	a := setup{}.on(t, files{"a.txt": ""})
	next := dataOf[specNextResult](a.call("cocospecs_next", object{"feature": "Wish list", "brief": "Shoppers forget", "mode": "quick"}))
	if next.Source != "proposed" || !next.MutationRequired || len(next.Questions) != 4 || len(next.LaterQuestions) != 1 || next.Progress.Answered != 1 {
		t.Fatalf("got %+v", next)
	}
	contains(t, next.NextAction, "data.proposal", "specs/wish-list/spec.json", "mutation_plan", "drawbridge spec approve wish-list")
	if _, err := os.Stat(filepath.Join(a.dir, "specs")); err == nil {
		t.Fatal("the tool wrote to the project")
	}

	s := next.Proposal
	for _, q := range next.Questions {
		s.Answers[q.ID] = artifact.Answer{Status: artifact.Answered, Value: []byte(`["Something"]`)}
	}
	s.Answers["persistence"], s.State = artifact.Answer{Status: artifact.Assumed, Value: []byte(`"none"`)}, spec.Approved
	content, err := json.Marshal(s)
	testkit.Must(t, err)
	id := a.plan(files{next.CanonicalFile: string(content)})
	decide(t, a.dir, id, plan.Approve, "")
	a.execute(id).succeeds()

	next = dataOf[specNextResult](a.call("cocospecs_next", object{"feature": "wish-list"}))
	if next.Source != "canonical" || next.State != spec.Ready || next.Approval != artifact.NeedsConfirmation || next.MutationRequired || len(next.Questions) != 0 {
		t.Errorf("got %+v", next)
	}
	contains(t, next.NextAction, "drawbridge spec approve wish-list")
}

func TestSpecQuestionsRefuse(t *testing.T) {
	a := setup{}.on(t, files{"specs/broken/spec.json": "{\n\"version\": 1,\n}"})
	a.call("cocospecs_next", object{"feature": "broken"}).refused(fault.InvalidState, "specs/broken/spec.json", "line 3")
	a.call("cocospecs_next", object{}).refused(fault.InvalidInput, "feature")
	a.call("cocospecs_next", object{"feature": "a", "limit": 5}).refused(fault.InvalidInput, "limit")
	a.call("cocospecs_next", object{"feature": "a", "mode": "deep"}).refused(fault.InvalidInput, "deep")
}
