package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// standIn speaks Claude Code's stream, so that the figures are Drawbridge's own
// and not a model's. It edits a file, and prints the file $STREAM, $REPEAT times.
const standIn = `#!/bin/sh
cat > /dev/null
echo '{"type":"system","subtype":"init","session_id":"bench"}'
echo "// edited" >> edited.txt
while [ $((REPEAT -= 1)) -ge 0 ]; do cat "$STREAM"; done
echo '{"type":"result","subtype":"success","is_error":false,"result":"done","session_id":"bench"}'
`

// delegation measures what Drawbridge adds to an agent's run.
func delegation(ctx context.Context, shared *arena) ([]row, error) {
	a := *shared
	cli, stream := filepath.Join(a.dir, "bin", "claude"), filepath.Join(a.dir, "bin", "stream")
	project, err := a.project(ctx, 5_000)
	err = errors.Join(err, os.MkdirAll(filepath.Dir(cli), 0o755), os.WriteFile(cli, []byte(standIn), 0o755),
		os.WriteFile(stream, tenMegabytes(), 0o644))
	if err != nil {
		return nil, err
	}
	env := []string{"PATH=" + filepath.Dir(cli) + ":" + os.Getenv("PATH"), "HOME=" + a.dir, "DRAWBRIDGE_HOME=" + a.state, "STREAM=" + stream}
	a.env = env
	took := row{measure: "run, 5000 files", unit: "ms", peer: "the bare CLI", margin: 100}
	for range a.rounds {
		ours, err := a.delegate(ctx, project)
		if err != nil {
			return nil, err
		}
		_, theirs, err := a.measure(ctx, nil, a.dir, cli)
		if err != nil {
			return nil, err
		}
		took.ours, took.theirs = append(took.ours, ours), append(took.theirs, theirs.ms)
	}
	peak := row{measure: "run, 200 MB stream: peak memory", unit: "MiB", peer: "a 10 MB stream", target: 1.5}
	for repeat, samples := range map[string]*[]float64{"20": &peak.ours, "1": &peak.theirs} {
		a.env = append([]string{"REPEAT=" + repeat}, env...)
		stop := a.watchPeak("drawbridge-worker")
		_, err := a.delegate(ctx, project)
		*samples = append(*samples, stop())
		if err != nil {
			return nil, err
		}
	}
	return []row{took, peak}, nil
}

// tenMegabytes is one tool result of 5 MB, and a thousand of 5 kB.
func tenMegabytes() (stream []byte) {
	const event = `{"type":"user","message":{"content":[{"type":"tool_result","tool_use_id":"t%d","content":"%s"}]}}` +
		"\n"
	const line = `return add(total, 12)\n`
	stream = fmt.Appendf(stream, event, 0, strings.Repeat(line, 5_000_000/len(line)))
	for i := range 1000 {
		stream = fmt.Appendf(stream, event, i+1, strings.Repeat(line, 5000/len(line)))
	}
	return stream
}

// delegate times one run, up to its pending plan.
func (a *arena) delegate(ctx context.Context, project string) (ms float64, err error) {
	out, c, err := a.measure(ctx, nil, project, a.binary, "run", "claude", "--json", "Edit a file")
	id, err := planID(out, err)
	if err != nil {
		return 0, err
	}
	_, err = a.run(ctx, project, a.binary, "deny", id)
	return c.ms, err
}

// watchPeak follows the arena's processes of that name. Stopping it gives the
// most memory that one of them had, in MiB.
func (a *arena) watchPeak(name string) (stop func() float64) {
	done, result := make(chan struct{}), make(chan float64)
	go func() {
		for peak := 0.0; ; {
			commands, _ := filepath.Glob("/proc/[0-9]*/cmdline")
			for _, file := range commands {
				if command, _ := os.ReadFile(file); string(command) != name+"\x00" {
					continue
				}
				if env, _ := os.ReadFile(filepath.Join(filepath.Dir(file), "environ")); strings.Contains(string(env),
					a.state) {
					kib, _ := statusKiB(filepath.Dir(file), "VmHWM:") // it may have just ended
					peak = max(peak, kib/1024)
				}
			}
			select {
			case <-done:
				result <- peak
				return
			case <-time.After(5 * time.Millisecond):
			}
		}
	}()
	return func() float64 {
		close(done)
		return <-result
	}
}
