// Package sandbox decides what a command may reach, and runs it that way: which
// credentials are hidden, which caches it can write, what an agent CLI may keep.
//
// It is given the files of a view as a [Layout], and knows nothing of their content.
package sandbox

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"drawbridge/internal/sandbox/jail"
	"drawbridge/internal/sys/filetree"
	"drawbridge/internal/sys/paths"
	"drawbridge/internal/workspace"
)

// A Layout says where a view keeps its files.
type Layout struct {
	ViewID    string
	Isolation Isolation // Overlay or Copy
	Fallback  string    // why it is a copy
	// Root is the upper layer of the overlay, or else the copy. Git is the same
	// for a repository that lies outside the work tree.
	Root, Git string
	// Scratch is a folder that lasts one turn.
	Scratch string
	// Hidden lists the names in the work tree that the view does not show.
	Hidden []string
}

func (l Layout) scratch(name string, i int) string {
	return filepath.Join(l.Scratch, name+strconv.Itoa(i))
}

// A Box is a confinement that is in place, and waits for its one command.
type Box struct {
	Report
	Confinement jail.Confinement
	// Unsaved is why an agent's conversation or sign-in could not be kept.
	Unsaved error

	project *workspace.Workspace
	layout  Layout
	process *jail.Process
	env     []string
	keeper  *keeper
	// The command's temporary folder, as it sees it and as we do.
	temp, realTemp string
}

// Confine sets up a box around a view. If the system refuses, the error is a [jail.StartError].
func (r *Reach) Confine(l Layout) (*Box, error) {
	spec, env, err := r.spec(l)
	if err != nil {
		return nil, err
	}
	b := &Box{
		Report: reportOf(l, spec.Confinement), Confinement: spec.Confinement,
		project: r.project, layout: l, env: env, keeper: r.keeper, temp: spec.Temp, realTemp: spec.Temp,
	}
	if spec.CanMount() {
		b.temp = "/tmp"
	}
	if b.process, err = jail.Start(spec, r.access.Files); err != nil {
		return nil, err
	}
	return b, nil
}

// InPlace returns a box that confines nothing, and works on the real project.
func InPlace(project *workspace.Workspace, files jail.Files) (*Box, error) {
	temp, err := os.MkdirTemp("", "drawbridge-")
	if err != nil {
		return nil, err
	}
	report := Report{Isolation: Off, Why: "isolation is off: the command works on the real project, and no plan is made"}
	b := &Box{Report: report, project: project, env: os.Environ(), temp: temp, realTemp: temp}
	if b.process, err = jail.Start(jail.Spec{}, files); err != nil {
		os.RemoveAll(temp)
		return nil, err
	}
	return b, nil
}

// ViewID identifies the view. It is empty when isolation is off.
func (b *Box) ViewID() string { return b.layout.ViewID }

// Path returns where the command finds a real path. Only a copy moves any.
func (b *Box) Path(actual string) string {
	if rel, inside := paths.Inside(b.project.Top(), actual); inside && b.Isolation == Copy {
		return filepath.Join(b.layout.Root, rel)
	}
	return actual
}

// Temp returns where the command finds what [Box.WriteTemp] writes.
func (b *Box) Temp() string { return b.temp }

// WriteTemp gives the command a file that lasts for this turn.
func (b *Box) WriteTemp(name string, content []byte) error {
	return os.WriteFile(filepath.Join(b.realTemp, name), content, 0o600)
}

// A Command is what to run in a box. Its Dir is a real folder, and stands for the
// project's if it is empty or outside it. Its Env is added to the box's own.
type Command = jail.Command

// Run runs the command, and returns its exit status. If it could not be started,
// the error is a [jail.StartError].
func (b *Box) Run(ctx context.Context, c Command) (int, error) {
	if !paths.Holds(b.project.Dir(), c.Dir) {
		c.Dir = b.project.Dir()
	}
	c.Dir = b.Path(c.Dir)
	c.Env = setEnv(b.env, append(c.Env, "PWD="+c.Dir)...)
	c.Argv = slices.Clone(c.Argv)
	for i, arg := range c.Argv {
		if filepath.IsAbs(arg) {
			c.Argv[i] = b.Path(arg)
		}
	}
	stopKeeping := b.keeper.watch()
	status, err := b.process.Run(ctx, c)
	b.Unsaved = stopKeeping()
	return status, err
}

// Close ends whatever still runs, and removes the temporary folder.
func (b *Box) Close() {
	b.process.Close()
	_ = filetree.Remove(b.realTemp) // in a view, the next sweep tries again
}
