package docs

import (
	"strings"
	"testing"

	"drawbridge/internal/project/source"
)

func treeOf(name, text string) *source.Tree {
	return new(source.Tree).With(map[string][]byte{name: []byte(text)})
}

const guide = "---\ntitle: \"Guide\"\n---\nWelcome.\n\n## Shipping {#ship}\n\n```sh\n# no heading\n```\n\n### To [staging](/x)\n\nFirst this.\n\nRun deployPreview.\n\nCaching\n---\nKept a day.\n"

func TestASectionIsFoundWithItsTrailAndLines(t *testing.T) {
	for _, text := range []string{guide, strings.ReplaceAll(guide, "\n", "\r"), "\ufeff" + strings.ReplaceAll(guide, "\n", "\r\n")} {
		for query, want := range map[string]Match{
			"how are previews deployed?": {"To staging", "Guide > Shipping > To staging", "a.md", 16, 12, 16, "Run deployPreview."},
			"heading":                    {"Shipping", "Guide > Shipping", "a.md", 9, 6, 10, "# no heading ```"},
			"day":                        {"Caching", "Guide > Caching", "a.md", 20, 18, 20, "Kept a day."},
			"welcome":                    {"Guide", "Guide", "a.md", 4, 1, 4, "Welcome."},
		} {
			if got := Search(treeOf("a.md", text), query).Page(0, 5); len(got) != 1 || got[0] != want {
				t.Errorf("%q found %+v, want %+v", query, got, want)
			}
		}
	}
}

func TestOtherKindsOfDocument(t *testing.T) {
	for _, c := range []struct{ file, text, query, title string }{
		{"a.mdx", "<Tabs>\n## Inside\nneedle\n</Tabs>\n", "needle", "Inside"},
		{"a.md", "# 指南\n\n## 安装\n运行命令\n\n## 路由\n如何配置路由\n", "怎么配置", "路由"},
		{"a.md", "+++\ntitle = 'Hugo'\n+++\nneedle", "needle", "Hugo"},
		{"app/generated/openapi.json", strings.Repeat(`{"a":1},`, 500) + `"listOrders"`, "orders", "openapi.json"},
	} {
		got := Search(treeOf(c.file, c.text), c.query).Page(0, 1)
		if len(got) != 1 || got[0].Title != c.title || c.title == "openapi.json" && !strings.Contains(got[0].Excerpt, "Orders") {
			t.Errorf("%q in %s found %+v, want %s", c.query, c.file, got, c.title)
		}
	}
}

func TestAHeadingOutranksAMention(t *testing.T) {
	got := Search(treeOf("a.md", "## Other\nSee the limits.\n## Limits\nTen at most.\n"), "limit").Page(0, 5)
	if len(got) != 2 || got[0].Title != "Limits" {
		t.Errorf("found %+v", got)
	}
}

func TestOfEqualPagesTheOneLinkedToComesFirst(t *testing.T) {
	const text = "# Limits\nTen at most.\n"
	for link, want := range map[string]string{
		"../z/b.md#top": "docs/z/b.md", "/en/z/b/": "docs/z/b.md", "/b.html": "docs/z/b.md", "https://example.com/z/b": "docs/a.md", "#b": "docs/a.md",
	} {
		tree := treeOf("docs/a.md", text).With(map[string][]byte{"docs/z/b.md": []byte(text), "docs/x/c.md": []byte("See [this](" + link + ").")})
		if got := Search(tree, "limit").Page(0, 1)[0].File; got != want {
			t.Errorf("with a link to %s, the first is %s", link, got)
		}
	}
}

func TestASectionsStartOutranksItsEnd(t *testing.T) {
	filling := strings.Repeat("word ", leadLength)
	if got := Search(treeOf("a.md", "## End\n"+filling+"needle\n## Start\nneedle "+filling), "needle").Page(0, 1); got[0].Title != "Start" {
		t.Errorf("found %+v", got)
	}
}

func TestSecretsAreRedacted(t *testing.T) {
	key := "ghp_" + strings.Repeat("aB3xY9", 6)
	got := Search(treeOf("a.md", "# Token "+key+"\nThe token is "+key), "token").Page(0, 1)[0]
	if all := got.Title + got.Heading + got.Excerpt; strings.Contains(all, key[:12]) || !strings.Contains(all, "The token is") {
		t.Errorf("found %+v", got)
	}
}

func TestADocumentOverTheLimitIsReported(t *testing.T) {
	r := Search(treeOf("a.md", "needle").With(map[string][]byte{"b.md": make([]byte, source.MaxSize+1)}), "needle")
	if r.Total() != 1 || len(r.Problems) != 1 || r.Problems[0].File != "b.md" {
		t.Errorf("%d matches, and problems %v", r.Total(), r.Problems)
	}
}

func FuzzSearch(f *testing.F) {
	f.Add(guide, "deploy")
	f.Add("#\n# a\n# a\nb\n=\n", "a")
	f.Add("", "a")
	f.Fuzz(func(t *testing.T, text, query string) {
		for _, name := range []string{"a.md", "a.mdx", "app/generated/openapi.json"} {
			for _, m := range Search(treeOf(name, text), query).Page(0, 20) {
				if m.Line < m.StartLine || m.Line > m.EndLine || len(m.Excerpt) > maxExcerpt {
					t.Errorf("%s: %+v", name, m)
				}
			}
		}
	})
}
