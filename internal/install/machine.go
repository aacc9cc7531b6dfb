package install

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"drawbridge/internal/fault"
)

// A machine is what decides where clients keep their files.
type machine struct{ os, home string }

func thisMachine() (machine, error) {
	dir, err := os.UserHomeDir()
	if err == nil {
		dir, err = filepath.Abs(dir)
	}
	if err != nil {
		return machine{}, fault.New(fault.Unavailable, "cannot find your home folder: %w", err).Then("set HOME")
	}
	return machine{runtime.GOOS, dir}, nil
}

func (m machine) path(names ...string) string {
	return filepath.Join(append([]string{m.home}, names...)...)
}

// variable returns the absolute path that an environment variable names, or "".
func (m machine) variable(name string) string {
	value := os.Getenv(name)
	if value == "~" || strings.HasPrefix(value, "~/") {
		return m.path(value[1:])
	}
	if abs, err := filepath.Abs(value); value != "" && err == nil {
		return abs
	}
	return ""
}

// dir is the folder that a variable names, or else one in the home folder.
func (m machine) dir(variable string, otherwise ...string) string {
	return cmp.Or(m.variable(variable), m.path(otherwise...))
}

func (m machine) localAppData() string { return m.dir("LOCALAPPDATA", "AppData", "Local") }

// appConfig is where desktop applications keep their settings.
func (m machine) appConfig() string {
	switch m.os {
	case "darwin":
		return m.path("Library", "Application Support")
	case "windows":
		return m.dir("APPDATA", "AppData", "Roaming")
	}
	return m.dir("XDG_CONFIG_HOME", ".config")
}

// isRemote reports whether the person's editor runs on another system than this.
func (machine) isRemote() bool {
	signs := []string{"WSL_DISTRO_NAME", "SSH_CONNECTION", "REMOTE_CONTAINERS", "VSCODE_AGENT_FOLDER"}
	return slices.ContainsFunc(signs, func(variable string) bool { return os.Getenv(variable) != "" })
}

func (m machine) has(c client) bool {
	return slices.ContainsFunc(c.user(m).signs, exists) || slices.ContainsFunc(c.programs, func(program string) bool {
		_, err := exec.LookPath(program)
		return err == nil
	})
}

// short writes a path in the home folder with a tilde.
func (m machine) short(path string) string {
	if rest, ok := strings.CutPrefix(path, m.home+string(filepath.Separator)); ok {
		return filepath.Join("~", rest)
	}
	return path
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// runs reports whether a command, found as a client would find it, is program.
func runs(command, program string) bool {
	found, err := exec.LookPath(command)
	if err != nil {
		return false
	}
	a, errA := os.Stat(found)
	b, errB := os.Stat(program)
	return errA == nil && errB == nil && os.SameFile(a, b)
}

// commandFor returns how a client is to start program, or this one if that is "".
func commandFor(program string, inProject bool) (string, error) {
	if program == "" {
		var err error
		if program, err = os.Executable(); err != nil {
			return "", err
		}
	}
	if builtByGoRun(program) {
		return "", fault.New(fault.Unavailable,
			"this is a temporary build from `go run`, which a client could not start later").
			Then("run `go install ./cmd/drawbridge`, then `drawbridge install`")
	}
	switch {
	case !runs(name, program):
		return filepath.Abs(program)
	case inProject:
		return name, nil // a project's file is shared with people whose paths differ
	}
	// A package manager's link on PATH outlives the versioned file behind it.
	found, err := exec.LookPath(name)
	if err != nil {
		return "", err
	}
	return filepath.Abs(found)
}

// builtByGoRun knows the go command's work folder, go-build123/b001/exe, and
// the entries of its cache, <hash>-d, wherever those are kept.
func builtByGoRun(program string) bool {
	dir := filepath.Dir(program)
	hash, cached := strings.CutSuffix(filepath.Base(dir), "-d")
	if cached && len(hash) == 64 && strings.Trim(hash, "0123456789abcdef") == "" {
		return true
	}
	return slices.ContainsFunc(strings.Split(filepath.ToSlash(dir), "/"), func(folder string) bool {
		number, ok := strings.CutPrefix(folder, "go-build")
		return ok && strings.Trim(number, "0123456789") == ""
	})
}
