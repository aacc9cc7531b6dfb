package policy

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"unicode"

	"drawbridge/internal/fault"
	"drawbridge/internal/gate/plan"
	"drawbridge/internal/secret"
	"drawbridge/internal/text/clip"
	"drawbridge/internal/text/human"
)

// The limits of checks, which keep their results within one reply to an agent.
const (
	MaxChecks       = 16
	MaxCheckCommand = 2000
	maxCheckName    = 60
)

// addChecks takes the checks of the policy file in dir, ahead of those of the folders below it.
func (p *Policy) addChecks(file, dir string, commands map[string]any) error {
	var checks plan.Checks
	for _, name := range slices.Sorted(maps.Keys(commands)) {
		command, isText := commands[name].(string)
		c := plan.Check{Name: plan.Label(name, maxCheckName), Command: strings.TrimSpace(command), Dir: dir}
		if slices.Contains([]string{"guard", "required_role", "require_specs", "protected_paths"}, name) {
			return fault.New(fault.InvalidState, "%s: %s stands below [checks], where it has no effect", file, name).
				Then("move it to the top of the file")
		}
		if !isText {
			return fault.New(fault.InvalidState, "%s: the command of the check %q has the wrong type", file, c.Name).
				Then(`write it in quotes, as in test = "go test ./..."`)
		}
		if objection := objectionTo(c.Command); objection != "" {
			return fault.New(fault.InvalidState, "%s: the command of the check %q %s", file, c.Name, objection).
				Then(`write it as in test = "go test ./...", with anything long or secret in a script`)
		}
		if dir != p.sub {
			c.Name += " (in " + dir + "/)"
		}
		checks = append(checks, c)
	}
	p.Checks = append(checks, p.Checks...)
	if len(p.Checks) > MaxChecks {
		return fault.New(fault.InvalidState, "%s: the project has over %d checks", file, MaxChecks).
			Then("run several from one script")
	}
	return nil
}

func objectionTo(command string) string {
	switch {
	case command == "":
		return "is empty"
	case len(command) > MaxCheckCommand:
		return fmt.Sprintf("is over %d bytes", MaxCheckCommand)
	case secret.Redact(command) != command:
		return "holds a secret, which would go on record"
	}
	return ""
}

// CheckCommands refuses commands that the person cannot give as checks.
func CheckCommands(commands []string) error {
	if len(commands) > MaxChecks {
		return fault.New(fault.InvalidInput, "there are over %d checks", MaxChecks).Then("run several from one script")
	}
	for _, command := range commands {
		if objection := objectionTo(strings.TrimSpace(command)); objection != "" {
			return fault.New(fault.InvalidInput, "the command of a check %s", objection).
				Then(`write it as in --check "go test ./...", with anything long or secret in a script`)
		}
	}
	return nil
}

// ChecksFor lists, without results, what a plan is to be checked by: the project's
// checks, and the person's commands or else those that they gave for it before.
func (p *Policy) ChecksFor(earlier plan.Checks, commands []string) plan.Checks {
	own := earlier.Only(func(c plan.Check) bool { return c.Own && len(commands) == 0 })
	for _, command := range commands {
		command = strings.TrimSpace(command)
		name := clip.Runes(strings.Join(strings.Fields(command), " "), maxCheckName)
		own = append(own, plan.Check{Name: name, Command: command, Dir: p.sub, Own: true})
	}
	var all plan.Checks
	for _, c := range slices.Concat(p.Checks, own) {
		if _, listed := all.Find(c); !listed {
			all = append(all, c.As(plan.CheckSkipped, plan.NotRun))
		}
	}
	return all
}

// Expect lists in a new plan the checks that it is to have, with any results that it has inherited.
func (p *Policy) Expect(planned *plan.Plan) {
	if planned.Origin.Kind.Restores() || len(planned.Changes) == 0 {
		planned.Checks = nil
		return
	}
	checks := p.ChecksFor(planned.Checks, nil)
	for i, c := range checks {
		checks[i], _ = planned.Checks.Find(c)
	}
	planned.Checks = checks
	planned.Warn(TestWarnings(planned)...)
}

// maxFlagged is how many files get a warning of their own.
const maxFlagged = 10

// TestWarnings flags the files by which a plan could make its checks pass.
func TestWarnings(p *plan.Plan) (notes []plan.Note) {
	if len(p.Checks) == 0 {
		return nil
	}
	named := namedFiles(p.Checks)
	for _, c := range p.Changes {
		var what string
		switch {
		case isTest(c.Path.String()):
			what = "is a test"
		case named[path.Join(p.Project, c.Path.String())] || isTestSetting(path.Base(c.Path.Folded())):
			what = "is part of a check"
		default:
			continue
		}
		notes = append(notes, plan.Note{Path: c.Path.String(), Message: what + ", so changing it can make checks pass"})
	}
	if more := len(notes) - maxFlagged; more > 0 {
		notes = notes[:maxFlagged]
		notes[maxFlagged-1].Message += "; so can " + human.Count(more, "more file")
	}
	return notes
}

// runners gives the files from which a program takes what it runs.
var runners = map[string][]string{
	"make": {"Makefile", "makefile", "GNUmakefile"}, "just": {"justfile", "Justfile"}, "task": {"Taskfile.yml"},
	"pytest": {"pyproject.toml", "setup.cfg"}, "rake": {"Rakefile"}, "mvn": {"pom.xml"},
}

// namedFiles holds, from the top of the work tree, all that the checks' commands may name.
func namedFiles(checks plan.Checks) map[string]bool {
	named := map[string]bool{}
	separates := func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(`;&|()<>="'`, r) }
	for _, c := range checks {
		for _, word := range strings.FieldsFunc(c.Command, separates) {
			for _, name := range append([]string{word}, runners[word]...) {
				named[path.Join(c.Dir, name)] = true
			}
		}
	}
	return named
}

func isTestSetting(base string) bool {
	tool, _, _ := strings.Cut(strings.TrimPrefix(base, "."), ".")
	return slices.Contains([]string{
		"jest", "vitest", "playwright", "cypress", "karma", "mocharc", "eslint", "eslintrc", "eslintignore", "tsconfig",
		"pytest", "tox", "noxfile", "ruff", "mypy", "golangci", "clippy", "rspec", "rubocop", "phpunit",
	}, tool)
}
