package lifecycle

import (
	"drawbridge/internal/fault"
	"drawbridge/internal/lifecycle/artifact"
	"drawbridge/internal/lifecycle/feature"
	"drawbridge/internal/lifecycle/qa"
	"drawbridge/internal/secret"
	"drawbridge/internal/text/clip"
)

// The states that no file has, beside an approval that lapsed or needs confirming.
const (
	Invalid = "invalid"
	Stale   = "stale"
)

// Texts are cut so that any one record fits in a reply.
const (
	maxText      = 300
	maxCriterion = 1500
	maxOpen      = 3
	briefBytes   = 2000
)

// A Record is one artifact, in the shape of CocoFrame's workflow status.
type Record struct {
	Lifecycle string `json:"lifecycle"`
	ID        string `json:"id"`
	// State is "approved" only if the person approved this content.
	State   string `json:"state"`
	Version int    `json:"version"`
	File    string `json:"file"`
	Valid   bool   `json:"valid"`
	Issue   string `json:"issue,omitempty"`

	Source     string              `json:"source,omitempty"`
	Title      string              `json:"title,omitempty"`
	Approval   artifact.Approval   `json:"approval,omitempty"`
	Hash       string              `json:"hash,omitempty"`
	Counts     Counts              `json:"counts,omitzero"`
	Criteria   []feature.Criterion `json:"acceptanceCriteria,omitempty"`
	More       bool                `json:"moreCriteria,omitempty"`
	Open       []string            `json:"open,omitempty"`
	NextAction string              `json:"nextAction"`
}

// Counts are the size of a spec. Ours have only criteria.
type Counts struct {
	Criteria     int `json:"criteria"`
	Requirements int `json:"requirements,omitempty"`
	Scenarios    int `json:"scenarios,omitempty"`
	Tasks        int `json:"tasks,omitempty"`
	TasksDone    int `json:"tasksDone,omitempty"`
}

func broken(id, file string, err error) Record {
	f := fault.From(err)
	r := Record{ID: id, State: Invalid, File: file, Issue: f.Message, NextAction: f.Next}
	if r.NextAction == "" {
		r.NextAction = "correct it, or restore it from version control"
	}
	return r
}

// shown returns r as it may be shown: true to the ledger, bounded, and without secrets.
func (r Record) shown() Record {
	if r.State != Invalid {
		r.Valid = true
		r.Version = artifact.Version
	}
	// Stale or failed evidence says more than the approval that went with it.
	if r.State != Stale && r.State != string(qa.StateFailed) &&
		(r.Approval == artifact.Lapsed || r.Approval == artifact.NeedsConfirmation) {
		r.State = string(r.Approval)
	}
	r.Title, r.Issue, r.NextAction = cut(r.Title, maxText), cut(r.Issue, 2*maxText), cut(r.NextAction, 2*maxText)
	r.Open = r.Open[:min(len(r.Open), maxOpen)]
	for i, open := range r.Open {
		r.Open[i] = cut(open, maxText)
	}
	for i, c := range r.Criteria {
		r.Criteria[i].Text = cut(c.Text, maxCriterion)
	}
	return r
}

// Brief returns r with only as many criteria as suit a list of records.
func (r Record) Brief() Record {
	size := 0
	for i, c := range r.Criteria {
		size += len(c.ID) + len(c.Text)
		if size > briefBytes && i > 0 {
			r.Criteria = r.Criteria[:i]
			r.More = true
			break
		}
	}
	return r
}

func cut(text string, limit int) string { return clip.Runes(secret.Redact(text), limit) }
