package sqlite

import (
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"sync"
	"time"

	"drawbridge/internal/hub/offering"
	"drawbridge/internal/hub/offering/query"
	"drawbridge/internal/sys/thisprogram"
)

// SQLite cannot be interrupted inside one of its functions, and limits memory only for
// a whole process. So a tenant's SQL runs in a process that can be killed.

const (
	tenantWorkers = 1 // at once
	maxWorkers    = 16
	workerRest    = time.Minute // after which an idle one ends
)

// A worker is the hub's end of a process that runs [work].
type worker struct {
	cmd     *exec.Cmd
	orders  *gob.Encoder
	reports *gob.Decoder
	retire  *time.Timer
}

func startWorker() (*worker, error) {
	program, err := thisprogram.Path()
	if err != nil {
		return nil, err
	}
	cmd := &exec.Cmd{Path: program, Args: []string{workerName}, Env: append(offering.Environ(), "GOMAXPROCS=2")}
	in, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr); err != nil {
		return nil, err
	}
	return &worker{cmd: cmd, orders: gob.NewEncoder(in), reports: gob.NewDecoder(out)}, cmd.Start()
}

func (w *worker) ask(o order) (r report, err error) {
	if err := w.orders.Encode(o); err != nil {
		return r, err
	}
	err = w.reports.Decode(&r)
	return r, err
}

// kill leaves at most a journal, from which SQLite takes the transaction back.
func (w *worker) kill() { _ = w.cmd.Process.Kill() }

func (w *worker) end() {
	w.kill()
	_ = w.cmd.Wait() // which only says that it was killed
}

// workers are those that wait for an order.
type workers struct {
	mu   sync.Mutex
	idle []*worker
}

func (ws *workers) take() (*worker, error) {
	ws.mu.Lock()
	last := len(ws.idle) - 1
	if last < 0 {
		ws.mu.Unlock()
		return startWorker()
	}
	defer ws.mu.Unlock()
	w := ws.idle[last]
	ws.idle = ws.idle[:last]
	w.retire.Stop()
	return w, nil
}

func (ws *workers) put(w *worker) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	ws.idle = append(ws.idle, w)
	w.retire = time.AfterFunc(workerRest, func() { ws.dismiss(func(other *worker) bool { return other == w }) })
}

func (ws *workers) dismiss(unwanted func(*worker) bool) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	for _, w := range ws.idle {
		if unwanted(w) {
			w.end()
		}
	}
	ws.idle = slices.DeleteFunc(ws.idle, unwanted)
}

func (ws *workers) close() { ws.dismiss(func(*worker) bool { return true }) }

// transact kills the worker when ctx ends, unless it has begun to commit. A request
// that fails has thus changed nothing.
func (ws *workers) transact(ctx context.Context, o order, out *query.Results) error {
	w, err := ws.take()
	if err != nil {
		return err
	}
	spare := context.AfterFunc(ctx, w.kill)
	r, err := w.ask(o)
	if !spare() {
		err = ctx.Err()
	}
	out.Take(r.Results)
	if err == nil && r.Uncommitted {
		r, err = w.ask(order{})
	}
	if err != nil {
		w.end()
		return fmt.Errorf("SQLite's worker: %w", err)
	}
	ws.put(w)
	return r.err()
}
