package sqlite

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"

	"modernc.org/libc"
	lib "modernc.org/sqlite/lib"

	"drawbridge/internal/hub/offering"
	"drawbridge/internal/hub/offering/query"
	"drawbridge/internal/sys/disk"
)

const (
	pageSize   = 4096
	maxColumns = 250
	maxPattern = 500 // bytes
)

// confine sets the limits under which a tenant's SQL runs.
func (c *conn) confine(limits query.Limits) error {
	lib.Xsqlite3_limit(c.tls, c.db, lib.SQLITE_LIMIT_ATTACHED, 0)
	lib.Xsqlite3_limit(c.tls, c.db, lib.SQLITE_LIMIT_LENGTH, int32(limits.Bytes))
	lib.Xsqlite3_limit(c.tls, c.db, lib.SQLITE_LIMIT_COLUMN, maxColumns)
	// The time of a LIKE grows with its pattern.
	lib.Xsqlite3_limit(c.tls, c.db, lib.SQLITE_LIMIT_LIKE_PATTERN_LENGTH, maxPattern)
	args := libc.NewVaList(int32(1), uintptr(0))
	defer libc.Xfree(c.tls, args)
	if err := c.check(lib.Xsqlite3_db_config(c.tls, c.db, lib.SQLITE_DBCONFIG_DEFENSIVE, args)); err != nil {
		return err
	}
	if err := c.defineUnhex(); err != nil {
		return err
	}
	return c.exec(fmt.Sprintf("PRAGMA foreign_keys=ON; PRAGMA max_page_count=%d; PRAGMA temp.max_page_count=%[1]d", limits.Stored/pageSize))
}

func authorize(_ *libc.TLS, _ uintptr, action int32, first, second, _, _ uintptr) int32 {
	allowed := true
	switch action {
	case lib.SQLITE_ATTACH, lib.SQLITE_DETACH, lib.SQLITE_TRANSACTION, lib.SQLITE_SAVEPOINT:
		allowed = false
	case lib.SQLITE_FUNCTION:
		name := strings.ToLower(libc.GoString(second))
		allowed = name != "load_extension" && name != "fts3_tokenizer"
	case lib.SQLITE_PRAGMA:
		switch strings.ToLower(libc.GoString(first)) {
		case "table_info", "table_xinfo", "table_list", "index_list", "index_info", "index_xinfo", "foreign_key_list",
			"foreign_key_check", "defer_foreign_keys", "integrity_check", "quick_check", "user_version":
		case "data_version", "page_size", "page_count", "foreign_keys":
			allowed = second == 0 // read, not set
		default:
			allowed = false
		}
	}
	if allowed {
		return lib.SQLITE_OK
	}
	return lib.SQLITE_DENY
}

// explain turns an error that the tenant's SQL caused into a refusal.
func (o order) explain(err error) error {
	failure, ok := errors.AsType[*sqliteError](err)
	if !ok {
		return err
	}
	switch failure.code {
	case lib.SQLITE_AUTH:
		return query.Invalid("%s: ATTACH, transactions and PRAGMAs that change settings or show files are not allowed",
			failure.message)
	case lib.SQLITE_FULL:
		if !o.hasRoomForLimit() {
			return offering.DiskFull()
		}
		return offering.Refuse(http.StatusRequestEntityTooLarge, "storage_full",
			"the database is full (its limit is %d MiB); delete some rows", o.Limits.Stored>>20)
	case lib.SQLITE_NOMEM:
		return offering.Refuse(http.StatusBadRequest, "out_of_memory",
			"the query needs more than its %d MiB of memory; work on fewer or smaller values at once", maxMemory>>20)
	case lib.SQLITE_CONSTRAINT:
		return offering.Refuse(http.StatusBadRequest, "constraint_violation", "%s", failure.message)
	case lib.SQLITE_ERROR, lib.SQLITE_TOOBIG, lib.SQLITE_MISMATCH, lib.SQLITE_RANGE:
		return query.Invalid("%s", failure.message)
	}
	return err
}

// hasRoomForLimit tells the two causes of SQLITE_FULL apart.
func (o order) hasRoomForLimit() bool {
	info, err := os.Stat(o.Path)
	return err == nil && disk.HasRoom(o.Path, max(o.Limits.Stored-info.Size(), disk.Reserve))
}
