//go:build linux

package e2e

import (
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"drawbridge/internal/testkit"
)

// link waits for the next link to the review page.
func (m *terminal) link() string {
	m.t.Helper()
	m.await("  http://")
	start := m.matched - len("http://")
	m.await("\r\n")
	return strings.TrimSpace(m.shown[start:m.matched])
}

func visit(t *testing.T, link string) (page string) {
	t.Helper()
	req, err := http.NewRequestWithContext(t.Context(), http.MethodGet, link, nil)
	testkit.Must(t, err)
	resp, err := http.DefaultClient.Do(req)
	testkit.Must(t, err)
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	testkit.Must(t, err)
	return string(body)
}

func TestTheReviewLinkReachesOnlyThePerson(t *testing.T) {
	s := site{account: asUser, tools: sandboxTools(t)}.build(t)
	s.write(t, ".drawbridge/config.toml", "")
	if r := s.run(t, "drawbridge", "review"); r.ok || !strings.Contains(r.stderr, "person at a terminal") || r.stdout != "" {
		t.Errorf("without a terminal: %+v", r)
	}

	m := newTerminal(t, s)
	m.start("sh", "-c", "exec drawbridge review --json > ../log 2>&1")
	link := m.link()
	wantText(t, "the page", visit(t, link), "No plan is waiting")
	wantText(t, "a second visit", visit(t, link), "already used")
	m.press("\r")
	wantText(t, "the page", visit(t, m.link()), "No plan is waiting")
	m.press("\x03")
	if ok, _ := m.finish(); !ok || strings.Contains(s.read("log"), "/open/") {
		t.Errorf("success is %t, and the captured output is %q", ok, s.read("log"))
	}

	s.configure(t, "")
	scripted := s.run(t, "sh", "-c", "drawbridge review > ../link & until test -s ../link; do sleep 0.02; done; kill $!; wait $!")
	if !scripted.ok || !strings.HasPrefix(s.read("link"), "http://127.0.0.1:") {
		t.Errorf("with scripted_approval the output is %q: %+v", s.read("link"), scripted)
	}
}

func TestTheTerminalSaysWhatWasDecidedInTheBrowser(t *testing.T) {
	s := site{account: asUser, tools: sandboxTools(t)}.build(t)
	plans := map[string]string{"approve": s.try(t, "echo two > a.txt").ID, "deny": s.try(t, "echo new > new.txt").ID}
	m := newTerminal(t, s)
	m.start("drawbridge", "review", "--no-open")
	link := m.link()
	origin, _, _ := strings.Cut(link, "/open/")
	pages := origin + after(visit(t, link), `data-base="`) + "plans/"
	for choice, said := range map[string]string{"approve": "drawbridge undo %.8s", "deny": "Plan %.8s is denied."} {
		page := pages + plans[choice]
		form := url.Values{"choice": {choice}, "file": {"0"}, "hashes": {after(visit(t, page), `name="hashes" value="`)}}
		req, err := http.NewRequestWithContext(t.Context(), http.MethodPost, page+"/decision", strings.NewReader(form.Encode()))
		testkit.Must(t, err)
		req.Header = http.Header{"Origin": {origin}, "Content-Type": {"application/x-www-form-urlencoded"}}
		resp, err := http.DefaultClient.Do(req)
		testkit.Must(t, err)
		resp.Body.Close()
		m.await(fmt.Sprintf(said, plans[choice]))
	}
	m.press("\x03")
	m.finish()
}

// after returns the rest of the attribute that starts with opening.
func after(page, opening string) string {
	_, rest, _ := strings.Cut(page, opening)
	value, _, _ := strings.Cut(rest, `"`)
	return value
}

