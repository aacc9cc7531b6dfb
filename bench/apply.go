package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"drawbridge/internal/gate/proposal"
)

// apply measures the write of an approved plan, beside the least that any
// program must do to replace the same files durably.
func apply(ctx context.Context, shared *arena) ([]row, error) {
	a, project, err := shared.approver(ctx, "apply")
	if err != nil {
		return nil, err
	}
	_, plain, err := shared.approver(ctx, "apply-peer")
	if err != nil {
		return nil, err
	}
	r := row{measure: fmt.Sprintf("apply %d files of 4 KiB", proposal.MaxFiles), unit: "ms", peer: "write, fsync and rename", target: 1.5}
	_, err = a.server(project).serve(ctx, func(s *session) (float64, error) {
		for round := range a.rounds + 1 {
			changes := rewrites(proposal.MaxFiles, round)
			id, err := s.propose(changes)
			if err != nil {
				return 0, err
			}
			if _, err := a.run(ctx, project, a.binary, "approve", "--yes", id); err != nil {
				return 0, err
			}
			turns := [2]func() error{
				func() error { return stopwatch(&r.ours, func() error { return s.onOperation("mutation_execute", id) }) },
				func() error { return stopwatch(&r.theirs, func() error { return replaceAll(plain, changes) }) },
			}
			// Whoever goes second finds the disk busy with the first, so they swap.
			if err := errors.Join(turns[round%2](), turns[1-round%2]()); err != nil {
				return 0, err
			}
		}
		r.ours, r.theirs = r.ours[1:], r.theirs[1:]
		return 0, nil
	})
	return []row{r}, err
}

// approver returns a project that may be changed, and an arena with a home of
// its own, in which a script may approve.
func (a *arena) approver(ctx context.Context, name string) (*arena, string, error) {
	own := *a
	own.state = filepath.Join(a.dir, name+"-state")
	own.env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + a.dir, "DRAWBRIDGE_HOME=" + own.state}
	if err := os.MkdirAll(own.state, 0o700); err != nil {
		return nil, "", err
	}
	if err := os.WriteFile(filepath.Join(own.state, "config.toml"),
		[]byte("scripted_approval = true\n"), 0o600); err != nil {
		return nil, "", err
	}
	files := rewrites(proposal.MaxFiles, -1)
	project, err := a.repository(ctx, name, len(files),
		func(i int) (name, text string) { return files[i].Path, files[i].Content })
	return &own, project, err
}

// A rewrite is the new content of one file.
type rewrite struct {
	Path    string `json:"path"`
	Content string `json:"content"`
}

// rewrites returns files of 4 KiB, five to a folder, that differ in each round.
func rewrites(files, round int) []rewrite {
	changes := make([]rewrite, files)
	for i := range changes {
		var text strings.Builder
		for line := 0; text.Len() < 4<<10; line++ {
			fmt.Fprintf(&text, "export const value%d_%d = %d;\n", i, line, round)
		}
		changes[i] = rewrite{fmt.Sprintf("src/part%d/file%d.js", i/5, i), text.String()}
	}
	return changes
}

func replaceAll(project string, changes []rewrite) error {
	for _, c := range changes {
		path := filepath.Join(project, c.Path)
		f, err := os.Create(path + ".tmp")
		if err != nil {
			return err
		}
		_, err = f.WriteString(c.Content)
		if err := errors.Join(err, f.Sync(), f.Close(), os.Rename(f.Name(), path)); err != nil {
			return err
		}
	}
	return nil
}

// propose plans changes, and returns the operation's id.
func (s *session) propose(changes []rewrite) (string, error) {
	encoded, err := json.Marshal(changes)
	if err != nil {
		return "", err
	}
	var result struct {
		Content           json.RawMessage
		StructuredContent struct {
			Data struct{ Operation struct{ ID string } }
		}
	}
	const params = `{"name":"mutation_plan","arguments":{"changes":%s,"workflow":{"version":1,"intent":"mechanical"}}}`
	if err := s.call("tools/call", fmt.Sprintf(params, encoded), &result); err != nil {
		return "", err
	}
	id := result.StructuredContent.Data.Operation.ID
	if id == "" {
		return "", fmt.Errorf("mutation_plan made no plan: %s", result.Content)
	}
	return id, nil
}

func (s *session) onOperation(tool, id string) error {
	return s.use(tool, fmt.Sprintf(`{"operationId":%q}`, id))
}

// stopwatch adds to samples the milliseconds that do takes.
func stopwatch(samples *[]float64, do func() error) error {
	start := time.Now()
	err := do()
	*samples = append(*samples, time.Since(start).Seconds()*1000)
	return err
}
