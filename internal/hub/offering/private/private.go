// Package private runs a server, such as PostgreSQL, for one person's hub. The server
// is started when it is first dialled, and ends with the process that started it.
package private

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"sync"
	"time"

	"drawbridge/internal/fault"
	"drawbridge/internal/hub/offering"
	"drawbridge/internal/sys/atomicfile"
	"drawbridge/internal/sys/filelock"
	"drawbridge/internal/text/clip"
)

// What a server's folder holds, besides its data.
const (
	recordFile = "server.json"
	lockFile   = "server.lock"
	logFile    = "server.log"

	recordVersion = 1
	startWait     = time.Minute
	portWait      = 5 * time.Second // for the server of a hub that was killed to end
	pollEvery     = 10 * time.Millisecond
)

// A Program is one kind of server.
type Program interface {
	// Command readies the server's files, and returns its command line. It must end cleanly on SIGINT.
	Command(ctx context.Context, port int) ([]string, error)
	// Ready says why the server does not answer yet.
	Ready(context.Context) error
}

// A record keeps the port, since projects hold connection strings.
type record struct {
	Version int `json:"version"`
	Port    int `json:"port"`
}

// A Server is safe for concurrent use. The nil Server stands for one that somebody else runs.
type Server struct {
	record
	dir     string
	program Program

	mu     sync.Mutex
	run    *run
	closed bool
}

// A run is one life of the server's process.
type run struct {
	leash io.Closer
	ended chan struct{}
}

// Exists reports whether a server has ever been started in dir.
func Exists(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, recordFile))
	return err == nil
}

// New starts and writes nothing.
func New(dir string, program Program) (*Server, error) {
	s := &Server{dir: dir, program: program}
	path := filepath.Join(dir, recordFile)
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		s.Version = recordVersion
		return s, s.choosePort()
	}
	if err == nil {
		err = json.Unmarshal(text, &s.record)
	}
	if s.Version > recordVersion {
		return nil, fault.Newer(path, s.Version, recordVersion)
	}
	return s, err
}

// choosePort stays below the ports that a system hands out, of which any could be in use at a later start.
func (s *Server) choosePort() (err error) {
	for range 100 {
		s.Port = 12000 + rand.IntN(8000)
		if err = s.probe(); err == nil {
			break
		}
	}
	return err
}

// probe says why the port is not free.
func (s *Server) probe() error {
	listener, err := net.Listen("tcp", s.Address())
	if err != nil {
		return err
	}
	return listener.Close()
}

// Address is where the server listens once it runs.
func (s *Server) Address() string { return "127.0.0.1:" + strconv.Itoa(s.Port) }

// Unneeded reports whether no tenant has asked for the server yet.
func (s *Server) Unneeded() bool { return s != nil && !Exists(s.dir) }

// Dial connects to the server, and first starts it if it does not run.
func (s *Server) Dial(ctx context.Context, network, address string) (net.Conn, error) {
	if err := s.wake(); err != nil {
		return nil, err
	}
	return new(net.Dialer).DialContext(ctx, network, address)
}

func (r *run) isOver() bool {
	select {
	case <-r.ended:
		return true
	default:
		return false
	}
}

func (r *run) stop() {
	r.leash.Close()
	<-r.ended
}

// wake takes no context, since a caller who leaves must not spoil the start for the next.
func (s *Server) wake() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return net.ErrClosed
	} else if s.run != nil && !s.run.isOver() {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), startWait)
	defer cancel()
	if err := os.MkdirAll(s.dir, 0o700); err != nil {
		return err
	}
	lock, err := filelock.Take(ctx, filepath.Join(s.dir, lockFile), 0)
	if errors.Is(err, filelock.ErrBusy) {
		return nil // a hub runs it while this process backs up, or the other way round
	} else if err != nil {
		return err
	}
	if s.run, err = s.start(ctx, lock); err != nil {
		lock.Close()
		return err
	}
	return s.awaitReady(ctx)
}

// leashed runs a command until the shell's input ends, as it does when the hub is killed too.
const leashed = `exec 3<&0; "$@" & server=$!; (read -r _ <&3; kill -INT $server) & watcher=$!
wait $server; kill $watcher 2>/dev/null`

// start hands the lock to the run.
func (s *Server) start(ctx context.Context, lock *filelock.Lock) (*run, error) {
	if err := s.awaitPort(); err != nil {
		return nil, err
	}
	argv, err := s.program.Command(ctx, s.Port)
	if err != nil {
		return nil, err
	}
	text, _ := json.Marshal(s.record) // two numbers
	if err := atomicfile.Write(filepath.Join(s.dir, recordFile), text, 0o600); err != nil {
		return nil, err
	}
	log, err := os.OpenFile(filepath.Join(s.dir, logFile), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	cmd := Command(context.WithoutCancel(ctx), "/bin/sh",
		append([]string{"-c", leashed, "drawbridge-server"}, argv...)...)
	cmd.Dir = s.dir
	cmd.Stdout = log
	cmd.Stderr = log
	r := &run{ended: make(chan struct{})}
	if r.leash, err = cmd.StdinPipe(); err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	go func() {
		_ = cmd.Wait() // its log says why
		lock.Close()
		close(r.ended)
	}()
	return r, nil
}

func (s *Server) awaitPort() error {
	for began := time.Now(); time.Since(began) < portWait; time.Sleep(pollEvery) {
		if s.probe() == nil {
			return nil
		}
	}
	return fault.New(fault.Unavailable, "another program has port %d, at which projects find the server in %s",
		s.Port, s.dir).
		Then("end that program")
}

func (s *Server) awaitReady(ctx context.Context) error {
	for s.program.Ready(ctx) != nil {
		if s.run.isOver() || ctx.Err() != nil {
			s.run.stop()
			said, _ := os.ReadFile(filepath.Join(s.dir, logFile)) // without it, the error says less
			return fault.New(fault.Unavailable, "the server in %s did not start: %s",
				s.dir, clip.End(string(said), 500))
		}
		time.Sleep(pollEvery)
	}
	return nil
}

// Close stops the server, if this process started it.
func (s *Server) Close() error {
	if s == nil {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
	if s.run != nil {
		s.run.stop()
	}
	return nil
}

// Command prepares one of a server's programs, which gets neither the hub's settings nor its Ctrl-C.
func Command(ctx context.Context, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Env = offering.Environ()
	cmd.SysProcAttr = attributes()
	return cmd
}
