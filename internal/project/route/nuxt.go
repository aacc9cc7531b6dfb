package route

import (
	"bytes"
	"path"
	"slices"
	"strings"

	"drawbridge/internal/project/source"
)

// nuxtQuiet are parts of the names of modules that add no route that a page would link to.
const nuxtQuiet = "@nuxt/image @nuxt/ui @nuxt/eslint @nuxt/fonts @nuxt/icon @nuxt/devtools @nuxt/scripts @nuxt/test-utils @vueuse/ unocss pinia " +
	"tailwind color-mode google-fonts html-validator vue-macros unlazy shadcn vuetify primevue element-plus nuxt-icon"

func nuxtApps(t *source.Tree) []App {
	return sites(t, "nuxt", "nuxt", "nuxt.config", func(s *site) {
		src := "."
		if s.has("app/pages") || s.has("app/layouts") || s.file("app/app", []string{"vue"}) != nil {
			src = "app"
		}
		src = s.text(src, "srcDir")
		nuxtPages(s, src)
		server := "server"
		if !s.has(server) {
			server = src + "/server"
		}
		server = s.text(server, "serverDir")
		nuxtServer(s, server+"/api", "api/")
		nuxtServer(s, server+"/routes", "")
		for _, dir := range []string{src + "/middleware", server + "/middleware"} {
			for name, f := range s.under(dir) {
				if stem, ok := siteStem(name, siteScripts); ok {
					s.middleware(f, strings.TrimSuffix(stem, ".global"))
					if strings.HasSuffix(stem, ".global") {
						s.uses(f, ".path", ".fullPath")
					} else if dir == server+"/middleware" {
						s.unknown("%s may answer other paths", f.Name)
					}
				}
			}
		}
		for _, dir := range []string{"modules", src + "/plugins", server + "/plugins"} {
			for _, f := range s.under(dir) {
				s.uses(f, "pages:extend", "extendPages", "addServerHandler", "publicAssets", "addRoute", "redirect")
			}
		}
		nuxtConfig(s, src)
		public := s.text("public", "dir", "public")
		if !s.has(public) {
			public = path.Join(src, public)
		}
		s.assets(public)
	})
}

func nuxtConfig(s *site, src string) {
	s.base("app", "baseURL")
	s.distrust("extends", "buildModules", "serverMiddleware", "serverHandlers",
		"devServerHandlers", "router", "pages.pattern", "dir.static",
		"hooks.pages:extend", "hooks.pages:resolved", "hooks.nitro:config", "nitro.handlers",
		"nitro.publicAssets", "nitro.devProxy", "nitro.scanDirs", "vite.server.proxy")
	if s.has("layers") || s.has(src+"/static") {
		s.unknown("it has layers, or Nuxt 2's static folder")
	}
	if s.file("app/router.options", siteScripts) != nil &&
		s.settings(s.file("app/router.options", siteScripts)).top.get("routes").on {
		s.unknown("its router options set routes")
	}
	modules := s.top.get("modules")
	if modules.vague {
		s.unknown("its config computes modules")
	}
	for _, name := range modules.texts {
		unprefixed := name == "@nuxtjs/i18n" && slices.Equal(s.top.get("i18n", "strategy").texts, []string{"no_prefix"})
		if !unprefixed && !siteMentions(name, nuxtQuiet) {
			s.unknown("the module %s may add routes", name)
		}
	}
	rules := s.top.get("routeRules")
	if rules.add(s.top.get("nitro", "routeRules")); rules.vague {
		s.unknown("its config computes routeRules")
	}
	for _, rule := range rules.kids {
		if rule.vague || rule.kids.get("redirect").on || rule.kids.get("proxy").on {
			s.alias(strings.NewReplacer("**:", "*", "**", "*rest?", "*", ":any").Replace(rule.key))
		}
	}
}

