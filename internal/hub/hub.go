// Package hub is the backend that agents provision from. It reads the settings,
// puts the parts below it together (assemble.go, offerings.go, catalogue.go), and runs them.
package hub

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"os"
	"slices"
	"strconv"
	"sync"
	"time"

	"drawbridge/internal/fault"
	"drawbridge/internal/hub/backup"
	"drawbridge/internal/hub/issuer"
	"drawbridge/internal/hub/offering"
	"drawbridge/internal/hub/offering/hosting"
	"drawbridge/internal/hub/store"
	"drawbridge/internal/hub/tenancy"
	"drawbridge/internal/sys/loopback"
)

const (
	usualAddress = "127.0.0.1:7433"
	drainTimeout = 20 * time.Second
	sweepEvery   = 10 * time.Minute

	headerTimeout = 10 * time.Second
	idleTimeout   = 2 * time.Minute
	maxHeaders    = 64 << 10 // bytes
)

// A Hub has its data folder, its store and its port.
type Hub struct {
	Process
	Store   *store.Store
	Tenants *tenancy.Service

	config    Config
	offerings []offering.Offering
	issuer    *issuer.Issuer // or nil
	admitted  []string       // who may sign in to the hub there
	origins   hosting.Origins
	listener  net.Listener
	routes    *http.ServeMux
	metrics   metrics
	readiness readiness
	token     string
	personal  bool // whether it is, or once was, embedded: it then has private servers, and keeps expired data for a while
	sweeps    []func(context.Context) error
	stop      context.CancelCauseFunc
	seat      *seat
	closers   []func() error
}

// New checks the settings and takes everything that the hub needs, so that
// [Hub.Serve], which must follow, has no mistake left to find.
func New(ctx context.Context, c Config) (_ *Hub, err error) {
	if err := cmp.Or(c.settle(), c.servable()); err != nil {
		return nil, err
	}
	h := &Hub{config: c, routes: http.NewServeMux(), metrics: metrics{routes: map[string]*routeMetrics{}}, token: store.Token()}
	defer func() {
		if err != nil {
			_ = h.close()
		}
	}()
	lock, err := lockFolder(ctx, c.Data)
	if err != nil {
		return nil, err
	}
	h.closers = append(h.closers, lock.Close)
	if err := h.listen(ctx); err != nil {
		return nil, err
	}
	if h.seat, err = takeSeat(ctx, &c, c.SingleReplica); err != nil {
		return nil, err
	}
	h.closers = append(h.closers, h.seat.leave)
	if h.Store, err = OpenStore(ctx, c); err != nil {
		return nil, err
	}
	h.closers = append(h.closers, h.Store.Close)
	if err := h.openTenants(ctx); err != nil {
		return nil, err
	}
	if err := cmp.Or(h.checkObjectsPlace(ctx), h.shieldStore(ctx)); err != nil {
		return nil, err
	}
	if err := h.noteObjectsPlace(ctx); err != nil {
		return nil, err
	}
	h.assemble()
	h.PID, h.Started, h.Offerings = os.Getpid(), time.Now().UTC(), h.Tenants.Offered()
	return h, run{runVersion, h.Process, h.token, h.personal}.save(c.Data)
}

// OpenStore opens a hub's store, whether or not the hub is running.
func OpenStore(ctx context.Context, c Config) (*store.Store, error) {
	if err := c.settle(); err != nil {
		return nil, err
	}
	halfRestored := fault.New(fault.InvalidState, "a restore of this hub has not finished").
		Then("if it was interrupted, run the same `drawbridge hub restore` again")
	if exists(c.Data, restoringFile) {
		return nil, halfRestored
	}
	s, err := store.Open(ctx, c.store())
	if err != nil {
		return nil, err
	}
	if unfinished, err := backup.Unfinished(ctx, s); err != nil || unfinished {
		_ = s.Close()
		return nil, cmp.Or[error](err, halfRestored)
	}
	return s, nil
}

