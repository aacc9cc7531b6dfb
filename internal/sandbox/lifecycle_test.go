//go:build unix

package sandbox_test

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"drawbridge/internal/fault"
	"drawbridge/internal/gate"
	"drawbridge/internal/sandbox"
	"drawbridge/internal/testkit"
	"drawbridge/internal/text/clip"
)

func TestAViewIsEnteredAgain(t *testing.T) {
	eachIsolation(t, func(t *testing.T, isolation sandbox.Isolation) {
		s := newSite(t, isolation, project)
		first := s.try(turn{script: "echo x >a.txt; echo n >n; echo kept >build.log"})
		s.person("echo p >b.txt")

		tested := s.try(turn{script: "cat a.txt b.txt build.log", in: clip.ID(first.Plan.ID)})
		expect(t, "output", tested.output, "x\np\nkept\n")
		expect(t, "the plan after a turn that changed nothing", tested.Plan.ID, first.Plan.ID)
		expect(t, "the view's origin", s.views()[0].From, first.Plan.Origin.Describe())

		s.approve(first.Plan.ID, "a.txt")
		s.person("echo later >>a.txt")
		rest := s.try(turn{script: "cat a.txt", in: first.view})
		expect(t, "an applied file", rest.output, "x\nlater\n")
		expect(t, "the next plan", changes(rest.Plan), "create n")

		more := s.try(turn{script: "echo m >m", in: rest.Plan.ID})
		if err := s.decide(rest.Plan.ID, gate.Approve); err == nil || !strings.Contains(err.Error(), "replaced by plan "+clip.ID(more.Plan.ID)) {
			t.Fatalf("approving a replaced plan gave %v", err)
		}
	})
}

func TestAViewHasOneUserAtATime(t *testing.T) {
	eachIsolation(t, func(t *testing.T, isolation sandbox.Isolation) {
		s := newSite(t, isolation, project)
		opts := sandbox.Options{In: s.try(turn{script: "echo n >n"}).view}
		box, err := sandbox.Enter(t.Context(), s.gate, opts)
		must(t, err)
		defer box.Close()
		if _, err := sandbox.Enter(t.Context(), s.gate, opts); !fault.Is(err, fault.Conflict) {
			t.Fatalf("a second entry gave %v", err)
		}
		if _, err := sandbox.GC(t.Context(), s.gate, sandbox.GCOptions{Discard: []string{opts.In}}); !fault.Is(err, fault.Conflict) {
			t.Fatalf("discarding it gave %v", err)
		}
	})
}

func TestOnlyFinishedViewsGoByThemselves(t *testing.T) {
	eachIsolation(t, func(t *testing.T, isolation sandbox.Isolation) {
		for _, c := range []struct {
			name, standing string
			leave          func(s *site)
		}{
			{"nothing changed", "", func(s *site) { s.try(turn{script: "touch a.txt x.log"}) }},
			{"written", "", func(s *site) { s.approve(s.try(turn{script: "echo n >n"}).Plan.ID) }},
			{"denied", "", func(s *site) { must(s.t, s.decide(s.try(turn{script: "echo n >n"}).Plan.ID, gate.Deny)) }},
			{"pending", "pending", func(s *site) { s.try(turn{script: "echo n >n"}) }},
			{"partly written", "not approved", func(s *site) { s.approve(s.try(turn{script: "touch m n"}).Plan.ID, "m") }},
			{"left out", "no plan took", func(s *site) { s.try(turn{script: "echo A=b >.env"}) }},
			{"only a commit", "no plan took", func(s *site) { s.try(turn{script: "git commit -q --allow-empty -m x"}) }},
			{"never harvested", "cut short", func(s *site) { s.abandon("echo n >n") }},
		} {
			t.Run(c.name, func(t *testing.T) {
				s := newSite(t, isolation, project)
				c.leave(s)
				sandbox.Sweep(t.Context(), s.gate)
				views := s.views()
				if c.standing == "" && len(views) == 0 {
					return
				}
				if len(views) != 1 || c.standing == "" || !strings.Contains(string(views[0].Standing), c.standing) || views[0].Bytes == 0 {
					t.Fatalf("views: %+v, want standing %q", views, c.standing)
				}
				_, err := sandbox.GC(t.Context(), s.gate, sandbox.GCOptions{Discard: []string{views[0].ID}})
				if must(t, err); len(s.views()) != 0 {
					t.Fatal("a discarded view is still there")
				}
			})
		}
	})
}

// abandon leaves a view as a killed process would: its command ran, and no more.
func (s *site) abandon(script string) string {
	opts := sandbox.Options{}
	if s.isolation == sandbox.Copy {
		opts.Isolation = sandbox.Copy
	}
	box, err := sandbox.Enter(s.t.Context(), s.gate, opts)
	must(s.t, err)
	defer box.Close()
	_, err = box.Run(s.t.Context(), sandbox.Command{Argv: []string{"sh", "-ec", script}})
	must(s.t, err)
	return box.ViewID()
}

func TestAnAbandonedTurnIsHarvestedLater(t *testing.T) {
	eachIsolation(t, func(t *testing.T, isolation sandbox.Isolation) {
		s := newSite(t, isolation, project)
		view := s.abandon("echo x >a.txt; echo x >b.txt")
		s.person("echo p >b.txt")
		plan := s.try(turn{script: "true", in: view}).Plan
		if err := s.decide(plan.ID, gate.Approve); !fault.Is(err, fault.Conflict) {
			t.Fatalf("approving over the person's edit gave %v", err)
		}
		s.approve(plan.ID, "a.txt")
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
				o := s.try(turn{script: "git status --short; echo n >n; git add n; git commit -qm Inside; git status --short; git gc -q; git log --format=%s"})
				expect(t, "output", o.output, "Inside\nStart\n")
				expect(t, "changes", changes(o.Plan), "create n")
				if got := notes(o.Plan.LeftOut); o.Commits != 1 || !strings.Contains(got, "1 commit") {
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
		plan := s.try(turn{script: "cat ../a.txt >c.txt; echo x >../b.txt"}).Plan
		expect(t, "changes", changes(plan), "update c.txt")
		if got := notes(plan.LeftOut); !strings.Contains(got, "../b.txt: it is outside the project") {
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
			o := s.try(turn{script: "go build && ./hello"})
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
			o := s.try(turn{script: "npm test --silent --no-update-notifier"})
			expect(t, "output and changes", o.output+changes(o.Plan), "42\n")
		})
	})
}
