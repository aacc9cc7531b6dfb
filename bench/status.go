package main

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"path/filepath"
	"time"

	"drawbridge/internal/hub"
	"drawbridge/internal/hub/store"
	"drawbridge/internal/hub/tenancy"
)

// status measures a hub's authenticated status among many tenants and among few.
func status(ctx context.Context, a *arena) ([]row, error) {
	const requests = 1_000
	r := row{measure: "status among 100,000 tenants", unit: "µs", peer: "among 10,000", target: 1.2}
	var urls [2]string
	var keys [2][]string
	for i, tenants := range []int{100_000, 10_000} {
		c := hub.Config{Data: filepath.Join(a.state, fmt.Sprint("hub-", tenants)), Listen: "127.0.0.1:0"}
		var err error
		if keys[i], err = populate(ctx, c.Data, tenants); err != nil {
			return nil, err
		}
		h, err := hub.New(ctx, c)
		if err != nil {
			return nil, err
		}
		serving, stop := context.WithCancel(ctx)
		done := make(chan struct{})
		go func() { _ = h.Serve(serving); close(done) }() // a failure shows in the requests
		defer func() { stop(); <-done }()
		urls[i] = h.URL + "/api/status"
	}
	for range a.rounds {
		var took [2]time.Duration
		for n := range 2 * requests {
			i, start := n%2, time.Now()
			if err := askStatus(ctx, urls[i], keys[i][rand.IntN(len(keys[i]))]); err != nil {
				return nil, err
			}
			took[i] += time.Since(start)
		}
		r.ours, r.theirs = append(r.ours, took[0].Seconds()*1e6/requests), append(r.theirs,
			took[1].Seconds()*1e6/requests)
	}
	return []row{r}, nil
}

// populate returns the management keys of n new tenants. Each has the record of
// a resource, which is all that status reads of one.
func populate(ctx context.Context, dir string, n int) ([]string, error) {
	db, err := store.Open(ctx, store.Config{Dir: dir})
	if err != nil {
		return nil, err
	}
	defer db.Close()
	// One connection, so that one transaction holds every insert.
	db.SetMaxOpenConns(1)
	if _, err := db.ExecContext(ctx, `PRAGMA cache_size = -200000; BEGIN`); err != nil {
		return nil, err
	}
	tenants, keys := tenancy.New(db, tenancy.Config{CreationsPerMinute: n}), make([]string, n)
	for i := range keys {
		made, err := tenants.Create(ctx, tenancy.Creation{})
		if err != nil {
			return nil, err
		}
		keys[i] = made.ManagementKey
	}
	_, err = db.ExecContext(ctx, `
		INSERT INTO resources (tenant, name, status, sealed_secret, shut)
			SELECT id, 'sqlite', 'active', sealed_keys, 0 FROM tenants;
		INSERT INTO usage_counts SELECT id, 'sqlite', 1, 4096 FROM tenants;
		COMMIT`)
	return keys, err
}

func askStatus(ctx context.Context, url, key string) error {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	req.Header.Set("Authorization", "Bearer "+key)
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return fmt.Errorf("status answered %s", resp.Status)
	}
	_, err = io.Copy(io.Discard, resp.Body)
	return err
}
