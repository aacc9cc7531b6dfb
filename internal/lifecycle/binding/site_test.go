package binding_test

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"drawbridge/internal/app"
	"drawbridge/internal/fault"
	"drawbridge/internal/gate"
	"drawbridge/internal/gate/plan"
	"drawbridge/internal/gate/proposal"
	"drawbridge/internal/home"
	"drawbridge/internal/lifecycle/artifact"
	"drawbridge/internal/lifecycle/feature"
	"drawbridge/internal/lifecycle/ref"
	"drawbridge/internal/lifecycle/ux"
	"drawbridge/internal/sys/blob"
	"drawbridge/internal/testkit"
	"drawbridge/internal/workspace"
)

type files = map[string]string

const (
	specFile    = "specs/cart/spec.json"
	refFile     = "refs/mock/ref.json"
	uxFile      = "ux/cart/ux.json"
	profileFile = "cocoframe.design.json"
)

var (
	cocoFrame = files{"package.json": `{"dependencies": {"@cocoframe/core": "1"}}`}
	optedIn   = files{"drawbridge.toml": "\uFEFF# ours\r\nrequire_specs = true\r\n"}
	page      = files{"app/routes/cart.page.tsx": "export default () => <main />\n"}

	mechanical = plan.Workflow{Version: 1, Intent: plan.Mechanical}
	visual     = declare("cart", "none")
	afterMock  = declare("cart", "mock")
	notVisual  = declare("cart", plan.NotApplicable)
)

func declare(feature, reference string) plan.Workflow {
	return plan.Purpose{Feature: feature, Reference: reference}.Workflow()
}

// A site is a project that holds the files in testdata, none of them confirmed.
type site struct {
	*gate.Session
	t *testing.T
}

func newSite(t *testing.T, extra files) *site {
	t.Helper()
	t.Setenv("HOME", t.TempDir())
	t.Setenv(home.Env, t.TempDir())
	dir := testkit.Repo(t, extra)
	testkit.Must(t, os.CopyFS(dir, os.DirFS("testdata")))
	g, err := app.Open(dir)
	testkit.Must(t, err)
	s := &site{g.NewSession(), t}
	t.Cleanup(func() { s.End(); g.Close() })
	return s
}

// readySite has been inspected, and all in it is approved.
func readySite(t *testing.T, extra files) *site {
	t.Helper()
	s := newSite(t, extra)
	s.MarkInspected()
	s.approveSpec("cart")
	s.approveRef()
	s.approveUX()
	return s
}

func (s *site) approveSpec(id string) {
	s.t.Helper()
	f, err := feature.Find(s.Workspace, id)
	testkit.Must(s.t, err)
	testkit.Must(s.t, feature.Approve(s.t.Context(), s.Gate, id, f.Hash, plan.ByCLI))
}

func (s *site) approveRef() {
	s.t.Helper()
	r, err := ref.Load(s.Workspace, "mock")
	testkit.Must(s.t, err)
	testkit.Must(s.t, artifact.Approve(s.t.Context(), s.Gate, artifact.Subject{Kind: artifact.Ref, ID: "mock", Hash: r.Hash}, plan.ByCLI))
}

func (s *site) approveUX() {
	s.t.Helper()
	u, err := ux.Load(s.Workspace, "cart")
	testkit.Must(s.t, err)
	testkit.Must(s.t, artifact.Approve(s.t.Context(), s.Gate, artifact.Subject{Kind: artifact.UX, ID: "cart", Hash: u.Hash}, plan.ByCLI))
}

func (s *site) read(name string) string {
	text, _ := os.ReadFile(filepath.Join(s.Workspace.Dir(), name))
	return string(text)
}

func (s *site) write(content files) {
	s.t.Helper()
	for name, text := range content {
		testkit.Must(s.t, os.MkdirAll(filepath.Dir(filepath.Join(s.Workspace.Dir(), name)), 0o755))
		testkit.Must(s.t, os.WriteFile(filepath.Join(s.Workspace.Dir(), name), []byte(text), 0o644))
	}
}

// reword changes what an artifact says. Each has the word once.
func (s *site) reword(name string) {
	s.t.Helper()
	s.write(files{name: strings.Replace(s.read(name), "Plain", "Fancy", 1)})
}

func (s *site) propose(w plan.Workflow, content files) (*plan.Plan, error) {
	p := proposal.Proposal{Workflow: &w}
	for name, text := range content {
		p.Files = append(p.Files, proposal.File{Path: name, Content: &text})
	}
	return s.Propose(s.t.Context(), p)
}

func (s *site) plan(w plan.Workflow, content files) *plan.Plan {
	s.t.Helper()
	p, err := s.propose(w, content)
	testkit.Must(s.t, err)
	return p
}

// offer makes a sandbox's plan. Empty content deletes a file.
func (s *site) offer(w *plan.Workflow, content files) *plan.Plan {
	s.t.Helper()
	o := &plan.Draft{Project: s.Workspace, Workflow: plan.Purpose{}.Workflow(), SourceID: "view", Origin: plan.Origin{Kind: plan.FromTry}, Content: blob.Set{}}
	if w != nil {
		o.Workflow = *w
	}
	for name, text := range content {
		path, err := s.Workspace.Path(name)
		testkit.Must(s.t, err)
		c := workspace.Change{Path: path, After: workspace.Absent}
		c.Before, err = s.Workspace.Stat(path)
		testkit.Must(s.t, err)
		o.Content.Add([]byte(s.read(name)))
		if o.Content.Add([]byte(text)); text != "" {
			c.After = workspace.StateOf([]byte(text), workspace.NewFileMode())
		}
		o.Changes = append(o.Changes, c)
	}
	p, err := s.Offer(s.t.Context(), o)
	testkit.Must(s.t, err)
	return p
}

func (s *site) approve(p *plan.Plan, targets ...string) error {
	_, err := s.Decide(s.t.Context(), p.ID, gate.Verdict{Choice: plan.Approve, Role: plan.Maintainer, Channel: plan.ByCLI, Targets: targets})
	return err
}

func (s *site) land(p *plan.Plan) *plan.Execution {
	s.t.Helper()
	testkit.Must(s.t, s.approve(p))
	e, err := s.Execute(s.t.Context(), p.ID)
	testkit.Must(s.t, err)
	return e.Execution
}

func both(a, b files) files {
	all := maps.Clone(a)
	maps.Copy(all, b)
	return all
}

func refused(t *testing.T, err error, code fault.Code, text string) {
	t.Helper()
	if !fault.Is(err, code) || !strings.Contains(err.Error(), text) || fault.From(err).Next == "" {
		t.Fatalf("got %v, want %s with %q and a remedy", err, code, text)
	}
}

func warns(t *testing.T, p *plan.Plan, text string) {
	t.Helper()
	if said := fmt.Sprint(p.Warnings); !strings.Contains(said, text) {
		t.Errorf("the warnings are %s, want %q", said, text)
	}
}
