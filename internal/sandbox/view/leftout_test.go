//go:build unix

package view_test

import (
	"flag"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"drawbridge/internal/gate"
	"drawbridge/internal/gate/plan"
	"drawbridge/internal/sandbox"
	"drawbridge/internal/sandbox/view"
	"drawbridge/internal/testkit"
)

// madeUpKey has the shape of a GitHub token.
const madeUpKey = "ghp_" + "Zq8Lk3Vb7Xw1Rt5Yh9Nc2Md6Pf4Gs0Ja8Ue3"

// newRichSite has tracked files that a rule would leave out if they were new.
func newRichSite(t *testing.T, isolation sandbox.Isolation) *site {
	s := newSite(t, isolation, map[string]string{
		".gitignore": "node_modules/\n*.log\ndist/\n.env\n*-wal\n", "a.txt": "a\nb\nc\n", "old/key_test.js": "use('" + madeUpKey + "')\n",
		".npmrc": "fund=false\n", ".env.test": "PORT=1\n", "old/ca.pem": "-----BEGIN CERTIFICATE-----\n", "app.db": "one",
	})
	s.person("echo kept >old/x.log; git add -f old/x.log; git commit -qm Log; echo A=1 >.env")
	return s
}

func leftOut(p *plan.Plan) string {
	var names []string
	for _, n := range p.LeftOut {
		if n.Path != ".git" {
			names = append(names, n.Path)
		}
	}
	slices.Sort(names)
	return strings.Join(names, " ")
}

func TestAPlanIsTheWholeOfTheWork(t *testing.T) {
	const moved = "create new/ca.pem, create new/key_test.js, create new/x.log, delete old/ca.pem, delete old/key_test.js, delete old/x.log"
	deep := strings.Repeat("d/", 200)
	eachIsolation(t, func(t *testing.T, isolation sandbox.Isolation) {
		for _, c := range []struct{ name, script, changes, leftOut, warning string }{
			{"a move", "mv old new", moved, "", ""},
			{"a move with edits", "mv old new; for f in new/*; do echo more >>$f; done", moved, "", ""},
			{"a copy of a key", "cp old/key_test.js b.js", "create b.js", "", ""},
			{"a new key", "sed s/Zq8/Yp7/ old/key_test.js >b.js", "", "b.js", ""},
			{"a move into an ignored folder", "mkdir dist; mv a.txt dist/b; echo n >n", "create n", "a.txt dist/b", ""},
			{"the same, with an edit", "mkdir dist; mv a.txt dist; echo d >>dist/a.txt", "", "a.txt dist/a.txt", ""},
			{"a move among the dependencies", "mkdir node_modules; mv a.txt node_modules", "", "a.txt node_modules", ""},
			{"a move to a credential file", "mv a.txt id_rsa", "", "a.txt id_rsa", ""},
			{"a move that adds a key", "mkdir b; mv a.txt b; sed s/Zq8/Yp7/ old/key_test.js >>b/a.txt", "", "a.txt b/a.txt", ""},
			{"a move with a built copy", "mkdir dist; cp a.txt dist; mv a.txt b", "delete a.txt, create b", "dist/a.txt", ""},
			{"a deletion beside a namesake", "rm a.txt; mkdir dist; echo other >dist/a.txt", "delete a.txt", "dist/a.txt", ""},
			{"ignored files", "echo FLAG=1 >>.env; mkdir -p dist/many; cd dist/many; touch 1 2 3 4 5 6", "", ".env dist/many", ""},
			{"an ignored file that is only touched", "touch .env", "", "", ""},
			{"a cache", "mkdir dist; touch dist/CACHEDIR.TAG dist/big", "", "dist", ""},
			{"git add -f", "echo n >n.log; echo B=1 >>.env; git add -f n.log .env", "create n.log", ".env", ""},
			{"a rule that is lifted", "echo .env >.gitignore; mkdir node_modules; touch n.log node_modules/x", "update .gitignore, create n.log", "node_modules", ""},
			{"tracked files with a credential's name", "for f in .npmrc .env.test old/ca.pem; do echo a=1 >>$f; done", "update .env.test, update .npmrc, update old/ca.pem", "", ""},
			{"a key in one of those", "sed s/Zq8/Yp7/ old/key_test.js >>.npmrc", "", ".npmrc", ""},
			{"a guess", `printf "\n'password' => 'otherpassword123'" >t.php`, "create t.php", "", "t.php: line 2 may hold a secret"},
			{"a database without its log", "echo two >app.db; echo rows >app.db-wal", "update app.db", "app.db-wal", "without app.db-wal"},
			{"a path that is too deep", "echo n >n; for i in $(seq 25); do mkdir -p " + deep + "; cd -P " + deep + " || break; done; true", "create n", deep + "d", ""},
		} {
			t.Run(c.name, func(t *testing.T) {
				s := newRichSite(t, isolation)
				o := s.try(use{script: c.script})
				for _, p := range []*plan.Plan{o.Plan, s.again(o)} {
					expect(t, "changes", changes(p), c.changes)
					expect(t, "left out", leftOut(p), c.leftOut)
					if !strings.Contains(notes(p.Warnings), c.warning) {
						t.Errorf("the warnings are %s, want %q", notes(p.Warnings), c.warning)
					}
				}
				if o.Plan.ID != "" {
					s.approve(o.Plan.ID)
				}
			})
		}
	})
}

