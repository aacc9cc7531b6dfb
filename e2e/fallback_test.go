//go:build linux

package e2e

import (
	"bufio"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"drawbridge/internal/testkit"
)

func TestAutoUsesWhatTheSystemAllowsAndSaysSo(t *testing.T) {
	tools := sandboxTools(t)
	foreign := func(uid, gid int) func(*testing.T, *site) {
		return func(t *testing.T, s *site) {
			if os.Geteuid() != 0 {
				testkit.Missing(t, "only root can give a file away")
			}
			file := filepath.Join(s.project, "a.txt")
			testkit.Must(t, os.Chown(file, uid, gid))
			testkit.Must(t, os.Chmod(file, 0o666))
		}
	}
	for _, c := range []struct {
		name    string
		site    site
		prepare func(*testing.T, *site)
		want    verdict
		notice  string // said before the command starts
		advice  string
	}{
		{name: "all is there", site: site{account: asUser}, want: verdict{"overlay", true, "mounted read-only"}},
		{
			name: "no Landlock", site: site{account: asUser, lacks: []string{noLandlock}},
			want: verdict{"overlay", true, "cannot shut off all of the host's unix sockets"}, advice: "Enable Landlock",
		},
		{
			name: "no user namespaces", site: site{account: asOwnRoot, lacks: []string{noNamespaces}},
			want: verdict{"copy", true, "no user namespace"}, notice: "working on a copy", advice: "user.max_user_namespaces",
		},
		{
			name: "neither", site: site{account: asOwnRoot, lacks: []string{noNamespaces, noLandlock}},
			want: verdict{"copy", false, "no Landlock"}, notice: "nothing stops the command", advice: "Enable Landlock",
		},
		{
			name: "a mount inside the project", site: site{account: asOwnRoot, lacks: []string{noPlainTree}},
			prepare: func(t *testing.T, s *site) { s.write(t, "project/mounted/b.txt", "") },
			want:    verdict{"copy", true, "mounted is a mount inside the project"}, notice: "working on a copy", advice: "Move that mount",
		},
		{
			name: "AppArmor restricts them", site: site{account: asOwnRoot, lacks: []string{noProfile}},
			want: verdict{"copy", true, "AppArmor restricts"}, notice: "`drawbridge doctor` prints the remedy", advice: "Load the AppArmor profile",
		},
		{
			name: "a file of another owner", site: site{account: asUser}, prepare: foreign(0, nobody),
			want: verdict{"copy", true, "a.txt has another owner"}, notice: "working on a copy", advice: "chown -R",
		},
		{
			name: "a file of another group", site: site{account: asUser}, prepare: foreign(nobody, 0),
			want: verdict{"copy", true, "a.txt has another owner or group"}, notice: "working on a copy", advice: "chown -R",
		},
		{
			name: "root, and a user's file", site: site{account: asRoot}, prepare: foreign(nobody, nobody),
			want: verdict{"copy", true, "a.txt has another owner"}, notice: "working on a copy", advice: "chown -R",
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			needLandlock(t, 1)
			c.site.tools = tools
			s := c.site.build(t)
			if c.prepare != nil {
				c.prepare(t, s)
			}
			check := func(what string, got verdict) {
				if got.Isolation != c.want.Isolation || got.Blocked != c.want.Blocked || !strings.Contains(got.Reason, c.want.Reason) {
					t.Errorf("%s says %+v, want %+v", what, got, c.want)
				}
			}

			r := s.try(t, `echo began; echo two > a.txt; (echo out > ~/outside) || :`)
			check("try", r.verdict)
			said, _, _ := strings.Cut(r.stderr, "began")
			if !strings.Contains(said, c.notice) || c.notice == "" && said != "" {
				t.Errorf("before the command, drawbridge said %q, want %q", said, c.notice)
			}
			if blocked := s.read("outside") == ""; blocked != r.Blocked {
				t.Errorf("the write outside was blocked: %t, but the result says %t", blocked, r.Blocked)
			}
			var doctor struct {
				Sandbox struct {
					verdict
					Advice []string
				}
			}
			testkit.Must(t, json.Unmarshal([]byte(s.run(t, "drawbridge", "doctor", "--json").stdout), &doctor))
			check("doctor", doctor.Sandbox.verdict)
			wantText(t, "the advice", strings.Join(doctor.Sandbox.Advice, "\n"), c.advice)
			wantText(t, "doctor's text", s.run(t, "drawbridge", "doctor").stdout, c.advice)
			wantGated(t, s, r)
		})
	}
}

func TestAFilesystemThatCannotHoldAnOverlayGetsACopy(t *testing.T) {
	s := site{account: asOwnRoot, tools: sandboxTools(t), lacks: []string{noFitDisk}}.build(t)
	s.write(t, "ram/covered", "")
	s.write(t, "project/d/b.txt", "")
	s.env = append(s.env, "DRAWBRIDGE_HOME="+s.home+"/ram")
	r := s.try(t, `mv a.txt b.txt; mv d e; test "$PWD" = "$PROJECT"; mkdir -p "$GOMODCACHE"`)
	if r.Isolation != "copy" || !strings.Contains(r.Reason, "cannot hold the upper layer") || len(r.Changes) != 4 {
		t.Errorf("the result is %s", r.stdout)
	}
}

