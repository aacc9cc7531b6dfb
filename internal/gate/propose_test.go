package gate_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"drawbridge/internal/fault"
	"drawbridge/internal/gate"
	"drawbridge/internal/gate/plan"
	"drawbridge/internal/gate/policy"
	"drawbridge/internal/gate/proposal"
	"drawbridge/internal/secret"
	"drawbridge/internal/sys/blob"
	"drawbridge/internal/testkit"
)

// token is put together here so that scanners do not take this file for a leak.
const token = "ghp_" + "R8mQ2vXk7LpZ4tNw9YbC3sDf6HjA1eUo5GiK"

func several(n, size int) files {
	content := files{}
	for i := range n {
		content[fmt.Sprint("f", i)] = strings.Repeat("\n", size)
	}
	return content
}

func TestLimits(t *testing.T) {
	overInAll := several(4, 256<<10)
	overInAll["one-more"] = "x"
	for name, c := range map[string]struct {
		content files
		refusal string
	}{
		"20 files":         {several(20, 1), ""},
		"1 MiB":            {several(4, 256<<10), ""},
		"no file":          {nil, "1 to 20"},
		"21 files":         {several(21, 1), "1 to 20"},
		"a byte over one":  {several(1, 256<<10+1), "over the limit of 262144"},
		"a byte over all":  {overInAll, "more than 1048576"},
		"one file twice":   {files{"a": "", "./A": ""}, "the same file"},
		"a file in a file": {files{"a": "", "a/b": ""}, "inside the other"},
	} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t, nil)
			if _, err := p.propose(whole(c.content)...); c.refusal == "" {
				testkit.Must(t, err)
			} else {
				refused(t, err, fault.InvalidInput, c.refusal)
			}
			p.holds(nil)
		})
	}
}

func edits(pairs ...string) (c proposal.File) {
	for ; len(pairs) > 0; pairs = pairs[2:] {
		c.Edits = append(c.Edits, proposal.Edit{OldText: pairs[0], NewText: &pairs[1]})
	}
	return c
}

func TestChangesToAFile(t *testing.T) {
	content := func(text string) proposal.File { return proposal.File{Content: &text} }
	for name, c := range map[string]struct {
		old           string
		change        proposal.File
		want, refusal string
	}{
		"edits are literal":        {old: "a.*b axb\n", change: edits("a.*b", `$& $1 \1`), want: "$& $1 \\1 axb\n"},
		"edits build on the last":  {old: "a\n", change: edits("a", "b c", "c", ""), want: "b \n"},
		"edits keep CRLF and BOM":  {old: "\uFEFFa\r\nb\r\n", change: edits("a\nb", "x\ny\nz"), want: "\uFEFFx\r\ny\r\nz\r\n"},
		"edits keep mixed endings": {old: "a\nb\r\nc\r\n", change: edits("b\nc", "x\ny", "a", "1\n2"), want: "1\n2\nx\r\ny\r\n"},
		"content keeps CRLF, BOM":  {old: "\uFEFFa\r\n", change: content("x\ny\r\n"), want: "\uFEFFx\r\ny\r\n"},
		"content keeps LF":         {old: "a\n", change: content("x\r\n"), want: "x\n"},
		"content keeps mixed":      {old: "a\r\nb\n", change: content("a\nnew\nb\nend"), want: "a\r\nnew\r\nb\nend"},
		"no match":                 {old: "a\n", change: edits("A", "b"), refusal: "is not in"},
		"two matches":              {old: "x\na\na\n", change: edits("a", "b"), refusal: "more than once, first on line 2"},
		"overlapping matches":      {old: "aaa", change: edits("aa", "b"), refusal: "more than once"},
		"empty oldText":            {old: "a", change: edits("", "b"), refusal: "non-empty"},
		"no newText":               {old: "a", change: proposal.File{Edits: []proposal.Edit{{OldText: "a"}}}, refusal: "a newText"},
		"neither form":             {old: "a", refusal: "either content or edits"},
		"edits to Latin-1":         {old: "caf\xe9", change: edits("caf", "b"), refusal: "another encoding"},
		"edits past the limit":     {old: "a", change: edits("a", strings.Repeat("\n", proposal.MaxFileSize+1)), refusal: "over the limit"},
	} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t, files{"file": c.old})
			testkit.Must(t, os.Chmod(p.path("file"), 0o751))
			c.change.Path = "file"
			planned, err := p.propose(c.change)
			if p.holds(files{"file": c.old}); c.refusal != "" {
				refused(t, err, fault.InvalidInput, c.refusal)
				return
			}
			testkit.Must(t, err)
			p.land(planned.ID)
			p.holds(files{"file": c.want})
			if info, err := os.Stat(p.path("file")); err != nil || info.Mode() != 0o751 {
				t.Errorf("the mode did not survive: %v, %v", info, err)
			}
		})
	}
}

