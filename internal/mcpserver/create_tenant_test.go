package mcpserver

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"drawbridge/internal/hub"
	"drawbridge/internal/tenant/hubs"
	"drawbridge/internal/testkit"
	"drawbridge/internal/testkit/hubtest"
)

// createTenant also reports whether the guidance is now written.
func (a *testAgent) createTenant(state string, answer *mcp.ElicitResult) (*mcp.CallToolResult, bool) {
	a.t.Helper()
	params := &mcp.CallToolParams{Name: "create_tenant", Arguments: object{"project_root": a.dir, "confirmed": true}, RequestState: state}
	if answer != nil {
		params.InputResponses = mcp.InputResponseMap{"setup": answer}
	}
	result, err := a.CallTool(a.t.Context(), params)
	testkit.Must(a.t, err)
	if result.IsError {
		a.t.Fatal(result.Content[0].(*mcp.TextContent).Text)
	}
	text, err := os.ReadFile(filepath.Join(a.dir, "AGENTS.md"))
	testkit.Must(a.t, err)
	return result, strings.Contains(string(text), "BEGIN:drawbridge")
}

var applySetup = &mcp.ElicitResult{Action: "accept", Content: object{"changes": "apply"}}

func TestGuidanceIsWrittenOnlyOnceThePersonAgrees(t *testing.T) {
	inBothEras(t, func(t *testing.T, revision string) {
		t.Setenv(hubs.Env, hubtest.Start(t, hub.Config{}).URL)
		for name, p := range map[string]*person{
			"agrees": {answer: applySetup}, "skips": submitting(object{"changes": "skip"}),
			"declines": {answer: &mcp.ElicitResult{Action: "decline"}}, "has no forms": nil,
		} {
			s := setup{revision: revision}
			if p != nil {
				s.person = p.fill
			}
			result, written := s.on(t, files{"AGENTS.md": "Mine.\n"}).createTenant("", nil)
			text := result.Content[0].(*mcp.TextContent).Text
			if written != (name == "agrees") || written == strings.Contains(text, "drawbridge tenant create") || !strings.Contains(text, "tenant_id") || strings.Contains(text, "coh_") {
				t.Errorf("the person %s, written is %t: %s", name, written, text)
			}
		}
	})
}

func TestAnAgreementToSetupCannotBeForged(t *testing.T) {
	t.Setenv(hubs.Env, hubtest.Start(t, hub.Config{}).URL)
	s := setup{revision: statelessRevision, person: new(person).fill, manual: true}
	a := s.on(t, files{"AGENTS.md": ""})
	ask := func(a *testAgent) string {
		result, _ := a.createTenant("", nil)
		return result.RequestState
	}
	aboutLess := ask(a)
	testkit.Must(t, os.WriteFile(filepath.Join(a.dir, "README.md"), nil, 0o644))
	spent := ask(a)
	a.createTenant(spent, &mcp.ElicitResult{Action: "decline"})
	for _, state := range []string{"", "invented", spent, aboutLess, ask(s.on(t, files{"AGENTS.md": "", "README.md": ""}))} {
		if _, written := a.createTenant(state, applySetup); written {
			t.Fatalf("the state %q counted", state)
		}
	}
	if _, written := a.createTenant(ask(a), applySetup); !written {
		t.Error("the person's own answer did not count")
	}
}
