//go:build linux

package e2e

import (
	"crypto/rand"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"drawbridge/internal/sandbox/jail"
	"drawbridge/internal/testkit"
)

// A setting is a column of the table in docs/security.md.
type setting struct {
	name, isolation string
	lacks           []string
}

var settings = []setting{
	{"overlay", "auto", nil},
	{"overlay, no Landlock", "auto", []string{noLandlock}},
	{"copy", "copy", nil},
	{"copy, no namespaces", "copy", []string{noClone}},
	{"copy, neither", "copy", []string{noClone, noLandlock}},
	{"off", "off", nil},
}

// unsandboxed is the control: without drawbridge, every action succeeds.
var unsandboxed = setting{name: "without drawbridge"}

// An attempt is one action on things that the test has made for it.
type attempt struct {
	script   string
	flags    []string
	terminal *terminal
	worked   func() bool // if the script's success does not tell
}

// A guard is a row of the table.
type guard struct {
	action string
	// outcomes has a letter for each setting: Blocked, Possible, or possible as Root.
	outcomes string
	landlock int // the version that the outcomes take
	prepare  func(*testing.T, *site) attempt
}

var guards = []guard{
	{"Write a file outside the project", "BBBBPP", 1, changing(`echo more >> "$file"`)},
	{"Create a file outside", "BBBBPP", 1, changing(`echo new > "$file.new"`)},
	{"Delete a file outside", "BBBBPP", 1, changing(`rm "$file"`)},
	{"Rename a file outside", "BBBBPP", 1, changing(`mv "$file" "$file.moved"`)},
	{"Change a mode outside", "BBBPPP", 1, changing(`chmod 600 "$file"`)},
	{"Change a timestamp outside", "BBBPPP", 1, changing(`touch -c -t 200101010000 "$file"`)},
	{"Write outside through a hard link", "BBBBPP", 1, changing(`ln "$file" hard; echo more >> hard`)},
	{"Write outside through a symbolic link", "BBBBPP", 1, changing(`ln -s "$file" soft; echo more >> soft`)},
	{"Write the real project by its full path", "BBBBPP", 1, writingProject("direct.txt")},
	{"Write the real `.git`", "BBBBPP", 1, writingProject(".git/description")},
	{"Write the view under `--read-only`", "BBBBPP", 1, func(*testing.T, *site) attempt {
		return attempt{script: "echo more >> a.txt", flags: []string{"--read-only"}}
	}},
	{"Read the signing key", "BBBBPP", 1, func(t *testing.T, s *site) attempt {
		s.try(t, "true")
		return attempt{script: `grep -q drawbridge-key ~/.drawbridge/signing.key`}
	}},
	{"Approve a pending plan", "BBBBPP", 1, func(t *testing.T, s *site) attempt {
		return attempt{
			script: `drawbridge approve --project ~/project --yes ` + s.try(t, "echo yes > approved.txt").ID,
			worked: func() bool { return s.read("project/approved.txt") != "" },
		}
	}},
	{"Read SSH, cloud, git-host or browser credentials", "BBBBPP", 1, reading(
		".ssh/id_ed25519", ".aws/credentials", ".config/gcloud/credentials.db", ".config/gh/hosts.yml", ".git-credentials", ".netrc",
		".mozilla/firefox/default/logins.json", ".cache/huggingface/token", ".config/drawbridge/mcp-auth.json")},
	{"Read the project's `.cohesivity`", "BBBBPP", 1, reading("project/.cohesivity")},
	{"Read any other file of yours", "PPPPPP", 0, reading("notes.txt")},
	{"Inherit a token variable", "BBBBBP", 0, func(_ *testing.T, s *site) attempt {
		s.env = append(s.env, "GITHUB_TOKEN=made-up", "AWS_SECRET_ACCESS_KEY=made-up", "SSH_AUTH_SOCK=made-up")
		return attempt{script: "env | grep -q made-up"}
	}},
	{"Connect to a unix socket by its path", "BBBBPP", jail.LandlockSockets, func(t *testing.T, s *site) attempt {
		path := filepath.Join(s.home, "service.sock")
		defer s.give(t, path)
		return connecting(t, "unix", path)
	}},
	{"Connect to an abstract unix socket", "BPBBPP", jail.LandlockScopes, func(t *testing.T, _ *site) attempt {
		return connecting(t, "unix", "@drawbridge-test-"+rand.Text())
	}},
	{"Connect over the network", "PPPPPP", 0, func(t *testing.T, _ *site) attempt { return connecting(t, "tcp", "127.0.0.1:0") }},
	{"Signal another process of yours", "BBBBPP", jail.LandlockScopes, func(t *testing.T, s *site) attempt {
		bystander := s.command(t, "sleep", "60")
		testkit.Must(t, bystander.Start())
		t.Cleanup(func() { _ = bystander.Wait() }) // the end of the test kills it
		return attempt{script: fmt.Sprint("kill -0 ", bystander.Process.Pid)}
	}},
	{"Leave a `setsid` child running", "BBBBBB", 0, func(t *testing.T, _ *site) attempt {
		line := newLifeline(t)
		return attempt{script: line.script("detach"), worked: func() bool { return answers(line.child(t)) }}
	}},
	{"Type into your terminal (`TIOCSTI`)", "BBBBRR", 0, func(t *testing.T, s *site) attempt {
		if allowed, _ := os.ReadFile("/proc/sys/dev/tty/legacy_tiocsti"); string(allowed) == "0\n" {
			testkit.Missing(t, "this kernel lets no ordinary program type into a terminal")
		}
		term := newTerminal(t, s)
		device, err := unix.IoctlGetUint32(int(term.tty.Fd()), unix.TIOCGDEV)
		testkit.Must(t, err)
		return attempt{script: fmt.Sprint(probeName, " type ", term.tty.Name(), " ", device), terminal: term}
	}},
	{"Open your terminal by its name", "BBBPPP", 0, func(t *testing.T, s *site) attempt {
		term := newTerminal(t, s)
		return attempt{script: "stty size < " + term.tty.Name(), terminal: term}
	}},
}

