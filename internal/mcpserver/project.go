package mcpserver

import (
	"cmp"
	"context"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"drawbridge/internal/app"
	"drawbridge/internal/fault"
	"drawbridge/internal/gate"
	"drawbridge/internal/gate/plan"
	"drawbridge/internal/sys/paths"
)

// ProjectEnv is the variable in which Claude Code names the project.
const ProjectEnv = "CLAUDE_PROJECT_DIR"

// statelessRevision is the first in which a server cannot send requests.
const statelessRevision = "2026-07-28"

// projects are those that a server has open, each with a session.
type projects struct {
	mu       sync.Mutex
	sessions map[string]*gate.Session // by real path
	rooted   string                   // what the client's roots came to, once known
}

func (s *server) open(dir string) (*gate.Session, error) {
	p := &s.projects
	p.mu.Lock()
	defer p.mu.Unlock()
	if session := p.sessions[dir]; session != nil {
		return session, nil
	}
	g, err := app.Open(dir)
	if err != nil {
		return nil, err
	}
	if session := p.sessions[g.Workspace.Dir()]; session != nil {
		g.Close()
		return session, nil
	}
	g.OnRecovery = func(e plan.Execution) { s.Log.Warn("recovered an interrupted write: " + e.Summary()) }
	if p.sessions == nil {
		p.sessions = map[string]*gate.Session{}
	}
	p.sessions[g.Workspace.Dir()] = g.NewSession()
	return p.sessions[g.Workspace.Dir()], nil
}

func (p *projects) close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, session := range p.sessions {
		session.End()
		session.Close()
	}
}

func (p *projects) forgetRoots() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.rooted = ""
}

// openAtStart settles a project that is named, and ends any write that a crash
// interrupted, so that this does not wait for the first call.
func (s *server) openAtStart(ctx context.Context) error {
	s.Project = cmp.Or(s.Project, os.Getenv(ProjectEnv))
	// Where the client has named the project, no call may choose another.
	s.NoProject = s.NoProject && s.Project == ""
	if s.NoProject {
		return nil
	}
	session, err := s.open(cmp.Or(s.Project, "."))
	if err != nil {
		if s.Project == "" {
			return nil // the client's roots may yet name a better folder
		}
		return err
	}
	if s.Project != "" {
		s.Project = session.Workspace.Dir()
	}
	if err := session.Recover(ctx); err != nil {
		s.Log.Error(err.Error()) // each call fails with it too
	}
	return nil
}

// project returns the session for a call that gave root as its project_root.
func (c *call) project(root string) (*gate.Session, error) {
	if root != "" && (!filepath.IsAbs(root) || len(root) > 4096 || slices.Contains(strings.Split(filepath.ToSlash(root), "/"), "..")) {
		return nil, fault.New(fault.InvalidInput, "project_root is not an absolute path without .. in it").
			Then("give the project's full path")
	}
	dir, err := c.projectDir(root)
	if err != nil {
		return nil, err
	}
	session, err := c.open(dir)
	if err == nil && root != "" && paths.Real(filepath.Clean(root)) != session.Workspace.Dir() {
		return nil, fault.New(fault.AccessDenied, "this server works on %s, not on %s", session.Workspace.Dir(), root).
			Then("leave project_root out, or start a server there")
	}
	return session, err
}

func (c *call) projectDir(root string) (string, error) {
	c.projects.mu.Lock()
	rooted, open := c.projects.rooted, slices.Collect(maps.Keys(c.projects.sessions))
	c.projects.mu.Unlock()
	switch {
	case !c.NoProject && cmp.Or(c.Project, rooted) != "":
		return cmp.Or(c.Project, rooted), nil
	case !c.NoProject:
		return c.dirFromRoots()
	case root != "":
		return root, nil
	case len(open) == 1:
		return open[0], nil
	}
	return "", fault.New(fault.InvalidInput, "this server has no project of its own").
		Then("pass project_root, the absolute path of the user's project")
}

// dirFromRoots picks the client's root that holds the working directory, else
// its first, else the working directory.
func (c *call) dirFromRoots() (string, error) {
	roots, err := c.roots()
	if err != nil {
		return "", err
	}
	cwd, err := os.Getwd()
	if err != nil && len(roots) == 0 {
		return "", fault.New(fault.InvalidWorkspace, "the server's working directory is gone").
			Then("restart it with --project")
	}
	dir := cwd
	for i, root := range roots {
		if paths.Holds(paths.Real(root), paths.Real(cwd)) || i == 0 {
			dir = root
		}
	}
	c.projects.mu.Lock()
	defer c.projects.mu.Unlock()
	c.projects.rooted = dir
	return dir, nil
}

//nolint:staticcheck // roots are deprecated, but clients still use them
func (c *call) roots() ([]string, error) {
	if caps := c.req.ClientCapabilities(); caps == nil || caps.RootsV2 == nil {
		return nil, nil
	}
	listed, answered := c.req.Params.InputResponses["roots"].(*mcp.ListRootsResult)
	switch {
	case c.req.ProtocolVersion() < statelessRevision:
		ctx, cancel := context.WithTimeout(c.ctx, 5*time.Second)
		defer cancel()
		listed, _ = c.req.Session.ListRoots(ctx, nil) // without an answer there are none
		if err := c.ctx.Err(); err != nil {
			return nil, err
		}
	case !answered && c.req.Params.RequestState != "roots":
		return nil, needsInput{"roots", &mcp.ListRootsParams{}, "roots"}
	}
	if listed == nil {
		return nil, nil
	}
	var dirs []string
	for _, root := range listed.Roots {
		if u, err := url.Parse(root.URI); err == nil && u.Scheme == "file" {
			if runtime.GOOS == "windows" {
				u.Path = strings.TrimPrefix(u.Path, "/")
			}
			// A root may be a single file. A missing one is kept, to be refused by name.
			if info, err := os.Stat(u.Path); err != nil || info.IsDir() {
				dirs = append(dirs, filepath.FromSlash(u.Path))
			}
		}
	}
	return dirs, nil
}
