//go:build unix

package view_test

import (
	"strings"
	"testing"

	"drawbridge/internal/fault"
	"drawbridge/internal/gate"
	"drawbridge/internal/gate/plan"
	"drawbridge/internal/sandbox"
)

func TestThePersonsEditsSurvive(t *testing.T) {
	edits := []struct {
		name, command, person string
		conflict              bool
		check, want           string // what the project holds after trying to approve
	}{
		{"same file, time restored", "echo x >a.txt", "cp -p a.txt t; echo p >a.txt; touch -r t a.txt; rm t", true, "cat a.txt", "p\n"},
		{"file only touched", "touch a.txt; echo n >n", "echo p >a.txt", false, "cat a.txt n", "p\nn\n"},
		{"same name created", "echo x >new", "echo p >new", true, "cat new", "p\n"},
		{"file added to a deleted folder", "rm -r dir", "echo p >dir/sub/mine", false, "find dir -type f", "dir/sub/mine\n"},
		{"edited file deleted", "echo x >dir/c.txt", "rm dir/c.txt", true, "ls dir", "sub\n"},
		{"deleted file edited", "rm a.txt", "echo p >>a.txt", true, "cat a.txt", "a\np\n"},
		{"folder swapped for another", "echo x >dir/sub/d.txt", "mkdir o; echo p >o/d.txt; rm -r dir/sub; mv o dir/sub", true, "cat dir/sub/d.txt", "p\n"},
		{"another file", "echo x >a.txt", "echo p >b.txt", false, "cat a.txt b.txt", "x\np\n"},
	}
	timings := map[string]func(s *site, command, person string) outcome{
		"during the turn": func(s *site, command, person string) outcome { return s.try(use{script: command, meanwhile: person}) },
		"after the turn": func(s *site, command, person string) outcome {
			defer s.person(person)
			return s.try(use{script: command})
		},
		"between turns": func(s *site, command, person string) outcome {
			first := s.try(use{script: command})
			s.person(person)
			return s.try(use{script: "true", in: first.view})
		},
		"during a later turn": func(s *site, command, person string) outcome {
			return s.try(use{script: "true", in: s.try(use{script: command}).view, meanwhile: person})
		},
		"during an earlier turn": func(s *site, command, person string) outcome {
			return s.try(use{script: "true", in: s.try(use{script: command, meanwhile: person}).view})
		},
	}
	eachIsolation(t, func(t *testing.T, isolation sandbox.Isolation) {
		for _, e := range edits {
			for when, run := range timings {
				t.Run(e.name+"/"+when, func(t *testing.T) {
					s := newSite(t, isolation, project)
					err := s.decide(run(s, e.command, e.person).Plan.ID, plan.Approve)
					if e.conflict != fault.Is(err, fault.Conflict) || !e.conflict && err != nil {
						t.Errorf("approval gave %v; want a conflict: %v", err, e.conflict)
					}
					expect(t, e.check, s.person(e.check), e.want)
				})
			}
		}
	})
}

func TestRebaseMergesThreeWays(t *testing.T) {
	const lines = "1\n2\n3\n4\n5\n6\n7\n8\n9\n"
	eachIsolation(t, func(t *testing.T, isolation sandbox.Isolation) {
		s := newSite(t, isolation, map[string]string{"committed": lines})
		s.person("cp committed loose; cp committed clash")
		replace := func(n, with string, files ...string) (script string) {
			for _, f := range files {
				script += "sed s/" + n + "/" + with + "/ " + f + " >t; mv t " + f + "; "
			}
			return script
		}
		o := s.try(use{
			script:    replace("1", "one", "committed", "loose", "clash"),
			meanwhile: replace("9", "nine", "committed", "loose") + replace("1", "mine", "clash"),
		})
		p, stuck, err := s.gate.Rebase(t.Context(), o.Plan.ID, gate.RebaseOptions{})
		must(t, err)
		expect(t, "unmerged", notes(stuck), "[clash: both you and the plan changed it at line 1]")
		merged := strings.NewReplacer("1", "one", "9", "nine").Replace(lines)
		expect(t, "the view", s.try(use{script: "cat committed loose", in: p.ID}).output, merged+merged)
		s.approve(p.ID, "committed", "loose")
		expect(t, "the project", s.person("cat committed loose; head -1 clash"), merged+merged+"mine\n")
	})
}
