package redis

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	redigo "github.com/gomodule/redigo/redis"

	"drawbridge/internal/fault"
	"drawbridge/internal/hub/offering"
)

// An export is JSON lines: a header, records, and a record of the type "end". It
// does not use DUMP, whose format differs between Redis and Valkey and by version.
const exportVersion = 1

type header struct {
	Version int `json:"version"`
}

// A record is a string, or some of the members of a sorted set.
type record struct {
	Type      string   `json:"type"`
	Key       string   `json:"key,omitempty"`
	Value     string   `json:"value,omitempty"`
	Members   []string `json:"members,omitempty"`    // each followed by its score
	ExpiresAt int64    `json:"expires_at,omitempty"` // Unix milliseconds
}

// Export implements [offering.Storing].
func (s *Server) Export(ctx context.Context, res offering.Resource, w io.Writer) error {
	out := json.NewEncoder(w)
	if err := out.Encode(header{exportVersion}); err != nil {
		return err
	}
	if err := s.records(ctx, res, func(rec record) error { return out.Encode(rec) }); err != nil {
		return err
	}
	return out.Encode(record{Type: "end"})
}

// records visits all that a tenant has. A key may come twice.
func (s *Server) records(ctx context.Context, res offering.Resource, visit func(record) error) error {
	return s.scan(ctx, res, "*", func(keys []string) error {
		for _, key := range keys {
			if err := s.readKey(ctx, key, record{Key: strings.TrimPrefix(key, prefix(res))}, visit); err != nil {
				return err
			}
		}
		return nil
	})
}

func (s *Server) readKey(ctx context.Context, key string, rec record, visit func(record) error) error {
	conn, err := s.admin.GetContext(ctx)
	if err != nil {
		return err
	}
	// One transaction, so that the value and its expiry belong together.
	err = errors.Join(conn.Send("MULTI"), conn.Send("TYPE", key), conn.Send("PTTL", key), conn.Send("MGET", key))
	reply, execErr := redigo.Values(redigo.DoContext(conn, ctx, "EXEC"))
	if err := errors.Join(err, execErr, conn.Close()); err != nil {
		return err
	}
	var ttl int64
	var values []any
	if _, err := redigo.Scan(reply, &rec.Type, &ttl, &values); err != nil {
		return err
	}
	if ttl >= 0 {
		rec.ExpiresAt = time.Now().UnixMilli() + min(ttl, 1<<62)
	}
	switch rec.Type {
	case "none":
		return nil // gone since it was listed
	case "string":
		if rec.Value, err = redigo.String(values[0], nil); err != nil {
			return err
		}
		return visit(rec)
	case "zset":
		return s.pages(ctx, func(members []string) error {
			rec.Members = members
			return visit(rec)
		}, "ZSCAN", redigo.Args{key}, "COUNT", 100)
	}
	return fault.New(fault.InvalidState, "the Redis key %q is a %s, which no tenant can make", key, rec.Type).
		Then("delete or rename it")
}

// Import implements [offering.Storing].
func (s *Server) Import(ctx context.Context, res offering.Resource, r io.Reader) error {
	damaged := func(err error) error {
		return fault.New(fault.InvalidState, "the redis export of %s is damaged: %w", res.Tenant, err).
			Then("restore another backup")
	}
	in := json.NewDecoder(r)
	var head header
	switch err := in.Decode(&head); {
	case err != nil:
		return damaged(err)
	case head.Version < 1:
		return damaged(errors.New("it has no version"))
	case head.Version > exportVersion:
		return fault.Newer("the redis export", head.Version, exportVersion)
	}
	conn, err := s.signIn(ctx, res)
	if err != nil {
		return err
	}
	defer conn.Close()
	for {
		var rec record
		if err := in.Decode(&rec); err != nil {
			return damaged(err)
		}
		key := prefix(res) + rec.Key
		switch rec.Type {
		case "end":
			return nil
		case "string":
			_, err = redigo.DoContext(conn, ctx, "SET", key, rec.Value)
		case "zset":
			slices.Reverse(rec.Members) // ZADD takes the score first
			_, err = redigo.DoContext(conn, ctx, "ZADD", redigo.Args{key}.AddFlat(rec.Members)...)
		default:
			return damaged(fmt.Errorf("%q is not a type of key", rec.Type))
		}
		if err == nil && rec.ExpiresAt != 0 {
			_, err = redigo.DoContext(conn, ctx, "PEXPIRE", key, rec.ExpiresAt-time.Now().UnixMilli())
		}
		if err != nil {
			return fmt.Errorf("import the Redis key %q of %s: %w", rec.Key, res.Tenant, err)
		}
	}
}
