package main

import (
	"context"
	"time"
)

// startup measures what a client waits for each time it opens a session.
func startup(ctx context.Context, a *arena) ([]row, error) {
	r := row{measure: "spawn to first tools/list reply", unit: "ms", target: 1.0 / 25}
	return a.compareServers(ctx, 1, r, func(c contender) (float64, error) {
		spawned := time.Now()
		return c.serve(ctx, func(*session) (float64, error) {
			return time.Since(spawned).Seconds() * 1000, nil
		})
	})
}
