// Package daemon runs a throwaway server on loopback for the length of a test.
package daemon

import (
	"context"
	"math/rand/v2"
	"net"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"
)

// Ports returns n different ports that are free on 127.0.0.1. They lie below those
// that the system hands out, which another test could get before the server listens.
func Ports(t testing.TB, n int) (ports []string) {
	t.Helper()
	for tries := 0; len(ports) < n; tries++ {
		port := strconv.Itoa(20000 + rand.IntN(12000))
		listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:"+port)
		if err == nil {
			defer listener.Close()
			ports = append(ports, port)
		} else if tries > 1000 {
			t.Fatal(err)
		}
	}
	return ports
}

// Start runs program with dir as its home, and returns once ready succeeds. The
// server is killed by stop, or when t ends.
func Start(t testing.TB, dir string, ready func() error, program string, args ...string) (stop func()) {
	t.Helper()
	ctx, kill := context.WithCancel(context.WithoutCancel(t.Context()))
	var log strings.Builder
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir = dir
	cmd.Env = []string{"HOME=" + dir, "TMPDIR=" + dir}
	cmd.Stdout = &log
	cmd.Stderr = &log
	dieWithParent(cmd)
	if err := cmd.Start(); err != nil {
		kill()
		t.Fatal(err)
	}
	exited := make(chan struct{})
	go func() {
		_ = cmd.Wait()
		close(exited)
	}()
	stop = func() {
		kill()
		<-exited
	}
	t.Cleanup(stop)

	patience := time.After(time.Minute)
	for err := ready(); err != nil; err = ready() {
		select {
		case <-exited:
			t.Fatalf("%s does not answer: %v\n%s", program, err, &log)
		case <-patience:
			stop()
		case <-time.After(20 * time.Millisecond):
		}
	}
	return stop
}
