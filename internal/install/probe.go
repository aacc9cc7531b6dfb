package install

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"strings"
	"time"

	"drawbridge/internal/sys/version"
	"drawbridge/internal/workspace"
)

const (
	probeWait   = 10 * time.Second
	probeOutput = 4 << 20
)

// A reply holds what matters in the answers to initialize and tools/list.
type reply struct {
	ID     int
	Error  *struct{ Message string }
	Result *struct {
		ServerInfo struct{ Name, Version string }
		Tools      []struct{}
	}
}

// probe greets a server as a client would, and returns its version and how
// many tools it lists.
func probe(ctx context.Context, argv, env []string, dir string) (string, int, error) {
	ctx, cancel := context.WithTimeout(ctx, probeWait)
	defer cancel()
	var complaint head
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Dir = dir
	cmd.Env = append(os.Environ(), env...)
	cmd.Stderr = &complaint
	cmd.WaitDelay = time.Second
	in, err := cmd.StdinPipe()
	if err != nil {
		return "", 0, err
	}
	out, err := cmd.StdoutPipe()
	if err != nil {
		return "", 0, err
	}
	if err := cmd.Start(); errors.Is(err, fs.ErrNotExist) || errors.Is(err, exec.ErrNotFound) {
		return "", 0, fmt.Errorf("%s is gone; run `drawbridge install`", argv[0])
	} else if err != nil {
		return "", 0, fmt.Errorf("cannot start %s: %w", argv[0], workspace.Cause(err))
	}
	// A wrapper's child could hold the pipe open after the wrapper is killed.
	context.AfterFunc(ctx, func() { out.Close() })
	serverVersion, tools, err := converse(in, json.NewDecoder(io.LimitReader(out, probeOutput)))
	late := ctx.Err() != nil
	in.Close()
	_ = cmd.Wait() // how it ends matters less than whether it answered
	switch line, _, _ := strings.Cut(strings.TrimSpace(complaint.text.String()), "\n"); {
	case err == nil:
		return serverVersion, tools, nil
	case late:
		return "", 0, fmt.Errorf("no answer in %s", probeWait)
	case line != "":
		return "", 0, errors.New(line)
	}
	return "", 0, err
}

func converse(in io.Writer, out *json.Decoder) (string, int, error) {
	await := func(id int) (reply, error) {
		for {
			var r reply
			switch err := out.Decode(&r); {
			case errors.Is(err, io.EOF):
				return r, errors.New("it ended without an answer")
			case err != nil:
				return r, errors.New("its output is not MCP")
			case r.Error != nil:
				return r, fmt.Errorf("it refused: %s", r.Error.Message)
			case r.ID == id && r.Result != nil:
				return r, nil
			}
		}
	}
	// A write that fails shows as the end of the output.
	fmt.Fprintf(in,
		`{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},`+
			`"clientInfo":{"name":"drawbridge-doctor","version":%q}}}`+"\n", version.Number)
	greeting, err := await(1)
	if err != nil {
		return "", 0, err
	}
	if who := greeting.Result.ServerInfo.Name; who != name {
		return "", 0, fmt.Errorf("it answers as %q", who)
	}
	fmt.Fprintln(in, `{"jsonrpc":"2.0","method":"notifications/initialized"}`+
		"\n"+`{"jsonrpc":"2.0","id":2,"method":"tools/list"}`)
	list, err := await(2)
	if err != nil {
		return "", 0, err
	}
	return greeting.Result.ServerInfo.Version, len(list.Result.Tools), nil
}

// A head keeps the start of what is written to it.
type head struct{ text bytes.Buffer }

func (h *head) Write(p []byte) (int, error) {
	h.text.Write(p[:min(len(p), 500-h.text.Len())])
	return len(p), nil
}
