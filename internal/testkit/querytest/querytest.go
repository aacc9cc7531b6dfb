// Package querytest holds what every offering with the query API must do.
package querytest

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"drawbridge/internal/hub/offering"
	"drawbridge/internal/hub/offering/query"
	"drawbridge/internal/testkit"
)

// Limits are those that [Run] expects of the offering.
var Limits = query.Limits{Time: 2 * time.Second, Rows: 5, Bytes: 4096, Stored: 1 << 20}

// A Database is an offering that takes queries.
type Database interface {
	offering.Offering
	offering.Storing
}

// A Tenant sends queries to its resource.
type Tenant struct {
	offering.Resource
	t  *testing.T
	at Database
}

// NewTenant provisions a tenant.
func NewTenant(t *testing.T, o Database) Tenant {
	t.Helper()
	res := offering.Resource{Tenant: strings.ToLower(rand.Text()), Secret: rand.Text()}
	testkit.Must(t, o.Provision(t.Context(), res))
	return Tenant{res, t, o}
}

// Ask sends a JSON body, or SQL. It returns the response, or "code: message".
func (c Tenant) Ask(body string) string {
	if !strings.HasPrefix(body, "{") {
		quoted, _ := json.Marshal(body)
		body = `{"query":` + string(quoted) + `}`
	}
	w := httptest.NewRecorder()
	err := c.at.Serve(w, httptest.NewRequestWithContext(c.t.Context(), http.MethodPost, "/", strings.NewReader(body)),
		c.Resource, "")
	if refusal, ok := errors.AsType[*offering.Refusal](err); ok {
		return refusal.Code + ": " + refusal.Message
	}
	if err != nil {
		return "internal: " + err.Error()
	}
	if !json.Valid(w.Body.Bytes()) {
		c.t.Errorf("not JSON: %s", w.Body)
	}
	return w.Body.String()
}

// Expect takes pairs of a body and a part of its answer.
func (c Tenant) Expect(pairs ...string) {
	c.t.Helper()
	for i := 0; i < len(pairs); i += 2 {
		if got := c.Ask(pairs[i]); !strings.Contains(got, pairs[i+1]) {
			c.t.Errorf("%.200s\n got %.600s\nwant %s", pairs[i], got, pairs[i+1])
		}
	}
}

// OK is part of every answer that is not an error.
const OK = `"rowCount"`

// Run tests o.
func Run(t *testing.T, o Database) {
	t.Helper()
	for name, test := range map[string]func(*testing.T, Database){
		"queries": queries, "limits": limits, "tenants are apart": apart, "provisioning repeats": repeats, "export and import": export,
	} {
		t.Run(name, func(t *testing.T) { test(t, o) })
	}
}

func queries(t *testing.T, o Database) {
	NewTenant(t, o).Expect(
		"CREATE TABLE notes (id int PRIMARY KEY, title text); -- done", `{"rows":[],"rowCount":0}`,
		`{"query":"INSERT INTO notes (title, id) VALUES ($2, $1), ($3, 2), ($4, 3)","params":[1,"é \"q\"\n",null,""]}`,
		`{"rows":[],"rowCount":3}`,
		"SELECT * FROM notes ORDER BY id",
		`{"rows":[{"id":1,"title":"é \"q\"\n"},{"id":2,"title":null},{"id":3,"title":""}],"rowCount":3}`,
		"SELECT id, id FROM notes WHERE id = 1", `{"id":1,"id_2":1}`,
		"SELECT 9007199254740993 AS n", `{"n":"9007199254740993"}`,
		"SELECT 1; DELETE FROM notes", "invalid_query",
		"SELECT * FROM missing", "missing",
		`{"query":"SELECT * FROM notes WHERE id = $1"}`, "invalid_query",
		`{"query":"SELECT 1","params":{}}`, "params cannot be a JSON object",
		`{"query":`, "not JSON",
		"-- nothing", "a query is missing",
		"/* hidden */ ;begin", "BEGIN is not allowed",
		`{"statements":[{"query":"DELETE FROM notes"},{"query":"COMMIT"}]}`, "COMMIT is not allowed",
		`{"statements":[{"query":"INSERT INTO notes VALUES (4, 'x')"},{"query":"INSERT INTO notes VALUES (1, 'x')"}]}`,
		"constraint_violation: statement 2: ",
		`{"statements":[{"query":"DELETE FROM notes WHERE id = 1 RETURNING id"},{"query":"SELECT count(*) AS n FROM notes"}]}`,
		`{"results":[{"rows":[{"id":1}],"rowCount":1},{"rows":[{"n":2}],"rowCount":1}]}`,
		"CREATE TABLE child (id int REFERENCES notes DEFERRABLE INITIALLY DEFERRED)", OK,
		"INSERT INTO child VALUES (99)", "constraint_violation",
		"CREATE TEMP TABLE scratch (n int)", OK,
		"SELECT * FROM scratch", "invalid_query",
	)
}

