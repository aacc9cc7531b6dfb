package mcpserver

import (
	"os"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"drawbridge/internal/delegate"
	"drawbridge/internal/fault"
	"drawbridge/internal/gate"
)

// This file has what the tools that run another agent share.

// maxBrief keeps a job's reply under what every client shows whole.
const maxBrief = 28_000

// refusedRun is a call that started no job.
type refusedRun struct {
	OK     bool       `json:"ok"`
	Status string     `json:"status"`
	Code   fault.Code `json:"code"`
	Error  string     `json:"error"`
	Next   string     `json:"next_action,omitempty"`
}

// flatShape sends a result as it is. A job that ended badly is an error, and
// one that is still going is not.
func flatShape(*call) func(any, *fault.Error) reply {
	return func(data any, failure *fault.Error) reply {
		if failure != nil {
			return reply{body: refusedRun{Status: "refused", Code: failure.Code, Error: failure.Message, Next: failure.Next}, failed: true}
		}
		if race, isRace := data.(delegate.Runs); isRace {
			return reply{body: data, failed: delegate.Ended(race.Jobs) && !delegate.AnyOK(race.Jobs)}
		}
		job, isJob := data.(*delegate.Job)
		return reply{body: data, failed: isJob && job.Status.Ended() && !job.OK}
	}
}

// The schemas' members. A continued turn inherits the settings, and takes them too.
const (
	promptProperties = `"prompt": {"type": "string"}, "label": {"type": "string"},
		"mode": {"type": "string", "enum": ["plan", "accept-edits"], "description": "plan is read-only."},
		"timeout_seconds": {"type": "integer", "description": "Default 900."},
		"json_schema": {"type": "string", "description": "JSON Schema of the answer."}`
	settingProperties = `"cwd": {"type": "string"}, "model": {"type": "string"}, "effort": {"type": "string"}, "agent": {"type": "string"},
		"skip_permissions": {"type": "boolean", "description": "Default true."}, "sandbox": {"type": "boolean"},
		"guard": {"type": "boolean", "description": "Only allowed hosts."},
		"add_dirs": {"type": "array", "items": {"type": "string"}}`
	runProperties    = promptProperties + ", " + settingProperties
	followProperties = runProperties +
		`, "conversation_id": {"type": "string"}, "session": {"type": "string"}, "continue_last": {"type": "boolean"}`
	waitProperty = `"wait_seconds": {"type": "integer", "description": "0 to 50; default 50."}`
)

// runScope holds the arguments that every tool which runs an agent takes.
type runScope struct{ scope }

// fallback lets a chat host, which starts its servers just anywhere, name its workspace.
func (runScope) fallback() string { return os.Getenv(delegate.DefaultDirEnv) }

func (c *call) bounds() delegate.Bounds {
	return delegate.Bounds{Isolation: c.Isolation, Guard: c.Guard}
}

func (c *call) startJob(s *gate.Session, r delegate.Request, follow *delegate.Follow) (id string, err error) {
	return delegate.Start(s.Gate, c.bounds(), r, follow)
}

// heartbeat is how often a client hears of a job that has no news. Some clients
// restart their clock on progress.
const heartbeat = 5 * time.Second

// awaitJob returns a job when it ends or stop is closed, and reports its progress.
func (c *call) awaitJob(s *gate.Session, id string, stop <-chan struct{}) (any, error) {
	var last string
	var told time.Time
	var count float64
	token := c.req.Params.GetProgressToken()
	job, err := delegate.Wait(c.ctx, s.Gate, id, stop, func(job *delegate.Job) {
		if news := job.Activity(); token != nil && !job.Status.Ended() &&
			(news != last || time.Since(told) > heartbeat) {
			last, told, count = news, time.Now(), count+1
			_ = c.req.Session.NotifyProgress(c.ctx, &mcp.ProgressNotificationParams{ProgressToken: token, Progress: count, Message: news}) // the result follows anyway
		}
	})
	if err != nil {
		return nil, err
	}
	return job.Brief(s.Gate, maxBrief), nil
}

// briefRuns shares the room of one reply among a race's jobs.
func briefRuns(s *gate.Session, race *delegate.Race, jobs []*delegate.Job) delegate.Runs {
	runs := delegate.Runs{Group: race.ID}
	for _, job := range jobs {
		runs.Jobs = append(runs.Jobs, job.Brief(s.Gate, maxBrief/len(jobs)))
	}
	return runs
}

// runBriefly starts a job, and waits for as long as the call allows.
func (c *call) runBriefly(s *gate.Session, r delegate.Request, follow *delegate.Follow, seconds *int) (any, error) {
	patience, stop, err := c.patience("wait_seconds", seconds)
	if err != nil {
		return nil, err
	}
	defer stop()
	if follow == nil && delegate.IsRace(r.CLI) {
		race, err := delegate.StartRace(s.Gate, c.bounds(), r)
		if err != nil {
			return nil, err
		}
		jobs, err := race.Wait(c.ctx, s.Gate, patience, nil)
		return briefRuns(s, race, jobs), err
	}
	id, err := c.startJob(s, r, follow)
	if err != nil {
		return nil, err
	}
	return c.awaitJob(s, id, patience)
}
