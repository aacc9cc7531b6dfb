//go:build !linux

package island

import (
	"errors"
	"os/exec"
)

// Again fails: only Linux has network namespaces.
func Again(...string) (*exec.Cmd, error) { return nil, errors.ErrUnsupported }
