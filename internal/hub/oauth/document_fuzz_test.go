package oauth

import (
	"crypto/rand"
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"drawbridge/internal/hub/store"
	"drawbridge/internal/testkit"
)

// A document answers every request with itself, from memory.
type document string

func (d document) RoundTrip(*http.Request) (*http.Response, error) {
	return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader(string(d)))}, nil
}

func FuzzADocumentRegistersOnlyItsOwnClient(f *testing.F) {
	const id = "https://app.test/client.json"
	f.Add(`{"client_id": "` + id + `", "client_name": "App", "redirect_uris": ["http://127.0.0.1:1/a", "app://b"]}`)
	f.Add(`{"client_id": "https://other.test/c", "client_name": "App", "redirect_uris": ["https://a.test/ b"]}`)
	db, err := store.Open(f.Context(), store.Config{Dir: f.TempDir()})
	testkit.Must(f, err)
	defer db.Close()
	f.Fuzz(func(t *testing.T, text string) {
		s := New(db, "https://hub.test")
		s.Documents = &http.Client{Transport: document(text)}
		if s.fetchClient(t.Context(), id, rand.Text()) != nil { // a new address each time, for the rate limit
			return
		}
		var written registration
		testkit.Must(t, json.NewDecoder(strings.NewReader(text)).Decode(&written))
		name, redirects, err := s.client(t.Context(), id)
		if err != nil || written.ID != id || name != written.Name || !slices.Equal(redirects, written.Redirects) {
			t.Fatalf("the client is %q, with the redirects %q: %v", name, redirects, err)
		}
		for _, uri := range redirects {
			if !sameRedirect(uri, uri) || strings.HasPrefix(strings.ToLower(uri), "javascript:") {
				t.Errorf("the redirect %q is useless or unsafe", uri)
			}
		}
	})
}
