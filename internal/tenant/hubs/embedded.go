package hubs

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"drawbridge/internal/fault"
	"drawbridge/internal/home"
	"drawbridge/internal/hub"
	"drawbridge/internal/sandbox/jail"
	"drawbridge/internal/sys/filelock"
	"drawbridge/internal/sys/thisprogram"
)

const (
	startWait = 30 * time.Second
	pollEvery = 10 * time.Millisecond
)

// dataFolder is where `hub status` and `hub stop` look by default.
func dataFolder(h *home.Home) string { return h.Path("hub") }

// IsEmbedded reports whether address is that of the user's own hub.
func IsEmbedded(h *home.Home, address string) bool {
	last, err := hub.LastURL(dataFolder(h))
	return err == nil && last == address
}

// embedded returns the URL of the user's own hub, which it starts if need be.
func embedded(ctx context.Context, h *home.Home) (string, error) {
	p, err := hub.Find(ctx, dataFolder(h))
	if p == nil && err == nil {
		p, err = start(ctx, h)
	}
	if err != nil {
		return "", err
	}
	return origin(p.URL, "the public URL of the hub in "+dataFolder(h))
}

func start(ctx context.Context, h *home.Home) (*hub.Process, error) {
	if err := home.MakeDir(h.Path()); err != nil {
		return nil, err
	}
	log := h.Path("hub.log")
	ctx, cancel := context.WithTimeoutCause(ctx, startWait,
		fault.New(fault.Timeout, "the embedded hub did not start within %s", startWait).Then("read %s", log))
	defer cancel()
	turn, err := filelock.Take(ctx, h.Path("hub-start.lock"), 2*startWait) // ctx ends first
	if err != nil {
		return nil, cmp.Or(context.Cause(ctx), err)
	}
	defer turn.Close()
	if p, err := hub.Find(ctx, dataFolder(h)); p != nil || err != nil {
		return p, err
	}
	ended, err := launch(h, log)
	if err != nil {
		return nil, fault.New(fault.Unavailable, "cannot start the embedded hub: %w", err).
			Then("run `drawbridge hub serve --embedded`, or set %s", Env)
	}
	for {
		over := false
		select {
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-ended: // perhaps because one that somebody else started came first
			over = true
		case <-time.After(pollEvery):
		}
		if p, err := hub.Find(ctx, dataFolder(h)); p != nil || err != nil && !fault.Is(err, fault.Timeout) {
			return p, err
		}
		if over {
			return nil, whyNot(log)
		}
	}
}

// launch starts the hub outside the caller's process tree, holding none of its
// output or folders, so that it outlives the call.
func launch(h *home.Home, logPath string) (ended <-chan struct{}, err error) {
	self, err := program()
	if err != nil {
		return nil, err
	}
	last, err := hub.LastURL(dataFolder(h))
	if err != nil {
		return nil, err
	}
	_ = os.Rename(logPath, logPath+".1") // there may be none
	log, err := os.OpenFile(logPath, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	// The hub holds this pipe as its unused input, so the pipe ends when the hub does.
	alive, held, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer held.Close()
	cmd := jail.Orphan(self, "drawbridge", "hub", "serve", "--embedded", "--data", dataFolder(h))
	cmd.Dir = h.Path()
	cmd.Env = environment(last == "")
	cmd.Stdin = held
	cmd.Stderr = log
	if err := cmd.Run(); err != nil {
		alive.Close()
		return nil, err
	}
	done := make(chan struct{})
	go func() {
		defer alive.Close()
		_, _ = alive.Read(make([]byte, 1)) // its log says why
		close(done)
	}()
	return done, nil
}

// program is this one, unless that is an editor host that only links Drawbridge.
func program() (string, error) {
	if build, ok := debug.ReadBuildInfo(); ok && strings.HasSuffix(build.Path, "/cmd/drawbridge") {
		return thisprogram.Path()
	}
	return exec.LookPath("drawbridge")
}

// environment keeps the caller's secrets from a process that outlives it, and
// the settings of a team's hub from one person's. Projects hold the address, so
// it can be chosen only at first.
func environment(first bool) []string {
	system := []string{"PATH", "HOME", "TMPDIR", "TEMP", "USERPROFILE", "SYSTEMROOT", "SSL_CERT_FILE", "SSL_CERT_DIR"}
	settings := []string{"POSTGRES_URL", "REDIS_URL", "S3_URL", "S3_REGION", "S3_ACCESS_KEY", "S3_SECRET_KEY"}
	settings = append(settings, hub.CatalogueSettings()...)
	if first {
		settings = append(settings, "LISTEN")
	}
	kept := []string{}
	for _, entry := range os.Environ() {
		name, value, _ := strings.Cut(entry, "=")
		setting, ours := strings.CutPrefix(name, "DRAWBRIDGE_HUB_")
		setting, inFile := strings.CutSuffix(setting, "_FILE")
		if ours && slices.Contains(settings, setting) || slices.Contains(system, strings.ToUpper(name)) {
			if path, err := filepath.Abs(value); ours && inFile && value != "" && err == nil {
				value = path
			}
			kept = append(kept, name+"="+value)
		}
	}
	return kept
}

// whyNot quotes the complaint of a hub that ended at once.
func whyNot(log string) error {
	text, err := os.ReadFile(log)
	reason := "it gave no reason"
	for line := range strings.Lines(string(text)) {
		if complaint, ok := strings.CutPrefix(strings.TrimSpace(line), "drawbridge: "); ok {
			reason = strings.TrimPrefix(complaint, "error: ")
			break
		}
	}
	if strings.HasPrefix(reason, "cannot listen") {
		return fault.New(fault.Unavailable, "the embedded hub cannot have its port, so no key was sent: %s", reason).
			Then("end the program that has the port, and try again; projects hold that address, so the hub does not move")
	}
	return errors.Join(fault.New(fault.Unavailable, "the embedded hub did not start: %s", reason).
		Then("read %s", log), err)
}
