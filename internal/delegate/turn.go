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
	"drawbridge/internal/sandbox"
	"drawbridge/internal/sys/filelock"
)

// A turn is a job as its worker holds it.
type turn struct {
	Request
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

	mu      sync.Mutex // over the rest, while the CLI runs
	job     Job
	account agent.Account
	news    bool // since progress was last written
}

// run takes the turn up to and including its plan. How the CLI fared is in the
// account; an error is Drawbridge's own.
func (t *turn) run(ctx context.Context) error {
	if err := t.awaitSlot(ctx); err != nil {
		return err
	}
	pipes, err := agent.OpenPipes()
	if err != nil {
		return err
	}
	defer pipes.Close()
	opts := sandbox.Options{
		Isolation: t.isolation, View: t.conversation.View, ReadOnly: t.Mode == PlanMode,
		Profile: profileOf(t.cli), Readable: append([]string{t.program}, t.AddDirs...), Files: pipes.Theirs, Purpose: t.Purpose,
	}
	// Plan mode tightens even that, and edits that wait in a view must not be lost from sight.
	if opts.Isolation == sandbox.Off && (opts.ReadOnly || sandbox.HasView(t.gate, opts.View)) {
		opts.Isolation = sandbox.Auto
	}
	if opts.Isolation == sandbox.Auto && t.conversation.InCopy {
		opts.Isolation = sandbox.Copy
	}
	box, err := sandbox.Enter(ctx, t.gate, opts)
	if err != nil {
		return err
	}
	defer box.Close()
	t.conversation.InCopy = box.Isolation == sandbox.Copy
	if err := t.converse(ctx, box, pipes); err != nil {
		return err
	}
	return t.harvest(context.WithoutCancel(ctx), box)
}

// describe says what the CLI is to do, under the given confinement.
func (t *turn) describe(r sandbox.Report, temp string, inside func(string) string) agent.Turn {
	turn := agent.Turn{
		Prompt: t.Prompt, Resume: t.resume, Dir: inside(t.Dir), Temp: temp, Timeout: t.timeout(), Advice: adviceFor(r, t.Mode),
		ReadOnly: t.Mode == PlanMode, Confined: r.Enforced,
		Model: t.Model, Effort: t.Effort, Agent: t.Agent, Sandbox: t.sandboxed(), Schema: t.JSONSchema,
	}
	for _, dir := range t.AddDirs {
		turn.AddDirs = append(turn.AddDirs, inside(dir))
	}
	switch {
	case t.skips() && (r.Enforced || r.Isolation == sandbox.Off):
		turn.Permissions = agent.SkipAll
	case t.Mode == EditMode || t.skips() && !turn.ReadOnly:
		turn.Permissions = agent.AcceptEdits
	}
	return turn
}

func adviceFor(r sandbox.Report, mode string) string {
	const view = "You work unattended in a private view of the project. A person reviews your edits before they reach it; commits and installed dependencies do not carry over."
	switch {
	case r.Isolation == sandbox.Off:
		return ""
	case mode == PlanMode:
		return "You work unattended, and the project is read-only. Analyse and answer; change nothing."
	case r.Isolation == sandbox.Overlay:
		return view + " Here, " + sandbox.RenameAdvice + "."
	}
	return view
}

