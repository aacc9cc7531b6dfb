//go:build unix

package view_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"drawbridge/internal/sandbox"
)

var project = map[string]string{
	".gitignore":            "node_modules/\n*.log\n",
	"a.txt":                 "a\n",
	"b.txt":                 "b\n",
	"dir/c.txt":             "c\n",
	"dir/sub/d.txt":         "d\n",
	"node_modules/x/mod.js": "x\n",
}

func TestHarvest(t *testing.T) {
	eachIsolation(t, func(t *testing.T, isolation sandbox.Isolation) {
		for _, c := range []struct{ name, script, changes, leftOut string }{
			{"create, edit, delete", "echo n >new.txt; echo x >>a.txt; rm b.txt", "update a.txt, delete b.txt, create new.txt", ""},
			{"mode", "chmod +x a.txt", "update a.txt", ""},
			{"touched but unchanged", "touch a.txt; cp b.txt t; mv t b.txt; chmod 600 dir/c.txt; chmod 644 dir/c.txt", "", ""},
			{"folder removed", "rm -r dir", "delete dir/c.txt, delete dir/sub/d.txt", ""},
			{"folder made again", "rm -r dir; mkdir dir; echo c >dir/c.txt", "delete dir/sub/d.txt", ""},
			{"folder moved", "mv dir/sub sub", "delete dir/sub/d.txt, create sub/d.txt", ""},
			{"folder renamed", "git mv dir/ other", "delete dir/c.txt, delete dir/sub/d.txt, create other/c.txt, create other/sub/d.txt", "in .git"},
			{"folder renamed and back", "git mv dir other; git mv other dir", "", "in .git"},
			{"link inside", "ln -s ../a.txt dir/l", "create dir/l", ""},
			{"link outside", "ln -s /etc/passwd abs; ln -s ../x rel; echo n >n", "create n", "abs is a link that points outside"},
			{"link through a link", "ln -s .. dir/up; ln -s dir/up/.. out", "create dir/up", "out is a link that points outside"},
			{"link into .git", "ln -s .git/hooks h", "", "h is a link to a file that no plan may touch"},
			{"pipe", "mkfifo p; echo n >n", "create n", "p is a pipe"},
			{"unreadable file", "echo x >u; chmod 0 u; echo n >n", "create n", "u: it cannot be read"},
			{"closed folder", "mkdir k; echo n >k/n; chmod 0 k", "create k/n", ""},
			{"credential file", "echo A=b >.env.local; echo n >n", "create n", ".env.local"},
			{"secret", "printf 'ghp_%s\\n' Zq8Lk3Vb7Xw1Rt5Yh9Nc2Md6Pf4Gs0Ja8Ue3 >key.js; echo n >n", "create n", "key.js"},
			{"ignored files", "cat node_modules/x/mod.js >x.log; echo y >node_modules/x/y.js", "", "dependencies installed in node_modules"},
			{"hook", "echo x >.git/hooks/pre-commit", "", "1 file in .git"},
			{"odd names", `echo 1 >'é ü.txt'; echo 2 >'-a,b:c'`, "create -a,b:c, create é ü.txt", ""},
		} {
			t.Run(c.name, func(t *testing.T) {
				s := newSite(t, isolation, project)
				before := tree(t, s.dir)
				p := s.try(use{script: c.script}).Plan
				expect(t, "the project before approval", tree(t, s.dir), before)
				expect(t, "changes", changes(p), c.changes)
				if got := notes(p.LeftOut); !strings.Contains(got, c.leftOut) || c.leftOut == "" && got != "[]" || strings.Contains(got, "Zq8Lk3") {
					t.Fatalf("left out: %s, want %q", got, c.leftOut)
				}
				if p.ID != "" {
					s.approve(p.ID)
				}
			})
		}
	})
}

func TestReadOnlyViewRefusesWrites(t *testing.T) {
	eachIsolation(t, func(t *testing.T, isolation sandbox.Isolation) {
		s := newSite(t, isolation, project)
		o := s.try(use{readOnly: true, script: "cat a.txt; ! (echo x >a.txt) 2>/dev/null; ! rm b.txt 2>/dev/null; ! mkdir n 2>/dev/null; cat a.txt b.txt"})
		expect(t, "output", o.output, "a\na\nb\n")
		expect(t, "changes", changes(o.Plan), "")
	})
}

// operation draws a shell command on a few names, so that commands collide. One
// that makes no sense for the tree as it is just fails.
var operation = rapid.Custom(func(t *rapid.T) string {
	name := rapid.SampledFrom([]string{"a", "b", "d", "e", "d/a", "d/e", "d/e/a", "e/a", "e/d/b"})
	p, q := name.Draw(t, "p"), name.Draw(t, "q")
	return strings.NewReplacer("P", p, "Q", q, "N", fmt.Sprint(rapid.IntRange(0, 2).Draw(t, "n"))).Replace(rapid.SampledFrom([]string{
		"echo N >P", "echo N >>P", `printf '\000N' >P`, "true >P", "touch P", "rm P", "rm -r P", "mkdir -p P", "rmdir P",
		"rm -r P; echo N >P", "rm -r P; mkdir P", "test -f P && chmod 755 P", "test -f P && chmod 600 P",
		"test -e Q || mv P Q", `perl -e 'rename "P", "Q"'`, `perl -e 'rename "d", "Q"'`,
		"test -e Q || cp -pr P Q", "ln -s missing/N P.link", "rm -r P.link; echo N >P.link",
	}).Draw(t, "operation"))
})

const startingTree = "mkdir -p d/e; echo a >a; echo b >b; echo da >d/a; echo dea >d/e/a; chmod 755 b"

func TestHarvestedOperationsEqualDirectOnes(t *testing.T) {
	must(t, flag.Set("rapid.seed", "7"))
	must(t, flag.Set("rapid.checks", "40"))
	must(t, flag.Set("rapid.nofailfile", "true"))
	must(t, flag.Set("rapid.shrinktime", "5s"))
	eachIsolation(t, func(t *testing.T, isolation sandbox.Isolation) {
		base := t.TempDir()
		rapid.Check(t, func(t *rapid.T) {
			dir, err := os.MkdirTemp(base, "")
			must(t, err)
			direct := filepath.Join(dir, "direct")
			shell(t, dir, "mkdir direct gated; cd direct; "+startingTree+"; cd ../gated; "+startingTree)
			s := openSite(t, filepath.Join(dir, "gated"), isolation)
			defer s.gate.Close()
			var last outcome
			for i, operations := range rapid.SliceOfN(rapid.SliceOfN(operation, 2, 12), 1, 3).Draw(t, "turns") {
				script := "set +e; exec 2>/dev/null; " + strings.Join(operations, "; ") + "; true"
				shell(t, direct, script)
				in := ""
				if last.Result != nil && last.Plan.ID != "" {
					if in = last.view; rapid.Bool().Draw(t, fmt.Sprint("approve before turn ", i)) {
						s.approve(last.Plan.ID)
					}
				}
				last = s.try(use{script: script, in: in})
			}
			if last.Plan.ID != "" {
				s.approve(last.Plan.ID)
			}
			expect(t, "the tree", tree(t, s.dir), tree(t, direct))
		})
	})
}
