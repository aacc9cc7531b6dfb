//go:build !unix

package credentials

import "io/fs"

const noFollow = 0

// Access is by the folder's list here, which a file's mode does not show.
func checkPrivate(fs.FileInfo) error { return nil }
