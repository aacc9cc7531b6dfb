package hub

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"drawbridge/internal/fault"
	"drawbridge/internal/home"
	"drawbridge/internal/sys/atomicfile"
	"drawbridge/internal/sys/filelock"
)

// What a data folder holds.
const (
	lockFile     = "hub.lock"
	runFile      = "hub.json"
	databasesDir = "sqlite"
	objectsDir   = "objects"

	runVersion = 1
	pollEvery  = 25 * time.Millisecond
)

// A run is the record of the process that last served a data folder. Only the
// lock says whether it still does.
type run struct {
	Version int `json:"version"`
	Process
	Token string `json:"token"` // opens controlPath
	// Grace outlasts embedded mode, so that a plain `hub serve` on the folder destroys nothing unannounced.
	Grace bool `json:"grace,omitempty"`
}

// A Process is a hub that is serving.
type Process struct {
	URL       string    `json:"url"`
	Address   string    `json:"address"` // where this machine reaches it
	PID       int       `json:"pid"`
	Started   time.Time `json:"started"`
	Offerings []string  `json:"offerings"`
}

// lockFolder waits a moment, since [Find] takes the lock to see if it is free.
func lockFolder(ctx context.Context, dir string) (*filelock.Lock, error) {
	if err := home.MakeDir(dir); err != nil {
		return nil, fault.New(fault.Unavailable, "cannot use %s as the hub's data folder: %w", dir, err).
			Then("give another with --data")
	}
	lock, err := filelock.Take(ctx, filepath.Join(dir, lockFile), 20*pollEvery)
	if errors.Is(err, filelock.ErrBusy) {
		return nil, fault.New(fault.Conflict, "another hub is using %s", dir).
			Then("see `drawbridge hub status`, end it with `drawbridge hub stop`, or give another --data")
	}
	return lock, err
}

func inUse(dir string) (bool, error) { return filelock.Held(filepath.Join(dir, lockFile)) }

// readRun treats a missing or damaged record as empty, since the next start
// writes it anew.
func readRun(dir string) (run, error) {
	var r run
	data, err := os.ReadFile(filepath.Join(dir, runFile))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return r, err
	}
	_ = json.Unmarshal(data, &r)
	if r.Version > runVersion {
		return r, fault.Newer(filepath.Join(dir, runFile), r.Version, runVersion)
	}
	return r, nil
}

func (r run) save(dir string) error {
	data, err := json.MarshalIndent(r, "", "  ")
	if err != nil {
		return err
	}
	return atomicfile.Write(filepath.Join(dir, runFile), append(data, '\n'), 0o600)
}

// ask reports whether the very process that wrote r took the request.
func (r run) ask(ctx context.Context, method string) bool {
	req, err := http.NewRequestWithContext(ctx, method, "http://"+r.Address+controlPath, nil)
	if err != nil || r.Token == "" {
		return false
	}
	req.Header.Set("Authorization", "Bearer "+r.Token)
	resp, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(req)
	if err != nil {
		return false
	}
	defer resp.Body.Close()
	// A program that has taken the port can answer too, but has not read the record.
	var p Process
	return resp.StatusCode == http.StatusOK && json.NewDecoder(io.LimitReader(resp.Body, 64<<10)).Decode(&p) == nil &&
		p.PID == r.PID && p.Started.Equal(r.Started)
}

// LastURL returns the URL at which a data folder was last served, or "".
func LastURL(dir string) (string, error) {
	r, err := readRun(dir)
	return r.URL, err
}

// Find returns the hub that serves a data folder, or nil. It waits for one that
// is starting or stopping.
func Find(ctx context.Context, dir string) (*Process, error) {
	return reach(ctx, dir, http.MethodGet)
}

func reach(ctx context.Context, dir, method string) (*Process, error) {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	for {
		if busy, err := inUse(dir); err != nil || !busy {
			return nil, err
		}
		r, err := readRun(dir)
		if err != nil {
			return nil, err
		}
		if r.ask(ctx, method) {
			return &r.Process, nil
		}
		if !pause(ctx) {
			return nil, fault.New(fault.Timeout, "a process is using %s, and does not answer", dir).
				Then("it may be starting, stopping or restoring; try again, or read its log")
		}
	}
}

// Stop ends the hub that serves a data folder, and returns it, or nil if there
// was none. It asks and never signals: a process id may have been reused.
func Stop(ctx context.Context, dir string) (*Process, error) {
	p, err := reach(ctx, dir, http.MethodDelete)
	if p == nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, 2*drainTimeout)
	defer cancel()
	for pause(ctx) {
		if busy, err := inUse(dir); err != nil || !busy {
			return p, err
		}
		if r, err := readRun(dir); err == nil && !r.Started.Equal(p.Started) {
			return p, nil // a supervisor has already started the next
		}
	}
	return nil, fault.New(fault.Timeout, "the hub agreed to stop, and is still running as process %d", p.PID).
		Then("read its log")
}

func pause(ctx context.Context) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(pollEvery):
		return true
	}
}
