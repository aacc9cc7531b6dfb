package sqlite

import (
	"bytes"
	"context"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"
	"unsafe"

	"modernc.org/libc"
	lib "modernc.org/sqlite/lib"

	"drawbridge/internal/hub/offering/query"
)

// A conn uses SQLite's C interface. The database/sql driver cannot stop a query
// after its first row, runs several statements in one call, and rewrites dates.
type conn struct {
	tls *libc.TLS
	db  uintptr
}

type sqliteError struct {
	code    int32
	message string
}

func (e *sqliteError) Error() string { return e.message }

const (
	pointerSize = int(unsafe.Sizeof(uintptr(0)))
	transient   = ^uintptr(0) // SQLITE_TRANSIENT: copy the value
)

// contexts holds each open connection's context, by handle, for [progress].
var contexts sync.Map

// open returns a connection whose statements stop when ctx ends.
func open(ctx context.Context, path string, flags int32) (*conn, error) {
	name, err := libc.CString(path)
	if err != nil {
		return nil, err
	}
	c := &conn{tls: libc.NewTLS()}
	out := c.tls.Alloc(pointerSize)
	code := lib.Xsqlite3_open_v2(c.tls, name, out, flags|lib.SQLITE_OPEN_READWRITE, 0)
	c.db = libc.AtomicLoadPUintptr(out)
	c.tls.Free(pointerSize)
	libc.Xfree(c.tls, name)
	if err := c.check(code); err != nil {
		c.close()
		return nil, fmt.Errorf("open %s: %w", path, err)
	}
	contexts.Store(c.db, ctx)
	lib.Xsqlite3_progress_handler(c.tls, c.db, 100, callback(progress), c.db)
	lib.Xsqlite3_busy_timeout(c.tls, c.db, 10_000) // a backup is another process
	return c, nil
}

// close also rolls back whatever is not committed.
func (c *conn) close() {
	contexts.Delete(c.db)
	lib.Xsqlite3_close_v2(c.tls, c.db)
	c.tls.Close()
}

// callback returns a top-level function as the translated C code calls it.
func callback[F any](f F) uintptr { return *(*uintptr)(unsafe.Pointer(&f)) }

func progress(_ *libc.TLS, db uintptr) int32 {
	ctx, ok := contexts.Load(db)
	return libc.Bool32(!ok || ctx.(context.Context).Err() != nil)
}

func (c *conn) check(code int32) error {
	if code == lib.SQLITE_OK || code == lib.SQLITE_DONE {
		return nil
	}
	return &sqliteError{code & 0xff, libc.GoString(lib.Xsqlite3_errmsg(c.tls, c.db))}
}

// exec runs the hub's own SQL.
func (c *conn) exec(sql string) error {
	text, err := libc.CString(sql)
	if err != nil {
		return err
	}
	defer libc.Xfree(c.tls, text)
	return c.check(lib.Xsqlite3_exec(c.tls, c.db, text, 0, 0, 0))
}

// run runs a tenant's statement.
func (c *conn) run(s query.Statement, out *query.Results) error {
	lib.Xsqlite3_set_authorizer(c.tls, c.db, callback(authorize), 0)
	defer lib.Xsqlite3_set_authorizer(c.tls, c.db, 0, 0)
	stmt, rest, err := c.prepare(s.Query)
	if err != nil {
		return err
	}
	defer lib.Xsqlite3_finalize(c.tls, stmt)
	if next, _, err := c.prepare(rest); stmt == 0 || next != 0 || err != nil {
		lib.Xsqlite3_finalize(c.tls, next)
		return query.Invalid(`a query holds exactly one statement; send {"statements": [...]} for several`)
	}
	if err := c.bind(stmt, s.Params); err != nil {
		return err
	}
	columns := make([]string, lib.Xsqlite3_column_count(c.tls, stmt))
	for i := range columns {
		columns[i] = libc.GoString(lib.Xsqlite3_column_name(c.tls, stmt, int32(i)))
	}
	out.Start(columns)
	reads := lib.Xsqlite3_stmt_readonly(c.tls, stmt) != 0
	for !reads || !out.Truncated() {
		if code := lib.Xsqlite3_step(c.tls, stmt); code != lib.SQLITE_ROW {
			if err := c.check(code); err != nil {
				return err
			}
			break
		}
		out.Row(func(dst []byte, column int) []byte { return c.appendValue(dst, stmt, int32(column)) })
	}
	changed := int64(-1)
	switch query.Keyword(s.Query) {
	case "INSERT", "REPLACE", "UPDATE", "DELETE", "WITH":
		if !reads {
			changed = lib.Xsqlite3_changes64(c.tls, c.db)
		}
	}
	out.End(changed)
	return nil
}

