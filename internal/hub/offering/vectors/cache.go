package vectors

import (
	"context"
	"slices"
	"sync"

	"drawbridge/internal/hub/offering"
	"drawbridge/internal/hub/offering/shelf"
)

// An index is a shelf's records in memory, as they were at one revision.
type index struct {
	tenant string
	size   int64 // under the cache's lock

	mu       sync.RWMutex // over the rest
	revision int64
	records  []*record
	places   map[string]int
}

// set stores a record under its key, or removes that one's if it is nil. It returns how the size has changed.
func (x *index) set(key string, r *record) (growth int64) {
	if place, found := x.places[key]; found {
		growth -= x.records[place].size
		last := len(x.records) - 1
		x.records[place] = x.records[last]
		x.places[x.records[place].key] = place
		x.records = slices.Delete(x.records, last, last+1)
		delete(x.places, key)
	}
	if r != nil {
		growth += r.size
		x.places[key] = len(x.records)
		x.records = append(x.records, r)
	}
	return growth
}

// scan visits every record, unless the index is not at that revision.
func (x *index) scan(revision int64, visit func([]*record)) bool {
	if x == nil {
		return false
	}
	x.mu.RLock()
	defer x.mu.RUnlock()
	if x.revision != revision {
		return false
	}
	visit(x.records)
	return true
}

// A cache holds the indexes that were searched last.
type cache struct {
	limit int64
	// loading admits one reading of a whole shelf at a time, which bounds the memory that those take.
	loading chan struct{}

	mu      sync.Mutex
	indexes []*index // the latest used last
}

func newCache(limit int64) *cache { return &cache{limit: limit, loading: make(chan struct{}, 1)} }

// take removes a tenant's index, and returns it or nil. The caller holds the lock.
func (c *cache) take(tenant string) *index {
	place := slices.IndexFunc(c.indexes, func(x *index) bool { return x.tenant == tenant })
	if place < 0 {
		return nil
	}
	x := c.indexes[place]
	c.indexes = slices.Delete(c.indexes, place, place+1)
	return x
}

func (c *cache) drop(tenant string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.take(tenant)
}

func (c *cache) get(tenant string) *index {
	c.mu.Lock()
	defer c.mu.Unlock()
	x := c.take(tenant)
	if x != nil {
		c.indexes = append(c.indexes, x)
	}
	return x
}

// keep adds an index, or notes that it has grown, and makes room.
func (c *cache) keep(x *index, growth int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	x.size += growth
	c.take(x.tenant)
	c.indexes = append(c.indexes, x)
	var total int64
	for place, other := range slices.Backward(c.indexes) {
		total += other.size
		if total > c.limit {
			c.indexes = slices.Delete(c.indexes, 0, place+1)
			return
		}
	}
}

// follow applies the change that led to a revision, so that the next search need not read the shelf.
func (c *cache) follow(tenant string, revision int64, changed map[string]*record) {
	x := c.get(tenant)
	if x == nil {
		return
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.revision != revision-1 {
		return
	}
	x.revision = revision
	var growth int64
	for key, r := range changed {
		growth += x.set(key, r)
	}
	c.keep(x, growth)
}

// scan visits every record of an index, all at once if it is cached.
// One that is larger than the cache is read from its shelf each time.
func (o *Offering) scan(ctx context.Context, res offering.Resource, visit func([]*record)) error {
	revision, err := o.Of(ctx, res).Revision()
	if err != nil || o.cache.get(res.Tenant).scan(revision, visit) {
		return err
	}
	select {
	case o.cache.loading <- struct{}{}:
		defer func() { <-o.cache.loading }()
	case <-ctx.Done():
		return ctx.Err()
	}
	return o.Snapshot(ctx, res, func(from shelf.Reader) error {
		revision, err := from.Revision()
		if err != nil || o.cache.get(res.Tenant).scan(revision, visit) {
			return err
		}
		o.cache.drop(res.Tenant)
		x := &index{tenant: res.Tenant, revision: revision, places: map[string]int{}}
		err = offering.ConfigOf[config](res).each(from, "", func(r *record) {
			visit([]*record{r})
			if x.size <= o.cache.limit {
				x.size += x.set(r.key, r)
			}
		})
		if err == nil && x.size <= o.cache.limit {
			o.cache.keep(x, 0)
		}
		return err
	})
}
