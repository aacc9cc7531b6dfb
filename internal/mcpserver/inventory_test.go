package mcpserver

import (
	"bytes"
	"cmp"
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"drawbridge/internal/fault"
	"drawbridge/internal/testkit"
)

var update = flag.Bool("update", false, "rewrite the schema snapshots and docs/tools.md")

func wantFresh(t *testing.T, path string, want []byte) {
	t.Helper()
	if *update {
		testkit.Must(t, os.MkdirAll(filepath.Dir(path), 0o755))
		testkit.Must(t, os.WriteFile(path, want, 0o644))
	}
	if got, _ := os.ReadFile(path); !bytes.Equal(bytes.ReplaceAll(got, []byte("\r\n"), []byte("\n")), want) {
		t.Errorf("%s is out of date; run `go test ./internal/mcpserver -update` and review the difference", path)
	}
}

func TestEveryToolMatchesItsSnapshot(t *testing.T) {
	strays, err := filepath.Glob("testdata/tools/*.json")
	testkit.Must(t, err)
	for _, tool := range inventory {
		path := filepath.Join("testdata", "tools", tool.name+".json")
		snapshot, err := json.MarshalIndent(tool.definition(Options{}), "", "  ")
		testkit.Must(t, err)
		wantFresh(t, path, append(snapshot, '\n'))
		strays = slices.DeleteFunc(strays, func(other string) bool { return other == path })
	}
	if len(strays) > 0 {
		t.Errorf("no tool has the snapshots %s; delete them if that is intended", strays)
	}
}

func (t *tool) parsedSchema(test *testing.T) *jsonschema.Schema {
	schema := new(jsonschema.Schema)
	testkit.Must(test, json.Unmarshal(t.schema(false), schema))
	return schema
}

func TestEveryToolIsPortableAndAnnotated(t *testing.T) {
	portableName := regexp.MustCompile(`^[a-z][a-z0-9_]{0,39}$`)
	for _, tool := range inventory {
		t.Run(tool.name, func(t *testing.T) {
			d := tool.definition(Options{})
			if !portableName.MatchString(d.Name) || d.Title == "" || d.Description == "" || len(d.Description) > 1024 {
				t.Error("a tool needs a short snake_case name, a title, and a description of at most 1024 bytes")
			}
			if a := d.Annotations; a == nil || a.DestructiveHint == nil || a.OpenWorldHint == nil || a.ReadOnlyHint && *a.DestructiveHint {
				t.Errorf("the annotations are missing or contradict each other: %+v", a)
			}
			schema := tool.parsedSchema(t)
			_, err := schema.Resolve(nil)
			testkit.Must(t, err)
			wantPortable(t, tool.name, schema)
		})
	}
}

// wantPortable holds a schema to the subset that every model's API takes.
func wantPortable(t *testing.T, at string, s *jsonschema.Schema) {
	switch {
	case s == nil || s.Type == "" || s.Type == "null":
		t.Fatalf("%s needs exactly one type", at)
	case s.Ref != "" || s.OneOf != nil || s.AnyOf != nil || s.AllOf != nil || s.Not != nil || s.If != nil || s.Const != nil:
		t.Errorf("%s is not flat", at)
	case s.Enum != nil && s.Type != "string":
		t.Errorf("%s enumerates what is not a string", at)
	case s.Type == "object" && len(s.Properties) == 0:
		t.Errorf("%s is an object without properties", at)
	case s.Type == "array":
		wantPortable(t, at+"[]", s.Items)
	}
	for _, name := range s.Required {
		if s.Properties[name] == nil {
			t.Errorf("%s requires %s, which it does not declare", at, name)
		}
	}
	for name, property := range s.Properties {
		wantPortable(t, at+"."+name, property)
	}
}

// A schema is text beside its params struct, so the two could drift apart. No
// project is given, which stops each call just after its arguments are decoded.
func TestEveryDeclaredArgumentIsDecoded(t *testing.T) {
	t.Setenv("AGY_BIN", filepath.Join(t.TempDir(), "absent"))
	withoutProject := map[*tool]string{
		agyModels: "AGY_BIN", agyAgents: "AGY_BIN", agyLoginStart: "AGY_BIN",
		agyLoginSubmit: "no sign-in is waiting", agyLoginCancel: "none_pending", agyAuthHelp: "ways_to_sign_in",
	}
	a := setup{Options: Options{NoProject: true, Toolsets: []string{"all"}}}.connect(t)
	for _, tool := range inventory {
		if tool.contract != nil {
			continue // its schema and its decoding come from one list
		}
		arguments := sample(tool.parsedSchema(t)).(object)
		arguments["project_root"] = ""
		if tool.toolset.bridge {
			a.call(tool.name, arguments).refused(fault.InvalidInput, "pass project_root")
			continue
		}
		result, err := a.CallTool(t.Context(), &mcp.CallToolParams{Name: tool.name, Arguments: arguments})
		testkit.Must(t, err)
		if text := fmt.Sprint(result.StructuredContent); !strings.Contains(text, cmp.Or(withoutProject[tool], "pass project_root")) {
			t.Errorf("%s answered %s", tool.name, text)
		}
	}
}

