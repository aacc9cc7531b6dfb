package gate_test

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"drawbridge/internal/fault"
	"drawbridge/internal/gate"
	"drawbridge/internal/gate/plan"
	"drawbridge/internal/gate/proposal"
	"drawbridge/internal/home"
	"drawbridge/internal/review/textview"
	"drawbridge/internal/sys/blob"
	"drawbridge/internal/testkit"
	"drawbridge/internal/workspace"
)

// files is content by slash-separated path.
type files map[string]string

// gone, as content, deletes a file.
const gone = "<gone>"

// A project is a folder with its own Drawbridge folder and an agent's session.
type project struct {
	*gate.Session
	t *testing.T
}

func refused(t *testing.T, err error, code fault.Code, text string) {
	t.Helper()
	if !fault.Is(err, code) || !strings.Contains(err.Error(), text) {
		t.Fatalf("got %v, want %s with %q", err, code, text)
	}
}

func newProject(t *testing.T, content files) *project { return newProjectIn(t, t.TempDir(), content) }

func newProjectIn(t *testing.T, dir string, content files) *project {
	t.Helper()
	t.Setenv("HOME", dir)
	t.Setenv(home.Env, filepath.Join(dir, "home"))
	testkit.Must(t, os.MkdirAll(filepath.Join(dir, "project", ".git"), 0o755))
	p := open(t, filepath.Join(dir, "project"))
	p.write(content)
	return p
}

func open(t *testing.T, dir string) *project {
	t.Helper()
	g, err := gate.Open(dir, gate.NoRules{})
	testkit.Must(t, err)
	p := &project{g.NewSession(), t}
	t.Cleanup(func() {
		p.End()
		g.Close()
	})
	return p
}

func (p *project) path(name string) string { return filepath.Join(p.Workspace.Dir(), name) }

func (p *project) record(id, kind string) string {
	return p.Workspace.StatePath("records", "operations", id, kind+".json")
}

func (p *project) write(content files) {
	p.t.Helper()
	for name, text := range content {
		testkit.Must(p.t, os.MkdirAll(filepath.Dir(p.path(name)), 0o755))
		if text == gone {
			testkit.Must(p.t, os.Remove(p.path(name)))
		} else {
			testkit.Must(p.t, os.WriteFile(p.path(name), []byte(text), 0o644))
		}
	}
}

// filesIn reads the files in dir. An empty folder is listed with a final slash.
func filesIn(t *testing.T, dir string) files {
	t.Helper()
	found := files{}
	testkit.Must(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || name == ".":
		case name == ".git" || name == workspace.RecordsDir:
			return fs.SkipDir
		case entry.IsDir():
			if inside, _ := os.ReadDir(filepath.Join(dir, name)); len(inside) == 0 {
				found[name+"/"] = ""
			}
		case entry.Type().IsRegular():
			var text []byte
			text, err = os.ReadFile(filepath.Join(dir, name))
			found[name] = string(text)
		}
		return err
	}))

	return found
}

func (p *project) holds(want files) {
	p.t.Helper()
	if got := filesIn(p.t, p.Workspace.Dir()); !maps.Equal(got, want) {
		p.t.Fatalf("the project holds %q, want %q", got, want)
	}
}

func (p *project) propose(changes ...proposal.File) (*plan.Plan, error) {
	return p.Propose(p.t.Context(), proposal.Proposal{Files: changes, Workflow: &plan.Workflow{Version: 1, Intent: plan.Mechanical}})
}

func whole(content files) (changes []proposal.File) {
	for _, name := range slices.Sorted(maps.Keys(content)) {
		changes = append(changes, proposal.File{Path: name, Content: new(content[name])})
	}
	return changes
}

// plan proposes content as an agent does, and returns the plan's id.
func (p *project) plan(content files) string {
	p.t.Helper()
	planned, err := p.propose(whole(content)...)
	testkit.Must(p.t, err)
	return planned.ID
}

// offer stores content as a sandbox does.
func (p *project) offer(content files) *plan.Plan {
	p.t.Helper()
	o := &plan.Draft{Project: p.Workspace, Workflow: plan.Purpose{}.Workflow(), SourceID: "view", Origin: plan.Origin{Kind: plan.FromTry}, Content: blob.Set{}}
	for name, text := range content {
		path, err := p.Workspace.Path(name)
		testkit.Must(p.t, err)
		c := workspace.Change{Path: path, After: workspace.Absent}
		c.Before, err = p.Workspace.Stat(path)
		testkit.Must(p.t, err)
		if old, err := os.ReadFile(p.path(name)); err == nil {
			o.Content.Add(old)
		}
		if text != gone {
			o.Content.Add([]byte(text))
			c.After = workspace.StateOf([]byte(text), max(c.Before.Mode, workspace.File|0o600))
		}
		o.Changes = append(o.Changes, c)
	}
	planned, err := p.Offer(p.t.Context(), o)
	testkit.Must(p.t, err)
	return planned
}

func (p *project) decide(id string, v gate.Verdict) error {
	if v.Channel = plan.ByHost; v.Role == "" {
		v.Role = plan.Developer
	}
	_, err := p.Decide(p.t.Context(), id, v)
	return err
}

func (p *project) approve(id string, targets ...string) error {
	return p.decide(id, gate.Verdict{Choice: plan.Approve, Targets: targets})
}

func (p *project) execute(id string) error {
	_, err := p.Execute(p.t.Context(), id)
	return err
}

// land approves and writes an agent's plan.
func (p *project) land(id string) {
	p.t.Helper()
	testkit.Must(p.t, p.approve(id))
	testkit.Must(p.t, p.execute(id))
}

func (p *project) find(id string) *plan.Record {
	p.t.Helper()
	rec, err := p.Find(p.t.Context(), id)
	testkit.Must(p.t, err)
	return rec
}

func (p *project) is(id string, want plan.Status) {
	p.t.Helper()
	if got := p.find(id).Status; got != want {
		p.t.Fatalf("the plan is %s, want %s", got, want)
	}
}

func (p *project) review(id string) string {
	p.t.Helper()
	r, err := p.Review(p.t.Context(), id)
	testkit.Must(p.t, err)
	defer r.Close()
	var text strings.Builder
	testkit.Must(p.t, textview.Printer{W: &text}.Review(r, r.Changes))
	return text.String()
}
