package tenant

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"drawbridge/internal/fault"
)

const (
	projectEnv = "CLAUDE_PROJECT_DIR"
	maxRoot    = 4096
)

// Root checks a project_root that a model gave, and returns its real path.
func Root(path string) (string, error) {
	if !filepath.IsAbs(path) || len(path) > maxRoot || strings.ContainsRune(path, 0) ||
		slices.Contains(strings.Split(filepath.ToSlash(path), "/"), "..") {
		return "", fault.New(fault.InvalidInput, "project_root is not an absolute path without .. in it").
			Then("give the project's full path")
	}
	root, err := Folder(path)
	if err != nil {
		return "", err
	}
	if named := os.Getenv(projectEnv); named != "" {
		if want, err := Folder(named); err != nil || want != root {
			return "", fault.New(fault.AccessDenied, "project_root is not the client's project").
				Then("give %s, which is %s", projectEnv, named)
		}
	}
	return root, nil
}

// Folder returns the real path of a folder that can be a project.
func Folder(path string) (string, error) {
	root, err := filepath.Abs(path)
	if err == nil {
		root, err = filepath.EvalSymlinks(root)
	}
	if info, statErr := os.Stat(root); err != nil || statErr != nil || !info.IsDir() {
		return "", fault.New(fault.InvalidWorkspace, "%s is not a folder", path).Then("give the project's folder")
	}
	if root == filepath.Dir(root) {
		return "", fault.New(fault.InvalidWorkspace, "the top of the file system cannot be a project").
			Then("give the project's folder")
	}
	return root, nil
}