func sample(s *jsonschema.Schema) any {
	switch s.Type {
	case "object":
		members := object{}
		for name, property := range s.Properties {
			members[name] = sample(property)
		}
		return members
	case "array":
		return []any{sample(s.Items)}
	}
	return object{"string": "text", "boolean": true, "integer": protocolVersion, "number": 1.5}[s.Type]
}

func (a *testAgent) toolNames() (names []string) {
	for tool, err := range a.Tools(a.t.Context(), nil) {
		testkit.Must(a.t, err)
		names = append(names, tool.Name)
	}
	return names
}

func TestEitherSpellingIsCalledWhicheverIsListed(t *testing.T) {
	inBothEras(t, func(t *testing.T, revision string) {
		for listed, dotted := range map[string]bool{"project_read": false, "project.read": true} {
			a := setup{Options: Options{DottedNames: dotted}, revision: revision}.on(t, oldFiles)
			if names := a.toolNames(); !slices.Contains(names, listed) || strings.Contains(fmt.Sprint(names), ".") != dotted {
				t.Errorf("with dotted names %t, the tools are %s", dotted, names)
			}
			for _, spelling := range []string{"project_read", "project.read"} {
				a.call(spelling, object{"path": "a.txt"}).succeeds()
			}
		}
	})
}

func TestOnlyTheChosenToolsetsAreServed(t *testing.T) {
	for _, chosen := range append(Toolsets(), "all") {
		var want []string
		for _, tool := range inventory {
			if chosen == "all" || chosen == tool.toolset.name {
				want = append(want, tool.name)
			}
		}
		slices.Sort(want)
		if got := (setup{Options: Options{Toolsets: []string{chosen}}}).on(t, nil).toolNames(); !slices.Equal(got, want) {
			t.Errorf("%s serves %s, want %s", chosen, got, want)
		}
	}
}

const referenceIntroduction = `# MCP tools

<!-- Generated by "go test ./internal/mcpserver -update". -->

'drawbridge mcp' serves these tools, and '--toolsets' picks among the groups. Required arguments are in bold. A client
gets their types with the list of tools.

Every tool takes 'project_root', an absolute path. Where the server [has no project](clients.md#which-project-is-served),
that chooses one. To get the next page of a list, pass the last 'nextCursor' as 'cursor'.

A toolset marked *envelope* answers '{protocolVersion, tool, permission, ok, durationMs}' with either 'data' or
'diagnostic: {code, message, recovery}'. Its tools also take an optional 'protocolVersion': 2, or 1 for those that only read.
`

func TestTheToolReferenceIsFresh(t *testing.T) {
	page := bytes.NewBufferString(strings.ReplaceAll(referenceIntroduction, "'", "`"))
	var current *toolset
	for _, tool := range inventory {
		if tool.toolset != current {
			current = tool.toolset
			fmt.Fprintf(page, "\n## Toolset `%s`%s\n\n", current.name, map[bool]string{true: " (envelope)"}[current.bridge])
		}
		schema := tool.parsedSchema(t)
		delete(schema.Properties, "project_root")
		delete(schema.Properties, "protocolVersion")
		fmt.Fprintf(page, "- **`%s`**: %s", tool.name, tool.description)
		if names := argumentNames("", schema); names != nil {
			fmt.Fprintf(page, "\n  (%s)", strings.Join(names, ", "))
		}
		page.WriteString("\n")
	}
	wantFresh(t, "../../docs/tools.md", page.Bytes())
}

// argumentNames lists the required arguments first, each followed by its fields.
func argumentNames(prefix string, parent *jsonschema.Schema) (names []string) {
	all := slices.Sorted(maps.Keys(parent.Properties))
	for _, required := range []bool{true, false} {
		for _, name := range all {
			if slices.Contains(parent.Required, name) != required {
				continue
			}
			bold := map[bool]string{true: "**"}[required]
			names = append(names, bold+"`"+prefix+name+"`"+bold)
			s := parent.Properties[name]
			names = append(names, argumentNames(prefix+name+".", cmp.Or(s.Items, s))...)
		}
	}
	return names
}

// A client puts the list before the model on every turn.
func TestTheDefaultToolListIsUnder16KB(t *testing.T) {
	t.Setenv("AGY_BIN", filepath.Join(t.TempDir(), "absent"))
	listed, err := setup{Options: Options{NoProject: true}}.connect(t).ListTools(t.Context(), nil)
	testkit.Must(t, err)
	size := 0
	for _, tool := range listed.Tools {
		schema, err := json.Marshal(tool.InputSchema)
		testkit.Must(t, err)
		size += len(tool.Name) + len(tool.Description) + len(schema)
	}
	t.Logf("%d tools take %d bytes", len(listed.Tools), size)
	if size == 0 || size >= 16_000 {
		t.Error("the names, descriptions and input schemas must take under 16,000 bytes")
	}
}
