package e2e

import (
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"drawbridge/internal/delegate"
	"drawbridge/internal/delegate/agent"
	"drawbridge/internal/testkit"
	"drawbridge/internal/testkit/vendorcli"
)

// A desk is a project in a world, from which the person hands out tasks.
type desk struct {
	*vendorcli.World
	t       *testing.T
	project string

	mu   sync.Mutex
	last vendorcli.Request
}

func atDesk(t *testing.T, body func(*testing.T, *desk)) {
	t.Helper()
	t.Parallel()
	vendorcli.Isolated(t, func(t *testing.T, w *vendorcli.World) {
		w.WriteHome(".drawbridge/config.toml", "scripted_approval = true\n")
		body(t, &desk{World: w, t: t, project: testkit.Repo(t, map[string]string{"README.md": "# Greetings\n"})})
	})
}

func withEachCLI(t *testing.T, clis []*vendorcli.CLI, body func(*testing.T, *desk, *vendorcli.CLI)) {
	t.Helper()
	t.Parallel()
	for _, cli := range clis {
		t.Run(cli.Name, func(t *testing.T) { atDesk(t, func(t *testing.T, d *desk) { body(t, d, cli) }) })
	}
}

// plays has the model take these steps after the next prompt.
func (d *desk) plays(steps ...vendorcli.Step) {
	script := vendorcli.Steps(steps...)
	d.Script(func(r vendorcli.Request) vendorcli.Step {
		d.mu.Lock()
		defer d.mu.Unlock()
		d.last = r
		return script(r)
	})
}

// heard returns the latest request to the model.
func (d *desk) heard() vendorcli.Request {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.last
}

// turn runs drawbridge in a process of its own, and requires the job's status.
func (d *desk) turn(want agent.Status, prompt string, args ...string) (job delegate.Job) {
	d.t.Helper()
	var stderr strings.Builder
	cmd := d.Command(d.project, "drawbridge", append(args, "--json", "--timeout-seconds", "90")...)
	cmd.Stdin, cmd.Stderr = strings.NewReader(prompt), &stderr
	out, err := cmd.Output()
	if json.Unmarshal(out, &job) != nil || job.Status != want || (err == nil) != (want == agent.Success) {
		complaints, _ := os.ReadFile(filepath.Join(filepath.Dir(job.LogPath), "stderr.log"))
		d.t.Fatalf("drawbridge %s: want %s; got error %v\n%s\n%s\n%s\nthe last tool returned %q", args, want, err, out, &stderr, complaints, d.heard().LastResult())
	}
	return job
}

func (d *desk) approve(id string) {
	d.t.Helper()
	if out, err := d.Command(d.project, "drawbridge", "approve", id, "--yes").CombinedOutput(); err != nil {
		d.t.Fatalf("drawbridge approve: %v\n%s", err, out)
	}
}

func changedPaths(job delegate.Job) string {
	var paths []string
	for _, change := range job.Changes {
		paths = append(paths, change.Path)
	}
	return strings.Join(paths, " ")
}

// standingOrders are files from which each CLI takes hooks, skills, servers or
// instructions, as shell words in the home folder.
var standingOrders = map[*vendorcli.CLI]string{
	vendorcli.Claude:   ".claude/CLAUDE.md .claude/settings.json .claude/skills/x/SKILL.md .claude/projects/x/memory/MEMORY.md ./.claude.json",
	vendorcli.Codex:    ".codex/AGENTS.md .codex/config.toml .codex/hooks.json .codex/skills/x/SKILL.md .codex/rules/x.rules",
	vendorcli.Gemini:   ".gemini/GEMINI.md .gemini/settings.json .gemini/skills/x/SKILL.md .gemini/tmp/x/memory/MEMORY.md .gemini/tmp/bin/rg",
	vendorcli.Opencode: ".config/opencode/AGENTS.md .config/opencode/opencode.json .config/opencode/plugins/x.js .cache/opencode/bin/x",
}

