//go:build linux

package e2e

import (
	"encoding/json"
	"path/filepath"
	"strings"
	"testing"

	"drawbridge/internal/delegate"
	"drawbridge/internal/delegate/agent"
	"drawbridge/internal/testkit"
	"drawbridge/internal/testkit/acpstandin"
)

// botSite is a site whose config has the stand-in for an ACP agent, as "bot".
func botSite(t *testing.T, blueprint site) *site {
	t.Helper()
	blueprint.tools = sandboxTools(t)
	own, _, _ := strings.Cut(blueprint.tools, ":")
	testkit.CopySelf(t, filepath.Join(own, acpstandin.Name))
	s := blueprint.build(t)
	s.env = append(s.env, "PAGER=cat")
	const notify = `notify = ["sh", "-c", 'printf "%s\n" "$0" >> ~/news']` + "\n"
	s.write(t, ".drawbridge/config.toml", "scripted_approval = true\n"+notify+acpstandin.Config)
	return s
}

// job runs a command of drawbridge's that ends with a job, and requires its status.
func (s *site) job(t *testing.T, want agent.Status, args ...string) (job delegate.Job) {
	t.Helper()
	r := s.run(t, append([]string{"drawbridge"}, args...)...)
	if json.Unmarshal([]byte(r.stdout), &job) != nil || job.Status != want {
		t.Fatalf("%q should end as %s: %+v", args, want, r)
	}
	return job
}

func TestFailedChecksGoBackOnlyAsOftenAsAsked(t *testing.T) {
	t.Parallel()
	s := botSite(t, site{account: asUser})
	const task = "[[run echo 1 > n]] [[later echo 2 > n]] [[later echo 3 > n]] [[later echo 4 > n]]"
	job := s.job(t, agent.Success, "run", "bot", task, "--fix", "1", "--check", "cat n; grep -q 4 n")
	if job.Turns != 2 || job.ToolCallCount != 2 || job.Checks.Word() != "failed" || !strings.Contains(job.Next, "failed") {
		t.Errorf("%+v", job)
	}
	wantText(t, "the second prompt", job.Response, "The check `cat n; grep -q 4 n` failed in ")
	wantText(t, "the second prompt", job.Response, "output:\n1\n")
	if job = s.job(t, agent.Success, "continue", "Go on.", "--fix", "5"); job.Turns != 2 || job.Checks.Word() != "passed" {
		t.Errorf("%+v", job)
	}
	s.awaitFile(t, "news", "plan "+job.PlanID[:8]+" waits (checks passed)")
	if news := s.read("news"); strings.Count(news, "\n") != 2 {
		t.Errorf("two jobs gave this news:\n%s", news)
	}
	s.approve(t, job.PlanID)
	if job = s.job(t, agent.Success, "continue", "[[run echo 5 > n]]"); job.Checks.Word() != "failed" {
		t.Errorf("the conversation has lost its check: %+v", job)
	}
}

func TestADelegateHearsOfADenialOnce(t *testing.T) {
	t.Parallel()
	s := botSite(t, site{account: asUser})
	first := s.job(t, agent.Success, "run", "bot", "[[run echo two > a.txt]]")
	s.refuses(t, "no comment, failed check or conflict", "drawbridge", "revise", first.PlanID)
	s.run(t, "drawbridge", "deny", first.PlanID, "--reason", "Spell it in French")
	// A turn in which the model does nothing does not use the feedback up.
	s.job(t, agent.Failed, "continue", "[[stop refusal]]")
	second := s.job(t, agent.Success, "continue", "[[run echo deux > a.txt]]")
	wantText(t, "the prompt", second.Response, "Their reason: Spell it in French")
	if third := s.job(t, agent.Success, "continue", "Thanks."); third.Response != "Thanks." {
		t.Errorf("the next prompt is %q", third.Response)
	}
	since, whole, _ := strings.Cut(s.run(t, "drawbridge", "show", second.PlanID).stdout, "The whole plan:")
	wantText(t, "the review's start", since, "since your review of plan "+first.PlanID[:8])
	wantText(t, "the review's start", since, "-two\n+deux")
	wantText(t, "the review's end", whole, "-one\n+deux")
	s.refuses(t, "has gone on", "drawbridge", "revise", first.PlanID, "No")
	s.refuses(t, "no delegate's conversation", "drawbridge", "revise", s.try(t, "touch b").ID, "No")
}

func TestARevisionStartsFromTheReviewersEditsAndMarksConflicts(t *testing.T) {
	t.Parallel()
	for _, isolation := range []string{"auto", "copy"} {
		t.Run(isolation, func(t *testing.T) {
			s := botSite(t, site{account: asUser})
			s.write(t, "project/merged.txt", "1\n2\n3\n4\n5\n")
			first := s.job(t, agent.Success, "run", "bot", "--isolation", isolation,
				"[[run echo theirs > a.txt; echo new > new.txt; sed -i s/1/theirs/ merged.txt]]")
			s.env = append(s.env, "GIT_EDITOR=sed -i s/new/edited/")
			edited := s.checked(t, "drawbridge", "edit", first.PlanID, "new.txt", "--json")
			s.write(t, "project/a.txt", "mine\n")
			s.write(t, "project/merged.txt", "1\n2\n3\n4\nmine\n")

			job := s.job(t, agent.Success, "revise", edited.ID, "[[run cat a.txt new.txt; echo both > a.txt]]")
			wantText(t, "the prompt", job.Response, "conflict markers, which you must resolve: a.txt\n")
			for _, seen := range []string{"<<<<<<<", "mine\n", "theirs\n", "edited\n"} {
				wantText(t, "the view", job.ToolCalls[0].Output, seen)
			}
			s.approve(t, job.PlanID)
			s.wantFiles(t, map[string]string{"a.txt": "both\n", "new.txt": "edited\n", "merged.txt": "theirs\n2\n3\n4\nmine\n"})
		})
	}
}

func TestAPlanIsSentBackFromTheQuestion(t *testing.T) {
	t.Parallel()
	s := botSite(t, site{account: asUser})
	m := newTerminal(t, s)
	m.start("drawbridge", "run", "bot", "[[run echo two > a.txt]]")
	m.await("\a")
	m.answer(applyQuestion, "r")
	m.answer("What should change?", "[[run echo three > a.txt]]")
	m.await("What changed since your review")
	m.answer(applyQuestion, "y")
	m.succeeds()
	s.wantFiles(t, map[string]string{"a.txt": "three\n"})
}

func TestAPlanIsNotDeniedWhileAPreviewKeepsItsDelegateOut(t *testing.T) {
	t.Parallel()
	s := botSite(t, site{account: asUser})
	s.shell(t, "seq 5 > a.txt; git commit -qam Lines")
	first := s.job(t, agent.Success, "run", "bot", "[[run sed -i s/1/one/ a.txt]]")
	s.shell(t, "sed -i s/5/five/ a.txt; git commit -qam Mine")
	m := newTerminal(t, s)
	m.start("drawbridge", "try", "--in", first.PlanID, "--", "sh", "-c", `echo "is $((6*7))"; read line`)
	m.await("is 42")
	merged := strings.Fields(strings.Split(s.output(t, "list"), "\n")[1])[0]
	s.refuses(t, "stop that command", "drawbridge", "revise", merged, "Again")
	wantText(t, "the plan", s.output(t, "show", merged), "(pending)")
	m.press("\r")
	m.answer(applyQuestion, "n")
	_, shown := m.finish()
	wantText(t, "the preview", shown, "the plan was merged with it, and is now "+merged)
	s.job(t, agent.Success, "revise", merged, "[[run echo three > a.txt]]")
}
