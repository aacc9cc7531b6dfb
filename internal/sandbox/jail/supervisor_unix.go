//go:build unix

package jail

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/term"
)

// A supervisor's name tells its descendants whether they are in a sandbox, or only watched over.
const supervisorName, sandboxName = "drawbridge-supervisor", "drawbridge-sandbox"

// Taking over in init lets any program that links this package be its own
// supervisor, an editor host or a test as much as the drawbridge command.
func init() {
	if len(os.Args) != 1 || os.Args[0] != supervisorName && os.Args[0] != sandboxName {
		return
	}
	// The main thread, which init occupies, stays outside the confinement; that
	// is what puts the supervisor out of the command's reach.
	s := &supervisor{tasks: make(chan func()), jobs: map[int]*job{}}
	ended := make(chan struct{})
	go func() {
		runtime.LockOSThread()
		s.supervise()
		close(ended)
	}()
	<-ended
	s.Spec.removeTraces()
	os.Exit(s.first.status)
}

// A supervisor starts commands and reaps them. It does so on a thread of its own,
// since the restrictions that it takes on, and that they inherit, belong to a thread.
type supervisor struct {
	setup
	tasks chan func() // for that thread, which alone uses the rest
	first job
	jobs  map[int]*job // by process id
}

// A job is one command.
type job struct {
	link
	Command
	files []uintptr
	attrs syscall.SysProcAttr
	// started, if it is set, is called once the command has its files.
	started func()

	pid    int
	ended  bool
	status int
}

func (s *supervisor) supervise() {
	for _, fd := range []int{ordersFD, answersFD, doorFD, socketsFD} {
		syscall.CloseOnExec(fd)
	}
	// Caught and not ignored, which the command would inherit.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT,
		syscall.SIGPIPE)
	children := make(chan os.Signal, 1)
	signal.Notify(children, syscall.SIGCHLD)
	s.first = job{
		link:  newLink(os.NewFile(ordersFD, "orders"), os.NewFile(answersFD, "answers")),
		files: []uintptr{0, 1, 2}, attrs: syscall.SysProcAttr{Setpgid: true}, status: 1,
	}
	if s.first.receive.Decode(&s.setup) != nil {
		return
	}
	granted, err := confine(s.setup)
	if !s.first.answer(event{Granted: granted}, err) {
		return
	}
	if s.Console != "" {
		s.first.attrs.Foreground = true
		s.first.attrs.Ctty = slices.IndexFunc([]int{0, 1, 2}, term.IsTerminal)
	}
	go s.attend(&s.first)
	if s.Spec.Door.Path != "" {
		go s.keepDoor()
	}
	if s.Spec.hasOwnNetwork() {
		go serveSockets()
	}
	for !s.first.ended {
		select {
		case task := <-s.tasks:
			task()
		case <-children:
			s.reap()
		}
	}
	for _, j := range s.jobs {
		j.kill(syscall.SIGKILL)
	}
	killDescendants()
	finishRenames()
	s.first.answer(event{Ended: true, Status: s.first.status}, nil)
}

// attend carries out a job's orders until there are no more.
func (s *supervisor) attend(j *job) {
	var c Command
	if j.receive.Decode(&c) == nil {
		s.tasks <- func() { s.start(j, c) }
	}
	for {
		var sig syscall.Signal
		if j.receive.Decode(&sig) != nil {
			break
		}
		s.tasks <- func() { j.kill(sig) }
	}
	s.tasks <- func() {
		j.kill(syscall.SIGKILL)
		j.ended = j.ended || j.pid == 0
	}
}

func (s *supervisor) start(j *job, c Command) {
	c.Env = SetEnv(s.first.Env, c.Env...)
	j.Command = c
	err := j.launch(s.Spec)
	if j.started != nil {
		j.started()
	}
	j.answer(event{}, err)
	j.ended = err != nil
	if err == nil {
		s.jobs[j.pid] = j
	}
}

func (j *job) launch(spec Spec) error {
	if err := os.Chdir(j.Dir); err != nil {
		return fmt.Errorf("cannot enter %s: %w", j.Dir, errors.Unwrap(err))
	}
	for _, entry := range j.Env {
		if path, ok := strings.CutPrefix(entry, "PATH="); ok {
			_ = os.Setenv("PATH", path) // the lookup reports what comes of it
		}
	}
	program, err := exec.LookPath(j.Argv[0])
	if err != nil && !errors.Is(err, exec.ErrDot) {
		return fmt.Errorf("cannot run %s: %w", j.Argv[0], errors.Unwrap(err))
	}
	argv := j.Argv
	if spec.Seatbelt != "" {
		argv = spec.seatbeltCommand(program, argv[1:])
		program = spec.Seatbelt
	}
	j.pid, err = syscall.ForkExec(program, argv, &syscall.ProcAttr{Env: j.Env, Files: j.files, Sys: &j.attrs})
	if err != nil {
		return fmt.Errorf("cannot run %s: %w", j.Argv[0], err)
	}
	limitProcesses(j.pid, spec.MaxProcesses)
	return nil
}

// kill signals a job's process group, which the command itself may have left.
func (j *job) kill(sig syscall.Signal) {
	if j.pid == 0 || j.ended {
		return
	}
	if syscall.Kill(-j.pid, sig) != nil || sig == syscall.SIGKILL {
		_ = syscall.Kill(j.pid, sig)
	}
}

// reap collects orphans, and tells of each job that has stopped or ended.
func (s *supervisor) reap() {
	for {
		var status syscall.WaitStatus
		pid, _ := syscall.Wait4(-1, &status, syscall.WNOHANG|syscall.WUNTRACED, nil)
		j := s.jobs[pid]
		switch {
		case pid <= 0:
			return
		case j == nil:
		case status.Stopped():
			j.answer(event{Stopped: true}, nil)
		default:
			_ = syscall.Kill(-pid, syscall.SIGKILL)
			delete(s.jobs, pid)
			j.ended = true
			j.status = statusOf(status)
			if j != &s.first { // whose end is told once all else has ended too
				j.answer(event{Ended: true, Status: j.status}, nil)
			}
		}
	}
}
