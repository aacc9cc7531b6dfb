package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	crowdedViews = 16
	// crowdRounds is few because each view stays for a while.
	crowdRounds = 5
)

// crowd measures the processor time of many guarded views at once, and fails if they leave anything behind.
func crowd(ctx context.Context, shared *arena) ([]row, error) {
	a, _, err := shared.approver(ctx, "crowd")
	if err != nil {
		return nil, err
	}
	project, err := a.project(ctx, 5_000)
	if err != nil {
		return nil, err
	}
	r := row{measure: fmt.Sprintf("%d guarded views at once: processor time", crowdedViews), unit: "ms", peer: "one"}
	r.target = crowdedViews
	// The first turn has the tools asked for their registries.
	err = a.gather(ctx, project, 1, new([]float64))
	for round := 0; round < min(a.rounds, crowdRounds) && err == nil; round++ {
		err = errors.Join(a.gather(ctx, project, 1, &r.theirs), a.gather(ctx, project, crowdedViews, &r.ours))
	}
	return []row{r}, err
}

// gather runs views that each serve the same port and edit a file, and then throws their work away.
func (a *arena) gather(ctx context.Context, project string, views int, samples *[]float64) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	metered := *a
	metered.meter = new(meter)
	results := make([]struct {
		Plan    string `json:"operation_id"`
		View    string `json:"view_id"`
		Network struct{ Ports []struct{} }
	}, views)
	var turns errgroup.Group
	for i := range results {
		turns.Go(func() error {
			out, err := metered.run(ctx, project, a.binary, "try", "--guard", "--", self, previewer, generatedName(i))
			if err == nil && (json.Unmarshal(out, &results[i]) != nil || len(results[i].Network.Ports) != 1) {
				return fmt.Errorf("want a published port; got %s", out)
			}
			return err
		})
	}
	if err := turns.Wait(); err != nil {
		return err
	}
	*samples = append(*samples, metered.meter.processor.Seconds()*1000)
	for _, r := range results {
		const discard = `"$0" deny $1; "$0" gc --discard $2`
		if _, err := a.run(ctx, project, "sh", "-ec", discard, a.binary, r.Plan, r.View); err != nil {
			return err
		}
	}
	return a.findLeaks()
}

func (a *arena) findLeaks() error {
	var leaks []string
	for _, pattern := range []string{"projects/*/views/*", "projects/*/content/*", "run/*"} {
		files, _ := filepath.Glob(filepath.Join(a.state, pattern)) // the patterns are valid
		leaks = append(leaks, files...)
	}
	programs, _ := filepath.Glob("/proc/[0-9]*/exe")
	for _, link := range programs {
		if program, _ := os.Readlink(link); program == a.binary {
			leaks = append(leaks, link)
		}
	}
	sockets, err := os.ReadFile("/proc/net/tcp")
	const listening = " 00000000:0000 0A "
	if bytes.Contains(sockets, []byte(listening)) {
		leaks = append(leaks, string(sockets))
	}
	if leaks != nil {
		return fmt.Errorf("the views have left %q", leaks)
	}
	return err
}

// preview serves a port for long enough that all the views overlap, and edits a file.
func preview(file string) error {
	listener, err := net.Listen("tcp", "127.0.0.1:3000")
	if err != nil {
		return err
	}
	defer listener.Close()
	time.Sleep(2 * time.Second)
	return os.WriteFile(file, []byte("// edited\n"), 0o644)
}
