package plan

import (
	"encoding/json"
	"os"
	"testing"
)

// The fixture is a plan with a commit and a rename, of which one hunk was approved and committed.
func TestARecordWithCommitsAndHunksKeepsItsHashes(t *testing.T) {
	text, err := os.ReadFile("testdata/landed-v1.json")
	if err != nil {
		t.Fatal(err)
	}
	var rec Record
	if err := json.Unmarshal(text, &rec); err != nil {
		t.Fatal(err)
	}
	if rec.HashOf(rec.Changes) != rec.ReviewedHashes || rec.HashOf(rec.Approved()) != rec.Decision.ApprovedHashes {
		t.Error("the hashes on record no longer match")
	}
	if rec.Count(rec.Changes) != 1 || len(rec.Remainder()) != 1 || rec.Next() == "" || rec.Decision.Landing.Branch() != "main" {
		t.Errorf("it reads as %+v", rec)
	}
}
