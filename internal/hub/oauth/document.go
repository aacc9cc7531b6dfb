package oauth

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"path"
	"strings"
	"time"
)

// A client need not register: its ID may be the https URL of a document that describes
// it (draft-ietf-oauth-client-id-metadata-document).

const fetchesPerMinute = 30

func (s *Server) isDocument(id string) bool {
	return s.Documents != nil && strings.HasPrefix(id, "https://")
}

// fetchClient reads a client's document anew, and keeps it as that client's registration.
func (s *Server) fetchClient(ctx context.Context, id, address string) error {
	u, err := url.Parse(id)
	if err != nil || len(id) > maxRedirect || !plain(id) || strings.Contains(id, "#") || u.User != nil ||
		len(u.Path) < 2 || path.Clean(u.Path) != strings.TrimSuffix(u.Path, "/") {
		return refuse("invalid_client",
			"the app's client_id must be an https URL with a path, and no user, fragment or dots")
	}
	if wait, err := s.db.Limit(ctx, "documents:"+address, fetchesPerMinute, time.Minute); err != nil {
		return err
	} else if wait > 0 {
		return &Error{"temporarily_unavailable", "too many sign-ins came from this address; try again in a minute", wait}
	}
	c, err := s.download(ctx, id)
	switch {
	case err != nil: // the cause could tell a stranger about the hub's network
		return refuse("invalid_client", "the hub cannot read the app's description at %s; "+
			"it must be JSON of at most %d KiB, at a public address, with no redirect", u.Host, maxBody>>10)
	case c.ID != id || strings.TrimSpace(c.Name) == "":
		return refuse("invalid_client", "the app's description must have a client_name, and its own URL as client_id")
	case c.Auth != "" && c.Auth != "none":
		return refuse("invalid_client", "this hub has only public clients, whose token_endpoint_auth_method is none")
	}
	if refusal := c.check(); refusal != nil {
		return refusal
	}
	return s.keep(ctx, c)
}

func (s *Server) download(ctx context.Context, address string) (c registration, err error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return c, err
	}
	req.Header.Set("Accept", "application/json")
	resp, err := s.Documents.Do(req)
	if err != nil {
		return c, err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return c, errors.New(resp.Status)
	}
	err = json.NewDecoder(io.LimitReader(resp.Body, maxBody)).Decode(&c)
	return c, err
}
