// Package install adds Drawbridge's server and skill to coding clients, and
// takes them out again.
//
// [PlanInstall] and [PlanUninstall] write nothing. [Plan.Show] says what would
// change, and [Plan.Apply] changes it. Only our entry in a client's file is
// touched, and a receipt records each step so that it can be taken back. A
// file that cannot be handled fails alone: see [Plan.Err].
package install

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"drawbridge/internal/fault"
	"drawbridge/internal/home"
	"drawbridge/internal/sys/paths"
)

// Options say what to plan. The zero value is every client that is found, for
// the user.
type Options struct {
	// Project is the one folder to install for, in place of the user.
	Project string
	// Clients are named as by [Clients], and need not be found.
	Clients []string
	// Program is the Drawbridge to register, if not the running program.
	Program string
}

// A Kind is what is installed in a file.
type Kind string

// The kinds.
const (
	Server Kind = "server"
	Skill  Kind = "skill"
)

// An Action is what happens to a server's entry or to a skill.
type Action string

// The actions. The first four write.
const (
	Add     Action = "add"
	Update  Action = "update"
	Remove  Action = "remove"
	Restore Action = "restore" // the user's own entry is put back as it was
	None    Action = "none"    // it is as it should be
	Keep    Action = "keep"    // it is not ours to change
	Fail    Action = "fail"
)

func (a Action) writes() bool { return a == Add || a == Update || a == Remove || a == Restore }

// A Change is what a plan does to one file. It holds none of the user's secrets.
type Change struct {
	Clients []string `json:"clients"`
	Kind    Kind     `json:"kind"`
	Path    string   `json:"path"`
	Action  Action   `json:"action"`
	Diff    []string `json:"diff,omitempty"` // keys of the entry, each after + or -
	Note    string   `json:"note,omitempty"` // why it is kept, or has failed
	Written bool     `json:"written"`

	project string
	edit    editor
	err     error
}

// An editor works out a file's next content from it and its record.
type editor func(file, record) (outcome, error)

type outcome struct {
	action Action
	diff   []string
	note   string
	text   []byte // for an action that writes
	unlink bool   // whether the file goes instead
	record record
}

// A Plan is the changes for one scope.
type Plan struct {
	Project string    `json:"project,omitempty"`
	Changes []*Change `json:"changes"`

	machine machine
	home    *home.Home
}

func newPlan(o Options) (*Plan, *receipt, error) {
	p := &Plan{Changes: []*Change{}}
	err := CheckClients(o.Clients)
	if err != nil {
		return nil, nil, err
	}
	if p.machine, err = thisMachine(); err != nil {
		return nil, nil, err
	}
	if p.home, err = home.Find(); err != nil {
		return nil, nil, err
	}
	if o.Project != "" {
		if p.Project, err = filepath.Abs(o.Project); err != nil {
			return nil, nil, err
		}
		p.Project = paths.Real(p.Project)
		if info, err := os.Stat(p.Project); err != nil || !info.IsDir() {
			return nil, nil, fault.New(fault.InvalidWorkspace, "the project %s is not a folder", o.Project).
				Then("check --project")
		}
		if p.Project == paths.Real(p.machine.home) {
			return nil, nil, fault.New(fault.InvalidWorkspace, "your home folder is not a project").
				Then("leave --project out")
		}
	}
	r, err := readReceipt(p.home)
	return p, r, err
}

// PlanInstall works out how to add the server and the skill.
func PlanInstall(o Options) (*Plan, error) {
	p, r, err := newPlan(o)
	if err != nil {
		return nil, err
	}
	command, err := commandFor(o.Program, p.Project != "")
	if err != nil {
		return nil, err
	}
	// A desktop client lacks the shell's variables, and its server must still
	// meet the CLI in one folder.
	state := p.home.Path()
	if p.Project != "" || state == paths.Real(p.machine.path(".drawbridge")) {
		state = ""
	}
	var servers, skills []*Change
	for _, c := range clients() {
		copies, err := p.targets(c, o.Clients)
		if err != nil {
			return nil, err
		}
		for _, at := range copies {
			servers = share(servers, Server, c.settingsFile(at, p.Project), c)
			if at.skills != "" {
				skills = share(skills, Skill, resolve(skillFile(at.skills)), c)
			}
		}
	}
	for _, s := range servers {
		s.edit = addServer(s.Clients, p.Project, command, state)
		p.add(r, s)
	}
	for _, s := range skills {
		s.edit = addSkill(s.Clients)
		p.add(r, s)
	}
	return p, nil
}

