// Package design reads a project's Design Profile: the colours, scales and icon
// sizes that visual work is held to.
package design

import (
	"context"
	_ "embed"
	"encoding/json"
	"maps"
	"slices"

	"drawbridge/internal/lifecycle/artifact"
	"drawbridge/internal/lifecycle/shape"
	"drawbridge/internal/project"
	"drawbridge/internal/project/source"
	"drawbridge/internal/workspace"
)

// File is the profile's name.
const File = project.DesignFile

// A Profile is a valid Design Profile.
type Profile struct {
	Version     int               `json:"version"`
	ID          string            `json:"id" is:"slug"`
	Name        string            `json:"name"`
	Extends     string            `json:"extends,omitempty"`
	Themes      map[string]Theme  `json:"themes"`
	Spacing     map[string]string `json:"spacing"`
	Radius      map[string]string `json:"radius"`
	Typography  map[string]string `json:"typography"`
	Elevation   map[string]string `json:"elevation"`
	Breakpoints map[string]string `json:"breakpoints"`
	Icons       Icons             `json:"icons"`
	UpdatedAt   string            `json:"updatedAt,omitempty"`

	File string `json:"-"`
	Hash string `json:"-"` // of its content, whatever the layout
}

// A Theme gives values to tokens.
type Theme struct {
	Variables map[string]string `json:"variables"`
}

// Icons names the icon set, which outside CocoFrame may be any or none.
type Icons struct {
	Package string `json:"package,omitempty"`
	Family  string `json:"family,omitempty"`
	Sizes   []int  `json:"sizes"`
}

// Load reads the profile at the top of the project. It is nil if there is none.
func Load(w *workspace.Workspace) (*Profile, error) {
	data, err := artifact.ReadFile(w, File)
	if artifact.Missing(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return Parse(File, data)
}

// Parse reads and validates a profile's text.
func Parse(file string, data []byte) (*Profile, error) {
	p := new(Profile)
	doc, err := artifact.Parse(file, data, p)
	if err != nil {
		return nil, err
	}
	if err = shape.Check(p); err == nil {
		err = p.validate()
	}
	if err != nil {
		return nil, artifact.Invalid(file, "%v", err)
	}
	p.File = file
	p.Hash = doc.Hash()
	return p, nil
}

// Summaries reads profiles for [project.Project.Inspect].
var Summaries = &source.Fact[*project.DesignProfile]{Learn: func(name string, text []byte) (*project.DesignProfile, error) {
	p, err := Parse(name, text)
	if err != nil {
		return nil, err
	}
	themes := slices.Sorted(maps.Keys(p.Themes))
	return &project.DesignProfile{ID: p.ID, Name: p.Name, Extends: p.Extends, Themes: themes, File: name, Hash: p.Hash}, nil
}}

//go:embed starter.json
var starter []byte

// Starter returns a neutral profile that passes the contrast checks.
func Starter() *Profile {
	p := new(Profile)
	_ = json.Unmarshal(starter, p) // a test holds it valid
	return p
}

// Save writes a new profile.
func (p *Profile) Save(ctx context.Context, w *workspace.Workspace) error {
	doc := artifact.New(File)
	err := doc.Save(ctx, w, p)
	p.File = File
	p.Hash = doc.Hash()
	return err
}
