package inbox

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"strings"
	"time"

	"github.com/emersion/go-smtp"
	"golang.org/x/net/netutil"

	"drawbridge/internal/hub/offering"
	"drawbridge/internal/hub/offering/shelf"
	"drawbridge/internal/hub/web"
)

const maxConnections = 32

// serveSMTP takes mail for the hub's tenants, and for nobody else.
func (o *Offering) serveSMTP(ctx context.Context, find offering.Finder) {
	server := smtp.NewServer(smtp.BackendFunc(func(*smtp.Conn) (smtp.Session, error) {
		return &session{ctx: ctx, inbox: o, find: find}, nil
	}))
	server.Domain = o.options.Domain
	server.MaxMessageBytes = MaxMessage
	server.MaxRecipients = MaxRecipients
	server.MaxLineLength = MaxMessage // as some senders do not fold their lines
	server.ReadTimeout = 2 * time.Minute
	server.WriteTimeout = time.Minute
	server.EnableSMTPUTF8 = true
	server.ErrorLog = slog.NewLogLogger(o.options.Log.Handler(), slog.LevelDebug)
	context.AfterFunc(ctx, func() {
		_ = server.Close()
		_ = o.options.Listener.Close() // in case the server had not begun
	})
	err := server.Serve(netutil.LimitListener(o.options.Listener, maxConnections))
	if ctx.Err() == nil {
		o.options.Log.ErrorContext(ctx, "cannot take mail any more", "error", err)
	}
}

type session struct {
	ctx   context.Context
	inbox *Offering
	find  offering.Finder
	to    map[string]offering.Resource
}

func (s *session) Reset() { s.to = nil }

func (*session) Logout() error { return nil }

func (s *session) Mail(string, *smtp.MailOptions) error {
	s.to = map[string]offering.Resource{}
	return nil
}

func (s *session) Rcpt(address string, _ *smtp.RcptOptions) error {
	mailbox, ours := strings.CutSuffix(strings.ToLower(address), "@"+s.inbox.options.Domain)
	if !ours {
		return &smtp.SMTPError{Code: 550, EnhancedCode: smtp.EnhancedCode{5, 7, 1}, Message: "this server is no relay"}
	}
	tenant, _, _ := strings.Cut(mailbox, "+")
	res, err := s.find(s.ctx, tenant)
	if err == nil && res.Parent != "" {
		err = offering.NotFound("a branch takes no mail")
	}
	if err == nil {
		s.to[tenant] = res
	}
	return s.explain(err)
}

// Data may store a message twice, if it fails for one of several tenants and the sender tries again.
func (s *session) Data(r io.Reader) error {
	raw, err := io.ReadAll(r)
	if err != nil {
		return err
	} else if len(raw) == 0 {
		raw = []byte("\r\n")
	}
	for _, res := range s.to {
		if err := s.inbox.receive(s.ctx, res, raw); err != nil {
			return s.explain(err)
		}
	}
	return nil
}

// explain has the sender try again later, unless the address is gone for good.
func (s *session) explain(err error) error {
	if err == nil {
		return nil
	}
	if _, refused := errors.AsType[*offering.Refusal](err); !refused {
		s.inbox.options.Log.ErrorContext(s.ctx, "cannot take a message", "error", err)
	}
	refusal := web.Explain(s.ctx, err)
	if refusal.Status == http.StatusNotFound || refusal.Status == http.StatusGone {
		return &smtp.SMTPError{Code: 550, EnhancedCode: smtp.EnhancedCode{5, 1, 1}, Message: "there is no such mailbox"}
	}
	return &smtp.SMTPError{Code: 450, EnhancedCode: smtp.EnhancedCode{4, 2, 0}, Message: refusal.Message}
}

// receive stores a message together with its webhook, so that neither is there without the other.
func (o *Offering) receive(ctx context.Context, res offering.Resource, raw []byte) error {
	s := summarise(raw, received)
	err := o.Change(ctx, res, func(w *shelf.Writer) error {
		hasWebhook := offering.ConfigOf[config](res).Webhook != ""
		if err := keep(w, s, raw); err != nil || !hasWebhook || !o.reachesOut(res) {
			return err
		}
		return w.Save(outboxPrefix+s.ID, delivery{Message: s}, Retention)
	})
	select {
	case o.due <- struct{}{}:
	default:
	}
	return err
}
