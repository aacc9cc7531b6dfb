package drawbridge_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"drawbridge/internal/home"
	"drawbridge/internal/project"
	"drawbridge/internal/project/link"
	"drawbridge/internal/workspace"
)

// Fixtures have dead links on purpose, and the hub's pages are templates that link to its routes.
func isManual(file string) bool {
	return strings.HasSuffix(file, ".md") && !strings.Contains(file, "testdata/") && !strings.HasPrefix(file, "internal/hub/manual/")
}

func TestEveryRelativeLinkAndAnchorInTheMarkdownResolves(t *testing.T) {
	h, err := home.Find()
	check(err)
	w, err := workspace.Open(".", h)
	check(err)
	defer w.Close()
	tree, err := project.Of(w).Tree(t.Context())
	check(err)

	links, problems := link.All(tree)
	for _, p := range problems {
		if isManual(p.File) {
			t.Errorf("the links cannot be read: %v", p)
		}
	}
	checked := 0
	for _, l := range links {
		if !isManual(l.File) || l.Kind == link.ToExternal {
			continue
		}
		checked++
		if l.Status != link.Verified {
			t.Errorf("%s:%d links to %s, but %s", l.File, l.Line, l.Target, l.Why)
		}
	}
	if checked == 0 {
		t.Error("no link was found in the manual")
	}
}

func TestTheManualStaysShort(t *testing.T) {
	pages, err := filepath.Glob("docs/*.md")
	check(err)
	words := 0
	for _, page := range append(pages, "README.md") {
		text, err := os.ReadFile(page)
		check(err)
		words += len(strings.Fields(string(text)))
	}
	if words > 32_000 {
		t.Errorf("the manual has %d words; move details into --help or the code until it has 32,000", words)
	}
}
