package route

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"drawbridge/internal/project/source"
)

// astroQuiet are parts of the names of integrations that add no routes, or whose routes are listed here.
const astroQuiet = "astro/ @astrojs/mdx @astrojs/markdo @astrojs/react @astrojs/preact @astrojs/vue @astrojs/svelte @astrojs/solid @astrojs/alpine " +
	"@astrojs/tailwind @astrojs/partytown @astrojs/node @astrojs/vercel @astrojs/netlify @astrojs/cloudflare @astrojs/sitemap " +
	"astro-icon compress expressive-code @swup/ unocss astro-auto-import astro-embed"

func astroApps(t *source.Tree) []App {
	return sites(t, "astro", "astro", "astro.config", func(s *site) {
		src := s.text("src", "srcDir")
		for name, f := range s.under(src + "/pages") {
			if strings.Contains("/"+name, "/_") ||
				strings.Contains(strings.ReplaceAll("/"+name, "/.well-known", ""), "/.") {
				continue
			}
			if stem, ok := siteStem(name, []string{"js", "ts"}); ok {
				s.endpoint(bracketPattern(siteParts(stem), true), f, "ALL")
			} else if stem, ok := siteStem(name, []string{"astro", "md", "mdx", "html", "markdown", "mdown", "mkdn", "mkd", "mdwn"}); ok {
				// Each dynamic page lists its own paths, so two may have one pattern.
				r := Route{Kind: Page, Pattern: bracketPattern(siteParts(stem), true), File: f.Name, Shared: strings.Contains(stem, "[")}
				names, _ := astroLayouts.Of(f)
				for _, name := range names {
					if layout, _ := s.imported(f, name); layout != nil {
						r.Layouts = append(r.Layouts, layout.Name)
					}
				}
				s.Routes = append(s.Routes, r)
			}
		}
		for _, stem := range []string{"/middleware", "/middleware/index"} {
			if f := s.file(src+stem, siteScripts); f != nil {
				s.middleware(f, "onRequest")
				s.uses(f, "rewrite", "redirect", "Response(", "pathname")
				s.follow(f, func(name string) bool { return !strings.HasPrefix(name, "astro:") }, "rewrite", "redirect", "Response(", "pathname")
			}
		}
		astroConfig(s)
		s.assets(s.text("public", "publicDir"))
	})
}

func astroConfig(s *site) {
	if s.config == nil {
		return
	}
	s.base("base")
	s.distrust("i18n.fallback", "i18n.routing", "vite.server.proxy", "root")
	redirects := s.top.get("redirects")
	if redirects.vague {
		s.unknown("its config computes redirects")
	}
	for _, from := range redirects.kids {
		s.alias(bracketPattern(split(from.key), true))
	}
	if format := s.text("directory", "build", "format"); format != "directory" {
		s.unknown("its pages are built as .html files")
	}
	if slices.Contains(s.settings(s.config).imports, "@astrojs/sitemap") {
		s.Routes = append(s.Routes,
			Route{Kind: Asset, Pattern: "/sitemap-:part.xml", File: s.config.Name, Shared: true})
	}
	words := []string{"injectRoute", "addMiddleware", "astro:build:done"}
	s.uses(s.config, words...)
	s.follow(s.config, func(name string) bool {
		return name != "astro" && siteMentions(name, "astro starlight cms") && !siteMentions(name, astroQuiet)
	}, words...)
}

var astroLayoutName = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(?:layout:\s*["']?([^"'\s]+)|import \w+ from ["']([^"']*[lL]ayout[^"']*\.astro))`)
})

// astroLayouts are those that a page's front matter names or imports.
var astroLayouts = source.Fact[[]string]{Learn: func(_ string, text []byte) (names []string, _ error) {
	front, ok := strings.CutPrefix(strings.TrimSpace(string(text)), "---")
	front, _, _ = strings.Cut(front, "\n---")
	for line := range strings.Lines(front) {
		if !ok || !strings.Contains(line, "ayout") {
			continue
		}
		if m := astroLayoutName().FindStringSubmatch(line); m != nil && path.Ext(m[1]+m[2]) != "" {
			names = append(names, strings.Clone(m[1]+m[2]))
		}
	}
	return names, nil
}}
