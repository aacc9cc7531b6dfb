package postgres

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"drawbridge/internal/hub/offering"
)

// A session is a connection as a tenant's role.
type session struct {
	*pgconn.PgConn
	tenant string
	used   time.Time
	types  *pgtype.Map
}

func (s *session) close() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_ = s.Close(ctx)
}

// A pool is shared by all tenants, so that their number does not decide how
// many connections the server gets.
type pool struct {
	mu   sync.Mutex
	idle []*session // the longest unused first
	busy int
}

// take returns one of the tenant's idle sessions, or makes room for a new one
// and returns nil. Either way, put must follow.
func (p *pool) take(tenant string) *session {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.busy++
	for i, s := range slices.Backward(p.idle) {
		if s.tenant == tenant {
			p.idle = slices.Delete(p.idle, i, i+1)
			return s
		}
	}
	if len(p.idle) > 0 && p.busy+len(p.idle) > allSessions {
		p.idle[0].close()
		p.idle = slices.Delete(p.idle, 0, 1)
	}
	return nil
}

func (p *pool) put(s *session) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.busy--
	if s != nil && !s.IsClosed() {
		s.used = time.Now()
		p.idle = append(p.idle, s)
	}
}

func (p *pool) closeIdle(unwanted func(*session) bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.idle = slices.DeleteFunc(p.idle, func(s *session) bool {
		if !unwanted(s) {
			return false
		}
		s.close()
		return true
	})
}

// withSession calls f with a session that nothing else is using.
func (o *Offering) withSession(ctx context.Context, res offering.Resource, f func(*session) error) error {
	return o.queries.Do(ctx, res.Tenant, func() (err error) {
		s := o.sessions.take(res.Tenant)
		defer func() { o.sessions.put(s) }()
		if s != nil && time.Since(s.used) > time.Second && s.Ping(ctx) != nil {
			s.close()
		}
		if s == nil || s.IsClosed() {
			if s, err = o.connect(ctx, res); err != nil {
				return err
			}
		}
		return f(s)
	})
}

// rowFactor is how many times larger than a whole response a row may be, and still be read.
const rowFactor = 4

func (o *Offering) connect(ctx context.Context, res offering.Resource) (*session, error) {
	config := &o.admin.Config().ConnConfig.Config
	config.User = name(res)
	config.Database = name(res)
	config.Password = password(res)
	config.MaxProtocolMessageBodyLen = rowFactor * o.limits.Bytes
	// These outrank whatever the tenant has set on its role.
	config.RuntimeParams = map[string]string{
		"statement_timeout": milliseconds(o.limits.Time),
		"client_encoding":   "UTF8", "DateStyle": "ISO", "TimeZone": "UTC", "bytea_output": "hex",
	}
	conn, err := pgconn.ConnectConfig(ctx, config)
	if refused, ok := errors.AsType[*pgconn.PgError](err); ok && refused.Code == invalidPassword {
		// Any role can change its own password.
		if err = o.locked(ctx, res, func(c change) error { return c.setPassword(ctx, config.Password) }); err == nil {
			conn, err = pgconn.ConnectConfig(ctx, config)
		}
	}
	if err != nil {
		return nil, err
	}
	return &session{PgConn: conn, tenant: res.Tenant, types: pgtype.NewMap()}, nil
}

func milliseconds(d time.Duration) string { return strconv.FormatInt(d.Milliseconds(), 10) }
