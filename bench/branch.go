package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"drawbridge/internal/hub"
	"drawbridge/internal/hub/tenancy"
	"drawbridge/internal/testkit/pgtest"
)

// branching measures what a branch costs a view that uses its data.
func branching(ctx context.Context, a *arena) ([]row, error) {
	server, err := pgtest.Launch(ctx)
	if errors.Is(err, pgtest.ErrMissing) {
		fmt.Fprintln(os.Stderr, "skipped:", err)
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer server.Stop()
	h, err := hub.New(ctx, hub.Config{
		Data: filepath.Join(a.dir, "branching"), Listen: "127.0.0.1:0",
		PostgresURL: server.URL, Log: slog.New(slog.DiscardHandler),
	})
	if err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancel(ctx)
	served := make(chan struct{})
	go func() {
		defer close(served)
		_ = h.Serve(ctx) // a measure would fail
	}()
	defer func() {
		stop()
		<-served
	}()

	small, smallErr := a.timeBranch(ctx, h.Tenants, server.URL, 10, a.rounds)
	medium, mediumErr := a.timeBranch(ctx, h.Tenants, server.URL, 50, min(a.rounds, 5))
	large, largeErr := a.timeBranch(ctx, h.Tenants, server.URL, 500, min(a.rounds, 3))
	small.target = 1.5
	growth := row{measure: large.measure, unit: "ms", peer: "50 MB", ours: large.ours, theirs: medium.ours, target: 10}
	return []row{small, medium, large, growth}, errors.Join(smallErr, mediumErr, largeErr)
}

// unusedBranch measures what a tenant costs a view that uses no data.
func unusedBranch(ctx context.Context, a *arena) ([]row, error) {
	r := row{measure: "a guarded start that could have a branch", unit: "ms", peer: "its keys only masked", target: 1.1}
	plain, err := a.project(ctx, 100)
	if err != nil {
		return nil, err
	}
	const connect = `cp -a . "$1"; cd "$1"; trap '"$0" hub stop' EXIT
		"$0" tenant create; "$0" tenant provision sqlite; "$0" tenant env
		cp -a . "$2"; rm "$2/.cohesivity"`
	connected, masked := filepath.Join(a.dir, "connected"), filepath.Join(a.dir, "masked")
	if _, err := a.run(ctx, plain, "sh", "-ec", connect, a.binary, connected, masked); err != nil {
		return nil, err
	}
	try := func(project string) []string {
		return []string{a.binary, "try", "--project", project, "--guard", "--", "true"}
	}
	err = a.alternate(ctx, &r, a.dir, 3*a.rounds, try(connected), try(masked))
	return []row{r}, err
}

// timeBranch copies a table with a primary key and rows of 200 bytes.
func (a *arena) timeBranch(
	ctx context.Context, tenants *tenancy.Service, admin string, megabytes, rounds int,
) (row, error) {
	r := row{measure: fmt.Sprintf("branching %d MB of PostgreSQL", megabytes), unit: "ms", peer: "a bare dump and restore"}
	made, err := tenants.Create(ctx, tenancy.Creation{AccountID: "bench"})
	if err != nil {
		return r, err
	}
	if _, err := tenants.Provision(ctx, made.Tenant, "postgres", nil); err != nil {
		return r, err
	}
	source, err := tenants.Connection(ctx, made.Tenant, "postgres")
	psql := func(address, sql string) {
		if err == nil {
			_, err = a.run(ctx, a.dir, "psql", address, "-c", sql)
		}
	}
	psql(source, fmt.Sprintf(`SET statement_timeout = 0; CREATE TABLE notes (id int PRIMARY KEY, body text);
		INSERT INTO notes SELECT n, repeat(md5(n::text), 6) FROM generate_series(1, %d) n`, megabytes*5000))
	psql(source, "VACUUM")
	const bare = `psql "$1" -c 'CREATE DATABASE bare'
		pg_dump --format=custom --compress=0 "$0" | pg_restore --single-transaction -O -x -d "$(echo $1 | sed 's|/postgres?|/bare?|')"`
	for round := 0; round < rounds && err == nil; round++ {
		psql(admin, "CHECKPOINT")
		began := time.Now()
		_, branchErr := tenants.UseBranch(ctx, made.Tenant, "view", "", "postgres")
		r.ours = append(r.ours, float64(time.Since(began).Microseconds())/1000)
		err = errors.Join(err, branchErr, tenants.DropBranch(ctx, made.Tenant, "view"))

		psql(admin, "CHECKPOINT")
		_, took, bareErr := a.measure(ctx, nil, a.dir, "sh", "-ec", bare, source, admin)
		r.theirs = append(r.theirs, took.ms)
		err = errors.Join(err, bareErr)
		psql(admin, "DROP DATABASE bare")
	}
	return r, err
}
