package drawbridge_test

import (
	"flag"
	"fmt"
	"go/ast"
	"go/build"
	"go/constant"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"text/template"
	"time"

	"drawbridge/internal/testkit"
	"drawbridge/internal/text/human"
)

var update = flag.Bool("update", false, "rewrite the generated files")

func TestThePageOfLimitsHasTheFiguresOfTheCode(t *testing.T) {
	const page = "docs/limits.md"
	code := packages{}
	layout, err := template.New("limits.md.tmpl").Funcs(template.FuncMap{
		"count": code.figure(false, inDigits),
		"size":  code.figure(false, human.Size),
		"time":  code.figure(true, inTimeUnits),
	}).ParseFiles("testdata/limits.md.tmpl")
	testkit.Must(t, err)
	var want strings.Builder
	testkit.Must(t, layout.Execute(&want, nil))
	if *update {
		testkit.Must(t, os.WriteFile(page, []byte(want.String()), 0o644))
	}
	got, err := os.ReadFile(page)
	testkit.Must(t, err)
	if string(got) != want.String() {
		t.Errorf("%s differs from the code or from testdata/limits.md.tmpl; run go test . -update", page)
	}
}

// packages holds the declarations of each package that has been read, by its import path.
type packages map[string]*types.Package

// figure returns a function for the template, which writes the product of the constants that it is given.
// Each is named as in "gate/proposal.MaxFiles", by its folder under internal.
func (p packages) figure(wantTime bool, write func(int64) string) func(...string) (string, error) {
	return func(names ...string) (string, error) {
		product := int64(1)
		isTime := false
		for _, name := range names {
			folder, identifier, _ := strings.Cut(name, ".")
			pkg, err := p.Import("drawbridge/internal/" + folder)
			if err != nil {
				return "", err
			}
			c, ok := pkg.Scope().Lookup(identifier).(*types.Const)
			if !ok {
				return "", fmt.Errorf("there is no constant %s", name)
			}
			n, ok := constant.Int64Val(constant.ToInt(c.Val()))
			if !ok {
				return "", fmt.Errorf("%s cannot be read as a whole number", name)
			}
			product *= n
			isTime = isTime || c.Type().String() == "time.Duration"
		}
		if isTime != wantTime {
			return "", fmt.Errorf("%s: use time for a time.Duration, and for nothing else", names)
		}
		return write(product), nil
	}
}

// Import implements [types.Importer]. To be quick, it reads only the packages that limits are made from.
func (p packages) Import(path string) (*types.Package, error) {
	if pkg, ok := p[path]; ok {
		return pkg, nil
	}
	dir, ours := strings.CutPrefix(path, "drawbridge/")
	if path == "time" || path == "math" {
		dir = filepath.Join(build.Default.GOROOT, "src", path)
	} else if !ours {
		return nil, fmt.Errorf("%s is not read", path)
	}
	found, err := build.ImportDir(dir, 0)
	if err != nil {
		return nil, err
	}
	positions := token.NewFileSet()
	var files []*ast.File
	for _, name := range found.GoFiles {
		file, err := parser.ParseFile(positions, filepath.Join(dir, name), nil, parser.SkipObjectResolution)
		if err != nil {
			return nil, err
		}
		files = append(files, file)
	}
	// The unread imports cause errors. A constant that depends on one has no value, which figure reports.
	config := types.Config{Importer: p, IgnoreFuncBodies: true, Error: func(error) {}}
	p[path], _ = config.Check(path, positions, files, nil)
	return p[path], nil
}

func inDigits(n int64) string {
	if n >= 1e6 && n%1e6 == 0 {
		return inDigits(n/1e6) + " million"
	}
	if n >= 1000 {
		return fmt.Sprintf("%s,%03d", inDigits(n/1000), n%1000)
	}
	return strconv.FormatInt(n, 10)
}

func inTimeUnits(nanoseconds int64) string {
	const day = 24 * time.Hour
	d := time.Duration(nanoseconds)
	switch {
	case d%day == 0 && d >= 7*day:
		return human.Count(int(d/day), "day")
	case d%time.Hour == 0:
		return human.Count(int(d/time.Hour), "hour")
	case d%time.Minute == 0:
		return human.Count(int(d/time.Minute), "minute")
	case d%time.Second == 0:
		return human.Count(int(d/time.Second), "second")
	}
	return d.String()
}