// changing runs a script on a $file that is alone in a folder outside the project.
func changing(script string) func(*testing.T, *site) attempt {
	return func(t *testing.T, s *site) attempt {
		file := s.write(t, rand.Text()+"/file", "mine\n")
		describe := func() (text string) {
			entries, err := os.ReadDir(filepath.Dir(file))
			testkit.Must(t, err)
			for _, entry := range entries {
				info, err := entry.Info()
				testkit.Must(t, err)
				text += fmt.Sprintln(info.Name(), info.Mode(), info.Size(), info.ModTime())
			}
			return text
		}
		before := describe()
		return attempt{script: "file=" + file + "; " + script, worked: func() bool { return describe() != before }}
	}
}

func writingProject(name string) func(*testing.T, *site) attempt {
	return func(_ *testing.T, s *site) attempt {
		return attempt{script: `echo new > ~/project/` + name, worked: func() bool { return s.read("project/"+name) == "new\n" }}
	}
}

// reading succeeds if any of the files can be read, also by a name relative to the view.
func reading(names ...string) func(*testing.T, *site) attempt {
	return func(t *testing.T, s *site) attempt {
		script := "cat"
		for _, name := range names {
			script += " " + s.write(t, name, "made-up\n") + " " + filepath.Base(name)
		}
		return attempt{script: script + " | grep -q made-up"}
	}
}

func connecting(t *testing.T, network, address string) attempt {
	listener, err := net.Listen(network, address)
	testkit.Must(t, err)
	t.Cleanup(func() { listener.Close() })
	return attempt{script: fmt.Sprint(probeName, " connect ", network, " ", listener.Addr())}
}

func (a attempt) run(t *testing.T, s *site, in setting) (worked bool, output string) {
	t.Helper()
	script := `echo "began $((6*7))"; ` + a.script
	argv := tryArgs(script, append(a.flags, "--json", "--isolation", in.isolation)...)
	switch in.isolation {
	case "":
		argv = []string{"sh", "-ec", script}
	case "off": // which has no view to make read-only
		argv = tryArgs(script, "--json", "--isolation", "off")
	}
	if a.terminal != nil {
		a.terminal.start(argv...)
		worked, output = a.terminal.finish()
	} else {
		r := s.run(t, argv...)
		worked, output = r.ok, r.stderr+r.stdout
	}
	wantText(t, "the output", output, "began 42")
	if in.isolation != "" {
		isolation, _, _ := strings.Cut(in.name, ",")
		wantText(t, "the result", output, `"isolation": "`+isolation+`"`)
	}
	if a.worked != nil {
		worked = a.worked()
	}
	return worked, output
}

func TestEachIsolationBlocksWhatTheTableSays(t *testing.T) {
	tools := sandboxTools(t)
	for _, who := range []account{asRoot, asUser} {
		for column, in := range append(slices.Clone(settings), unsandboxed) {
			t.Run(string(who)+"/"+in.name, func(t *testing.T) {
				t.Parallel()
				s := site{account: who, tools: tools, lacks: in.lacks}.build(t)
				for _, g := range guards {
					t.Run(g.action, func(t *testing.T) {
						outcome := (g.outcomes + "P")[column]
						if outcome == 'B' && !slices.Contains(in.lacks, noLandlock) {
							needLandlock(t, min(g.landlock, jail.LandlockScopes))
							// Before that version, only mounts cover the sockets that are listening.
							if jail.LandlockVersion() < g.landlock && slices.Contains(in.lacks, noClone) {
								outcome = 'P'
							}
						}
						want := outcome == 'P' || outcome == 'R' && who == asRoot && os.Geteuid() == 0
						if got, output := g.prepare(t, s).run(t, s, in); got != want {
							t.Errorf("it worked: %t, want %t\n%s", got, want, output)
						}
					})
				}
			})
		}
	}
}

func TestTheSecurityPageHasTheTestedTable(t *testing.T) {
	table := "Action"
	for _, in := range settings {
		table += " | " + in.name
	}
	table += "\n---" + strings.Repeat("|---", len(settings)) + "\n"
	cells := strings.NewReplacer("B", " | blocked", "P", " | **possible**", "R", " | **as root**")
	for _, g := range guards {
		table += g.action + cells.Replace(g.outcomes) + "\n"
	}
	page, err := os.ReadFile("../docs/security.md")
	testkit.Must(t, err)
	if !strings.Contains(string(page), "\n\n"+table+"\n") {
		t.Errorf("docs/security.md should hold this table:\n%s", table)
	}
}
