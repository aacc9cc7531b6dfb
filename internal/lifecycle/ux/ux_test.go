package ux

import (
	"bytes"
	"image/png"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"

	"drawbridge/internal/fault"
	"drawbridge/internal/gate"
	"drawbridge/internal/gate/plan"
	"drawbridge/internal/lifecycle/artifact"
	"drawbridge/internal/lifecycle/ref"
	"drawbridge/internal/testkit"
	"drawbridge/internal/testkit/browsertest"
)

func fixture(t *testing.T) (*gate.Gate, *Contract) {
	t.Helper()
	t.Setenv("DRAWBRIDGE_HOME", t.TempDir()+"/home")
	text, err := os.ReadFile("testdata/ux-v1.json")
	testkit.Must(t, err)
	g, err := gate.Open(testkit.Repo(t, map[string]string{"ux/pay/ux.json": string(text)}), nil)
	testkit.Must(t, err)
	t.Cleanup(func() { g.Close() })
	u, err := Open(g.Workspace, "pay")
	testkit.Must(t, err)
	return g, u
}

func TestChecks(t *testing.T) {
	g, _ := fixture(t)
	for _, tc := range []struct {
		code, state string
		edit        func(*Contract)
	}{
		{"UX_ACTORS_MISSING", "designing-journey", func(u *Contract) { u.Actors = nil }},
		{"UX_STEP_UNKNOWN", "designing-journey", func(u *Contract) { u.Journeys[0].Steps[1].Next = []string{"x"} }},
		{"UX_JOURNEY_ROOT_INVALID", "designing-journey", func(u *Contract) { u.Journeys[0].Steps[0].Next = nil }},
		{"UX_JOURNEY_DEAD_END", "designing-journey", func(u *Contract) { u.Journeys[0].Steps[0].Next = nil }},
		{"UX_JOURNEY_TERMINAL_MISSING", "designing-journey", func(u *Contract) { u.Journeys[0].Steps[1].Next = []string{"shopper-2"} }},
		{"UX_REQUIRED_STATE_MISSING", "designing-states", func(u *Contract) { u.States = u.States[:8] }},
		{"UX_TRANSITION_STATE_UNKNOWN", "designing-states", func(u *Contract) { u.Transitions = []Transition{{From: "x"}} }},
		{"UX_INTERACTION_STATE_UNKNOWN", "designing-interactions", func(u *Contract) { u.Interactions = []Interaction{{StateID: "x"}} }},
		{"UX_COMPONENT_UNAUDITED", "recommending-visuals", func(u *Contract) { u.Components = nil }},
		{"UX_REUSE_TARGET_UNKNOWN", "recommending-visuals", func(u *Contract) { u.Inventory = nil }},
		{consentRequired, "awaiting-consent", func(u *Contract) { u.Components[1].Consent = "declined" }},
	} {
		u, err := Open(g.Workspace, "pay")
		testkit.Must(t, err)
		testkit.Must(t, u.Complete())
		tc.edit(u)
		if found := u.Check().Diagnostics; !slices.ContainsFunc(found, func(d Diagnostic) bool { return d.Code == tc.code }) || u.designState() != tc.state {
			t.Errorf("want %s and %s, got %s with %v", tc.code, tc.state, u.designState(), found)
		}
	}
}

func TestFromPreviewToHandoff(t *testing.T) {
	browser := browsertest.Start(t)
	g, u := fixture(t)
	ctx, w := t.Context(), g.Workspace
	rewrite := func(edits ...string) {
		text, err := artifact.ReadFile(w, u.File())
		testkit.Must(t, err)
		testkit.Must(t, artifact.WriteFile(w, u.File(), []byte(strings.NewReplacer(edits...).Replace(string(text)))))
		u, err = Open(w, "pay")
		testkit.Must(t, err)
	}
	approve := func() error { return Approve(ctx, g, "pay", u.Hash, plan.Developer, plan.ByCLI) }
	testkit.Must(t, u.Capture(ctx, browser.Screenshots, nil))
	shot := u.LatestPreview().Screenshots[0]
	image, err := ref.ReadImage(w, shot.File)
	testkit.Must(t, err)
	if size, err := png.DecodeConfig(bytes.NewReader(image)); err != nil || size.Width != 320 {
		t.Fatalf("the first picture is %+v: %v", size, err)
	}

	const claim = `"state": "approved", "approval": {"revision": 1, "reviewerRole": "application-developer", "contractHash": "a", "previewHash": "b", "approvedAt": "c"}`
	rewrite(`"state": "preview-ready"`, claim)
	if u.Approved() || u.Status().State != "needs-confirmation" || !fault.Is(u.HandOff(ctx), fault.ApprovalRequired) {
		t.Errorf("a file approved itself: %s", u.Standing)
	}
	rewrite(claim, `"state": "preview-ready"`)
	testkit.Must(t, artifact.WriteFile(w, shot.File, []byte("other")))
	if err := approve(); !fault.Is(err, fault.Conflict) {
		t.Errorf("approving a swapped picture: %v", err)
	}
	testkit.Must(t, artifact.WriteFile(w, shot.File, image))
	shown := u.Hash
	testkit.Must(t, approve())
	rewrite("\n", "\r\n")
	testkit.Must(t, u.HandOff(ctx))
	r, err := ref.Open(w, "pay")
	testkit.Must(t, err)
	if rewrite(); !u.Approved() || u.Hash != shown || len(r.References) != 5 || r.Ready() || !strings.Contains(u.Markdown(), "Zoë") {
		t.Errorf("after the handoff it is %s, with %d references:\n%s", u.Standing, len(r.References), u.Markdown())
	}
	if rewrite("A receipt", "An advert"); u.Standing != artifact.Lapsed || !fault.Is(approve(), fault.Conflict) {
		t.Errorf("an edited contract is %s, or can be approved with old pictures", u.Standing)
	}
}

func TestFeedbackOnARunningPageIsKeptForTheNextPreview(t *testing.T) {
	browser := browsertest.Start(t)
	g, u := fixture(t)
	ctx := t.Context()
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/gone" {
			w.WriteHeader(http.StatusNotFound)
		}
		_, _ = io.WriteString(w, "<h1>Pay</h1>")
	}))
	defer site.Close()
	approve := func() error { return Approve(ctx, g, "pay", u.Hash, plan.Developer, plan.ByCLI) }

	if err := u.Capture(ctx, browser.Screenshots, []string{site.URL + "/gone"}); err == nil || u.LatestPreview() != nil {
		t.Fatalf("a missing page was previewed: %v", err)
	}
	testkit.Must(t, u.Capture(ctx, browser.Screenshots, []string{site.URL}))
	if err := u.Revise(ctx, " "); err == nil || !strings.Contains(err.Error(), "feedback is empty") {
		t.Errorf("blank feedback: %v", err)
	}
	testkit.Must(t, u.Revise(ctx, "Too dark"))
	if err := approve(); !fault.Is(err, fault.Conflict) {
		t.Errorf("approving a preview that was sent back: %v", err)
	}
	testkit.Must(t, u.Capture(ctx, browser.Screenshots, []string{site.URL}))
	if p := u.LatestPreview(); p.Revision != 2 || p.URL != site.URL || len(p.Screenshots) != 5 || len(p.Feedback) != 1 || p.Feedback[0].Message != "Too dark" {
		t.Errorf("the second preview is %+v", p)
	}
	testkit.Must(t, approve())
}
