package feature_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"drawbridge/internal/fault"
	"drawbridge/internal/gate"
	"drawbridge/internal/gate/plan"
	"drawbridge/internal/lifecycle/artifact"
	"drawbridge/internal/lifecycle/feature"
	"drawbridge/internal/testkit"
)

const (
	kit  = "# Login\n\n**Status**: Draft\n\n1. **Given** a user, **When** they sign in, **Then** they see home\n"
	kiro = "### Requirement 1\n\n1. WHEN asked THE system SHALL answer\n"
	ours = `{"version": 1, "feature": {"id": "login", "title": "Login", "brief": "b"}, "mode": "quick", "state": "draft", "answers": {},
		"createdAt": "2026-01-01T00:00:00.000Z", "updatedAt": "2026-01-01T00:00:00.000Z"}`
)

func open(t *testing.T, files map[string]string) *gate.Gate {
	t.Helper()
	t.Setenv("DRAWBRIDGE_HOME", filepath.Join(t.TempDir(), "home"))
	g, err := gate.Open(testkit.Repo(t, files), nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = g.Close() })
	return g
}

func write(t *testing.T, g *gate.Gate, file, text string) {
	t.Helper()
	file = filepath.Join(g.Workspace.Dir(), file)
	if err := os.MkdirAll(filepath.Dir(file), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(file, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
}

func find(t *testing.T, g *gate.Gate, name string) *feature.Feature {
	t.Helper()
	f, err := feature.Find(g.Workspace, name)
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func TestEveryFeatureHasAnIDOfItsOwn(t *testing.T) {
	files := map[string]string{"specs/login/spec.json": ours, "specs/login/spec.md": kit, "specs/pay/spec.md": kit, "specs/kiro-pay/spec.md": kit}
	for _, name := range []string{"login", "pay", "a b", "a-b", "予約", "注文", "Only One", strings.Repeat("x", 120)} {
		files[".kiro/specs/"+name+"/requirements.md"] = kiro
	}
	g := open(t, files)
	seen := map[string]bool{}
	for _, f := range feature.All(g.Workspace) {
		if slug, _ := artifact.Slug(f.ID); slug != f.ID || seen[f.ID] || find(t, g, f.ID).File != f.File {
			t.Errorf("%q does not identify %s", f.ID, f.File)
		}
		seen[f.ID] = true
	}
	if len(seen) != len(files) {
		t.Errorf("found %d of %d features", len(seen), len(files))
	}
	for name, file := range map[string]string{
		"login": "specs/login/spec.json", "spec-kit-login": "specs/login/spec.md", "kiro-login": ".kiro/specs/login/requirements.md",
		"only-one": ".kiro/specs/Only One/requirements.md", "kiro-only-one": ".kiro/specs/Only One/requirements.md",
		".kiro/specs/予約/": ".kiro/specs/予約/requirements.md",
	} {
		if got := find(t, g, name).File; got != file {
			t.Errorf("%s is %s, want %s", name, got, file)
		}
	}
	if _, err := feature.Find(g.Workspace, "pay"); !fault.Is(err, fault.InvalidInput) || !strings.Contains(fault.From(err).Next, "spec-kit-pay") {
		t.Errorf("a name that two have: %v", err)
	}
	if _, err := feature.Find(g.Workspace, "none"); !fault.Is(err, fault.SpecRequired) {
		t.Errorf("a name that none has: %v", err)
	}
}

func TestAnApprovalBelongsToOneFolderAndItsContent(t *testing.T) {
	const file = "specs/login/spec.md"
	g := open(t, map[string]string{file: kit})
	want := func(name string, approval artifact.Approval) {
		t.Helper()
		f := find(t, g, name)
		if f.Approval != approval || (f.RequireApproved() == nil) != (approval == artifact.Approved) {
			t.Fatalf("%s is %s, want %s", name, f.Approval, approval)
		}
	}
	approve := func(hash string) error { return feature.Approve(t.Context(), g, "specs/login", hash, plan.ByCLI) }
	want("login", artifact.Unapproved)
	write(t, g, file, strings.Replace(kit, "Draft", "Approved", 1))
	want("login", artifact.NeedsConfirmation)
	if err := approve("another"); !fault.Is(err, fault.Conflict) {
		t.Fatalf("approving what was not shown: %v", err)
	}
	if err := approve(find(t, g, "login").Hash); err != nil {
		t.Fatal(err)
	}
	want("login", artifact.Approved)

	write(t, g, ".kiro/specs/login/requirements.md", kiro)
	want("spec-kit-login", artifact.Approved)
	want("kiro-login", artifact.Unapproved)

	write(t, g, file, kit+"\nFor [NEEDS CLARIFICATION: whom?]\n")
	want("spec-kit-login", artifact.Lapsed)
	if err := approve(find(t, g, "spec-kit-login").Hash); err == nil || !strings.Contains(err.Error(), "whom?") {
		t.Errorf("approving an open question: %v", err)
	}
}
