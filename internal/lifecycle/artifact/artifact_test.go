package artifact

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"drawbridge/internal/fault"
	"drawbridge/internal/gate"
	"drawbridge/internal/gate/plan"
	"drawbridge/internal/home"
	"drawbridge/internal/sys/blob"
	"drawbridge/internal/testkit"
)

type item struct {
	ID   string `json:"id"`
	Text string `json:"text"`
}

type sample struct {
	Version int    `json:"version"`
	State   string `json:"state"`
	Items   []item `json:"items"`
}

func project(t *testing.T) *gate.Gate {
	t.Helper()
	t.Setenv(home.Env, t.TempDir())
	g, err := gate.Open(t.TempDir(), nil)
	testkit.Must(t, err)
	t.Cleanup(func() { g.Close() })
	return g
}

func put(t *testing.T, path, content string) {
	t.Helper()
	testkit.Must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	testkit.Must(t, os.WriteFile(path, []byte(content), 0o600))
}

func TestSaveKeepsWhatItDoesNotKnow(t *testing.T) {
	g := project(t)
	path := filepath.Join(g.Workspace.Dir(), "a.json")
	put(t, path, "\uFEFF{\"z\": 12345678901234567890,\r\n"+`"version":1,"items":[{"id":"a","x":1},{"y":{"deep":"<é>"},"id":"b","text":"old"}]}`)
	var v sample
	doc, err := Read(g.Workspace, "a.json", &v)
	testkit.Must(t, err)
	v.Items = []item{{"b", "new"}, {"c", ""}}
	testkit.Must(t, doc.Save(t.Context(), g.Workspace, &v))
	data, err := os.ReadFile(path)
	testkit.Must(t, err)
	const want = `{"z":12345678901234567890,"version":1,"items":[{"y":{"deep":"<é>"},"id":"b","text":"new"},{"id":"c","text":""}]}`
	if got := strings.Join(strings.Fields(string(data)), ""); got != want || !strings.HasSuffix(string(data), "}\r\n") {
		t.Errorf("got %q", data)
	}
	if got := doc.Unknown(); !slices.Equal(got, []string{"z: 12345678901234567890", `items[0].y: {"deep":"<é>"}`}) {
		t.Errorf("unknown fields: %q", got)
	}

	put(t, path, "someone's edit")
	for _, d := range []*Doc{doc, New("a.json")} {
		if err := d.Save(t.Context(), g.Workspace, &v); !fault.Is(err, fault.Conflict) {
			t.Errorf("saving over an edit: %v", err)
		}
	}
}

func TestNothingIsWrittenThroughALinkOutOfTheProject(t *testing.T) {
	g, outside := project(t), t.TempDir()
	if err := os.Symlink(outside, filepath.Join(g.Workspace.Dir(), "specs")); err != nil {
		t.Skip(err)
	}
	err := New(Spec.File("a")).Save(t.Context(), g.Workspace, sample{Version: 1})
	if entries, _ := os.ReadDir(outside); !fault.Is(err, fault.AccessDenied) || len(entries) > 0 {
		t.Errorf("got %v, and outside %v", err, entries)
	}
}

func TestTheHashFollowsContentAlone(t *testing.T) {
	const base = `{"version":1,"state":"ready","a":{"state":"x","updatedAt":"2026-01-01T00:00:00Z","value":{"createdAt":"2020-01-01T00:00:00Z"}},"b":["é",2]}`
	hash := func(text string) string {
		doc, err := Parse("f", []byte(text), new(sample))
		testkit.Must(t, err)
		return doc.Hash()
	}
	// Approvals on people's machines depend on this form.
	if hash(base) != blob.Hash([]byte(`{"a":{"state":"x","value":{"createdAt":"2020-01-01T00:00:00Z"}},"b":["é",2],"version":1}`)) {
		t.Error("the canonical form changed")
	}
	for edit, same := range map[[2]string]bool{
		{"ready", "approved"}: true, {"2026", "2027"}: true, {"2026-01-01T", "2026-01-01 "}: true, {",", ",\r\n  "}: true, {`{"version`, "\uFEFF{\"version"}: true, {"é", `\u00e9`}: true,
		{`"version":1,"state":"ready"`, `"state":"ready","version":1`}: true,
		{`"x"`, `"y"`}: false, {"2020", "2021"}: false, {`"é",2`, `2,"é"`}: false, {`"b"`, `"new":0,"b"`}: false, {"2026-01-01T00:00:00Z", "also do this"}: false,
	} {
		if got := hash(strings.ReplaceAll(base, edit[0], edit[1])) == hash(base); got != same {
			t.Errorf("%q: same hash is %t", edit, got)
		}
	}
}

