package sandbox

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"drawbridge/internal/sandbox/jail"
	"drawbridge/internal/sys/paths"
)

// A Layout says where a view keeps its files, and where a command finds them.
type Layout struct {
	ViewID    string
	Isolation Isolation // Overlay or Copy
	Fallback  string    // why it is a copy
	// Elsewhere is true of a copy that cannot be mounted at the project's own path.
	Elsewhere bool
	// Top is the real work tree.
	Top string
	// Root is the upper layer of the overlay, or else the copy. Git is the same
	// for a repository that lies outside the work tree.
	Root, Git string
	// Scratch is a folder that lasts one turn.
	Scratch string
	// Hidden lists the names in the work tree that the view does not show.
	Hidden []string
	// Lent lists the real folders of git objects that a copy reads.
	Lent []string
	Door jail.Door
}

func (l Layout) scratch(name string, i int) string {
	return filepath.Join(l.Scratch, name+strconv.Itoa(i))
}

func (l Layout) temp() string { return filepath.Join(l.Scratch, "tmp") }

// Path returns where a command finds the view's version of a real path.
func (l Layout) Path(actual string) string {
	if rel, inside := paths.Inside(l.Top, actual); inside && l.Elsewhere && filepath.IsAbs(actual) {
		return filepath.Join(l.Root, rel)
	}
	return actual
}

// Place returns a command with its folder and arguments as they are in the view.
// Unless its folder is in the project's, it runs there.
func (l Layout) Place(c Command, project string) Command {
	if !paths.Holds(project, c.Dir) {
		c.Dir = project
	}
	c.Dir = l.Path(c.Dir)
	c.Env = jail.SetEnv(c.Env, "PWD="+c.Dir)
	c.Argv = slices.Clone(c.Argv)
	for i, arg := range c.Argv {
		c.Argv[i] = l.Path(arg)
	}
	return c
}

// placeVariables points variables such as PATH and VIRTUAL_ENV at the view.
func (l Layout) placeVariables(env []string) (placed []string) {
	const separator = string(filepath.ListSeparator)
	for _, entry := range env {
		name, value, _ := strings.Cut(entry, "=")
		parts := strings.Split(value, separator)
		for i, part := range parts {
			parts[i] = l.Path(part)
		}
		placed = append(placed, name+"="+strings.Join(parts, separator))
	}
	return placed
}

// LentPath returns where a command in a copy finds a real folder that is lent to it.
func (l Layout) LentPath(actual string) string {
	if l.Elsewhere {
		return actual
	}
	return filepath.Join("/dev/.lent", actual) // since the copy covers the real one
}

// ToolHome returns where a copy that is elsewhere has the folder that a tool's variable names.
func (l Layout) ToolHome(variable string) string {
	return filepath.Join(l.temp(), movedHomes, variable)
}

// CanMount reports whether this system lets a copy be mounted at its project's path.
func CanMount() bool {
	if runtime.GOOS != "linux" {
		return false
	}
	p, err := jail.Start(jail.Spec{Confinement: jail.Confinement{Namespaces: true}, Temp: os.TempDir()}, jail.Files{})
	if err == nil {
		p.Close()
	}
	return err == nil
}
