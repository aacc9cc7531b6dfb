package main

import (
	"context"
	"encoding/json"
	"errors"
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
	meter  *meter // if what its programs use is to be added up
}

func arenaIn(dir string, rounds int) *arena {
	a := &arena{dir: dir, state: filepath.Join(dir, "state"), rounds: rounds}
	a.binary = filepath.Join(dir, "drawbridge.exe") // Windows needs the suffix, and nothing else minds it
	a.env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + dir, "DRAWBRIDGE_HOME=" + a.state}
	return a
}

func newArena(ctx context.Context, dir string, rounds int) (*arena, error) {
	fmt.Fprintln(os.Stderr, "building drawbridge")
	a := arenaIn(dir, rounds)
	// Nothing of git's may run in the background of a measure.
	const settings = "[user]\nname = Bench\nemail = bench@example.invalid\n[gc]\nauto = 0\n[maintenance]\nauto = false\n"
	if err := os.WriteFile(filepath.Join(dir, ".gitconfig"), []byte(settings), 0o600); err != nil {
		return nil, err
	}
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
	cmd.Dir = dir
	cmd.Env = a.env
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	a.meter.add(cmd.ProcessState)
	if err != nil {
		return nil, fmt.Errorf("%s %s: %w\n%s", filepath.Base(program), strings.Join(args, " "), err, &stderr)
	}
	return out, nil
}

// plan runs `drawbridge try`, and returns the ID of its plan.
func (a *arena) plan(ctx context.Context, project string, args ...string) (string, error) {
	return planID(a.run(ctx, project, a.binary, append([]string{"try"}, args...)...))
}

// planID takes what a command that makes a plan has returned.
func planID(out []byte, err error) (string, error) {
	var made struct {
		ID string `json:"operation_id"`
	}
	if err == nil && (json.Unmarshal(out, &made) != nil || made.ID == "") {
		err = fmt.Errorf("want a plan; got %.500s", out)
	}
	return made.ID, err
}

// alternate times two commands in turns. A round before them warms the page
// cache, and has the tools asked for their registries.
func (a *arena) alternate(ctx context.Context, r *row, dir string, rounds int, ours, theirs []string) (err error) {
	timed := func(samples *[]float64, argv []string) error {
		return stopwatch(samples, func() error {
			_, err := a.run(ctx, dir, argv[0], argv[1:]...)
			return err
		})
	}
	for round := 0; round <= rounds && err == nil; round++ {
		err = errors.Join(timed(&r.ours, ours), timed(&r.theirs, theirs))
	}
	r.ours = r.ours[1:]
	r.theirs = r.theirs[1:]
	return err
}
