package delegate

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"

	"github.com/google/jsonschema-go/jsonschema"

	"drawbridge/internal/delegate/agent"
	"drawbridge/internal/gate"
	"drawbridge/internal/gate/plan"
	"drawbridge/internal/network"
	"drawbridge/internal/sandbox"
	"drawbridge/internal/sandbox/view"
	"drawbridge/internal/sys/filelock"
	"drawbridge/internal/turn"
)

// A worker is the process that runs one job.
type worker struct {
	Request
	open         func(dir string) (*gate.Gate, error)
	isolation    sandbox.Isolation
	caller       *gate.Gate // has the job's records
	gate         *gate.Gate // gets its plan
	cli          *agent.CLI
	program      string
	schema       *jsonschema.Resolved
	conversation *Conversation
	resume       string
	dir          shelf
	slots        int
	alive        *filelock.Lock   // the job's own lock
	locks        []*filelock.Lock // its conversation's, and its slots
	redactor     redactor

	mu       sync.Mutex // over the rest, while the CLI runs
	job      Job
	progress agent.Progress
	news     bool // since progress was last written
}

// run takes the turn up to and including its plan. How the CLI fared is in its
// progress; an error is Drawbridge's own.
func (w *worker) run(ctx context.Context) error {
	if err := w.awaitSlot(ctx); err != nil {
		return err
	}
	pipes, err := agent.OpenPipes()
	if err != nil {
		return err
	}
	defer pipes.Close()
	opts := turn.Options{
		Origin:    w.origin(),
		Isolation: w.isolation, View: w.conversation.View, Purpose: w.Purpose,
		Access: sandbox.Access{
			ReadOnly: w.Mode == PlanMode, Profile: profileOf(w.cli),
			Readable: append([]string{w.program}, w.AddDirs...), Files: pipes.Theirs,
			Guard: w.conversation.Guard,
		},
		Watch: w.noteNetwork,
	}
	// Plan mode tightens even that, and edits that wait in a view must not be lost from sight.
	if opts.Isolation == sandbox.Off && (opts.ReadOnly || view.Exists(w.gate, opts.View)) {
		opts.Isolation = sandbox.Auto
	}
	if opts.Isolation == sandbox.Auto && w.conversation.InCopy {
		opts.Isolation = sandbox.Copy
	}
	result, err := turn.Take(ctx, w.gate, opts, func(stage *turn.Stage) (failure string, err error) {
		w.conversation.InCopy = stage.Isolation == sandbox.Copy
		w.conversation.Guard = stage.Guard()
		if err := w.converse(ctx, stage, pipes); err != nil || w.progress.Status == agent.Success {
			return "", err
		}
		return "ended as " + string(w.progress.Status), nil
	})
	if err != nil {
		return err
	}
	w.job.take(result)
	return nil
}

func (w *worker) noteNetwork(r network.Report) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.job.Network = r
	w.news = true
}

// describe says what the CLI is to do, under the given confinement.
func (w *worker) describe(r sandbox.Report, temp string, inside func(string) string) agent.Turn {
	task := agent.Turn{
		Prompt: w.Prompt, Resume: w.resume, Dir: inside(w.Dir), Temp: temp, Timeout: w.timeout(),
		Advice:   adviceFor(r, w.Mode) + networkAdvice[r.Network.Mode],
		ReadOnly: w.Mode == PlanMode, Confined: r.Enforced,
		Model: w.Model, Effort: w.Effort, Agent: w.Agent, Sandbox: w.sandboxed(), Schema: w.JSONSchema,
	}
	for _, dir := range w.AddDirs {
		task.AddDirs = append(task.AddDirs, inside(dir))
	}
	switch {
	case w.skips() && (r.Enforced || r.Isolation == sandbox.Off):
		task.Permissions = agent.SkipAll
	case w.Mode == EditMode || w.skips() && !task.ReadOnly:
		task.Permissions = agent.AcceptEdits
	}
	return task
}

var networkAdvice = map[network.Mode]string{
	network.Guarded: " Only allowed hosts can be reached, and secrets in .env files are masked. " +
		"If you need another host, name it in your answer, and do not look for a way round.",
	network.Offline: " There is no network.",
}

func adviceFor(r sandbox.Report, mode string) string {
	const inView = "You work unattended in a private view of the project. " +
		"A person reviews your edits before they reach it; commits and installed dependencies do not carry over."
	switch {
	case r.Isolation == sandbox.Off:
		return ""
	case mode == PlanMode:
		return "You work unattended, and the project is read-only. Analyse and answer; change nothing."
	case r.Caveat != "":
		return inView + " Here, " + string(r.Caveat) + "."
	}
	return inView
}

