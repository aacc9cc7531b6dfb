package mcpserver

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"drawbridge/internal/app"
	"drawbridge/internal/fault"
	"drawbridge/internal/gate/plan"
	"drawbridge/internal/lifecycle"
	"drawbridge/internal/lifecycle/qa"
	"drawbridge/internal/testkit"
)

const kiroSpec = "### Requirement 1\n\n1. WHEN asked THE system SHALL answer\n"

func (a *testAgent) workflow(arguments object) workflowStatusResult {
	return dataOf[workflowStatusResult](a.call("workflow_status", arguments))
}

func TestWorkflowStatusFollowsAnApproval(t *testing.T) {
	const file = ".kiro/specs/help/requirements.md"
	a := setup{}.on(t, files{file: kiroSpec})
	r := a.workflow(object{}).Records[0]
	if r.State != "ready" || r.Source != "kiro" || !r.Valid || r.Version != 1 || len(r.Criteria) != 1 {
		t.Fatalf("got %+v", r)
	}
	contains(t, r.NextAction, "drawbridge spec approve help")

	g, err := app.Open(a.dir)
	testkit.Must(t, err)
	defer g.Close()
	testkit.Must(t, lifecycle.Approve(t.Context(), g, lifecycle.Decision{Lifecycle: r.Lifecycle, ID: r.ID, Hash: r.Hash, Channel: plan.ByCLI}))
	if r := a.workflow(object{}).Records[0]; r.State != "approved" {
		t.Errorf("after approval: %+v", r)
	}
	testkit.Must(t, os.WriteFile(filepath.Join(a.dir, file), []byte(kiroSpec+"2. IF not THEN it SHALL wait\n"), 0o644))
	contains(t, a.workflow(object{}).NextAction, file, "(lapsed)", "spec approve help")
}

func TestWorkflowStatusShowsStaleQA(t *testing.T) {
	const file = ".kiro/specs/help/requirements.md"
	a := setup{}.on(t, files{file: kiroSpec})
	g, err := app.Open(a.dir)
	testkit.Must(t, err)
	defer g.Close()
	approve := func() {
		hash := a.workflow(object{}).Records[0].Hash
		testkit.Must(t, lifecycle.Approve(t.Context(), g, lifecycle.Decision{Lifecycle: "cocospec", ID: "help", Hash: hash, Channel: plan.ByCLI}))
	}
	approve()
	p, err := qa.Create(t.Context(), g.Workspace, "help", "standard")
	testkit.Must(t, err)
	passed, err := p.Judge("acceptance-1", "passed", "I asked, and it answered")
	testkit.Must(t, err)
	testkit.Must(t, p.Attest(t.Context(), passed))
	if r := a.workflow(object{"feature": "help"}).Records[1]; r.Lifecycle != "cocoqa" || r.State != "draft" {
		t.Errorf("with fresh evidence: %+v", r)
	}
	testkit.Must(t, os.WriteFile(filepath.Join(a.dir, file), []byte(kiroSpec+"2. IF not THEN it SHALL wait\n"), 0o644))
	approve()
	contains(t, a.workflow(object{}).NextAction, "qa/help/qa.json (stale)")
}

func TestBrokenArtifactsAreNamedAndTheRestAreListed(t *testing.T) {
	causes := files{
		"specs/cut/spec.json": "JSON", "specs/later/spec.json": "version", "specs/big/spec.json": "MiB",
		"specs/Odd Name/spec.json": "not an id", "specs/latin/spec.md": "UTF-8",
		"ux/a/ux.json": "JSON", "refs/a/ref.json": "version", "qa/a/qa.json": "JSON",
	}
	a := setup{}.on(t, files{
		"specs/cut/spec.json": `{"version": 1,`, "specs/later/spec.json": `{"version": 2}`, "specs/big/spec.json": strings.Repeat(" ", 1<<20+1),
		"specs/Odd Name/spec.json": "{}", "specs/latin/spec.md": "caf\xe9", ".kiro/specs/help/requirements.md": kiroSpec,
		"ux/a/ux.json": "{", "refs/a/ref.json": `{"version": 2}`, "qa/a/qa.json": "<<<<<<< HEAD", "cocoframe.design.json": "{",
	})
	status := a.workflow(object{})
	if status.Total != len(causes)+1 {
		t.Fatalf("got %+v", status)
	}
	for _, r := range status.Records {
		if r.ID == "help" {
			continue
		}
		if r.Valid || r.State != "invalid" || r.Version != 0 || r.NextAction == "" {
			t.Errorf("got %+v", r)
		}
		for file, cause := range causes {
			if strings.HasPrefix(file, r.File) {
				contains(t, r.Issue, file, cause)
			}
		}
	}
	found := 0
	for _, d := range dataOf[doctorResult](a.call("project_doctor", object{})).Diagnostics {
		if d.Category == "lifecycle" && d.Severity == app.Error && d.Suggestion != "" {
			found++
		}
	}
	if found != len(causes)+1 {
		t.Errorf("the doctor found %d, want these %d and the Design Profile", found, len(causes))
	}
	if only := a.workflow(object{"lifecycle": "cocoref"}); only.Total != 1 || only.Records[0].File != "refs/a/ref.json" {
		t.Errorf("filtered: %+v", only)
	}
	a.call("workflow_status", object{"lifecycle": "other"}).refused(fault.InvalidInput, "cocospec")
}

func TestWorkflowStatusPagesRecordsAndCriteria(t *testing.T) {
	const specs, criteria = 30, 21
	content := files{}
	for i := range specs {
		content[fmt.Sprintf(".kiro/specs/f%d/requirements.md", i)] = kiroSpec + strings.Repeat("1. WHEN "+strings.Repeat("<", 600)+"\n", criteria-1)
	}
	a := setup{}.on(t, content)
	walk := func(arguments object, visit func(lifecycle.Record)) {
		for {
			page := a.workflow(arguments)
			if encoded, _ := json.Marshal(page); len(encoded) > pageBytes {
				t.Fatalf("a page has %d bytes", len(encoded))
			}
			for _, r := range page.Records {
				visit(r)
			}
			if arguments["cursor"] = page.NextCursor; page.NextCursor == "" {
				return
			}
		}
	}
	seen := map[string]int{}
	walk(object{"lifecycle": "cocospec"}, func(r lifecycle.Record) {
		if seen[r.ID]++; !r.More || r.Counts.Criteria != criteria {
			t.Errorf("%s does not say that it has more criteria", r.ID)
		}
	})
	walk(object{"feature": "f7"}, func(r lifecycle.Record) {
		for _, c := range r.Criteria {
			seen[c.ID]++
		}
	})
	for id, times := range seen {
		if times != 1 || len(seen) != specs+criteria {
			t.Fatalf("saw %s %d times, among %d", id, times, len(seen))
		}
	}
}
