package vectors

import (
	"cmp"
	"errors"
	"net/http"
	"strings"

	"drawbridge/internal/hub/offering"
	"drawbridge/internal/hub/offering/shelf"
	"drawbridge/internal/hub/web"
)

// Serve implements [offering.Offering].
func (o *Offering) Serve(w http.ResponseWriter, r *http.Request, res offering.Resource, path string) error {
	return web.Routes{
		"POST /query":                o.query,
		"GET /vectors/fetch":         o.fetch,
		"GET /vectors/list":          o.list,
		"POST /describe_index_stats": o.stats,
		"POST /vectors/upsert":       o.upsert,
		"POST /vectors/update":       o.update,
		"POST /vectors/delete":       o.delete,
	}.Serve(w, r, res, path)
}

// A request has the members of any route's body.
type request struct {
	Namespace       string         `json:"namespace"`
	Vectors         []*record      `json:"vectors"`
	ID              string         `json:"id"`
	IDs             []string       `json:"ids"`
	Vector          []float32      `json:"vector"`
	Values          []float32      `json:"values"`
	TopK            int            `json:"topK"`
	Filter          map[string]any `json:"filter"`
	SetMetadata     map[string]any `json:"setMetadata"`
	IncludeValues   bool           `json:"includeValues"`
	IncludeMetadata bool           `json:"includeMetadata"`
	DeleteAll       bool           `json:"deleteAll"`

	config `json:"-"`
	prefix string
	filter filter
}

func read(c *web.Call) (q request, err error) {
	q.Namespace = c.Query("namespace")
	q.IDs = c.R.URL.Query()["ids"]
	if err := web.ReadJSON(c.W, c.R, MaxRequest, &q); err != nil {
		return q, err
	}
	if len(q.Vectors) > MaxBatch || len(q.IDs) > MaxBatch {
		return q, offering.Invalid("a request has at most %d vectors or ids; send them in parts", MaxBatch)
	}
	q.config = offering.ConfigOf[config](c.Resource)
	q.Namespace = cmp.Or(q.Namespace, defaultNamespace)
	if q.prefix, err = prefixOf(q.Namespace); err != nil {
		return q, err
	}
	q.filter, err = compile(q.Filter)
	return q, err
}

func (o *Offering) query(c *web.Call) (any, error) {
	q, err := read(c)
	switch {
	case err != nil:
		return nil, err
	case q.TopK < 1 || q.TopK > MaxBatch:
		return nil, offering.Invalid("topK must be a number from 1 to %d", MaxBatch)
	case (q.ID == "") == (q.Vector == nil):
		return nil, offering.Invalid("give either a vector, or the id of a stored one")
	}
	answer := map[string]any{"matches": []match{}, "namespace": q.Namespace}
	if q.ID != "" {
		stored, err := q.load(o.Of(c.Context(), c.Resource), q.prefix+q.ID)
		if errors.Is(err, shelf.ErrMissing) {
			return answer, nil
		} else if err != nil {
			return nil, err
		}
		q.Vector = stored.Values
	}
	if err := q.checkValues(q.Vector); err != nil {
		return nil, err
	}
	s := newSearch(q.config, q.prefix, q.Vector, q.filter, q.TopK)
	err = o.scan(c.Context(), c.Resource, s.considerAll)
	for i := range s.best {
		if !q.IncludeValues {
			s.best[i].Values = nil
		}
		if !q.IncludeMetadata {
			s.best[i].Metadata = nil
		}
	}
	answer["matches"] = s.best
	return answer, err
}

func (o *Offering) fetch(c *web.Call) (any, error) {
	q, err := read(c)
	if err != nil {
		return nil, err
	}
	found := map[string]*record{}
	for _, id := range q.IDs {
		r, err := q.load(o.Of(c.Context(), c.Resource), q.prefix+id)
		if err == nil {
			found[id] = r
		} else if !errors.Is(err, shelf.ErrMissing) {
			return nil, err
		}
	}
	return map[string]any{"vectors": found, "namespace": q.Namespace}, nil
}

const maxPage = 100

func (o *Offering) list(c *web.Call) (any, error) {
	q, err := read(c)
	limit, badLimit := c.Limit(maxPage)
	if err := cmp.Or(err, badLimit); err != nil {
		return nil, err
	}
	// A page's token is the ID that it ended with. The next begins at that one, since a prefix may be a whole ID.
	last := c.Query("paginationToken")
	of := shelf.Range{Prefix: q.prefix + c.Query("prefix"), Limit: limit + 2}
	of.Past = strings.TrimPrefix(last, c.Query("prefix"))
	page := []record{}
	err = o.Of(c.Context(), c.Resource).Each(of, func(item shelf.Item) error {
		if id := strings.TrimPrefix(item.Key, q.prefix); id != last {
			page = append(page, record{ID: id})
		}
		return nil
	})
	answer := map[string]any{"vectors": page[:min(limit, len(page))], "namespace": q.Namespace}
	if len(page) > limit {
		answer["pagination"] = map[string]string{"next": page[limit-1].ID}
	}
	return answer, err
}

func (o *Offering) stats(c *web.Call) (any, error) {
	q, err := read(c)
	if err != nil {
		return nil, err
	}
	type count struct {
		Vectors int `json:"vectorCount"`
	}
	namespaces := map[string]count{}
	total := 0
	err = o.scan(c.Context(), c.Resource, func(records []*record) {
		for _, r := range records {
			if q.filter(r.Metadata) {
				namespace, _, _ := strings.Cut(r.key, separator)
				namespaces[namespace] = count{namespaces[namespace].Vectors + 1}
				total++
			}
		}
	})
	return map[string]any{
		"dimension": q.Dimensions, "metric": q.Metric, "totalVectorCount": total, "namespaces": namespaces,
	}, err
}
