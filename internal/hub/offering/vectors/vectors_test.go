package vectors

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"drawbridge/internal/hub/offering"
	"drawbridge/internal/hub/store"
	"drawbridge/internal/testkit"
)

// distance is less for a better match.
func distance(metric string, a, b []float32) float64 {
	var ab, aa, bb float64
	for i := range a {
		ab += float64(a[i]) * float64(b[i])
		aa += float64(a[i]) * float64(a[i])
		bb += float64(b[i]) * float64(b[i])
	}
	return map[string]float64{cosine: -ab / math.Sqrt(aa*bb), dotProduct: -ab, euclidean: aa - 2*ab + bb}[metric]
}

// Two replicas take turns on three tenants. One's cache holds about one index, and the other's all.
func TestASearchFindsTheNearestWhateverIsCached(t *testing.T) {
	db, err := store.Open(t.Context(), store.Config{Dir: t.TempDir()})
	testkit.Must(t, err)
	defer db.Close()
	_, err = db.Exec(`PRAGMA synchronous = OFF`)
	testkit.Must(t, err)
	const small = 6000
	replicas := []*Offering{New(db, small), New(db, CacheSize)}
	metrics := []string{cosine, euclidean, dotProduct}
	held := map[string]map[string][]float32{cosine: {}, euclidean: {}, dotProduct: {}}
	random := rand.New(rand.NewPCG(1, 2))
	for range 600 {
		o, metric := replicas[random.IntN(2)], metrics[random.IntN(3)]
		res := offering.Resource{Tenant: metric, Config: `{"dimensions":8,"metric":"` + metric + `"}`}
		testkit.Must(t, o.Provision(t.Context(), res))
		id := fmt.Sprint(random.IntN(16))
		values := make([]float32, 8)
		for i := range values {
			values[i] = float32(random.NormFloat64())
		}
		text, _ := json.Marshal(values)
		post := func(path, format string, args ...any) []byte {
			w := httptest.NewRecorder()
			body := strings.NewReader(fmt.Sprintf(format, args...))
			testkit.Must(t, o.Serve(w, httptest.NewRequest(http.MethodPost, "/", body), res, path))
			return w.Body.Bytes()
		}
		switch random.IntN(5) {
		case 0:
			if random.IntN(10) == 0 {
				post("vectors/delete", `{"deleteAll":true}`)
				clear(held[metric])
				break
			}
			post("vectors/delete", `{"ids":[%q]}`, id)
			delete(held[metric], id)
		case 1, 2:
			post("vectors/upsert", `{"vectors":[{"id":%q,"values":%s}]}`, id, text)
			held[metric][id] = values
		default:
			var got struct{ Matches []record }
			testkit.Must(t, json.Unmarshal(post("query", `{"topK":3,"vector":%s}`, text), &got))
			want := slices.SortedFunc(maps.Keys(held[metric]), func(a, b string) int {
				return cmp.Compare(distance(metric, values, held[metric][a]), distance(metric, values, held[metric][b]))
			})
			if !slices.EqualFunc(got.Matches, want[:min(3, len(want))], func(r record, id string) bool { return r.ID == id }) {
				t.Fatalf("%s found %v, and the order is %v", metric, got.Matches, want)
			}
		}
		var cached int64
		for _, x := range replicas[0].cache.indexes {
			for _, r := range x.records {
				cached += r.size
			}
		}
		if cached > small {
			t.Fatalf("the cache holds %d bytes", cached)
		}
	}
}

func FuzzAFilterMatchesAsItsConjunctionDoes(f *testing.F) {
	f.Add(`{"a":{"$in":[1,"x"],"$gt":0},"$or":[{"b":{"$exists":false}},{"b":"y"}]}`)
	f.Add(`{"a":{"$in":[[]]},"b":{"$eq":{}}}`)
	metadata := map[string]any{"a": 1.0, "b": []any{"x", "y"}}
	f.Fuzz(func(t *testing.T, text string) {
		var terms map[string]any
		_ = json.Unmarshal([]byte(text), &terms)
		twice, err := compile(map[string]any{"$and": []any{terms, terms}})
		if err != nil {
			return
		}
		if once, err := compile(terms); err != nil || once(metadata) != twice(metadata) {
			t.Errorf("%s alone: %v", text, err)
		}
	})
}
