//go:build unix

package view_test

import (
	"os"
	"path/filepath"
	"testing"

	"drawbridge/internal/sandbox"
	"drawbridge/internal/workspace"
)

// The fixture has a view of each isolation, whose pending plan changes a.txt and adds c.txt.
func TestVersion1ViewsStillWork(t *testing.T) {
	eachIsolation(t, func(t *testing.T, isolation sandbox.Isolation) {
		s := newSite(t, isolation, map[string]string{"a.txt": "one\n", "b.txt": "same\n"})
		must(t, os.RemoveAll(s.gate.Workspace.Home().Path("signing.key")))
		for from, to := range map[string]string{"home": s.gate.Workspace.Home().Path(), "state": s.gate.Workspace.StatePath(), "records": filepath.Join(s.dir, workspace.RecordsDir)} {
			must(t, os.CopyFS(to, os.DirFS("testdata/v1/"+from)))
		}
		id := map[sandbox.Isolation]string{sandbox.Overlay: "0c8c8b6d", sandbox.Copy: "c2a252f9"}[isolation]
		s.approve(s.try(use{in: id, script: "echo more >> c.txt"}).Plan.ID)
		expect(t, "the project", s.person("cat a.txt b.txt c.txt"), "two\nsame\nnew\nmore\n")
	})
}

func TestAHiddenFileOfTheProjectIsNeitherShownNorDeleted(t *testing.T) {
	eachIsolation(t, func(t *testing.T, isolation sandbox.Isolation) {
		s := newSite(t, isolation, map[string]string{"a.txt": "one\n", "private/pay.txt": "much\n"})
		must(t, os.MkdirAll(s.gate.Workspace.Home().Path(), 0o700))
		must(t, os.WriteFile(s.gate.Workspace.Home().ConfigPath(), []byte("[sandbox]\nhide = ['private']\n"), 0o600))
		o := s.try(use{script: "cat private/pay.txt 2>/dev/null || true; echo two > a.txt"})
		expect(t, "the output", o.output, "")
		s.approve(o.Plan.ID)
		expect(t, "the project", s.person("cat a.txt private/pay.txt"), "two\nmuch\n")
	})
}
