package project

import (
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"drawbridge/internal/fault"
	"drawbridge/internal/project/source"
)

// A Capability is a file that tells an agent more, most often a generated one.
type Capability struct {
	Kind string `json:"kind"`
	File string `json:"file"`
}

var generated = []Capability{
	{"openapi", "app/generated/openapi.json"},
	{"client", "app/generated/cocoframe-client.ts"},
	{"api-reference", "app/generated/api-reference.ts"},
	{"context", ".cocoframe/context.json"},
	{"assets", ".cocoframe/assets.json"},
	{"deployment", ".cocoframe/deploy.json"},
	{"design-profile", DesignFile},
}

// capabilities looks at the disk for what the tree hides, since generated files
// are often ignored. It reads none of them.
func (p *Project) capabilities(t *source.Tree, dirs, descriptions []string) (list []Capability) {
	for _, dir := range dirs {
		for _, c := range generated {
			c.File = path.Join(dir, c.File)
			if t.File(c.File) != nil || t.Hides(c.File) && p.holdsFile(c.File) {
				list = append(list, c)
			}
		}
	}
	for _, file := range descriptions {
		if c := (Capability{"openapi", file}); !slices.Contains(list, c) {
			list = append(list, c)
		}
	}
	return list
}

// holdsFile reports whether name is a regular file, with no link on the way to it.
func (p *Project) holdsFile(name string) bool {
	file := filepath.Join(p.dir, name)
	if info, err := os.Lstat(file); err != nil || !info.Mode().IsRegular() {
		return false
	}
	resolved, _ := filepath.EvalSymlinks(file)
	return resolved == file
}

// DesignFile is the name of a Design Profile.
const DesignFile = "cocoframe.design.json"

// A DesignProfile names a project's design tokens. Their values are in its file.
type DesignProfile struct {
	ID      string   `json:"id"`
	Name    string   `json:"name"`
	Extends string   `json:"extends,omitempty"`
	Themes  []string `json:"themes"`
	File    string   `json:"file"`
	Hash    string   `json:"hash"` // of its content, whatever the layout
}

// addDesignProfile takes the first that parses, and reports every one that does not.
func (in *Inspection) addDesignProfile(t *source.Tree, profiles *source.Fact[*DesignProfile]) {
	for _, dir := range in.dirs {
		f := t.File(path.Join(dir, DesignFile))
		if f == nil {
			continue
		}
		profile, err := profiles.Of(f)
		if err != nil {
			in.Problems = append(in.Problems, source.Problem{File: f.Name, Message: strings.TrimPrefix(fault.From(err).Message, "cannot use "+f.Name+": ")})
		} else if in.DesignProfile == nil {
			in.DesignProfile = profile
		}
	}
}