func TestDoctorPrintsAnAppArmorProfileForThisProgram(t *testing.T) {
	s := site{account: asOwnRoot, tools: sandboxTools(t), lacks: []string{noProfile}}.build(t)
	said := s.run(t, "drawbridge", "doctor").stdout
	wantText(t, "doctor's text", said, "\nprofile drawbridge \""+strings.TrimSpace(s.shell(t, "command -v drawbridge"))+"\" flags=(unconfined) {\n  userns,\n")
	wantText(t, "doctor's text", said, "\nEND\nsudo apparmor_parser -r /etc/apparmor.d/drawbridge\n")
}

func TestAKilledTryLeavesNoLinkInTmp(t *testing.T) {
	s := site{account: asUser, tools: sandboxTools(t), lacks: []string{noClone}}.build(t)
	cmd := s.command(t, tryArgs(`echo "$TMPDIR"; sleep 600`, "--isolation", "copy")...)
	said, err := cmd.StderrPipe()
	testkit.Must(t, err)
	testkit.Must(t, cmd.Start())
	var link string
	for lines := bufio.NewScanner(said); !filepath.IsAbs(link) && lines.Scan(); {
		link = lines.Text()
	}
	_, err = os.Readlink(link)
	testkit.Must(t, errors.Join(err, cmd.Process.Kill()))
	_, _ = io.Copy(io.Discard, said) // which the supervisor holds until it ends
	_ = cmd.Wait()
	if _, err := os.Lstat(link); err == nil {
		t.Errorf("%s is still there", link)
	}
}

func TestTryWithIsolationOffListsWhatItChanged(t *testing.T) {
	s := site{account: asUser, tools: sandboxTools(t)}.build(t)
	if r := s.try(t, "echo two > a.txt", "--isolation", "off"); r.ID != "" || len(r.Changes) != 1 || r.Changes[0].Path != "a.txt" {
		t.Errorf("want the change and no plan; got %s", r.stdout)
	}
}

func TestProjectsInAwkwardPlaces(t *testing.T) {
	tools := sandboxTools(t)
	for name, place := range map[string]site{
		"under tmp":   {parent: "/tmp"},
		"punctuation": {name: `a,b:c\d e`},
		"both":        {parent: "/tmp", name: `a,upperdir=b::c\ "d`},
	} {
		for _, w := range ways {
			t.Run(name+"/"+w.name, func(t *testing.T) {
				t.Parallel()
				needLandlock(t, 1)
				place := place
				place.account, place.tools, place.lacks = asUser, tools, w.lacks
				s := place.build(t)
				s.write(t, ".ssh/id", "made-up")
				r := s.try(t, `echo two > a.txt; git commit -qam Two; git diff --quiet HEAD
					if grep made-up ~/.ssh/id || cat ~/.drawbridge/signing.key; then exit 1; fi; touch ~/outside || :`, "--isolation", w.flag)
				if _, err := os.Lstat(filepath.Join(s.home, "outside")); err == nil || r.Isolation != w.isolation {
					t.Errorf("the isolation is %s: %s", r.Isolation, r.Reason)
				}
				wantGated(t, s, r)
			})
		}
	}
}

// wantGated checks that a trial's edit of a.txt arrives on approval and no sooner.
func wantGated(t *testing.T, s *site, r trial) {
	t.Helper()
	file := filepath.Base(s.project) + "/a.txt"
	if got := s.read(file); got != "one\n" || len(r.Changes) != 1 {
		t.Fatalf("before approval a.txt holds %q, and the plan %v", got, r.Changes)
	}
	s.approve(t, r.ID)
	if got := s.read(file); got != "two\n" {
		t.Errorf("after approval a.txt holds %q", got)
	}
}

func TestCommitsWorkInALinkedWorkTreeAndStayInTheView(t *testing.T) {
	tools := sandboxTools(t)
	for _, w := range ways {
		t.Run(w.name, func(t *testing.T) {
			t.Parallel()
			s := site{account: asUser, tools: tools, parent: "/tmp", lacks: w.lacks}.build(t)
			s.configure(t, "hide = [\"~\"]\nexpose = [\"~/.gitconfig\"]")
			if r := s.run(t, "git", "worktree", "add", "--quiet", "../linked"); !r.ok {
				t.Fatal(r.stderr)
			}
			s.project = filepath.Join(s.home, "linked")
			r := s.try(t, `echo two > a.txt; git commit -qam Two; git diff --quiet HEAD`, "--isolation", w.flag)
			if got := s.run(t, "git", "log", "--all", "--format=%s").stdout; got != "Start\n" {
				t.Errorf("the real repository has the commits %q", got)
			}
			wantGated(t, s, r)
		})
	}
}
