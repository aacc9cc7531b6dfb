package drawbridge_test

import (
	"strings"
	"testing"

	"drawbridge"
	"drawbridge/internal/testkit"
)

func TestAHostEditsMergesChoosesCommitsAndUndoes(t *testing.T) {
	middle := strings.Repeat("same\n", 20)
	ctx, dir := t.Context(), testkit.Repo(t, map[string]string{"a": "1\n" + middle + "2\n"})
	testkit.Git(t, dir, "config", "user.name", "Test")
	testkit.Git(t, dir, "config", "user.email", "test@example.invalid")
	project, err := drawbridge.Open(ctx, dir)
	check(err)
	defer project.Close()
	agent, disconnect := connectAgent(ctx, project)
	defer disconnect()
	callTool(ctx, agent, "mutation_plan", map[string]any{
		"changes":  []map[string]string{{"path": "a", "content": "one\n" + middle + "two\n"}},
		"workflow": map[string]any{"version": 1, "intent": "mechanical"},
	})
	pending, err := project.Pending(ctx)
	check(err)
	has := func(what, got, want string) {
		t.Helper()
		if !strings.Contains(got, want) {
			t.Fatalf("%s lacks %q:\n%s", what, want, got)
		}
	}
	has("the base", pending[0].BaseBranch, "main")

	testkit.WriteFile(t, dir+"/a", "mine\n"+middle+"2\n")
	testkit.Git(t, dir, "commit", "-qam", "Mine")
	op, _, err := project.Rebase(ctx, pending[0].ID, true)
	check(err)
	_, marked, err := project.Content(ctx, op.ID, "a")
	check(err)
	has("the merged file", string(marked), "mine\n=======\none\n")
	op, err = project.Edit(ctx, op.ID, map[string][]byte{"a": []byte("both\n" + middle + "two\n")})
	check(err)

	_, _, err = project.Branch(ctx, op.ID, "work", drawbridge.Decision{})
	check(err)
	has("the branch", testkit.Git(t, dir, "show", "work:a"), "both\n"+middle+"two\n")
	hunks, err := project.Hunks(ctx, op.ID, "a")
	check(err)
	has("the second hunk", hunks[1], "-2\n+two\n")
	op, err = project.Decide(ctx, op.ID, drawbridge.Decision{Approve: true, Hunks: map[string][]int{"a": {1}}, Commit: true})
	check(err)
	has("the commit", testkit.Git(t, dir, "show", "HEAD:a"), "mine\n"+middle+"two\n")

	patch, err := project.Patch(ctx, op.Next)
	check(err)
	has("the rest", string(patch), "-mine\n+both\n")
	undo, err := project.Undo(ctx, op.ID)
	check(err)
	text, err := project.Diff(ctx, undo.ID)
	check(err)
	has("the undo", text, "(+1 -1)")
}
