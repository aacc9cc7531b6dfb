// Package adaptertest checks the adapter of an agent CLI without its program.
package adaptertest

import (
	"context"
	"math"
	"strings"
	"testing"

	"drawbridge/internal/delegate/agent"
)

// A Run is what a CLI printed, and what its adapter must make of that.
type Run struct {
	Name           string
	Turn           agent.Turn
	Before         agent.Usage
	Stdout, Stderr string
	Exit           int

	Want   agent.Status
	Answer string
	Calls  string // each one's name:state
	Usage  agent.Usage
}

func (r Run) progress(cli *agent.CLI) *agent.Progress {
	a := &agent.Progress{Before: r.Before}
	decoder := cli.Decode(r.Turn, a)
	for line := range strings.Lines(r.Stdout) {
		decoder.Stdout([]byte(strings.TrimSpace(line)))
	}
	decoder.End(r.Exit, r.Stderr)
	a.Conclude(r.Turn, r.Exit, r.Stderr)
	return a
}

// noise is what every decoder must pass over.
const noise = "plain text\n\xff\xfe\n[1]\nnull\n{\"type\":\"new\",\"message\":7,\"error\":[]}\n{\"type\":\n"

// Decode checks each run as it is, and among lines that mean nothing.
func Decode(t *testing.T, cli *agent.CLI, runs []Run) {
	t.Helper()
	for _, r := range runs {
		t.Run(r.Name, func(t *testing.T) {
			for _, r.Stdout = range []string{r.Stdout, noise + r.Stdout + "\n" + noise} {
				a := r.progress(cli)
				var calls []string
				for _, call := range a.Calls {
					calls = append(calls, call.Name+":"+string(call.State))
				}
				a.Usage.CostUSD = math.Round(a.Usage.CostUSD*1e6) / 1e6
				if a.Status != r.Want || a.Answer() != r.Answer ||
					strings.Join(calls, " ") != r.Calls || a.Usage != r.Usage {
					t.Errorf("got %s (%s), %q, %s, %+v\nwant %s, %q, [%s], %+v", a.Status, a.Error,
						a.Answer(), calls, a.Usage, r.Want, r.Answer, r.Calls, r.Usage)
				}
			}
		})
	}
}

// Fuzz checks that any output has an outcome, and that no failure reads as success.
func Fuzz(f *testing.F, cli *agent.CLI, seeds []Run) {
	f.Helper()
	for _, r := range seeds {
		f.Add(r.Stdout, r.Stderr, r.Exit)
	}
	f.Fuzz(func(t *testing.T, stdout, stderr string, exit int) {
		a := Run{Stdout: stdout, Stderr: stderr, Exit: exit}.progress(cli)
		if !a.Status.Ended() || a.Status == agent.Success && (exit != 0 || len(a.Denials) > 0 || stdout == "") {
			t.Errorf("the status is %q, with exit status %d and denials %q", a.Status, exit, a.Denials)
		}
	})
}

// A Start is a turn, and what its invocation must be like.
type Start struct {
	Name string
	Turn agent.Turn
	// Has and Lacks are looked for in the arguments, the environment and the files.
	Has, Lacks        []string
	Withheld, Refused bool
}

// Invoke checks each start, and that its prompt goes to standard input only.
func Invoke(t *testing.T, invoke func(agent.Turn) (agent.Invocation, error), starts []Start) {
	t.Helper()
	for _, s := range starts {
		t.Run(s.Name, func(t *testing.T) {
			s.Turn.Prompt = "--run -m pytest"
			run, err := invoke(s.Turn)
			if (err != nil) != s.Refused {
				t.Fatalf("got error %v; want one: %t", err, s.Refused)
			} else if s.Refused {
				return
			}
			all := strings.Join(append(run.Args, run.Env...), " ")
			for _, content := range run.Files {
				all += "\n" + content
			}
			if !strings.Contains(run.Stdin, s.Turn.Prompt) || (run.Withheld != "") != s.Withheld ||
				run.PermissionMode == "" {
				t.Errorf("got %+v; want the prompt on standard input, a mode, and withheld: %t", run, s.Withheld)
			}
			for _, want := range s.Has {
				if !strings.Contains(all, want) {
					t.Errorf("%q lacks %q", all, want)
				}
			}
			for _, unwanted := range append(s.Lacks, s.Turn.Prompt) {
				if strings.Contains(all, unwanted) {
					t.Errorf("%q has %q", all, unwanted)
				}
			}
		})
	}
}

// SignIn checks what the adapter concludes from each reply of its program.
func SignIn(t *testing.T, cli *agent.CLI, thorough bool, replies map[agent.Reply]agent.SignIn) {
	t.Helper()
	for reply, want := range replies {
		ask := func(context.Context, ...string) (agent.Reply, error) { return reply, nil }
		if got := cli.SignIn(t.Context(), ask, thorough); got != want {
			t.Errorf("%+v means %s, want %s", reply, got, want)
		}
	}
}
