package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// An arena is a built drawbridge and a throwaway home, shared by all groups.
type arena struct {
	dir    string
	binary string
	state  string // Drawbridge's own folder
	env    []string
	rounds int
}

func newArena(ctx context.Context, dir string, rounds int) (*arena, error) {
	fmt.Fprintln(os.Stderr, "building drawbridge")
	a := &arena{dir: dir, state: filepath.Join(dir, "state"), rounds: rounds}
	a.binary = filepath.Join(dir, "drawbridge.exe") // Windows needs the suffix, and nothing else minds it
	a.env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + dir, "DRAWBRIDGE_HOME=" + a.state}
	build := exec.CommandContext(ctx, "go", "build", "-ldflags=-s -w", "-o", a.binary, "drawbridge/cmd/drawbridge")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if out, err := build.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("build drawbridge: %w\n%s", err, out)
	}
	return a, nil
}

// run runs a program in dir, and returns its standard output.
func (a *arena) run(ctx context.Context, dir, program string, args ...string) ([]byte, error) {
	var stderr strings.Builder
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir, cmd.Env, cmd.Stderr = dir, a.env, &stderr
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("%s %s: %w\n%s", filepath.Base(program), strings.Join(args, " "), err, &stderr)
	}
	return out, nil
}