func TestASandboxThatKnowsTheReviewPortGetsNothing(t *testing.T) {
	if _, err := exec.LookPath("curl"); err != nil {
		testkit.Missing(t, "curl is not installed")
	}
	needLandlock(t, 1)
	s := site{account: asUser, tools: sandboxTools(t)}.build(t)
	plan := s.try(t, "echo two > a.txt")
	launcher := s.write(t, "bin/xdg-open", "#!/bin/sh\necho \"$@\" > ~/opened\n")
	testkit.Must(t, os.Chmod(launcher, 0o755))
	m := newTerminal(t, s)
	m.start("env", "DISPLAY=:none", "PATH="+filepath.Dir(launcher)+":"+s.tools, "drawbridge", "review")
	link := m.link()
	origin, token, _ := strings.Cut(link, "/open/")
	opened := strings.TrimSpace(s.run(t, "sh", "-c", "until test -s ~/opened; do sleep 0.02; done; cat ~/opened").stdout)
	if page, err := os.ReadFile(opened); err != nil || strings.Contains(opened, token) || !strings.Contains(string(page), link) {
		t.Fatalf("the browser was given %q, which holds %q (%v)", opened, page, err)
	}

	s.env = append(s.env, "ORIGIN="+origin, "PLAN="+plan.ID, "OPENED="+opened)
	for _, isolation := range []string{"auto", "copy"} {
		got := s.try(t, `exec >&2
			for path in "" waiting open/ history plans/$PLAN; do curl -qs --noproxy '*' -w 'status %{http_code}\n' $ORIGIN/$path; done
			curl -qs --noproxy '*' -w 'status %{http_code}\n' -H "Origin: $ORIGIN" -d choice=approve $ORIGIN/plans/$PLAN/decision
			cat "$OPENED" || echo unreadable
			drawbridge review || echo refused
			env -u DRAWBRIDGE_SANDBOX timeout 5 drawbridge review || echo refused again`, "--isolation", isolation).stderr
		if strings.Count(got, "status 404") != 6 || strings.Contains(got, "a.txt") || strings.Contains(got, token) {
			t.Errorf("%s: the sandbox got:\n%s", isolation, got)
		}
		for _, want := range []string{"unreadable", "inside a sandbox", "refused again"} {
			wantText(t, isolation, got, want)
		}
		if strings.Contains(got, "/open/") {
			t.Errorf("%s: the sandbox got a link of its own:\n%s", isolation, got)
		}
	}
	wantText(t, "the queue", visit(t, link), "1 plan to review")
	wantText(t, "a.txt", s.read("project/a.txt"), "one")
	m.press("\x03")
	ok, shown := m.finish()
	if _, err := os.Stat(opened); !ok || err == nil {
		t.Errorf("success is %t, and %s should be gone:\n%s", ok, opened, shown)
	}
}

func TestAReviewPageStartedInsideASandboxReachesNoPlan(t *testing.T) {
	needLandlock(t, 1)
	s := site{account: asUser, tools: sandboxTools(t)}.build(t)
	plan := s.try(t, "echo two > a.txt")
	for _, isolation := range []string{"auto", "copy"} {
		// It has a terminal of its own, and can drop the variable that says where it is.
		m := newTerminal(t, s)
		m.start(tryArgs("env -u DRAWBRIDGE_SANDBOX drawbridge review --no-open", "--isolation", isolation)...)
		for more := true; more && !strings.Contains(m.shown, "Press Enter"); {
			more = m.readMore()
		}
		if strings.Contains(m.shown, "Press Enter") {
			base := after(visit(t, m.link()), `data-base="`)
			_, link, _ := strings.Cut(m.shown, "http://")
			origin, _, _ := strings.Cut("http://"+link, "/open/")
			if page := visit(t, origin+base) + visit(t, origin+base+"plans/"+plan.ID); base == "" || strings.Contains(page, "echo two") {
				t.Errorf("%s: the page shows:\n%s", isolation, page)
			}
			m.press("\x03")
		} else {
			wantText(t, isolation, m.shown, "Drawbridge")
		}
		m.finish()
	}
}
