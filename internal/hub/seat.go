package hub

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"drawbridge/internal/fault"
)

// A seat is a lock on a PostgreSQL store. Replicas share it; a hub with data on
// its own disk, or a restore, has it alone. With SQLite it is nil, since the
// folder's lock does that work.
type seat struct {
	config *Config
	alone  bool
	conn   *pgx.Conn
}

func takeSeat(ctx context.Context, c *Config, alone bool) (*seat, error) {
	if c.StoreURL == "" {
		return nil, nil
	}
	s := &seat{config: c, alone: alone}
	return s, s.take(ctx)
}

func (s *seat) take(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, pingTimeout)
	defer cancel()
	conn, err := connectToStore(ctx, s.config)
	if err != nil {
		return err
	}
	query := `SELECT pg_try_advisory_lock_shared(hashtextextended('replicas', 0))`
	if s.alone {
		query = `SELECT pg_try_advisory_lock(hashtextextended('replicas', 0))`
	}
	// A hub that has just ended may take a moment to be noticed.
	for range 40 {
		var taken bool
		if err = conn.QueryRow(ctx, query).Scan(&taken); taken {
			s.conn = conn
			return nil
		} else if err != nil || !pause(ctx) {
			break
		}
	}
	_ = conn.Close(ctx)
	if err != nil {
		return err
	}
	return fault.New(fault.Conflict, "another hub is using this store, and a restore or a hub with %s must have it alone", envSingleReplica).Then("stop the other one")
}

// keep takes the seat again after PostgreSQL restarts, and calls lost if another
// hub has it by then.
func (s *seat) keep(ctx context.Context, lost func(error)) {
	for s != nil && ctx.Err() == nil {
		if !s.conn.IsClosed() {
			_, _ = s.conn.WaitForNotification(ctx) // returns when the connection breaks
			_ = s.leave()
			continue
		}
		if err := s.take(ctx); fault.Is(err, fault.Conflict) && ctx.Err() == nil {
			lost(err)
			return
		}
		select {
		case <-ctx.Done():
		case <-time.After(time.Second):
		}
	}
}

func (s *seat) leave() error {
	if s != nil {
		_ = s.conn.Close(context.Background()) // a broken connection holds no lock
	}
	return nil
}

func connectToStore(ctx context.Context, c *Config) (*pgx.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, pingTimeout)
	defer cancel()
	config, err := pgx.ParseConfig(c.StoreURL)
	if err != nil { // whose message may quote the password
		return nil, mistake("%s is not a PostgreSQL URL", envStoreURL).
			Then("write it as postgres://USER:PASSWORD@HOST/DATABASE")
	}
	conn, err := pgx.ConnectConfig(ctx, config)
	if err != nil {
		return nil, fault.New(fault.Unavailable, "cannot reach the store: %w", err).
			Then("check %s, and that its server is running", envStoreURL)
	}
	return conn, nil
}

// hasTables reports whether a PostgreSQL store holds anything, without migrating it.
func (c *Config) hasTables(ctx context.Context) (found bool, err error) {
	if c.StoreURL == "" {
		return false, nil
	}
	conn, err := connectToStore(ctx, c)
	if err != nil {
		return false, err
	}
	defer conn.Close(ctx)
	err = conn.QueryRow(ctx, `SELECT EXISTS (SELECT 1 FROM pg_tables WHERE schemaname = current_schema())`).Scan(&found)
	return found, err
}
