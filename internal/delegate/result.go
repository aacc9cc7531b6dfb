package delegate

import (
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"drawbridge/internal/datadiff"
	"drawbridge/internal/delegate/agent"
	"drawbridge/internal/gate"
	"drawbridge/internal/gate/plan"
	"drawbridge/internal/sandbox"
	"drawbridge/internal/text/clip"
	"drawbridge/internal/text/human"
	"drawbridge/internal/turn"
)

// A Job is one prompt, and the turns that it took: its result once it has ended, and until then its progress.
type Job struct {
	// OK is true only for [agent.Success].
	OK     bool         `json:"ok"`
	Status agent.Status `json:"status"`
	Error  string       `json:"error,omitempty"`
	Next   string       `json:"next_action,omitempty"`

	Response string `json:"response"`
	// ResponsePath is where the whole of a shortened response is.
	ResponsePath string          `json:"response_path,omitempty"`
	Structured   json.RawMessage `json:"structured_output,omitempty"`
	Notes        []string        `json:"notes,omitempty"`

	Checks plan.Checks `json:"checks,omitempty"`
	// Turns is more than one if failed checks were sent back.
	Turns int `json:"turns,omitempty"`

	PlanID   string             `json:"operation_id,omitempty"`
	Approval string             `json:"approval,omitempty"` // how the plan gets written
	Summary  string             `json:"summary,omitempty"`
	Changes  []plan.Entry       `json:"changes"`
	Warnings []plan.Note        `json:"warnings,omitempty"`
	LeftOut  []plan.Note        `json:"left_out,omitempty"`
	Base     plan.Base          `json:"base,omitzero"`
	Commits  []plan.CommitEntry `json:"commits,omitempty"`
	Database datadiff.Changes   `json:"database,omitempty"`

	ToolCalls     []agent.ToolCall `json:"tool_calls"`
	ToolCallCount int              `json:"tool_call_count"`
	DeniedHints   []string         `json:"denied_hints"`

	Mode           string `json:"mode,omitempty"`
	PermissionMode string `json:"permission_mode"`
	// SkipPermissions is whether the CLI really ran without its own checks.
	SkipPermissions bool   `json:"skip_permissions"`
	Permissions     string `json:"permissions"`
	sandbox.Report

	ID             string      `json:"job_id"`
	CLI            string      `json:"cli"`
	Group          string      `json:"group_id,omitempty"`
	CLIStatus      string      `json:"cli_status,omitempty"`
	Task           string      `json:"task"` // the start of the prompt
	ConversationID string      `json:"conversation_id"`
	Label          string      `json:"label,omitempty"`
	ViewID         string      `json:"view_id,omitempty"`
	Project        string      `json:"project"` // whose queue has the plan
	Dir            string      `json:"cwd"`
	Usage          agent.Usage `json:"usage"`
	StartedAt      time.Time   `json:"started_at"`
	Seconds        float64     `json:"duration_seconds"`
	LogPath        string      `json:"log_path"`
	// ResultPath is where the whole of a shortened result is.
	ResultPath string `json:"result_path,omitempty"`
}

// take gives the job what came of its turn.
func (j *Job) take(r *turn.Result) {
	j.PlanID = r.Plan.ID
	j.Changes = r.Changes
	j.Checks = r.Plan.Checks
	j.Summary = summarise(r.Changes, r.Plan.LeftOut)
	j.Warnings = r.Plan.Warnings
	j.LeftOut = r.Plan.LeftOut
	j.Base = r.Plan.Base
	j.Commits = r.Plan.Commits.Entries()
	j.Database = r.Plan.Database
	var steps []string
	if r.Plan.ID != "" && len(r.Changes) > 0 {
		steps = append(steps,
			"the edits reach "+j.Project+" only when a person runs `"+r.Plan.ApproveCommand()+"` there")
	}
	if len(j.Database) > 0 {
		j.Summary += "; data changed in " + human.List(j.Database.Resources())
		steps = append(steps,
			"the data stays in a branch until a person runs `drawbridge tenant promote "+clip.ID(j.PlanID)+"`")
	}
	j.Approval = strings.Join(steps, "; ")
}

// maxResponse is how much of an answer a job's record holds.
const maxResponse = 12_000

