//go:build unix

package view_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"drawbridge/internal/fault"
	"drawbridge/internal/gate"
	"drawbridge/internal/gate/plan"
	"drawbridge/internal/sandbox"
	"drawbridge/internal/testkit"
)

var shared = map[string]string{"a.txt": "1\n2\n3\n4\n5\n", "b.txt": "bug\n", "gone.txt": "old\n"}

const pull = "echo fixed >b.txt; echo t >added.txt; git rm -q gone.txt; git add b.txt added.txt; git commit -qm Teammate"

func TestAViewsGitFollowsTheProjectsHead(t *testing.T) {
	const commit = "sed -i s/1/one/ a.txt; git commit -qam One --author 'Agent <a@example.invalid>'"
	const look = "git log --format=%s --first-parent | head -n -1; git status --short; git stash list | wc -l; git fsck --no-dangling"
	eachIsolation(t, func(t *testing.T, isolation sandbox.Isolation) {
		for _, c := range []struct {
			name, agent string
			approve     bool
			person      string
			want        string // what git says in the view
			warning     string
		}{
			{name: "a commit", agent: commit, person: pull, want: "One\nTeammate\n0\n"},
			{name: "a branch of its own", agent: "git checkout -qb topic; " + commit, person: pull, want: "One\nTeammate\n0\n"},
			{name: "the person switches", agent: commit, person: "git checkout -qb release; " + pull, want: "One\nTeammate\n0\n"},
			{name: "no commit", agent: "echo n >n; git add n", person: pull, want: "Teammate\n?? n\n0\n"},
			{
				name: "staged, unstaged and stashed work", person: pull, want: "One\nTeammate\n M a.txt\nA  n\n1\n",
				agent: commit + "; echo s >>a.txt; git stash -q; echo n >n; git add n; echo u >>a.txt",
			},
			{name: "only a stash", agent: "echo s >>a.txt; git stash -q; echo n >n", person: pull, want: "Teammate\n?? n\n1\n"},
			{name: "both change one file", agent: commit, person: "sed -i s/5/five/ a.txt; git commit -qam Teammate", want: "One\nTeammate\n0\n"},
			{
				name: "it renames a file that the person changes", agent: "git mv a.txt c.txt; git commit -qm One",
				person: "sed -i s/5/five/ a.txt; git commit -qam Teammate", want: "One\nTeammate\n0\n",
			},
			{
				name: "both change one line", agent: commit, person: "sed -i s/1/uno/ a.txt; git commit -qam Teammate",
				want: "Teammate\n M a.txt\n0\n", warning: "its branch before-",
			},
			{
				name: "the person commits its work", approve: true, person: "git commit -qam Landed", want: "Landed\n0\n",
				agent: commit + "; sed -i s/one/eins/ a.txt; git rm -q gone.txt; git commit -qam Two",
			},
		} {
			for _, linked := range []bool{false, true} {
				t.Run(c.name+map[bool]string{true: " in a linked work tree"}[linked], func(t *testing.T) {
					s := newSite(t, isolation, shared)
					if linked {
						dir := t.TempDir()
						s.person("git worktree add -q -b linked '" + dir + "'")
						s = openSite(t, dir, isolation)
						defer s.gate.Close()
					}
					first := s.try(use{script: c.agent})
					if c.approve {
						s.approve(first.Plan.ID)
					}
					s.person(c.person)
					o := s.try(use{script: look, in: first.view})
					expect(t, "git in the view", o.output, c.want)
					if got := notes(o.Plan.Warnings); !strings.Contains(got, c.warning) || c.warning == "" && got != "[]" {
						t.Errorf("the warnings are %s, want %q", got, c.warning)
					}
					if !c.approve {
						expect(t, "git in the next turn", s.try(use{script: look, in: first.view}).output, c.want)
					} else if len(o.Plan.LeftOut) > 1 {
						t.Errorf("left out: %s", notes(o.Plan.LeftOut))
					}
				})
			}
		}
	})
}

