// Package vectors is the vector-database offering: Pinecone's data routes, with an exact search.
package vectors

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"drawbridge/internal/datadiff"
	"drawbridge/internal/hub/offering"
	"drawbridge/internal/hub/offering/shelf"
	"drawbridge/internal/hub/store"
	"drawbridge/internal/text/human"
)

// Name is the offering's.
const Name = "vector-database"

// The limits.
const (
	Capacity    = 1 << 30   // bytes, for a tenant
	CacheSize   = 512 << 20 // bytes, for a replica
	MaxBatch    = 1000      // vectors or IDs in a request, and matches in an answer
	MaxRequest  = 16 << 20
	MaxMetadata = 40 << 10
	MaxID       = 512
)

// An Offering keeps each tenant's index on a shelf.
type Offering struct {
	*shelf.Shelves
	cache *cache
}

// New returns the offering, which keeps up to cacheSize bytes of indexes in memory.
func New(db *store.Store, cacheSize int64) *Offering {
	return &Offering{shelf.New(db, Name, Capacity), newCache(cacheSize)}
}

// Terms implements [offering.Offering].
func (*Offering) Terms() offering.Terms { return offering.Terms{Example: `{"dimensions":384}`} }

type config struct {
	Dimensions int    `json:"dimensions"`
	Metric     string `json:"metric"`
}

// Configure implements [offering.Configurable].
func (o *Offering) Configure(res offering.Resource, asked json.RawMessage) (offering.Setup, error) {
	before := offering.ConfigOf[config](res)
	c := before
	err := offering.Decode(o, asked, &c, "dimensions", "metric")
	c.Metric = cmp.Or(c.Metric, cosine)
	switch {
	case err != nil:
	case !slices.Contains([]int{384, 768, 1024, 1536, 3072}, c.Dimensions):
		err = offering.Invalid(`%s needs dimensions of 384, 768, 1024, 1536 or 3072, to match your model's; `+
			`give a configuration such as %s`, Name, o.Terms().Example)
	case !slices.Contains([]string{cosine, euclidean, dotProduct}, c.Metric):
		err = offering.Invalid("the metric must be %s, %s or %s", cosine, euclidean, dotProduct)
	case res.Config != "" && c != before:
		err = offering.Refuse(http.StatusConflict, "immutable", "this index has %d dimensions and the metric %s, "+
			"which cannot change; to start anew, remove the resource and its data first",
			before.Dimensions, before.Metric)
	}
	text, _ := json.Marshal(c) // it is plain data
	return offering.Setup{Config: string(text), Dimensions: c.Dimensions, Metric: c.Metric}, err
}

// Remove implements [offering.Storing].
func (o *Offering) Remove(ctx context.Context, res offering.Resource) error {
	defer o.cache.drop(res.Tenant)
	return o.Shelves.Remove(ctx, res)
}

// Describe implements [offering.Comparable].
func (o *Offering) Describe(ctx context.Context, res offering.Resource, into *datadiff.Content) error {
	into.Unit = "vector"
	into.Begin(datadiff.Set{Name: "vectors"})
	return o.Of(ctx, res).Each(shelf.Range{}, func(item shelf.Item) error {
		return into.Add([]byte(item.Key), item.Content)
	})
}

// Browse implements [offering.Browsable].
func (o *Offering) Browse(ctx context.Context, res offering.Resource, _ string) (offering.Listing, error) {
	l := offering.Listing{Columns: []string{"namespace", "id", "metadata"}}
	metadataAt := 4 * offering.ConfigOf[config](res).Dimensions
	err := o.Of(ctx, res).Each(shelf.Range{Limit: offering.MaxListed + 1}, func(item shelf.Item) error {
		namespace, id, _ := strings.Cut(item.Key, separator)
		l.AddText(namespace, id, string(item.Content[metadataAt:]))
		return nil
	})
	return l, err
}

// Manual implements [offering.Offering].
func (*Offering) Manual(hubURL string) string {
	return fmt.Sprintf(`# vector-database

Search by meaning: store the vectors that a model makes of your texts, and find the nearest ones.

Give dimensions of 384, 768, 1024, 1536 or 3072, to match your model's. The metric is cosine, unless you choose
euclidean or dotproduct. Neither can change later.

## Store and search

~~~sh
VECTOR="[1$(printf ',0%%.0s' $(seq 383))]"
curl -sS "%[1]s/vectors/upsert?key=$APPLICATION_KEY" \
  -d '{"vectors":[{"id":"a","values":'$VECTOR',"metadata":{"year":2024}}]}'
curl -sS "%[1]s/query?key=$APPLICATION_KEY" \
  -d '{"vector":'$VECTOR',"topK":3,"filter":{"year":{"$gte":2020}},"includeMetadata":true}'
~~~

~~~json
{"upsertedCount":1}
{"matches":[{"id":"a","metadata":{"year":2024},"score":1}],"namespace":"__default__"}
~~~

The routes are Pinecone's, so its client works as it is:

~~~js
const host = process.env.DRAWBRIDGE_VECTOR_DATABASE_URL
const index = new Pinecone({ apiKey: process.env.DRAWBRIDGE_APPLICATION_KEY }).index({ host })
~~~

| Route | Takes |
|---|---|
| POST /vectors/upsert | vectors, each with id, values and perhaps metadata |
| POST /query | topK, and a vector or an id; perhaps filter, includeValues and includeMetadata |
| GET /vectors/fetch | ids, once for each |
| POST /vectors/update | id, and values or setMetadata |
| POST /vectors/delete | ids, a filter, or deleteAll |
| GET /vectors/list | perhaps prefix, limit and paginationToken |
| POST /describe_index_stats | nothing |

Each takes a namespace too. A filter has $eq, $ne, $gt, $gte, $lt, $lte, $in, $nin, $exists, $and and $or.
The search is exact. A euclidean score is the squared distance, so the lowest comes first. There are no sparse vectors.

## Limits

An index holds %[2]s. A request has up to %[3]d vectors or IDs and %[4]s, and an answer as many matches.
An ID has up to %[5]d bytes, and a vector's metadata %[6]s.

A branch has a copy, which can be promoted. Replicas share the index.
`, hubURL+"/edge/"+Name, human.Size(Capacity), MaxBatch, human.Size(MaxRequest), MaxID, human.Size(MaxMetadata))
}
