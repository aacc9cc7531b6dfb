package objects

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"os"
	"path"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"drawbridge/internal/hub/offering"
)

const (
	maxPath      = 1024
	suffixLength = 16
)

type receipt struct {
	OK        bool   `json:"ok"`
	Path      string `json:"path"`
	URL       string `json:"url,omitempty"`
	Requested string `json:"requested_path,omitempty"`
	Mutated   bool   `json:"path_was_mutated,omitempty"`
}

// Serve implements [offering.Offering].
func (s *Storage) Serve(w http.ResponseWriter, r *http.Request, res offering.Resource, objectPath string) error {
	var done receipt
	var err error
	switch r.Method {
	case http.MethodPut:
		done, err = s.upload(w, r, res, objectPath)
	case http.MethodDelete:
		done, err = s.delete(r, res.Tenant, objectPath)
	default:
		w.Header().Set("Allow", "PUT, DELETE")
		err = offering.Refuse(http.StatusMethodNotAllowed, "method_not_allowed",
			"object-storage takes PUT and DELETE; read an object at the url that its upload returned")
	}
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(done) // fails only if the caller has gone
	return nil
}

func (s *Storage) upload(
	w http.ResponseWriter, r *http.Request, res offering.Resource, requested string,
) (receipt, error) {
	if err := checkPath(requested); err != nil {
		return receipt{}, err
	}
	tooLarge := offering.Refuse(http.StatusRequestEntityTooLarge, "object_too_large",
		"an object holds at most %d bytes; upload a smaller file", s.maxObject)
	if r.ContentLength > s.maxObject {
		return receipt{}, tooLarge
	}
	body := &pacedBody{body: http.MaxBytesReader(w, r.Body, s.maxObject), conn: http.NewResponseController(w), stall: s.stall, end: time.Now().Add(s.transfer)}
	stored := withSuffix(requested)
	err := s.store(r.Context(), res.Tenant, stored, body)
	_ = body.conn.SetWriteDeadline(time.Now().Add(maxStall))

	_, over := errors.AsType[*http.MaxBytesError](body.err)
	switch {
	case over:
		return receipt{}, tooLarge
	case errors.Is(body.err, os.ErrDeadlineExceeded):
		return receipt{}, offering.Refuse(http.StatusRequestTimeout, "upload_timeout", "the upload was silent for %s or took over %s, and nothing was stored; send it again", s.stall, s.transfer)
	case body.err != nil:
		return receipt{}, offering.Refuse(http.StatusBadRequest, "upload_incomplete", "the upload broke off, and nothing was stored; send it again")
	case absent(err):
		return receipt{}, offering.NotProvisioned(s.Name())
	case err != nil:
		return receipt{}, err
	}
	address := s.hubURL + (&url.URL{Path: "/files/" + res.Family() + "/" + stored}).EscapedPath()
	return receipt{true, stored, address, requested, true}, nil
}

func (s *Storage) delete(r *http.Request, tenant, stored string) (receipt, error) {
	err := s.exists(r.Context(), tenant, nameOf(stored))
	if absent(err) {
		return receipt{}, offering.Refuse(http.StatusNotFound, "object_not_found", "there is no object at this path; use the path that the upload returned, with its random suffix")
	} else if err != nil {
		return receipt{}, err
	}
	return receipt{OK: true, Path: stored}, s.discard(r.Context(), tenant, nameOf(stored))
}

// checkPath refuses what would not survive in a URL as it is.
func checkPath(p string) error {
	refuse := func(why string, args ...any) error {
		return offering.Refuse(http.StatusBadRequest, "invalid_path",
			"the path "+why+"; use one like /edge/object-storage/avatars/photo.png", args...)
	}
	switch {
	case p == "":
		return refuse("is missing")
	case len(p) > maxPath:
		return refuse("is longer than %d bytes", maxPath)
	case !utf8.ValidString(p) || strings.ContainsFunc(p, unicode.IsControl) || strings.Contains(p, `\`):
		return refuse("has a backslash, a control character or bytes that are not UTF-8")
	}
	for part := range strings.SplitSeq(p, "/") {
		if part == "" || part == "." || part == ".." {
			return refuse(`has a part that is empty, "." or ".."`)
		}
	}
	return nil
}

func withSuffix(p string) string {
	ext := path.Ext(p)
	if ext == path.Base(p) {
		ext = "" // a name such as .env
	}
	return strings.TrimSuffix(p, ext) + "-" + strings.ToLower(rand.Text()[:suffixLength]) + ext
}

// A pacedBody fails once its sender is silent or slow for too long. It keeps the
// error, to tell the sender's faults from the backing's.
type pacedBody struct {
	body  io.Reader
	conn  *http.ResponseController
	stall time.Duration
	end   time.Time
	err   error
}

func (b *pacedBody) Read(p []byte) (int, error) {
	// A writer with no connection behind it has no deadlines, and cannot stall.
	_ = b.conn.SetReadDeadline(time.Now().Add(min(b.stall, time.Until(b.end))))
	_ = b.conn.SetWriteDeadline(b.end.Add(maxTransfer))
	n, err := b.body.Read(p)
	if errors.Is(err, io.EOF) {
		// A deadline left standing would cancel the request while it is stored.
		_ = b.conn.SetReadDeadline(time.Time{})
	} else if err != nil {
		b.err = err
	}
	return n, err
}
