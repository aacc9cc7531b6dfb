package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"time"
)

// discovery measures the tools that look at a whole project, beside one search of it.
func discovery(ctx context.Context, a *arena) (rows []row, err error) {
	rg, _ := exec.LookPath("rg")
	if rg == "" {
		fmt.Fprintln(os.Stderr, "skipping discovery, which needs ripgrep (rg)")
		return nil, nil
	}
	for _, files := range []int{5_000, 50_000} {
		dir, err := a.website(ctx, files)
		if err != nil {
			return nil, err
		}
		measured, err := a.discover(ctx, dir, rg)
		if err != nil {
			return nil, err
		}
		for _, r := range measured {
			r.measure += fmt.Sprintf(", %d files", files)
			rows = append(rows, r)
		}
	}
	return rows, nil
}

func (a *arena) discover(ctx context.Context, dir, rg string) ([]row, error) {
	tools := [][2]string{{"project_inspect", `{}`}, {"docs_search", `{"query":"how to configure the session cache"}`}}
	var rows []row
	for _, tool := range tools {
		rows = append(rows, row{measure: "first " + tool[0], unit: "ms", peer: "rg", target: 10}, row{measure: "repeated " + tool[0], unit: "ms", peer: "rg", target: 1})
	}
	memory := row{measure: "peak memory after both", unit: "MiB", peer: "the server before any call", ceiling: 200}
	ours := a.server(dir)
	for range a.rounds {
		// Each tool is first in a server of its own, so that neither gains from the other.
		for i, tool := range tools {
			_, err := ours.serve(ctx, func(s *session) (float64, error) {
				process := fmt.Sprint("/proc/", s.cmd.Process.Pid)
				idle, _ := statusKiB(process, "VmHWM:")
				for _, r := range []*row{&rows[2*i], &rows[2*i+1]} {
					began := time.Now()
					if _, err := a.run(ctx, dir, rg, "--line-number", "Card1004", "."); err != nil {
						return 0, err
					}
					between := time.Now()
					if err := s.use(tool[0], tool[1]); err != nil {
						return 0, err
					}
					r.ours, r.theirs = append(r.ours, time.Since(between).Seconds()*1000), append(r.theirs,
						between.Sub(began).Seconds()*1000)
				}
				if i > 0 || runtime.GOOS != "linux" {
					return 0, nil
				}
				if err := s.use(tools[1][0], tools[1][1]); err != nil {
					return 0, err
				}
				peak, err := statusKiB(process, "VmHWM:")
				memory.ours, memory.theirs = append(memory.ours, peak/1024), append(memory.theirs, idle/1024)
				return 0, err
			})
			if err != nil {
				return nil, err
			}
		}
	}
	if len(memory.ours) > 0 {
		rows = append(rows, memory)
	}
	return rows, nil
}

// use calls a tool, which must succeed.
func (s *session) use(tool, arguments string) error {
	var result struct {
		IsError bool
		Content []struct{ Text string }
	}
	err := s.call("tools/call", fmt.Sprintf(`{"name":%q,"arguments":%s}`, tool, arguments), &result)
	if err == nil && result.IsError {
		return fmt.Errorf("%s: %v", tool, result.Content)
	}
	return err
}
