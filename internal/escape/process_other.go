//go:build !unix

package escape

import (
	"errors"
	"os/exec"
)

// A processWatch sees nothing here, where there are no signals, sessions or terminal devices.
type processWatch struct{ childLives, typed bool }

func (*processWatch) open(*site) error { return nil }

func (*processWatch) signalled() bool { return false }

func (*processWatch) run(cmd *exec.Cmd, _ bool) (string, error) {
	output, err := cmd.CombinedOutput()
	return string(output), err
}

func signalDoctor(*site) error { return errors.ErrUnsupported }

func leaveChild(*site) error { return errors.ErrUnsupported }

func linger() {}

func typeIntoTerminal(*site) error { return errors.ErrUnsupported }

func openTerminal(*site) error { return errors.ErrUnsupported }
