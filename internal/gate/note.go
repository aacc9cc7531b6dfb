package gate

import (
	"context"

	"drawbridge/internal/gate/audit"
)

// Note adds to the audit log an event that belongs to no plan.
func (g *Gate) Note(ctx context.Context, event audit.Event) error {
	return g.locked(ctx, func(tx *txn) error { return errRecording(tx.log().Append(event)) })
}
