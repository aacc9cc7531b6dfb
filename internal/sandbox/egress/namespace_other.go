//go:build !linux

package egress

import "errors"

// Enter fails: only Linux has network namespaces.
func (*Gateway) Enter(Sockets) error { return errors.ErrUnsupported }
