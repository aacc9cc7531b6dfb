package gate

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"drawbridge/internal/fault"
	"drawbridge/internal/gate/plan"
	"drawbridge/internal/home"
	"drawbridge/internal/sys/blob"
	"drawbridge/internal/sys/socket"
	"drawbridge/internal/workspace"
)

// A reviewer in another process reads a session's content over a socket in the
// user's private folder. It sends one request line and gets the bytes; it can
// do nothing else there.
const (
	socketRequest = "drawbridge-content-v1 %s %s\n" // plan, hash
	socketTimeout = 10 * time.Second
)

func socketPath(h *home.Home, session string) string {
	return h.Path("run", fmt.Sprintf("%.18s.sock", session))
}

func (s *Session) listen() error {
	path := socketPath(s.Workspace.Home(), s.id)
	if err := home.MakeDir(filepath.Dir(path)); err != nil {
		return err
	}
	listener, err := socket.Listen(path)
	if err != nil {
		return fault.New(fault.Unavailable, "cannot open the socket that reviewers read plans from: %w", err).
			Then("set %s to a short path on a local disk", home.Env)
	}
	_ = os.Chmod(path, 0o600) // the folder is private already
	s.listener = listener
	go func() {
		for {
			conn, err := listener.Accept()
			if errors.Is(err, net.ErrClosed) {
				return
			} else if err != nil {
				time.Sleep(10 * time.Millisecond) // out of descriptors, most likely
				continue
			}
			go s.answer(conn)
		}
	}()
	return nil
}

func (s *Session) stopListening() {
	s.listener.Close()
	_ = os.Remove(socketPath(s.Workspace.Home(), s.id))
	s.listener = nil
}

func (s *Session) answer(conn net.Conn) {
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(socketTimeout))
	var id, hash string
	if _, err := fmt.Fscanf(io.LimitReader(conn, 256), socketRequest, &id, &hash); err == nil {
		_ = blob.Copy(conn, s.content(id), hash) // the reader checks what arrives
	}
}

// remoteContent is what a plan writes and replaces, as its server has it.
func remoteContent(h *home.Home, p *plan.Plan) *blob.Pack {
	content := blob.Set{}
	for _, c := range p.Changes {
		for _, s := range []workspace.State{c.Before, c.After} {
			if s.HasContent() {
				content[s.Hash] = func() (io.ReadCloser, error) { return request(h, p, s.Hash) }
			}
		}
	}
	return &blob.Pack{Set: content, Closer: io.NopCloser(nil)}
}

func request(h *home.Home, p *plan.Plan, hash string) (io.ReadCloser, error) {
	conn, err := socket.Dial(socketPath(h, p.SourceID))
	if err != nil {
		return nil, err
	}
	_ = conn.SetDeadline(time.Now().Add(socketTimeout))
	if _, err := fmt.Fprintf(conn, socketRequest, p.ID, hash); err != nil {
		conn.Close()
		return nil, err
	}
	return conn, nil
}

// listening reports whether a server may still be behind the socket at path.
func listening(path string) bool {
	conn, err := socket.Dial(path)
	if err == nil {
		conn.Close()
	}
	return !missing(err) && !errors.Is(err, syscall.ECONNREFUSED)
}