func (c *conn) prepare(sql string) (stmt uintptr, rest string, err error) {
	text, err := libc.CString(sql)
	if err != nil {
		return 0, "", err
	}
	defer libc.Xfree(c.tls, text)
	out := c.tls.Alloc(2 * pointerSize)
	defer c.tls.Free(2 * pointerSize)
	tail := out + uintptr(pointerSize)
	if err := c.check(lib.Xsqlite3_prepare_v2(c.tls, c.db, text, -1, out, tail)); err != nil {
		return 0, "", err
	}
	return libc.AtomicLoadPUintptr(out), libc.GoString(libc.AtomicLoadPUintptr(tail)), nil
}

// bind goes by name, because SQLite numbers $2 and $1 in order of appearance.
func (c *conn) bind(stmt uintptr, params []json.RawMessage) error {
	highest := 0
	for i := int32(1); i <= lib.Xsqlite3_bind_parameter_count(c.tls, stmt); i++ {
		n := int(i)
		if name := libc.GoString(lib.Xsqlite3_bind_parameter_name(c.tls, stmt, i)); name != "" {
			n, _ = strconv.Atoi(strings.TrimLeft(name, "$?"))
			if n < 1 {
				return query.Invalid("%s is not a placeholder; write $1, $2 and so on", name)
			}
		}
		highest = max(highest, n)
		if n <= len(params) {
			if err := c.bindValue(stmt, i, params[n-1]); err != nil {
				return err
			}
		}
	}
	if highest != len(params) {
		return query.Invalid("the query takes %d params, and %d were sent", highest, len(params))
	}
	return nil
}

func (c *conn) bindValue(stmt uintptr, i int32, param json.RawMessage) error {
	switch param[0] {
	case 'n':
		return nil
	case 't', 'f':
		return c.check(lib.Xsqlite3_bind_int(c.tls, stmt, i, libc.Bool32(param[0] == 't')))
	case '"', '[', '{':
		value := query.Text(param)
		text, err := libc.CString(string(value))
		if err != nil {
			return err
		}
		defer libc.Xfree(c.tls, text)
		return c.check(lib.Xsqlite3_bind_text(c.tls, stmt, i, text, int32(len(value)), transient))
	}
	if n, err := strconv.ParseInt(string(param), 10, 64); err == nil {
		return c.check(lib.Xsqlite3_bind_int64(c.tls, stmt, i, n))
	}
	f, err := strconv.ParseFloat(string(param), 64)
	whole := !bytes.ContainsAny(param, ".eE")
	if err != nil || whole && strconv.FormatFloat(f, 'f', -1, 64) != string(param) {
		return query.Invalid("SQLite cannot hold the number %.40s; send it as a string", param)
	}
	return c.check(lib.Xsqlite3_bind_double(c.tls, stmt, i, f))
}

func (c *conn) appendValue(dst []byte, stmt uintptr, i int32) []byte {
	kind := lib.Xsqlite3_column_type(c.tls, stmt, i)
	switch kind {
	case lib.SQLITE_NULL:
		return append(dst, "null"...)
	case lib.SQLITE_INTEGER:
		return query.AppendInteger(dst, lib.Xsqlite3_column_int64(c.tls, stmt, i))
	case lib.SQLITE_FLOAT:
		f := lib.Xsqlite3_column_double(c.tls, stmt, i)
		switch {
		case math.IsInf(f, 1):
			return append(dst, `"Infinity"`...)
		case math.IsInf(f, -1):
			return append(dst, `"-Infinity"`...)
		}
		return strconv.AppendFloat(dst, f, 'g', -1, 64)
	}
	content := c.bytes(stmt, i)
	if kind == lib.SQLITE_TEXT && utf8.Valid(content) {
		return query.AppendString(dst, content)
	}
	return append(hex.AppendEncode(append(dst, `"\\x`...), content), '"')
}

// bytes returns a column's value, which lasts until the next step.
func (c *conn) bytes(stmt uintptr, i int32) []byte {
	start := lib.Xsqlite3_column_blob(c.tls, stmt, i)
	if start == 0 {
		return nil
	}
	return libc.GoBytes(start, int(lib.Xsqlite3_column_bytes(c.tls, stmt, i)))
}

// each runs a query of the hub's own, and calls visit at each row.
func (c *conn) each(sql string, visit func(stmt uintptr) error) error {
	stmt, _, err := c.prepare(sql)
	if err != nil {
		return err
	}
	defer lib.Xsqlite3_finalize(c.tls, stmt)
	for {
		if code := lib.Xsqlite3_step(c.tls, stmt); code != lib.SQLITE_ROW {
			return c.check(code)
		}
		if err := visit(stmt); err != nil {
			return err
		}
	}
}
