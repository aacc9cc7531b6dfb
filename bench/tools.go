package main

import (
	"context"
	"encoding/json"
)

// toolList measures what a client puts before its model on every turn.
func toolList(ctx context.Context, a *arena) ([]row, error) {
	project, err := a.project(ctx, 1)
	if err != nil {
		return nil, err
	}
	everything, peer, err := a.servers(ctx, project)
	if err != nil {
		return nil, err
	}
	usual := everything
	usual.args = []string{a.binary, "mcp"}
	var sizes [3][]float64
	for i, c := range []contender{usual, everything, peer} {
		size, err := c.serve(ctx, listedKB)
		if err != nil {
			return nil, err
		}
		sizes[i] = []float64{size}
	}
	return []row{
		{measure: "default tool list", unit: "KB", peer: peer.name, ours: sizes[0], theirs: sizes[2], ceiling: 16},
		{measure: "the same, with every toolset", unit: "KB", peer: peer.name, ours: sizes[1], theirs: sizes[2]},
	}, nil
}

// listedKB adds up the tools' names, descriptions and input schemas.
func listedKB(s *session) (float64, error) {
	var listed struct {
		Tools []struct {
			Name, Description string
			InputSchema       json.RawMessage
		}
	}
	err := s.call("tools/list", "{}", &listed)
	size := 0
	for _, tool := range listed.Tools {
		size += len(tool.Name) + len(tool.Description) + len(tool.InputSchema)
	}
	return float64(size) / 1000, err
}
