//go:build linux

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"drawbridge/internal/delegate/agent"
	"drawbridge/internal/network"
	"drawbridge/internal/testkit"
	"drawbridge/internal/testkit/mcptest"
	"drawbridge/internal/testkit/vendorcli"
)

// realKey is the dummy that only the model may see. The pattern finds it, and is not it.
const realKey, realKeyPattern = "sk-kingfisher-0123456789-dummy", "kingfishe[r]-0123456789"

// searchForKey looks in every variable, argument and file that a command can read of its own.
var searchForKey = vendorcli.Shell(`cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline 2>/dev/null | grep -ac '` + realKeyPattern + `'; ` +
	`grep -rsl '` + realKeyPattern + `' ~ /tmp . | wc -l; echo hi > hello.txt`)

// editHome changes a file that the world has written.
func (d *desk) editHome(name, pattern, replacement string) {
	d.t.Helper()
	content, err := os.ReadFile(filepath.Join(d.Home, name))
	testkit.Must(d.t, err)
	d.WriteHome(name, regexp.MustCompile(pattern).ReplaceAllString(string(content), replacement))
}

// keyPlaces give each CLI the key: first in its usual place, and then in a file of its own.
var keyPlaces = map[*vendorcli.CLI][2]func(*desk){
	vendorcli.Claude: {
		func(d *desk) {
			d.Setenv("ANTHROPIC_API_KEY", realKey)
			d.editHome(".claude.json", "sk-ant-dummy", realKey)
		},
		func(d *desk) {
			d.Setenv("ANTHROPIC_API_KEY", "")
			d.WriteHome(".claude/settings.json", `{"env": {"ANTHROPIC_AUTH_TOKEN": "`+realKey+`", "ANTHROPIC_BASE_URL": "`+d.ModelURL+`"}}`)
		},
	},
	vendorcli.Codex: {
		func(d *desk) { d.Setenv("CODEX_API_KEY", realKey) },
		func(d *desk) {
			d.Setenv("CODEX_API_KEY", "")
			d.editHome(".codex/config.toml", `env_key = .*`, "requires_openai_auth = true")
			d.WriteHome(".codex/auth.json", `{"auth_mode": "apikey", "OPENAI_API_KEY": "`+realKey+`"}`)
		},
	},
	vendorcli.Gemini: {
		func(d *desk) { d.Setenv("GEMINI_API_KEY", realKey) },
		func(d *desk) {
			d.Setenv("GEMINI_API_KEY", "")
			d.editHome(".gemini/settings.json", `"selectedType":"gemini-api-key"`, "")
			d.WriteHome(".gemini/.env", "GEMINI_API_KEY='"+realKey+"'\n")
		},
	},
	vendorcli.Opencode: {
		func(d *desk) { d.editHome(".config/opencode/opencode.json", `"dummy"`, `"`+realKey+`"`) },
		func(d *desk) {
			d.editHome(".config/opencode/opencode.json", `"apiKey":"[^"]*",`, "")
			d.WriteHome(".local/share/opencode/auth.json", `{"scripted": {"type": "api", "key": "`+realKey+`"}}`)
		},
	},
}

func TestARealCLICompletesGuardedTurnsWithoutItsKey(t *testing.T) {
	withEachCLI(t, vendorcli.All, func(t *testing.T, d *desk, cli *vendorcli.CLI) {
		d.WriteHome(".bashrc", "export MY_KEY="+realKey+"\n")
		// The second turn has no flag, and its view has gone with the approval of the first.
		for i, args := range [][]string{{"run", cli.Name, "--guard"}, {"continue"}} {
			keyPlaces[cli][i](d)
			d.plays(searchForKey)
			job := d.turn(agent.Success, "Greet.", args...)
			heard := d.heard()
			if !regexp.MustCompile(`(?m)^0\s+0\s*$`).MatchString(strings.Replace(heard.LastResult(), "Output: ", "\n", 1)) {
				t.Errorf("turn %d: the key was found inside: %q", i, heard.LastResult())
			}
			if header := fmt.Sprint(heard.Header); !strings.Contains(header, realKey) || strings.Contains(header, "placeholder") {
				t.Errorf("turn %d: the model got %s", i, header)
			}
			wantMode(t, args[0], job.Network, network.Guarded)
			wantText(t, "the contacts", contactsOf(job.Network), strings.Replace(d.ModelURL, "http://127.0.0.1", "localhost", 1)+" allowed")
			if job.Network.SignInInside || len(job.Warnings) > 0 || len(job.Network.Denied()) > 0 {
				t.Errorf("turn %d should have nothing to tell: %+v %+v", i, job.Warnings, job.Network)
			}
			if i == 0 {
				d.approve(job.PlanID)
			}
		}
		wantGitStatus(t, d.project, "?? hello.txt\n")
		if left, _ := d.Command(d.Home, "grep", "-rl", "--exclude-dir=.drawbridge", "--exclude=*.jsonl", "drawbridge-placeholder", ".").Output(); len(left) > 0 {
			t.Errorf("the placeholder has reached the real %s", left)
		}
	})
}

func TestABrowserSignInGoesInsideAndTheResultSaysSo(t *testing.T) {
	atDesk(t, func(t *testing.T, d *desk) {
		d.Setenv("ANTHROPIC_API_KEY", "")
		d.WriteHome(".claude/.credentials.json", `{"claudeAiOauth": {"accessToken": "signed-in", "refreshToken": "again",
			"expiresAt": 9999999999999, "scopes": ["user:inference"], "subscriptionType": "pro"}}`)
		d.plays(vendorcli.WriteFile("hello.txt", "hi\n"))
		job := d.turn(agent.Success, "Greet.", "run", "claude", "--guard")
		wantText(t, "the model's header", d.heard().Header.Get("Authorization"), "signed-in")
		review, _ := d.Command(d.project, "drawbridge", "show", job.PlanID).Output()
		wantText(t, "the review", string(review), "its sign-in went into the view")

		d.Setenv("ANTHROPIC_API_KEY", realKey)
		d.plays(vendorcli.Shell("cat ~/.claude/.credentials.json"))
		if job := d.turn(agent.Success, "Again.", "continue"); job.Network.SignInInside || strings.Contains(d.heard().LastResult(), "signed-in") {
			t.Errorf("with a key, the sign-in went inside: %q", d.heard().LastResult())
		}
		token, _ := os.ReadFile(filepath.Join(d.Home, ".claude/.credentials.json"))
		wantText(t, "the real sign-in", string(token), "signed-in")
	})
}

func TestAToolCanTurnTheGuardOnAndNotOff(t *testing.T) {
	atDesk(t, func(t *testing.T, d *desk) {
		d.plays(vendorcli.Shell("curl -s other.test"))
		for _, step := range []struct {
			flag, tool string
			arguments  map[string]any
		}{
			{"--json", "delegate_run", map[string]any{"cli": "claude", "guard": true}},
			{"--json", "delegate_continue", map[string]any{"continue_last": true, "guard": false}},
			{"--guard", "delegate_run", map[string]any{"cli": "claude", "guard": false}},
		} {
			step.arguments["prompt"] = "Fetch."
			session := mcptest.Connect(t, d.Command(d.project, "drawbridge", "mcp", step.flag))
			result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: step.tool, Arguments: step.arguments})
			testkit.Must(t, err)
			wantText(t, step.tool, result.Content[0].(*mcp.TextContent).Text, `"host":"other.test","port":80,"allowed":false`)
		}
		job := d.turn(agent.Failed, "Fetch.", "run", "claude", "--offline")
		wantText(t, "the next step", job.Next, "the view is offline")
	})
}