// again takes a second turn that does nothing, if the view has stayed.
func (s *site) again(o outcome) *plan.Plan {
	if len(s.views()) == 0 {
		return o.Plan
	}
	return s.try(use{script: "true", in: o.view}).Plan
}

func (s *site) include(id string, names ...string) *plan.Plan {
	s.t.Helper()
	p, err := view.Include(s.t.Context(), s.gate, id, names)
	must(s.t, err)
	return p
}

func TestWhatWasLeftOutCanBeIncluded(t *testing.T) {
	eachIsolation(t, func(t *testing.T, isolation sandbox.Isolation) {
		s := newRichSite(t, isolation)
		o := s.try(use{script: `echo FLAG=1 >>.env; mkdir dist node_modules; mv a.txt dist; echo n >n; touch node_modules/x dist/id_rsa .cohesivity.bak
			sed s/Zq8/Yp7/ old/key_test.js >dist/key.js; ln -s /etc/hostname link`})
		for name, want := range map[string]string{
			"node_modules": "dependencies", "absent": "no such change", "": "no such change", "../x": "no such change", ".cohesivity.bak": "credential file",
		} {
			if _, err := view.Include(t.Context(), s.gate, o.Plan.ID, []string{".env", name}); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("including %q gave %v, want %q", name, err, want)
			}
		}
		p := s.include(o.Plan.ID, "./dist/")
		expect(t, "with the folder", changes(p), "delete a.txt, create dist/a.txt, create n")
		expect(t, "its author", story(p), story(o.Plan))
		expect(t, "the earlier plan", s.find(o.Plan.ID).ReplacedBy(), p.ID)
		s.approve(p.ID)

		p = s.include(o.view, ".env", "dist/key.js", "link")
		expect(t, "by name, after the write", changes(p), "update .env, create dist/key.js, create link")
		s.person("{ echo MINE=1; echo; cat .env; } >t; mv t .env")
		p, _, err := s.gate.Rebase(t.Context(), p.ID, gate.RebaseOptions{})
		must(t, err)
		p = s.try(use{script: "echo m >m", in: p.ID}).Plan
		s.approve(p.ID)
		expect(t, "the project", s.person("cat .env m; ls dist"), "MINE=1\n\nA=1\nFLAG=1\nm\na.txt\nkey.js\n")

		undo, err := s.gate.Undo(t.Context(), p.ID)
		must(t, err)
		s.approve(undo.ID)
		expect(t, "after an undo", s.person("cat .env"), "MINE=1\n\nA=1\n")
	})
}

func TestAHeldBackDeletionCanBeIncluded(t *testing.T) {
	eachIsolation(t, func(t *testing.T, isolation sandbox.Isolation) {
		s := newSite(t, isolation, project)
		o := s.try(use{script: "mv dir node_modules"})
		expect(t, "the plan", changes(o.Plan), "")
		expect(t, "with the folder", changes(s.include(o.view, "dir")), "delete dir/c.txt, delete dir/sub/d.txt")
	})
}

func TestAViewKeepsWhatWasLeftOutForSevenDays(t *testing.T) {
	eachIsolation(t, func(t *testing.T, isolation sandbox.Isolation) {
		s := newSite(t, isolation, project)
		s.approve(s.try(use{script: "touch n x.log"}).Plan.ID)
		must(t, s.decide(s.try(use{script: "touch m"}).Plan.ID, plan.Deny))
		s.try(use{script: "touch pending"})
		now := time.Now()
		synctest.Test(t, func(t *testing.T) {
			for _, step := range []struct {
				after time.Duration
				views int
			}{{view.Life - time.Hour, 3}, {view.Life + time.Hour, 1}} {
				time.Sleep(time.Until(now.Add(step.after)))
				view.Sweep(t.Context(), s.gate)
				if views := s.views(); len(views) != step.views {
					t.Errorf("after %s there are %d views, want %d", step.after, len(views), step.views)
				}
			}
		})
	})
}

