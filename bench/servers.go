package main

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"

	"drawbridge/internal/testkit/pinned"
)

// A contender says how to start a stdio MCP server.
type contender struct {
	name      string
	dir       string
	args, env []string
}

// server returns ours, with every toolset on.
func (a *arena) server(project string) contender {
	return contender{name: "drawbridge", dir: project, env: a.env, args: []string{a.binary, "mcp", "--toolsets", "all"}}
}

// servers returns ours and the reference filesystem server, on one project.
func (a *arena) servers(ctx context.Context, project string) (ours, peer contender, err error) {
	modules, err := pinned.FilesystemServer.Install(ctx)
	if err != nil {
		return ours, peer, err
	}
	// The real executable, so that no version manager's shim is timed.
	node, err := exec.CommandContext(ctx, "node", "-e", "process.stdout.write(process.execPath)").Output()
	if err != nil {
		return ours, peer, fmt.Errorf("find node: %w", err)
	}
	script := filepath.Join(modules, pinned.FilesystemServer.Name, "dist", "index.js")
	peer = contender{name: pinned.FilesystemServer.String(), dir: project, env: a.env, args: []string{string(node), script, project}}
	return a.server(project), peer, nil
}

// compareServers fills r by sampling the servers in turns, on a project of that
// many files. An extra first round, which is not counted, warms the page cache.
func (a *arena) compareServers(
	ctx context.Context, files int, r row, sample func(contender) (float64, error),
) ([]row, error) {
	project, err := a.project(ctx, files)
	if err != nil {
		return nil, err
	}
	ours, peer, err := a.servers(ctx, project)
	if err != nil {
		return nil, err
	}
	var samples [2][]float64
	for range a.rounds + 1 {
		for i, c := range []contender{ours, peer} {
			value, err := sample(c)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", c.name, err)
			}
			samples[i] = append(samples[i], value)
		}
	}
	r.peer = peer.name
	r.ours = samples[0][1:]
	r.theirs = samples[1][1:]
	return []row{r}, nil
}
