package objects

import (
	"io"
	"mime"
	"net/http"
	"path"
	"strings"
	"time"

	"drawbridge/internal/hub/offering"
)

const opaque = "application/octet-stream"

// ServePublic implements [offering.Public].
func (s *Storage) ServePublic(w http.ResponseWriter, r *http.Request, res offering.Resource, objectPath string) error {
	if r.Method != http.MethodGet && r.Method != http.MethodHead {
		w.Header().Set("Allow", "GET, HEAD")
		return offering.Refuse(http.StatusMethodNotAllowed, "method_not_allowed",
			"this address only reads; change objects through /edge/object-storage")
	}
	name := nameOf(objectPath)
	object, err := s.backing.open(r.Context(), res.Tenant, name)
	if absent(err) {
		return offering.Refuse(http.StatusNotFound, "object_not_found",
			"there is no object at this address; use the url that the upload returned")
	} else if err != nil {
		return err
	}
	defer object.Close()
	kind, err := contentType(objectPath, object)
	if err != nil {
		return err
	}
	disposition := "attachment"
	if passive(kind) {
		disposition = "inline"
	}

	// Uploads share an origin with the sign-in pages, so none may act as a page.
	h := w.Header()
	h.Set("Content-Type", kind)
	h.Set("Content-Disposition",
		mime.FormatMediaType(disposition, map[string]string{"filename": path.Base(objectPath)}))
	h.Set("Content-Security-Policy",
		"sandbox; default-src 'none'; img-src 'self'; media-src 'self'; style-src 'unsafe-inline'")
	h.Set("X-Content-Type-Options", "nosniff")
	h.Set("Referrer-Policy", "no-referrer")
	h.Set("Access-Control-Allow-Origin", "*")
	h.Set("Cross-Origin-Resource-Policy", "cross-origin")
	h.Set("Cache-Control", "public, max-age=300")
	h.Set("ETag", `"`+name+`"`) // a path is never used twice
	// Each of several ranges would cost a request to S3; the whole object is a valid answer.
	if strings.Contains(r.Header.Get("Range"), ",") {
		r = r.Clone(r.Context())
		r.Header.Del("Range")
	}
	http.ServeContent(pacedWriter{w, s.stall}, r, "", time.Time{}, object)
	return nil
}

// contentType names only types that can run nothing. It does not ask the system's
// table, so that replicas agree.
func contentType(objectPath string, object io.ReadSeeker) (string, error) {
	switch ext := strings.ToLower(strings.TrimPrefix(path.Ext(objectPath), ".")); ext {
	case "png", "jpeg", "gif", "webp", "avif", "bmp", "heic":
		return "image/" + ext, nil
	case "jpg":
		return "image/jpeg", nil
	case "ico":
		return "image/x-icon", nil
	case "svg":
		return "image/svg+xml", nil
	case "mp4", "webm":
		return "video/" + ext, nil
	case "mov":
		return "video/quicktime", nil
	case "wav", "ogg", "flac", "aac":
		return "audio/" + ext, nil
	case "mp3":
		return "audio/mpeg", nil
	case "m4a":
		return "audio/mp4", nil
	case "woff", "woff2", "ttf", "otf":
		return "font/" + ext, nil
	case "txt", "md", "log":
		return "text/plain; charset=utf-8", nil
	case "csv", "vtt":
		return "text/" + ext + "; charset=utf-8", nil
	case "json", "pdf", "zip":
		return "application/" + ext, nil
	case "":
		start, err := io.ReadAll(io.LimitReader(object, 512))
		if err != nil {
			return "", err
		}
		if kind := http.DetectContentType(start); passive(kind) {
			return kind, nil
		}
	}
	return opaque, nil
}

// passive reports whether a browser may show the type in a tab of its own.
func passive(kind string) bool {
	switch family, _, _ := strings.Cut(kind, "/"); family {
	case "image", "audio", "video", "font":
		return kind != "image/svg+xml"
	}
	return kind == "application/json" || strings.HasPrefix(kind, "text/plain")
}

// A pacedWriter gives a download as long as it needs, while it moves.
type pacedWriter struct {
	http.ResponseWriter
	stall time.Duration
}

func (w pacedWriter) Write(p []byte) (int, error) {
	_ = http.NewResponseController(w.ResponseWriter).SetWriteDeadline(time.Now().Add(w.stall))
	return w.ResponseWriter.Write(p)
}
