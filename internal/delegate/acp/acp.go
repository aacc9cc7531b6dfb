// Package acp is the adapter for any agent that speaks version 1 of the Agent Client Protocol.
//
// It offers the agent no files and no terminal: those would be served from outside
// the sandbox. The agent uses its own tools, inside.
package acp

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"drawbridge/internal/delegate/agent"
	"drawbridge/internal/fault"
	"drawbridge/internal/home"
	"drawbridge/internal/sandbox"
	"drawbridge/internal/sys/paths"
)

// An Entry says how to run an agent.
type Entry struct {
	home.Agent
	// Twin is the adapter of the same CLI, if it has one of its own, which knows its folders and its model.
	Twin *agent.CLI
	// Setenv lists variables to give it.
	Setenv []string
	// Unboxed is the variable that turns off a sandbox of its own. That cannot start
	// inside ours, and the agent would not say that its commands had failed.
	Unboxed string
}

// New returns the adapter for an agent.
func New(name string, e Entry) *agent.CLI {
	cli := &agent.CLI{
		Name: name, Title: name, Executable: e.Command[0],
		Has:     []agent.Option{agent.Model, agent.Effort},
		Profile: e.profile,
		Invoke:  e.invoke,
		Decode:  func(t agent.Turn, p *agent.Progress) agent.Decoder { return &client{turn: t, progress: p} },
		SignInHelp: "sign in by running the agent in a terminal, or name the variable with its key in env, " +
			"under [agents." + name + "] in your config",
	}
	if e.Twin != nil {
		cli.SignInHelp = e.Twin.SignInHelp
	}
	return cli
}

func (e Entry) invoke(t agent.Turn) (agent.Invocation, error) {
	run := agent.Invocation{Args: e.Command[1:], Env: append([]string{"NO_COLOR=1"}, e.Setenv...)}
	run.PermissionMode, _ = modeOf(t)
	switch {
	case e.Unboxed != "" && t.Unchecked():
		run.Env = append(run.Env, e.Unboxed)
	case e.Unboxed != "" && t.Confined:
		return run, fault.New(fault.Unavailable, "%s cannot keep its own restrictions inside the sandbox",
			e.Command[0]).
			Then("let it skip permissions, or use another cli")
	case t.Permissions == agent.SkipAll && !t.Unchecked():
		run.Withheld = "the agent could then write in plan mode"
	}
	return run, nil
}

// modeOf names a turn's permissions, and lists the kinds of tool that it is granted if it asks. None means all.
func modeOf(t agent.Turn) (name string, granted []string) {
	reading := []string{"read", "search", "think"}
	switch {
	case t.Unchecked():
		return "allow-all", nil
	case t.ReadOnly || t.Permissions == agent.AskAlways:
		return "allow-reads", reading
	}
	return "allow-edits", append(reading, "edit", "move", "delete")
}

// profile writes nothing through to the agent's folders, since only its makers know which
// files there are hooks or instructions. A conversation keeps its own changes to them.
func (e Entry) profile(userHome string) (p sandbox.Profile) {
	if e.Twin != nil {
		p = e.Twin.Profile(userHome)
	}
	known := slices.Concat(p.Private, p.PrivateFiles, p.Shared)
	for _, path := range e.State {
		path = placeOf(path, userHome)
		switch info, err := os.Stat(path); {
		case paths.AnyHolds(known, path):
			continue
		case err == nil && !info.IsDir():
			p.PrivateFiles = append(p.PrivateFiles, path)
		default:
			p.Private = append(p.Private, path)
			p.Lasting = append(p.Lasting, path)
		}
		p.SignIn = append(p.SignIn, path)
	}
	for _, variable := range xdgRoots {
		if !slices.Contains(p.Roots, variable) {
			p.Roots = append(p.Roots, variable)
		}
	}
	p.Env = append(p.Env, e.Env...)
	twinModel := p.Model
	p.Model = func(m *sandbox.Model) {
		if twinModel != nil {
			twinModel(m)
		}
		e.model(m)
	}
	return p
}

// model keeps a key outside where a variable beside it says which API it is for.
func (e Entry) model(m *sandbox.Model) {
	m.AllowChosen(e.Hosts...)
	if e.Twin != nil {
		return
	}
	m.SignInInside()
	for _, name := range e.Env {
		provider, isKey := strings.CutSuffix(name, "_API_KEY")
		base := provider + "_BASE_URL"
		if api := (sandbox.API{URL: os.Getenv(base), Key: os.Getenv(name)}); isKey && api.URL != "" && api.Key != "" {
			m.Setenv(base, m.Keep(api))
			m.Setenv(name, sandbox.Placeholder)
		}
	}
}

// xdgRoots gives the variable that moves each of these folders.
var xdgRoots = map[string]string{
	"~/.config/": "XDG_CONFIG_HOME", "~/.cache/": "XDG_CACHE_HOME",
	"~/.local/share/": "XDG_DATA_HOME", "~/.local/state/": "XDG_STATE_HOME",
}

func placeOf(path, userHome string) string {
	for prefix, variable := range xdgRoots {
		if rest, below := strings.CutPrefix(path, prefix); below && filepath.IsAbs(os.Getenv(variable)) {
			return filepath.Join(os.Getenv(variable), rest)
		}
	}
	if rest, inHome := strings.CutPrefix(path, "~/"); inHome {
		return filepath.Join(userHome, rest)
	}
	return filepath.Clean(path)
}
