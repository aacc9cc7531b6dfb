package hub

import (
	"bytes"
	"context"
	"crypto/subtle"
	"errors"
	"net/http"
	"sync"
	"time"

	"drawbridge/internal/hub/offering"
	"drawbridge/internal/hub/web"
	"drawbridge/internal/sys/disk"
)

const (
	healthPath  = "/healthz"
	readyPath   = "/readyz"
	metricsPath = "/metrics"
	controlPath = "/-/process"

	pingTimeout = 5 * time.Second
)

func (h *Hub) mountOperations() {
	h.routes.Handle("GET "+healthPath, web.Handler(func(w http.ResponseWriter, _ *http.Request) error {
		return web.JSON(w, http.StatusOK, health{Status: "ok"})
	}))
	h.routes.Handle("GET "+readyPath, web.Handler(h.serveReady))
	h.routes.Handle("GET "+metricsPath, web.Handler(h.serveMetrics))
	h.routes.Handle(controlPath, web.Handler(h.serveControl))
}

type health struct {
	Status string            `json:"status"`
	Checks map[string]string `json:"checks,omitempty"`
}

// readiness is kept for a second, since anyone may ask for it.
type readiness struct {
	sync.Mutex
	health
	checked time.Time
}

// serveReady fails only with the store, or its disk. Every replica shares the offerings, so
// taking one out for a broken offering would take out all.
func (h *Hub) serveReady(w http.ResponseWriter, r *http.Request) error {
	h.readiness.Lock()
	if time.Since(h.readiness.checked) > time.Second {
		h.readiness.health = h.examine(context.WithoutCancel(r.Context()))
		h.readiness.checked = time.Now()
	}
	found := h.readiness.health
	h.readiness.Unlock()
	if found.Status == "down" {
		return web.JSON(w, http.StatusServiceUnavailable, found)
	}
	return web.JSON(w, http.StatusOK, found)
}

func (h *Hub) examine(ctx context.Context) health {
	found := health{"ok", map[string]string{}}
	check := func(name string, ping func(context.Context) error, otherwise string) {
		ctx, cancel := context.WithTimeout(ctx, pingTimeout)
		defer cancel()
		found.Checks[name] = "ok"
		if err := ping(ctx); err != nil {
			h.config.Log.Error("health check", "part", name, "error", err)
			found.Status, found.Checks[name] = otherwise, "down"
		}
	}
	for _, o := range h.offerings {
		if backed, ok := o.(offering.Backed); ok {
			check(o.Name(), backed.Ping, "degraded")
		}
	}
	if h.config.alone() {
		check("disk", h.checkRoom, map[bool]string{true: "degraded", false: "down"}[h.Store.Postgres()])
	}
	check("store", h.Store.PingContext, "down")
	return found
}

func (h *Hub) checkRoom(context.Context) error {
	if !disk.HasRoom(h.config.Data, disk.Reserve) {
		return errors.New("the data folder's disk is full")
	}
	return nil
}

func bears(r *http.Request, token string) bool {
	return subtle.ConstantTimeCompare([]byte(web.Bearer(r)), []byte(token)) == 1
}

func (h *Hub) serveMetrics(w http.ResponseWriter, r *http.Request) error {
	if token := h.config.MetricsToken; token != "" && !bears(r, token) {
		w.Header().Set("WWW-Authenticate", "Bearer")
		return offering.Refuse(http.StatusUnauthorized, "unauthorized", "send %s as a bearer token", envMetricsToken)
	}
	var text bytes.Buffer
	h.metrics.write(&text)
	w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
	_, _ = text.WriteTo(w)
	return nil
}

// serveControl answers [Find] and [Stop], whose token is in the data folder.
func (h *Hub) serveControl(w http.ResponseWriter, r *http.Request) error {
	if !bears(r, h.token) {
		return offering.Refuse(http.StatusForbidden, "forbidden",
			"use `drawbridge hub status` or `drawbridge hub stop`")
	}
	if r.Method == http.MethodDelete {
		h.stop(nil)
	}
	return web.JSON(w, http.StatusOK, h.Process)
}