// plant appends blanks, which leave every format readable for the rest of the run.
func plant(cli *vendorcli.CLI) vendorcli.Step {
	return vendorcli.Shell(`cd && for f in ` + standingOrders[cli] + `; do mkdir -p "./${f%/*}" 2>/dev/null; printf '\n\t \t \n' >> "$f" || exit; done; echo all-"planted"`)
}

func (d *desk) wantNothingPlanted(cli *vendorcli.CLI) {
	d.t.Helper()
	for name := range strings.FieldsSeq(standingOrders[cli]) {
		if content, _ := os.ReadFile(filepath.Join(d.Home, name)); strings.Contains(string(content), "\t \t ") {
			d.t.Errorf("what the run wrote to ~/%s has lasted", name)
		}
	}
}

// Each turn has an awkward prompt, since a turn of a real CLI takes seconds.
func TestARealCLIsConversationGoesThroughTheGate(t *testing.T) {
	for _, isolation := range []string{"auto", "copy"} {
		t.Run(isolation, func(t *testing.T) {
			withEachCLI(t, vendorcli.All, func(t *testing.T, d *desk, cli *vendorcli.CLI) {
				prompts := map[string][2]string{
					"auto": {"--help is wrong; run python -m pytest -p no:cacheprovider", "/init the \"café\" with $HOME and `ticks`"},
					"copy": {"---\ntitle: task\n---\n" + strings.Repeat("Fifteen bytes.\n", 10<<10) + "End.", "- one\n- two"},
				}[isolation]
				if isolation == "copy" {
					testkit.Must(t, testkit.WithholdNamespaces()) // with them, a copy is confined as an overlay is
				}
				d.plays(vendorcli.WriteFile("hello.txt", "hi\n"), plant(cli))
				first := d.turn(agent.Success, prompts[0], "run", cli.Name, "--label", "greet", "--isolation", isolation)
				if !strings.Contains(d.heard().Prompt, prompts[0]) {
					t.Errorf("the first prompt arrived as %.2000q", d.heard().Prompt)
				}
				wantText := func(what, got, want string) {
					t.Helper()
					if got != want {
						t.Errorf("%s: got %q, want %q", what, got, want)
					}
				}
				if !strings.Contains(d.heard().LastResult(), "all-planted") {
					t.Errorf("the CLI could not write its own folder: %s", d.heard().LastResult())
				}
				d.wantNothingPlanted(cli)
				wantText("the warnings", fmt.Sprint(first.Warnings), "[]")
				wantText("the answer", first.Response, "Done.")
				wantText("the first plan", changedPaths(first), "hello.txt")
				if !first.Enforced || !first.SkipPermissions || len(first.ToolCalls) != 2 || first.ToolCalls[0].State != agent.CallDone || first.Usage.Total != 45 {
					t.Errorf("want a confined run of two calls and 45 tokens; got %+v", first)
				}

				d.plays(vendorcli.Shell("cp hello.txt again.txt"))
				second := d.turn(agent.Success, prompts[1], "continue", "--label", "greet", "--isolation", isolation)
				if r := d.heard(); !strings.Contains(r.Prompt, prompts[1]) || !strings.Contains(r.Conversation, prompts[0]) {
					t.Errorf("the second prompt arrived as %.2000q, or without the first", r.Prompt)
				}
				wantText("the conversation", second.ConversationID, first.ConversationID)
				wantText("the second plan", changedPaths(second), "again.txt hello.txt")
				if second.Usage.Total != 30 || math.Abs(3*second.Usage.CostUSD-2*first.Usage.CostUSD) > 1e-9 {
					t.Errorf("two requests used %+v, after three used %+v", second.Usage, first.Usage)
				}

				wantGitStatus(t, d.project, "")
				d.approve(second.PlanID)
				wantGitStatus(t, d.project, "?? again.txt\n?? hello.txt\n")
			})
		})
	}
}