// nuxtMeta is what a page passes to definePageMeta.
var nuxtMeta = source.Fact[settings]{Learn: func(_ string, text []byte) (settings, error) {
	at := bytes.Index(text, []byte("definePageMeta("))
	if at < 0 || !siteMentions(string(text[at:]), "layout alias path") {
		return nil, nil
	}
	// The call ends at the first closing parenthesis up to which it parses.
	end := at
	for range 50 {
		next := bytes.Index(text[end:], []byte("})"))
		if next < 0 {
			break
		}
		end += next + len("})")
		if read, err := readSettings("meta.ts", text[at:end]); err == nil {
			return read.top, nil
		}
	}
	return settings{{key: "path", on: true, vague: true}}, nil
}}

func nuxtPages(s *site, src string) {
	extensions := []string{"vue", "js", "jsx", "mjs", "ts", "tsx"}
	dir, layoutDir := path.Join(src, s.text("pages", "dir", "pages")), path.Join(src,
		s.text("layouts", "dir", "layouts"))
	app := s.file(src+"/app", extensions)
	if !s.has(dir) && app != nil { // without a router, it is shown for every path
		s.Routes = append(s.Routes, Route{Kind: Page, Pattern: "/*path?", File: app.Name})
	}
	nuxtMeta.All(s.t.Under(path.Join(s.Dir, dir)))
	for name, f := range s.under(dir) {
		stem, ok := siteStem(name, extensions)
		if !ok || path.Base(name)[0] == '-' || siteMentions(name, ".spec. .test. .stories.") {
			continue
		}
		if strings.Contains("/"+stem, "/_") {
			s.unknown("%s may be a dynamic page of Nuxt 2", f.Name)
		}
		stem = strings.TrimSuffix(strings.TrimSuffix(stem, ".client"), ".server")
		parts := slices.DeleteFunc(split(stem), func(part string) bool { return part == "index" || siteGroup(part) })
		// A page with a folder of its name wraps the pages there, and shares its path with their index.
		r := Route{Kind: Page, Pattern: bracketPattern(parts, true), File: f.Name, Shared: s.has(dir+"/"+stem) ||
			strings.Contains(path.Base(stem), "@")}
		meta, err := nuxtMeta.Of(f)
		own, aliases, layout := meta.get("path"), meta.get("alias"), meta.get("layout")
		if aliases.add(own); err != nil || aliases.vague {
			s.unknown("%s computes its path", f.Name)
		}
		if app != nil {
			r.Layouts = []string{app.Name}
		}
		if layout.on || !slices.ContainsFunc(meta, func(m setting) bool { return m.key == "layout" }) {
			if wrapper := s.file(layoutDir+"/"+append(layout.texts, "default")[0], extensions); wrapper != nil &&
				!layout.vague {
				r.Layouts = append(r.Layouts, wrapper.Name)
			}
		}
		r.Layouts = append(r.Layouts,
			s.layouts(dir, f, func(dir string) *source.File { return siteFile(s.t, dir, extensions[:1]) })...)
		if len(own.texts) != 1 || !strings.HasPrefix(own.texts[0], "/") || strings.ContainsAny(own.texts[0], "(*+") {
			s.Routes = append(s.Routes, r)
		}
		for _, alias := range aliases.texts {
			r.Pattern = alias
			r.Shared = true
			if strings.HasPrefix(alias, "/") && !strings.ContainsAny(alias, "(*+") {
				s.Routes = append(s.Routes, r)
			} else {
				s.unknown("%s has the path %s", f.Name, alias)
			}
		}
	}
}

func nuxtServer(s *site, dir, prefix string) {
	for name, f := range s.under(dir) {
		stem, ok := siteStem(name, siteScripts)
		if !ok {
			continue
		}
		r := Route{Kind: API, File: f.Name, Line: exportedLine(f, "default")}
		if plain, ok := siteStem(stem, []string{"dev", "prod", "prerender"}); ok {
			stem, r.Shared = plain, true
		}
		if plain, ok := siteStem(stem,
			[]string{"get", "head", "post", "put", "patch", "delete", "options", "connect", "trace"}); ok {
			stem, r.Methods = plain, []string{strings.ToUpper(stem[len(plain)+1:])}
		}
		r.Pattern = bracketPattern(slices.DeleteFunc(siteParts(prefix+stem), siteGroup), true)
		s.Routes = append(s.Routes, r)
	}
}