func TestARemovedFolderStaysRemovedWhenItsPlanIsMerged(t *testing.T) {
	files := map[string]string{"lib/old/a.txt": "1\n2\n3\n4\n5\n", "lib/old/b.txt": "b\n", "lib/old/deep/c.txt": "c\n"}
	const moved = "lib\nlib/new\nlib/new/a.txt\nlib/new/b.txt\nlib/new/deep\nlib/new/deep/c.txt\n"
	eachIsolation(t, func(t *testing.T, isolation sandbox.Isolation) {
		for _, c := range []struct{ name, agent, edited, want string }{
			{"renamed", "mv lib/old lib/new", "lib/old/a.txt", moved},
			{"renamed, and a file deeper down is edited", "mv lib/old lib/new", "lib/old/deep/c.txt", moved},
			{"a file takes its place", "mv lib/old lib/new; echo x >lib/old", "lib/old/a.txt", moved + "lib/old\n"},
			{
				"another folder takes its place", "mv lib/old lib/new; mkdir lib/old; echo x >lib/old/x",
				"lib/old/deep/c.txt", moved + "lib/old\nlib/old/x\n",
			},
		} {
			t.Run(c.name, func(t *testing.T) {
				s := newSite(t, isolation, files)
				first := s.try(use{script: c.agent})
				s.person("echo mine >>" + c.edited + "; git commit -qam Mine")
				second := s.try(use{script: "find lib | sort", in: first.view})
				expect(t, "the view", second.output, c.want)
				expect(t, "the changes", changes(second.Plan), changes(first.Plan))
				s.approve(second.Plan.ID)
				expect(t, "the project", s.person("find lib | sort"), c.want)
				expect(t, "the person's edit", s.person("grep -rh mine lib"), "mine\n")
			})
		}
	})
}

func TestAHiddenFileDoesNotBringBackItsRemovedFolder(t *testing.T) {
	eachIsolation(t, func(t *testing.T, isolation sandbox.Isolation) {
		s := newSite(t, isolation, map[string]string{"old/a.txt": "a\n", "old/pay.txt": "much\n"})
		testkit.WriteFile(t, s.gate.Workspace.Home().ConfigPath(), "[sandbox]\nhide = ['old/pay.txt']\n")
		first := s.try(use{script: "rm -r old"})
		second := s.try(use{script: "ls", in: first.view})
		expect(t, "the next turn", second.output+changes(second.Plan), "delete old/a.txt")
	})
}

func TestNoPlanUndoesALaterChangeUnseen(t *testing.T) {
	eachIsolation(t, func(t *testing.T, isolation sandbox.Isolation) {
		for _, c := range []struct{ name, person, script, conflicts string }{
			{"restore", pull, "git restore .; git clean -qfd", ""},
			{"reset", pull, "git reset -q --hard $(git rev-list --max-parents=0 HEAD)", "added.txt b.txt gone.txt "},
			{"an edit that is not committed", "echo mine >b.txt", "git restore .", "b.txt "},
			{"an edit on top", pull, "echo more >>b.txt; git mv added.txt moved.txt", ""},
		} {
			t.Run(c.name, func(t *testing.T) {
				s := newSite(t, isolation, shared)
				first := s.try(use{script: "echo x >>a.txt; git commit -qam Agent"})
				s.person(c.person)
				s.try(use{script: c.script, in: first.view})
				p := s.try(use{script: "true", in: first.view}).Plan
				conflicts, err := s.gate.ConflictsOf(p)
				must(t, err)
				var names string
				for _, conflict := range conflicts {
					names += conflict.Path.String() + " "
				}
				expect(t, "the conflicts", names, c.conflicts)
				if names == "" {
					s.approve(p.ID)
					expect(t, "b.txt", s.person("head -1 b.txt"), "fixed\n")
					return
				}
				if err := s.decide(p.ID, plan.Approve); !fault.Is(err, fault.Conflict) {
					t.Fatalf("approval gave %v", err)
				}
				p, stuck, err := s.gate.Rebase(t.Context(), p.ID, gate.RebaseOptions{})
				must(t, err)
				if !strings.Contains(notes(stuck), "b.txt: the plan would put it back as it was in commit") {
					t.Errorf("rebase says %s", notes(stuck))
				}
				// The person has the last word, and a later turn does not take it back.
				_, _, err = s.gate.Rebase(t.Context(), p.ID, gate.RebaseOptions{Overwrite: strings.Fields(names)})
				must(t, err)
				s.approve(s.try(use{script: "true", in: first.view}).Plan.ID)
				expect(t, "b.txt", s.person("cat b.txt"), "bug\n")
			})
		}
	})
}

