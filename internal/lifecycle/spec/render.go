package spec

import (
	"bytes"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"drawbridge/internal/fault"
	"drawbridge/internal/lifecycle/artifact"
	"drawbridge/internal/sys/blob"
	"drawbridge/internal/text/textfile"
	"drawbridge/internal/workspace"
)

// Markdown is all that s says, and so all that an approval covers.
func (s *Spec) Markdown() string { return s.document(false) }

func (s *Spec) document(diagrams bool) string {
	var b strings.Builder
	r := s.Check()
	fmt.Fprintf(&b, "# %s\n\n`%s`, %s mode: %d of %d questions answered.\n",
		oneLine(s.Feature.Title), s.File(), s.Mode, r.Answered, r.Total)
	if s.Feature.Brief != "" && !slices.Equal(s.Answers["objective"].Items(), []string{s.Feature.Brief}) {
		fmt.Fprintf(&b, "\n> %s\n", oneLine(s.Feature.Brief))
	}
	rest := maps.Clone(s.Answers)
	active := s.Questions()
	for _, e := range catalogue {
		if !slices.ContainsFunc(active, func(q artifact.Question) bool { return q.ID == e.id }) {
			continue
		}
		delete(rest, e.id)
		fmt.Fprintf(&b, "\n## %s\n\n%s", e.heading, s.answerText(e))
		if diagrams && e.id == "happy-path" && len(s.Items(e.id)) > 0 {
			fmt.Fprintf(&b, "\n```mermaid\n%s```\n", s.flow())
		} else if diagrams && e.id == "data-model" && s.entities() != "" {
			fmt.Fprintf(&b, "\n```mermaid\n%s```\n", s.entities())
		}
	}
	var other []string
	for _, id := range slices.Sorted(maps.Keys(rest)) {
		other = append(other, fmt.Sprintf("%s (%s): %s", id, rest[id].Status, strings.Join(rest[id].Items(), "; ")))
	}
	for _, part := range []struct {
		heading string
		items   []string
	}{
		{"Answers to questions that are not asked", other},
		{"In the project at the start", slices.Concat(s.Project.Routes, s.Project.Islands, s.Project.Dependencies)},
		{"Other fields", s.doc.Unknown()},
	} {
		if len(part.items) > 0 {
			fmt.Fprintf(&b, "\n## %s\n\n%s", part.heading, list("- ", part.items))
		}
	}
	return b.String()
}

func (s *Spec) answerText(e entry) string {
	a := s.Answers[e.id]
	items := a.Items()
	switch a.Status {
	case "":
		return "*Open.* " + e.prompt + "\n"
	case artifact.Deferred:
		return oneLine("*Deferred.* "+strings.Join(items, "; ")) + "\n"
	case artifact.NotApplicable:
		return oneLine("*Does not apply.* "+strings.Join(items, "; ")) + "\n"
	}
	text := list("- ", items)
	switch {
	case e.id == "happy-path" || e.id == "acceptance-criteria":
		text = list("", s.Items(e.id))
	case e.form == artifact.List:
		text = list("- ", s.Items(e.id))
	case len(items) == 1:
		text = oneLine(items[0]) + "\n"
	}
	if a.Status == artifact.Assumed {
		text = "*Assumed, not confirmed:*\n\n" + text
	}
	return text
}

// list numbers the items if there is no marker.
func list(marker string, items []string) string {
	var b strings.Builder
	for i, item := range items {
		if marker == "" {
			fmt.Fprintf(&b, "%d. ", i+1)
		}
		b.WriteString(marker + oneLine(item) + "\n")
	}
	return b.String()
}

// oneLine keeps an answer from passing for the document's own structure.
func oneLine(text string) string {
	text = strings.Join(strings.Fields(text), " ")
	if strings.HasPrefix(text, "#") || strings.HasPrefix(text, "```") || strings.HasPrefix(text, "<") {
		return `\` + text
	}
	return text
}

func (s *Spec) decisions() string {
	text := "| Question | Status | Answer |\n|---|---|---|\n"
	for _, q := range s.Questions() {
		a := s.Answers[q.ID]
		if a.Status == "" {
			a.Status = "open"
		}
		text += fmt.Sprintf("| `%s` | %s | %s |\n", q.ID, a.Status,
			strings.ReplaceAll(oneLine(strings.Join(a.Items(), "; ")), "|", `\|`))
	}
	return text
}

func (s *Spec) tasks() string {
	var tasks []string
	for _, from := range [][2]string{
		{"existing-capabilities", "Reuse"},
		{"data-model", "Store"},
		{"happy-path", "Build"},
		{"alternate-paths", "Allow"},
		{"error-states", "Handle"},
		{"ui-states", "Show"},
		{"acceptance-criteria", "Test"},
		{"rollout", "Release"},
	} {
		for _, item := range s.Items(from[0]) {
			tasks = append(tasks, from[1]+": "+item)
		}
	}
	return list("- [ ] ", tasks)
}

// Generate writes the readable forms of s beside it, and returns their paths.
// Unless force is set, it writes none if one holds anybody else's text.
func (s *Spec) Generate(w *workspace.Workspace, force bool) ([]string, error) {
	title := oneLine(s.Feature.Title)
	model := s.entities()
	if model == "" {
		model = "flowchart TD\n    none[\"No entities are specified\"]\n"
	}
	documents := [][2]string{
		{"prd.md", s.document(true)},
		{"flow.mmd", s.flow()},
		{"data-model.mmd", model},
		{"acceptance.md", "# " + title + ": acceptance criteria\n\n" + list("- [ ] ", s.Criteria())},
		{"decisions.md", "# " + title + ": decisions\n\n" + s.decisions()},
		{"tasks.md", "# " + title + ": tasks\n\n" + s.tasks()},
	}
	var files, edited []string
	for _, d := range documents {
		file := path.Join(path.Dir(s.File()), d[0])
		if old, err := artifact.ReadFile(w, file); !artifact.Missing(err) && !untouched(file, old) {
			edited = append(edited, file)
		}
		files = append(files, file)
	}
	if len(edited) > 0 && !force {
		return nil, fault.New(fault.Conflict, "text that Drawbridge did not write would be lost from %s",
			strings.Join(edited, ", ")).
			Then("move it away, or pass --force to replace it")
	}
	for i, file := range files {
		if err := artifact.WriteFile(w, file, []byte(stamp(file, documents[i][1]))); err != nil {
			return nil, err
		}
	}
	return files, nil
}

// stamp ends a rendering with a comment from which a later edit can be told.
func stamp(file, text string) string {
	note := "Generated from spec.json by drawbridge spec generate, " + blob.Hash([]byte(text))[:12]
	if path.Ext(file) == ".mmd" {
		return text + "\n%% " + note + "\n"
	}
	return text + "\n<!-- " + note + " -->\n"
}

func untouched(file string, data []byte) bool {
	text := string(bytes.ReplaceAll(textfile.Decode(data), []byte("\r\n"), []byte("\n")))
	end := strings.LastIndex(strings.TrimSuffix(text, "\n"), "\n")
	return end >= 0 && stamp(file, text[:end]) == text
}
