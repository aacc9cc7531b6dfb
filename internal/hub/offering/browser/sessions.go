package browser

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"drawbridge/internal/hub/offering"
	"drawbridge/internal/hub/offering/runner"
	"drawbridge/internal/hub/web"
)

type dimensions struct {
	Width  int `json:"width"`
	Height int `json:"height"`
}

// A session has the members of Steel's that mean something here. Times are in milliseconds.
type session struct {
	ID         string     `json:"id"`
	Status     string     `json:"status"`
	Socket     string     `json:"websocketUrl"`
	Created    time.Time  `json:"createdAt"`
	Timeout    int64      `json:"timeout"`
	Duration   int64      `json:"duration"`
	Dimensions dimensions `json:"dimensions"`

	chromium *chromium
}

// now returns the session with its present status.
func (s *session) now() session {
	now := *s
	now.Status = "live"
	now.Duration = time.Since(s.Created).Milliseconds()
	if s.chromium.HasEnded() {
		now.Status = "released"
		now.Duration = s.chromium.EndedAt.Sub(s.Created).Milliseconds()
		if errors.Is(s.chromium.Wait(), runner.ErrFailed) {
			now.Status = "failed"
		}
	}
	return now
}

// unoffered are what Steel's requests can ask for, and a hub does not have.
type unoffered struct {
	UseProxy, ProxyURL, SolveCaptcha, ProfileID, PersistProfile, Credentials, SessionContext, Screenshot, PDF any
}

func (u unoffered) check() error {
	for _, asked := range []any{
		u.UseProxy, u.ProxyURL, u.SolveCaptcha, u.ProfileID, u.PersistProfile, u.Credentials, u.SessionContext,
		u.Screenshot, u.PDF,
	} {
		if asked != nil && asked != false {
			return offering.Invalid("this hub has no proxies, CAPTCHA solving, profiles, credentials or stored " +
				"files; leave those options out, and take screenshots and PDFs in a session")
		}
	}
	return nil
}

const ticketPurpose = "session"

func (o *Offering) create(c *web.Call) (any, error) {
	body := struct {
		unoffered
		Timeout    int64
		UserAgent  string
		Dimensions dimensions
	}{Timeout: DefaultTimeout.Milliseconds(), Dimensions: dimensions{1280, 720}}
	err := c.Read(&body)
	size := body.Dimensions
	switch err := cmp.Or(err, body.check()); {
	case err != nil:
		return nil, err
	case body.Timeout < 1000 || body.Timeout > MaxTimeout.Milliseconds():
		return nil, offering.Invalid("timeout must be 1000 to %d milliseconds", MaxTimeout.Milliseconds())
	case min(size.Width, size.Height) < 1 || max(size.Width, size.Height) > 4096:
		return nil, offering.Invalid("the width and the height must be 1 to 4096")
	case len(body.UserAgent) > 1024 || strings.ContainsAny(body.UserAgent, "\x00\r\n"):
		return nil, offering.Invalid("userAgent must be one line of at most 1024 bytes")
	}
	flags := []string{fmt.Sprintf("--window-size=%d,%d", size.Width, size.Height)}
	if body.UserAgent != "" {
		flags = append(flags, "--user-agent="+body.UserAgent)
	}
	s := &session{ID: uuid.NewString(), Created: time.Now().UTC(), Timeout: body.Timeout, Dimensions: size}
	life := time.Duration(body.Timeout) * time.Millisecond
	s.chromium, err = o.launch(context.WithoutCancel(c.Context()), c.Resource, runner.StartTime+life, flags...)
	if err != nil {
		return nil, err
	}
	time.AfterFunc(life, s.chromium.Stop) // the time that it took to start does not count
	query := url.Values{"token": {c.Ticket(ticketPurpose, s.ID, life)}}
	s.Socket = "ws" + strings.TrimPrefix(o.edgeURL, "http") + "/cdp?" + query.Encode()
	o.mu.Lock()
	defer o.mu.Unlock()
	all := append(o.sessions[c.Tenant], s) //nolint:gocritic // it is put back below
	if len(all) > MaxRemembered {
		oldest := slices.IndexFunc(all, func(s *session) bool { return s.chromium.HasEnded() })
		all = slices.Delete(all, oldest, oldest+1)
	}
	o.sessions[c.Tenant] = all
	return s.now(), nil
}

// forget drops the sessions of the tenants that have begun none for long.
func (o *Offering) forget() {
	o.mu.Lock()
	defer o.mu.Unlock()
	maps.DeleteFunc(o.sessions, func(_ string, all []*session) bool {
		return time.Since(all[len(all)-1].Created) > 2*MaxTimeout
	})
}

func (o *Offering) sessionsOf(res offering.Resource) []*session {
	o.mu.Lock()
	defer o.mu.Unlock()
	return slices.Clone(o.sessions[res.Tenant])
}

func (o *Offering) find(res offering.Resource, id string) (*session, error) {
	for _, s := range o.sessionsOf(res) {
		if s.ID == id {
			return s, nil
		}
	}
	return nil, offering.NotFound("this tenant has no session %.64q; sessions end with the hub, so start another", id)
}

func (o *Offering) list(c *web.Call) (any, error) {
	listed := []session{}
	for _, s := range slices.Backward(o.sessionsOf(c.Resource)) {
		if now := s.now(); c.Query("status") == "" || c.Query("status") == now.Status {
			listed = append(listed, now)
		}
	}
	if c.Query("cursorId") != "" { // Steel's client asks for pages until one is empty
		listed = listed[:0]
	}
	return map[string][]session{"sessions": listed}, nil
}

func (o *Offering) show(c *web.Call) (any, error) {
	s, err := o.find(c.Resource, c.ID)
	if err != nil {
		return nil, err
	}
	return s.now(), nil
}

func (o *Offering) release(c *web.Call) (any, error) {
	s, err := o.find(c.Resource, c.ID)
	if err == nil {
		s.chromium.Stop()
	}
	return web.Success, err
}

func (o *Offering) releaseAll(c *web.Call) (any, error) {
	for _, s := range o.sessionsOf(c.Resource) {
		s.chromium.Stop()
	}
	return web.Success, nil
}

// ServeTicket implements [offering.Ticketed]. It joins a WebSocket to a session's DevTools.
func (o *Offering) ServeTicket(w http.ResponseWriter, r *http.Request, res offering.Resource, path string) error {
	var id string
	if err := res.OpenTicket(ticketPurpose, r.URL.Query().Get("token"), &id); err != nil {
		return err
	} else if path != "cdp" {
		return offering.Invalid("a token only opens its session's websocketUrl")
	}
	s, err := o.find(res, id)
	if err != nil {
		return err
	}
	proxy := httputil.ReverseProxy{
		Transport: s.chromium.Transport, ErrorLog: web.Silent,
		Rewrite: func(p *httputil.ProxyRequest) {
			p.Out.URL = s.chromium.socket
			p.Out.Host = ""
			for _, name := range []string{"Origin", "Cookie", "Authorization"} {
				p.Out.Header.Del(name)
			}
		},
		// What the tenant's browser says must not act on the hub's origin.
		ModifyResponse: func(resp *http.Response) error {
			resp.Header.Del("Set-Cookie")
			if resp.StatusCode != http.StatusSwitchingProtocols {
				return errors.New("it is no WebSocket")
			}
			return nil
		},
		ErrorHandler: func(http.ResponseWriter, *http.Request, error) {
			err = offering.Refuse(http.StatusGone, "session_ended", "the session has ended, or this is no WebSocket")
		},
	}
	proxy.ServeHTTP(w, r)
	return err
}