func TestACheckoutIsLeftOutWithTheCommandThatMakesIt(t *testing.T) {
	eachIsolation(t, func(t *testing.T, isolation sandbox.Isolation) {
		t.Setenv("GIT_ALLOW_PROTOCOL", "file")
		library := filepath.Join(os.Getenv("HOME"), "a library")
		must(t, os.Rename(testkit.Repo(t, map[string]string{"lib.txt": "library\n"}), library))
		add := "git submodule -q add '" + library + "' 'the lib'"
		for name, c := range map[string]struct{ before, script, changes string }{
			"update": {add + "; git commit -qm Lib; git submodule -q deinit -f .; rm -rf .git/modules", "git submodule -q update --init", "create n"},
			"add":    {"true", add, "create .gitmodules, create n"},
		} {
			t.Run(name, func(t *testing.T) {
				s := newSite(t, isolation, shared)
				s.person(c.before)
				p := s.try(use{script: c.script + "; echo n >n; cat 'the lib/lib.txt'"}).Plan
				expect(t, "the changes", changes(p), c.changes)
				s.approve(p.ID)
				_, command, _ := strings.Cut(p.LeftOut[0].Message, ": git ")
				s.person("git " + command)
				expect(t, "the person's submodule", s.person("git submodule foreach -q cat lib.txt"), "library\n")
			})
		}
		t.Run("a work tree and a new repository", func(t *testing.T) {
			s := newSite(t, isolation, shared)
			p := s.try(use{script: "git worktree add -q trees/one; git init -q app; echo n >app/n"}).Plan
			expect(t, "the changes", changes(p), "create app/n")
			expect(t, "left out", p.LeftOut[0].Path, "trees/one")
		})
	})
}

func TestRebaseMergesFilesUnderGitFilters(t *testing.T) {
	const shifted = "git config filter.f.clean 'tr 0-9 5-90-4'; git config filter.f.smudge 'tr 0-9 5-90-4'; echo 'big filter=f' >.gitattributes"
	eachIsolation(t, func(t *testing.T, isolation sandbox.Isolation) {
		for name, c := range map[string]struct{ setup, meanwhile, stuck string }{
			"LFS":             {setup: "git lfs install --local; git lfs track big"},
			"the same size":   {setup: shifted},
			"a broken filter": {shifted + "; git config filter.f.required true", "git config filter.f.smudge false;", "git's filter could not give back"},
		} {
			t.Run(name, func(t *testing.T) {
				if _, err := exec.LookPath("git-lfs"); err != nil && name == "LFS" {
					testkit.Missing(t, "git-lfs is not installed")
				}
				s := newSite(t, isolation, shared)
				s.person(c.setup + "; seq 9 >big; touch -d 2001-01-01 big; git add -A; git commit -qm Big")
				p := s.try(use{script: "sed -i s/1/one/ big", meanwhile: c.meanwhile + "sed -i s/9/nine/ big"}).Plan
				p, stuck, err := s.gate.Rebase(t.Context(), p.ID, gate.RebaseOptions{})
				must(t, err)
				if !strings.Contains(notes(stuck), c.stuck) {
					t.Fatalf("rebase says %s", notes(stuck))
				}
				if c.stuck == "" {
					s.approve(p.ID)
					expect(t, "the file", s.person("xargs <big"), "one 2 3 4 5 6 7 8 nine\n")
				}
			})
		}
	})
}
