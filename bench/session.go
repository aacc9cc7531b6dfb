package main

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"strings"
	"time"
)

const initializeParams = `{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"bench","version":"0"}}`

// A session is a running server. It is spoken to in plain lines of JSON, since
// an SDK client's own work would be a large part of the faster contender's time.
type session struct {
	cmd    *exec.Cmd
	stdin  io.WriteCloser
	stdout *bufio.Reader
	lastID int
	waited time.Duration // for the last reply, without the time to decode it
}

// serve starts c, waits until it has listed its tools, calls use, and stops it.
func (c contender) serve(ctx context.Context, use func(*session) (float64, error)) (float64, error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	var stderr strings.Builder
	cmd := exec.CommandContext(ctx, c.args[0], c.args[1:]...)
	cmd.Dir = c.dir
	cmd.Env = c.env
	cmd.Stderr = &stderr
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return 0, err
	}
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return 0, err
	}
	if err := cmd.Start(); err != nil {
		return 0, err
	}

	s := &session{cmd: cmd, stdin: stdin, stdout: bufio.NewReaderSize(stdout, 64<<10)}
	var value float64
	if err = s.greet(); err == nil {
		value, err = use(s)
	}
	if err := errors.Join(err, stdin.Close(), cmd.Wait()); err != nil {
		return 0, fmt.Errorf("%w\n%s", err, &stderr)
	}
	return value, nil
}

// greet does what every client does first.
func (s *session) greet() error {
	if err := s.call("initialize", initializeParams, nil); err != nil {
		return err
	}
	if _, err := fmt.Fprintln(s.stdin, `{"jsonrpc":"2.0","method":"notifications/initialized"}`); err != nil {
		return err
	}
	var listed struct{ Tools []struct{} }
	if err := s.call("tools/list", "{}", &listed); err != nil {
		return err
	}
	if len(listed.Tools) == 0 {
		return errors.New("tools/list: no tools")
	}
	return nil
}

// call sends a request and decodes its result into result, unless that is nil.
func (s *session) call(method, params string, result any) error {
	s.lastID++
	sent := time.Now()
	if _, err := fmt.Fprintf(s.stdin, `{"jsonrpc":"2.0","id":%d,"method":%q,"params":%s}`+"\n",
		s.lastID, method, params); err != nil {
		return fmt.Errorf("%s: %w", method, err)
	}
	for {
		line, err := s.stdout.ReadBytes('\n')
		if err != nil {
			return fmt.Errorf("%s: %w", method, err)
		}
		s.waited = time.Since(sent)
		reply := struct {
			Method string
			Result any
			Error  *struct{ Message string }
		}{Result: result}
		if err := json.Unmarshal(line, &reply); err != nil {
			return fmt.Errorf("%s: %w", method, err)
		}
		if reply.Error != nil {
			return fmt.Errorf("%s: %s", method, reply.Error.Message)
		}
		if reply.Method == "" { // anything else is a notification
			return nil
		}
	}
}

// useTool calls a tool, decodes its structured content into content unless that
// is nil, and returns how many microseconds the reply took to arrive.
func (s *session) useTool(name, arguments string, content any) (float64, error) {
	result := struct {
		IsError           bool
		Content           []struct{ Text string }
		StructuredContent any
	}{StructuredContent: content}
	err := s.call("tools/call", `{"name":"`+name+`","arguments":`+arguments+`}`, &result)
	if err == nil && result.IsError {
		err = fmt.Errorf("%s: %v", name, result.Content)
	}
	return float64(s.waited.Microseconds()), err
}
