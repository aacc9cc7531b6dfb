// Package delegate hands a task to another agent's CLI, in a sandbox, and gives
// back what really happened and a plan of its edits.
//
// [Start] begins a [Job]: one turn of a conversation, run by a worker process
// that outlives its caller. The worker keeps the job's record up to date, so any
// process can [Wait] for it or [Cancel] it. Each conversation has one view of
// the project, and takes one turn at a time.
package delegate

import (
	"os"
	"path/filepath"
	"strings"

	"drawbridge/internal/delegate/agent"
	"drawbridge/internal/delegate/agy"
	"drawbridge/internal/delegate/claude"
	"drawbridge/internal/delegate/codex"
	"drawbridge/internal/delegate/gemini"
	"drawbridge/internal/delegate/opencode"
	"drawbridge/internal/fault"
	"drawbridge/internal/sandbox"
)

// CLIs is every agent CLI that can be delegated to.
var CLIs = []*agent.CLI{agy.CLI, claude.CLI, codex.CLI, gemini.CLI, opencode.CLI}

// Names lists the names of the [CLIs].
func Names() []string {
	names := make([]string, len(CLIs))
	for i, cli := range CLIs {
		names[i] = cli.Name
	}
	return names
}

// Named returns the CLI of that name.
func Named(name string) (*agent.CLI, error) {
	for _, cli := range CLIs {
		if cli.Name == name {
			return cli, nil
		}
	}
	return nil, fault.New(fault.InvalidInput, "%.40q is not a CLI that Drawbridge can run", name).
		Then("choose from %s", strings.Join(Names(), ", "))
}

// orAnother adds the CLIs that are installed to the error for one that is not.
func orAnother(missing error) error {
	var found []string
	for _, cli := range CLIs {
		if _, err := cli.Program(); err == nil {
			found = append(found, cli.Name)
		}
	}
	e := fault.From(missing)
	if found == nil {
		return e
	}
	return e.Then("%s; or use %s", e.Next, strings.Join(found, " or "))
}

// ProfileOf returns what a command needs in a sandbox if it is one of the
// [CLIs], and otherwise the empty profile.
func ProfileOf(command string) sandbox.Profile {
	for _, cli := range CLIs {
		if strings.TrimSuffix(filepath.Base(command), ".exe") == cli.Name || command != "" && command == os.Getenv(cli.ProgramEnv) {
			return profileOf(cli)
		}
	}
	return sandbox.Profile{}
}

func profileOf(cli *agent.CLI) sandbox.Profile {
	userHome, err := os.UserHomeDir()
	if err != nil {
		return sandbox.Profile{} // the CLI will say that it needs one
	}
	return cli.Profile(userHome)
}
