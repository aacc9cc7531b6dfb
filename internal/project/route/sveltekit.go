package route

import (
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"drawbridge/internal/project/source"
)

func svelteKitApps(t *source.Tree) []App {
	return sites(t, "sveltekit", "@sveltejs/kit", "svelte.config", func(s *site) {
		if !s.pkg.Uses("@sveltejs/kit") && s.file("src/app", []string{"html"}) == nil {
			return // Svelte alone
		}
		extensions := []string{"svelte"}
		for _, extension := range s.top.get("extensions").texts {
			extensions = append(extensions, strings.TrimPrefix(extension, "."))
		}
		if s.top.get("extensions").vague {
			s.unknown("its config computes extensions")
			extensions = append(extensions, "md", "svx")
		}
		kit := s.top.get("kit")
		s.top = kit.kids
		if kit.vague {
			s.unknown("its config computes kit")
		}
		if s.config == nil { // the options may be the Vite plugin's
			s.top = s.settings(s.file("vite.config", siteScripts)).top
		}
		s.base("paths", "base")
		s.distrust("files.hooks", "moduleExtensions")
		if s.top.get("router", "type").on {
			s.unknown("its config sets router.type")
		}
		src := s.text("src", "files", "src")
		svelteRoutes(s, s.text(src+"/routes", "files", "routes"), extensions)
		for _, stem := range []string{"hooks", "hooks.server", "hooks/index", "hooks.server/index"} {
			f := s.file(src+"/"+stem, siteScripts)
			if f == nil {
				continue
			}
			if exportedLine(f, "reroute") > 0 {
				s.middleware(f, "reroute")
				s.unknown("%s reroutes requests", f.Name)
			}
			if exportedLine(f, "handle") > 0 {
				s.middleware(f, "handle")
				s.uses(f, "pathname", ".url")
				s.follow(f, func(name string) bool { return siteMentions(name, "auth rpc i18n paraglide proxy graphql hono elysia") }, "pathname")
			}
		}
		s.assets(s.text("static", "files", "assets"))
	})
}

func svelteRoutes(s *site, dir string, extensions []string) {
	layouts, pages, endpoints := map[string]*source.File{}, map[string]*source.File{}, map[string]bool{}
	for name, f := range s.under(dir) {
		base := path.Base(name)
		stem, component := siteStem(base, extensions)
		stem, _, _ = strings.Cut(stem, "@")
		switch {
		case stem == "+layout":
			layouts[path.Dir(f.Name)] = f
		case stem == "+page", !component && pages[path.Dir(f.Name)] == nil &&
			slices.Contains([]string{"+page.js", "+page.ts", "+page.server.js", "+page.server.ts"}, base):
			pages[path.Dir(f.Name)] = f // a load function alone makes a page too
		case base == "+server.js" || base == "+server.ts":
			endpoints[path.Dir(f.Name)] = true
		}
	}
	for name, f := range s.under(dir) {
		folder, base := path.Split(name)
		before := len(s.Routes)
		switch {
		case base == "+server.js" || base == "+server.ts":
			s.endpoint(sveltePattern(folder), f, "fallback")
		case pages[path.Dir(f.Name)] == f:
			r := Route{Kind: Page, Pattern: sveltePattern(folder), File: f.Name}
			reset, resets := svelteReset(f, extensions)
			root := path.Join(s.Dir, dir)
			r.Layouts = s.layouts(dir, f, func(dir string) *source.File {
				if resets && dir != root && path.Base(dir) != reset {
					return nil
				}
				reset, resets = svelteReset(layouts[dir], extensions)
				return layouts[dir]
			})
			if server := siteFile(s.t, path.Dir(f.Name)+"/+page.server", siteScripts); server != nil &&
				exportedLine(server, "actions") > 0 {
				r.Methods = []string{"GET", "POST"}
			}
			s.Routes = append(s.Routes, r)
		}
		for i := before; i < len(s.Routes); i++ {
			// A matcher narrows a parameter, and the Accept header picks between a page and its endpoint.
			s.Routes[i].Shared = strings.Contains(folder, "=") ||
				s.Routes[i].Kind == Page && endpoints[path.Dir(f.Name)]
		}
	}
}

// svelteReset returns the folder after the @ in a name such as +page@(app).svelte.
func svelteReset(f *source.File, extensions []string) (folder string, found bool) {
	if f == nil {
		return "", false
	}
	stem, _ := siteStem(path.Base(f.Name), extensions)
	_, folder, found = strings.Cut(stem, "@")
	return folder, found
}

var svelteEscape = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\[[xu]\+[0-9a-fA-F]{2,6}\]`) })

func sveltePattern(folder string) string {
	// An escaped character waits in the private use area while brackets and slashes are read.
	const shift = 0xF0000
	folder = svelteEscape().ReplaceAllStringFunc(folder, func(escape string) string {
		code, _ := strconv.ParseInt(escape[3:len(escape)-1], 16, 32)
		if strings.ContainsRune("/[]()", rune(code)) {
			code += shift
		}
		return string(rune(code))
	})
	pattern := bracketPattern(slices.DeleteFunc(split(folder), siteGroup), true)
	return strings.Map(func(r rune) rune {
		if r >= shift {
			return r - shift
		}
		return r
	}, strings.ReplaceAll(pattern, string(rune(shift+'/')), "%2F"))
}
