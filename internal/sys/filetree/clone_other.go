//go:build !darwin

package filetree

import "os"

// clone leaves it to the copy. On Linux that shares blocks wherever the filesystem can.
func clone(string, *os.Root, string) bool { return false }