func TestADatabaseIsNotReplacedUnderItsLog(t *testing.T) {
	eachIsolation(t, func(t *testing.T, isolation sandbox.Isolation) {
		s := newRichSite(t, isolation)
		s.person("echo rows >app.db-wal")
		p := s.try(use{script: "echo two >app.db; rm app.db-wal"}).Plan
		if err := s.decide(p.ID, plan.Approve); err == nil || !strings.Contains(err.Error(), "app.db-wal") || !strings.Contains(notes(p.Warnings), "app.db-wal") {
			t.Fatalf("approving gave %v, with the warnings %s", err, notes(p.Warnings))
		}
		s.approve(s.include(p.ID, "app.db-wal").ID)
		expect(t, "the project", s.person("cat app.db*"), "two\n")
	})
}

func TestASubmoduleHasRulesOfItsOwn(t *testing.T) {
	eachIsolation(t, func(t *testing.T, isolation sandbox.Isolation) {
		s := newSite(t, isolation, project)
		library := testkit.Repo(t, map[string]string{".gitignore": "*.tmp\n"})
		s.person("git -c protocol.file.allow=always submodule add -q " + library + " lib; git commit -qm Library")
		p := s.try(use{script: "cd lib; touch a.log b.tmp c.tmp; git add -f c.tmp"}).Plan
		expect(t, "changes", changes(p)+"; "+leftOut(p), "create lib/a.log, create lib/c.tmp; lib/b.tmp")
	})
}

func TestARepositoryThatGitRefusesKeepsItsTrackedFiles(t *testing.T) {
	eachIsolation(t, func(t *testing.T, isolation sandbox.Isolation) {
		s := newRichSite(t, isolation)
		t.Setenv("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1")
		t.Setenv("GIT_CONFIG_NOSYSTEM", "1")
		p := s.try(use{script: "echo more >>old/x.log"}).Plan
		if changes(p) != "update old/x.log" || !strings.Contains(notes(p.Warnings), "dubious ownership") {
			t.Errorf("the plan has %q, with the warnings %s", changes(p), notes(p.Warnings))
		}
	})
}

func TestWhateverATurnWroteCanBeHad(t *testing.T) {
	must(t, flag.Set("rapid.seed", "11"))
	must(t, flag.Set("rapid.checks", "25"))
	must(t, flag.Set("rapid.nofailfile", "true"))
	must(t, flag.Set("rapid.shrinktime", "5s"))
	names := []string{"a.txt", "n", "n.log", "dist/r", "old/x.log", "old/key_test.js", ".env", ".npmrc", "old/ca.pem", "new/id_rsa"}
	work := rapid.Custom(func(t *rapid.T) string {
		name := rapid.SampledFrom(names)
		return strings.NewReplacer("P", name.Draw(t, "p"), "Q", name.Draw(t, "q")).Replace(rapid.SampledFrom([]string{
			"echo more >>P", "rm P", "mv P Q", "cp P Q", "git add -f P", "echo " + strings.ToLower(madeUpKey) + "x >P", "echo n >>.gitignore",
		}).Draw(t, "work"))
	})
	// A file's name and checksum, a line each.
	look := "cksum " + strings.Join(names, " ") + " 2>/dev/null || true"
	eachIsolation(t, func(outer *testing.T, isolation sandbox.Isolation) {
		rapid.Check(outer, func(t *rapid.T) {
			s := newRichSite(outer, isolation)
			s.t = t
			script := strings.Join(rapid.SliceOfN(work, 1, 8).Draw(t, "script"), "; ")
			o := s.try(use{script: "mkdir dist new; set +e; { " + script + "; } 2>/dev/null; " + look})
			if o.Plan.ID != "" {
				switch rapid.IntRange(0, 2).Draw(t, "decision") {
				case 0:
					s.approve(o.Plan.ID)
				case 1:
					s.approve(o.Plan.ID, rapid.SampledFrom(o.Plan.Changes).Draw(t, "chosen").Path.String())
				default:
					must(t, s.decide(o.Plan.ID, plan.Deny))
				}
			}
			_, err := view.GC(t.Context(), s.gate, view.GCOptions{})
			must(t, err)
			had := strings.SplitAfter(s.person(look), "\n")
			var missing []string
			for line := range strings.Lines(o.output) {
				if !slices.Contains(had, line) {
					missing = append(missing, strings.Fields(line)[2])
				}
			}
			if len(missing) > 0 {
				s.approve(s.include(o.view, missing...).ID, missing...)
				had = strings.SplitAfter(s.person(look), "\n")
			}
			for line := range strings.Lines(o.output) {
				if !slices.Contains(had, line) {
					t.Fatalf("%s is lost", line)
				}
			}
		})
	})
}

func TestAnInstallIsNamedOnceWithItsCaches(t *testing.T) {
	s := newSite(t, sandbox.Copy, map[string]string{".gitignore": "node_modules\n"})
	o := s.try(use{script: "mkdir -p node_modules/dep; touch node_modules/dep/a.js node_modules/.package-lock.json"})
	if left := o.Plan.LeftOut; len(left) != 1 || !strings.Contains(left[0].Message, "dependencies installed") {
		t.Errorf("left out: %s", notes(left))
	}
}
