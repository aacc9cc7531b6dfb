package binding

import (
	"encoding/json"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"drawbridge/internal/fault"
	"drawbridge/internal/gate/plan"
	"drawbridge/internal/gate/policy"
	"drawbridge/internal/lifecycle/design"
	"drawbridge/internal/lifecycle/feature"
	"drawbridge/internal/lifecycle/spec"
	"drawbridge/internal/project"
	"drawbridge/internal/sys/blob"
	"drawbridge/internal/text/textfile"
	"drawbridge/internal/workspace"
)

// isUI goes by a file's name, in lower case.
func isUI(name string) bool {
	ext := path.Ext(name)
	stem := strings.TrimSuffix(path.Base(name), ext)
	switch ext {
	case ".tsx", ".jsx":
		// Where files are routes, a name does not make one a test.
		test := path.Ext(stem) == ".test" || path.Ext(stem) == ".spec"
		return !test || slices.ContainsFunc(strings.Split(name, "/"),
			func(dir string) bool { return dir == "app" || dir == "pages" || dir == "routes" })
	case ".ts", ".js":
		return path.Ext(stem) == ".page" || path.Ext(stem) == ".island" ||
			stem == "_layout" || strings.Contains("/"+name, "/app/components/")
	case ".css", ".scss", ".sass", ".less", ".styl", ".html", ".htm", ".xhtml", ".vue", ".svelte", ".astro", ".mdx",
		".templ", ".gohtml", ".hbs", ".ejs", ".njk", ".liquid", ".twig", ".erb", ".pug", ".cshtml", ".razor":
		return true
	}
	return false
}

func uiAmong(changes []workspace.Change) (ui []workspace.Path) {
	for _, c := range changes {
		if c.Before != c.After && slices.ContainsFunc(c.Path.Spellings(), isUI) {
			ui = append(ui, c.Path)
		}
	}
	return ui
}

func describeUI(intent string, others int) string {
	text := "is a UI file"
	if others > 0 {
		text = fmt.Sprintf("is one of %d UI files", others+1)
	}
	if intent == plan.Mechanical {
		return text + ", and the plan is mechanical: it is bound to no spec"
	}
	return text + ", and the plan is declared not visual: it is bound to no design"
}

// A Use says what part specs have in a project.
type Use string

// The uses.
const (
	Unused   Use = ""
	Optional Use = "optional" // it has some, and requires none
	Required Use = "required"
)

// UseOf looks at the project's own folder, and those above it.
func UseOf(w *workspace.Workspace) Use {
	switch {
	case ruleAbove(w, w.Sub(), map[string]bool{}) != "":
		return Required
	case feature.Any(w):
		return Optional
	}
	return Unused
}

// ruleAbove returns the nearest file that requires specs in dir, or "". It passes over folders that it has seen.
func ruleAbove(w *workspace.Workspace, dir string, seen map[string]bool) string {
	for ; !seen[dir]; dir = path.Dir(dir) {
		seen[dir] = true
		for _, name := range []string{policy.File, manifestFile} {
			if file := path.Join(dir, name); requiresSpecs(name, readRule(w, file)) {
				return file
			}
		}
	}
	return ""
}

// undeclared refuses UI files of a plan that is not visual, if any lies below a
// file that requires specs. The rule is the project's as it is, never the plan's.
func undeclared(w *workspace.Workspace, intent string, ui []workspace.Path, remedy remedy) error {
	code, declared := fault.WorkflowRequired, "mechanical"
	if intent == plan.UserFacing {
		code, declared = fault.ReferenceUndecided, "declared not visual"
	}
	seen := map[string]bool{}
	for _, p := range ui {
		if file := ruleAbove(w, path.Dir(path.Join(w.Sub(), p.String())), seen); file != "" {
			return fault.New(code, "%s is a UI file, so its change cannot be %s: %s %s",
				p, declared, file, reasonOf(path.Base(file))).Then("%s", remedy.declare)
		}
	}
	return nil
}

const (
	manifestFile = "package.json"
	maxRule      = 1 << 20
)

func reasonOf(name string) string {
	if name == manifestFile {
		return "makes this a CocoFrame project"
	}
	return "requires specs"
}

// readRule follows links, as the tools that read these files do.
func readRule(w *workspace.Workspace, name string) []byte {
	file := filepath.Join(w.Top(), filepath.FromSlash(name))
	if info, err := os.Stat(file); err != nil || !info.Mode().IsRegular() || info.Size() > maxRule {
		return nil
	}
	text, _ := os.ReadFile(file) // what cannot be read requires nothing
	return text
}

// requiresSpecs reports whether a manifest or a policy file with this text has the rule.
func requiresSpecs(name string, text []byte) bool {
	if name == manifestFile {
		return project.IsCocoFrame(textfile.Decode(text))
	}
	return policy.RequiresSpecs(text)
}

// ruleChanges tells the reviewer of changes to what later plans are held to.
func ruleChanges(d *plan.Draft) (notes []plan.Note) {
	for _, c := range d.Changes {
		name, message := c.Path.Folded(), ""
		switch base := path.Base(name); base {
		case policy.File, manifestFile:
			if lifts(d, c, base) {
				message = fmt.Sprintf("no longer %s, so later UI changes may pass as mechanical", reasonOf(base))
			}
		case design.File:
			message = "changes the Design Profile, which visual work is held to"
			if c.Before == workspace.Absent {
				message = "adds a Design Profile, which visual work will be held to"
			}
		case "spec.json", "ux.json", "ref.json", "qa.json":
			if slices.Contains([]string{"specs", "ux", "refs", "qa"}, path.Base(path.Dir(path.Dir(name)))) {
				message = describeRecord(d, c)
			}
		}
		if message != "" {
			notes = append(notes, plan.Note{Path: c.Path.String(), Message: message})
		}
	}
	return notes
}

// describeRecord says nothing of a spec that the review offers to approve, nor of a new draft of QA.
func describeRecord(d *plan.Draft, c workspace.Change) string {
	content, _ := blob.Read(d.Content, c.After.Hash) // what cannot be read is warned of
	var claim struct{ State string }
	_ = json.Unmarshal(textfile.Decode(content), &claim)
	isNewQA := c.Before == workspace.Absent && path.Base(c.Path.String()) == "qa.json"
	switch {
	case isNewQA && claim.State == "draft":
		return ""
	case !spec.IsWrittenBy(c):
		return "is a lifecycle record: approving this plan does not approve it, whatever it says, " +
			"and an earlier approval lapses"
	case claim.State == string(spec.Approved):
		return "is a lifecycle record that calls itself approved, which counts for nothing"
	}
	s, err := spec.Parse(c.Path.String(), content)
	if err == nil {
		err = s.RequireComplete()
	}
	if err != nil {
		return "is a lifecycle record that cannot be approved with this plan: " + fault.From(err).Message
	}
	return ""
}

func lifts(d *plan.Draft, c workspace.Change, base string) bool {
	if !requiresSpecs(base, readRule(d.Project, path.Join(d.Project.Sub(), c.Path.String()))) {
		return false
	}
	if c.After.Mode.Type() != workspace.File || c.After.Size > maxRule {
		return true
	}
	after, err := blob.Read(d.Content, c.After.Hash)
	return err != nil || !requiresSpecs(base, after)
}
