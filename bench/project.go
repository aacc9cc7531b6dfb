package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

const filesPerFolder, foldersPerFolder = 25, 40

// generatedName is the name of a generated project's ith file.
func generatedName(i int) string {
	folder := i / filesPerFolder
	return fmt.Sprintf("src/area%d/part%d/file%d.js", folder/foldersPerFolder, folder%foldersPerFolder, i)
}

// project returns a repository with that many committed files of about 500
// bytes. It is made once and shared, so a group must leave its files as they are.
func (a *arena) project(ctx context.Context, files int) (string, error) {
	return a.repository(ctx, "project", files, generatedFile)
}

func generatedFile(i int) (name, text string) {
	var lines strings.Builder
	for line := range 14 {
		fmt.Fprintf(&lines, "export const value%d_%d = %d;\n", i, line, i*line)
	}
	return generatedName(i), lines.String()
}

// repository commits the files that file makes, unless it has done so before.
func (a *arena) repository(
	ctx context.Context, kind string, files int, file func(i int) (name, text string),
) (string, error) {
	dir := filepath.Join(a.dir, fmt.Sprint(kind, "-", files))
	if _, err := os.Stat(dir); err == nil {
		return dir, nil
	}
	fmt.Fprintf(os.Stderr, "generating %s, of %d files\n", kind, files)
	if err := os.Mkdir(dir, 0o755); err != nil {
		return "", err
	}
	for i := range files {
		name, text := file(i)
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return "", err
		}
		if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
			return "", err
		}
	}
	for _, args := range [][]string{
		{"init", "--quiet"},
		{"config", "core.bigFileThreshold", "1"}, // so that objects go straight into a pack, as in a clone
		{"add", "--all"},
		{"config", "--unset", "core.bigFileThreshold"},
		{"commit", "--quiet", "--message=Start"},
	} {
		if _, err := a.run(ctx, dir, "git", args...); err != nil {
			return "", err
		}
	}
	return dir, nil
}