func limits(t *testing.T, o Database) {
	const endless = "WITH RECURSIVE c(n) AS (SELECT 1 UNION ALL SELECT n FROM c) "
	batch := func(n int) string {
		return `{"statements":[` + strings.Repeat(`{"query":"SELECT 1"},`, n-1) + `{"query":"SELECT 1"}]}`
	}
	NewTenant(t, o).Expect(
		batch(query.MaxBatch), OK,
		batch(query.MaxBatch+1), "this one has 51",
		strings.Repeat(" ", query.MaxRequest), "body_too_large",
		"CREATE TABLE t (n int)", OK,
		"INSERT INTO t VALUES (1), (2), (3), (4), (5), (6) RETURNING n", `{"n":5}],"rowCount":6,"truncated":true}`,
		"SELECT * FROM t", `{"n":5}],"rowCount":5,"truncated":true}`,
		"SELECT * FROM t LIMIT 5", `"rowCount":5}`,
		"SELECT '"+strings.Repeat("x", 1500)+"' AS s FROM t", `"rowCount":2,"truncated":true}`,
		endless+"SELECT 0 UNION ALL SELECT n FROM c WHERE n < 0", "query_timeout", // after its first row
		"SELECT count(*) AS n FROM t", `{"n":6}`,
	)
}

func apart(t *testing.T, o Database) {
	a, b := NewTenant(t, o), NewTenant(t, o)
	a.Expect("CREATE TABLE diary AS SELECT 'mine' AS entry", OK)
	b.Expect("SELECT * FROM diary", "invalid_query", "DROP TABLE diary",
		"invalid_query", "CREATE TABLE diary (n int)", OK)
	testkit.Must(t, o.Remove(t.Context(), b.Resource))
	a.Expect("SELECT * FROM diary", "mine")
}

func repeats(t *testing.T, o Database) {
	c := NewTenant(t, o)
	together := func(calls ...func() error) {
		var group sync.WaitGroup
		for _, call := range calls {
			group.Go(func() {
				if err := call(); err != nil {
					t.Error(err)
				}
			})
		}
		group.Wait()
	}
	provision := func() error { return o.Provision(t.Context(), c.Resource) }
	remove := func() error { return o.Remove(t.Context(), c.Resource) }
	c.Expect("CREATE TABLE kept (n int)", OK)
	together(provision, provision)
	c.Expect("SELECT * FROM kept", OK)
	together(remove, provision, remove)
	together(remove, remove)
	if size, err := o.Stored(t.Context(), c.Resource); size != 0 ||
		err != nil || strings.Contains(c.Ask("SELECT 1"), OK) {
		t.Errorf("after removal: %d bytes, %v, %s", size, err, c.Ask("SELECT 1"))
	}
	together(provision, provision, provision)
	c.Expect("CREATE TABLE kept (n int)", OK)
}

func export(t *testing.T, o Database) {
	from, to := NewTenant(t, o), NewTenant(t, o)
	from.Expect("CREATE TABLE notes (title text UNIQUE)", OK, "INSERT INTO notes VALUES ('café')", OK)
	var dump bytes.Buffer
	testkit.Must(t, o.Export(t.Context(), from.Resource, &dump))
	if o.Import(t.Context(), to.Resource, bytes.NewReader(dump.Bytes()[:dump.Len()/2])) == nil {
		t.Error("half an export was accepted")
	}
	testkit.Must(t, o.Import(t.Context(), to.Resource, &dump))
	to.Expect("SELECT * FROM notes", `[{"title":"café"}]`, "INSERT INTO notes VALUES ('café')", "constraint_violation")
}