// converse runs the CLI and follows what it prints.
func (w *worker) converse(ctx context.Context, stage *turn.Stage, pipes *agent.Pipes) error {
	task := w.describe(stage.Report, stage.Temp(), stage.Path)
	invocation, err := w.cli.Invoke(task)
	if err != nil {
		return err
	}
	for name, content := range invocation.Files {
		if err := stage.WriteTemp(name, []byte(content)); err != nil {
			return err
		}
	}
	w.job.Status = agent.Running
	w.job.Report = stage.Report
	w.job.ViewID = stage.ViewID()
	w.statePermissions(task, invocation)
	transcript, errorLog := w.openLog(transcriptFile), w.openLog(stderrFile)
	decoder, stderr := w.cli.Decode(task, &w.progress), &agent.Excerpt{Limit: agent.MaxStderr}
	events := &eventReader{limit: maxEvent, emit: func(line []byte, cut bool) { w.hear(decoder, line, cut) }}

	stopReporting := w.reportProgress()
	limited, cancel := context.WithTimeout(ctx, task.Timeout)
	defer cancel()
	var status int
	var stopped error
	pipes.Serve(invocation.Stdin, io.MultiWriter(transcript, events), io.MultiWriter(errorLog, stderr), func() {
		status, err = stage.Run(limited, sandbox.Command{
			Argv: append([]string{w.program}, invocation.Args...), Dir: w.Dir, Env: invocation.Env,
		})
		stopped = limited.Err()
	})
	events.flush()
	stopReporting()
	if logErr := errors.Join(transcript.Close(), errorLog.Close()); logErr != nil {
		w.progress.Note("the transcript is incomplete: " + logErr.Error())
	}
	if err != nil {
		return err
	}
	w.job.Network = stage.Network
	switch {
	case stage.Overrun != "":
		w.progress.Fail(agent.Failed, "the run "+stage.Overrun)
	case errors.Is(stopped, context.DeadlineExceeded):
		w.progress.Fail(agent.Timeout, fmt.Sprintf("the turn was stopped at its limit of %s", task.Timeout))
	case stopped != nil:
		w.progress.Fail(agent.Cancelled, cancelled)
	}
	decoder.End(status, stderr.String())
	w.checkOutput()
	w.progress.Conclude(task, status, stderr.String())
	return nil
}

const cancelled = "the job was cancelled"

func (w *worker) hear(decoder agent.Decoder, line []byte, cut bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	said, structured := len(w.progress.Answer()), len(w.progress.Structured)
	decoder.Stdout(line)
	w.news = true
	if cut {
		w.progress.Note("an event was too large to read whole; log_path has all of it")
		w.progress.AnswerCut = w.progress.AnswerCut || len(w.progress.Answer()) != said
		if w.schema != nil && (w.progress.AnswerCut || len(w.progress.Structured) != structured) {
			w.progress.Fail(agent.InvalidOutput, "the structured output is too large to read whole")
		}
	}
}

// statePermissions says what the CLI was granted, which may be less than was asked.
func (w *worker) statePermissions(task agent.Turn, invocation agent.Invocation) {
	w.job.PermissionMode = invocation.PermissionMode
	w.job.SkipPermissions = task.Permissions == agent.SkipAll && invocation.Withheld == ""
	grant := "not skipped: the CLI refuses whatever its own rules would ask about"
	switch {
	case w.job.SkipPermissions:
		grant = "skipped: the delegate ran commands and tools without asking"
	case invocation.Withheld != "":
		grant = "not skipped, because " + invocation.Withheld + "; it ran in its own restricted mode"
	case w.skips():
		grant = "not skipped, because nothing enforces a sandbox here; it ran in its own restricted mode"
	}
	reach := "its edits reach the project only if a person approves them"
	switch {
	case w.job.Isolation == sandbox.Off:
		reach = "isolation is off, so its edits went straight into the project"
	case task.ReadOnly && task.Confined:
		reach = "the kernel kept the project read-only"
	case !task.Confined:
		reach = "it worked on a copy, and only its own rules kept it from writing elsewhere"
	}
	w.job.Permissions = "permissions: " + grant + "; " + reach
	if len(task.AddDirs) > 0 && !task.Confined {
		w.progress.Note("nothing kept add_dirs read-only")
	}
}

func (w *worker) origin() plan.Origin {
	o := plan.NewOrigin(plan.FromDelegate, w.cli.Name, strings.TrimPrefix(w.job.Label+": "+w.job.Task, ": "))
	o.Run = w.job.ID
	return o
}
