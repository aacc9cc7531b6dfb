package api_test

import (
	"database/sql"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"drawbridge/internal/hub/store"
	"drawbridge/internal/hub/tenancy"
)

func (w *world) cannotOpen(key, because string) {
	w.Helper()
	where := w.where
	where.Key = key
	_, err := store.Open(w.Context(), where)
	w.check(err != nil && strings.Contains(err.Error(), because), "got %v, want %q", err, because)
}

func wrongKey(w *world) {
	w.cannotOpen(hubKey+"!", "not the one that this store was made with")
	w.cannotOpen("short", "at least 32")
	w.cannotOpen("", "needs its hub key")
	w.where.Key = ""
	w.must(os.WriteFile(filepath.Join(w.where.Dir, store.KeyFile), []byte("\ufeff"+hubKey+"\r\n"), 0o600))
	open(w.T, w.where).call("GET /api/status", w.tenant().ManagementKey, "", 200)
}

func laterVersion(w *world) {
	w.exec("INSERT INTO goose_db_version (version_id, is_applied) VALUES (999, true)")
	w.cannotOpen(hubKey, "has version 999")
}

func TestAVersion1StoreStillWorks(t *testing.T) {
	w, dir := &world{T: t}, t.TempDir()
	dump, err := os.ReadFile("testdata/store-v1.sql")
	w.must(err)
	old, err := sql.Open("sqlite", filepath.Join(dir, store.DatabaseFile))
	w.must(err)
	_, err = old.ExecContext(t.Context(), string(dump))
	w.must(err)
	w.must(old.Close())

	w = open(t, store.Config{Dir: dir, Key: hubKey})
	c, err := w.Create(t.Context(), tenancy.Creation{AccountID: "ada", IdempotencyKey: retryKey})
	w.must(err)
	w.call("GET /api/status", c.ManagementKey, "", 200, `"resource_name":"shelf","status":"active"`, `"requests_used_all_time":1`)
	w.call("POST /edge/shelf", c.ApplicationKey, "", 200)
}
