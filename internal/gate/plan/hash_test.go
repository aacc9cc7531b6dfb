package plan

import (
	"encoding/json"
	"testing"

	"drawbridge/internal/testkit"
)

// A decision holds a hash of this JSON, so its names, their order and what is
// omitted are all a stored format.
func TestTheHashOfAPlanNeverChanges(t *testing.T) {
	const stored = `{
		"declaredTargets": [
			{"path": "a/<é>&.txt", "mode": "delete", "currentHash": "01", "proposedHash": "absent", "size": 0,
				"currentSize": 1, "currentFileMode": "100644", "prune": "a"},
			{"path": "b", "mode": "update", "currentHash": "02", "proposedHash": "03", "size": 3,
				"currentSize": 2, "currentFileMode": "100644", "proposedFileMode": "120000"},
			{"path": "c", "mode": "create", "currentHash": "absent", "proposedHash": "directory", "size": 0, "proposedFileMode": "040000"}],
		"workflow": {"version": 1, "intent": "user-facing", "verifiedTargetCount": 1, "externalTargetCount": 2, "visualQaRequired": true,
			"featureId": "f", "specificationHash": "04", "referenceDecision": "reference", "cocoRef": "r", "cocoRefHash": "05",
			"uxContractHash": "06", "designProfileHash": "07", "inspectionHash": "08", "componentInventoryHash": "09",
			"targetVerificationHash": "10", "requiredVisualPrinciples": ["contrast"]}}`
	var p Plan
	testkit.Must(t, json.Unmarshal([]byte(stored), &p))
	for _, c := range []struct{ what, got, want string }{
		{"every field", p.HashOf(p.Changes), "70b3c0e60b47be6efbe84e43938be732e608b0b521f32c1c225ea2c10d09ac42"},
		{"a denial", new(Plan).HashOf(nil), "608bc0cff967ff891877cffbb805879ecb61a3e375be6f68000690eebb145df5"},
	} {
		if c.got != c.want {
			t.Errorf("the hash of %s is %s, want %s", c.what, c.got, c.want)
		}
	}
}
