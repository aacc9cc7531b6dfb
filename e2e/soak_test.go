//go:build linux

package e2e

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"drawbridge/internal/sys/atomicfile"
	"drawbridge/internal/testkit"
)

var (
	soakSeed   = flag.Uint64("soak.seed", 1, "decides what the soak's clients do")
	soakRounds = flag.Int("soak.rounds", 20, "how many changes each of the soak's clients attempts")
)

const soakClients = 8

// soakAgent is an agy that writes the folder which its prompt names, and leaves
// a process behind.
const soakAgent = `#!/bin/sh
read -r order
name=${order#*make:}; name=${name%%:*}
echo '{"event":"init","conversation_id":"'$name'","init":{"conversation_id":"'$name'"}}'
sleep 300 >/dev/null 2>&1 &
mkdir -p made/$name
for file in ` + soakFiles + `; do echo $name > made/$name/$file; sleep 0.01; done
echo '{"event":"result","result":{"conversation_id":"'$name'","status":"SUCCESS","response":"Done."}}'
`

// Each change, called NAME, creates these files in made/NAME. One that a client
// plans itself also replaces them in one of the folders shared/N. All hold NAME.
const soakFiles = "a b c d e f"

// A soak is one project that many clients use at once.
type soak struct {
	*site
	t       *testing.T
	program string   // a copy of its own, which tells its processes from all others
	written sync.Map // the changes that were reported as written
}

// The seed fixes what each client attempts; where a kill lands is up to the
// scheduler, and everything that is checked holds wherever it does.
func TestSoak(t *testing.T) {
	s := newSoak(t)
	clients := make([]*soakClient, soakClients)
	for i := range clients {
		clients[i] = &soakClient{soak: s, number: i, random: rand.New(rand.NewPCG(*soakSeed, uint64(i)))}
		defer clients[i].hangUp()
	}
	steady := clients[0]
	testkit.Must(t, errors.Join(steady.plan("first", spared), steady.delegate("second", spared)))
	for _, name := range []string{"first", "second"} {
		if _, written := s.written.Load(name); !written {
			t.Fatalf("the %s change was not written, with nothing in its way", name)
		}
	}
	before := steady.descriptors()

	var working sync.WaitGroup
	for _, c := range clients {
		working.Go(func() {
			if err := c.work(); err != nil {
				t.Errorf("client %d: %v", c.number, err)
			}
		})
	}
	working.Wait()

	// The first count may have caught one that was about to be closed, never the reverse.
	if !eventually(func() bool { return len(steady.descriptors()) <= len(before) }) {
		t.Errorf("the server that was never killed began with the descriptors\n%q\nand now has\n%q", before, steady.descriptors())
	}
	for _, c := range clients {
		c.hangUp()
	}
	if !eventually(func() bool { return len(s.processes()) == 0 }) {
		t.Fatalf("these processes live on: %v", s.processes())
	}
	s.wantWholeChanges()
	s.wantNothingLeft()
	s.ask(new(struct{}), "audit", "verify")
}

func newSoak(t *testing.T) *soak {
	s := &soak{site: site{tools: sandboxTools(t)}.build(t), t: t}
	bin := testkit.OpenFolder(t, "/var/tmp")
	s.program = filepath.Join(bin, "drawbridge")
	for _, argv := range [][]string{
		{"cp", testkit.Binary(t), s.program},
		{"install", "-m", "755", s.write(t, "agy", soakAgent), bin},
		{"mkdir", "../tmp"},
	} {
		if r := s.run(t, argv...); !r.ok {
			t.Fatal(r.stderr)
		}
	}
	for i := range soakClients {
		for file := range strings.FieldsSeq(soakFiles) {
			s.write(t, fmt.Sprintf("project/shared/%d/%s", i, file), "start\n")
		}
	}
	races := filepath.Join(s.home, "race")
	s.env = append(s.env, "AGY_BIN="+filepath.Join(bin, "agy"), "TMPDIR="+filepath.Join(s.home, "tmp"), "GORACE=atexit_sleep_ms=0 log_path="+races)
	t.Cleanup(func() {
		for pid := range s.processes() {
			s.kill(pid)
		}
		reports, _ := filepath.Glob(races + ".*")
		for _, report := range reports {
			t.Errorf("the race detector reports:\n%s", s.read(filepath.Base(report)))
		}
	})
	return s
}

func eventually(holds func() bool) bool {
	for end := time.Now().Add(patience); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(end) {
			return false
		}
	}
	return true
}

// processes returns the command lines, by id, of what runs the soak's program
// or works in its home folder.
func (s *soak) processes() map[int]string {
	found := map[int]string{}
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		var pid int
		if _, err := fmt.Sscan(entry.Name(), &pid); err == nil && s.owns(pid) {
			line, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid))
			found[pid] = strings.TrimSpace(strings.ReplaceAll(string(line), "\x00", " "))
		}
	}
	return found
}

func (s *soak) owns(pid int) bool {
	program, _ := os.Readlink(fmt.Sprintf("/proc/%d/exe", pid))
	dir, _ := os.Readlink(fmt.Sprintf("/proc/%d/cwd", pid))
	return program == s.program || strings.HasPrefix(dir+"/", s.home+"/")
}

