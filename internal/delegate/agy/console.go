package agy

import (
	"bytes"
	"context"
	"errors"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/creack/pty"

	"drawbridge/internal/delegate/agent"
	"drawbridge/internal/fault"
	"drawbridge/internal/sandbox/jail"
	"drawbridge/internal/text/clip"
)

// A console is an interactive agy on a terminal of its own. The secret half of
// a sign-in is in that process's memory, so it has to live until the code comes.
type console struct {
	expires time.Time
	stop    context.CancelFunc
	ended   chan struct{} // closed once no process is left

	driver sync.Mutex // held by the one call that may press keys
	keys   *os.File

	mu      sync.Mutex
	screen  screen
	sawCode bool // so the screen may hold pieces of it
}

const byHand = "sign in by running `agy` in a terminal"

// openConsole runs agy in an empty folder, where no project's hooks can reach it.
func openConsole(lifetime time.Duration) (*console, error) {
	if runtime.GOOS == "windows" {
		return nil, fault.New(fault.Unavailable,
			"signing in through Drawbridge needs a Unix terminal, which Windows lacks").
			Then(byHand)
	}
	program, err := CLI.Program()
	if err != nil {
		return nil, err
	}
	master, slave, err := pty.Open()
	if err != nil {
		return nil, fault.New(fault.Unavailable, "cannot open a terminal for agy: %w", err).Then(byHand)
	}
	var process *jail.Process
	dir, err := os.MkdirTemp("", "drawbridge-login-")
	if err = errors.Join(err, pty.Setsize(slave, &pty.Winsize{Rows: screenRows, Cols: screenColumns})); err == nil {
		// The supervisor takes agy with it even if this process is killed.
		process, err = jail.Start(jail.Spec{}, jail.Files{slave, slave, slave})
	}
	if err != nil {
		master.Close()
		slave.Close()
		os.Remove(dir)
		return nil, fault.New(fault.Unavailable, "cannot start agy: %w", err).Then(byHand)
	}

	ctx, stop := context.WithTimeout(context.Background(), lifetime)
	c := &console{expires: time.Now().Add(lifetime), stop: stop, ended: make(chan struct{}), keys: master}
	var watching sync.WaitGroup
	watching.Go(c.watch)
	go func() {
		defer close(c.ended)
		if _, err := process.Run(ctx,
			jail.Command{Argv: []string{program}, Dir: dir, Env: consoleEnv(dir)}); err != nil {
			_, _ = slave.WriteString(err.Error())
		}
		stop()
		process.Close()
		slave.Close()
		watching.Wait()
		master.Close()
		os.RemoveAll(dir)
	}()
	return c, nil
}

// consoleEnv has no display: a browser that agy started would be ended with it.
func consoleEnv(dir string) []string {
	env := slices.DeleteFunc(agent.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.Contains([]string{"DISPLAY", "WAYLAND_DISPLAY", "BROWSER", "TERM", "PWD", "COLUMNS", "LINES"}, name)
	})
	return append(env, "TERM=xterm-256color", "PWD="+dir)
}

func (c *console) watch() {
	var replies bytes.Buffer
	for buf := make([]byte, 32<<10); ; {
		n, err := c.keys.Read(buf)
		c.mu.Lock()
		c.screen.replies = &replies
		c.screen.write(buf[:n])
		c.mu.Unlock()
		if err != nil {
			return
		}
		_, _ = replies.WriteTo(c.keys) // a terminal that has gone ends the next read
	}
}

func (c *console) end() {
	c.stop()
	<-c.ended
}

func (c *console) alive() bool {
	select {
	case <-c.ended:
		return false
	default:
		return true
	}
}

// press types keys. If agy has gone, the next await says so.
func (c *console) press(keys string) { _, _ = c.keys.WriteString(keys) }

func (c *console) page() page {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.screen.page()
}

// settle is how long a page must stay the same to be taken as fully drawn.
const settle = 75 * time.Millisecond

// await returns the first settled page that is of one of the kinds. It returns
// an [otherPage] if agy or ctx ends first.
func (c *console) await(ctx context.Context, kinds ...pageKind) page {
	for before := c.page(); ; {
		select {
		case <-ctx.Done():
			return page{}
		case <-c.ended:
			return page{}
		case <-time.After(settle):
		}
		now := c.page()
		if now == before && slices.Contains(kinds, now.kind) {
			return now
		}
		before = now
	}
}

// typeCode types the code, after which the screen is never quoted: the echo
// comes in fragments, which no replacement could find.
func (c *console) typeCode(code string) {
	c.mu.Lock()
	c.sawCode = true
	c.mu.Unlock()
	c.press(code)
}

// quote is the screen for an error message, if it is safe to show.
func (c *console) quote() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	if text := c.screen.text(); text != "" && !c.sawCode {
		return "; its screen reads: " + clip.Bytes(text, 600)
	}
	return ""
}
