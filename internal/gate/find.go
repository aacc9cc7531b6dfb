package gate

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"drawbridge/internal/fault"
	"drawbridge/internal/gate/plan"
	"drawbridge/internal/secret"
)

// ErrNoPlan is the cause of the error for an id that names nothing.
var ErrNoPlan = errors.New("no plan")

// Find returns the plan whose id is, or alone begins with, id.
func (g *Gate) Find(ctx context.Context, id string) (*plan.Record, error) {
	s, err := g.readStore(ctx)
	if err != nil {
		return nil, err
	}
	defer s.close()
	return s.find(id)
}

// Line returns a plan, and then each that has gone on from the one before. It is empty if one is not on record.
func (g *Gate) Line(ctx context.Context, id string) (plans []*plan.Record, err error) {
	for id != "" {
		rec, err := g.Find(ctx, id)
		if errors.Is(err, ErrNoPlan) {
			return nil, nil // the project's records were removed
		} else if err != nil {
			return nil, err
		}
		plans = append(plans, rec)
		id = rec.Next()
	}
	return plans, nil
}

func (s *store) find(prefix string) (*plan.Record, error) {
	const next = "run `drawbridge list --all` in the project to see the IDs"
	prefix = strings.ToLower(strings.TrimSpace(prefix))
	var ids []string
	if isID(prefix) {
		ids = []string{prefix}
	} else if prefix != "" {
		var err error
		if ids, err = s.ids(prefix, true); err != nil {
			return nil, err
		}
	}
	if len(ids) > 1 {
		return nil, fault.New(fault.InvalidInput, "%d plans begin with %q", len(ids), prefix).
			Then("give more of the ID")
	}
	if len(ids) == 1 {
		if rec, err := s.load(ids[0]); !missing(err) {
			return rec, err
		}
	}
	return nil, fault.New(fault.Unavailable, "%w %.80q in %s", ErrNoPlan, secret.Redact(prefix), s.w.Top()).
		Then(next)
}

func (s *store) load(id string) (*plan.Record, error) {
	// The queue is looked at first: a plan leaves it only after its last
	// record is written, so a reader without the lock never takes it for lost.
	queued := s.queued(id)
	p, err := s.readPlan(id)
	if err != nil {
		return nil, err
	}
	rec := &plan.Record{Plan: p}
	if rec.Execution, err = optional[plan.Execution](s, id, executionRecord); err != nil {
		return nil, err
	}
	if rec.Decision, err = optional[plan.Decision](s, id, decisionRecord); err != nil {
		return nil, err
	}
	lapses := p.ExpiresAt
	if rec.Decision != nil {
		lapses = rec.Decision.ExpiresAt
	}
	switch {
	case rec.Execution != nil:
		rec.Status = rec.Execution.Outcome
	case rec.Decision != nil && rec.Decision.Choice != plan.Approve:
		rec.Status = rec.Decision.Choice.Status()
	case !lapses.IsZero() && !time.Now().Before(lapses):
		rec.Status = plan.Expired
	case !queued || !p.Stored() && !listening(socketPath(s.w.Home(), p.SourceID)):
		rec.Status = plan.Lost
	case rec.Decision != nil:
		rec.Status = plan.Approved
	default:
		rec.Status = plan.Pending
	}
	return rec, nil
}

// List returns, oldest first, the plans that are queued, or with all set
// every one on record. Its error names those it could not read, and does not
// void the rest.
func (g *Gate) List(ctx context.Context, all bool) ([]*plan.Record, error) {
	s, err := g.readStore(ctx)
	if err != nil {
		return nil, err
	}
	defer s.close()
	ids, err := s.ids("", all)
	if err != nil {
		return nil, err
	}
	records := []*plan.Record{}
	var unreadable []error
	for _, id := range ids {
		if rec, err := s.load(id); err == nil {
			records = append(records, rec)
		} else if !missing(err) {
			unreadable = append(unreadable, err)
		}
	}
	slices.SortFunc(records, func(a, b *plan.Record) int { return a.CreatedAt.Compare(b.CreatedAt) })
	return records, errors.Join(unreadable...)
}

// Wait returns a plan once it has been decided, and written if approval
// does that, or else as it stands when stop is closed.
func (g *Gate) Wait(ctx context.Context, id string, stop <-chan struct{}) (*plan.Record, error) {
	for {
		began := time.Now()
		rec, err := g.Find(ctx, id)
		if err != nil || rec.Status != plan.Pending && !rec.Unwritten() {
			return rec, err
		}
		id = rec.ID
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-stop:
			return rec, nil
		case <-time.After(max(50*time.Millisecond, 20*time.Since(began))): // a huge plan is read less often
		}
	}
}
