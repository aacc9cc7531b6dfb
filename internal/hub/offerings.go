package hub

import (
	"context"
	"database/sql"
	"errors"
	"path/filepath"
	"time"

	"drawbridge/internal/fault"
	"drawbridge/internal/hub/offering"
	"drawbridge/internal/hub/offering/objects"
	"drawbridge/internal/hub/offering/postgres"
	"drawbridge/internal/hub/offering/private"
	"drawbridge/internal/hub/offering/query"
	"drawbridge/internal/hub/offering/redis"
	"drawbridge/internal/hub/offering/sqlite"
	"drawbridge/internal/hub/tenancy"
)

// embeddedGrace is how long one person's hub keeps the data of an expired tenant.
const embeddedGrace = 7 * 24 * time.Hour

const oneReplica = "run one replica only, with " + envSingleReplica + "=on"

// A backed offering is what a choice opens.
type backed interface {
	offering.Offering
	offering.Backed
}

// A choice is an offering that the settings may enable. The others are in catalogue.go.
type choice struct {
	name    string
	enabled bool
	how     string // to enable it
	setting string // to check when it does not answer
	open    func() (backed, error)
}

func (h *Hub) choices(ctx context.Context) []choice {
	c := &h.config
	bucket := envS3URL + " and its keys"
	withBucket := "set " + bucket + ", or " + envSingleReplica + "=on"
	return []choice{
		{"sqlite", c.alone(), oneReplica, "the data folder", func() (backed, error) {
			return sqlite.New(filepath.Join(c.Data, databasesDir), query.Limits{})
		}},
		{"object-storage", c.alone() || c.S3.Bucket != "", withBucket, bucket, func() (backed, error) {
			if c.S3.Bucket != "" {
				return objects.OnS3(c.S3, objects.Options{HubURL: h.URL})
			}
			return objects.OnDisk(filepath.Join(c.Data, objectsDir), objects.Options{HubURL: h.URL})
		}},
		h.withServer(ctx, server{
			name: "postgres", url: c.PostgresURL, variable: envPostgresURL,
			installed: postgres.Installed, install: postgres.InstallCommand(),
			open: func() (backed, error) { return postgres.New(ctx, c.PostgresURL, query.Limits{}) },
			openOwn: func(dir, secret string) (backed, error) {
				return postgres.NewPrivate(ctx, dir, secret, query.Limits{})
			},
		}),
		h.withServer(ctx, server{
			name: "redis", url: c.RedisURL, variable: envRedisURL,
			installed: redis.Installed, install: redis.InstallCommand(),
			open:    func() (backed, error) { return redis.New(c.RedisURL) },
			openOwn: func(dir, secret string) (backed, error) { return redis.NewPrivate(dir, secret) },
		}),
	}
}

// A server is what an offering needs: the operator's, or on one person's hub a private one.
type server struct {
	name, url, variable, install string
	installed                    func() bool
	open                         func() (backed, error)
	openOwn                      func(dir, secret string) (backed, error)
}

// ownServer is the setting of a choice whose server is private.
const ownServer = ""

func (h *Hub) withServer(ctx context.Context, s server) choice {
	c := choice{s.name, s.url != "", "set " + s.variable + " to an admin URL", s.variable, s.open}
	dir := filepath.Join(h.config.Data, s.name)
	switch {
	case c.enabled || !h.personal || !private.Possible:
	case !private.Exists(dir) && h.hasTenantsOf(ctx, s.name): // on a server whose setting was forgotten
	case !s.installed():
		c.how = "run `" + s.install + "` and then `drawbridge hub stop`, or " + c.how
	default:
		c.enabled = true
		c.setting = ownServer
		c.open = func() (backed, error) { return s.openOwn(dir, h.Store.Hash("private servers")) }
	}
	return c
}

func (h *Hub) hasTenantsOf(ctx context.Context, name string) (found bool) {
	err := h.Store.QueryRowContext(ctx, `SELECT EXISTS (SELECT 1 FROM resources WHERE name = $1 AND status = 'active')
		AND NOT EXISTS (SELECT 1 FROM hub_settings WHERE name = 'restoring')`, name).Scan(&found)
	return found || err != nil
}

// openTenants opens the offerings, each of which must answer, and the service
// that hands them out.
func (h *Hub) openTenants(ctx context.Context) error {
	c := tenancy.Config{URL: h.URL, Disabled: map[string]string{}, NoAnonymous: h.config.NoAnonymous, Log: h.config.Log}
	c.EdgeRate = h.config.EdgeRate
	if h.personal {
		c.Grace = embeddedGrace
	}
	for _, choice := range h.choices(ctx) {
		if !choice.enabled {
			c.Disabled[choice.name] = choice.how
			continue
		}
		o, err := choice.open()
		if err == nil {
			h.offerings = append(h.offerings, o)
			h.closers = append(h.closers, o.Close)
			brief, cancel := context.WithTimeout(ctx, pingTimeout)
			err = o.Ping(brief)
			cancel()
		}
		switch {
		case err == nil:
		case choice.setting == ownServer: // which must not keep the person from their other data
			h.config.Log.Error("cannot start a private server", "resource", choice.name, "error", err)
		default:
			return fault.New(fault.Unavailable, "cannot offer %s: %w", choice.name, err).
				Then("check %s", choice.setting)
		}
	}
	c.Dormant = catalogueStorage(h.Store)
	if serves := h.listener != nil; serves {
		if err := h.openCatalogue(ctx, &c); err != nil {
			return err
		}
	}
	c.Offerings = h.offerings
	h.Tenants = tenancy.New(h.Store, c)
	return nil
}

// shieldStore keeps tenants' roles out of a store on the same server.
func (h *Hub) shieldStore(ctx context.Context) error {
	if h.config.StoreURL == "" || h.config.PostgresURL == "" {
		return nil
	}
	return postgres.Shield(ctx, h.config.StoreURL)
}

func (c *Config) objectsPlace() string {
	if c.S3.Bucket != "" {
		return "the S3 bucket " + c.S3.Bucket
	}
	return "the data folder"
}

// checkObjectsPlace stops a forgotten setting from making every file seem gone,
// to a caller or to a backup.
func (h *Hub) checkObjectsPlace(ctx context.Context) error {
	var place string
	err := h.Store.QueryRowContext(ctx, `SELECT value FROM hub_settings WHERE name = 'objects_place'
		AND EXISTS (SELECT 1 FROM resources WHERE resources.name = 'object-storage')`).Scan(&place)
	if errors.Is(err, sql.ErrNoRows) || place == h.config.objectsPlace() {
		return nil
	} else if err != nil {
		return err
	}
	return mistake("this hub's files are in %s, and the settings say %s", place, h.config.objectsPlace()).
		Then("set %s as it was; to move the files, back up and restore", envS3URL)
}

func (h *Hub) noteObjectsPlace(ctx context.Context) error {
	_, err := h.Store.ExecContext(ctx, `INSERT INTO hub_settings VALUES ('objects_place', $1)
		ON CONFLICT (name) DO UPDATE SET value = excluded.value`, h.config.objectsPlace())
	return err
}
