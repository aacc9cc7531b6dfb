package testkit

import (
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"testing"
)

// WriteFile writes a file, and makes the folders above it.
func WriteFile(t Failer, path, content string) {
	t.Helper()
	Must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	Must(t, os.WriteFile(path, []byte(content), 0o644))
}

// WriteFiles writes content by slash-separated path below dir.
func WriteFiles(t Failer, dir string, files map[string]string) {
	t.Helper()
	for name, content := range files {
		WriteFile(t, filepath.Join(dir, filepath.FromSlash(name)), content)
	}
}

// Folder returns a new temporary folder that holds files. The path is free of
// symbolic links.
func Folder(t testing.TB, files map[string]string) string {
	t.Helper()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	Must(t, err)
	WriteFiles(t, dir, files)
	return dir
}

// OpenFolder returns a temporary folder in parent that, unlike t.TempDir, any
// user may enter. The path is free of symbolic links.
func OpenFolder(t testing.TB, parent string) string {
	t.Helper()
	dir, err := os.MkdirTemp(parent, "drawbridge-")
	Must(t, err)
	t.Cleanup(func() {
		// An overlay leaves folders without permissions.
		_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.IsDir() {
				return os.Chmod(path, 0o700)
			}
			return err
		})
		Must(t, os.RemoveAll(dir))
	})
	Must(t, os.Chmod(dir, 0o755))
	resolved, err := filepath.EvalSymlinks(dir)
	Must(t, err)
	return resolved
}

// CopySelf copies the test binary to path, for a package whose init takes over
// under that name.
func CopySelf(t Failer, path string) {
	t.Helper()
	self, err := os.Executable()
	Must(t, err)
	content, err := os.ReadFile(self)
	Must(t, err)
	writeExecutable(t, path, content)
}

// writeExecutable holds off forks: a child of a parallel test would inherit
// the open file, and running it would then fail with ETXTBSY.
func writeExecutable(t Failer, path string, content []byte) {
	t.Helper()
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	Must(t, os.WriteFile(path, content, 0o700))
	Must(t, os.Chmod(path, 0o755))
}
