package ref

import (
	"bytes"
	"cmp"
	"context"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"drawbridge/internal/fault"
	"drawbridge/internal/lifecycle/artifact"
	"drawbridge/internal/lifecycle/shape"
	"drawbridge/internal/sys/blob"
)

// A Candidate is a new component, kept aside until the person approves it.
type Candidate struct {
	Component       string     `json:"componentFile" is:"path"`
	Style           string     `json:"styleFile,omitempty" is:"path"`
	PreviewRoute    string     `json:"previewRoute,omitempty"`
	PreviewURL      string     `json:"previewUrl,omitempty"`
	TargetComponent string     `json:"targetComponentFile" is:"path"`
	TargetStyle     string     `json:"targetStyleFile,omitempty" is:"path"`
	Revision        int        `json:"revision"`
	Feedback        []Feedback `json:"feedback"`
	// Hashes are of the files as they were previewed.
	Hashes map[string]string `json:"hashes,omitempty"`
}

// Feedback is what the person wants changed.
type Feedback struct {
	Message   string `json:"message"`
	CreatedAt string `json:"createdAt"`
}

// A move takes one of a candidate's files to its place.
type move struct{ from, to string }

func (c *Candidate) moves() []move {
	if c.Style == "" || c.TargetStyle == "" {
		return []move{{c.Component, c.TargetComponent}}
	}
	return []move{{c.Component, c.TargetComponent}, {c.Style, c.TargetStyle}}
}

// candidateDirs are ours, where a plan can write, and CocoFrame's.
func (r *Ref) candidateDirs(id string) []string {
	return []string{r.Dir() + "/candidates/" + id, ".cocoframe/cocoref/" + r.Name + "/" + id}
}

// find returns a requirement that has one of the statuses.
func (r *Ref) find(name string, statuses ...string) (*Requirement, error) {
	id, _ := artifact.Slug(name) // no requirement has an empty id
	i := slices.IndexFunc(r.Requirements, func(q Requirement) bool { return q.ID == id })
	if i < 0 {
		return nil, fault.New(fault.InvalidInput, "%s has no requirement %.100q", r.Name, name).
			Then("`drawbridge ref status %s` lists them", r.Name)
	}
	if q := r.Requirements[i]; !slices.Contains(statuses, q.Status) {
		return nil, fault.New(fault.Conflict, "%s is %s, and this needs it to be %s",
			id, q.Status, strings.Join(statuses, " or ")).Then("%s", r.Next())
	}
	return &r.Requirements[i], nil
}

func (r *Ref) set(q *Requirement, status, action, detail string) {
	q.Status = status
	q.UpdatedAt = artifact.Now()
	r.note(q.ID, action, detail)
}

func (r *Ref) step(ctx context.Context, id, to, action, detail string, from ...string) error {
	q, err := r.find(id, from...)
	if err != nil {
		return err
	}
	if r.set(q, to, action, detail); to == revising {
		q.Candidate.Feedback = append(q.Candidate.Feedback, Feedback{detail, q.UpdatedAt})
	}
	return r.save(ctx)
}

// Consent lets a candidate be written for a missing component.
func (r *Ref) Consent(ctx context.Context, id string) error {
	return r.step(ctx, id, building, "consent", "A candidate may be written.", awaitingConsent, declined)
}

// Decline refuses a new component.
func (r *Ref) Decline(ctx context.Context, id string) error {
	return r.step(ctx, id, declined, "decline", "No new component is wanted.", awaitingConsent)
}

// Revise sends a candidate back with a message.
func (r *Ref) Revise(ctx context.Context, id, message string) error {
	return r.step(ctx, id, revising, "feedback", message, previewReady, revising)
}

// Cancel drops a requirement for a new component. Its files stay.
func (r *Ref) Cancel(ctx context.Context, id string) error {
	return r.step(ctx, id, cancelled, "cancel", "The requirement was dropped.",
		awaitingConsent, building, previewReady, revising, declined)
}

