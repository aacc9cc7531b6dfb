//go:build unix

package tenant_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"drawbridge/internal/backend/credentials"
)

const (
	ownManagement  = "m4n4g3m3ntm4n4g3m3nt"
	ownApplication = "4ppl1c4t10n4ppl1c4t1"
	foreign        = "f0r31gnf0r31gnf0r31g"
	planted        = "coh_man_" + ownManagement + " coh_app_" + ownApplication + " " + ownManagement + " " + ownApplication +
		" coh_man_" + foreign + " mcp_at_" + foreign
)

// A standIn is a hub that answers as it is told, and records its requests.
type standIn struct {
	*httptest.Server
	mu       sync.Mutex
	answer   http.HandlerFunc
	requests []string
}

func newStandIn(t *testing.T) *standIn {
	s := &standIn{answer: http.NotFound}
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		defer s.mu.Unlock()
		request, _ := httputil.DumpRequest(r, true)
		s.requests = append(s.requests, string(request))
		for _, name := range []string{"Retry-After", "Content-Type", "WWW-Authenticate", "Set-Cookie"} {
			w.Header().Set(name, planted)
		}
		s.answer(w, r)
	}))
	t.Cleanup(s.Close)
	return s
}

// next sets the answer, and returns the requests since the last call.
func (s *standIn) next(answer http.HandlerFunc) (requests []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	requests, s.requests, s.answer = s.requests, nil, answer
	return requests
}

func answering(status int, body string, header ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if header != nil {
			w.Header().Set(header[0], header[1])
		}
		w.WriteHeader(status)
		_, _ = io.WriteString(w, strings.NewReplacer("KEYS", planted, "HOST", r.Host).Replace(body))
	}
}

func fileFor(hubURL string) credentials.File {
	return credentials.File{TenantID: "calm-heron", ManagementKey: "coh_man_" + ownManagement, ApplicationKey: "coh_app_" + ownApplication, HubURL: hubURL}
}

func TestNoAnswerPutsAKeyInAResultOrALog(t *testing.T) {
	s, elsewhere := newStandIn(t), newStandIn(t)
	p := newProject(t, s.URL)
	p.save(fileFor(s.URL))
	const item = `{"resource_name":"KEYS","resource":"KEYS","status":"KEYS","message":"KEYS","edge_url":"KEYS","KEYS":["KEYS"]}`
	var shown strings.Builder
	for _, c := range []struct {
		answer http.HandlerFunc
		status string // what tenant_status says
	}{
		{answering(200, `{"KEYS":1,"success":true,"tenant_id":"KEYS","message":"KEYS","status":"KEYS","approval_url":"http://HOST/c/`+ownManagement+`",
			"account":{"status":"KEYS","lifecycle":"KEYS","expires_at":"KEYS","x":"\u006d`+ownManagement[1:]+`"},"bucket_usage":{"KEYS":{}},
			"resources":[`+item+`],"results":[`+item+`],"notifications":[`+item+`]}`), "[redacted]"},
		{answering(403, `{"error":"KEYS","message":"no: KEYS"}`), `"http_status":403,"message":"no: [redacted]`},
		{answering(400, `{"error":"KEYS"}`), `"http_status":400`},
		{answering(500, `{"error":{"code":"KEYS","message":"KEYS"}}`), `"http_status":500`},
		{answering(502, `<html>KEYS`), "answered HTTP 502"},
		{answering(429, `{"message":"KEYS"}`), "try again later"},
		{answering(429, ``, "Retry-After", "60"), "try again in 60 seconds"},
		{answering(307, `KEYS`, "Location", elsewhere.URL+"/"+ownManagement), "redirect"},
		{answering(200, `KEYS`), "not a hub's"},
		{answering(200, `{"other":"KEYS"}`), "not a hub's"},
		{answering(200, `{"account":"KEYS`, "Content-Length", "9999"), "broke off"},
		{answering(200, strings.Repeat(" ", 2<<20+1)), "2 MiB"},
		{func(w http.ResponseWriter, _ *http.Request) {
			conn, _, _ := http.NewResponseController(w).Hijack()
			fmt.Fprint(conn, planted+"\r\n\r\n")
			conn.Close()
		}, "did not answer in HTTP"},
	} {
		s.next(c.answer)
		feedback := p.call("give_feedback", members{"feedback": "  my remark\n"})
		sent := s.next(c.answer)
		if len(sent) != 1 || !strings.HasPrefix(sent[0], "POST /api/feedback/service ") || !strings.HasSuffix(sent[0], "\n"+`{"feedback":"my remark"}`) {
			t.Errorf("feedback was sent as %q", sent)
		}
		status := p.call("tenant_status", members{})
		p.want(status, c.status)
		fmt.Fprintln(&shown, feedback, status, p.call("claim_tenant", members{"confirmed": true}),
			p.call("provision_resource", members{"confirmed": true, "resource": "sqlite"}),
			p.call("get_cohesivity_documentation", members{"document": "docs"}),
			p.run("tenant", "status"), p.run("tenant", "claim"), p.run("tenant", "provision", "sqlite", "redis"), p.run("tenant", "env"))
		for _, request := range append(sent, s.next(nil)...) {
			if strings.Contains(request, "private-metadata") || strings.HasPrefix(request, "GET /docs") && strings.Contains(request, ownManagement) {
				t.Errorf("too much was sent: %s", request)
			}
		}
		if failed := strings.Contains(status, `"isError":true`); failed != (os.Remove(filepath.Join(p.root, ".env.local")) != nil) {
			t.Errorf("with %s, the settings file should exist only if the hub answered well", c.status)
		} else if failed {
			p.want(feedback, `{"error":"feedback_submission_failed","message":"the feedback could not be submitted, and was not sent again"}`)
		}
	}
	_ = p.session.Close()
	shown.WriteString(p.log.String())
	for _, secret := range []string{ownManagement[1:], ownApplication, foreign, "private-metadata", "my remark"} {
		if before, _, found := strings.Cut(shown.String(), secret); found {
			t.Errorf("%s was shown after: %s", secret, before[max(0, len(before)-300):])
		}
	}
	if followed := elsewhere.next(nil); followed != nil {
		t.Errorf("a redirect was followed: %q", followed)
	}
}

func TestAHubThatOnlyTheFileNamesGetsNothing(t *testing.T) {
	chosen, named := newStandIn(t), newStandIn(t)
	p := newProject(t, chosen.URL)
	p.save(fileFor(named.URL))
	p.want(p.call("tenant_status", members{}), "tenant_not_available", "no key was sent")
	if sent := append(chosen.next(nil), named.next(nil)...); sent != nil {
		t.Errorf("sent %q", sent)
	}
}

func TestAHubThatIsDownIsNamed(t *testing.T) {
	// A port that is bound and not listening refuses, and nobody else can take it.
	socket, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM, 0)
	if err != nil || syscall.Bind(socket, &syscall.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}}) != nil {
		t.Fatal("no port could be reserved")
	}
	defer syscall.Close(socket)
	bound, _ := syscall.Getsockname(socket)
	address := fmt.Sprintf("http://127.0.0.1:%d", bound.(*syscall.SockaddrInet4).Port)
	p := newProject(t, address)
	p.save(fileFor(address))
	p.want(p.run("tenant", "env"), address+" cannot be reached", "exit status 1")
}
