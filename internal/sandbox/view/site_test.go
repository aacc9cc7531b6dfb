//go:build unix

package view_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"drawbridge/internal/gate"
	"drawbridge/internal/gate/plan"
	"drawbridge/internal/home"
	"drawbridge/internal/sandbox"
	"drawbridge/internal/sandbox/view"
	"drawbridge/internal/testkit"
	"drawbridge/internal/turn"
)

// tester is what *testing.T and *rapid.T have in common.
type tester interface {
	Helper()
	Context() context.Context
	Fatal(args ...any)
	Fatalf(format string, args ...any)
}

func must(t tester, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A site is a project, and a person who works on it through one isolation.
type site struct {
	t         tester
	dir       string
	gate      *gate.Gate
	isolation sandbox.Isolation
}

// eachIsolation runs a test with an overlay, a copy, and a copy that cannot be mounted, in a throwaway home.
func eachIsolation(t *testing.T, test func(t *testing.T, isolation sandbox.Isolation)) {
	goCache, err := exec.Command("go", "env", "GOCACHE").Output()
	must(t, err)
	for name, isolation := range map[string]sandbox.Isolation{"overlay": sandbox.Overlay, "copy": sandbox.Copy, elsewhere: sandbox.Copy} {
		t.Run(name, func(t *testing.T) {
			userHome := t.TempDir()
			t.Setenv("HOME", userHome)
			t.Setenv("GOCACHE", strings.TrimSpace(string(goCache)))
			t.Setenv(home.Env, filepath.Join(userHome, ".drawbridge"))
			must(t, os.WriteFile(filepath.Join(userHome, ".gitconfig"), []byte("[user]\nname = Test\nemail = test@example.invalid\n"), 0o600))
			if isolation == sandbox.Overlay {
				support, err := turn.Probe(t.Context(), openSite(t, t.TempDir(), isolation).gate)
				if must(t, err); support.Isolation != sandbox.Overlay {
					testkit.Missing(t, "no overlay here: "+support.Why)
				}
			}
			withholdIfElsewhere(t)
			test(t, isolation)
		})
	}
}

const elsewhere = "elsewhere"

// withholdIfElsewhere is for each subtest too, since that has a goroutine of its own.
func withholdIfElsewhere(t *testing.T) {
	if strings.Contains(t.Name(), "/"+elsewhere) {
		must(t, testkit.WithholdNamespaces())
	}
}

func openSite(t tester, dir string, isolation sandbox.Isolation) *site {
	t.Helper()
	g, err := gate.Open(dir, gate.NoRules{})
	must(t, err)
	return &site{t: t, dir: g.Workspace.Dir(), gate: g, isolation: isolation}
}

func newSite(t *testing.T, isolation sandbox.Isolation, files map[string]string) *site {
	t.Helper()
	withholdIfElsewhere(t)
	s := openSite(t, testkit.Repo(t, files), isolation)
	t.Cleanup(func() { s.gate.Close() })
	return s
}

// A use is a script to run in a view.
type use struct {
	script   string
	in       string
	readOnly bool
	// meanwhile is run by the person in the real project, while the turn lasts.
	meanwhile string
}

type outcome struct {
	*turn.Result
	view   string
	status int
	output string
}

func (s *site) options(u use) turn.Options {
	opts := turn.Options{In: u.in, Origin: plan.Origin{Kind: plan.FromTry, Summary: u.script}}
	opts.ReadOnly = u.readOnly
	if s.isolation == sandbox.Copy {
		opts.Isolation = sandbox.Copy
	}
	return opts
}

var errKilled = errors.New("killed")

// within enters a view, and leaves it after do as a killed process would: with no harvest.
func (s *site) within(u use, do func(*turn.Stage)) error {
	_, err := turn.Take(s.t.Context(), s.gate, s.options(u), func(stage *turn.Stage) (string, error) {
		do(stage)
		return "", errKilled
	})
	if errors.Is(err, errKilled) {
		return nil
	}
	return err
}

func (s *site) attempt(u use) outcome {
	s.t.Helper()
	ctx := context.Background()
	output, err := os.CreateTemp("", "output-")
	must(s.t, err)
	defer os.Remove(output.Name())
	defer output.Close()
	opts := s.options(u)
	opts.Files[1], opts.Files[2] = output, output
	var o outcome
	o.Result, err = turn.Take(ctx, s.gate, opts, func(stage *turn.Stage) (failure string, err error) {
		if stage.Isolation != s.isolation {
			s.t.Fatalf("isolation is %s: %s", stage.Isolation, stage.Why)
		}
		o.view = stage.ViewID()
		o.status, err = stage.Run(ctx, sandbox.Command{Argv: []string{"sh", "-ec", u.script}})
		if u.meanwhile != "" {
			view.AwaitSurvey(stage.View)
			s.person(u.meanwhile)
		}
		if o.status != 0 {
			failure = fmt.Sprint("exited with status ", o.status)
		}
		return failure, err
	})
	must(s.t, err)
	text, err := os.ReadFile(output.Name())
	must(s.t, err)
	o.output = string(text)
	return o
}

func (s *site) try(u use) outcome {
	s.t.Helper()
	o := s.attempt(u)
	if o.status != 0 {
		s.t.Fatalf("%s\nexited with %d:\n%s", u.script, o.status, o.output)
	}
	return o
}

func (s *site) person(script string) string {
	s.t.Helper()
	return shell(s.t, s.dir, script)
}

func shell(t tester, dir, script string) string {
	t.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", script, err, out)
	}
	return string(out)
}

func (s *site) decide(id string, choice plan.Choice, targets ...string) error {
	_, err := s.gate.Decide(context.Background(), id, gate.Verdict{Choice: choice, Role: plan.Developer, Channel: plan.ByCLI, Targets: targets})
	return err
}

func (s *site) approve(id string, targets ...string) {
	s.t.Helper()
	must(s.t, s.decide(id, plan.Approve, targets...))
}

func (s *site) views() []view.Info {
	s.t.Helper()
	views, err := view.GC(context.Background(), s.gate, view.GCOptions{DryRun: true})
	must(s.t, err)
	return views
}

func expect(t tester, what, got, want string) {
	t.Helper()
	if got != want {
		t.Fatalf("%s:\n%s\nwant:\n%s", what, got, want)
	}
}

func changes(p *plan.Plan) string {
	var words []string
	for _, target := range p.Changes {
		words = append(words, fmt.Sprint(plan.VerbOf(target), " ", target.Path))
	}
	return strings.Join(words, ", ")
}

func notes(list []plan.Note) string { return fmt.Sprint(list) }

// tree describes every file, link and folder in dir, but for git's and our own.
func tree(t tester, dir string) string {
	t.Helper()
	var lines []string
	must(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		name, _ := filepath.Rel(dir, path)
		info, err := entry.Info()
		switch {
		case name == ".git" || name == ".drawbridge":
			return fs.SkipDir
		case err != nil:
			return err
		case entry.IsDir():
			lines = append(lines, name+"/")
		case entry.Type() == fs.ModeSymlink:
			target, _ := os.Readlink(path)
			lines = append(lines, name+" -> "+target)
		default:
			content, err := os.ReadFile(path)
			lines = append(lines, fmt.Sprintf("%s %o %q", name, info.Mode().Perm(), content))
			return err
		}
		return nil
	}))
	slices.Sort(lines)
	return strings.Join(lines, "\n")
}
