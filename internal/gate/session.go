package gate

import (
	"context"
	"errors"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/google/uuid"

	"drawbridge/internal/fault"
	"drawbridge/internal/home"
	"drawbridge/internal/sys/blob"
	"drawbridge/internal/text/clip"
)

// MaxHeld is how much content one session keeps for plans that still wait.
const MaxHeld = 128 << 20

// A Session is one server's dealings with a gate. It holds the content of the
// plans that it proposed; when it closes, those that were not written are lost.
type Session struct {
	*Gate
	id        string
	inspected atomic.Bool

	mu       sync.Mutex
	listener net.Listener // from the first plan on
	held     map[string]held
	heldSize int
}

type held struct {
	content blob.Set
	size    int
}

// NewSession starts a session. It touches nothing before its first plan.
func (g *Gate) NewSession() *Session {
	return &Session{Gate: g, id: uuid.NewString(), held: map[string]held{}}
}

// MarkInspected notes that the session has inspected the project.
func (s *Session) MarkInspected() { s.inspected.Store(true) }

// End drops the session's content.
func (s *Session) End() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.listener != nil {
		s.stopListening()
	}
	clear(s.held)
	s.heldSize = 0
}

// hold keeps a plan's content, and queues the plan.
func (s *Session) hold(ctx context.Context, plan *Plan, h held) error {
	return s.locked(ctx, func(tx *txn) error {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.listener == nil {
			if err := s.begin(tx); err != nil {
				return err
			}
		}
		for id := range s.held {
			if s.heldSize+h.size <= MaxHeld {
				break
			}
			if !tx.queued(id) {
				s.release(id)
			}
		}
		if s.heldSize+h.size > MaxHeld {
			return fault.New(fault.Unavailable, "this server already holds %d MiB of undecided plans", MaxHeld>>20).
				Then("ask the person to approve or deny some")
		}
		if err := tx.enqueue(plan); err != nil {
			return err
		}
		s.held[plan.ID] = h
		s.heldSize += h.size
		return nil
	})
}

func (s *Session) begin(tx *txn) error {
	err := tx.writeAs("sessions/"+s.id+".json", "session", struct {
		Version           int       `json:"version"`
		ID                string    `json:"id"`
		WorkspaceIdentity string    `json:"workspaceIdentity"`
		CreatedAt         time.Time `json:"createdAt"`
	}{home.RecordVersion, s.id, blob.Hash([]byte(s.Dir())), now()})
	if err != nil {
		return err
	}
	return s.listen()
}

// release forgets a plan's content. The caller holds s.mu.
func (s *Session) release(id string) {
	s.heldSize -= s.held[id].size
	delete(s.held, id)
}

func (s *Session) content(id string) blob.Set {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.held[id].content
}

// ContentOf opens where a plan's content is kept: its pack, or its server.
func (g *Gate) ContentOf(plan *Plan) (blob.Source, io.Closer, error) {
	if !plan.Stored() {
		return remoteContent{g.Home(), plan}, io.NopCloser(nil), nil
	}
	pack, err := g.packOf(plan)
	return pack, pack, err
}

func (g *Gate) packOf(plan *Plan) (*blob.Pack, error) {
	pack, err := blob.OpenPack(packPath(g.Workspace, plan.ID))
	if _, explained := errors.AsType[*fault.Error](err); explained {
		return nil, err
	} else if err != nil {
		return nil, fault.New(fault.InvalidState, "the content of plan %s is gone: %w", clip.ID(plan.ID), err).Then("deny it, and make the change again")
	}
	return pack, nil
}
