// Package pgtest starts a throwaway PostgreSQL server, on loopback and with
// password authentication, for tests and benchmarks.
package pgtest

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"drawbridge/internal/testkit"
)

// ErrMissing means that this machine has no PostgreSQL server.
var ErrMissing = errors.New("PostgreSQL's initdb is neither on PATH nor in /usr/lib/postgresql; install the postgresql package")

// A Server is a running PostgreSQL.
type Server struct {
	URL string // of the superuser, in the database postgres

	dir    string
	cmd    *exec.Cmd
	exited chan struct{}
}

// Start returns the superuser's URL of a server that stops when t ends.
func Start(t testing.TB) string {
	t.Helper()
	server, err := Launch(t.Context())
	if errors.Is(err, ErrMissing) {
		testkit.Missing(t, err.Error())
	}
	testkit.Must(t, err)
	t.Cleanup(server.Stop)
	return server.URL
}

// Launch starts a server, which the caller must stop.
func Launch(ctx context.Context) (*Server, error) {
	bin, err := programs()
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "drawbridge-pg-")
	if err != nil {
		return nil, err
	}
	s := &Server{dir: dir}
	if err := s.start(ctx, bin); err != nil {
		s.Stop()
		return nil, err
	}
	return s, nil
}

// Stop ends the server and deletes its data.
func (s *Server) Stop() {
	if s.exited != nil {
		_ = s.cmd.Process.Signal(quit)
		<-s.exited
	}
	_ = os.RemoveAll(s.dir)
}

func programs() (string, error) {
	if path, err := exec.LookPath("initdb"); err == nil {
		path, err = filepath.EvalSymlinks(path)
		return filepath.Dir(path), err
	}
	found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb")
	if len(found) == 0 {
		return "", ErrMissing
	}
	return filepath.Dir(found[len(found)-1]), nil
}

func (s *Server) start(ctx context.Context, bin string) error {
	password, data, passwordFile := rand.Text(), filepath.Join(s.dir, "data"), filepath.Join(s.dir, "password")
	if err := os.WriteFile(passwordFile, []byte(password), 0o600); err != nil {
		return err
	}
	attributes, err := unprivileged(s.dir, passwordFile)
	if err != nil {
		return err
	}
	initdb := exec.CommandContext(ctx, filepath.Join(bin, "initdb"), "--pgdata", data, "--username=postgres",
		"--pwfile", passwordFile, "--auth=scram-sha-256", "--encoding=UTF8", "--locale=C", "--no-sync")
	initdb.Dir = s.dir
	initdb.SysProcAttr = attributes
	if out, err := initdb.CombinedOutput(); err != nil {
		return fmt.Errorf("initdb: %w\n%s", err, out)
	}

	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	address := listener.Addr().String()
	_ = listener.Close()
	_, port, _ := net.SplitHostPort(address)
	s.URL = "postgres://postgres:" + password + "@" + address + "/postgres?sslmode=disable"

	var log strings.Builder
	s.cmd = exec.CommandContext(context.WithoutCancel(ctx), filepath.Join(bin, "postgres"), "-D", data, "-p", port,
		"-c", "listen_addresses=127.0.0.1", "-c", "unix_socket_directories=", "-c", "fsync=off",
		"-c", "shared_buffers=32MB", "-c", "log_min_messages=fatal")
	s.cmd.Dir = s.dir
	s.cmd.SysProcAttr = attributes
	s.cmd.Stderr = &log
	if err := s.cmd.Start(); err != nil {
		return err
	}
	s.exited = make(chan struct{})
	go func() {
		_ = s.cmd.Wait()
		close(s.exited)
	}()

	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	for {
		conn, err := pgconn.Connect(ctx, s.URL)
		if err == nil {
			return conn.Close(ctx)
		}
		select {
		case <-s.exited:
			return fmt.Errorf("postgres exited:\n%s", &log)
		case <-ctx.Done():
			return fmt.Errorf("postgres does not answer: %w", err)
		case <-time.After(20 * time.Millisecond):
		}
	}
}
