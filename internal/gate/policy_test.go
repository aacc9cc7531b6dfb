package gate_test

import (
	"os"
	"testing"

	"drawbridge/internal/fault"
	"drawbridge/internal/gate"
	"drawbridge/internal/gate/plan"
	"drawbridge/internal/gate/policy"
	"drawbridge/internal/testkit"
)

const needsMaintainer = `required_role = "framework-maintainer"`

func TestAProjectCanRequireAMaintainer(t *testing.T) {
	fixture, err := os.ReadFile("testdata/drawbridge.toml")
	testkit.Must(t, err)
	for name, content := range map[string]files{
		"by policy":              {policy.File: string(fixture)},
		"which none below lifts": {policy.File: needsMaintainer, "sub/" + policy.File: `required_role = "application-developer"`},
		"as CocoFrame":           {"package.json": `{"name": "cocoframe"}`},
	} {
		t.Run(name, func(t *testing.T) {
			content["sub/a"] = "old"
			p := open(t, newProject(t, content).path("sub"))
			id := p.plan(files{"a": "new"})
			refused(t, p.approve(id), fault.AccessDenied, "--role framework-maintainer")
			refused(t, p.decide(id, gate.Verdict{Choice: plan.Approve, Role: "root"}), fault.InvalidInput, "not a role")
			testkit.Must(t, p.decide(id, gate.Verdict{Choice: plan.Approve, Role: plan.Maintainer}))
			testkit.Must(t, p.execute(id))
		})
	}
}

func TestProtectedPaths(t *testing.T) {
	p := newProject(t, files{policy.File: `protected_paths = ["db/migrations/", "*.sql", "/LICENSE", "app/[id]/page.tsx", "v[12]", "cafe\u0301"]`})
	for _, name := range []string{"db/migrations/1/up", "DB/Migrations./x", "x/a.sql", "2024T10:00.sql", "license", "app/[id]/page.tsx", "v1/a", "caf\u00e9", "cafe\u0301"} {
		_, err := p.propose(whole(files{name: ""})...)
		refused(t, err, fault.AccessDenied, "protected by drawbridge.toml")
	}
	p.plan(files{"db/migrations.md": "", "x/LICENSE": "", "a.sqlite": "", "v3/a": ""})

	p.write(files{"db/schema": ""})
	_, err := open(t, p.path("db")).propose(whole(files{"migrations/a": ""})...)
	refused(t, err, fault.AccessDenied, "protected")
}

func TestAnUnreadablePolicyFailsClosed(t *testing.T) {
	p := newProject(t, nil)
	id := p.plan(files{"a": ""})
	for text, want := range map[string]string{
		"required_role = ": "drawbridge.toml:1", `required_role = "admin"`: "admin", "scripted_approval = true": "unknown setting",
		`protected_paths = "a"`: "wrong type", "version = 2": "upgrade Drawbridge",
		`protected_paths = ["[a"]`: "not a pattern", `protected_paths = ["!a"]`: "not a pattern", `protected_paths = ["../a"]`: "not a pattern",
		`protected_paths = ["."]`: "not a pattern", `protected_paths = ["src\tests"]`: "forward slashes",
		`protected_paths = ["migrations/**, LICENSE"]`: "its own quotes", `protected_paths = ["docs/** LICENSE"]`: "its own quotes",
		`protected_paths = ["~/project/a"]`: "relative to", `protected_paths = ["$HOME/a"]`: "not a pattern",
	} {
		p.write(files{policy.File: text})
		_, err := p.propose(whole(files{"a": ""})...)
		refused(t, err, fault.InvalidState, want)
		refused(t, p.approve(id), fault.InvalidState, policy.File)
	}
}

func TestTheStricterOfThenAndNowApplies(t *testing.T) {
	p := newProject(t, nil)
	before := p.plan(files{"a": ""})
	testkit.Must(t, p.approve(before))
	p.write(files{policy.File: needsMaintainer})
	refused(t, p.execute(before), fault.AccessDenied, "framework-maintainer")

	during := p.plan(files{"a": ""})
	p.write(files{policy.File: gone})
	refused(t, p.approve(during), fault.AccessDenied, "framework-maintainer")
	p.holds(nil)
}