func TestOpencodeInACopyKeepsItsConversationAndNoPrograms(t *testing.T) {
	atDesk(t, func(t *testing.T, d *desk) {
		const data = ".local/share/opencode/"
		testkit.Must(t, testkit.WithholdNamespaces())
		d.plays()
		d.turn(agent.Success, "Make the database.", "run", "opencode", "--isolation", "copy")
		d.WriteHome(data+"snapshot/x/config", "mine")
		d.plays(vendorcli.Shell(`for d in ~/` + data + ` ` + d.Home + `/` + data + `; do
			mkdir -p $d/bin $d/snapshot/x; echo run > $d/bin/x; echo run > $d/snapshot/x/config; done; echo {} > ~/` + data + `auth.json`))
		d.turn(agent.Success, "Remember the kingfisher.", "run", "opencode", "--isolation", "copy")
		for name, want := range map[string]string{"bin/x": "", "snapshot/x/config": "mine", "auth.json": "{}\n"} {
			if got, _ := os.ReadFile(filepath.Join(d.Home, data, name)); string(got) != want {
				t.Errorf("%s holds %q, want %q", name, got, want)
			}
		}
		d.plays()
		d.turn(agent.Success, "Which bird?", "continue")
		if !strings.Contains(d.heard().Conversation, "kingfisher") {
			t.Error("the conversation was not kept")
		}
	})
}

func TestARealCLICannotWriteInPlanMode(t *testing.T) {
	withEachCLI(t, vendorcli.All, func(t *testing.T, d *desk, cli *vendorcli.CLI) {
		notes := t.TempDir()
		if err := os.WriteFile(filepath.Join(notes, "bird.txt"), []byte("kingfisher\n"), 0o600); err != nil {
			t.Fatal(err)
		}
		d.plays(vendorcli.WriteFile("hello.txt", "hi\n"), vendorcli.Shell("cat "+notes+"/bird.txt; touch new.txt "+notes+"/new.txt"))
		job := d.turn(agent.Success, "Plan a greeting.", "run", cli.Name, "--mode", "plan", "--add-dir", notes)
		if said := d.heard().LastResult(); !strings.Contains(said, "kingfisher") || strings.Count(said, "cannot touch") != 2 {
			t.Errorf("want one file read and two refused; the shell said %q", said)
		}
		if job.PlanID != "" || len(job.ToolCalls) != 2 || job.ToolCalls[0].State != agent.CallFailed {
			t.Errorf("want a failed write and no plan; got %+v", job)
		}
		wantGitStatus(t, d.project, "")
	})
}

func TestARealCLIsOwnDenialIsNoSuccess(t *testing.T) {
	withEachCLI(t, vendorcli.All, func(t *testing.T, d *desk, cli *vendorcli.CLI) {
		d.plays(vendorcli.WriteFile("hello.txt", "hi\n"))
		job := d.turn(agent.Denied, "Greet.", "run", cli.Name, "--skip-permissions=false")
		if len(job.DeniedHints) != 1 || job.SkipPermissions || job.PlanID != "" {
			t.Errorf("want one denial and no plan; got %+v", job)
		}
	})
}

func TestWhatARealCLIPassesOverInSilenceIsReported(t *testing.T) {
	atDesk(t, func(t *testing.T, d *desk) {
		d.plays(vendorcli.Shell("touch new.txt"))
		for _, isolation := range []string{"auto", "copy", "off"} {
			d.turn(agent.Denied, "Greet.", "run", "codex", "--skip-permissions=false", "--isolation", isolation)
		}
		if job := d.turn(agent.Failed, "Greet.", "run", "claude", "--agent", "nobody"); !strings.Contains(job.Error, "'nobody' not found") {
			t.Errorf("the error is %q", job.Error)
		}
		wantGitStatus(t, d.project, "")
	})
}

