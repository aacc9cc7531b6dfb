package git

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"strings"
)

// A Repo runs git's plumbing in a folder, with none of its hooks.
type Repo struct {
	Dir string
	Env []string // added to this process's
}

// With returns the same with more variables.
func (r Repo) With(env ...string) Repo { return Repo{r.Dir, append(env, r.Env...)} }

func (r Repo) command(ctx context.Context, input io.Reader, args ...string) *exec.Cmd {
	settings := []string{"-c", "core.fsync=all", "-c", "i18n.commitEncoding=UTF-8"}
	cmd := command(ctx, r.Dir, append(settings, args...)...)
	cmd.Env = append(cmd.Env, r.Env...)
	cmd.Stdin = input
	return cmd
}

// Output returns what git prints. The error of a failure has git's reason.
func (r Repo) Output(ctx context.Context, input io.Reader, args ...string) ([]byte, error) {
	output, err := r.command(ctx, input, args...).Output()
	if err != nil {
		return nil, fmt.Errorf("git %s: %w", args[0], reasonOf(err))
	}
	return output, nil
}

// Word is [Repo.Output] for a command that prints one line, such as an id.
func (r Repo) Word(ctx context.Context, input io.Reader, args ...string) (string, error) {
	output, err := r.Output(ctx, input, args...)
	return string(bytes.TrimSpace(output)), err
}

// Objects calls read with the content of each object, in order.
func (r Repo) Objects(ctx context.Context, ids []string, read func(id string, content io.Reader) error) error {
	if len(ids) == 0 {
		return nil
	}
	ctx, cancel := context.WithCancel(ctx)
	cmd := r.command(ctx, strings.NewReader(strings.Join(ids, "\n")+"\n"), "cat-file", "--batch", "--buffer")
	pipe, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	defer func() {
		cancel()
		_ = cmd.Wait() // what it printed tells
	}()
	if err != nil {
		return err
	}
	output := bufio.NewReader(pipe)
	for _, id := range ids {
		var size int64
		if _, err := fmt.Fscanln(output, new(string), new(string), &size); err != nil {
			return fmt.Errorf("git cannot read object %s", id)
		}
		if err := read(id, io.LimitReader(output, size)); err != nil {
			return err
		}
		if _, err := output.Discard(1); err != nil {
			return fmt.Errorf("git cannot read object %s", id)
		}
	}
	return nil
}

// Import runs fast-import on the stream that write produces, and returns what it prints.
func (r Repo) Import(ctx context.Context, write func(io.Writer) error) ([]byte, error) {
	stream, w := io.Pipe()
	defer stream.Close()
	go func() {
		buffered := bufio.NewWriter(w)
		err := write(buffered)
		if err == nil {
			fmt.Fprintln(buffered, "done")
		}
		w.CloseWithError(errors.Join(err, buffered.Flush()))
	}()
	return r.Output(ctx, stream, "fast-import", "--quiet", "--done")
}