func TestBadFilesAreNamedWithTheirCause(t *testing.T) {
	for text, cause := range map[string]string{
		"": "empty", "[]": "not a JSON object", "{\n<<<<<<< HEAD": "line 2", `{"version":1} x`: "line 1", "{}": "version", `{"version":7}`: "7",
		`{"version":1,"items":3}`: "items must be a list", `{"version":1,"state":"a","State":"b"}`: "twice", "{\"a\":\"\xe9\"}": "UTF-8",
		strings.Repeat("[", 99) + strings.Repeat("]", 99): "nested", `{"version":"1"}`: "must be written 1", `{"version":1,"items":[{"ID":"a"}]}`: `spelt "id"`,
		strings.Repeat(" ", MaxSize+1): "1 MiB",
	} {
		if _, err := Parse("f.json", []byte(text), new(sample)); err == nil || !strings.Contains(err.Error(), "f.json") || !strings.Contains(err.Error(), cause) {
			t.Errorf("%.40q: want %q, got %v", text, cause, err)
		}
	}
}

func TestTheLedger(t *testing.T) {
	g := project(t)
	s := Subject{Spec, "wishlist", "abc"}
	want := func(g *gate.Gate, s Subject, marked bool, want Approval) {
		t.Helper()
		if got, err := Check(g.Workspace, s, marked); got != want || err != nil {
			t.Errorf("%v is %s (%v), want %s", s, got, err, want)
		}
	}
	want(g, s, false, Unapproved)
	want(g, s, true, NeedsConfirmation)
	testkit.Must(t, Approve(t.Context(), g, s, plan.ByCLI))
	want(g, s, false, Approved)
	want(g, Subject{Spec, "wishlist", "abd"}, true, Lapsed)
	want(g, Subject{UX, "wishlist", "abc"}, false, Unapproved)
	want(g.At("web"), s, false, Unapproved)

	other := Subject{Spec, "other", "abc"}
	from, _ := place(g.Workspace, s)
	to, _ := place(g.Workspace, other)
	testkit.Must(t, os.Rename(from, to))
	if got, err := Check(g.Workspace, other, false); got == Approved || !fault.Is(err, fault.InvalidState) {
		t.Errorf("another spec's approval gave %s, %v", got, err)
	}
}

func TestVersion1OfTheLedgerStillReads(t *testing.T) {
	g := project(t)
	sealed, err := os.ReadFile("testdata/approval-v1.json")
	testkit.Must(t, err)
	put(t, g.Workspace.Home().Path("signing.key"), "drawbridge-key-v1:"+strings.Repeat("01", 32))
	put(t, g.Workspace.StatePath("approvals", "1f501ee4bf4422537d46a24bad580b5c.json"), string(sealed))
	if got, err := Check(g.Workspace, Subject{Spec, "wishlist", "abc"}, false); got != Approved {
		t.Errorf("got %s, %v", got, err)
	}
}

func FuzzParse(f *testing.F) {
	f.Add(`{"version":1,"items":[{"id":"a","x":[1.0,null]}],"é":{}}`)
	f.Add(`{"version":1,"items":[null],"State":"a"}`)
	f.Fuzz(func(t *testing.T, text string) {
		doc, err := Parse("f", []byte(text), new(sample))
		if err != nil {
			return
		}
		doc.Unknown()
		if again, err := Parse("f", []byte(doc.tree.text(false)), new(sample)); err != nil || again.Hash() != doc.Hash() {
			t.Errorf("writing it back changed it: %v", err)
		}
	})
}
