//go:build linux

package e2e

import (
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"

	"drawbridge/internal/testkit"
	"drawbridge/internal/testkit/vendorcli"
)

// awaitWords is for a program that draws its spaces by moving the cursor.
func (m *terminal) awaitWords(words string) {
	m.t.Helper()
	drawing := regexp.MustCompile(`\x1b\[[0-?]*[ -/]*[@-~]|\s`)
	plain := func(text string) string { return drawing.ReplaceAllString(text, "") }
	deadline := time.Now().Add(patience) // an animation never falls silent
	for answered := len(m.shown); !strings.Contains(plain(m.shown[m.matched:]), plain(words)); {
		if !m.readMore() || time.Now().After(deadline) {
			m.t.Fatalf("the terminal never showed %q:\n%s", words, plain(m.shown))
		}
		if strings.Contains(m.shown[answered:], "\x1b[6n") {
			m.press("\x1b[1;1R")
		}
		answered = len(m.shown)
	}
	m.matched = len(m.shown)
}

func TestARealCLIWorksInteractivelyUnderTry(t *testing.T) { workInteractively(t, "try") }

func TestARealCLIWorksInteractivelyUnderTheGuard(t *testing.T) {
	workInteractively(t, "try", "--guard")
}

func workInteractively(t *testing.T, try ...string) {
	withEachCLI(t, []*vendorcli.CLI{vendorcli.Claude, vendorcli.Codex}, func(t *testing.T, d *desk, cli *vendorcli.CLI) {
		d.Onboard(d.project)
		// Codex's own sandbox cannot start inside another.
		flags := map[string][]string{"claude": {"--permission-mode", "acceptEdits"}, "codex": {"--sandbox", "danger-full-access"}}[cli.Name]
		d.plays(vendorcli.WriteFile("hello.txt", "hi\n"), vendorcli.Say("Kingfisher."))
		cmd := d.Command(d.project, "drawbridge", slices.Concat(try, []string{"--", cli.Name, "Greet."}, flags)...)
		cmd.Env = append(cmd.Env, "TERM=xterm-256color")
		master, err := pty.StartWithAttrs(cmd, &pty.Winsize{Rows: 40, Cols: 120}, &syscall.SysProcAttr{Setsid: true, Setctty: true})
		testkit.Must(t, err)
		defer master.Close()
		m := &terminal{t: t, master: master, cmd: cmd}

		m.awaitWords("Kingfisher.")
		// As a paste, so that Enter is not taken for part of one.
		m.press("\x1b[200~/exit\x1b[201~")
		m.awaitWords("/exit")
		m.press("\r")
		m.await(applyQuestion)
		wantGitStatus(t, d.project, "")
		m.press("y\r")
		if ok, shown := m.finish(); !ok {
			t.Errorf("try failed:\n%q", shown)
		}
		wantGitStatus(t, d.project, "?? hello.txt\n")
	})
}
