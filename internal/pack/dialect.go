package pack

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"
)

// A dialect is one client's way to describe a server.
type dialect struct {
	client     string
	root, data string // its placeholders, where it has them
	typed      bool   // whether a local server has a type
	noCwd      bool   // whether it starts every server in the project
	remote     func(server) (server, bool)
}

var (
	claudeDialect      = &dialect{client: "claude", root: "${CLAUDE_PLUGIN_ROOT}", data: "${CLAUDE_PLUGIN_DATA}", typed: true, noCwd: true, remote: typedRemote}
	geminiDialect      = &dialect{client: "gemini", root: "${extensionPath}", remote: typedRemote}
	antigravityDialect = &dialect{client: "antigravity", root: "${extensionPath}", remote: func(s server) (server, bool) {
		return server{ServerURL: s.URL, Headers: s.Headers}, true
	}}
	codexDialect = &dialect{client: "codex", typed: true, remote: func(s server) (server, bool) {
		return server{Type: "http", URL: s.URL, HTTPHeaders: s.Headers}, s.Type != sse
	}}

	dialects = []*dialect{claudeDialect, geminiDialect, antigravityDialect, codexDialect}
)

func typedRemote(s server) (server, bool) {
	if s.Type == streamableHTTP {
		s.Type = "http"
	}
	return s, true
}

// serversFor translates the servers, and warns of each that the client cannot run.
func (p *plugin) serversFor(d *dialect) map[string]server {
	servers := map[string]server{}
	for _, name := range slices.Sorted(maps.Keys(p.servers)) {
		s := p.servers[name]
		if s.Type != stdio {
			if remote, ok := d.remote(s); ok {
				servers[name] = remote
			} else {
				p.warn("the server %q is left out for %s, which has no %s transport", name, d.client, sse)
			}
			continue
		}
		l := s.overridden(p.settings.Overrides[d.client][name])
		if d.data == "" && l.mentions(dataVariable) {
			p.warn("the server %q is left out for %s, which has nothing like %s; give it \"overrides\" in %s",
				name, d.client, dataVariable, settingsFile)
			continue
		}
		if dir, _ := inRoot(l.Cwd); d.noCwd && l.Cwd != "" && dir != "." {
			p.warn("%s starts the server %q in the project, not in its cwd", d.client, name)
		}
		s = server{launch: d.translate(l, p.content)}
		if d.typed {
			s.Type = stdio
		}
		servers[name] = s
	}
	return servers
}

func (l launch) overridden(by launch) launch {
	l.Command, l.Cwd = cmp.Or(by.Command, l.Command), cmp.Or(by.Cwd, l.Cwd)
	if by.Args != nil {
		l.Args = by.Args
	}
	if by.Env != nil {
		l.Env = by.Env
	}
	return l
}

func (l launch) mentions(variable string) bool {
	texts := slices.Concat(l.Args, slices.Collect(maps.Values(l.Env)), []string{l.Cwd})
	return slices.ContainsFunc(texts, func(text string) bool { return strings.Contains(text, variable) })
}

func (d *dialect) translate(l launch, content tree) launch {
	dir, cwdInRoot := inRoot(cmp.Or(l.Cwd, "./"))
	root := d.root
	if root == "" { // the client resolves only cwd, so the rest starts from there
		root = "."
		if cwdInRoot && dir != "." {
			root = path.Clean(strings.Repeat("../", strings.Count(dir, "/")+1))
		}
	}
	expand := strings.NewReplacer(rootVariable, root, dataVariable, d.data).Replace
	out := launch{Command: l.Command, Env: map[string]string{}}
	program, bundled := inRoot(l.Command)
	if bundled {
		out.Command = root + "/" + program
	}
	for _, arg := range l.Args {
		if _, isFile := content[path.Join(dir, arg)]; isFile && cwdInRoot && !path.IsAbs(arg) {
			bundled = true
			if d.noCwd {
				arg = rootVariable + "/" + path.Join(dir, arg)
			}
		}
		out.Args = append(out.Args, expand(arg))
	}
	// Bundled code may count on the variables that the specification promises.
	if bundled || l.mentions(rootVariable) {
		out.Env["PLUGIN_ROOT"] = root
		if d.data != "" {
			out.Env["PLUGIN_DATA"] = d.data
		}
	}
	for name, value := range l.Env {
		out.Env[name] = expand(value)
	}
	switch {
	case d.noCwd:
	case cwdInRoot:
		out.Cwd = path.Join(d.root, dir)
	default:
		out.Cwd = expand(l.Cwd)
	}
	return out
}
