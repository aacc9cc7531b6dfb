package gate

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/google/uuid"

	"drawbridge/internal/home"
	"drawbridge/internal/sys/blob"
	"drawbridge/internal/workspace"
)

// WriteAction is the one action that a plan can have.
const WriteAction = "files.write"

// A Plan is the record of a proposed change. It holds hashes, never content.
type Plan struct {
	Version         int       `json:"version"`
	ID              string    `json:"id"`
	SessionID       string    `json:"sessionId"` // the server's session, the sandbox's view, or the undone operation
	ToolID          string    `json:"toolId"`
	Action          string    `json:"action"`
	PermissionLevel string    `json:"permissionLevel"`
	RequiredRole    Role      `json:"requiredRole"`
	Workflow        Binding   `json:"workflow"`
	Targets         []Target  `json:"declaredTargets"`
	ReviewedHashes  string    `json:"reviewedHashes"`
	CreatedAt       time.Time `json:"createdAt"`
	ExpiresAt       time.Time `json:"expiresAt,omitzero"` // a stored plan waits for ever
	Project         string    `json:"project"`            // the folder in the work tree that paths start from
	Origin          Origin    `json:"origin"`
	Feature         *Feature  `json:"feature,omitempty"`
	Warnings        []Note    `json:"warnings,omitempty"`
	LeftOut         []Note    `json:"leftOut,omitempty"`
	// Links are for the proposer. They are content, and so not in the record.
	Links []Link `json:"-"`
}

// Stored reports whether the content is on disk and not in a server's memory.
func (p *Plan) Stored() bool { return p.Origin.Kind != FromAgent }

// An Origin says where a plan came from.
type Origin struct {
	Kind      OriginKind `json:"kind"`
	By        string     `json:"by,omitempty"` // as the proposer names itself
	Summary   string     `json:"summary,omitempty"`
	Isolation string     `json:"isolation,omitempty"`
}

// An OriginKind is a source of plans.
type OriginKind string

// The sources of plans.
const (
	FromAgent    OriginKind = "agent"
	FromTry      OriginKind = "try"
	FromDelegate OriginKind = "delegate"
	FromUndo     OriginKind = "undo"
)

// A Note tells the reviewer something about a path, or about the whole plan.
type Note struct {
	Path    string `json:"path,omitempty"`
	Message string `json:"message"`
}

func (n Note) String() string {
	if n.Path == "" {
		return n.Message
	}
	return n.Path + ": " + n.Message
}

// A Kind is what happens to a target.
type Kind string

// The kinds of change.
const (
	Create Kind = "create"
	Update Kind = "update"
	Delete Kind = "delete"
)

// A Target is a [workspace.Change] as records and tool results spell it.
type Target struct {
	Path         workspace.Path `json:"path"`
	Kind         Kind           `json:"mode"`
	CurrentHash  string         `json:"currentHash"`
	ProposedHash string         `json:"proposedHash"`
	Size         int64          `json:"size"`
	CurrentSize  int64          `json:"currentSize,omitzero"`
	CurrentMode  workspace.Mode `json:"currentFileMode,omitzero"`
	ProposedMode workspace.Mode `json:"proposedFileMode,omitzero"`
	Prune        workspace.Path `json:"prune,omitzero"`
}

// targetOf spells a change as a target.
func targetOf(c workspace.Change) Target {
	kind := Update
	switch workspace.Absent {
	case c.Before:
		kind = Create
	case c.After:
		kind = Delete
	}
	return Target{
		Path: c.Path, Kind: kind, Prune: c.Prune,
		CurrentHash: c.Before.Hash, CurrentMode: c.Before.Mode, CurrentSize: c.Before.Size,
		ProposedHash: c.After.Hash, ProposedMode: c.After.Mode, Size: c.After.Size,
	}
}

// Change is the reverse of [targetOf].
func (t Target) Change() workspace.Change {
	return workspace.Change{
		Path: t.Path, Prune: t.Prune,
		Before: workspace.State{Hash: t.CurrentHash, Mode: t.CurrentMode, Size: t.CurrentSize},
		After:  workspace.State{Hash: t.ProposedHash, Mode: t.ProposedMode, Size: t.Size},
	}
}

func changesOf(targets []Target) []workspace.Change {
	changes := make([]workspace.Change, len(targets))
	for i, t := range targets {
		changes[i] = t.Change()
	}
	return changes
}

func pathsOf(targets []Target) []workspace.Path {
	paths := make([]workspace.Path, len(targets))
	for i, t := range targets {
		paths[i] = t.Path
	}
	return paths
}

// Equals reports whether the plan is exactly these changes.
func (p *Plan) Equals(changes []workspace.Change) bool {
	return slices.Equal(p.Targets, targetsOf(changes))
}

func targetsOf(changes []workspace.Change) []Target {
	targets := make([]Target, len(changes))
	for i, c := range changes {
		targets[i] = targetOf(c)
	}
	slices.SortFunc(targets, func(a, b Target) int { return a.Path.Compare(b.Path) })
	return targets
}

// only returns the plan's targets at the given paths.
func (p *Plan) only(paths []workspace.Path) []Target {
	wanted := make(map[workspace.Path]bool, len(paths))
	for _, path := range paths {
		wanted[path] = true
	}
	return slices.DeleteFunc(slices.Clone(p.Targets), func(t Target) bool { return !wanted[t.Path] })
}

// hashOf binds some of the plan's targets to its workflow.
func (p *Plan) hashOf(targets []Target) string {
	encoded, _ := json.Marshal(struct { //nolint:errchkjson // these types always encode
		Targets  []Target `json:"targets"`
		Workflow Binding  `json:"workflow"`
	}{targets, p.Workflow})
	return blob.Hash(encoded)
}

func (g *Gate) newPlan(session string, origin Origin, workflow Binding, role Role, changes []workspace.Change) *Plan {
	p := &Plan{
		Version: home.RecordVersion, ID: uuid.NewString(), SessionID: session,
		ToolID: "mutation.execute", Action: WriteAction, PermissionLevel: "write",
		RequiredRole: role, Workflow: workflow, CreatedAt: now(), Project: g.Sub(), Origin: origin,
		Targets: targetsOf(changes),
	}
	p.ReviewedHashes = p.hashOf(p.Targets)
	return p
}