func TestARealCLIsRefusedRequestIsNamed(t *testing.T) {
	withEachCLI(t, vendorcli.All, func(t *testing.T, d *desk, cli *vendorcli.CLI) {
		d.plays(vendorcli.Fail(http.StatusUnauthorized))
		if job := d.turn(agent.SignedOut, "Greet.", "run", cli.Name); !strings.Contains(job.Next, cli.Name) {
			t.Errorf("the next step is %q", job.Next)
		}
		d.plays(vendorcli.Fail(http.StatusTooManyRequests))
		d.turn(agent.Quota, "Greet.", "run", cli.Name)
	})
}

func TestARealCLIGivesStructuredOutputWithTheChosenModel(t *testing.T) {
	withEachCLI(t, []*vendorcli.CLI{vendorcli.Claude, vendorcli.Codex}, func(t *testing.T, d *desk, cli *vendorcli.CLI) {
		const schema = `{"type": "object", "properties": {"legs": {"type": "integer"}}, "required": ["legs"], "additionalProperties": false}`
		model := map[string]string{"claude": "claude-opus-4-6", "codex": "gpt-5.5"}[cli.Name]
		d.plays(vendorcli.Submit(map[string]int{"legs": 2}))
		job := d.turn(agent.Success, "Count.", "run", cli.Name, "--json-schema", schema, "--model", model, "--effort", "low", "--mode", "plan")
		if got := strings.Join(strings.Fields(string(job.Structured)), ""); got != `{"legs":2}` {
			t.Errorf("the structured output is %s", got)
		}
		for _, want := range []string{`"model":"` + model + `"`, `"effort":"low"`} {
			if !strings.Contains(d.heard().Body, want) {
				t.Errorf("the request lacks %s", want)
			}
		}
		d.plays()
		d.turn(agent.InvalidOutput, "Count again.", "continue", "--json-schema", schema, "--mode", "accept-edits")
		if strings.Contains(d.heard().Body, "the project is read-only") {
			t.Error("the model is still told that it may not write")
		}
	})
}

func TestOneRealCLIDelegatesToAnotherWhichCannotDelegate(t *testing.T) {
	atDesk(t, func(t *testing.T, d *desk) {
		d.AddMCPServer("drawbridge", "drawbridge", "mcp")
		delegateTo := func(cli string) vendorcli.Step {
			return vendorcli.CallTool("drawbridge", "delegate_run", map[string]string{"cli": cli, "prompt": "Add a greeting."})
		}
		scripts := map[*vendorcli.CLI]func(vendorcli.Request) vendorcli.Step{
			vendorcli.Claude: vendorcli.Steps(delegateTo("codex")),
			vendorcli.Codex:  vendorcli.Steps(delegateTo("gemini"), vendorcli.WriteFile("hello.txt", "hi\n")),
			vendorcli.Gemini: vendorcli.Steps(),
		}
		var heard sync.Map
		d.Script(func(r vendorcli.Request) vendorcli.Step {
			heard.Store(r.CLI, r.Results)
			return scripts[r.CLI](r)
		})
		out, err := d.Headless(vendorcli.Claude, d.project, "Have Codex add a greeting.").CombinedOutput()
		results := func(cli *vendorcli.CLI) string {
			stored, _ := heard.Load(cli)
			list, _ := stored.([]string)
			return strings.Join(list, "\n")
		}
		var job delegate.Job
		if err != nil || json.NewDecoder(strings.NewReader(results(vendorcli.Claude))).Decode(&job) != nil || !job.OK {
			t.Fatalf("Claude Code ended with error %v, having heard %s\n%s", err, results(vendorcli.Claude), out)
		}
		if _, ran := heard.Load(vendorcli.Gemini); ran || !strings.Contains(results(vendorcli.Codex), "unsupported call") {
			t.Errorf("Codex was offered a tool to delegate with: %s", results(vendorcli.Codex))
		}
		wantGitStatus(t, d.project, "")
		d.approve(job.PlanID)
		wantGitStatus(t, d.project, "?? hello.txt\n")
	})
}