// kill takes a handle before it looks, so that a reused id is never hit.
func (s *soak) kill(pid int) {
	if process, err := os.FindProcess(pid); err == nil {
		if s.owns(pid) {
			_ = process.Kill() // it may have ended by itself
		}
		_ = process.Release()
	}
}

// ask runs a command that must succeed, and decodes what it prints.
func (s *soak) ask(answer any, args ...string) {
	s.t.Helper()
	r := s.run(s.t, slices.Concat([]string{s.program}, args, []string{"--json"})...)
	if !r.ok || json.Unmarshal([]byte(r.stdout), answer) != nil {
		s.t.Fatalf("drawbridge %s:\n%s%s", strings.Join(args, " "), r.stderr, r.stdout)
	}
}

type soakPlan struct {
	ID, Status string
	Decision   *struct{}
	Targets    []struct{ Path string } `json:"declaredTargets"`
}

// wantWholeChanges holds the project to what the records say was written.
func (s *soak) wantWholeChanges() {
	var plans []soakPlan
	s.ask(&plans, "list", "--all") // which recovers from the last kill
	want, outcomes := map[string][]string{"a.txt": {"one\n"}}, map[string]int{}
	for _, plan := range plans {
		if outcomes[plan.Status]++; plan.Status != "completed" {
			continue
		}
		name := strings.Split(plan.Targets[0].Path, "/")[1]
		s.written.Delete(name)
		for _, target := range plan.Targets {
			want[target.Path] = append(want[target.Path], name+"\n")
		}
	}
	s.t.Logf("with seed %d, the plans ended as %v", *soakSeed, outcomes)
	if outcomes["partial"] > 0 {
		s.t.Error("a plan was written in part")
	}
	for name := range s.written.Range {
		s.t.Errorf("%s was reported as written, and is not on record as that", name)
	}
	for _, path := range filesIn(s.t, s.project) {
		if strings.HasPrefix(path, ".git/") {
			continue
		}
		got, allowed := s.read("project/"+path), want[path]
		if allowed == nil && strings.HasPrefix(path, "shared/") {
			allowed = []string{"start\n"}
		}
		if !slices.Contains(allowed, got) {
			s.t.Errorf("%s holds %q, want one of %q", path, got, allowed)
		} else if first := s.read(filepath.Join("project", filepath.Dir(path), "a")); path != "a.txt" && got != first {
			s.t.Errorf("%s holds %q, and its neighbour %q", path, got, first)
		}
		delete(want, path)
	}
	if len(want) > 0 {
		s.t.Errorf("these files are missing: %q", slices.Sorted(maps.Keys(want)))
	}
}

// wantNothingLeft turns down all that waits, and has gc run as if a year later.
// Each of also is a pattern for more files that may stay.
func (s *soak) wantNothingLeft(also ...string) {
	var plans []soakPlan
	s.ask(&plans, "list")
	// What stays is of a fixed size, or lists the operations.
	kept := `config\.toml|signing\.key|slots/\w+|projects/\w+/(lock|place\.json|undo\.tidied|records/(` +
		`audit-head\.json|audit\.jsonl|sessions/[\w-]+\.json|operations/[\w-]+/(plan|notes|approval|execution)\.json))`
	for _, plan := range plans {
		switch {
		case plan.Decision == nil:
			s.ask(new(struct{}), "deny", plan.ID)
		case plan.Status == "approved": // its approver was killed before the write
			s.run(s.t, s.program, "approve", plan.ID, "--yes")
		case plan.Status == "lost": // it is listed for a day, by a time that is signed
			kept += `|projects/\w+/queue/` + plan.ID + `\.json`
		}
	}
	own, then := filepath.Join(s.home, ".drawbridge"), time.Now().AddDate(-1, 0, 0)
	_ = filepath.WalkDir(own, func(path string, _ fs.DirEntry, _ error) error {
		_ = os.Chtimes(path, then, then) // what stays young is reported below
		return nil
	})
	var report struct{ Views []struct{ ID string } }
	s.ask(&report, "gc", "--dry-run")
	args := []string{"gc"}
	for _, view := range report.Views {
		args = append(args, "--discard", view.ID)
	}
	s.ask(&report, args...)

	stays := regexp.MustCompile(`^(` + strings.Join(append(also, kept), "|") + `)$`)
	for _, path := range filesIn(s.t, own) {
		if !stays.MatchString(path) {
			s.t.Errorf("gc left ~/.drawbridge/%s", path)
		}
	}
	for _, path := range filesIn(s.t, s.project) {
		if strings.Contains(path, atomicfile.TempPrefix) {
			s.t.Errorf("gc left %s in the project", path)
		}
	}
	if left := filesIn(s.t, filepath.Join(s.home, "tmp")); len(left) > 0 {
		s.t.Errorf("the temporary folder still holds %q", left)
	}
}

func filesIn(t *testing.T, dir string) (names []string) {
	t.Helper()
	testkit.Must(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			names = append(names, name)
		}
		return err
	}))
	return names
}
