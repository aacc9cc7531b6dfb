package ref

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"unicode/utf8"

	"drawbridge/internal/fault"
	"drawbridge/internal/lifecycle/artifact"
	"drawbridge/internal/lifecycle/shape"
	"drawbridge/internal/project/source"
	"drawbridge/internal/sys/blob"
)

const (
	maxNeeds       = 50
	maxDescription = 500 // characters
	maxQuery       = 200 // characters
)

// A Need is a component that a reference shows. Without a Decision, the audit makes one.
type Need struct {
	ID          string `json:"id" is:"slug"`
	Description string `json:"description"`
	Query       string `json:"query,omitempty"`
	Decision    string `json:"decision,omitempty" oneof:"reuse missing"`
	Existing    string `json:"existingComponent,omitempty"`
	Rationale   string `json:"rationale,omitempty"`
}

// Needs returns the stored requirements, to be audited again.
func (r *Ref) Needs() (needs []Need) {
	for _, q := range r.Requirements {
		needs = append(needs, Need{ID: q.ID, Description: q.Description})
	}
	return needs
}

// CheckNeeds refuses a list that cannot be audited, and makes ids of its names.
func CheckNeeds(needs []Need) error {
	if len(needs) == 0 || len(needs) > maxNeeds {
		return fault.New(fault.InvalidInput, "an audit takes 1 to %d requirements, and has %d", maxNeeds, len(needs)).
			Then("list the components that the reference shows, each with an id and a description (--need or --requirements on the command line)")
	}
	for i, n := range needs {
		if utf8.RuneCountInString(n.Description) > maxDescription || utf8.RuneCountInString(n.Query) > maxQuery {
			return fault.New(fault.InvalidInput,
				"requirement %d is over a limit: %d characters of description, %d of query",
				i+1, maxDescription, maxQuery).Then("shorten it")
		}
		made, _ := artifact.Slug(fmt.Sprintf("%.60s", n.Description)) // empty without Latin letters
		needs[i].ID = cmp.Or(n.ID, made, "n"+blob.Hash([]byte(n.Description))[:6])
	}
	list := struct {
		Needs []Need `json:"requirements"`
	}{needs}
	if err := shape.Check(&list); err != nil {
		return shape.Refuse("the requirements", err)
	}
	return nil
}

// Audit holds needs against the project's components. They replace the stored
// requirements, though one that is unchanged keeps what was decided about it.
func (r *Ref) Audit(ctx context.Context, t *source.Tree, needs []Need) error {
	if len(r.References) == 0 {
		return fault.New(fault.Conflict, "%s has no reference to audit", r.Name).Then("%s", r.Next())
	}
	if err := CheckNeeds(needs); err != nil {
		return err
	}
	inventory := Inventory(t, r.Inventory)
	var requirements []Requirement
	var used []string
	for _, n := range needs {
		q, err := r.decide(t, inventory, n)
		if err != nil {
			return err
		}
		requirements, used = append(requirements, q), append(used, q.Existing)
	}
	r.Requirements = requirements
	r.Inventory = Snapshot(inventory, used)
	r.AuditedAt = artifact.Now()
	return r.save(ctx)
}

func (r *Ref) decide(t *source.Tree, inventory []Item, n Need) (Requirement, error) {
	var old Requirement
	if i := slices.IndexFunc(r.Requirements,
		func(q Requirement) bool { return q.ID == n.ID && q.Description == n.Description }); i >= 0 {
		old = r.Requirements[i]
	}
	item, found := Lookup(inventory, n.Existing)
	_, stillThere := Lookup(inventory, old.Existing)
	open := n.Decision == "" && n.Existing == ""
	switch {
	case n.Decision == "missing" && n.Existing != "":
		return old, fault.New(fault.InvalidInput, "%s is missing, yet names an existingComponent", n.ID).
			Then("keep one of the two")
	case open && n.Query == "" && stillThere, open &&
		(old.Status == approved || old.Status == previewReady || old.Status == revising):
		return old, nil
	case n.Decision != "missing" && n.Existing == "":
		item, found = Best(t, inventory, cmp.Or(n.Query, n.Description))
	}
	q := Requirement{ID: n.ID, Description: n.Description, UpdatedAt: artifact.Now()}
	switch {
	case found:
		q.Status = reused
		q.Existing = item.ID
		q.Rationale = cmp.Or(n.Rationale, item.Name+" fits the description.")
		r.note(q.ID, "reuse", item.ID)
	case n.Decision == "reuse" || n.Existing != "":
		return q, fault.New(fault.InvalidInput, "%s reuses %.100q, which is not in this project",
			n.ID, cmp.Or(n.Existing, n.Description)).
			Then("set existingComponent to a name that `drawbridge inspect` lists, or decide that it is missing")
	case old.ID != "" && old.Status != reused && old.Status != cancelled:
		return old, nil
	default:
		q.Status = awaitingConsent
		q.Rationale = cmp.Or(n.Rationale, "No component fits the description.")
		r.note(q.ID, "missing", q.Rationale)
	}
	return q, nil
}

func (r *Ref) note(requirement, action, detail string) {
	r.Decisions = append(r.Decisions, Decision{requirement, action, detail, artifact.Now()})
}

// Settled returns what to search the components for, which is the name of the one
// chosen for n if there is one, and whether the person has approved a new one.
func (r *Ref) Settled(n Need) (query string, consented bool) {
	for _, q := range r.Requirements {
		if q.ID == n.ID && q.Description == n.Description {
			item, _ := Lookup(r.Inventory, q.Existing)
			return cmp.Or(item.Name, n.Description), q.Status == approved && r.Ready()
		}
	}
	return n.Description, false
}
