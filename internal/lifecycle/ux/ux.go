// Package ux keeps a feature's UX contract: who does what on which screen, every
// state of those screens, and the pictures of them that the person approved.
package ux

import (
	"context"
	"encoding/json"
	"fmt"

	"drawbridge/internal/fault"
	"drawbridge/internal/lifecycle/artifact"
	"drawbridge/internal/lifecycle/ref"
	"drawbridge/internal/lifecycle/shape"
	"drawbridge/internal/sys/blob"
	"drawbridge/internal/workspace"
)

// The states after the design is complete.
const (
	readyForPreview = "ready-for-preview"
	previewReady    = "preview-ready"
	revising        = "revising"
	approved        = "approved"
	handedOff       = "handed-off"
	cancelled       = "cancelled"
)

// A Contract is the content of ux/ID/ux.json.
type Contract struct {
	Version   int        `json:"version"`
	Feature   Feature    `json:"feature"`
	Brief     string     `json:"brief"`
	State     string     `json:"state" oneof:"draft auditing designing-journey designing-states designing-interactions recommending-visuals awaiting-consent ready-for-preview building-preview preview-ready revising approved handed-off stale cancelled"`
	Revision  int        `json:"revision"`
	Sources   []Source   `json:"sources" is:"repeating"`
	Inventory []ref.Item `json:"inventory"`
	Design
	Previews  []Preview  `json:"previews"`
	Decisions []Decision `json:"decisions"`
	Approval  *Approval  `json:"approval,omitempty"` // only a claim: see [Contract.Approved]
	Handoff   *Handoff   `json:"handoff,omitempty"`
	CreatedAt string     `json:"createdAt"`
	UpdatedAt string     `json:"updatedAt"`

	// Its hash covers the design and the pictures of its latest preview.
	artifact.Stored `json:"-"`
}

// A Feature is what a contract is about.
type Feature struct {
	ID    string `json:"id" is:"slug"`
	Title string `json:"title"`
}

// A Source is something that the contract started from.
type Source struct {
	ID    string `json:"id"`
	Kind  string `json:"kind"`
	File  string `json:"file,omitempty"`
	State string `json:"state"`
	Hash  string `json:"hash"`
}

// A Decision is one line of a contract's history.
type Decision struct {
	Action    string `json:"action"`
	Detail    string `json:"detail"`
	CreatedAt string `json:"createdAt"`
}

// Load reads a contract, and where it stands with the person. It is nil if there is none.
func Load(w *workspace.Workspace, name string) (*Contract, error) {
	return artifact.Load[Contract](w, artifact.UX, name)
}

// Open is [Load] for a contract that must exist.
func Open(w *workspace.Workspace, name string) (*Contract, error) {
	return artifact.Open[Contract](w, artifact.UX, name, "`drawbridge ux create %s --brief TEXT`")
}

// Validate implements [artifact.Loadable].
func (u *Contract) Validate(id string) error {
	switch err := shape.Check(u); {
	case err != nil:
		return err
	case u.Feature.ID != id:
		return fmt.Errorf("its feature is %q, but its folder is %s", u.Feature.ID, id)
	case u.marked() && u.Approval == nil, u.State == handedOff && u.Handoff == nil:
		return fmt.Errorf("it is %s, but has no record of that", u.State)
	case (u.marked() || u.State == previewReady) && u.LatestPreview() == nil:
		return fmt.Errorf("it is %s, but has no preview", u.State)
	}
	return nil
}

func (u *Contract) marked() bool { return u.State == approved || u.State == handedOff }

// designHash leaves out all that reviewing adds.
func (u *Contract) designHash() string {
	return u.Doc.Hash("previews", "decisions", "approval", "handoff")
}

// Appraise implements [artifact.Loadable].
func (u *Contract) Appraise() error {
	preview, err := u.previewHash()
	if err != nil {
		return err
	}
	u.Hash = blob.Hash([]byte(u.designHash() + preview))
	return u.Stand(u.Subject(), u.marked())
}

// previewHash leaves out what approval changes, so that it stays as it was shown.
func (u *Contract) previewHash() (string, error) {
	var content []any
	if p := u.LatestPreview(); p != nil {
		content = append(content, p.Revision, p.Status == "ready" || p.Status == approved, len(p.Feedback))
		for _, s := range p.Screenshots {
			content = append(content, s.ID, s.ImageHash)
		}
	}
	text, err := json.Marshal(content)
	return blob.Hash(text), err
}

func (u *Contract) save(ctx context.Context) error {
	u.UpdatedAt = artifact.Now()
	if err := u.Validate(u.Feature.ID); err != nil {
		return shape.Refuse("the input", err)
	}
	if err := u.Doc.Save(ctx, u.Project, u); err != nil {
		return err
	}
	return u.Appraise()
}

// record moves to a state, and saves.
func (u *Contract) record(ctx context.Context, state, action, detail string) error {
	u.State = state
	if !u.marked() {
		u.Approval = nil
		u.Handoff = nil
	}
	// A run of answers is one line of history.
	if n := len(u.Decisions); n > 0 && action == "design" && u.Decisions[n-1].Action == action {
		u.Decisions = u.Decisions[:n-1]
	}
	u.Decisions = append(u.Decisions, Decision{action, detail, artifact.Now()})
	return u.save(ctx)
}

// Dir is the contract's folder, relative to the project.
func (u *Contract) Dir() string { return artifact.UX.Dir() + "/" + u.Feature.ID }

// File is the contract's file, relative to the project.
func (u *Contract) File() string { return u.Doc.File }

// Subject names this version of the contract in the ledger.
func (u *Contract) Subject() artifact.Subject {
	return artifact.Subject{Kind: artifact.UX, ID: u.Feature.ID, Hash: u.Hash}
}

// Approved reports whether the person has approved exactly this.
func (u *Contract) Approved() bool { return u.Standing == artifact.Approved }

// Next says what to do now.
func (u *Contract) Next() string {
	run := func(verb string) string { return "`drawbridge ux " + verb + " " + u.Feature.ID + "`" }
	switch {
	case u.Approved() && u.State == handedOff:
		return "go on with the reference: `drawbridge ref status " + u.Handoff.RefID + "`"
	case u.Approved():
		return "make a reference of its pictures with " + run("handoff")
	case u.State == cancelled:
		return "nothing, unless you take it up again with " + run("resume") + " or " + run("preview")
	case !u.Check().Valid:
		return "add what " + run("check") + " lists, with " + run("resume") + " or " + run("answer")
	case u.State == revising:
		return "act on the feedback with " + run("answer") + ", then run " + run("preview")
	case (u.marked() || u.State == previewReady) && !u.previewIsStale():
		return "the person looks at the pictures, then runs " + run("approve") + " or " + run("feedback")
	}
	return "take pictures of it with " + run("preview")
}

func (u *Contract) refuse(verb string) error {
	return fault.New(fault.Conflict, "%s cannot be %s while it is %s", u.Feature.ID, verb, u.State).Then("%s", u.Next())
}

// Cancel ends the work, and keeps its files.
func (u *Contract) Cancel(ctx context.Context) error {
	if u.State == handedOff {
		return u.refuse(cancelled)
	}
	if p := u.LatestPreview(); p != nil {
		p.Status = cancelled
	}
	return u.record(ctx, cancelled, "cancel", "The contract was cancelled.")
}
