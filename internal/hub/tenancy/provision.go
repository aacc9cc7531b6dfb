package tenancy

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"time"

	"drawbridge/internal/backend"
	"drawbridge/internal/hub/offering"
	"drawbridge/internal/sys/disk"
)

// Provisioned is the outcome for one resource.
type Provisioned struct {
	Success      bool   `json:"success"`
	Resource     string `json:"resource"`
	Status       string `json:"status,omitempty"`
	EdgeURL      string `json:"edge_url,omitempty"`
	DocsURL      string `json:"docs_url,omitempty"`
	Region       string `json:"region,omitempty"`
	QuotaProfile string `json:"quota_profile,omitempty"`
	Already      bool   `json:"already_provisioned,omitempty"`
	Error        string `json:"error,omitempty"` // only within a [Bulk]
	offering.Setup
}

// Bulk is the outcome for several resources.
type Bulk struct {
	Success   bool          `json:"success"`
	Requested int           `json:"requested_count"`
	Failed    int           `json:"failed_count"`
	Results   []Provisioned `json:"results"`
}

// Provision gives t the named resource. If it has that, the configuration is renewed. config may be empty.
func (s *Service) Provision(ctx context.Context, t Tenant, name string, config json.RawMessage) (Provisioned, error) {
	done := Provisioned{
		Success: true, Resource: name, Status: Active, Region: "local",
		EdgeURL: s.edgeURL(name), DocsURL: s.config.URL + "/offerings/" + name,
	}
	err := s.change(ctx, t.ID, func(ctx context.Context, t Tenant, held []record) (err error) {
		if done.Setup, err = s.configure(ctx, t, held, name, config); err != nil {
			return err
		}
		if err := s.running(ctx, t); err != nil {
			return err
		}
		done.QuotaProfile = t.Lifecycle
		r, found := named(held, name)
		done.Already = found && r.status == Active
		if found && r.status == removing {
			if err := s.destroy(ctx, t, r); err != nil {
				return s.failure(ctx, "provision", r.share, err)
			}
			found = false
		}
		if found {
			err = s.reconfigure(ctx, &r, done.Config)
		} else {
			r, err = s.begin(ctx, t, name, provisioning, done.Config)
		}
		if err != nil || done.Already {
			return err
		}
		return s.failure(ctx, "provision", r.share, s.finish(ctx, t, r))
	})
	if err != nil {
		return Provisioned{}, err
	}
	return done, nil
}

func (s *Service) reconfigure(ctx context.Context, r *record, config string) error {
	if r.config == config {
		return nil
	}
	r.config = config
	defer s.passes.clear()
	return s.write(ctx, r.share, `UPDATE resources SET config = $3 WHERE tenant = $1 AND name = $2`, config)
}

// ProvisionAll provisions nothing unless the whole request is valid. After that,
// one resource's failure does not stop the others.
func (s *Service) ProvisionAll(
	ctx context.Context, t Tenant, names []string, configs map[string]json.RawMessage,
) (Bulk, error) {
	if len(names) == 0 || len(names) > backend.MaxResources {
		return Bulk{}, offering.Invalid("resources must list 1 to %d names, and lists %d", backend.MaxResources, len(names))
	}
	held, err := s.records(ctx, t.ID)
	if err != nil {
		return Bulk{}, err
	}
	for i, name := range names {
		if _, err := s.configure(ctx, t, held, name, configs[name]); err != nil {
			return Bulk{}, err
		}
		if slices.Contains(names[:i], name) {
			return Bulk{}, offering.Invalid("resources lists %s twice; list it once", name)
		}
	}
	for name := range configs {
		if !slices.Contains(names, name) {
			return Bulk{}, offering.Invalid("there is a configuration for %.64q, which resources does not list; list it or leave it out", name)
		}
	}
	if err := s.running(ctx, t); err != nil {
		return Bulk{}, err
	}
	bulk := Bulk{Requested: len(names)}
	for _, name := range names {
		result, err := s.Provision(ctx, t, name, configs[name])
		if refusal, ok := errors.AsType[*offering.Refusal](err); ok {
			result = Provisioned{Resource: name, Status: "failed", Error: refusal.Code}
			result.Message = refusal.Message
			bulk.Failed++
		} else if err != nil {
			return Bulk{}, err
		}
		bulk.Results = append(bulk.Results, result)
	}
	bulk.Success = bulk.Failed == 0
	return bulk, nil
}

// configure checks a request for one resource, and changes nothing.
func (s *Service) configure(
	ctx context.Context, t Tenant, held []record, name string, asked json.RawMessage,
) (offering.Setup, error) {
	o, err := s.Offering(name)
	if err != nil {
		return offering.Setup{}, err
	}
	if err := s.permit(ctx, t, name); err != nil {
		return offering.Setup{}, err
	}
	res := offering.Resource{Tenant: t.ID, Ephemeral: t.Lifecycle == Ephemeral}
	if r, found := named(held, name); found && r.status == Active {
		res.Config = r.config
	}
	return offering.Configure(o, res, asked)
}

// Remove destroys t's resource and its data. It can be repeated.
func (s *Service) Remove(ctx context.Context, t Tenant, name string) error {
	if _, err := s.Offering(name); err != nil {
		return err
	}
	return s.change(ctx, t.ID, func(ctx context.Context, t Tenant, held []record) error {
		r, found := named(held, name)
		if !found {
			return nil
		}
		return s.failure(ctx, "remove", r.share, s.destroy(ctx, t, r))
	})
}

// failure logs an offering's error, which may name its server, and returns one
// that can be shown.
func (s *Service) failure(ctx context.Context, verb string, r share, err error) error {
	err = s.ifDown(ctx, s.find(r.name), err)
	if _, shown := errors.AsType[*offering.Refusal](err); shown || err == nil {
		return err
	}
	s.config.Log.ErrorContext(ctx, "cannot "+verb+" a resource", "tenant", r.tenant, "resource", r.name, "error", err)
	return offering.Refuse(http.StatusBadGateway, verb+"_failed",
		"the hub could not %s %s, and its log says why; try again, or tell its operator", verb, r.name)
}

// ifDown replaces an offering's error with one that can be shown, if its disk is full or its server does not answer.
func (s *Service) ifDown(ctx context.Context, o offering.Offering, err error) error {
	if _, shown := errors.AsType[*offering.Refusal](err); shown || err == nil || ctx.Err() != nil {
		return err
	}
	if disk.IsFull(err) {
		return offering.DiskFull()
	}
	backed, ok := o.(offering.Backed)
	if !ok {
		return err
	}
	brief, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	down := backed.Ping(brief)
	if down == nil {
		return err
	}
	s.config.Log.ErrorContext(ctx, "an offering is down", "resource", o.Name(), "error", down)
	return later("backend_unavailable",
		"the server behind %s is down, and the hub's log says why; try again, or tell the hub's operator", o.Name())
}

// Connection returns the string by which t's app reaches a resource without the hub.
func (s *Service) Connection(ctx context.Context, t Tenant, name string) (string, error) {
	o, err := s.Offering(name)
	if err != nil {
		return "", err
	}
	native, ok := o.(offering.Native)
	if !ok {
		return "", offering.Refuse(http.StatusNotFound, "no_native_connection",
			"%s has no connection string; use %s with the application key", name, s.edgeURL(name))
	}
	if err := s.running(ctx, t); err != nil {
		return "", err
	}
	res, err := s.active(ctx, t, name)
	if err != nil {
		return "", err
	}
	return native.ConnectionString(res), nil
}
