package cli

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"

	"golang.org/x/term"

	"drawbridge/internal/fault"
	"drawbridge/internal/gate"
	"drawbridge/internal/gate/plan"
	"drawbridge/internal/sandbox/jail"
	"drawbridge/internal/sys/blob"
	"drawbridge/internal/sys/git"
	"drawbridge/internal/workspace"
)

// The person's own programs: their pager, editor and diff tool.

// gitProgram returns the shell command that git would use as GIT_PAGER or GIT_EDITOR.
func gitProgram(ctx context.Context, g *gate.Gate, variable string) string {
	command, _ := git.Repo{Dir: g.Workspace.Top()}.Word(ctx, nil, "var", variable) // fails if there is none
	return command
}

// attend runs a program that has the terminal, and so decides for itself what Ctrl-C means.
func attend(cmd *exec.Cmd) error {
	interrupts := make(chan os.Signal, 1)
	signal.Notify(interrupts, os.Interrupt)
	defer signal.Stop(interrupts)
	return cmd.Run()
}

// page writes text, through the pager if it would not fit on the screen.
func page(ctx context.Context, g *gate.Gate, out *os.File, text []byte) error {
	if _, rows, _ := term.GetSize(int(out.Fd())); rows > 0 && bytes.Count(text, []byte("\n")) >= rows {
		cmd := exec.CommandContext(ctx, "sh", "-c", cmp.Or(gitProgram(ctx, g, "GIT_PAGER"), "cat"))
		cmd.Env = append([]string{"LESS=FRX", "LV=-c"}, os.Environ()...) // as git sets them
		cmd.Stdin = bytes.NewReader(text)
		cmd.Stdout = out
		cmd.Stderr = os.Stderr
		// Nobody is to be asked about a diff that a missing or broken pager has swallowed.
		if attend(cmd) == nil {
			return nil
		}
	}
	_, err := out.Write(text)
	return err
}

// editFiles opens private copies of files in the editor, and returns them as they were saved.
// The copies stay until they are discarded, so that a refusal loses no work.
func editFiles(ctx context.Context, g *gate.Gate, terminal jail.Files, files map[string][]byte) (*edited, error) {
	editor := cmp.Or(os.Getenv("VISUAL"), os.Getenv("EDITOR"), gitProgram(ctx, g, "GIT_EDITOR"))
	if editor == "" {
		return nil, fault.New(fault.Unavailable, "no editor is set").Then("set EDITOR, as in EDITOR=nano")
	}
	dir, err := os.MkdirTemp("", "drawbridge-edit-")
	if err != nil {
		return nil, err
	}
	e := &edited{dir: dir, files: map[string][]byte{}}
	cmd := exec.CommandContext(ctx, "sh", "-c", editor+` "$@"`, editor)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if err := writePrivate(e.path(name), files[name]); err != nil {
			e.discard()
			return nil, err
		}
		cmd.Args = append(cmd.Args, e.path(name))
	}
	cmd.Stdin = terminal[0]
	cmd.Stdout = terminal[1]
	cmd.Stderr = terminal[2]
	failure := attend(cmd)
	for name := range files {
		e.files[name], err = os.ReadFile(e.path(name))
		failure = cmp.Or(failure, err)
	}
	switch {
	case failure == nil:
		return e, nil
	case maps.EqualFunc(files, e.files, bytes.Equal):
		e.discard()
		return nil, fault.New(fault.Unavailable, "the editor (%s) failed: %w", editor, failure).Then("check EDITOR")
	}
	return nil, e.keep(fmt.Errorf("the editor (%s) failed: %w", editor, failure))
}

// edited holds what an editor has saved.
type edited struct {
	dir   string
	files map[string][]byte
}

func (e *edited) path(name string) string { return filepath.Join(e.dir, filepath.FromSlash(name)) }

func (e *edited) discard() { os.RemoveAll(e.dir) }

// keep says where the person finds the work that err has kept from being used.
func (e *edited) keep(err error) error {
	return errors.Join(err, fault.New(fault.Unavailable, "your edit was not used").Then("it is kept in %s", e.dir))
}

func writePrivate(path string, content []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return os.WriteFile(path, content, 0o600)
}

// runDiffTool gives git's difftool private copies of both sides. A link is a file that holds its target.
func runDiffTool(ctx context.Context, g *gate.Gate, review *gate.Review, changes plan.Changes) error {
	changes, content, err := review.Exact(changes)
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "drawbridge-diff-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	before, after := filepath.Join(dir, "before"), filepath.Join(dir, "after")
	err = errors.Join(os.Mkdir(before, 0o700), os.Mkdir(after, 0o700))
	for _, c := range changes {
		for side, s := range map[string]workspace.State{before: c.Before, after: c.After} {
			if err == nil && s.HasContent() {
				var text []byte
				text, err = blob.Read(content, s.Hash)
				err = cmp.Or(err, writePrivate(filepath.Join(side, c.Path.String()), text))
			}
		}
	}
	if err != nil {
		return err
	}
	cmd := exec.CommandContext(ctx, "git", "difftool", "--no-index", "--find-renames", before, after)
	cmd.Dir = g.Workspace.Top()
	cmd.Stdin = os.Stdin
	cmd.Stdout = os.Stdout
	cmd.Stderr = os.Stderr
	const differs = 1
	if err := attend(cmd); err != nil && cmd.ProcessState.ExitCode() != differs {
		return fault.New(fault.Unavailable, "git difftool failed: %w", err).
			Then("choose a tool with `git config --global diff.tool NAME`")
	}
	return nil
}
