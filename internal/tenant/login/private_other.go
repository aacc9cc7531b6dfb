//go:build !unix

package login

import "io/fs"

// Modes say nothing here; the profile folder's access list protects the file.

func ownFolder(fs.FileInfo) bool { return true }

func privateFile(fs.FileInfo) bool { return true }
