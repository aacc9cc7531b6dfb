package claude

import (
	"os"
	"slices"
	"strings"

	"drawbridge/internal/delegate/agent"
	"drawbridge/internal/fault"
)

var efforts = []string{"low", "medium", "high", "xhigh", "max"}

// refusesSkip is Claude Code's own rule, which only the person may lift.
func refusesSkip() bool { return os.Geteuid() == 0 && os.Getenv("IS_SANDBOX") != "1" }

func invoke(t agent.Turn, refusesSkip bool) (agent.Invocation, error) {
	if t.Effort != "" && !slices.Contains(efforts, t.Effort) {
		return agent.Invocation{}, fault.New(fault.InvalidInput, "%.40q is not an effort of Claude Code's", t.Effort).
			Then("choose from %s", strings.Join(efforts, ", "))
	}
	// The input is plain text: with stream-json, an unknown --agent is silently ignored.
	run := agent.Invocation{Args: []string{"-p", "--output-format", "stream-json", "--verbose"}, Stdin: t.Prompt}
	if strings.HasPrefix(t.Prompt, "/") {
		run.Stdin = " " + t.Prompt // or it would be run as a slash command
	}
	permit(&run, t, refusesSkip)
	run.Flag("--resume", t.Resume)
	run.Flag("--model", t.Model)
	run.Flag("--effort", t.Effort)
	run.Flag("--agent", t.Agent)
	run.Flag("--json-schema", string(t.Schema))
	run.Flag("--append-system-prompt", t.Advice)
	if t.Resume != "" {
		// It would reuse the first turn's advice, though the mode may have changed.
		run.Args = append(run.Args, "--system-prompt-snapshot", "off")
	}
	for _, dir := range t.AddDirs {
		run.Args = append(run.Args, "--add-dir", dir)
	}
	return run, nil
}

func permit(run *agent.Invocation, t agent.Turn, refusesSkip bool) {
	if t.Permissions == agent.SkipAll {
		switch {
		case refusesSkip:
			run.Withheld = "Claude Code refuses that as root"
		case !t.Unchecked():
			run.Withheld = "Claude Code could then write in plan mode"
		default:
			run.Args = append(run.Args, "--dangerously-skip-permissions")
			run.PermissionMode = "bypassPermissions"
			return
		}
	}
	run.PermissionMode = "acceptEdits"
	if t.ReadOnly || t.Permissions == agent.AskAlways {
		run.PermissionMode = "dontAsk"
	}
	run.Args = append(run.Args, "--permission-mode", run.PermissionMode)
	if t.ReadOnly && !t.Confined {
		// The person's own rules may allow a command, or a server's tool, that writes.
		run.Args = append(run.Args, "--tools", "Read,Grep,Glob", "--strict-mcp-config")
	}
}
