package plan

import (
	"cmp"
	"slices"

	"drawbridge/internal/fault"
	"drawbridge/internal/workspace"
)

// The intents that a change can declare.
const (
	Mechanical = "mechanical"
	UserFacing = "user-facing"
)

// The decisions about a reference. The last is for work that is not visual.
const (
	WithReference = "reference"
	NoReference   = "no-reference"
	NotApplicable = "not-applicable"
)

// A Workflow is what a proposer declares about the nature of a change.
type Workflow struct {
	Version           int    `json:"version"`
	Intent            string `json:"intent"`
	Visual            bool   `json:"visual"`
	Feature           string `json:"feature"`
	ReferenceDecision string `json:"referenceDecision"`
	CocoRef           string `json:"cocoRef"`
	// Targets are the links that the proposer declares.
	Targets []Target `json:"-"`
}

// A Target is a link as CocoFrame's clients declare it. Its claims of accessibility are not read.
type Target struct {
	Source, Target   string
	ExternalEvidence struct{ Status string }
}

// Is reports whether t declares that link of that file.
func (t Target) Is(file, target string) bool {
	return workspace.Clean(t.Source) == file && t.Target == target
}

// Vouched reports whether the proposer says that it has seen the target answer.
func (t Target) Vouched() bool { return t.ExternalEvidence.Status == "verified" }

// A Link is one that a plan adds. It has either evidence, or the reason why it
// is unverified.
type Link struct {
	Source   string `json:"source"`
	Line     int    `json:"line"`
	Target   string `json:"target"`
	Kind     string `json:"kind,omitempty"`
	Evidence string `json:"evidence,omitempty"`
	Reason   string `json:"reason,omitempty"`
}

// A Purpose is the short form of a [Workflow], as the command line takes it.
type Purpose struct {
	Feature string `json:"feature,omitempty"`
	// Reference is the name of one, "none", or "not-applicable".
	Reference string `json:"reference,omitempty"`
}

// Or fills in from an earlier purpose. Another feature needs a decision of its own.
func (p Purpose) Or(earlier Purpose) Purpose {
	if p.Feature != "" && p.Feature != earlier.Feature {
		return p
	}
	return Purpose{earlier.Feature, cmp.Or(p.Reference, earlier.Reference)}
}

// Purpose returns the purpose that b was made for.
func (b Binding) Purpose() Purpose {
	return Purpose{b.FeatureID, cmp.Or(b.CocoRef, b.ReferenceDecision)}
}

// Workflow spells the purpose out. Without one, a change is mechanical.
func (p Purpose) Workflow() Workflow {
	if p == (Purpose{}) {
		return Workflow{Version: 1, Intent: Mechanical}
	}
	w := Workflow{Version: 1, Intent: UserFacing, Feature: p.Feature, Visual: p.Reference != NotApplicable}
	switch p.Reference {
	case "", NoReference, NotApplicable:
		w.ReferenceDecision = p.Reference
	case "none":
		w.ReferenceDecision = NoReference
	default:
		w.ReferenceDecision = WithReference
		w.CocoRef = p.Reference
	}
	return w
}

// A Binding is a checked [Workflow]. Its hash is part of every decision, so a
// field that stored plans lack must be omitted when it is empty.
type Binding struct {
	Version             int    `json:"version"`
	Intent              string `json:"intent"`
	VerifiedTargetCount int    `json:"verifiedTargetCount"`
	ExternalTargetCount int    `json:"externalTargetCount"`
	VisualQARequired    bool   `json:"visualQaRequired"`
	Basis
	// These say what the plan was made in view of. They may change under it.
	InspectionHash           string   `json:"inspectionHash,omitempty"`
	ComponentInventoryHash   string   `json:"componentInventoryHash,omitempty"`
	TargetVerificationHash   string   `json:"targetVerificationHash,omitempty"`
	RequiredVisualPrinciples []string `json:"requiredVisualPrinciples,omitempty"`
}

// A Basis is what must stay as it is for a user-facing plan to be written. It
// has no hashes if a sandbox's work was kept although it could not be bound.
type Basis struct {
	FeatureID         string `json:"featureId,omitempty"`
	SpecificationHash string `json:"specificationHash,omitempty"`
	ReferenceDecision string `json:"referenceDecision,omitempty"`
	CocoRef           string `json:"cocoRef,omitempty"`
	CocoRefHash       string `json:"cocoRefHash,omitempty"`
	UXContractHash    string `json:"uxContractHash,omitempty"`
	DesignProfileHash string `json:"designProfileHash,omitempty"`
}

// A Feature is what a reviewer is to hold a bound plan to.
type Feature struct {
	Title    string   `json:"title"`
	File     string   `json:"file"`
	Criteria []string `json:"acceptanceCriteria"`
	// Unlisted counts the criteria that are only in the file.
	Unlisted int `json:"unlistedCriteria,omitempty"`
}

// A plan repeats so many of a feature's criteria, and so many characters of each.
const (
	maxCriteria  = 20
	maxCriterion = 300
)

// NewFeature makes a spec's words fit for a record.
func NewFeature(title, file string, criteria []string) *Feature {
	f := &Feature{Title: Label(title, 200), File: file, Criteria: []string{}, Unlisted: max(0, len(criteria)-maxCriteria)}
	for _, text := range criteria[:len(criteria)-f.Unlisted] {
		f.Criteria = append(f.Criteria, Label(text, maxCriterion))
	}
	return f
}

// Binding returns what the declaration alone binds, for the rules to complete.
func (w *Workflow) Binding() Binding {
	b := Binding{Version: 1, Intent: w.Intent}
	if w.Intent == UserFacing {
		b.FeatureID = Label(w.Feature, 200)
		b.ReferenceDecision = w.ReferenceDecision
		b.VisualQARequired = w.Visual
		if w.ReferenceDecision == WithReference {
			b.CocoRef = Label(w.CocoRef, 200)
		}
	}
	return b
}

// Declared returns the declaration that b was made from.
func (b Binding) Declared() Workflow {
	return Workflow{
		Version: 1, Intent: b.Intent, Visual: b.Intent == UserFacing && b.ReferenceDecision != NotApplicable,
		Feature: b.FeatureID, ReferenceDecision: b.ReferenceDecision, CocoRef: b.CocoRef,
	}
}

// Check refuses a declaration that is missing or contradicts itself.
func (w *Workflow) Check() error {
	const example = `pass "workflow": {"version": 1, "intent": "mechanical", "visual": false}`
	switch {
	case w == nil:
		return fault.New(fault.WorkflowRequired, "a plan needs a workflow binding").Then(example)
	case w.Version != 1:
		return fault.New(fault.InvalidInput, "workflow.version is %d, and must be 1", w.Version).Then(example)
	case w.Intent != Mechanical && w.Intent != UserFacing:
		return fault.New(fault.InvalidInput, "workflow.intent must be %q or %q", Mechanical, UserFacing).Then(example)
	case !slices.Contains([]string{"", WithReference, NoReference, NotApplicable}, w.ReferenceDecision):
		return fault.New(fault.InvalidInput, "workflow.referenceDecision is not a decision").
			Then("use %s, %s or %s", WithReference, NoReference, NotApplicable)
	case w.Intent == Mechanical && w.Visual:
		return fault.New(fault.WorkflowRequired, "a visual change cannot be mechanical").
			Then("leave visual out; it is for a user-facing plan, where project_inspect lists specs")
	}
	return nil
}
