package redis

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"net/http"
	"os"
	"slices"
	"strings"

	redigo "github.com/gomodule/redigo/redis"

	"drawbridge/internal/hub/offering"
	"drawbridge/internal/hub/offering/query"
)

// Serve implements [offering.Offering].
func (s *Server) Serve(w http.ResponseWriter, r *http.Request, res offering.Resource, path string) error {
	if path != "" {
		return offering.Refuse(http.StatusNotFound, "not_found",
			"there is nothing below /edge/redis; POST the command to /edge/redis itself")
	}
	if r.Method != http.MethodPost {
		w.Header().Set("Allow", http.MethodPost)
		return offering.Refuse(http.StatusMethodNotAllowed, "method_not_allowed",
			"redis takes only POST; send {command, args} as JSON")
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxRequest))
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		return offering.Refuse(http.StatusRequestEntityTooLarge, "request_too_large",
			"a request holds at most %d MiB; send less at once", maxRequest>>20)
	} else if err != nil {
		return offering.Invalid("the request broke off; send it again")
	}
	c, err := parse(body)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(r.Context(), timeout)
	defer cancel()
	result, err := s.run(ctx, res, c)
	if err != nil {
		return explain(err)
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(struct { // fails only if the caller has gone
		Result any `json:"result"`
	}{result})
	return nil
}

func (s *Server) run(ctx context.Context, res offering.Resource, c command) (any, error) {
	if c.name == "KEYS" {
		return s.keys(ctx, res, c.args[0])
	}
	conn, err := s.signIn(ctx, res)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	args := c.within(prefix(res))
	if c.name == "MGET" {
		// Naming one key many times would have the server build a reply far
		// larger than all that the tenant stores.
		if size, err := sum(ctx, conn, args, "STRLEN"); err != nil {
			return nil, err
		} else if size > maxReply {
			return nil, errReplyTooLarge
		}
	}
	reply, err := redigo.DoContext(conn, ctx, c.name, args...)
	if code := replyCode(err); code == "ERR" || code == "WRONGTYPE" {
		return nil, offering.Refuse(http.StatusBadRequest, "redis_error", "%s", err)
	}
	return withStrings(reply), err
}

func (s *Server) keys(ctx context.Context, res offering.Resource, pattern string) ([]string, error) {
	found, size := map[string]bool{}, 0
	err := s.scan(ctx, res, pattern, func(keys []string) error {
		for _, key := range keys {
			if key, own := strings.CutPrefix(key, prefix(res)); own {
				found[key] = true
				size += len(key)
			}
		}
		if len(found) > maxKeys || size > maxReply {
			return offering.Refuse(http.StatusBadRequest, "reply_too_large",
				"KEYS lists at most %d keys and %d MiB; use a narrower pattern", maxKeys, maxReply>>20)
		}
		return nil
	})
	keys := slices.AppendSeq([]string{}, maps.Keys(found))
	slices.Sort(keys)
	return keys, err
}

// withStrings turns into strings a reply's bytes, which JSON would write as base64, and the
// integers that JavaScript would round.
func withStrings(reply any) any {
	switch reply := reply.(type) {
	case []byte:
		return string(reply)
	case int64:
		return json.RawMessage(query.AppendInteger(nil, reply))
	case []any:
		for i := range reply {
			reply[i] = withStrings(reply[i])
		}
	}
	return reply
}

func explain(err error) error {
	switch {
	case errors.Is(err, errReplyTooLarge):
		return offering.Refuse(http.StatusBadRequest, "reply_too_large",
			"the reply is larger than %d MiB; ask for fewer keys or a shorter range", maxReply>>20)
	case errors.Is(err, errRemoved):
		return offering.NotProvisioned("redis")
	case errors.Is(err, context.DeadlineExceeded), errors.Is(err, os.ErrDeadlineExceeded):
		return offering.Refuse(http.StatusGatewayTimeout, "timeout",
			"Redis did not answer within %s; check whether a write took effect before you repeat it", timeout)
	case replyCode(err) == "MISCONF": // it cannot save
		return offering.DiskFull()
	case replyCode(err) == "OOM":
		return offering.Refuse(http.StatusInsufficientStorage, "storage_full",
			"the hub's Redis is full; delete keys, or tell the hub's operator")
	}
	return err
}
