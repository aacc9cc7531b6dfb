// Package ref keeps the visual references of a feature, and for each thing that
// they show, whether a component is reused or a new one was agreed to.
package ref

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"drawbridge/internal/fault"
	"drawbridge/internal/lifecycle/artifact"
	"drawbridge/internal/lifecycle/shape"
	"drawbridge/internal/sys/blob"
	"drawbridge/internal/workspace"
)

// A requirement's statuses. Some are states of a whole Ref too.
const (
	reused          = "reused"
	awaitingConsent = "awaiting-consent"
	building        = "building"
	previewReady    = "preview-ready"
	revising        = "revising"
	approved        = "approved"
	declined        = "declined"
	cancelled       = "cancelled"

	ready = "ready"
)

// A Ref is the content of refs/NAME/ref.json.
type Ref struct {
	Version      int           `json:"version"`
	Name         string        `json:"name" is:"slug"`
	Title        string        `json:"title"`
	State        string        `json:"state"` // only a claim: see [Ref.Ready]
	References   []Reference   `json:"references"`
	Inventory    []Item        `json:"inventory"`
	AuditedAt    string        `json:"auditedAt,omitempty"`
	Requirements []Requirement `json:"requirements"`
	Decisions    []Decision    `json:"decisions"`
	CreatedAt    string        `json:"createdAt"`
	UpdatedAt    string        `json:"updatedAt"`

	// Its hash covers the references, the bytes of their images, and the requirements.
	artifact.Stored `json:"-"`
}

// A Reference is a picture or a page to take after. A page is never fetched.
type Reference struct {
	Kind    string `json:"kind" oneof:"image website"`
	Source  string `json:"source"`
	Note    string `json:"note,omitempty"`
	AddedAt string `json:"addedAt"`
}

// A Requirement is one component that the references call for.
type Requirement struct {
	ID          string     `json:"id" is:"slug"`
	Description string     `json:"description"`
	Rationale   string     `json:"rationale"`
	Status      string     `json:"status" oneof:"reused awaiting-consent building preview-ready revising approved declined cancelled"`
	Existing    string     `json:"existingComponent,omitempty"`
	Candidate   *Candidate `json:"candidate,omitempty"`
	UpdatedAt   string     `json:"updatedAt"`
}

// A Decision is one line of a Ref's history.
type Decision struct {
	RequirementID string `json:"requirementId"`
	Action        string `json:"action"`
	Detail        string `json:"detail"`
	CreatedAt     string `json:"createdAt"`
}

// Load reads a ref, and where it stands with the person. It is nil if there is none.
func Load(w *workspace.Workspace, name string) (*Ref, error) {
	return artifact.Load[Ref](w, artifact.Ref, name)
}

// Open is [Load] for a ref that must exist.
func Open(w *workspace.Workspace, name string) (*Ref, error) {
	return artifact.Open[Ref](w, artifact.Ref, name, "`drawbridge ref create %s --image FILE`, or --website URL")
}

// New returns a ref that is saved when its first reference is added.
func New(w *workspace.Workspace, name, title string) (*Ref, error) {
	r, err := Load(w, name)
	if err != nil {
		return nil, err
	} else if r != nil {
		return nil, fault.New(fault.Conflict, "%s exists already", r.File()).
			Then("add to it with `drawbridge ref add %s`, or choose another name", r.Name)
	}
	id, _ := artifact.ID(w, name) // Load has checked it
	if title == "" {
		title = artifact.Title(id)
	}
	return &Ref{Version: artifact.Version, Name: id, Title: title, CreatedAt: artifact.Now(), Stored: artifact.Stored{Project: w, Doc: artifact.New(artifact.Ref.File(id))}}, nil
}

// Validate implements [artifact.Loadable].
func (r *Ref) Validate(id string) error {
	if err := shape.Check(r); err != nil {
		return err
	}
	for _, q := range r.Requirements {
		if q.Candidate == nil && (q.Status == previewReady || q.Status == revising || q.Status == approved) {
			return fmt.Errorf("the requirement %s is %s, but has no candidate", q.ID, q.Status)
		}
	}
	if r.Name != id {
		return fmt.Errorf("its name is %q, but its folder is %s", r.Name, id)
	}
	if state := r.derivedState(); r.State != state {
		return fmt.Errorf("its state is %.40q, but its content makes it %s", r.State, state)
	}
	return nil
}