// Preview puts a candidate up for review as its files are now. Approval will
// move it into the folder into, by default the one with most components.
func (r *Ref) Preview(ctx context.Context, id, into, address string) error {
	q, err := r.find(id, building, revising, previewReady)
	if err != nil {
		return err
	}
	if address != "" {
		if err := checkAddress(address); err != nil {
			return err
		}
	}
	c := cmp.Or(q.Candidate, new(Candidate))
	if into == "" && c.TargetComponent != "" {
		into = path.Dir(c.TargetComponent)
	}
	into = path.Clean(filepath.ToSlash(cmp.Or(into, r.componentDir())))
	if path.IsAbs(into) || into == ".." || strings.HasPrefix(into, "../") {
		return fault.New(fault.InvalidInput, "%s is not a folder inside the project", into).
			Then("give one such as src/components")
	}
	if err := r.gather(c, q.ID, into); err != nil {
		return err
	}
	c.PreviewURL = cmp.Or(address, c.PreviewURL)
	c.Hashes = map[string]string{}
	for _, m := range c.moves() {
		data, err := artifact.ReadFile(r.Project, m.from)
		if err != nil {
			return err
		}
		if _, err := r.Project.Resolve(m.to); err != nil {
			return err
		}
		c.Hashes[m.from] = blob.Hash(data)
	}
	if err := shape.Check(c); err != nil {
		return shape.Refuse("the candidate", err)
	}
	c.Revision++
	q.Candidate = c
	r.set(q, previewReady, "preview", c.Component+" is ready for review.")
	return r.save(ctx)
}

// gather finds a candidate's component and style sheet.
func (r *Ref) gather(c *Candidate, id, into string) error {
	var components, styles []string
	for _, dir := range r.candidateDirs(id) {
		if _, err := r.Project.Resolve(dir); err != nil {
			return err
		}
		entries, _ := os.ReadDir(filepath.Join(r.Project.Dir(), dir)) // an absent folder holds nothing
		for _, e := range entries {
			switch name := e.Name(); {
			case name[0] == '.' || strings.HasSuffix(name, ".d.css.ts"):
			case slices.Contains([]string{".css", ".scss", ".less"}, path.Ext(name)):
				styles = append(styles, dir+"/"+name)
			default:
				components = append(components, dir+"/"+name)
			}
		}
		if len(components) > 0 {
			break
		}
	}
	if len(components) != 1 || len(styles) > 1 {
		return fault.New(fault.InvalidInput, "%s has %d component files and %d style sheets",
			id, len(components), len(styles)).
			Then("put one component, and at most one style sheet, in %s/", r.candidateDirs(id)[0])
	}
	c.Component = components[0]
	c.TargetComponent = path.Join(into, path.Base(components[0]))
	c.Style = ""
	c.TargetStyle = ""
	if len(styles) == 1 {
		c.Style = styles[0]
		c.TargetStyle = path.Join(into, path.Base(styles[0]))
	}
	return nil
}

func (r *Ref) componentDir() string {
	counts := map[string]int{}
	for _, item := range r.Inventory {
		if item.Kind == "component" && item.File != "" {
			counts[path.Dir(item.File)]++
		}
	}
	if len(counts) == 0 {
		if _, err := os.Lstat(filepath.Join(r.Project.Dir(), "app")); err == nil {
			return "app/components"
		}
		return "src/components"
	}
	return slices.MaxFunc(slices.Sorted(maps.Keys(counts)), func(a, b string) int { return counts[a] - counts[b] })
}

// content returns a file as it was previewed, if its place is free.
func (r *Ref) content(q *Requirement, m move) ([]byte, error) {
	again := "run `drawbridge ref preview " + r.Name + " " + q.ID + "` again"
	if !slices.Contains(r.candidateDirs(q.ID), path.Dir(m.from)) {
		return nil, fault.New(fault.InvalidState, "%s is not in the candidate's folder", m.from).Then("%s", again)
	}
	data, err := artifact.ReadFile(r.Project, m.from)
	if err != nil && !artifact.Missing(err) {
		return nil, err
	} else if err != nil || blob.Hash(data) != q.Candidate.Hashes[m.from] {
		return nil, fault.New(fault.Conflict, "%s is not as it was previewed", m.from).Then("%s", again)
	}
	// The same content is what an interrupted approval leaves.
	if there, err := artifact.ReadFile(r.Project, m.to); !artifact.Missing(err) &&
		(err != nil || !bytes.Equal(there, data)) {
		return nil, fault.New(fault.Conflict, "%s cannot be created: something is there, or the place is not allowed",
			m.to).Then("rename the candidate or choose a folder with --into, and %s", again)
	}
	return data, nil
}
