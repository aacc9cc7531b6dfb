package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"regexp"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"golang.org/x/sync/errgroup"

	"drawbridge/internal/testkit/pgtest"
)

const (
	edgeClients = 8
	edgeQuery   = "SELECT id, title, done FROM notes WHERE id = $1"
	edgeRows    = 10_000
)

// edge compares a lookup by primary key through a hub with the same through pgx.
func edge(ctx context.Context, a *arena) ([]row, error) {
	server, err := pgtest.Launch(ctx)
	if errors.Is(err, pgtest.ErrMissing) {
		fmt.Fprintln(os.Stderr, "skipped:", err)
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	defer server.Stop()

	app, stop, err := a.startHub(ctx, "edge", "DRAWBRIDGE_HUB_POSTGRES_URL="+server.URL)
	if err != nil {
		return nil, err
	}
	defer stop()
	key, native, err := app.provision(ctx)
	if err != nil {
		return nil, err
	}
	pool, err := pgxpool.New(ctx, fmt.Sprintf("%s&pool_max_conns=%d", native, edgeClients))
	if err != nil {
		return nil, err
	}
	defer pool.Close()
	_, err = pool.Exec(ctx, fmt.Sprintf(`CREATE TABLE notes (id int PRIMARY KEY, title text, done bool);
		INSERT INTO notes SELECT n, 'Note ' || n, false FROM generate_series(0, %d) n; ANALYZE notes`, edgeRows))
	if err != nil {
		return nil, err
	}

	direct := func(mode pgx.QueryExecMode) func(int) error {
		return func(id int) error {
			var title string
			var done bool
			return pool.QueryRow(ctx, edgeQuery, mode, id).Scan(&id, &title, &done)
		}
	}
	contenders := []func(id int) error{
		func(id int) error {
			body, err := app.send(ctx, http.MethodPost, "/edge/postgres", key,
				fmt.Sprintf(`{"query":%q,"params":[%d]}`, edgeQuery, id))
			if err == nil && !bytes.Contains(body, []byte(`"rowCount":1}`)) {
				return fmt.Errorf("no row in %s", body)
			}
			return err
		},
		direct(pgx.QueryExecModeCacheStatement),
		direct(pgx.QueryExecModeExec),
	}
	// All rounds together stay under an ephemeral tenant's cap on requests.
	each := max(1, min(4000, 90_000/(a.rounds+1))/edgeClients)
	samples := make([][]float64, len(contenders))
	for round := range a.rounds + 1 {
		for i, lookup := range contenders {
			took, err := timeLookups(each, lookup)
			if err != nil {
				return nil, err
			}
			if round > 0 { // the first opens the connections
				samples[i] = append(samples[i], took)
			}
		}
	}
	measure := fmt.Sprintf("time per edge query, %d clients", edgeClients)
	return []row{
		{measure: measure, unit: "µs", peer: "pgx, with its prepared statements", ours: samples[0], theirs: samples[1], target: 3},
		{measure: measure, unit: "µs", peer: "pgx, unprepared", ours: samples[0], theirs: samples[2]},
	}, nil
}

// timeLookups returns microseconds per lookup, the inverse of throughput.
func timeLookups(each int, lookup func(id int) error) (float64, error) {
	var clients errgroup.Group
	start := time.Now()
	for client := range edgeClients {
		clients.Go(func() (err error) {
			for i := 0; i < each && err == nil; i++ {
				err = lookup((client*each + i) % edgeRows)
			}
			return err
		})
	}
	err := clients.Wait()
	return float64(time.Since(start).Microseconds()) / float64(each*edgeClients), err
}

// provision returns a new tenant's application key and connection string.
func (e edgeApp) provision(ctx context.Context) (key, native string, err error) {
	key, management, err := e.tenantWith(ctx, "postgres", "{}")
	if err != nil {
		return "", "", err
	}
	connection, err := e.send(ctx, http.MethodGet, "/api/resources/postgres/connection", management, "")
	return key, string(regexp.MustCompile(`postgres://[^"]+`).Find(connection)), err
}
