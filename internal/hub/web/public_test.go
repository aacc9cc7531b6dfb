package web_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"drawbridge/internal/hub/web"
)

func TestAStrangersResponseHeadersAreLimited(t *testing.T) {
	for size, wantRead := range map[int]bool{15 << 10: true, 16 << 10: false} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Padding", strings.Repeat("x", size))
		}))
		t.Cleanup(server.Close)
		resp, err := web.PublicClient(true).Get(server.URL)
		if err == nil {
			resp.Body.Close()
		}
		if (err == nil) != wantRead {
			t.Errorf("a header of %d bytes gave the error %v", size, err)
		}
	}
}