// Brief returns the job in at most limit bytes of JSON, for a model to read. It
// gives up the detail of tool calls first, and the answer last.
func (j *Job) Brief(g *gate.Gate, limit int) *Job {
	b := *j
	b.ToolCalls = slices.Clone(b.ToolCalls)
	keep := func(n int) {
		b.ToolCalls = b.ToolCalls[max(0, len(b.ToolCalls)-n):]
		b.Changes = first(b.Changes, n)
		b.Warnings = first(b.Warnings, n/2)
		b.LeftOut = first(b.LeftOut, n/2)
		b.Commits = first(b.Commits, n/2)
		b.Network.Contacts = first(b.Network.Contacts, n)
		b.Database = j.Database.Brief(n)
		b.Checks = j.Checks.Brief(n * 200)
	}
	for _, shorten := range []func(){
		func() {
			for i, call := range b.ToolCalls {
				b.ToolCalls[i].Input = clip.Bytes(call.Input, 200)
				b.ToolCalls[i].Output = clip.Bytes(call.Output, 100)
			}
		},
		func() { keep(40) },
		func() { keep(10) },
		func() {
			if b.Structured != nil {
				b.Response = clip.Bytes(b.Response, 500)
			}
		},
		func() {
			if len(b.Structured) > limit/2 {
				b.Structured = nil
				b.Notes = append(slices.Clone(b.Notes),
					"structured_output is too large for a reply; it is in result_path")
			}
		},
		func() {
			keep(2)
			b.Response = clip.Bytes(b.Response, limit/20)
			b.DeniedHints = first(b.DeniedHints, 3)
		},
	} {
		if text, _ := json.Marshal(&b); len(text) <= limit {
			break
		}
		shorten()
		b.ResultPath = jobShelf(g).path(j.ID, jobFile)
		if !j.Status.Ended() {
			b.ResultPath = jobShelf(g).path(j.ID, progressFile)
		}
	}
	return &b
}

func first[T any](list []T, n int) []T { return list[:min(n, len(list))] }

// Activity says in a line what the job is doing.
func (j *Job) Activity() string {
	running := j.Checks.Only(func(c plan.Check) bool { return c.Status == plan.CheckRunning })
	switch {
	case j.Status == agent.Queued:
		return "waiting to start"
	case len(running) > 0:
		return "the check `" + running[0].Name + "` is " + running[0].Outcome()
	case len(j.ToolCalls) == 0:
		return j.CLI + " is working"
	}
	return fmt.Sprintf("%s, call %d: %s", j.CLI, j.ToolCallCount, j.ToolCalls[len(j.ToolCalls)-1].Line())
}

// News says in a line how the job ended.
func (j *Job) News() string {
	text := fmt.Sprintf("%s ended as %s", j.CLI, j.Status)
	if j.Approval != "" {
		text += ", and plan " + clip.ID(j.PlanID) + " waits" + j.Checks.Aside()
	}
	return text + ": " + j.Task
}

// summarise counts changes by kind, and the files that no plan could take.
func summarise(changes []plan.Entry, leftOut []plan.Note) string {
	rest := ""
	noFile := func(n plan.Note) bool { return n.Disposable || path.Base(n.Path) == ".git" }
	if files := slices.DeleteFunc(slices.Clone(leftOut), noFile); len(files) > 0 {
		rest = "; " + human.Count(len(files), "file") + " left out"
	}
	if len(changes) == 0 {
		return "no files changed" + rest
	}
	counts := map[plan.Verb]int{}
	for _, c := range changes {
		counts[c.Verb]++
	}
	var parts []string
	for _, kind := range []plan.Verb{plan.Create, plan.Update, plan.Delete} {
		if counts[kind] > 0 {
			parts = append(parts, fmt.Sprintf("%d %sd", counts[kind], kind))
		}
	}
	return human.Count(len(changes), "file") + ": " + strings.Join(parts, ", ") + rest
}

// An Entry is a job as a list shows it.
type Entry struct {
	ID             string       `json:"job_id"`
	CLI            string       `json:"cli"`
	Status         agent.Status `json:"status"`
	Task           string       `json:"task"`
	Label          string       `json:"label,omitempty"`
	ConversationID string       `json:"conversation_id,omitempty"`
	PlanID         string       `json:"operation_id,omitempty"`
	StartedAt      time.Time    `json:"started_at"`
	Group          string       `json:"group_id,omitempty"`
}

// Entries shortens jobs for a list.
func Entries(jobs []*Job) []Entry {
	entries := make([]Entry, len(jobs))
	for i, j := range jobs {
		entries[i] = Entry{j.ID, j.CLI, j.Status, j.Task, j.Label, j.ConversationID, j.PlanID, j.StartedAt, j.Group}
	}
	return entries
}
