//go:build unix

package view_test

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"drawbridge/internal/fault"
	"drawbridge/internal/gate/plan"
	"drawbridge/internal/sandbox"
	"drawbridge/internal/sandbox/view"
	"drawbridge/internal/testkit"
	"drawbridge/internal/text/clip"
	"drawbridge/internal/turn"
)

func TestAViewIsEnteredAgain(t *testing.T) {
	eachIsolation(t, func(t *testing.T, isolation sandbox.Isolation) {
		s := newSite(t, isolation, project)
		first := s.try(use{script: "echo x >a.txt; echo n >n; echo kept >build.log"})
		s.person("echo p >b.txt")

		tested := s.try(use{script: "cat a.txt b.txt build.log", in: clip.ID(first.Plan.ID)})
		expect(t, "output", tested.output, "x\np\nkept\n")
		expect(t, "the plan after a turn that changed nothing", tested.Plan.ID, first.Plan.ID)
		expect(t, "the view's origin", s.views()[0].From, first.Plan.Origin.Describe())

		s.approve(first.Plan.ID, "a.txt")
		s.person("echo later >>a.txt")
		rest := s.try(use{script: "cat a.txt", in: first.view})
		expect(t, "an applied file", rest.output, "x\nlater\n")
		expect(t, "the next plan", changes(rest.Plan), "create n")

		more := s.try(use{script: "echo m >m", in: rest.Plan.ID})
		if err := s.decide(rest.Plan.ID, plan.Approve); err == nil || !strings.Contains(err.Error(), "replaced by plan "+clip.ID(more.Plan.ID)) {
			t.Fatalf("approving a replaced plan gave %v", err)
		}
	})
}

func TestAViewHasOneUserAtATime(t *testing.T) {
	eachIsolation(t, func(t *testing.T, isolation sandbox.Isolation) {
		s := newSite(t, isolation, project)
		u := use{in: s.try(use{script: "echo n >n"}).view}
		must(t, s.within(u, func(*turn.Stage) {
			if err := s.within(u, func(*turn.Stage) {}); !fault.Is(err, fault.Conflict) {
				t.Fatalf("a second entry gave %v", err)
			}
			if _, err := view.GC(t.Context(), s.gate, view.GCOptions{Discard: []string{u.in}}); !fault.Is(err, fault.Conflict) {
				t.Fatalf("discarding it gave %v", err)
			}
		}))
	})
}

func TestOnlyFinishedViewsGoByThemselves(t *testing.T) {
	eachIsolation(t, func(t *testing.T, isolation sandbox.Isolation) {
		for _, c := range []struct {
			name, standing string
			leave          func(s *site)
		}{
			{"nothing changed", "", func(s *site) { s.try(use{script: "touch a.txt node_modules/y"}) }},
			{"written", "", func(s *site) { s.approve(s.try(use{script: "echo n >n"}).Plan.ID) }},
			{"denied", "can still be had", func(s *site) { must(s.t, s.decide(s.try(use{script: "echo n >n"}).Plan.ID, plan.Deny)) }},
			{"pending", "pending", func(s *site) { s.try(use{script: "echo n >n"}) }},
			{"partly written", "pending", func(s *site) { s.approve(s.try(use{script: "touch m n"}).Plan.ID, "m") }},
			{"left out", "no plan took", func(s *site) { s.try(use{script: "echo A=b >.env"}) }},
			{"ignored", "no plan took", func(s *site) { s.approve(s.try(use{script: "touch n x.log"}).Plan.ID) }},
			{"only a commit", "no plan took", func(s *site) { s.try(use{script: "git commit -q --allow-empty -m x"}) }},
			{"never harvested", "cut short", func(s *site) { s.abandon("echo n >n") }},
		} {
			t.Run(c.name, func(t *testing.T) {
				s := newSite(t, isolation, project)
				c.leave(s)
				view.Sweep(t.Context(), s.gate)
				views := s.views()
				if c.standing == "" && len(views) == 0 {
					return
				}
				if len(views) != 1 || c.standing == "" || !strings.Contains(string(views[0].Standing), c.standing) || views[0].Bytes == 0 {
					t.Fatalf("views: %+v, want standing %q", views, c.standing)
				}
				_, err := view.GC(t.Context(), s.gate, view.GCOptions{Discard: []string{views[0].ID}})
				if must(t, err); len(s.views()) != 0 {
					t.Fatal("a discarded view is still there")
				}
			})
		}
	})
}

