//go:build linux

package drawbridge_test

import (
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"

	"drawbridge/internal/testkit"
	"drawbridge/internal/testkit/vendorcli"
)

// A newcomer types a guide's commands at a terminal.
type newcomer struct {
	*vendorcli.World
	t       *testing.T
	project string
}

var (
	question = regexp.MustCompile(`(\[y/N[^\]]*\]|your editor:|(?i:password|again)[^:\n]*:) $`)
	// serving is what a command prints once it is ready, if it then runs until it is stopped.
	serving = regexp.MustCompile(`Ctrl-C (to stop|stops|to give up)|of the view is at .*\n`)
	// unseen is a terminal's codes, and a line that is drawn over.
	unseen = regexp.MustCompile(`(?m)^.*\r|\a|\x1b(\[[?\d]*[a-zA-Z]|\(B|\\)|[\x0f\x18]`)
	// varying is what differs between two runs: IDs, figures, and where the model is.
	varying = regexp.MustCompile(`\b[0-9a-f]{7,8}\b|[\d.]+ (?:s|[KMG]?i?B|connections?|attempts?)\b|(?:127.0.0.1|localhost):\d+|limits: .*`)
)

// follow requires a command to succeed, or else to print what the guide shows.
func (n newcomer) follow(e example) {
	n.t.Helper()
	if setting, ok := strings.CutPrefix(e.command, "export "); ok {
		name, value, _ := strings.Cut(setting, "=")
		n.Setenv(name, value)
		return
	}
	output, err := n.enter(n.setScene(e.command), e.shown)
	if e.shown == nil && err != nil {
		n.t.Fatalf("$ %s\n%s\n%v", e.command, output, err)
	}
	var want string
	for _, line := range e.shown {
		if line == "…" {
			want += `(.*\n)*?`
		} else {
			want += regexp.QuoteMeta(settled(line))
		}
	}
	if e.shown != nil && !regexp.MustCompile(`\A`+want+`\z`).MatchString(settled(output)) {
		n.t.Errorf("the guide should show this, with … for any lines that it omits:\n$ %s\n%s", e.command, output)
	}
}

// settled is text as any run prints it.
func settled(text string) (same string) {
	for line := range strings.SplitSeq(strings.TrimSuffix(text, "\n"), "\n") {
		same += varying.ReplaceAllString(strings.TrimRight(line, " "), "_") + "\n"
	}
	return same
}

// setScene returns the command with a real ID in it.
func (n newcomer) setScene(command string) string {
	n.t.Helper()
	for _, s := range scenes {
		if !regexp.MustCompile(s.command).MatchString(command) {
			continue
		}
		var problems strings.Builder
		cmd := n.Command(n.project, "sh", "-ec", "git add -A; git commit -qm Mine --allow-empty; "+s.script)
		cmd.Stderr = &problems
		out, err := cmd.Output()
		if err != nil {
			n.t.Fatalf("the scene for %q: %v\n%s%s", command, err, out, &problems)
		}
		for placeholder, pattern := range placeholders {
			if id := pattern.FindSubmatch(out); id != nil {
				command = strings.ReplaceAll(command, placeholder, string(id[1]))
			}
		}
		break
	}
	return command
}

// enter runs a command to its end, or until it serves. Then it goes on, as if in another terminal.
func (n newcomer) enter(command string, shown []string) (output string, err error) {
	cmd := n.Command(n.project, "bash", "-ec", command)
	cmd.Env = append(cmd.Env, "TERM=xterm", "NO_COLOR=1", "PAGER=cat", "EDITOR=sed -i s/more/edited/")
	size := &pty.Winsize{Rows: 100, Cols: 120}
	terminal, err := pty.StartWithAttrs(cmd, size, &syscall.SysProcAttr{Setsid: true, Setctty: true})
	testkit.Must(n.t, err)
	n.t.Cleanup(func() { terminal.Close() })
	stuck := time.AfterFunc(2*time.Minute, func() { _ = cmd.Process.Kill() }) // so that its output is seen
	defer stuck.Stop()
	var raw string
	for buffer := make([]byte, 4096); ; {
		count, ended := terminal.Read(buffer)
		raw += string(buffer[:count])
		output = unseen.ReplaceAllString(regexp.MustCompile(`\r+\n`).ReplaceAllString(raw, "\n"), "")
		switch {
		case ended != nil:
			return output, cmd.Wait()
		case serving.MatchString(output):
			return output, nil
		case question.MatchString(output):
			_, err := terminal.WriteString(answer(command, output[strings.LastIndex(output, "\n")+1:], shown) + "\r")
			testkit.Must(n.t, err)
		}
	}
}

// answer is the one that the guide shows. Otherwise it is yes, except to a plan that a command has just made.
func answer(command, asked string, shown []string) string {
	for _, line := range shown {
		if typed, ok := strings.CutPrefix(line+" ", asked); ok {
			return strings.TrimSpace(typed)
		}
	}
	switch {
	case strings.HasSuffix(asked, "editor: "):
		return ""
	case strings.HasSuffix(asked, ": "):
		return "a long password"
	case strings.HasPrefix(asked, "Apply") && !strings.HasPrefix(command, "drawbridge approve"):
		return "n"
	}
	return "y"
}