// converse runs the CLI and follows what it prints.
func (t *turn) converse(ctx context.Context, box *sandbox.Box, pipes *agent.Pipes) error {
	turn := t.describe(box.Report, box.Temp(), box.Path)
	invocation, err := t.cli.Invoke(turn)
	if err != nil {
		return err
	}
	for name, content := range invocation.Files {
		if err := box.WriteTemp(name, []byte(content)); err != nil {
			return err
		}
	}
	t.job.Status, t.job.Report, t.job.ViewID = agent.Running, box.Report, box.ViewID()
	t.statePermissions(turn, invocation)
	transcript, errorLog := t.openLog(transcriptFile), t.openLog(stderrFile)
	decoder, stderr := t.cli.Decode(turn, &t.account), &agent.Excerpt{Limit: agent.MaxStderr}
	events := &eventReader{limit: maxEvent, emit: func(line []byte, cut bool) { t.hear(decoder, line, cut) }}

	stopReporting := t.reportProgress()
	limited, cancel := context.WithTimeout(ctx, turn.Timeout)
	defer cancel()
	var status int
	var stopped error
	pipes.Serve(invocation.Stdin, io.MultiWriter(transcript, events), io.MultiWriter(errorLog, stderr), func() {
		status, err = box.Run(limited, sandbox.Command{Argv: append([]string{t.program}, invocation.Args...), Dir: t.Dir, Env: invocation.Env})
		stopped = limited.Err()
	})
	events.flush()
	stopReporting()
	if logErr := errors.Join(transcript.Close(), errorLog.Close()); logErr != nil {
		t.account.Note("the transcript is incomplete: " + logErr.Error())
	}
	if err != nil {
		return err
	}
	switch {
	case errors.Is(stopped, context.DeadlineExceeded):
		t.account.Fail(agent.Timeout, fmt.Sprintf("the turn was stopped at its limit of %s", turn.Timeout))
	case stopped != nil:
		t.account.Fail(agent.Cancelled, cancelled)
	}
	decoder.End(status, stderr.String())
	t.checkOutput()
	t.account.Conclude(turn, status, stderr.String())
	return nil
}

const cancelled = "the job was cancelled"

func (t *turn) hear(decoder agent.Decoder, line []byte, cut bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	said, structured := len(t.account.Answer()), len(t.account.Structured)
	decoder.Stdout(line)
	t.news = true
	if cut {
		t.account.Note("an event was too large to read whole; log_path has all of it")
		t.account.AnswerCut = t.account.AnswerCut || len(t.account.Answer()) != said
		if t.schema != nil && (t.account.AnswerCut || len(t.account.Structured) != structured) {
			t.account.Fail(agent.InvalidOutput, "the structured output is too large to read whole")
		}
	}
}

// statePermissions says what the CLI was granted, which may be less than was asked.
func (t *turn) statePermissions(turn agent.Turn, invocation agent.Invocation) {
	t.job.PermissionMode = invocation.PermissionMode
	t.job.SkipPermissions = turn.Permissions == agent.SkipAll && invocation.Withheld == ""
	grant := "not skipped: the CLI refuses whatever its own rules would ask about"
	switch {
	case t.job.SkipPermissions:
		grant = "skipped: the delegate ran commands and tools without asking"
	case invocation.Withheld != "":
		grant = "not skipped, because " + invocation.Withheld + "; it ran in its own restricted mode"
	case t.skips():
		grant = "not skipped, because nothing enforces a sandbox here; it ran in its own restricted mode"
	}
	reach := "its edits reach the project only if a person approves them"
	switch {
	case t.job.Isolation == sandbox.Off:
		reach = "isolation is off, so its edits went straight into the project"
	case turn.ReadOnly && turn.Confined:
		reach = "the kernel kept the project read-only"
	case !turn.Confined:
		reach = "it worked on a copy, and only its own rules kept it from writing elsewhere"
	}
	t.job.Permissions = "permissions: " + grant + "; " + reach
	if len(turn.AddDirs) > 0 && !turn.Confined {
		t.account.Note("nothing kept add_dirs read-only")
	}
}

func (t *turn) harvest(ctx context.Context, box *sandbox.Box) error {
	var warnings []gate.Note
	if t.account.Status != agent.Success {
		warnings = append(warnings, gate.Note{Message: fmt.Sprintf("the run ended as %s, so its work may be unfinished", t.account.Status)})
	}
	summary := strings.TrimPrefix(t.job.Label+": "+t.job.Task, ": ")
	h, err := box.Harvest(ctx, gate.Origin{Kind: gate.FromDelegate, By: t.cli.Name, Summary: summary}, warnings...)
	if err != nil {
		return err
	}
	t.job.OperationID, t.job.Changes, t.job.Summary = h.Plan.ID, h.Changes, summarise(h.Changes, h.Plan.LeftOut)
	t.job.Warnings, t.job.LeftOut = h.Plan.Warnings, h.Plan.LeftOut
	if h.Plan.ID != "" {
		t.job.Approval = "the edits reach " + t.job.Project + " only when a person runs `" + h.Plan.ApproveCommand() + "` there"
	}
	return nil
}
