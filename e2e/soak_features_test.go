//go:build linux

package e2e

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"drawbridge/internal/delegate"
	"drawbridge/internal/testkit"
	"drawbridge/internal/testkit/acpstandin"
	"drawbridge/internal/testkit/island"
)

var lanes = []struct {
	folder string
	change func(*lane)
}{
	{"guarded", (*lane).guarded},
	{"snapshots", (*lane).snapshots},
	{"hunks", (*lane).hunks},
	{"commits", (*lane).commits},
	{"races", (*lane).races},
	{"data", (*lane).data},
}

// All lanes work on one project at once. Each change is attempted until it is through, whatever is killed on the way.
func TestSoakOfFeatures(t *testing.T) {
	const flags = "DRAWBRIDGE_TEST_SOAK" // an island gets variables, and no flags
	_, _ = fmt.Sscan(os.Getenv(flags), soakSeed, soakRounds)
	island.Run(t, soakFeatures,
		testkit.BinaryVariable+"="+testkit.Binary(t), fmt.Sprint(flags, "=", *soakSeed, " ", *soakRounds))
}

func soakFeatures(t *testing.T) {
	needPrograms(t, "curl")
	s := newSoak(t)
	tap := new(wiretap)
	tap.listen(t, island.Public+":80")
	testkit.CopySelf(t, filepath.Join(filepath.Dir(s.program), acpstandin.Name))
	s.env = append(s.env, "PAGER=cat", "PATH="+filepath.Dir(s.program)+":"+s.tools)
	s.configure(t, acpstandin.Config)
	for _, l := range lanes {
		s.shell(t, "mkdir "+l.folder+"; "+(&lane{folder: l.folder}).write("start", soakFiles))
	}
	s.withTenant(t)
	s.shell(t, `./sql "CREATE TABLE notes AS SELECT name FROM users"; echo mine > mine.txt; git add mine.txt`)

	var working sync.WaitGroup
	for i, kind := range lanes {
		work := func(t *testing.T) {
			own := &soak{site: s.site, t: t, program: s.program}
			client := &soakClient{soak: own, random: rand.New(rand.NewPCG(*soakSeed, uint64(i)))}
			l := &lane{soakClient: client, folder: kind.folder, kills: map[string]int{}}
			l.paces = map[string]time.Duration{}
			for round := range 1 + *soakRounds/2 { // each has many steps
				l.name = fmt.Sprint(l.folder, round)
				kind.change(l)
			}
			t.Logf("with seed %d, the kills were %v", *soakSeed, l.kills)
		}
		working.Go(func() { t.Run(kind.folder, work) })
	}
	working.Wait()

	stopHub(s.site)
	if !eventually(func() bool { return len(s.processes()) == 0 }) {
		t.Fatalf("these processes live on: %v", s.processes())
	}
	if tap.has("guarded") {
		t.Error("a guarded turn reached a host that is not allowed")
	}
	wantText(t, "the doctor", s.output(t, "doctor", "--json"), `"status": "healthy"`)
	s.ask(new(struct{}), "audit", "verify")
	// A branch that could not be dropped, for a hub that was down, stays in the ledger until the next attempt.
	s.wantNothingLeft(`hub/.*|hub-start\.lock|hub\.log(\.1)?|registries\.json`,
		`projects/\w+/(branches/[\w-]+|creation/lock|records/operations/[\w-]+/promotion\.json)`)
}

func (l *lane) guarded() {
	id := l.turn("curl -s other.test/guarded; "+l.write(l.name, soakFiles), "--guard")
	l.want("the network", l.record(id).Network.Mode, "guarded")
	l.land(id, l.files, allHold(l.name), l.approver())
}

// snapshots lands half of the work while its command waits, and the rest after its end.
func (l *lane) snapshots() {
	stdin, goOn, err := os.Pipe()
	testkit.Must(l.t, err)
	defer stdin.Close()
	defer goOn.Close()
	s := l.startTurn(stdin, l.write("early", soakFiles)+"; echo is $((1+1)); cat; "+l.write(l.name, soakFiles))
	await := func(text string) {
		if !eventually(func() bool { return strings.Contains(textOf(s.stderr), text) }) {
			l.t.Fatalf("the command never said %q:\n%s", text, textOf(s.stderr))
		}
	}
	await("is 2")
	view, _ := l.view()
	l.land(l.offer("snapshot", view), l.files, allHold("early"), l.approver())
	goOn.Close()
	await("is 42")
	l.land(l.endTurn(s), l.files, allHold(l.name), l.approver())
}

