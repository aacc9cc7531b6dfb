package home

import (
	"fmt"

	"golang.org/x/sys/unix"
)

func identityOf(dir string) string {
	var s unix.Stat_t
	if unix.Lstat(dir, &s) != nil || s.Btim.Sec <= 0 {
		return ""
	}
	return fmt.Sprintf("%d-%d.%09d", s.Ino, s.Btim.Sec, s.Btim.Nsec)
}
