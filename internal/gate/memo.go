package gate

import (
	"bytes"
	"slices"
	"sync"

	"drawbridge/internal/blob"
)

// A planMemo keeps the last few large plans as they were decoded, because a
// page or a waiting agent reads the same one again and again. The record is
// still read each time, and one that differs by a byte is verified afresh.
type planMemo struct {
	mu    sync.Mutex
	known []knownPlan
}

type knownPlan struct {
	sealed []byte
	plan   Plan
	blobs  blob.Set // of its pack, once that has been listed
}

const (
	memoPlans     = 4
	leastMemoSize = 32 << 10
	mostMemoSize  = 32 << 20
)

// open decodes the record of plan id into plan, by calling decode if it must.
func (m *planMemo) open(id string, sealed []byte, plan *Plan, decode func() error) error {
	if m == nil || len(sealed) < leastMemoSize || len(sealed) > mostMemoSize {
		return decode()
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, k := range m.known {
		if k.plan.ID == id && bytes.Equal(k.sealed, sealed) {
			*plan = k.plan
			return nil
		}
	}
	if err := decode(); err != nil {
		return err
	}
	// Warnings are all that a reader adds to.
	plan.Warnings = slices.Clip(plan.Warnings)
	m.known = slices.Insert(m.known[:min(len(m.known), memoPlans-1)], 0, knownPlan{sealed: sealed, plan: *plan})
	return nil
}

// blobs lists the pack of a plan that is kept here, and is nil for any other.
// Each blob is checked as it is read, so the list cannot go stale unnoticed.
func (m *planMemo) blobs(id, pack string) blob.Set {
	if m == nil {
		return nil
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	i := slices.IndexFunc(m.known, func(k knownPlan) bool { return k.plan.ID == id })
	if i < 0 {
		return nil
	}
	if m.known[i].blobs == nil {
		m.known[i].blobs, _ = blob.ListPack(pack) // opening it reports what is wrong
	}
	return m.known[i].blobs
}
