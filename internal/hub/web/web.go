// Package web holds what every part of the hub needs to answer HTTP: handlers
// that return errors, JSON within a size limit, and the caller's address.
package web

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"log"
	"math"
	"net/http"
	"os"
	"strconv"
	"time"

	"drawbridge/internal/hub/offering"
	"drawbridge/internal/hub/store"
	"drawbridge/internal/text/plainjson"
	"drawbridge/internal/text/textfile"
)

// MaxJSON is the usual limit for a request's body, in bytes.
const MaxJSON = 1 << 20

// Silent is the error log for a reverse proxy, which would otherwise print each caller who hangs up.
var Silent = log.New(io.Discard, "", 0)

// A Handler returns an error only if it has written nothing. See [Fail].
type Handler func(http.ResponseWriter, *http.Request) error

func (h Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if err := h(w, r); err != nil {
		Fail(w, r, err)
	}
}

// Explain returns what the caller may know of err. What they may not goes into
// the request's log line.
func Explain(ctx context.Context, err error) *offering.Refusal {
	if refusal, ok := errors.AsType[*offering.Refusal](err); ok {
		return refusal
	}
	if tooLarge, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return offering.Refuse(http.StatusRequestEntityTooLarge, "body_too_large",
			"the request's body is over the limit of %d bytes; send less", tooLarge.Limit)
	}
	if errors.Is(err, ErrStalled) {
		return offering.Refuse(http.StatusRequestTimeout, "request_timeout",
			"the request's body did not arrive in time; send it again")
	}
	if errors.Is(ctx.Err(), context.Canceled) {
		return offering.Refuse(statusHungUp, "cancelled", "the request was cancelled")
	}
	if v := visitOf(ctx); v != nil {
		v.failure.Store(&err)
	}
	if errors.Is(err, context.DeadlineExceeded) || errors.Is(err, os.ErrDeadlineExceeded) {
		return offering.Refuse(http.StatusGatewayTimeout, "timeout", "the request took too long; try again")
	}
	if store.IsFull(err) {
		return offering.DiskFull()
	}
	if store.IsDown(err) {
		return offering.Refuse(http.StatusServiceUnavailable, "backend_unavailable",
			"a server behind the hub is down; try again, or tell the hub's operator")
	}
	return offering.Refuse(http.StatusInternalServerError, "internal_error",
		"the hub failed, and its log says why; try again, or tell its operator")
}

// statusHungUp is nginx's status for a caller who left, so that it is not
// counted as the hub's failure.
const statusHungUp = 499

// Fail answers with {"error": {"code", "message"}}, as [Explain] allows.
func Fail(w http.ResponseWriter, r *http.Request, err error) {
	refusal := Explain(r.Context(), err)
	_ = JSON(w, refusal.Status, struct {
		Error *offering.Refusal `json:"error"`
	}{refusal})
}

// JSON answers with value. It fails only before writing anything.
func JSON(w http.ResponseWriter, status int, value any) error {
	body, err := plainjson.Line(value)
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Cache-Control", "no-store")
	w.WriteHeader(status)
	_, _ = w.Write(body) // the caller has gone
	return nil
}

// RetryAfter tells the caller how long to wait, rounded up to whole seconds.
func RetryAfter(w http.ResponseWriter, wait time.Duration) {
	w.Header().Set("Retry-After", strconv.Itoa(int(math.Ceil(wait.Seconds()))))
}

// ReadJSON decodes a body of at most limit bytes. An empty one leaves into as it
// is, and fields that into lacks are ignored.
func ReadJSON(w http.ResponseWriter, r *http.Request, limit int64, into any) error {
	if r.ContentLength > limit {
		return &http.MaxBytesError{Limit: limit}
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, limit))
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return offering.Refuse(http.StatusBadRequest, "invalid_json", "the request's body was cut short; send it again")
	} else if err != nil {
		return err
	}
	body = bytes.TrimSpace(textfile.Decode(body))
	if len(body) == 0 {
		return nil
	}
	err = json.Unmarshal(body, into)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		if wrong.Field == "" {
			return offering.Refuse(http.StatusBadRequest, "invalid_json",
				"the request's body is a JSON %s; send an object", wrong.Value)
		}
		return offering.Refuse(http.StatusBadRequest, "invalid_json",
			"%s cannot be a JSON %s; see the hub's /docs", wrong.Field, wrong.Value)
	} else if err != nil {
		return offering.Refuse(http.StatusBadRequest, "invalid_json", "the request's body is not valid JSON: %v", err)
	}
	return nil
}