func (r *Ref) first(statuses ...string) *Requirement {
	if i := slices.IndexFunc(r.Requirements,
		func(q Requirement) bool { return slices.Contains(statuses, q.Status) }); i >= 0 {
		return &r.Requirements[i]
	}
	return nil
}

func (r *Ref) derivedState() string {
	switch {
	case len(r.References) == 0:
		return "collecting-reference"
	case r.AuditedAt == "":
		return "auditing-components"
	case r.first(awaitingConsent, declined) != nil:
		return awaitingConsent
	case r.first(building) != nil:
		return "building-candidate"
	case r.first(revising) != nil:
		return revising
	case r.first(previewReady) != nil:
		return previewReady
	case len(r.Requirements) > 0 && r.first(reused, approved) == nil:
		return cancelled
	}
	return ready
}

// Appraise implements [artifact.Loadable].
func (r *Ref) Appraise() error {
	content := []any{r.Doc.Hash("inventory", "auditedAt", "requirements", "decisions")}
	for _, q := range r.Requirements {
		q.UpdatedAt = ""
		if q.Status == previewReady {
			q.Status = approved // so that approving leaves the hash as it was shown
		}
		content = append(content, q)
	}
	for _, reference := range r.References {
		if reference.Kind == "image" {
			image, _ := ReadImage(r.Project, reference.Source) // a lost image changes the hash, as it should
			content = append(content, blob.Hash(image))
		}
	}
	text, err := json.Marshal(content)
	if err != nil {
		return err
	}
	r.Hash = blob.Hash(text)
	return r.Stand(r.Subject(), r.State == ready)
}

func (r *Ref) save(ctx context.Context) error {
	r.State = r.derivedState()
	r.UpdatedAt = artifact.Now()
	if err := r.Validate(r.Name); err != nil {
		return shape.Refuse("the input", err)
	}
	if err := r.Doc.Save(ctx, r.Project, r); err != nil {
		return err
	}
	if err := r.Appraise(); err != nil {
		return err
	}
	return artifact.WriteFile(r.Project, r.Dir()+"/reference-report.md", []byte(r.Markdown()))
}

// Dir is the ref's folder, relative to the project.
func (r *Ref) Dir() string { return artifact.Ref.Dir() + "/" + r.Name }

// File is the ref's file, relative to the project.
func (r *Ref) File() string { return r.Doc.File }

// Subject names this version of the ref in the ledger.
func (r *Ref) Subject() artifact.Subject {
	return artifact.Subject{Kind: artifact.Ref, ID: r.Name, Hash: r.Hash}
}

// Ready reports whether nothing is open and the person has approved exactly this.
func (r *Ref) Ready() bool { return r.State == ready && r.Standing == artifact.Approved }

// Next says what to do now.
func (r *Ref) Next() string {
	run := func(verb, rest string) string { return "`drawbridge ref " + verb + " " + r.Name + rest + "`" }
	switch q := r.first(awaitingConsent, declined, building, revising); {
	case r.Ready():
		return "bind plans to this reference, and reuse its components"
	case len(r.References) == 0:
		return "add a picture or a page with " + run("add", " --image FILE")
	case r.AuditedAt == "" || r.State == cancelled:
		return "list the components that the reference shows, with " + run("audit", ` --need "a price card"`)
	case q == nil:
		return "the person reviews it with " + run("approve", "")
	case q.Status == awaitingConsent:
		return "the person decides on a new component with " +
			run("consent", " "+q.ID) + " or " + run("decline", " "+q.ID)
	case q.Status == declined:
		return "audit again to reuse a component for " + q.ID + ", or drop it with " + run("cancel", " "+q.ID)
	default:
		return "write the component in " + r.candidateDirs(q.ID)[0] + "/, then run " + run("preview", " "+q.ID)
	}
}

// Summary is the state, except that it says "ready" only if the person has.
func (r *Ref) Summary() string {
	if r.State == ready && !r.Ready() {
		return string(r.Standing)
	}
	return r.State
}
