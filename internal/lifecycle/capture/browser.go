// Package capture looks at web pages in a real Chromium: screenshots at five
// viewports, and the faults that a machine can measure.
package capture

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/chromedp/chromedp"

	"drawbridge/internal/fault"
)

const (
	startTimeout = time.Minute
	installHint  = "install Chromium or Chrome (on Debian: apt install chromium), or set browser = \"/full/path\" in Drawbridge's config.toml"
)

// Find returns the browser's program: the user's setting, or else one on PATH.
// A relative path is refused, since it would let a project supply the program.
func Find(setting string) (string, error) {
	if setting != "" {
		path, err := exec.LookPath(setting)
		if err != nil || !filepath.IsAbs(path) {
			return "", fault.New(fault.Unavailable, "the browser setting %q is neither a program's full path nor a program on PATH", setting).Then(installHint)
		}
		return path, nil
	}
	names := []string{"chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome", "microsoft-edge"}
	switch runtime.GOOS {
	case "darwin":
		names = append(names, "/Applications/Chromium.app/Contents/MacOS/Chromium",
			"/Applications/Google Chrome.app/Contents/MacOS/Google Chrome")
	case "windows":
		names = append(names, filepath.Join(os.Getenv("ProgramFiles"), `Google\Chrome\Application\chrome.exe`))
	}
	for _, name := range names {
		if path, err := exec.LookPath(name); err == nil && filepath.IsAbs(path) {
			return path, nil
		}
	}
	return "", fault.New(fault.Unavailable, "no browser was found on PATH").Then(installHint)
}

// A Browser is a headless Chromium with a throwaway profile. It is driven over
// a pipe, so it opens no port, and it ends when this process does.
type Browser struct {
	ctx  context.Context
	stop func()
	confinement
}

// Start starts the browser that [Find] names. It ends when ctx does.
func Start(ctx context.Context, setting string, flags ...chromedp.ExecAllocatorOption) (*Browser, error) {
	program, err := Find(setting)
	if err != nil {
		return nil, err
	}
	// Crash reports and caches go to the home folder, whatever the profile is.
	scratch, err := os.MkdirTemp("", "drawbridge-browser-")
	if err != nil {
		return nil, err
	}
	allocator, release := chromedp.NewExecAllocator(context.WithoutCancel(ctx), slices.Concat(chromedp.DefaultExecAllocatorOptions[:], []chromedp.ExecAllocatorOption{
		chromedp.ExecPath(program),
		chromedp.Env("HOME="+scratch, "XDG_CONFIG_HOME="+scratch, "XDG_CACHE_HOME="+scratch),
		chromedp.StartTimeout(startTimeout),
		chromedp.DisableGPU,
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), // Chromium refuses to sandbox root
		chromedp.Flag("disable-component-update", true),
		chromedp.Flag("disable-quic", true),
		chromedp.Flag("disable-popup-blocking", false),
	}, flags)...)
	tab, cancel := chromedp.NewContext(allocator, chromedp.WithErrorf(func(string, ...any) {}))
	b := &Browser{ctx: tab, stop: sync.OnceFunc(func() {
		// A browser that is asked to close removes its own temporary files.
		closing, done := context.WithTimeout(tab, 5*time.Second)
		_ = chromedp.Cancel(closing)
		done()
		cancel()
		release()
		os.RemoveAll(scratch)
	})}
	if err := chromedp.Do(tab); err != nil {
		cancel()
		release()
		os.RemoveAll(scratch)
		return nil, fault.New(fault.Unavailable, "cannot start %s: %w", program, err).Then(installHint)
	}
	context.AfterFunc(ctx, b.stop)
	return b, nil
}

// Context is the browser's first tab, for use with chromedp.
func (b *Browser) Context() context.Context { return b.ctx }

// Close ends the browser and all its processes, and removes its profile.
func (b *Browser) Close() { b.stop() }
