package vendorcli

import (
	"bytes"
	"os/exec"
	"strings"
	"testing"
)

// Headless prepares cli to answer prompt in dir unattended, with leave to use
// its shell, editing and MCP tools. It prints its events as lines of JSON.
func (w *World) Headless(cli *CLI, dir, prompt string) *exec.Cmd {
	cmd := w.Command(dir, cli.Name, cli.headless...)
	cmd.Stdin = strings.NewReader(prompt)
	return cmd
}

// An Agent is a running CLI whose model is the test itself. Between calls the
// CLI is waiting for the model's reply, so the test can act as the person.
type Agent struct {
	t        *testing.T
	name     string
	requests chan Request
	steps    chan Step

	exited chan struct{} // closed once output and err are final
	output bytes.Buffer
	err    error
}

// Start runs [World.Headless] and waits for its first request to the model. It
// replaces the world's script.
func (w *World) Start(cli *CLI, dir, prompt string) *Agent {
	w.t.Helper()
	a := &Agent{
		t: w.t, name: cli.Name,
		requests: make(chan Request), steps: make(chan Step), exited: make(chan struct{}),
	}
	w.Script(a.relay)
	cmd := w.Headless(cli, dir, prompt)
	cmd.Stdout = &a.output
	cmd.Stderr = &a.output
	go func() {
		a.err = cmd.Run()
		close(a.exited)
	}()
	w.t.Cleanup(func() {
		<-a.exited
		if w.t.Failed() {
			w.t.Logf("%s printed:\n%s", a.name, &a.output)
		}
	})
	a.await()
	return a
}

// Do has the agent use a tool, and returns the result as the model sees it.
func (a *Agent) Do(step Step) string {
	a.t.Helper()
	a.reply(step)
	return a.await().LastResult()
}

// Finish ends the turn with text, requires the CLI to exit with success, and
// returns all that it printed.
func (a *Agent) Finish(text string) string {
	a.t.Helper()
	a.reply(Say(text))
	select {
	case r := <-a.requests:
		a.t.Fatalf("%s went on after the final answer, with %q", a.name, r.Prompt)
	case <-a.exited:
	}
	if a.err != nil {
		a.t.Fatalf("%s: %v", a.name, a.err)
	}
	return a.output.String()
}

// relay is the script: it hands a request to the test and waits for its step.
func (a *Agent) relay(r Request) Step {
	select {
	case a.requests <- r:
	case <-a.t.Context().Done():
	}
	select {
	case step := <-a.steps:
		return step
	case <-a.t.Context().Done():
		return Say("The test is over.")
	}
}

func (a *Agent) await() (r Request) {
	a.t.Helper()
	select {
	case r = <-a.requests:
	case <-a.exited:
		a.t.Fatalf("%s exited instead of asking the model (error: %v)", a.name, a.err)
	}
	return r
}

func (a *Agent) reply(step Step) {
	a.t.Helper()
	select {
	case a.steps <- step:
	case <-a.exited:
		a.t.Fatalf("%s exited before the model replied (error: %v)", a.name, a.err)
	}
}
