// Package query is the HTTP API that the SQL offerings share: it reads a
// request's statements, has an engine run them, and writes the rows as JSON.
package query

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"drawbridge/internal/hub/offering"
)

// MaxBatch is the most statements in a request, and MaxRequest its most bytes.
const (
	MaxBatch   = 50
	MaxRequest = 1 << 20
)

// The defaults of [Limits].
const (
	defaultTime   = 15 * time.Second
	defaultRows   = 10_000
	defaultBytes  = 4 << 20
	defaultStored = 512 << 20
)

// Limits bound what a tenant may use. A zero field has its default.
type Limits struct {
	Time   time.Duration // of one request, waiting included
	Rows   int           // returned by one statement
	Bytes  int           // of the rows in one response
	Stored int64         // size of a SQLite file
}

// OrDefaults fills in the fields that are zero.
func (l Limits) OrDefaults() Limits {
	return Limits{
		Time:   cmp.Or(l.Time, defaultTime),
		Rows:   cmp.Or(l.Rows, defaultRows),
		Bytes:  cmp.Or(l.Bytes, defaultBytes),
		Stored: cmp.Or(l.Stored, defaultStored),
	}
}

// A Statement is one SQL statement and the values of $1, $2 and so on.
type Statement struct {
	Query  string            `json:"query"`
	Params []json.RawMessage `json:"params"`
}

// An Engine runs statements, all or none, and gives their rows to out.
type Engine func(ctx context.Context, statements []Statement, out *Results) error

// ErrTimeout is what an [Engine] returns when the database itself ran out of time.
var ErrTimeout = errors.New("the query took too long")

// Invalid refuses a request or its SQL.
func Invalid(format string, args ...any) *offering.Refusal {
	return offering.Refuse(http.StatusBadRequest, "invalid_query", format, args...)
}

// Serve answers a request as [offering.Offering] asks.
func Serve(w http.ResponseWriter, r *http.Request, path string, limits Limits, run Engine) error {
	if strings.Trim(path, "/") != "" {
		return offering.Refuse(http.StatusNotFound, "not_found",
			"a database has no paths below its own; POST the query to that")
	}
	if r.Method != http.MethodPost {
		w.Header().Set("Allow", http.MethodPost)
		return offering.Refuse(http.StatusMethodNotAllowed, "method_not_allowed", "send the query with POST")
	}
	statements, batch, err := read(http.MaxBytesReader(w, r.Body, MaxRequest))
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(r.Context(), limits.Time)
	defer cancel()
	out := &Results{limits: limits, json: make([]byte, 0, 512)}
	if batch {
		out.json = append(out.json, `{"results":[`...)
	}
	if err := run(ctx, statements, out); err != nil {
		if errors.Is(err, ErrTimeout) || errors.Is(ctx.Err(), context.DeadlineExceeded) {
			return offering.Refuse(http.StatusBadRequest, "query_timeout",
				"the query was stopped after %s; add an index or do less in one request", limits.Time)
		}
		if refusal, ok := errors.AsType[*offering.Refusal](err); ok && batch && out.done < len(statements) {
			return offering.Refuse(refusal.Status, refusal.Code, "statement %d: %s", out.done+1, refusal.Message)
		}
		return err
	}
	if batch {
		out.json = append(out.json, "]}"...)
	}
	out.json = append(out.json, '\n')
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Content-Length", strconv.Itoa(len(out.json)))
	_, _ = w.Write(out.json)
	return nil
}

func read(body io.Reader) (statements []Statement, batch bool, err error) {
	const shape = `send {"query": "SELECT $1", "params": [1]}, or {"statements": [...]} with a list of those`
	content, err := io.ReadAll(body)
	if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return nil, false, offering.Refuse(http.StatusRequestEntityTooLarge,
			"body_too_large", "the request is larger than 1 MiB; split it")
	}
	if err != nil {
		return nil, false, err
	}
	if err := offering.CheckText(content); err != nil {
		return nil, false, Invalid("%v", err)
	}
	var request struct {
		Statement
		Statements []Statement `json:"statements"`
	}
	if err := json.Unmarshal(bytes.TrimPrefix(content, []byte("\ufeff")), &request); err != nil {
		if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
			return nil, false, Invalid("%s cannot be a JSON %s; %s",
				cmp.Or(strings.TrimPrefix(wrong.Field, "Statement."), "the body"), wrong.Value, shape)
		}
		return nil, false, Invalid("the body is not JSON (%v); %s", err, shape)
	}
	statements, batch = request.Statements, request.Statements != nil
	switch {
	case !batch:
		statements = []Statement{request.Statement}
	case request.Query != "" || request.Params != nil:
		return nil, false, Invalid("the body has both a query and statements; %s", shape)
	case len(statements) == 0 || len(statements) > MaxBatch:
		return nil, false, Invalid("a batch holds 1 to %d statements, and this one has %d", MaxBatch, len(statements))
	}
	for _, s := range statements {
		if strings.ContainsRune(s.Query, 0) {
			return nil, false, Invalid("a query holds a NUL character; remove it")
		}
		switch word := Keyword(s.Query); word {
		case "":
			return nil, false, Invalid("a query is missing, or does not start with a keyword; %s", shape)
		case "BEGIN", "START", "COMMIT", "END", "ROLLBACK", "ABORT", "SAVEPOINT", "RELEASE", "PREPARE":
			return nil, false, Invalid(`%s is not allowed, since each request is its own transaction; send {"statements": [...]} to run several as one`, word)
		}
	}
	return statements, batch, nil
}

// Keyword returns the first word of a statement in upper case. Comments nest,
// as they do in PostgreSQL.
func Keyword(sql string) string {
	for i, depth := 0, 0; i < len(sql); i++ {
		switch rest := sql[i:]; {
		case strings.HasPrefix(rest, "/*"):
			depth++
			i++
		case depth > 0:
			if strings.HasPrefix(rest, "*/") {
				depth--
				i++
			}
		case strings.HasPrefix(rest, "--"):
			end := strings.IndexAny(rest, "\r\n")
			if end < 0 {
				return ""
			}
			i += end
		case !strings.ContainsRune(" \t\r\n\f\v;(", rune(rest[0])):
			after := strings.TrimLeftFunc(rest, func(r rune) bool { return 'a' <= r|0x20 && r|0x20 <= 'z' })
			return strings.ToUpper(rest[:len(rest)-len(after)])
		}
	}
	return ""
}
