// Package proposal turns what an agent asks to write into a draft, and reads
// files for it by the same rules.
package proposal

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"drawbridge/internal/fault"
	"drawbridge/internal/gate/plan"
	"drawbridge/internal/gate/policy"
	"drawbridge/internal/secret"
	"drawbridge/internal/sys/blob"
	"drawbridge/internal/sys/paths"
	"drawbridge/internal/workspace"
)

// The limits of a [Proposal].
const (
	MaxFiles        = 20
	MaxFileSize     = 256 << 10
	MaxSize         = 1 << 20
	MaxExistingSize = 1 << 20
	MaxEdits        = 200 // to one file
)

// A Proposal is an agent's request to write some text files.
type Proposal struct {
	Files    []File
	Workflow *plan.Workflow
	By       string
	Summary  string
}

// A File gives a file's whole content, or edits to it.
type File struct {
	Path    string  `json:"path"`
	Content *string `json:"content"`
	Edits   []Edit  `json:"edits"`
	// BaseHash, if set, is the hash that the file must have now, or "absent".
	BaseHash string `json:"baseHash"`
}

// Check refuses a proposal that is wrong whatever the project holds.
func (p Proposal) Check() error {
	if n := len(p.Files); n < 1 || n > MaxFiles {
		return fault.New(fault.InvalidInput, "a plan has 1 to %d changes, and this one has %d", MaxFiles, n).
			Then("send that many, in several plans if need be")
	}
	return p.Workflow.Check()
}

// Draft works out the changes that a checked proposal makes to the project. The
// agent can try again, so whatever a rule objects to refuses the whole.
func (p Proposal) Draft(w *workspace.Workspace, rules *policy.Policy) (*plan.Draft, error) {
	d := &plan.Draft{
		Project: w, Origin: plan.NewOrigin(plan.FromAgent, p.By, p.Summary), Workflow: *p.Workflow,
		Content: blob.Set{}, Strict: true,
	}
	for _, f := range p.Files {
		if err := f.addTo(d, rules); err != nil {
			return nil, err
		}
	}
	// The files that exist have just been read. A new one may lack a folder to go in.
	created := slices.DeleteFunc(slices.Clone(d.Changes), func(c workspace.Change) bool {
		return c.Before != workspace.Absent
	})
	conflicts, err := w.Conflicts(created)
	if len(conflicts) > 0 {
		return nil, fault.New(fault.Conflict, "%s", conflicts[0]).Then("look at the project again and plan anew")
	}
	return d, err
}

func (f File) addTo(d *plan.Draft, rules *policy.Policy) error {
	path, err := f.resolve(d)
	if err != nil {
		return err
	}
	if err := rules.Allow(path); err != nil {
		return err
	}
	old, before, err := readFile(d.Project, path, MaxExistingSize)
	if err != nil {
		return err
	}
	if f.BaseHash != "" && !strings.EqualFold(f.BaseHash, before.Hash) {
		return fault.New(fault.Conflict, "%s no longer has the baseHash that you gave", path).
			Then("read it again and redo the change")
	}
	content, err := f.result(path, old, before)
	if err != nil {
		return err
	}
	if d.Changes.Size()+int64(len(content)) > MaxSize {
		return fault.New(fault.InvalidInput, "the files add up to more than %d bytes", MaxSize).
			Then("split them over several plans")
	}
	guesses, err := policy.CheckSecrets(path, secret.Introduced(path.String(), old, content))
	if err != nil {
		return err
	}
	d.Warn(guesses...)
	marker := []byte(secret.Marker)
	if bytes.Count(content, marker) > bytes.Count(old, marker) && secret.Redact(string(old)) != string(old) {
		return fault.New(fault.Sensitive, "the new %s has %s where the file holds a secret", path, secret.Marker).
			Then("use edits that leave those lines alone")
	}
	mode := cmp.Or(before.Mode, workspace.NewFileMode())
	after := workspace.State{Hash: d.Content.Add(content), Mode: mode, Size: int64(len(content))}
	c := workspace.Change{Path: path, Before: before, After: after}
	d.Changes = append(d.Changes, c)
	if before.HasContent() {
		d.Content.Add(old) // for a merge, once the file has changed
	}
	d.Warnings = append(d.Warnings, policy.Warnings(c, old, content)...)
	return nil
}

// resolve checks the file's path, by itself and beside those already in d.
func (f File) resolve(d *plan.Draft) (workspace.Path, error) {
	path, err := d.Project.Resolve(f.Path)
	if err != nil {
		return path, err
	}
	name := path.Folded()
	for _, generated := range []string{"node_modules", ".cocoframe"} {
		if slices.Contains(strings.Split(name, "/"), generated) {
			return path, fault.New(fault.AccessDenied, "%s is in %s, which tools generate", path, generated).
				Then("change its source instead")
		}
	}
	for _, c := range d.Changes {
		if paths.Overlap(name, c.Path.Folded()) {
			return path, fault.New(fault.InvalidInput, "%s and %s are the same file, or one is inside the other",
				c.Path, path).
				Then("give each file once")
		}
	}
	return path, nil
}

// result is the content that the change gives a file that now holds old.
func (f File) result(path workspace.Path, old []byte, before workspace.State) ([]byte, error) {
	var text string
	switch {
	case (f.Content == nil) == (len(f.Edits) == 0):
		return nil, fault.New(fault.InvalidInput, "the change to %s needs either content or edits", path).
			Then("give exactly one of them")
	case f.Content != nil:
		text = rewrite(string(old), *f.Content)
	case before == workspace.Absent:
		return nil, fault.New(fault.InvalidInput, "%s does not exist, so it cannot be edited", path).
			Then("create it with content")
	case len(f.Edits) > MaxEdits:
		return nil, fault.New(fault.InvalidInput, "%s has %d edits, over the limit of %d",
			path, len(f.Edits), MaxEdits).
			Then("send its whole content")
	default:
		err := checkText(path, old)
		if err == nil {
			text, err = applyEdits(path, string(old), f.Edits)
		}
		if err != nil {
			return nil, err
		}
	}
	if len(text) > MaxFileSize {
		return nil, fault.New(fault.InvalidInput, "%s would have %d bytes, over the limit of %d",
			path, len(text), MaxFileSize).
			Then("split the file")
	}
	return []byte(text), nil
}
