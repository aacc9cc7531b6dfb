// Package tenancy keeps a hub's tenants: their keys, resources, branches, usage, claims
// and expiry. Each change is put on record before an offering is asked to make
// it, so that [Service.Sweep] can finish whatever a crash has left.
//
// An error that the caller may see is an [offering.Refusal].
package tenancy

import (
	"cmp"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/semaphore"

	"drawbridge/internal/hub/offering"
	"drawbridge/internal/hub/store"
)

// The defaults of a [Config].
const (
	DefaultLifetime           = 72 * time.Hour
	DefaultCreationsPerMinute = 10
	DefaultRequests           = 100_000
	DefaultStoredBytes        = 256 << 20
	DefaultEdgeRate           = 1000
)

// Config is what an operator decides. Zero values mean the defaults.
type Config struct {
	URL       string // the hub's, as its callers reach it
	Offerings []offering.Offering
	// Disabled says how to enable each offering that is not among them.
	Disabled map[string]string
	// Dormant has the storage of some of those, so that a backup needs none of their settings.
	Dormant map[string]offering.Storing
	// Trusts reports whether a tenant without an owner may have a costly resource. If it is nil, none may.
	Trusts      func(resource string) bool
	NoAnonymous bool
	Lifetime    time.Duration
	// Grace is how long an expired tenant keeps its data and can still be
	// claimed. It runs from when the key holder is first told of the expiry.
	Grace              time.Duration
	Caps               Caps
	CreationsPerMinute int
	EdgeRate           int // requests a second, for each of a tenant's resources on each replica
	Log                *slog.Logger
}

// Caps are the hub's own. An offering may have lower ones.
type Caps = offering.Caps

// A Service is safe for concurrent use, and replicas may share its store.
type Service struct {
	db     *store.Store
	config Config
	passes passCache
	meter  meter
	pacer  pacer
	copies *semaphore.Weighted
}

// New returns a Service, which needs [Service.Run] beside it.
func New(db *store.Store, c Config) *Service {
	c.URL = strings.TrimRight(c.URL, "/")
	c.Lifetime = cmp.Or(c.Lifetime, DefaultLifetime)
	c.CreationsPerMinute = cmp.Or(c.CreationsPerMinute, DefaultCreationsPerMinute)
	c.Caps.Requests = cmp.Or(c.Caps.Requests, DefaultRequests)
	c.Caps.StoredBytes = cmp.Or(c.Caps.StoredBytes, DefaultStoredBytes)
	c.EdgeRate = cmp.Or(c.EdgeRate, DefaultEdgeRate)
	c.Log = cmp.Or(c.Log, slog.New(slog.DiscardHandler))
	return &Service{db: db, config: c, copies: semaphore.NewWeighted(offering.MaxCopies)}
}

// Config returns the configuration with its defaults filled in.
func (s *Service) Config() Config { return s.config }

// Offered names the offerings, in alphabetical order.
func (s *Service) Offered() []string {
	names := make([]string, 0, len(s.config.Offerings))
	for _, o := range s.config.Offerings {
		names = append(names, o.Name())
	}
	slices.Sort(names)
	return names
}

// Offering returns the offering of that name, or says which there are.
func (s *Service) Offering(name string) (offering.Offering, error) {
	if o := s.find(name); o != nil {
		return o, nil
	}
	message := fmt.Sprintf("this hub does not offer %.64q; it offers %s",
		name, cmp.Or(strings.Join(s.Offered(), ", "), "nothing"))
	if how := s.config.Disabled[name]; how != "" {
		message += fmt.Sprintf(". To enable %s: %s", name, how)
	}
	return nil, offering.Refuse(http.StatusNotFound, "not_offered", "%s", message)
}

// Storage returns where the named resources are kept, or nil if these settings do not lead there.
func (s *Service) Storage(name string) offering.Storing {
	if o := s.find(name); o != nil {
		return offering.StorageOf(o)
	}
	return s.config.Dormant[name]
}

func (s *Service) find(name string) offering.Offering {
	for _, o := range s.config.Offerings {
		if o.Name() == name {
			return o
		}
	}
	return nil
}
