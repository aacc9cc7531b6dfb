package app

import (
	"context"
	"io"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"drawbridge/internal/fault"
	"drawbridge/internal/gate"
	"drawbridge/internal/gate/plan"
	"drawbridge/internal/text/generated"
)

// An Install is the command that brings dependencies in line with a lock file.
type Install struct {
	LockFile string
	Command  string
	dir      string
}

// Installs lists those for the lock files that a plan has written.
func Installs(g *gate.Gate, rec *plan.Record) (installs []Install) {
	if rec.Status != plan.Completed {
		return nil
	}
	for _, c := range rec.Approved() {
		name := c.Path.String()
		i := Install{LockFile: name, Command: generated.InstallCommand(name)}
		i.dir = filepath.Join(g.Workspace.At(rec.Project).Dir(), filepath.FromSlash(path.Dir(name)))
		same := func(other Install) bool { return other.Command == i.Command && other.dir == i.dir }
		if i.Command != "" && c.After.IsFile() && !slices.ContainsFunc(installs, same) {
			installs = append(installs, i)
		}
	}
	return installs
}

// Run runs the command on the real project, where it may run the packages' own scripts. Only a person asks for that.
func (i Install) Run(ctx context.Context, in io.Reader, out io.Writer) error {
	words := strings.Fields(i.Command)
	cmd := exec.CommandContext(ctx, words[0], words[1:]...)
	cmd.Dir = i.dir
	cmd.Stdin = in
	cmd.Stdout = out
	cmd.Stderr = out
	if err := cmd.Run(); err != nil {
		return fault.New(fault.Unavailable, "the plan is written, but `%s` failed: %w", i.Command, err).
			Then("run it yourself in %s", i.dir)
	}
	return nil
}
