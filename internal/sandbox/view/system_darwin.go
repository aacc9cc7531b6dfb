package view

import (
	"io/fs"
	"syscall"
)

func stampOf(info fs.FileInfo) stamp {
	s := info.Sys().(*syscall.Stat_t)
	return stamp{Inode: s.Ino, Changed: s.Ctimespec.Nano(), Size: s.Size, Mode: info.Mode()}
}
