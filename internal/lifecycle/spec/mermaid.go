package spec

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"sync"

	"drawbridge/internal/lifecycle/mdtext"
)

// flow draws the main steps. A spec does not say at which step a failure or
// another route begins, so those leave from the box around them all.
func (s *Spec) flow() string {
	var b strings.Builder
	b.WriteString("flowchart TD\n    subgraph main[" + mdtext.Label(s.Feature.Title) +
		"]\n        direction TB\n        start([\"Start\"])\n")
	last := "start"
	for i, step := range s.Items("happy-path") {
		fmt.Fprintf(&b, "        %s --> step%d[%s]\n", last, i+1, mdtext.Label(step))
		last = fmt.Sprint("step", i+1)
	}
	fmt.Fprintf(&b, "        %s --> done([%s])\n    end\n", last,
		mdtext.Label(cmp.Or(strings.Join(s.Items("success-outcome"), "; "), "Done")))
	for _, branch := range [][3]string{
		{"entry-points", "entry", "    %s%d([%s]) --> main\n"},
		{"alternate-paths", "other", "    main -. or .-> %s%d[%s]\n"},
		{"error-states", "failure", "    main -. fails .-> %s%d[%s]\n"},
	} {
		for i, item := range s.Items(branch[0]) {
			fmt.Fprintf(&b, branch[2], branch[1], i+1, mdtext.Label(item))
		}
	}
	return b.String()
}

var (
	notInName   = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`[^\pL\pN_]+`) })
	cardinality = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[|}][|o](--|\.\.)[|o][|{]$`) })
)

func identifier(text string) string {
	name := notInName().ReplaceAllString(strings.TrimSpace(text), "_")
	if name == "" || name[0] <= '9' {
		return "_" + name
	}
	return name
}

// entities draws the data model, or is "" if the answer has another shape.
func (s *Spec) entities() string {
	var model struct {
		Entities []struct {
			Name   string
			Fields []struct {
				Name, Type string
				Key        json.RawMessage
				Nullable   bool
			}
		}
		Relationships []struct{ From, To, Type, Label string }
	}
	// The answer is free in form: what fits is drawn, and the text has the rest.
	_ = json.Unmarshal(s.Answers["data-model"].Value, &model)
	var b strings.Builder
	for _, e := range model.Entities {
		if e.Name == "" {
			continue
		}
		fmt.Fprintf(&b, "    %s {\n", mdtext.Label(e.Name))
		for _, f := range e.Fields {
			if f.Name == "" {
				continue
			}
			key := map[string]string{"PK": " PK", "PRIMARY": " PK", "TRUE": " PK", "FK": " FK", "FOREIGN": " FK", "UK": " UK", "UNIQUE": " UK"}[strings.ToUpper(strings.Trim(string(f.Key), `"`))]
			if f.Nullable {
				key += ` "optional"`
			}
			fmt.Fprintf(&b, "        %s %s%s\n", identifier(cmp.Or(f.Type, "any")), identifier(f.Name), key)
		}
		b.WriteString("    }\n")
	}
	if b.Len() == 0 {
		return ""
	}
	for _, r := range model.Relationships {
		line := map[string]string{"one-to-one": "||--||", "one-to-many": "||--o{", "many-to-one": "}o--||", "many-to-many": "}o--o{"}[r.Type]
		if cardinality().MatchString(r.Type) {
			line = r.Type
		}
		if r.From != "" && r.To != "" {
			fmt.Fprintf(&b, "    %s %s %s : %s\n", mdtext.Label(r.From), cmp.Or(line, "}o..o{"),
				mdtext.Label(r.To), mdtext.Label(cmp.Or(r.Label, r.Type)))
		}
	}
	return "erDiagram\n" + b.String()
}
