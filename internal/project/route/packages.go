package route

import (
	"encoding/json"
	"errors"
	"path"
	"slices"
	"strings"

	"drawbridge/internal/project/source"
	"drawbridge/internal/text/plainjson"
)

// A Package is a folder with a package.json. Callers share its maps.
type Package struct {
	Dir     string `json:"-"`
	Name    string `json:"name"`
	Version string `json:"version"`

	Dependencies         map[string]string `json:"dependencies"`
	DevDependencies      map[string]string `json:"devDependencies"`
	PeerDependencies     map[string]string `json:"peerDependencies"`
	OptionalDependencies map[string]string `json:"optionalDependencies"`
	Scripts              map[string]string `json:"scripts"`
	// Proxy is where Create React App sends the requests that it does not know.
	Proxy json.RawMessage `json:"proxy"`
}

// A PackageList is in order of folder.
type PackageList []Package

var manifest = source.Fact[Package]{Learn: func(_ string, text []byte) (Package, error) {
	var p Package
	err := json.Unmarshal(text, &p)
	if _, odd := errors.AsType[*json.UnmarshalTypeError](err); odd {
		return p, nil // the other fields are still read
	}
	if line := plainjson.MistakeLine(text, err); line > 0 {
		err = lineError{err, line}
	}
	return p, err
}}

type lineError struct {
	error
	line int
}

// Packages returns the tree's packages. One whose package.json cannot be read
// is listed without contents, and is also a problem.
func Packages(t *source.Tree) (list PackageList, problems []source.Problem) {
	for _, f := range t.Files() {
		if f.Name != "package.json" && !strings.HasSuffix(f.Name, "/package.json") {
			continue
		}
		p, err := manifest.Of(f)
		if err != nil {
			at, _ := errors.AsType[lineError](err)
			problems = append(problems, source.Problem{File: f.Name, Line: at.line, Message: err.Error()})
		}
		p.Dir = path.Dir(f.Name)
		list = append(list, p)
	}
	slices.SortFunc(list, func(a, b Package) int { return strings.Compare(a.Dir, b.Dir) })
	return list, problems
}

func (p Package) groups() []map[string]string {
	return []map[string]string{p.Dependencies, p.DevDependencies, p.PeerDependencies, p.OptionalDependencies}
}

// Uses reports whether p depends on any of the names, in any way.
func (p Package) Uses(names ...string) bool {
	for _, group := range p.groups() {
		for _, name := range names {
			if _, ok := group[name]; ok {
				return true
			}
		}
	}
	return false
}

// Owner returns the nearest package above the file, or nil.
func (list PackageList) Owner(file string) *Package {
	for dir := path.Dir(file); ; dir = path.Dir(dir) {
		if i, found := slices.BinarySearchFunc(list, dir,
			func(p Package, dir string) int { return strings.Compare(p.Dir, dir) }); found {
			return &list[i]
		}
		if dir == "." || dir == "/" {
			return nil
		}
	}
}
