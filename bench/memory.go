package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"strings"
	"time"
)

// settle lets a server finish any work that it put off until after its first reply.
const settle = 250 * time.Millisecond

// idleMemory measures what an open session costs while nobody uses it.
func idleMemory(ctx context.Context, a *arena) ([]row, error) {
	resident := func(c contender) (float64, error) {
		return c.serve(ctx, func(s *session) (float64, error) {
			time.Sleep(settle)
			kib, err := residentKiB(s.cmd.Process.Pid)
			return kib / 1024, err
		})
	}
	return a.compareServers(ctx, 1, row{measure: "idle resident memory", unit: "MiB", target: 1.0 / 2}, resident)
}

func residentKiB(pid int) (kib float64, err error) {
	if runtime.GOOS == "linux" {
		return statusKiB(fmt.Sprint("/proc/", pid), "VmRSS:")
	}
	out, err := exec.Command("ps", "-o", "rss=", "-p", strconv.Itoa(pid)).Output()
	if err != nil {
		return 0, fmt.Errorf("ask ps for resident memory: %w", err)
	}
	_, err = fmt.Sscan(string(out), &kib)
	return kib, err
}

// statusKiB reads a field of a process's status, given its folder in /proc.
func statusKiB(process, field string) (kib float64, err error) {
	status, err := os.ReadFile(process + "/status")
	if err != nil {
		return 0, err
	}
	_, figure, _ := strings.Cut(string(status), field)
	if _, err := fmt.Sscan(figure, &kib); err != nil {
		return 0, fmt.Errorf("read %s of %s: %w", field, process, err)
	}
	return kib, nil
}
