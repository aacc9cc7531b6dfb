package redis

import (
	"context"
	"errors"
	"net"
	"strings"
	"time"

	redigo "github.com/gomodule/redigo/redis"

	"drawbridge/internal/fault"
	"drawbridge/internal/hub/offering"
)

const (
	timeout = 10 * time.Second
	maxIdle = 16
)

func newPool(adminURL string, options ...redigo.DialOption) *redigo.Pool {
	options = append(options, redigo.DialReadTimeout(timeout), redigo.DialWriteTimeout(timeout))
	return &redigo.Pool{
		MaxIdle: maxIdle, MaxActive: 64, Wait: true, IdleTimeout: time.Minute,
		DialContext: func(ctx context.Context) (redigo.Conn, error) {
			conn, err := redigo.DialURLContext(ctx, adminURL, options...)
			if err != nil {
				return nil, fault.New(fault.Unavailable, "cannot connect to Redis: %w", err).
					Then("check that it runs, and its admin URL")
			}
			return conn, nil
		},
	}
}

// A dialer makes the connections to a server.
type dialer = func(ctx context.Context, network, address string) (net.Conn, error)

func adminPool(adminURL string, dial dialer) *redigo.Pool {
	pool := newPool(adminURL, redigo.DialContextFunc(dial))
	pool.TestOnBorrowContext = func(ctx context.Context, conn redigo.Conn, _ time.Time) error {
		_, err := redigo.DoContext(conn, ctx, "PING")
		return err
	}
	return pool
}

func tenantPool(adminURL string, dial dialer) *redigo.Pool {
	return newPool(adminURL, redigo.DialContextFunc(func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := dial(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return &boundedConn{Conn: conn}, nil
	}))
}

var errReplyTooLarge = errors.New("the reply is too large")

// A boundedConn gives up on a reply before it fills the hub's memory.
type boundedConn struct {
	net.Conn
	read int // since the last command
}

func (c *boundedConn) Write(p []byte) (int, error) {
	c.read = 0
	return c.Conn.Write(p)
}

func (c *boundedConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	c.read += n
	if c.read > maxReply {
		return 0, errReplyTooLarge
	}
	return n, err
}

// do runs a command as the admin.
func (s *Server) do(ctx context.Context, command string, args ...any) (any, error) {
	conn, err := s.admin.GetContext(ctx)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	return redigo.DoContext(conn, ctx, command, args...)
}

// signIn returns a connection that acts as the tenant. Signing in is a round trip
// of its own: it finds a dead connection while trying again is still harmless.
func (s *Server) signIn(ctx context.Context, res offering.Resource) (redigo.Conn, error) {
	for attempt := 0; ; attempt++ {
		conn, err := s.tenants.GetContext(ctx)
		if err != nil {
			return nil, err
		}
		if _, err = redigo.DoContext(conn, ctx, "AUTH", user(res), res.Secret); err == nil {
			return conn, nil
		}
		_ = conn.Close()
		switch code := replyCode(err); {
		case attempt > maxIdle+1 || ctx.Err() != nil:
			return nil, err
		case code == "WRONGPASS":
			if err := s.restoreUser(ctx, res); err != nil {
				return nil, err
			}
		case code != "":
			return nil, err
		}
	}
}

// replyCode is the first word of an error that the server sent, or "".
func replyCode(err error) string {
	reply, _ := errors.AsType[redigo.Error](err)
	code, _, _ := strings.Cut(string(reply), " ")
	return code
}

// sum adds up what a command answers for each key, in one round trip. A key that
// is missing, or of another type, counts as nothing.
func sum(ctx context.Context, conn redigo.Conn, keys []any, command string, before ...any) (int64, error) {
	for _, key := range keys {
		if err := conn.Send(command, redigo.Args(before).Add(key)...); err != nil {
			return 0, err
		}
	}
	replies, err := redigo.Values(redigo.DoContext(conn, ctx, ""))
	var total int64
	for _, reply := range replies {
		switch reply := reply.(type) {
		case int64:
			total += reply
		case redigo.Error:
			if replyCode(reply) != "WRONGTYPE" {
				return 0, reply
			}
		}
	}
	return total, err
}
