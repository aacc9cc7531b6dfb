package policy

import (
	"bytes"
	"encoding/json"
	"path"
	"slices"

	"github.com/bmatcuk/doublestar/v4"

	"drawbridge/internal/fault"
	"drawbridge/internal/gate/plan"
	"drawbridge/internal/text/clip"
	"drawbridge/internal/text/diff"
	"drawbridge/internal/text/textfile"
	"drawbridge/internal/workspace"
)

// selfRunning lists files that act without anybody choosing to run them.
// Patterns are in lower case and match at any depth.
var selfRunning = []struct {
	message  string
	patterns []string
}{
	{"changes Drawbridge's rules for this project", []string{File}},
	{"runs by itself, in CI", []string{
		".{github,gitea,forgejo}/{workflows,actions}/**", ".gitlab-ci.yml", ".gitlab/ci/**",
		".{circleci,buildkite,ci,woodpecker}/**",
		"jenkinsfile", "{.travis,.drone,.woodpecker,azure-pipelines,bitbucket-pipelines,cloudbuild,appveyor}.{yml,yaml}",
	}},
	{"runs by itself, through git or its hooks", []string{
		".{husky,githooks,git-hooks,hooks}/**", ".pre-commit-config.yaml", "{,.}lefthook*.{yml,yaml,toml,json}",
		".lintstagedrc*", "lint-staged.config.*", ".gitattributes", ".gitmodules",
	}},
	{"runs by itself, or instructs later agents, as agent settings", []string{
		".{claude,claude-plugin,codex,gemini,cursor,agents,agent,opencode,windsurf,kiro,continue,roo}/**",
		"{agents,agents.override,claude,claude.local,gemini,skill}.md", ".{cursorrules,windsurfrules,clinerules}",
		"{.mcp,mcp,mcp_config}.json", "opencode.{json,jsonc}", ".github/{copilot-instructions.md,instructions/**,hooks/**}",
	}},
	{"runs by itself, when the folder is opened", []string{
		".vscode/{tasks,settings,launch}.json", ".zed/**", ".idea/**", ".devcontainer/**", ".devcontainer.json",
		".envrc", "{,.}mise.toml", ".{exrc,nvim.lua,dir-locals.el}",
	}},
	{"runs by itself, when packages are installed or built", []string{
		"setup.py", "build.rs", ".cargo/config{,.toml}", ".pnpmfile.{cjs,mjs}", ".yarnrc{,.yml}",
		".yarn/{plugins,releases}/**", "binding.gyp",
	}},
}

// Warnings says what a reviewer should know of one change before reading it.
func Warnings(c workspace.Change, before, after []byte) []plan.Note {
	var notes []plan.Note
	warn := func(message string) { notes = append(notes, plan.Note{Path: c.Path.String(), Message: message}) }
	if message := selfRunningMessage(c.Path.Spellings()); message != "" {
		warn(message)
	}
	base := path.Base(c.Path.Folded())
	if (base == "package.json" || base == "composer.json") &&
		c.After != workspace.Absent && !sameScripts(before, after) {
		warn("changes package scripts, which can run by themselves")
	}
	if diff.AddsHidden(before, after) || diff.Visible(c.Path.String()) != c.Path.String() {
		warn("holds hidden characters, shown here as escapes like <U+202E>")
	}
	if len(before) > 0 && !diff.IsBinary(before) && diff.IsBinary(after) {
		warn("was text and becomes binary")
	}
	if line := diff.FirstMarker(after); line > 0 && diff.FirstMarker(before) == 0 {
		const message = "has conflict markers"
		notes = append(notes, plan.Note{Path: c.Path.String(), Line: line, Message: message, Marked: true})
	}
	return notes
}

// CheckMarkers refuses a choice that has a file with conflict markers.
func CheckMarkers(p *plan.Plan, chosen plan.Changes) error {
	for _, n := range p.Warnings {
		if _, found := chosen.Index(n.Path); found && n.Marked {
			return fault.New(fault.Conflict, "%s has conflict markers at line %d", n.Path, n.Line).
				Then("resolve them with `drawbridge edit %s`, or `drawbridge try --in %[1]s`", clip.ID(p.ID)).
				OnPage("edit the file to resolve them, or untick it")
		}
	}
	return nil
}

func selfRunningMessage(names []string) string {
	for _, group := range selfRunning {
		for _, pattern := range group.patterns {
			if slices.ContainsFunc(names,
				func(name string) bool { return doublestar.MatchUnvalidated("**/"+pattern, name) }) {
				return group.message
			}
		}
	}
	return ""
}

// sameScripts reports whether two manifests certainly have the same scripts.
func sameScripts(before, after []byte) bool {
	var scripts [2]bytes.Buffer
	for i, text := range [][]byte{before, after} {
		// A map, since a struct would also take "SCRIPTS" for the key.
		var manifest map[string]json.RawMessage
		if len(text) > 0 && json.Unmarshal(textfile.Decode(text), &manifest) != nil {
			return false
		}
		_ = json.Compact(&scripts[i], manifest["scripts"]) // no scripts leave the buffer empty
	}
	return bytes.Equal(scripts[0].Bytes(), scripts[1].Bytes())
}
