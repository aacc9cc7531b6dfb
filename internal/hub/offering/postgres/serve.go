package postgres

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"drawbridge/internal/hub/offering"
	"drawbridge/internal/hub/offering/query"
)

// SQLSTATE codes, and a class of them.
const (
	invalidPassword     = "28P01"
	queryCanceled       = "57014"
	diskFull            = "53100"
	constraintViolation = "23"
)

// Serve implements [offering.Offering].
func (o *Offering) Serve(w http.ResponseWriter, r *http.Request, res offering.Resource, path string) error {
	return query.Serve(w, r, path, o.limits, o.engine(res))
}

func (o *Offering) engine(res offering.Resource) query.Engine {
	return func(ctx context.Context, statements []query.Statement, out *query.Results) error {
		for _, s := range statements {
			if query.Keyword(s.Query) == "COPY" {
				return query.Invalid("COPY does not work over HTTP; use INSERT, or the native connection string")
			}
		}
		return o.withSession(ctx, res, func(s *session) error {
			clean, err := s.run(ctx, statements, out)
			if !clean && (s.IsClosed() || s.reset(ctx) != nil) {
				o.terminate(ctx, res, s)
			}
			return explain(err)
		})
	}
}

// An exchange is a pipeline, and the results that it still owes.
type exchange struct {
	*session
	*pgconn.Pipeline
	// owed holds where each result goes. Nil drops it.
	owed []*query.Results
}

func (x *exchange) send(sql string, params [][]byte, out *query.Results) {
	x.SendQueryParams(sql, params, nil, nil, nil)
	x.owed = append(x.owed, out)
}

func (x *exchange) collect() (err error) {
	for i := 0; err == nil && i < len(x.owed); i++ {
		err = x.read(x.Pipeline, x.owed[i])
	}
	x.owed = nil
	return err
}

// run sends the statements and the session's reset in one round trip, unless a
// parameter is an array. It reports whether the reset worked.
//
// Nothing stays prepared. A prepared statement keeps its parameters' types through
// ALTER TABLE, and could then store "007" in a text column as 7.
func (s *session) run(ctx context.Context, statements []query.Statement, out *query.Results) (clean bool, err error) {
	// Only an explicit transaction keeps a procedure from committing half a batch.
	batch := len(statements) > 1
	x := &exchange{session: s, Pipeline: s.StartPipeline(ctx)}
	if batch {
		x.send("BEGIN", nil, nil)
	}
	for _, statement := range statements {
		params, err := x.parameters(statement)
		if err != nil {
			_ = x.Sync() // which closing needs, and after an error commits nothing
			_ = x.Close()
			return false, err
		}
		x.send(statement.Query, params, out)
	}
	if batch {
		x.send("COMMIT", nil, nil)
	}
	x.SendPipelineSync()
	x.owed = append(x.owed, nil) // the sync, where a deferred constraint fails
	x.SendQueryParams("DISCARD ALL", nil, nil, nil, nil)
	if err = x.Sync(); err == nil {
		err = x.collect()
	}
	return x.Close() == nil && err == nil && s.TxStatus() == 'I', err
}

// read takes the next result, and gives it to out unless that is nil.
func (s *session) read(p *pgconn.Pipeline, out *query.Results) error {
	result, err := p.GetResults()
	rows, ok := result.(*pgconn.ResultReader)
	if err != nil || !ok {
		return err
	}
	if out == nil {
		_, err := rows.Close()
		return err
	}
	fields := rows.FieldDescriptions()
	columns := make([]string, len(fields))
	for i, field := range fields {
		columns[i] = field.Name
	}
	out.Start(columns)
	for rows.NextRow() {
		values := rows.Values()
		out.Row(func(dst []byte, i int) []byte { return appendValue(dst, s.types, fields[i].DataTypeOID, values[i]) })
	}
	tag, err := rows.Close()
	if err != nil {
		return err
	}
	if tag.Select() && len(fields) > 0 || tag.RowsAffected() == 0 {
		out.End(-1)
	} else {
		out.End(tag.RowsAffected())
	}
	return nil
}

func (s *session) reset(ctx context.Context) error {
	if s.TxStatus() != 'I' {
		if err := s.Exec(ctx, "ROLLBACK").Close(); err != nil {
			return err
		}
	}
	return s.Exec(ctx, "DISCARD ALL").Close()
}

// terminate ends the server's process. Hanging up does not stop it, and PL/pgSQL
// can catch a cancellation. If this fails, watch ends it.
func (o *Offering) terminate(ctx context.Context, res offering.Resource, s *session) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
	defer cancel()
	_, _ = o.admin.Exec(ctx, "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE pid = $1 AND usename = $2",
		s.PID(), name(res))
	s.close()
}

// explain turns an error that the tenant's SQL caused into a refusal.
func explain(err error) error {
	if _, ok := errors.AsType[*pgproto3.ExceededMaxBodyLenErr](err); ok {
		return query.Invalid("a row is too large to return, though a write may have been made; select less of it")
	}
	failure, ok := errors.AsType[*pgconn.PgError](err)
	if !ok {
		return err
	}
	message := failure.Message
	for _, more := range []string{failure.Detail, failure.Hint} {
		if more != "" {
			message += "; " + more
		}
	}
	switch {
	case failure.Code == queryCanceled:
		return query.ErrTimeout
	case failure.Code == diskFull:
		return offering.DiskFull()
	case failure.SeverityUnlocalized == "FATAL":
		return offering.Refuse(http.StatusServiceUnavailable, "database_unavailable", "%s; try again", message)
	case strings.HasPrefix(failure.Code, constraintViolation):
		return offering.Refuse(http.StatusBadRequest, "constraint_violation", "%s (SQLSTATE %s)", message, failure.Code)
	}
	return query.Invalid("%s (SQLSTATE %s)", message, failure.Code)
}
