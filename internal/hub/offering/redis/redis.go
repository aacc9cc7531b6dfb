// Package redis is the redis offering: a share of one Redis or Valkey server.
//
// The hub puts a tenant's prefix before every key, and runs the command as an ACL
// user that may touch no other key, so isolation rests on neither alone.
package redis

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strconv"
	"strings"

	redigo "github.com/gomodule/redigo/redis"

	"drawbridge/internal/fault"
	"drawbridge/internal/hub/offering"
	"drawbridge/internal/hub/offering/private"
)

// Server is an [offering.Offering].
type Server struct {
	admin *redigo.Pool
	// tenants are connections that sign in anew for each request.
	tenants *redigo.Pool
	own     *private.Server // nil for the operator's server
}

// New uses the server at adminURL. It does not connect until it is used.
func New(adminURL string) (*Server, error) {
	u, err := url.Parse(adminURL)
	if err == nil && len(u.Path) > 1 {
		_, err = strconv.ParseUint(u.Path[1:], 10, 16)
	}
	// The URL holds a password, so the error does not quote it.
	if err != nil || (u.Scheme != "redis" && u.Scheme != "rediss") || u.Hostname() == "" {
		return nil, fault.New(fault.InvalidInput, "the Redis admin URL is not valid").
			Then("give one like redis://USER:PASSWORD@HOST:6379/0, or rediss:// for TLS")
	}
	dial := (&net.Dialer{Timeout: timeout}).DialContext
	return &Server{admin: adminPool(adminURL, dial), tenants: tenantPool(adminURL, dial)}, nil
}

func user(res offering.Resource) string   { return "drawbridge-" + res.Tenant }
func prefix(res offering.Resource) string { return "drawbridge:v1:" + res.Tenant + ":" }

// tombstone is a short-lived key. It keeps a request that was under way during a
// removal from taking the missing user for a restart, and making it again.
func tombstone(res offering.Resource) string { return "drawbridge:removed:" + res.Tenant }

// Name implements [offering.Offering].
func (*Server) Name() string { return "redis" }

// Terms implements [offering.Offering].
func (*Server) Terms() offering.Terms { return offering.Terms{} }

// Provision implements [offering.Storing].
func (s *Server) Provision(ctx context.Context, res offering.Resource) error {
	if _, err := s.do(ctx, "DEL", tombstone(res)); err != nil {
		return err
	}
	return s.setUser(ctx, res)
}

func (s *Server) setUser(ctx context.Context, res offering.Resource) error {
	rules := redigo.Args{"SETUSER", user(res), "reset", "resetchannels", "on", fmt.Sprintf("#%x", sha256.Sum256([]byte(res.Secret))), "~" + prefix(res) + "*", "+strlen"}
	for name := range strings.FieldsSeq(commands) {
		if name != "KEYS" { // ACLs do not filter what it lists
			rules = append(rules, "+"+name)
		}
	}
	if _, err := s.do(ctx, "ACL", rules...); err != nil {
		return fault.New(fault.Unavailable, "cannot make a Redis user: %w", err).
			Then("use Redis 6.2 or later, or Valkey, with an admin who may run ACL")
	}
	return nil
}

// restoreUser makes a user again that the server forgot when it restarted.
func (s *Server) restoreUser(ctx context.Context, res offering.Resource) error {
	if err := s.setUser(ctx, res); err != nil {
		return err
	}
	removed, err := redigo.Bool(s.do(ctx, "EXISTS", tombstone(res)))
	if err != nil || !removed {
		return err
	}
	if _, err := s.do(ctx, "ACL", "DELUSER", user(res)); err != nil {
		return err
	}
	return errRemoved
}

var errRemoved = errors.New("this tenant has no redis; provision it")

// Remove implements [offering.Storing].
func (s *Server) Remove(ctx context.Context, res offering.Resource) error {
	// A server that is full refuses this write, and needs the removal all the more.
	if _, err := s.do(ctx, "SET", tombstone(res), "", "EX", 300); err != nil && replyCode(err) != "OOM" {
		return err
	}
	if _, err := s.do(ctx, "ACL", "DELUSER", user(res)); err != nil {
		return err
	}
	return s.scan(ctx, res, "*", func(keys []string) error {
		_, err := s.do(ctx, "UNLINK", redigo.Args{}.AddFlat(keys)...)
		return err
	})
}

// Stored implements [offering.Storing].
func (s *Server) Stored(ctx context.Context, res offering.Resource) (int64, error) {
	var total int64
	err := s.scan(ctx, res, "*", func(keys []string) error {
		conn, err := s.admin.GetContext(ctx)
		if err != nil {
			return err
		}
		defer conn.Close()
		size, err := sum(ctx, conn, redigo.Args{}.AddFlat(keys), "MEMORY", "USAGE")
		total += size
		return err
	})
	return total, err
}

// scan visits the tenant's keys that match, with their prefix, in steps short
// enough not to hold up the server. A key may come twice.
func (s *Server) scan(
	ctx context.Context, res offering.Resource, pattern string, visit func(keys []string) error,
) error {
	return s.pages(ctx, visit, "SCAN", nil, "MATCH", prefix(res)+pattern, "COUNT", 1000)
}

// pages follows a cursor, which goes between the arguments before and after.
func (s *Server) pages(
	ctx context.Context, visit func([]string) error, command string, before redigo.Args, after ...any,
) error {
	for cursor := "0"; ; {
		reply, err := redigo.Values(s.do(ctx, command, before.Add(cursor).Add(after...)...))
		if err != nil {
			return err
		}
		var page []string
		if _, err := redigo.Scan(reply, &cursor, &page); err != nil {
			return err
		}
		if len(page) > 0 {
			if err := visit(page); err != nil {
				return err
			}
		}
		if cursor == "0" {
			return nil
		}
	}
}

// Ping implements [offering.Backed].
func (s *Server) Ping(ctx context.Context) error {
	if s.own.Unneeded() {
		return nil
	}
	_, err := s.do(ctx, "PING")
	return err
}

// Close implements [offering.Backed].
func (s *Server) Close() error { return errors.Join(s.admin.Close(), s.tenants.Close(), s.own.Close()) }

// Manual implements [offering.Offering].
func (*Server) Manual(hubURL string) string {
	return fmt.Sprintf(`# redis

Strings, counters and sorted sets, with expiry.

## Requests

Send one command in each request, from your server:

~~~sh
REDIS="%s/edge/redis?key=$APPLICATION_KEY"
curl -sS "$REDIS" -d '{"command": "SET", "args": ["greeting", "hello", "EX", 60]}'
curl -sS "$REDIS" -d '{"command": "GET", "args": ["greeting"]}'
~~~

~~~json
{"result":"OK"}
{"result":"hello"}
~~~

A result is a string, an integer, null, or a list of these. Integers past 2^53 come as strings. Arguments are strings or
numbers; encode any other value as a string first. What Redis refuses is answered with 400 and its message.

## Commands

%s

KEYS lists only your own keys, in order. There is no native connection.

## Limits

A request holds up to %d MiB and %d arguments, a key %d bytes, and a pattern %d. A reply holds up to %d MiB, and KEYS
lists up to %d keys. A command has %.0f seconds.
`, hubURL, commands, maxRequest>>20, maxArgs, maxKey, maxPattern, maxReply>>20, maxKeys, timeout.Seconds())
}
