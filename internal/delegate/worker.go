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

	"drawbridge/internal/checks"
	"drawbridge/internal/delegate/agent"
	"drawbridge/internal/fault"
	"drawbridge/internal/home"
	"drawbridge/internal/sandbox"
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

// Taking over in init lets any program that links this package be its own worker.
func init() {
	if len(os.Args) != 1 || os.Args[0] != workerName {
		return
	}
	if err := work(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}

func work() error {
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	var o order
	if err := json.NewDecoder(os.Stdin).Decode(&o); err != nil {
		return err
	}
	t := &turn{Request: o.Request, isolation: o.Isolation}
	var answer receipt
	if err := t.admit(o); err != nil {
		answer.Refusal = fault.From(err)
	} else {
		answer.Job = t.job.ID
	}
	// The job goes on even if whoever asked for it has gone.
	_ = json.NewEncoder(os.Stdout).Encode(answer)
	os.Stdout.Close()
	if answer.Refusal != nil {
		return nil
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go t.watchForCancel(cancel)
	err := t.finish(t.run(ctx))
	t.alive.Close()
	sandbox.Sweep(context.Background(), t.gate)
	Sweep(t.caller)
	return err
}

// admit checks the order against the project, and puts its job on record.
func (t *turn) admit(o order) (err error) {
	if t.caller, err = checks.Open(o.Project); err != nil {
		return err
	}
	if t.conversation = newConversation(&t.Request); o.Follow != nil {
		if t.conversation, err = o.Follow.find(t.caller, &t.Request); err != nil {
			return err
		}
	}
	if err := t.check(); err != nil {
		return err
	}
	config, err := t.caller.Home().Config()
	if err != nil {
		return err
	}
	t.slots = cmp.Or(int(config.Delegate.MaxJobs), DefaultJobs)
	if taken, err := t.takeSlot("admitted", t.slots+MaxQueued); err != nil {
		return err
	} else if !taken {
		return fault.New(fault.Unavailable, "%d jobs are running and %d more are waiting", t.slots, MaxQueued).Then("wait for some to end, or cancel them")
	}
	lock, err := t.conversation.take(t.caller)
	if err != nil {
		return err
	}
	t.locks = append(t.locks, lock)
	if t.resume = t.conversation.ID; o.Follow != nil && t.resume == "" {
		return fault.New(fault.InvalidInput, "that conversation ended before its CLI had begun it").Then("start a new run")
	}
	return t.record()
}

// check completes the request from its conversation, and refuses what cannot run.
func (t *turn) check() (err error) {
	if t.cli, err = Named(t.conversation.CLI); err != nil {
		return err
	}
	t.inherit(t.conversation.Settings)
	project, err := t.resolveDirs(t.caller)
	if err != nil {
		return err
	}
	if began := t.conversation.Dir; began != "" && began != t.Dir {
		return fault.New(fault.InvalidInput, "that conversation works in %s, and cannot move to %s", began, t.Dir).Then("leave cwd out, or start a new run")
	}
	if t.schema, err = t.compileSchema(); err != nil {
		return err
	}
	if err := t.checkOptions(t.cli); err != nil {
		return err
	}
	if _, err := t.cli.Invoke(t.describe(sandbox.Report{Enforced: true}, t.Dir, func(path string) string { return path })); err != nil {
		return err
	}
	if t.program, err = t.cli.Program(); err != nil {
		return orAnother(err)
	}
	if t.gate, err = checks.Open(project); err != nil {
		return err
	}
	return t.gate.CheckPurpose(context.Background(), t.Purpose)
}

func (t *turn) record() (err error) {
	id := uuid.NewString()
	t.dir = shelf(jobShelf(t.caller).path(id))
	if err := home.MakeDir(t.dir.path()); err != nil {
		return err
	}
	if t.alive, err = filelock.Take(context.Background(), t.dir.path(lockFile), time.Minute); err != nil {
		return err
	}
	if t.Label != "" {
		t.conversation.Label = t.Label
	}
	t.conversation.LastJob, t.conversation.Settings = id, t.Settings
	t.account.Before, t.redactor = t.conversation.Usage, newRedactor(profileOf(t.cli))
	task := strings.Join(strings.Fields(secret.Redact(clip.Bytes(t.Prompt, 4096))), " ")
	t.job = Job{
		ID: id, Status: agent.Queued, CLI: t.cli.Name, Task: clip.Bytes(task, 200), Label: t.conversation.Label, ConversationID: t.resume,
		Project: t.gate.Dir(), Dir: t.Dir, Mode: t.Mode, StartedAt: time.Now().UTC(), LogPath: t.dir.path(transcriptFile), Changes: []sandbox.Change{},
	}
	return errors.Join(t.conversation.save(t.caller), writeRecord(t.dir.path(jobFile), t.snapshot()))
}

// takeSlot locks one of n files that all of the user's workers share.
func (t *turn) takeSlot(kind string, n int) (bool, error) {
	dir := shelf(t.caller.Home().Path("slots"))
	if err := home.MakeDir(dir.path()); err != nil {
		return false, err
	}
	for i := range n {
		if lock, err := filelock.Take(context.Background(), dir.path(kind+strconv.Itoa(i)), 0); !errors.Is(err, filelock.ErrBusy) {
			t.locks = append(t.locks, lock)
			return err == nil, err
		}
	}
	return false, nil
}

const pollInterval = 50 * time.Millisecond

func (t *turn) awaitSlot(ctx context.Context) error {
	for {
		if taken, err := t.takeSlot("running", t.slots); taken || err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pollInterval):
		}
	}
}

func (t *turn) watchForCancel(cancel func()) {
	for range time.Tick(pollInterval) {
		if _, err := os.Stat(t.dir.path(cancelFile)); err == nil {
			cancel()
			return
		}
	}
}

func (t *turn) releaseAllButJob() {
	for _, lock := range t.locks {
		lock.Close()
	}
}
