package delegate

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"os"
	"slices"

	"drawbridge/internal/delegate/agent"
	"drawbridge/internal/fault"
	"drawbridge/internal/notify"
	"drawbridge/internal/text/clip"
)

// checkOutput holds the structured answer to the caller's schema, since a CLI
// can report success without one.
func (w *worker) checkOutput() {
	p := &w.progress
	if w.schema == nil {
		p.Structured = nil
		return
	}
	var value any
	p.Structured = json.RawMessage(w.redactor.redact(string(p.Structured)))
	if json.Unmarshal(p.Structured, &value) != nil || value == nil {
		p.Structured = nil
		p.Fail(agent.InvalidOutput, "the CLI gave no structured output")
	} else if err := w.schema.Validate(value); err != nil {
		p.Structured = nil
		p.Fail(agent.InvalidOutput, "the structured output does not fit json_schema: "+err.Error())
	}
}

// snapshot returns the job as it now stands, without secrets.
func (w *worker) snapshot() *Job {
	job, p, redact := w.job, &w.progress, w.redactor.redact
	job.ConversationID = cmp.Or(p.Conversation, job.ConversationID)
	job.PermissionMode = cmp.Or(agent.Word(p.PermissionMode), job.PermissionMode)
	job.CLIStatus = agent.Word(p.CLIStatus)
	job.Usage = w.earlier.usage
	job.Usage.Add(p.Usage)
	job.Seconds = secondsSince(job.StartedAt)
	// The margin keeps a key that the cut would split in one piece until it is found.
	job.Response = clip.Bytes(redact(clip.Bytes(p.Answer(), 2*maxResponse)), maxResponse)
	job.ToolCalls = append(append([]agent.ToolCall{}, w.earlier.calls...), p.Calls...)
	job.ToolCalls = job.ToolCalls[max(0, len(job.ToolCalls)-agent.MaxCalls):]
	job.ToolCallCount = w.earlier.count + p.CallCount
	for i, call := range job.ToolCalls {
		job.ToolCalls[i].Input = redact(call.Input)
		job.ToolCalls[i].Output = redact(call.Output)
	}
	job.DeniedHints = append([]string{}, p.Denials...)
	job.Notes = slices.Clone(p.Notes)
	for _, list := range [][]string{job.DeniedHints, job.Notes} {
		for i := range list {
			list[i] = redact(list[i])
		}
	}
	return &job
}

// finish writes the job's last record. A failure is Drawbridge's own.
func (w *worker) finish(failure error) error {
	p := &w.progress
	next := ""
	if errors.Is(failure, context.Canceled) {
		p.Fail(agent.Cancelled, cancelled)
	} else if failure != nil {
		// Whatever the CLI said, the caller must hear that there is no plan.
		e := fault.From(failure)
		p.Status = agent.Failed
		p.Error = e.Message
		next = e.Next
	}
	w.yieldToWinner(context.Background())
	pointer := w.keepAnswer()
	job := w.snapshot()
	job.Status = p.Status
	job.OK = p.Status == agent.Success
	job.Error = w.redactor.redact(p.Error)
	job.Structured = p.Structured
	job.ResponsePath = pointer
	job.Next = cmp.Or(next, w.nextStep())
	if denied := job.Network.Denied(); len(denied) > 0 && !job.OK && next == "" {
		job.Next = denied[0].Explain() + "; if that was not the cause, " + cmp.Or(job.Next, "read log_path")
	}
	if job.OK && len(job.Checks.Failures()) > 0 {
		job.Next = "a check has failed: continue the conversation, where fix sends failures back by itself"
	}
	if pointer != "" {
		job.Response += "\n[shortened; the whole answer is in " + pointer + "]"
	}

	c := w.conversation
	if p.Status == agent.ResumeFailed && job.ConversationID != w.resume {
		c.Usage = agent.Usage{}
		c.Turns = 0 // the view and the label go on with the new one
	}
	c.ID = job.ConversationID
	c.Turns += max(1, job.Turns)
	c.Usage.Add(job.Usage)
	c.Seconds += job.Seconds
	if err := c.save(w.caller); err != nil {
		job.Notes = append(job.Notes, err.Error())
	}
	// Whoever sees this job end may at once begin the conversation's next turn.
	w.releaseAllButJob()
	defer os.Remove(w.dir.path(progressFile))
	err := writeRecord(w.dir.path(jobFile), job)
	if unsent := notify.Send(w.caller.Workspace.Home(), job.Project, job.News()); unsent != nil {
		job.Notes = append(job.Notes, unsent.Error())
		err = writeRecord(w.dir.path(jobFile), job)
	}
	return err
}

// keepAnswer returns where the whole answer is, if it is too long for the record.
func (w *worker) keepAnswer() string {
	switch answer := w.progress.Answer(); {
	case len(answer) <= maxResponse && !w.progress.AnswerCut:
		return ""
	case !w.progress.AnswerCut &&
		os.WriteFile(w.dir.path(responseFile), []byte(w.redactor.redact(answer)), 0o600) == nil:
		return w.dir.path(responseFile)
	}
	return w.job.LogPath
}

func (w *worker) nextStep() string {
	return map[agent.Status]string{
		agent.SignedOut:     w.cli.SignInHelp,
		agent.Quota:         "wait until the quota resets, or use another cli",
		agent.Timeout:       "continue the conversation, with a longer timeout if need be",
		agent.ResumeFailed:  "repeat what the delegate needs to know, in a new run",
		agent.Denied:        "check what was done, and continue with more permissions if the person agrees",
		agent.InvalidOutput: "continue the conversation, and ask for the structured answer again",
		agent.Failed:        "read log_path, and stderr.log beside it",
		agent.Crashed:       "read log_path, and stderr.log beside it",
	}[w.progress.Status]
}
