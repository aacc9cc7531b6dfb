//go:build unix

package home

import (
	"os"
	"path/filepath"
	"strconv"
	"syscall"

	"drawbridge/internal/fault"
)

// checkOwner keeps root out of another user's folder, as `sudo -E` would have
// it. The files that root left there would lock their owner out.
func checkOwner(dir string) error {
	if os.Geteuid() != 0 {
		return nil
	}
	info, err := os.Stat(dir)
	exists := err == nil
	if !exists {
		if info, err = os.Stat(filepath.Dir(dir)); err != nil {
			return nil //nolint:nilerr // it will all be root's own
		}
	}
	owner := strconv.Itoa(int(info.Sys().(*syscall.Stat_t).Uid))
	if owner == "0" || !exists && owner != os.Getenv("SUDO_UID") {
		return nil
	}
	return fault.New(fault.AccessDenied, "%s is user %s's, who could not read what root writes there", dir, owner).
		Then("run Drawbridge as that user, or give root a folder of its own with %s", Env)
}
