package delegate

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/google/uuid"

	"drawbridge/internal/delegate/agent"
	"drawbridge/internal/fault"
	"drawbridge/internal/gate"
	"drawbridge/internal/gate/plan"
	"drawbridge/internal/home"
	"drawbridge/internal/network"
	"drawbridge/internal/sandbox"
	"drawbridge/internal/sandbox/view"
	"drawbridge/internal/secret"
	"drawbridge/internal/sys/filelock"
	"drawbridge/internal/text/clip"
)

// workerName is the name under which this program is started again.
const workerName = "drawbridge-worker"

// How many jobs a user's machine runs at once by default, and how many more may wait.
const (
	DefaultJobs = 4
	MaxQueued   = 32
)

// WorkIfAsked does the job that this process was started for, if it is a worker,
// and then ends the process. A worker opens its projects with open.
func WorkIfAsked(open func(dir string) (*gate.Gate, error)) {
	if len(os.Args) != 1 || os.Args[0] != workerName {
		return
	}
	if err := (&worker{open: open}).work(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}

func (w *worker) work() error {
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	var o order
	if err := json.NewDecoder(os.Stdin).Decode(&o); err != nil {
		return err
	}
	w.Request = o.Request
	w.isolation = cmp.Or(o.Bounds.Isolation, sandbox.Auto)
	w.checks = o.Bounds.Checks
	var answer receipt
	if err := w.admit(o); err != nil {
		answer.Refusal = fault.From(err)
	} else {
		answer.Job = w.job.ID
	}
	// The job goes on even if whoever asked for it has gone.
	_ = json.NewEncoder(os.Stdout).Encode(answer)
	os.Stdout.Close()
	if answer.Refusal != nil {
		return nil
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go w.watchForCancel(cancel)
	err := w.finish(w.run(ctx))
	w.alive.Close()
	view.Sweep(context.Background(), w.gate)
	Sweep(w.caller)
	return err
}

// admit checks the order against the project, and puts its job on record.
func (w *worker) admit(o order) (err error) {
	if w.caller, err = w.open(o.Project); err != nil {
		return err
	}
	w.conversation = newConversation(&w.Request)
	w.conversation.View = cmp.Or(o.View, w.conversation.View)
	w.conversation.Group = o.Group
	if o.Follow != nil {
		o.Follow.View = o.View
		if w.conversation, err = o.Follow.find(w.caller, &w.Request); err != nil {
			return err
		}
	}
	if err := w.check(); err != nil {
		return err
	}
	config, err := w.caller.Workspace.Home().Config()
	if err != nil {
		return err
	}
	w.slots = cmp.Or(int(config.Delegate.MaxJobs), DefaultJobs)
	if taken, err := w.takeSlot("admitted", w.slots+MaxQueued); err != nil {
		return err
	} else if !taken {
		return fault.New(fault.Unavailable, "%d jobs are running and %d more are waiting", w.slots, MaxQueued).
			Then("wait for some to end, or cancel them")
	}
	lock, err := w.conversation.take(w.caller)
	if err != nil {
		return err
	}
	w.locks = append(w.locks, lock)
	w.conversation.Guard = o.Bounds.Guard.After(network.GuardIf(w.Guard)).After(w.conversation.Guard)
	w.resume = w.conversation.ID
	if o.Follow != nil && w.resume == "" {
		return fault.New(fault.InvalidInput, "that conversation ended before its CLI had begun it").
			Then("start a new run")
	}
	return w.record()
}

// check completes the request from its conversation, and refuses what cannot run.
func (w *worker) check() (err error) {
	if w.cli, err = Named(w.caller.Workspace.Home(), w.conversation.CLI); err != nil {
		return err
	}
	w.conversation.Dir = w.caller.Workspace.Relocated(w.conversation.Dir)
	for i, dir := range w.conversation.AddDirs {
		w.conversation.AddDirs[i] = w.caller.Workspace.Relocated(dir)
	}
	w.inherit(w.conversation.Settings)
	project, err := w.resolveDirs(w.caller)
	if err != nil {
		return err
	}
	if began := w.conversation.Dir; began != "" && began != w.Dir {
		return fault.New(fault.InvalidInput, "that conversation works in %s, and cannot move to %s", began, w.Dir).
			Then("leave cwd out, or start a new run")
	}
	if w.schema, err = w.compileSchema(); err != nil {
		return err
	}
	if err := w.checkOptions(w.cli); err != nil {
		return err
	}
	rehearsal := w.describe(sandbox.Report{Enforced: true}, w.Dir, func(path string) string { return path })
	if _, err := w.cli.Invoke(rehearsal); err != nil {
		return err
	}
	if w.program, err = w.cli.Program(); err != nil {
		return orAnother(err)
	}
	if w.gate, err = w.open(project); err != nil {
		return err
	}
	return cmp.Or(w.gate.CheckPurpose(context.Background(), w.Purpose), w.checkChecks())
}

// checkChecks refuses checks, or fixes, that could have no effect.
func (w *worker) checkChecks() error {
	opts := w.options()
	if err := opts.CheckForm(); err != nil || w.Fix == 0 {
		return err
	}
	checks, err := opts.Checks.ChecksFor(w.gate, nil)
	if err == nil && (len(checks) == 0 || opts.ReadOnly || opts.Isolation == sandbox.Off) {
		return fault.New(fault.InvalidInput, "fix sends failed checks back, and this run would have no checks").
			Then("leave it out, or have the person add [checks] to drawbridge.toml or pass --check")
	}
	return err
}

// taskOf returns the start of a prompt, on one line.
func taskOf(prompt string) string {
	return clip.Bytes(strings.Join(strings.Fields(secret.Redact(clip.Bytes(prompt, 4096))), " "), 200)
}

func (w *worker) record() (err error) {
	id := uuid.NewString()
	w.dir = shelf(jobShelf(w.caller).path(id))
	if err := home.MakeDir(w.dir.path()); err != nil {
		return err
	}
	if w.alive, err = filelock.Take(context.Background(), w.dir.path(lockFile), time.Minute); err != nil {
		return err
	}
	if w.Label != "" {
		w.conversation.Label = w.Label
	}
	w.conversation.LastJob = id
	w.conversation.Settings = w.Settings
	if len(w.checks.Commands) > 0 {
		w.conversation.Checks = w.checks.Commands
	}
	w.progress.Before = w.conversation.Usage
	w.redactor = newRedactor(profileOf(w.cli))
	w.job = Job{
		ID: id, Status: agent.Queued, CLI: w.cli.Name, Task: taskOf(w.Prompt), Label: w.conversation.Label,
		ConversationID: w.resume, Group: w.conversation.Group,
		Project: w.gate.Workspace.Dir(), Dir: w.Dir, Mode: w.Mode, StartedAt: time.Now().UTC(),
		LogPath: w.dir.path(transcriptFile), Changes: []plan.Entry{},
	}
	return errors.Join(w.conversation.save(w.caller), writeRecord(w.dir.path(jobFile), w.snapshot()))
}

// takeSlot locks one of n files that all of the user's workers share.
func (w *worker) takeSlot(kind string, n int) (bool, error) {
	dir := shelf(w.caller.Workspace.Home().Path("slots"))
	if err := home.MakeDir(dir.path()); err != nil {
		return false, err
	}
	for i := range n {
		lock, err := filelock.Take(context.Background(), dir.path(kind+strconv.Itoa(i)), 0)
		if !errors.Is(err, filelock.ErrBusy) {
			w.locks = append(w.locks, lock)
			return err == nil, err
		}
	}
	return false, nil
}

const pollInterval = 50 * time.Millisecond

func (w *worker) awaitSlot(ctx context.Context) error {
	for {
		if taken, err := w.takeSlot("running", w.slots); taken || err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pollInterval):
		}
	}
}

func (w *worker) watchForCancel(cancel func()) {
	for range time.Tick(pollInterval) {
		if _, err := os.Stat(w.dir.path(cancelFile)); err == nil {
			cancel()
			return
		}
	}
}

func (w *worker) releaseAllButJob() {
	for _, lock := range w.locks {
		lock.Close()
	}
}
