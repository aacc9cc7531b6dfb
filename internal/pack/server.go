package pack

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/url"
	"os"
	"path"
	"slices"
	"strings"
	"unicode"

	"drawbridge/internal/sys/loopback"
)

const (
	stdio          = "stdio"
	streamableHTTP = "streamable-http"
	sse            = "sse"

	rootVariable = "${PLUGIN_ROOT}"
	dataVariable = "${PLUGIN_DATA}"
)

// A launch says how a local server is started.
type launch struct {
	Command string            `json:"command,omitempty"`
	Args    []string          `json:"args,omitempty"`
	Env     map[string]string `json:"env,omitempty"`
	Cwd     string            `json:"cwd,omitempty"`
}

// A server is an entry of mcp.json, or of a client's own file.
type server struct {
	Type string `json:"type,omitempty"`
	launch
	URL         string            `json:"url,omitempty"`
	ServerURL   string            `json:"serverUrl,omitempty"`
	Headers     map[string]string `json:"headers,omitempty"`
	HTTPHeaders map[string]string `json:"http_headers,omitempty"`
}

func (p *plugin) readServers(root *os.Root) error {
	data, err := readJSON(root, serversFile, maxDocument)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	var config struct {
		Schema  string                     `json:"$schema"`
		Servers map[string]json.RawMessage `json:"mcpServers"`
	}
	switch err := decodeClosed(serversFile, data, &config); {
	case err != nil:
		return err
	case config.Schema != serversSchema:
		return invalid("%s: $schema is %q", serversFile, config.Schema).
			Then("for Agent Plugins 1.0, set it to %s", serversSchema)
	case config.Servers == nil:
		return invalid("%s has no mcpServers", serversFile).Then("add it, or delete the file")
	}
	p.portable[serversFile] = file{data: data}
	var problems []error
	for _, name := range slices.Sorted(maps.Keys(config.Servers)) {
		p.servers[name], err = parseServer(fmt.Sprintf("%s, server %q", serversFile, name), config.Servers[name])
		problems = append(problems, err)
	}
	return errors.Join(problems...)
}

func parseServer(where string, data []byte) (server, error) {
	var local struct {
		Type string `json:"type"`
		launch
	}
	var remote struct {
		Type    string            `json:"type"`
		URL     string            `json:"url"`
		Headers map[string]string `json:"headers"`
	}
	var problem error
	_ = json.Unmarshal(data, &local) // only for the type; the closed reading reports faults
	switch local.Type {
	case stdio:
		if err := decodeClosed(where, data, &local); err != nil {
			return server{}, err
		}
		problem = local.check()
	case streamableHTTP, sse:
		if err := decodeClosed(where, data, &remote); err != nil {
			return server{}, err
		}
		problem = checkURL(remote.URL)
		if problem == nil {
			problem = checkHeaders(remote.Headers)
		}
	default:
		problem = fmt.Errorf("type must be %s, %s or %s", stdio, streamableHTTP, sse)
	}
	if problem != nil {
		return server{}, invalid("%s: %w", where, problem)
	}
	return server{Type: local.Type, launch: local.launch, URL: remote.URL, Headers: remote.Headers}, nil
}

// below returns the path that text names under prefix, if it starts there.
func below(text, prefix string) (string, bool) {
	rest, ok := strings.CutPrefix(text+"/", prefix+"/")
	return path.Clean("./" + rest), ok
}

// inRoot is below for either way to write a path from the plugin's root.
func inRoot(text string) (string, bool) {
	if strings.HasPrefix(text, "./") {
		return below(text, ".")
	}
	return below(text, rootVariable)
}

func (l launch) check() error {
	program, bundled := inRoot(l.Command)
	switch {
	case l.Command == "":
		return errors.New("command is missing")
	case strings.Contains(l.Command, "${"):
		return errors.New("placeholders are not expanded in command; start a bundled program's path with ./")
	case bundled && !fs.ValidPath(program):
		return errors.New("command leaves the plugin's folder")
	case !bundled && strings.ContainsAny(l.Command, "/\\ \t\n"):
		return errors.New("command must be one program's name, or a path that starts with ./; arguments go in args")
	}
	for name := range l.Env {
		if variable := "${" + name + "}"; variable == rootVariable || variable == dataVariable {
			return errors.New("env may not set PLUGIN_ROOT or PLUGIN_DATA")
		}
	}
	dir, ok := inRoot(l.Cwd)
	if !ok {
		dir, ok = below(l.Cwd, dataVariable)
	}
	if l.Cwd != "" && (!ok || !fs.ValidPath(dir)) {
		return fmt.Errorf("cwd must start with ./, %s or %s, and stay inside", rootVariable, dataVariable)
	}
	return nil
}

// checkURL does not quote the address, which may hold a password.
func checkURL(address string) error {
	u, err := url.Parse(address)
	if err != nil || u.Hostname() == "" || u.Scheme != "https" && u.Scheme != "http" {
		return errors.New("url must be an absolute HTTP or HTTPS address")
	}
	if u.User != nil || strings.Contains(address, "#") {
		return errors.New("url may not have a user name, a password or a fragment")
	}
	if !loopback.OrHTTPS(u) {
		return errors.New("url must use HTTPS, unless its host is a loopback one")
	}
	return nil
}

func checkHeaders(headers map[string]string) error {
	seen := map[string]bool{}
	for _, name := range slices.Sorted(maps.Keys(headers)) {
		lower := strings.ToLower(name)
		switch {
		case !matches("[\\w!#$%&'*+.^`|~-]+", name), strings.ContainsFunc(headers[name],
			func(r rune) bool { return unicode.IsControl(r) && r != '\t' }):
			return fmt.Errorf("%q is not a valid HTTP header", name)
		case seen[lower]:
			return fmt.Errorf("the header %q appears twice", name)
		case matches(`.*(authorization|cookie|api[-_]?key|token|secret|password)`, lower):
			return fmt.Errorf("the header %q is for a credential, and packages carry none; leave sign-in to the client",
				name)
		}
		seen[lower] = true
	}
	return nil
}

// launches returns a server's own way to start, and each client's override.
func (p *plugin) launches(server string) []launch {
	launches := []launch{p.servers[server].launch}
	for _, d := range dialects {
		launches = append(launches, p.settings.Overrides[d.client][server])
	}
	return launches
}

// findBundled checks that the files which servers name are in the packages.
func (p *plugin) findBundled() (problems []error) {
	for _, name := range slices.Sorted(maps.Keys(p.servers)) {
		for _, l := range p.launches(name) {
			need := func(named string) {
				if !p.content.holds(named) && named != "." {
					problems = append(problems,
						invalid("the server %q needs %s, which would not be in the packages", name, named).
							Then("create it, or list it under \"files\" in %s", settingsFile))
				}
			}
			for _, text := range []string{l.Command, l.Cwd} {
				if named, ok := inRoot(text); ok {
					need(named)
				}
			}
			for _, arg := range l.Args {
				if named, ok := below(arg, rootVariable); ok {
					need(named)
				}
			}
			// A checkout on Windows has no run bits to keep.
			if program, ok := inRoot(l.Command); ok && p.content[program].data != nil {
				p.content[program] = file{data: p.content[program].data, runs: true}
			}
		}
	}
	return problems
}