func TestBaseHashIsTheHashOfTheRead(t *testing.T) {
	p := newProject(t, files{"a": "\uFEFFone\r\n"})
	text, err := proposal.Read(p.Workspace, "a")
	testkit.Must(t, err)
	if text.Hash != blob.Hash([]byte("\uFEFFone\r\n")) || text.Content != "one\r\n" || !text.BOM || text.LineEnding != "crlf" {
		t.Fatalf("read %+v", text)
	}
	changes := []proposal.File{{Path: "a", Content: new("two"), BaseHash: text.Hash}, {Path: "b", Content: new(""), BaseHash: "absent"}}
	_, err = p.propose(changes...)
	testkit.Must(t, err)
	p.write(files{"a": "mine", "b": "mine"})
	for _, change := range changes {
		_, err = p.propose(change)
		refused(t, err, fault.Conflict, "baseHash")
	}
}

func TestSecretsAreRefusedWithoutAnEcho(t *testing.T) {
	const password = "k9Vq2" + "xTz7Lm4"
	p := newProject(t, files{"old.js": "const t = '" + token + "'\n"})
	for name, text := range map[string]string{
		"a.js": "use('" + token + "')", "a.json": `{"password": "` + password + `"}`, "a.sh": `DB_PASSWORD="` + password + `"`,
		".env.example": "TOKEN=" + token, ".env.local": "A=" + password, ".npmrc": "", "old.js": "const t = '" + secret.Marker + "'\n",
	} {
		_, err := p.propose(whole(files{name: text})...)
		if refused(t, err, fault.Sensitive, name); strings.Contains(err.Error(), token) || strings.Contains(err.Error(), password) {
			t.Errorf("the error echoes the secret: %v", err)
		}
	}
	id := p.plan(files{
		".env.example": "API_KEY=your-api-key-here\nDB_PASSWORD=\n", "docs/basic usage.md": "Basic configuration needs a Bearer token.\n",
		"b.js": "const password = process.env.PASSWORD\n", "old.js": "const t = '" + token + "'\nmore()\n",
	})
	text, err := proposal.Read(p.Workspace, "old.js")
	testkit.Must(t, err)
	if shown := text.Content + p.review(id); strings.Contains(shown, token) || !strings.Contains(shown, "more()") {
		t.Errorf("shown:\n%s", shown)
	}
}

func TestAnOfferLeavesOutWhatTheRulesRefuse(t *testing.T) {
	const rules = `protected_paths = ["locked"]`
	p := newProject(t, files{policy.File: rules})
	planned := p.offer(files{"fine": "x", "leak": token, "locked": "x"})
	if len(planned.LeftOut) != 2 || strings.Contains(p.review(planned.ID), token) {
		t.Errorf("left out %v", planned.LeftOut)
	}
	testkit.Must(t, p.approve(planned.ID))
	p.holds(files{policy.File: rules, "fine": "x"})
}

func TestWarnings(t *testing.T) {
	p := newProject(t, files{"a/package.json": `{"scripts": {"test": "go"}}`})
	for _, c := range []struct{ name, content, want string }{
		{".github/workflows/ci.yml", "", "in CI"},
		{".husky/pre-commit", "", "hooks"},
		{"sub/.Claude/settings.json", "", "agent settings"},
		{"lefthook:local.yml", "", "hooks"},
		{".vscode/tasks.json", "", "folder is opened"},
		{policy.File, "", "Drawbridge's rules"},
		{"a/package.json", `{"scripts": {"test": "go", "postinstall": "x"}}`, "package scripts"},
		{"main.go", "a \u202e b", "hidden characters"},
		{"a/package.json", `{"name": "a", "scripts": {"test":"go"}}`, ""},
		{"docs/github/workflows.md", "", ""},
	} {
		_, warning, _ := strings.Cut(p.review(p.plan(files{c.name: c.content})), "warning: ")
		if !strings.Contains(warning, c.want) || (warning == "") != (c.want == "") {
			t.Errorf("%s: the warning is %q, want %q", c.name, warning, c.want)
		}
	}
}

func TestNoFileHoldsAnAgentsContent(t *testing.T) {
	p := newProject(t, files{"a": "earlier words\n"})
	planned, err := p.Propose(t.Context(), proposal.Proposal{
		Files: whole(files{"a": "proposed words\n"}), Summary: "with " + token, Workflow: &plan.Workflow{Version: 1, Intent: plan.Mechanical},
	})
	testkit.Must(t, err)
	testkit.Must(t, p.decide(planned.ID, gate.Verdict{Choice: plan.Approve, Reason: token, Actor: token}))
	noContentIn(t, p.Workspace.Home().Path())
	testkit.Must(t, p.execute(planned.ID))
}

func noContentIn(t *testing.T, dir string) {
	t.Helper()
	for name, text := range filesIn(t, dir) {
		if strings.Contains(text, " words") || strings.Contains(text, token) {
			t.Errorf("%s holds content: %s", name, text)
		}
	}
}
