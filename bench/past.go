package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/google/uuid"

	"drawbridge/internal/gate/audit"
	"drawbridge/internal/home"
	"drawbridge/internal/sys/blob"
	"drawbridge/internal/workspace"
)

// fillHistory carries out one operation, and copies all that it left under new
// ids, which spares the minutes of flushing that real ones would take.
func (a *arena) fillHistory(ctx context.Context, project string) error {
	fmt.Fprintf(os.Stderr, "recording %d operations\n", pastOperations)
	var model string
	_, err := a.server(project).serve(ctx, func(s *session) (_ float64, err error) {
		if model, err = s.propose(rewrites(1, -2)); err != nil {
			return 0, err
		}
		if _, err := a.run(ctx, project, a.binary, "approve", "--yes", model); err != nil {
			return 0, err
		}
		return 0, s.onOperation("mutation_execute", model)
	})
	if err != nil {
		return err
	}
	h, err := home.At(a.state)
	if err != nil {
		return err
	}
	key, err := h.Key()
	if err != nil {
		return err
	}
	w, err := workspace.Open(project, h)
	if err != nil {
		return err
	}
	defer w.Close()
	ids := make([]string, pastOperations-1)
	for i := range ids {
		ids[i] = uuid.NewString()
	}
	records := w.StatePath("records")
	err = errors.Join(copyRecords(key, records, model, ids), copyUndo(w, model, ids),
		copyEntries(key, filepath.Join(records, audit.FileName), ids))
	if err != nil {
		return err
	}
	// The product itself must take the copies for real.
	if _, err := a.run(ctx, project, a.binary, "audit", "verify"); err != nil {
		return err
	}
	out, err := a.run(ctx, project, a.binary, "list", "--all")
	if n := bytes.Count(out, []byte("completed")); err == nil && n != pastOperations {
		return fmt.Errorf("%d operations are on record, want %d", n, pastOperations)
	}
	_, _ = a.run(ctx, project, "sync") // where there is one, so that no measure pays for the copies
	return err
}

func copyRecords(key home.Key, records, model string, ids []string) error {
	for _, kind := range []string{"plan", "approval", "execution"} {
		var fields map[string]json.RawMessage
		if err := key.ReadFile(filepath.Join(records, "operations", model, kind+".json"),
			kind+" "+model, &fields); err != nil {
			return err
		}
		delete(fields, "signature")
		body, err := json.Marshal(fields)
		if err != nil {
			return err
		}
		for _, id := range ids {
			dir := filepath.Join(records, "operations", id)
			sealed, err := key.Seal(kind+" "+id, json.RawMessage(bytes.ReplaceAll(body, []byte(model), []byte(id))))
			if err := errors.Join(err, os.MkdirAll(dir, 0o700),
				os.WriteFile(filepath.Join(dir, kind+".json"), sealed, 0o600)); err != nil {
				return err
			}
		}
	}
	return nil
}

func copyUndo(w *workspace.Workspace, model string, ids []string) error {
	pack, err := os.ReadFile(w.UndoCopy(model))
	for _, id := range ids {
		if err != nil {
			break
		}
		err = os.WriteFile(w.UndoCopy(id), pack, 0o600)
	}
	return err
}

// copyEntries repeats the log's entries for each id. The next real entry moves
// the log's head over them.
func copyEntries(key home.Key, path string, ids []string) error {
	log, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	var entries []audit.Entry
	var last []byte
	for last = range bytes.Lines(log) {
		var entry audit.Entry
		if err := key.Open("audit", last, &entry); err != nil {
			return err
		}
		entries = append(entries, entry)
	}
	sequence := len(entries)
	for _, id := range ids {
		for _, entry := range entries {
			sequence++
			entry.Sequence = sequence
			entry.Previous = blob.Hash(bytes.TrimSpace(last))
			entry.PlanID = id
			if last, err = key.Seal("audit", entry); err != nil {
				return err
			}
			log = append(log, last...)
		}
	}
	return os.WriteFile(path, log, 0o600)
}