// abandon leaves a view as a killed process would: its command ran, and no more.
func (s *site) abandon(script string) (id string) {
	must(s.t, s.within(use{script: script}, func(stage *turn.Stage) {
		id = stage.ViewID()
		_, err := stage.Run(s.t.Context(), sandbox.Command{Argv: []string{"sh", "-ec", script}})
		must(s.t, err)
	}))
	return id
}

func TestAnAbandonedTurnIsHarvestedLater(t *testing.T) {
	eachIsolation(t, func(t *testing.T, isolation sandbox.Isolation) {
		s := newSite(t, isolation, project)
		id := s.abandon("echo x >a.txt; echo x >b.txt")
		s.person("echo p >b.txt")
		p := s.try(use{script: "true", in: id}).Plan
		expect(t, "the author", p.Origin.Summary, "echo x >a.txt; echo x >b.txt")
		expect(t, "the warnings", notes(p.Warnings), "[the command was cut short, so its work may be unfinished]")
		if err := s.decide(p.ID, plan.Approve); !fault.Is(err, fault.Conflict) {
			t.Fatalf("approving over the person's edit gave %v", err)
		}
		s.approve(p.ID, "a.txt")
		expect(t, "the project", s.person("cat a.txt b.txt"), "x\np\n")
	})
}

func TestGitWorksInside(t *testing.T) {
	eachIsolation(t, func(t *testing.T, isolation sandbox.Isolation) {
		for name, open := range map[string]func(t *testing.T, repo string) string{
			"repository": func(_ *testing.T, repo string) string { return repo },
			"subfolder":  func(_ *testing.T, repo string) string { return filepath.Join(repo, "dir") },
			"linked work tree": func(t *testing.T, repo string) string {
				linked := filepath.Join(t.TempDir(), "linked")
				testkit.Git(t, repo, "worktree", "add", "--quiet", linked)
				return linked
			},
		} {
			t.Run(name, func(t *testing.T) {
				s := openSite(t, open(t, testkit.Repo(t, project)), isolation)
				defer s.gate.Close()
				const history = "git log --all --format=%s"
				o := s.try(use{script: "git status --short; echo n >n; git add n; git commit -qm Inside; git status --short; git gc -q; git log --format=%s"})
				expect(t, "output", o.output, "Inside\nStart\n")
				expect(t, "changes", changes(o.Plan), "create n")
				if got := subjects(o.Plan); o.Behind.Commits != 1 || len(o.Plan.Commits) != 1 {
					t.Errorf("the person is not told of the commit: %s", got)
				}
				s.approve(o.Plan.ID)
				expect(t, "the real repository", s.person(history+"; git status --short; git fsck --no-progress"), "Start\n?? n\n")
			})
		}
	})
}

func TestChangesBesideASubfolderAreLeftOut(t *testing.T) {
	eachIsolation(t, func(t *testing.T, isolation sandbox.Isolation) {
		s := openSite(t, filepath.Join(testkit.Repo(t, project), "dir"), isolation)
		defer s.gate.Close()
		p := s.try(use{script: "cat ../a.txt >c.txt; echo x >../b.txt"}).Plan
		expect(t, "changes", changes(p), "update c.txt")
		if got := notes(p.LeftOut); !strings.Contains(got, "../b.txt: it is outside the project") {
			t.Errorf("left out: %s", got)
		}
	})
}

func TestBuildToolsWorkInside(t *testing.T) {
	eachIsolation(t, func(t *testing.T, isolation sandbox.Isolation) {
		t.Run("go", func(t *testing.T) {
			s := newSite(t, isolation, map[string]string{
				".gitignore": "/hello\n", "go.mod": "module hello\n", "main.go": "package main\n\nfunc main() { println(6 * 7) }\n",
			})
			o := s.try(use{script: "go build && ./hello"})
			expect(t, "output and changes", o.output+changes(o.Plan), "42\n")
		})
		t.Run("npm", func(t *testing.T) {
			if _, err := exec.LookPath("npm"); err != nil {
				testkit.Missing(t, "npm is not installed")
			}
			s := newSite(t, isolation, map[string]string{
				".gitignore": "node_modules\n", "node_modules/answer/index.js": "console.log(6 * 7)",
				"package.json": `{"scripts": {"test": "node -e \"require('answer')\""}}`,
			})
			o := s.try(use{script: "npm test --silent --no-update-notifier"})
			expect(t, "output and changes", o.output+changes(o.Plan), "42\n")
		})
	})
}
