package route

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode/utf16"

	"drawbridge/internal/project/source"
)

func nextApps(t *source.Tree) []App {
	return sites(t, "next", "next", "next.config", func(s *site) {
		extensions := []string{"tsx", "ts", "jsx", "js"}
		set := s.top.get("pageExtensions")
		if set.vague {
			s.unknown("its config computes pageExtensions")
			extensions = append(extensions, set.texts...)
		} else if set.on {
			extensions = set.texts
		}
		slices.SortStableFunc(extensions, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
		folder := func(router string) string {
			if s.has(router) {
				return router
			}
			return "src/" + router
		}
		nextAppRouter(s, folder("app"), extensions)
		nextPagesRouter(s, folder("pages"), extensions)
		nextConfig(s)
		for _, stem := range []string{"middleware", "src/middleware", "proxy", "src/proxy"} {
			if f := s.file(stem, extensions); f != nil {
				s.middleware(f, path.Base(stem))
				words := []string{"rewrite", "redirect", "Response(", "Response.json"}
				s.uses(f, words...)
				s.follow(f, func(name string) bool { return !strings.HasPrefix(name, "next/") }, words...)
			}
		}
		if f := s.file("server", siteScripts); f != nil && slices.Contains(s.settings(f).imports, "next") {
			s.unknown("%s is a custom server", f.Name)
		}
		s.assets("public")
	})
}

var nextSourceParam = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`:(\w+)([*+])`) })

func nextConfig(s *site) {
	s.base("basePath")
	s.distrust("i18n", "exportPathMap")
	for _, key := range []string{"rewrites", "redirects"} {
		rules := s.top.get(key)
		for _, phase := range []string{"beforeFiles", "afterFiles", "fallback"} {
			rules.add(rules.kids.get(phase))
		}
		from := rules.kids.get("source")
		if rules.vague || from.vague ||
			slices.ContainsFunc(rules.kids, func(k setting) bool { return k.key == "basePath" }) {
			s.unknown("its config computes %s", key)
		}
		for _, text := range from.texts {
			if strings.ContainsAny(text, `({\`) {
				s.unknown("its %s match by regular expression", key)
				continue
			}
			s.alias(strings.NewReplacer("\x00*", "?", "\x00+", "").Replace(nextSourceParam().ReplaceAllString(text, "*$1\x00$2")))
		}
	}
	// A plugin wraps the config, and can add anything to it.
	s.follow(s.config, func(name string) bool {
		return !slices.Contains([]string{"next", "path", "fs", "url", "os", "module", "process", "child_process", "crypto", "zod", "jiti"}, name) &&
			!siteMentions(name, "node: next/ @next/ contentlayer content-collections remark rehype env webpack @sentry/ next-intl/plugin vanilla-extract")
	}, "rewrite", "redirect", "basePath", "pageExtensions")
}

func nextPagesRouter(s *site, dir string, extensions []string) {
	var layouts []string
	if f := s.file(dir+"/_app", extensions); f != nil {
		layouts = []string{f.Name}
	}
	for name, f := range s.under(dir) {
		stem, ok := siteStem(name, extensions)
		if !ok || stem == "_app" || stem == "_document" || stem == "_error" {
			continue
		}
		r := Route{Kind: Page, Pattern: bracketPattern(siteParts(stem), false), File: f.Name, Layouts: layouts}
		if strings.HasPrefix(stem+"/", "api/") {
			r.Kind = API
			r.Layouts = nil
			r.Line = exportedLine(f, "default")
		}
		s.Routes = append(s.Routes, r)
	}
}

func nextAppRouter(s *site, dir string, extensions []string) {
	layouts := map[string]*source.File{}
	for name, f := range s.under(dir) {
		if stem, _ := siteStem(path.Base(name), extensions); stem == "layout" {
			layouts[path.Dir(f.Name)] = f
		}
	}
	for name, f := range s.under(dir) {
		folder, base := path.Split(name)
		parts, shared, private := nextSegments(folder)
		switch stem, _ := siteStem(base, extensions); {
		case private:
		case stem == "page":
			chain := s.layouts(dir, f, func(dir string) *source.File { return layouts[dir] })
			s.Routes = append(s.Routes,
				Route{Kind: Page, Pattern: bracketPattern(parts, false), File: f.Name, Layouts: chain, Shared: shared})
		case stem == "route":
			s.endpoint(bracketPattern(parts, false), f, "")
		default:
			if served := nextMetadata(folder, base, stem, f); served != "" {
				s.Routes = append(s.Routes,
					Route{Kind: Asset, Pattern: bracketPattern(append(parts, split(served)...), false), File: f.Name})
			}
		}
	}
}

// nextSegments returns what a folder adds to the URL. It is shared if it is a slot or intercepts another.
func nextSegments(folder string) (parts []string, shared, private bool) {
	for _, part := range split(folder) {
		switch {
		case part[0] == '_':
			return nil, false, true
		case part[0] == '@':
			shared = true
			continue
		case siteGroup(part):
			continue
		case strings.HasPrefix(part, "(...)"):
			parts, part, shared = nil, part[len("(...)"):], true
		case strings.HasPrefix(part, "(.)"):
			part, shared = part[len("(.)"):], true
		}
		for strings.HasPrefix(part, "(..)") {
			parts, part, shared = parts[:max(len(parts)-1, 0)], part[len("(..)"):], true
		}
		parts = append(parts, strings.ReplaceAll(part, "%5F", "_"))
	}
	return parts, shared, false
}

// nextMetadata returns the name under which a metadata file is served, if it is
// one. Its stem is empty unless it is a script.
func nextMetadata(folder, base, stem string, f *source.File) string {
	switch {
	case folder == "" && slices.Contains([]string{"favicon.ico", "robots.txt", "manifest.json", "manifest.webmanifest"}, base), base == "sitemap.xml":
		return base
	case folder == "" && stem == "robots":
		return "robots.txt"
	case folder == "" && stem == "manifest":
		return "manifest.webmanifest"
	case stem == "sitemap" && exportedLine(f, "generateSitemaps") > 0:
		return "sitemap/[id]"
	case stem == "sitemap":
		return "sitemap.xml"
	}
	var extension string
	if stem == "" {
		stem, _ = siteStem(base, []string{"ico", "jpg", "jpeg", "png", "svg", "gif"})
		if stem == "" {
			return ""
		}
		extension = path.Ext(base)
	}
	if !slices.Contains([]string{"icon", "apple-icon", "opengraph-image", "twitter-image"}, strings.TrimRight(stem, "0123456789")) {
		return ""
	}
	if slices.ContainsFunc(split(folder), func(part string) bool { return siteGroup(part) || part[0] == '@' }) {
		// Groups share a URL, so Next.js tells their images apart by a djb2 hash.
		hash := uint32(5381)
		for _, unit := range utf16.Encode([]rune(path.Join("/", folder))) {
			hash = hash*33 + uint32(unit)
		}
		digits := strconv.FormatUint(uint64(hash), 36)
		stem += "-" + digits[:min(len(digits), 6)]
	}
	if extension == "" && exportedLine(f, "generateImageMetadata") > 0 {
		return stem + "/[id]"
	}
	return stem + extension
}
