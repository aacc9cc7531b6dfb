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
	"drawbridge/internal/text/clip"
)

// checkOutput holds the structured answer to the caller's schema, since a CLI
// can report success without one.
func (t *turn) checkOutput() {
	a := &t.account
	if t.schema == nil {
		a.Structured = nil
		return
	}
	var value any
	if a.Structured = json.RawMessage(t.redactor.redact(string(a.Structured))); json.Unmarshal(a.Structured, &value) != nil || value == nil {
		a.Structured = nil
		a.Fail(agent.InvalidOutput, "the CLI gave no structured output")
	} else if err := t.schema.Validate(value); err != nil {
		a.Structured = nil
		a.Fail(agent.InvalidOutput, "the structured output does not fit json_schema: "+err.Error())
	}
}

// snapshot returns the job as the account now has it, without secrets.
func (t *turn) snapshot() *Job {
	job, a, redact := t.job, &t.account, t.redactor.redact
	job.ConversationID, job.PermissionMode = cmp.Or(a.Conversation, job.ConversationID), cmp.Or(agent.Word(a.PermissionMode), job.PermissionMode)
	job.CLIStatus, job.Usage, job.Seconds = agent.Word(a.CLIStatus), a.Usage, secondsSince(job.StartedAt)
	// The margin keeps a key that the cut would split in one piece until it is found.
	job.Response = clip.Bytes(redact(clip.Bytes(a.Answer(), 2*maxResponse)), maxResponse)
	job.ToolCalls, job.ToolCallCount = append([]agent.ToolCall{}, a.Calls...), a.CallCount
	for i, call := range job.ToolCalls {
		job.ToolCalls[i].Input, job.ToolCalls[i].Output = redact(call.Input), redact(call.Output)
	}
	job.DeniedHints, job.Notes = append([]string{}, a.Denials...), slices.Clone(a.Notes)
	for _, list := range [][]string{job.DeniedHints, job.Notes} {
		for i := range list {
			list[i] = redact(list[i])
		}
	}
	return &job
}

// finish writes the job's last record. A failure is Drawbridge's own.
func (t *turn) finish(failure error) error {
	a := &t.account
	next := ""
	if errors.Is(failure, context.Canceled) {
		a.Fail(agent.Cancelled, cancelled)
	} else if failure != nil {
		// Whatever the CLI said, the caller must hear that there is no plan.
		e := fault.From(failure)
		a.Status, a.Error, next = agent.Failed, e.Message, e.Next
	}
	pointer := t.keepAnswer()
	job := t.snapshot()
	job.Status, job.OK, job.Error = a.Status, a.Status == agent.Success, t.redactor.redact(a.Error)
	job.Structured, job.ResponsePath, job.Next = a.Structured, pointer, cmp.Or(next, t.nextStep())
	if pointer != "" {
		job.Response += "\n[shortened; the whole answer is in " + pointer + "]"
	}

	c := t.conversation
	if a.Status == agent.ResumeFailed && job.ConversationID != t.resume {
		c.Usage, c.Turns = agent.Usage{}, 0 // the view and the label go on with the new one
	}
	c.ID, c.Turns = job.ConversationID, c.Turns+1
	c.Usage.Add(a.Usage)
	if err := c.save(t.caller); err != nil {
		job.Notes = append(job.Notes, err.Error())
	}
	// Whoever sees this job end may at once begin the conversation's next turn.
	t.releaseAllButJob()
	defer os.Remove(t.dir.path(progressFile))
	return writeRecord(t.dir.path(jobFile), job)
}

// keepAnswer returns where the whole answer is, if it is too long for the record.
func (t *turn) keepAnswer() string {
	switch answer := t.account.Answer(); {
	case len(answer) <= maxResponse && !t.account.AnswerCut:
		return ""
	case !t.account.AnswerCut && os.WriteFile(t.dir.path(responseFile), []byte(t.redactor.redact(answer)), 0o600) == nil:
		return t.dir.path(responseFile)
	}
	return t.job.LogPath
}

func (t *turn) nextStep() string {
	return map[agent.Status]string{
		agent.SignedOut:     t.cli.SignInHelp,
		agent.Quota:         "wait until the quota resets, or use another cli",
		agent.Timeout:       "continue the conversation, with a longer timeout if need be",
		agent.ResumeFailed:  "repeat what the delegate needs to know, in a new run",
		agent.Denied:        "check what was done, and continue with more permissions if the person agrees",
		agent.InvalidOutput: "continue the conversation, and ask for the structured answer again",
		agent.Failed:        "read log_path, and stderr.log beside it",
		agent.Crashed:       "read log_path, and stderr.log beside it",
	}[t.account.Status]
}
