package testkit

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
)

// BinaryVariable names the environment variable that points [Binary] at an
// executable which is already built.
const BinaryVariable = "DRAWBRIDGE_TEST_BINARY"

// Tests change directory and replace HOME, after which the go command would
// find neither the module nor its caches.
var (
	startDir, _ = os.Getwd()
	startEnv    = os.Environ()
)

// The program is kept in memory because a test process has no hook at exit
// from which to delete a shared file.
var program = sync.OnceValues(build)

// Binary returns the path of a drawbridge executable that any user may run. It
// is compiled once per test process, without cgo, and removed when t ends.
func Binary(t testing.TB) string {
	t.Helper()
	if path := os.Getenv(BinaryVariable); path != "" {
		return path
	}
	content, err := program()
	Must(t, err)
	path := filepath.Join(OpenFolder(t, ""), "drawbridge")
	if runtime.GOOS == "windows" {
		path += ".exe"
	}
	writeExecutable(t, path, content)
	return path
}

func build() ([]byte, error) {
	dir, err := os.MkdirTemp("", "drawbridge-build-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)

	path := filepath.Join(dir, "drawbridge.exe")
	cmd := exec.Command("go", "build", "-o", path, "drawbridge/cmd/drawbridge")
	cmd.Dir = startDir
	cmd.Env = append(slices.Clone(startEnv), "CGO_ENABLED=0")
	if out, err := cmd.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("build drawbridge: %w\n%s", err, out)
	}
	if err := dependOnSources(); err != nil {
		return nil, fmt.Errorf("list the module's sources: %w", err)
	}
	return os.ReadFile(path)
}

// dependOnSources lists the module's folders. The test cache notices only what
// the test process itself opens, and would otherwise replay a pass after the
// program has changed.
func dependOnSources() error {
	root := startDir
	for {
		_, err := os.Stat(filepath.Join(root, "go.mod"))
		if err == nil {
			break
		}
		if filepath.Dir(root) == root {
			return err
		}
		root = filepath.Dir(root)
	}
	return filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && path != root && strings.HasPrefix(entry.Name(), ".") {
			return fs.SkipDir
		}
		return err
	})
}