// hunks takes one of the two hunks of each file, and then the rest.
func (l *lane) hunks() {
	const gap = "1\n2\n3\n4\n5\n6\n7\n8\n"
	var answers []string
	var chosen string
	for file := range strings.FieldsSeq(soakFiles) {
		l.site.write(l.t, "project/hunks/"+file, "old\n"+gap+"old\n")
		if l.random.IntN(2) == 0 {
			answers = append(answers, "hunk 1 of 2", "y", "hunk 2 of 2", "n")
			chosen += l.name + "\n" + gap + "old\n"
		} else {
			answers = append(answers, "hunk 1 of 2", "n", "hunk 2 of 2", "y")
			chosen += "old\n" + gap + l.name + "\n"
		}
	}
	part := l.land(l.turn("sed -i s/old/"+l.name+"/ hunks/*"), l.files, chosen, func(id string) (ok bool) {
		begun := l.writeBegun()
		m := newTerminal(l.t, l.site)
		m.start(l.program, "approve", id, "-p")
		m.answer(answers...)
		m.answer(applyQuestion, "y")
		if !l.risk("approve-p", func() { ok, _ = m.finish() }, begun, func() { _ = m.cmd.Process.Kill() }) && !ok {
			l.t.Fatalf("approving hunks failed:\n%s", m.shown)
		}
		return ok
	})
	l.land(part.Execution.Rest, l.files, allHold(l.name+"\n"+gap+l.name), l.approver())
}

// commits puts a view's commit on a new branch and on the current one, and undoes it, beside the person's staged file.
func (l *lane) commits() {
	git := func(script string) string { return l.shell(l.t, "export GIT_OPTIONAL_LOCKS=0; "+script) }
	at := func(commit string) string {
		const script = "for f in " + soakFiles + "; do git show $at:commits/$f; done; git rev-list --count $at"
		return git("at=" + commit + "; " + script)
	}
	state := func() string {
		return l.files() + at("HEAD") + git("git fsck --strict --no-dangling; git diff --cached --name-only")
	}
	var count int
	_, err := fmt.Sscan(git("git rev-list --count HEAD"), &count)
	testkit.Must(l.t, err)
	holding := func(word string, added int) string { return allHold(word) + fmt.Sprintln(count+added) }
	commit := func(id, word string, added int) string {
		r := l.land(id, state, allHold(word)+holding(word, added)+"mine.txt\n", l.approver("--commit"))
		l.want("HEAD", git("git rev-parse HEAD"), r.Decision.Landing.To+"\n")
		return r.ID
	}

	id := l.turn(l.write(l.name, "a b c") + "; git commit -qm Half commits; " + l.write(l.name, "d e f"))
	for old, attempt, made := state(), 0, false; !made; attempt++ {
		branch := fmt.Sprint(l.name, "-", attempt)
		made = l.survives("branch", l.start(nil, "branch", id, branch, "--yes"), nil, nil)
		if made || git("git branch --list "+branch) != "" {
			l.want("the new branch", at(branch), holding(l.name, 2))
		}
		l.want("the project, after a branch", state(), old)
	}
	commit(l.offer("undo", commit(id, l.name, 2)), "start", 3)
}

// races has two agents write the same files, while run or one of their workers may be killed.
func (l *lane) races() {
	old := l.files()
	var race delegate.Runs
	for won := false; !won; {
		s := l.start(nil, "run", "bot,bot", "[[run "+l.write("$DRAWBRIDGE_SANDBOX", soakFiles)+"]]")
		won = l.survives("run", s, nil, []func(){nil, l.killAWorker}[l.random.IntN(2)])
		l.want("the folder, before any approval", l.files(), old)
		if won {
			testkit.Must(l.t, json.Unmarshal([]byte(textOf(s.stdout)), &race))
		}
	}
	winner, loser := race.Jobs[0], race.Jobs[1]
	if !winner.OK {
		winner, loser = loser, winner
	}
	r := l.land(winner.PlanID, l.files, allHold(winner.ViewID), l.approver())
	if !loser.OK {
		return
	}
	if r.reported { // or else it may stay in the queue, where the person sees it
		l.want("the loser's plan", l.record(loser.PlanID).Status, "cancelled")
	}
	patch := l.output(l.t, "show", l.offer("snapshot", loser.ViewID), "--patch")
	if strings.Count(patch, "+"+loser.ViewID) != len(strings.Fields(soakFiles)) {
		l.t.Fatalf("the loser's work is not all there:\n%s", patch)
	}
}

// data promotes a branch in which two tables have changed, while the command or the hub may be killed.
func (l *lane) data() {
	realData := func() (names string) {
		l.output(l.t, "tenant", "status") // which starts a hub that was killed
		const rows = "SELECT name FROM users UNION ALL SELECT name FROM notes"
		eventually(func() bool {
			names = l.shell(l.t, `./sql "SELECT group_concat(name, ' ') AS n FROM (`+rows+`)"`)
			return !strings.Contains(names, `"promoting"`)
		})
		return after(names, `"n":"`)
	}
	old, want := realData(), strings.TrimSpace(strings.Repeat(l.name+" ", 4))
	id := l.turn(`for table in users notes; do ./sql "UPDATE $table SET name = '`+l.name+`'"; done`, "--guard")
	l.want("the real data, before a promotion", realData(), old)
	for promoted := false; !promoted; {
		var hub struct{ PID int }
		l.ask(&hub, "hub", "status")
		kill := []func(){nil, func() { l.kill(hub.PID) }}[l.random.IntN(2)]
		branches := l.branches()
		saving := func() bool { return l.branches() > branches } // the data that is replaced becomes one
		promoted = l.survives("promote", l.start(nil, "tenant", "promote", id, "--yes"), saving, kill)
		promoted = promoted || l.record(id).Promotion != nil
		if got := realData(); promoted || got != old {
			l.want("the real data", got, want)
		}
	}
}