// targets lists where to install for c: nowhere, unless it is among those named,
// or none is named and it is found.
func (p *Plan) targets(c client, named []string) ([]places, error) {
	at := c.places(p.machine, p.Project)
	switch {
	case c.among(named) && at.files == nil:
		return nil, fault.New(fault.InvalidInput, "%s has no settings for one project", c.title).
			Then("leave --project out to install it for yourself")
	case c.among(named):
		return at.copies(), nil
	case len(named) == 0 && (p.machine.has(c) || slices.ContainsFunc(at.files, exists)):
		return c.inUse(p.machine, p.Project), nil
	}
	return nil, nil
}

// share adds c to the change of a file, so that no file is edited twice.
func share(changes []*Change, kind Kind, path string, c client) []*Change {
	i := slices.IndexFunc(changes, func(other *Change) bool { return other.Path == path })
	if i < 0 {
		return append(changes, &Change{Clients: []string{c.name}, Kind: kind, Path: path})
	}
	changes[i].Clients = slices.Compact(append(changes[i].Clients, c.name))
	return changes
}

// PlanUninstall works out how to take back what install did. It goes by the
// receipt, so it also finds files that today's environment does not lead to.
func PlanUninstall(o Options) (*Plan, error) {
	p, r, err := newPlan(o)
	if err != nil {
		return nil, err
	}
	chosen := func(c client) bool { return len(o.Clients) == 0 || c.among(o.Clients) }
	for _, held := range r.Records {
		change := &Change{Kind: held.Kind, Path: held.Path}
		for _, c := range clients() {
			if held.Project == p.Project && chosen(c) && slices.Contains(held.Clients, c.name) {
				change.Clients = append(change.Clients, c.name)
			}
		}
		change.edit = removeServer(change.Clients)
		if held.Kind == Skill {
			change.edit = removeSkill(change.Clients)
		}
		if change.Clients != nil {
			p.add(r, change)
		}
	}
	// An entry that was added some other way stays, but not in silence.
	for _, c := range clients() {
		var read []string
		for _, at := range c.inUse(p.machine, p.Project) {
			read = append(read, at.files...)
		}
		for _, path := range read {
			change := &Change{Clients: []string{c.name}, Kind: Server, Path: path, edit: c.undo}
			if !chosen(c) || r.index(change) >= 0 {
				continue
			}
			if e, _ := c.entryAt(path, p.Project); e != nil { // a broken file has nothing of ours
				p.add(r, change)
			}
		}
	}
	return p, nil
}

func (p *Plan) add(r *receipt, c *Change) {
	c.project = p.Project
	p.Changes = append(p.Changes, c)
	if _, o, err := c.work(r); err != nil {
		c.fail(err)
	} else {
		c.Action = o.action
		c.Diff = o.diff
		c.Note = o.note
	}
}

// work reads the file as it is now, and edits it in memory.
func (c *Change) work(r *receipt) (file, outcome, error) {
	f, err := readFile(c.Path, c.project)
	if err != nil {
		return f, outcome{}, err
	}
	o, err := c.edit(f, r.get(c))
	if err == nil && o.action.writes() {
		err = f.writable()
	}
	return f, o, err
}

func (c *Change) fail(err error) { c.Action, c.Diff, c.Note, c.err = Fail, nil, err.Error(), err }

// Pending counts the files that are still to be written.
func (p *Plan) Pending() int { return p.count(false) }

// Written counts the files that have been written.
func (p *Plan) Written() int { return p.count(true) }

func (p *Plan) count(written bool) int {
	n := 0
	for _, c := range p.Changes {
		if c.Action.writes() && c.Written == written {
			n++
		}
	}
	return n
}

// Err joins the errors of the changes that have failed.
func (p *Plan) Err() error {
	var errs []error
	for _, c := range p.Changes {
		errs = append(errs, c.err)
	}
	return errors.Join(errs...)
}

func titles(names []string) string {
	var list []string
	for _, c := range clients() {
		if slices.Contains(names, c.name) {
			list = append(list, c.title)
		}
	}
	return strings.Join(list, ", ")
}
