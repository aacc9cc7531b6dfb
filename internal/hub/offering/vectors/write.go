package vectors

import (
	"errors"
	"maps"
	"slices"

	"drawbridge/internal/hub/offering"
	"drawbridge/internal/hub/offering/shelf"
	"drawbridge/internal/hub/web"
)

// An edit changes an index's shelf, and notes what the cache has to follow.
type edit struct {
	request
	shelf   *shelf.Writer
	changed map[string]*record // nil for one that was deleted
}

func (e *edit) put(r *record) error {
	item, err := e.encode(e.prefix, r)
	if err != nil {
		return err
	}
	if e.changed[item.Key], err = e.decode(item); err != nil {
		return err
	}
	return e.shelf.Put(item)
}

// clear empties the namespace. The cache needs only the keys, so nothing is decoded.
func (e *edit) clear() error {
	err := e.shelf.Each(shelf.Range{Prefix: e.prefix}, func(item shelf.Item) error {
		e.changed[item.Key] = nil
		return nil
	})
	if err != nil {
		return err
	}
	return e.shelf.Clear(e.prefix)
}

func (o *Offering) change(c *web.Call, do func(*edit) error) error {
	q, err := read(c)
	if err != nil {
		return err
	}
	e := &edit{request: q, changed: map[string]*record{}}
	var revision int64
	err = o.Change(c.Context(), c.Resource, func(w *shelf.Writer) (err error) {
		e.shelf = w
		if revision, err = w.Revision(); err != nil {
			return err
		}
		return do(e)
	})
	if err == nil {
		o.cache.follow(c.Tenant, revision, e.changed)
	}
	return err
}

func (o *Offering) upsert(c *web.Call) (any, error) {
	var count int
	err := o.change(c, func(e *edit) error {
		count = len(e.Vectors)
		if count == 0 {
			return offering.Invalid("vectors is empty; list some, each with an id and values")
		}
		for _, r := range e.Vectors {
			if err := e.put(r); err != nil {
				return err
			}
		}
		return nil
	})
	return map[string]int{"upsertedCount": count}, err
}

func (o *Offering) update(c *web.Call) (any, error) {
	return struct{}{}, o.change(c, func(e *edit) error {
		if e.ID == "" {
			return offering.Invalid("give the id of the vector to update; there is no update by filter")
		}
		r, err := e.load(e.shelf.Reader, e.prefix+e.ID)
		if errors.Is(err, shelf.ErrMissing) {
			return nil // as Pinecone has it
		} else if err != nil {
			return err
		}
		if e.Values != nil {
			r.Values = e.Values
		}
		if r.Metadata == nil {
			r.Metadata = e.SetMetadata
		}
		maps.Copy(r.Metadata, e.SetMetadata)
		return e.put(r)
	})
}

func (o *Offering) delete(c *web.Call) (any, error) {
	return struct{}{}, o.change(c, func(e *edit) error {
		byFilter := e.DeleteAll || len(e.Filter) > 0
		if byFilter == (len(e.IDs) > 0) {
			return offering.Invalid("give one of ids, a filter and deleteAll")
		}
		if e.DeleteAll && len(e.Filter) == 0 {
			return e.clear()
		}
		for _, id := range e.IDs {
			e.changed[e.prefix+id] = nil
		}
		if byFilter {
			err := e.each(e.shelf.Reader, e.prefix, func(r *record) {
				if e.filter(r.Metadata) {
					e.changed[r.key] = nil
				}
			})
			if err != nil {
				return err
			}
		}
		return e.shelf.Delete(slices.Collect(maps.Keys(e.changed))...)
	})
}
