package policy

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/pelletier/go-toml/v2"

	"drawbridge/internal/gate/plan"
	"drawbridge/internal/home"
	"drawbridge/internal/testkit"
	"drawbridge/internal/text/textfile"
	"drawbridge/internal/workspace"
)

func FuzzAPolicyIsInForceOrRefusedByName(f *testing.F) {
	f.Add("guard = true\nprotected_paths = ['db/**']\n[checks]\ntest = 'go test ./...'\n\"a b\" = ' true '\n")
	f.Add("\ufeffguard = \u201ctrue\u201d\r\nchecks.lint = ''\r\n")
	own, err := home.At(f.TempDir())
	testkit.Must(f, err)
	project, err := workspace.Open(testkit.Repo(f, map[string]string{"a": ""}), own)
	testkit.Must(f, err)
	defer project.Close()
	f.Fuzz(func(t *testing.T, text string) {
		testkit.WriteFile(t, filepath.Join(project.Top(), File), text)
		p, err := Load(project)
		if err != nil {
			if !strings.Contains(err.Error(), File) {
				t.Errorf("the error does not name the file: %v", err)
			}
			return
		}
		var written map[string]any
		testkit.Must(t, toml.Unmarshal(textfile.Decode([]byte(text)), &written))
		if written["guard"] == true && !p.Guard {
			t.Error("the guard is off")
		}
		checks, _ := written["checks"].(map[string]any)
		for name, command := range checks {
			runs := func(c plan.Check) bool { return c.Command == strings.TrimSpace(command.(string)) }
			if !slices.ContainsFunc(p.ChecksFor(nil, nil), runs) {
				t.Errorf("the check %q would not run", name)
			}
		}
	})
}
