//go:build !linux

package island

import (
	"testing"

	"drawbridge/internal/testkit"
)

func sail(t *testing.T, _ []string, _ ...string) ([]byte, error) {
	testkit.Missing(t, "only Linux has network namespaces")
	return nil, nil
}