// OpenRecords opens an existing hub's store and tenants, without the offerings.
// The hub's next sweep carries out whatever is recorded through them.
func OpenRecords(ctx context.Context, c Config) (*store.Store, *tenancy.Service, error) {
	if c.StoreURL == "" && !exists(c.Data, store.DatabaseFile) {
		return nil, nil, errNoHub(c)
	}
	s, err := OpenStore(ctx, c)
	if err != nil {
		return nil, nil, err
	}
	return s, tenancy.New(s, tenancy.Config{}), nil
}

func errNoHub(c Config) error {
	return mistake("these settings lead to no hub (the data folder is %s)", c.Data).
		Then("give the --data and the environment that `drawbridge hub serve` has")
}

func (c *Config) store() store.Config { return store.Config{Dir: c.Data, URL: c.StoreURL, Key: c.Key} }

// listen keeps the port of the last run where it can, since projects hold the URL.
func (h *Hub) listen(ctx context.Context) error {
	last, err := readRun(h.config.Data)
	if err != nil {
		return err
	}
	h.personal = h.config.Embedded || last.Grace
	if host, _, _ := net.SplitHostPort(last.Address); !loopback.Host(host) {
		last.Address = ""
	}
	var network net.ListenConfig
	address := cmp.Or(h.config.Listen, last.Address)
	h.listener, err = network.Listen(ctx, "tcp", cmp.Or(address, usualAddress))
	if err != nil && address == "" && h.config.PublicURL == "" {
		h.listener, err = network.Listen(ctx, "tcp", "127.0.0.1:0")
	}
	if err != nil {
		return fault.New(fault.Unavailable, "cannot %w", err).Then("free that address, or give another with --listen")
	}
	h.closers = append(h.closers, func() error { _ = h.listener.Close(); return nil }) // the server may have closed it
	h.Address = h.bound().String()
	if h.bound().IP.IsUnspecified() {
		h.Address = "127.0.0.1:" + strconv.Itoa(h.bound().Port)
	}
	h.URL = cmp.Or(h.config.PublicURL, "http://"+h.Address)
	return nil
}

func (h *Hub) bound() *net.TCPAddr { return h.listener.Addr().(*net.TCPAddr) }

// Serve answers until ctx ends or [Stop] asks. It then lets requests finish, and
// gives up all that the hub holds.
func (h *Hub) Serve(ctx context.Context) error {
	log := h.config.Log
	ctx, h.stop = context.WithCancelCause(ctx)
	defer h.stop(nil)
	server := &http.Server{
		Handler:           h.front(),
		ReadHeaderTimeout: headerTimeout,
		IdleTimeout:       idleTimeout,
		MaxHeaderBytes:    maxHeaders,
		ErrorLog:          slog.NewLogLogger(log.Handler(), slog.LevelWarn),
	}
	// Upkeep outlasts the requests, whose usage it has yet to record.
	background, endBackground := context.WithCancel(context.WithoutCancel(ctx))
	var tasks sync.WaitGroup
	tasks.Go(func() { h.Tenants.Run(background) })
	tasks.Go(func() { h.sweep(background) })
	tasks.Go(func() { h.seat.keep(background, h.stop) })
	tasks.Go(func() { h.stop(fault.From(server.Serve(h.listener))) })
	log.Info("serving", "url", h.URL, "address", h.bound().String(), "offerings", h.Offerings)

	<-ctx.Done()
	log.Info("stopping")
	drain, cancel := context.WithTimeout(background, drainTimeout)
	defer cancel()
	if server.Shutdown(drain) != nil {
		log.Warn("cutting off the requests that have not finished")
		_ = server.Close()
	}
	h.Tenants.EndAllLeases()
	endBackground()
	tasks.Wait()
	log.Info("stopped")
	if failure, ok := errors.AsType[*fault.Error](context.Cause(ctx)); ok {
		return errors.Join(failure, h.close())
	}
	return h.close()
}

func (h *Hub) sweep(ctx context.Context) {
	offering.Repeat(ctx, sweepEvery, nil, func() {
		for _, task := range h.sweeps {
			if err := task(ctx); err != nil && ctx.Err() == nil {
				h.metrics.upkeepFailures.Add(1)
				h.config.Log.Error("upkeep", "error", err)
			}
		}
	})
}

func (h *Hub) close() error {
	var err error
	for _, release := range slices.Backward(h.closers) {
		err = errors.Join(err, release())
	}
	return err
}
