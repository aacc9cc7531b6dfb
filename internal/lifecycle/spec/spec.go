// Package spec is a feature's specification: the answers to an interview whose
// questions depend on the mode and on earlier answers.
package spec

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"drawbridge/internal/fault"
	"drawbridge/internal/gate"
	"drawbridge/internal/gate/plan"
	"drawbridge/internal/lifecycle/artifact"
	"drawbridge/internal/text/human"
	"drawbridge/internal/workspace"
)

// A Mode is how much an interview asks. Each includes the one before.
type Mode string

// The modes.
const (
	Quick    Mode = "quick"
	Standard Mode = "standard"
	Thorough Mode = "thorough"
)

func (m Mode) rank() int { return slices.Index([]Mode{Quick, Standard, Thorough}, m) }

// Check refuses a name that is not a mode's.
func (m Mode) Check() error {
	if m.rank() < 0 {
		return fault.New(fault.InvalidInput, "%.40q is not a mode", m).Then("choose quick, standard or thorough")
	}
	return nil
}

// A State is how far a spec has come.
type State string

// The states.
const (
	Draft    State = "draft"
	Ready    State = "ready"
	Approved State = "approved"
)

// The limits on a new spec, in characters.
const (
	MaxTitle = 200
	MaxBrief = 2000
)

// A Feature is what a spec is about.
type Feature struct {
	ID    string `json:"id"`
	Title string `json:"title"`
	Brief string `json:"brief"`
}

// A Spec is the content of specs/<id>/spec.json.
type Spec struct {
	Version int     `json:"version"`
	Feature Feature `json:"feature"`
	Mode    Mode    `json:"mode"`
	// State is what the file claims. [Spec.Status] has the truth.
	State     State  `json:"state"`
	CreatedAt string `json:"createdAt"`
	UpdatedAt string `json:"updatedAt"`
	// Project is CocoFrame's note of what the project held at the start.
	Project struct {
		Routes       []string `json:"routes,omitempty"`
		Islands      []string `json:"islands,omitempty"`
		Dependencies []string `json:"dependencies,omitempty"`
	} `json:"project,omitzero"`
	Answers map[string]artifact.Answer `json:"answers"`

	doc *artifact.Doc
}

// New returns an unsaved spec. A brief also answers the first question.
func New(w *workspace.Workspace, name, title, brief string, mode Mode) (*Spec, error) {
	id, err := artifact.ID(w, name)
	if err != nil {
		return nil, err
	}
	mode, title, brief = cmp.Or(mode, Standard), strings.TrimSpace(title), strings.TrimSpace(brief)
	if err := mode.Check(); err != nil {
		return nil, err
	}
	if utf8.RuneCountInString(title) > MaxTitle || utf8.RuneCountInString(brief) > MaxBrief {
		return nil, fault.New(fault.InvalidInput, "a title may have %d characters and a brief %d", MaxTitle, MaxBrief).
			Then("shorten it; the answers hold the detail")
	}
	name = strings.TrimSpace(name)
	if title == "" && name != id && utf8.RuneCountInString(name) <= MaxTitle {
		title = name // with the accents and capitals that the id loses
	}
	now := artifact.Now()
	s := &Spec{
		Version: artifact.Version, Feature: Feature{id, cmp.Or(title, artifact.Title(id)), brief}, Mode: mode, State: Draft,
		CreatedAt: now, UpdatedAt: now, Answers: map[string]artifact.Answer{}, doc: artifact.New(artifact.Spec.File(id)),
	}
	if brief != "" {
		err = s.Answer("objective", artifact.Answered, brief)
	}
	return s, err
}

// Load reads a feature's spec. If there is none, [artifact.Missing] is true of the error.
func Load(w *workspace.Workspace, name string) (*Spec, error) {
	id, err := artifact.ID(w, name)
	if err != nil {
		return nil, err
	}
	file := artifact.Spec.File(id)
	data, err := artifact.ReadFile(w, file)
	if artifact.Missing(err) {
		return nil, fault.New(fault.SpecRequired, "there is no spec for %s (%w)", id, err).
			Then("start one with `drawbridge spec create %s --brief TEXT`; `drawbridge spec list` shows the others", id)
	} else if err != nil {
		return nil, err
	}
	return Parse(file, data)
}

