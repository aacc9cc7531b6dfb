package policy

import (
	"strings"
	"testing"
)

func TestASettingBelowTheChecksIsNotTakenForOne(t *testing.T) {
	for want, checks := range map[string]map[string]any{
		"guard stands below [checks]":           {"guard": "true"},
		"protected_paths stands below [checks]": {"protected_paths": []any{"db"}},
		`"test" has the wrong type`:             {"test": []any{"go", "test"}},
	} {
		if err := new(Policy).addChecks(File, ".", checks); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v gives %v, want %q", checks, err, want)
		}
	}
}
