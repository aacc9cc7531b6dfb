//go:build !linux && !darwin

package view

import (
	"io/fs"
)

// stampOf makes do with the modification time, which a program can set back.
func stampOf(info fs.FileInfo) stamp {
	return stamp{Changed: info.ModTime().UnixNano(), Size: info.Size(), Mode: info.Mode()}
}
