package tenancy

import (
	"context"
	"strings"
	"time"
	"unicode/utf16"

	"drawbridge/internal/backend"
	"drawbridge/internal/hub/offering"
)

const (
	feedbackPerMinute = 20
	feedbackPerDay    = 100 // since it is kept for good, and counts against no cap
)

// Feedback adds text to what t has told the hub's operator, even while t is paused.
func (s *Service) Feedback(ctx context.Context, t Tenant, text string) error {
	if len(utf16.Encode([]rune(text))) > backend.MaxFeedback {
		return offering.Invalid("feedback is longer than %d characters; shorten it", backend.MaxFeedback)
	}
	// PostgreSQL's text holds neither NUL nor broken UTF-8.
	text = strings.TrimSpace(strings.ToValidUTF8(strings.ReplaceAll(text, "\x00", ""), "\ufffd"))
	if text == "" {
		return offering.Invalid("feedback is empty; say what happened")
	}
	if err := s.limit(ctx, "feedback messages", t.ID, feedbackPerMinute, perMinute); err != nil {
		return err
	}
	if err := s.limit(ctx, "feedback messages", t.ID, feedbackPerDay, perDay); err != nil {
		return err
	}
	_, err := s.db.ExecContext(ctx, `INSERT INTO feedback (id, tenant, body, created_at) VALUES ($1, $2, $3, $4)`,
		random(26), t.ID, text, time.Now().UnixMilli())
	return err
}
