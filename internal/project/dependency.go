package project

import (
	"encoding/json"
	"errors"
	"maps"
	"path"
	"regexp"
	"slices"

	"golang.org/x/mod/modfile"

	"drawbridge/internal/project/route"
	"drawbridge/internal/project/source"
)

// A Dependency is a line of a package.json, or a direct requirement in a go.mod.
type Dependency struct {
	Name  string `json:"name"`
	Range string `json:"range"`
	Kind  string `json:"kind"`
	// Package is the folder that declares it, unless that is the project's.
	Package string `json:"package,omitempty"`
}

// IsCocoFrame reports whether a package.json is that of a CocoFrame project. It
// goes by the words of one that does not parse, so that breaking it lifts no rule.
func IsCocoFrame(manifest []byte) bool {
	var p route.Package
	if json.Unmarshal(manifest, &p) != nil {
		return regexp.MustCompile(`"@cocoframe/|"name"\s*:\s*"cocoframe"`).Match(manifest)
	}
	return p.IsCocoFrame()
}

var goModule = source.Fact[*modfile.File]{Learn: func(name string, text []byte) (*modfile.File, error) {
	return modfile.ParseLax(name, text, nil)
}}

// addPackages fills in the project's name and its dependencies.
func (in *Inspection) addPackages(t *source.Tree, packages route.PackageList) {
	for _, p := range packages {
		if p.Dir == "." {
			in.PackageName = p.Name
			in.PackageVersion = p.Version
		}
		kinds := [...]string{"dependency", "devDependency", "peerDependency", "optionalDependency"}
		for i, ranges := range [...]map[string]string{p.Dependencies, p.DevDependencies, p.PeerDependencies, p.OptionalDependencies} {
			for _, name := range slices.Sorted(maps.Keys(ranges)) {
				in.Dependencies = append(in.Dependencies, Dependency{name, ranges[name], kinds[i], unlessTop(p.Dir)})
			}
		}
	}
	for _, f := range t.Files() {
		if path.Base(f.Name) != "go.mod" {
			continue
		}
		module, err := goModule.Of(f)
		if err != nil {
			problem := source.Problem{File: f.Name, Message: err.Error()}
			if list, ok := errors.AsType[modfile.ErrorList](err); ok && len(list) > 0 {
				problem.Line = list[0].Pos.Line
				problem.Message = list[0].Err.Error()
			}
			in.Problems = append(in.Problems, problem)
			continue
		}
		if f.Name == "go.mod" && in.PackageName == "" && module.Module != nil {
			in.PackageName = module.Module.Mod.Path
		}
		for _, r := range module.Require {
			if !r.Indirect {
				in.Dependencies = append(in.Dependencies,
					Dependency{r.Mod.Path, r.Mod.Version, "goModule", unlessTop(path.Dir(f.Name))})
			}
		}
	}
}