// Parse decodes and checks the content of the spec at file.
func Parse(file string, data []byte) (*Spec, error) {
	s := new(Spec)
	var err error
	if s.doc, err = artifact.Parse(file, data, s); err != nil {
		return nil, err
	}
	switch folder := path.Base(path.Dir(file)); {
	case s.Feature.ID != folder:
		return nil, artifact.Invalid(file, "feature.id is %.100q, and must be its folder's name, %q",
			s.Feature.ID, folder)
	case strings.TrimSpace(s.Feature.Title) == "":
		return nil, artifact.Invalid(file, "feature.title is missing")
	case s.Mode.rank() < 0:
		return nil, artifact.Invalid(file, "mode is %.40q, not quick, standard or thorough", s.Mode)
	case s.State != Draft && s.State != Ready && s.State != Approved:
		return nil, artifact.Invalid(file, "state is %.40q, not draft, ready or approved", s.State)
	case s.Answers == nil:
		return nil, artifact.Invalid(file, "answers is missing")
	}
	for _, id := range slices.Sorted(maps.Keys(s.Answers)) {
		if problem := s.Answers[id].Problem(); problem != "" {
			return nil, artifact.Invalid(file, "the answer to %.60s %s", id, problem)
		}
	}
	return s, nil
}

// File is where s is, relative to the project.
func (s *Spec) File() string { return s.doc.File }

// Hash identifies what s said when it was last read or saved.
func (s *Spec) Hash() string { return s.doc.Hash() }

// Subject is what an approval of s binds.
func (s *Spec) Subject() artifact.Subject {
	return artifact.Subject{Kind: artifact.Spec, ID: s.Feature.ID, Hash: s.Hash()}
}

// Approval looks s up in the person's ledger.
func (s *Spec) Approval(w *workspace.Workspace) (artifact.Approval, error) {
	return artifact.Check(w, s.Subject(), s.State == Approved && len(s.Open()) == 0)
}

// Save writes s, keeping what else its file holds.
func (s *Spec) Save(ctx context.Context, w *workspace.Workspace) error { return s.doc.Save(ctx, w, s) }

// Answer answers a question with what a person typed.
func (s *Spec) Answer(id string, status artifact.Status, typed ...string) error {
	var ids []string
	for _, q := range s.Questions() {
		if q.ID == id {
			answer, err := q.Answer(status, typed...)
			if err == nil {
				s.Set(id, answer)
			}
			return err
		}
		ids = append(ids, q.ID)
	}
	return fault.New(fault.InvalidInput, "%.60q is not a question that this %s spec asks", id, s.Mode).
		Then("choose from %s", strings.Join(ids, ", "))
}

// Set records an answer. The same answer again changes nothing.
func (s *Spec) Set(id string, a artifact.Answer) {
	if old := s.Answers[id]; old.Status != a.Status || !bytes.Equal(compact(old.Value), compact(a.Value)) {
		s.Answers[id] = a
		s.edited()
	}
}

// SetMode changes how much is asked. Answers that the mode does not ask for stay.
func (s *Spec) SetMode(m Mode) error {
	err := m.Check()
	if err == nil && m != s.Mode {
		s.Mode = m
		s.edited()
	}
	return err
}

func (s *Spec) edited() { s.State, s.UpdatedAt = s.Check().State, artifact.Now() }

// Approve records that a person approved the spec whose hash they were shown.
func Approve(ctx context.Context, g *gate.Gate, id, shownHash string, channel plan.Channel) error {
	s, err := Load(g.Workspace, id)
	if err != nil {
		return err
	}
	if s.Hash() != shownHash {
		return artifact.ChangedSinceShown(s.File())
	}
	if err := s.RequireComplete(); err != nil {
		return err
	}
	// The mark is for CocoFrame and for teammates; here only the ledger counts.
	if s.State != Approved {
		s.State = Approved
		s.UpdatedAt = artifact.Now()
		if err := s.Save(ctx, g.Workspace); err != nil {
			return err
		}
	}
	return artifact.Approve(ctx, g, s.Subject(), channel)
}

// RequireComplete names the questions that stand in the way of approval.
func (s *Spec) RequireComplete() error {
	var ids []string
	for _, q := range s.Open() {
		ids = append(ids, q.ID)
	}
	if ids == nil {
		return nil
	}
	return fault.New(fault.InvalidState, "spec %s has %s: %s", s.Feature.ID,
		human.Count(len(ids), "open question"), strings.Join(ids, ", ")).
		Then("answer with `drawbridge spec resume %s`, or `drawbridge spec answer`", s.Feature.ID)
}

// NextAction says what moves s on.
func (s *Spec) NextAction(approval artifact.Approval) string {
	switch id, open := s.Feature.ID, len(s.Open()); {
	case open > 0:
		return fmt.Sprintf("Answer %s: `drawbridge spec resume %s` on a terminal, or cocospecs_next for an agent.",
			human.Count(open, "open question"), id)
	case approval == artifact.Approved:
		return fmt.Sprintf("Build it: plan the changes as user-facing, with the feature %s.", id)
	default:
		return fmt.Sprintf("The spec %s. A person approves it on a terminal: `drawbridge spec approve %s`.",
			approval.Explain(), id)
	}
}
