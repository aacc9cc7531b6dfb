package tenancy

import (
	"context"
	"net/http"
	"time"

	"drawbridge/internal/hub/offering"
)

// Limited is a refusal that passes with time.
type Limited struct {
	*offering.Refusal
	RetryAfter time.Duration // whole seconds
}

func (l *Limited) Unwrap() error { return l.Refusal }

// Stopped is a refusal that is due to the tenant's state.
type Stopped struct {
	*offering.Refusal
	State string // Paused or Expired
}

func (s *Stopped) Unwrap() error { return s.Refusal }

type window struct {
	name   string
	length time.Duration
}

var perMinute, perDay = window{"a minute", time.Minute}, window{"a day", 24 * time.Hour}

// limit allows whoever is named n of something in a window.
func (s *Service) limit(ctx context.Context, what, who string, n int, per window) error {
	wait, err := s.db.Limit(ctx, what+" "+per.name+" "+who, n, per.length)
	if err != nil || wait == 0 {
		return err
	}
	wait = (wait + time.Second - 1).Truncate(time.Second)
	return &Limited{offering.Refuse(http.StatusTooManyRequests, "rate_limited",
		"the limit of %d %s %s is reached; try again in %d seconds", n, what, per.name, wait/time.Second), wait}
}

// running refuses a tenant that is paused or expired.
func (s *Service) running(ctx context.Context, t Tenant) error {
	if t.Status == Active {
		return nil
	}
	notice, err := s.notice(ctx, t)
	if err != nil {
		return err
	}
	status := http.StatusForbidden
	if t.Status == Expired {
		status = http.StatusGone
	}
	return &Stopped{offering.Refuse(status, notice.Kind, "%s", notice.Message), t.Status}
}

func notAvailable() error {
	return offering.Refuse(http.StatusNotFound, "tenant_not_available",
		"there is no such tenant, or it is not yours; check the tenant_id")
}
