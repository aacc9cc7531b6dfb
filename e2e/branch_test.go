//go:build linux

package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"drawbridge/internal/datadiff"
	"drawbridge/internal/delegate"
	"drawbridge/internal/gate/plan"
	"drawbridge/internal/hub/offering/postgres"
	"drawbridge/internal/testkit"
)

// sql is a script that sends one statement to the sqlite of whatever settings it finds.
const sql = `#!/bin/sh
. ./.env.local
exec curl -sS "$DRAWBRIDGE_EDGE_URL/sqlite?key=$DRAWBRIDGE_APPLICATION_KEY" -d "{\"query\": \"$1\"}"
`

// withTenant gives a project a tenant, whose sqlite has two users.
func (s *site) withTenant(t *testing.T, resources ...string) *site {
	t.Helper()
	s.write(t, "project/sql", sql)
	t.Cleanup(func() { stopHub(s) })
	s.shell(t, `drawbridge tenant create; drawbridge tenant provision sqlite `+strings.Join(resources, " ")+`
		drawbridge tenant env; chmod +x sql; git add -A; git commit -qm Tenant
		./sql "CREATE TABLE users (id int PRIMARY KEY, name text)"; ./sql "INSERT INTO users VALUES (1, 'Ann'), (2, 'Bob')"`)
	return s
}

func stopHub(s *site) {
	cmd := exec.Command("sh", "-c", "drawbridge hub stop")
	cmd.Env = s.env
	cmd.SysProcAttr = s.account.attributes()
	_ = cmd.Run() // there may be none
}

func (s *site) wantUsers(t *testing.T, names string) {
	t.Helper()
	wantText(t, "the real data", s.shell(t, `./sql "SELECT group_concat(name, ' ') AS n FROM users"`), `{"n":"`+names+`"}`)
}

// A dataTrial is a result with what it says of the data.
type dataTrial struct {
	trial
	Database datadiff.Changes
	Warnings []plan.Note
	Checks   plan.Checks
}

func (s *site) tryData(t *testing.T, script string, flags ...string) dataTrial {
	t.Helper()
	r := dataTrial{trial: s.try(t, script, flags...)}
	testkit.Must(t, json.Unmarshal([]byte(r.stdout), &r))
	return r
}

func summaryOf(changes datadiff.Changes) (summary string) {
	for _, c := range changes {
		for _, table := range c.Tables {
			summary += fmt.Sprintf("%s %s: %s; ", c.Resource, table.Name, table.Summary())
		}
	}
	return summary
}

func (s *site) branches() int {
	files, _ := filepath.Glob(filepath.Join(s.home, ".drawbridge/hub/*/b-*.db"))
	return len(files)
}

func needPostgres(t *testing.T) {
	t.Helper()
	needPrograms(t, "psql")
	if !postgres.Installed() {
		testkit.Missing(t, "PostgreSQL is not installed")
	}
}

func TestAGuardedViewWorksOnABranch(t *testing.T) {
	onIsland(t, func(t *testing.T, tools string) {
		for _, w := range ways[:2] {
			t.Run(w.name, func(t *testing.T) {
				t.Parallel()
				s := site{account: asUser, tools: tools, name: "project"}.build(t).withTenant(t)
				guard := []string{"--guard", "--isolation", w.flag}
				realKey := regexp.MustCompile(`coh_app_\w+`).FindString(s.read("project/.env.local"))
				realHub := regexp.MustCompile(`http://[\d.:]+`).FindString(s.read("project/.env.local"))
				idle := s.tryData(t, "cat .env.local; cat .cohesivity || true", guard...)
				if strings.Contains(idle.stderr, "coh_") || idle.ID != "" || s.branches() != 0 {
					t.Fatalf("a turn that used no data saw a key, or has a branch:\n%s%s", idle.stderr, idle.stdout)
				}

				dropped := s.tryData(t, `./sql "DROP TABLE users"
					curl -sS --noproxy '*' `+realHub+`/edge/sqlite?key=`+realKey+` -d '{"query": "DROP TABLE users"}'`, guard...)
				wantText(t, "the real key's answer", dropped.stderr, "reaches only its own branch")
				wantText(t, "the review", s.output(t, "show", dropped.ID), "the table users is dropped, with its 2 rows")
				s.output(t, "deny", dropped.ID)
				s.refuses(t, "denied", "drawbridge", "tenant", "promote", dropped.ID, "--yes")
				s.wantUsers(t, "Ann Bob")

				first := s.tryData(t, `./sql "INSERT INTO users VALUES (3, 'Cy')"; echo two > a.txt; echo b > b.txt`, guard...)
				s.output(t, "hub", "stop")
				second := s.tryData(t, `./sql "UPDATE users SET name = 'Bo' WHERE id = 2"`, "--in", first.ID,
					"--check", `./sql "DELETE FROM users" | grep '"rowCount":3'`)
				if got := summaryOf(second.Database); got != "sqlite users: 1 added, 1 changed; " || second.Checks.Word() != "passed" {
					t.Fatalf("%s\n%s", got, second.stdout)
				}
				s.refuses(t, "was replaced", "drawbridge", "tenant", "promote", first.ID, "--yes")
				s.output(t, "approve", second.ID, "--yes", "--targets", "a.txt")
				s.wantUsers(t, "Ann Bob")
				s.output(t, "tenant", "promote", second.ID, "--yes")
				s.wantUsers(t, "Ann Bo Cy")
				s.output(t, "tenant", "restore", "--yes")
				s.wantUsers(t, "Ann Bob")
				for _, event := range []string{"data-promotion", "data-restore"} {
					wantText(t, "the audit log", s.output(t, "audit", "--json"), event)
				}
			})
		}
	})
}

func TestOnlyThePersonPromotesAndOnlyOverUnchangedData(t *testing.T) {
	onIsland(t, func(t *testing.T, tools string) {
		s := site{account: asUser, tools: tools}.build(t).withTenant(t)
		r := s.tryData(t, `./sql "ALTER TABLE users DROP name"; drawbridge tenant status
			drawbridge tenant provision redis || true`, "--guard")
		wantText(t, "the status in the view", r.stderr, "a private branch")
		wantText(t, "provisioning in the view", r.stderr, "for anything else, ask the person")
		s.write(t, ".drawbridge/config.toml", "")
		s.refuses(t, "scripted_approval", "drawbridge", "tenant", "promote", r.ID, "--yes")
		screen := newTerminal(t, s)
		screen.start("drawbridge", "tenant", "promote", r.ID[:6])
		screen.await("the column name of users is dropped")
		screen.await("real data?")
		s.shell(t, `./sql "INSERT INTO users VALUES (3, 'Cy')"`)
		screen.press("y\r")
		ok, shown := screen.finish()
		wantText(t, "the refusal", shown, "has changed (in users)")
		wantText(t, "the advice", shown, "migration")
		s.wantUsers(t, "Ann Bob Cy")
		if ok {
			t.Error("a refusal counts as success")
		}
		s.output(t, "deny", r.ID)
		s.output(t, "gc", "--discard", r.ViewID)
		if s.branches() != 0 {
			t.Error("the branch has outlived its view")
		}
	})
}

func TestAPromotionHoldsForEveryPartOfAPlanAndItsUndoSaysSo(t *testing.T) {
	onIsland(t, func(t *testing.T, tools string) {
		s := site{account: asUser, tools: tools}.build(t).withTenant(t)
		for promoted, name := range []string{"Cy", "Di"} {
			script := fmt.Sprintf(`./sql "INSERT INTO users VALUES (%d, '%s')"; echo 1 >%[2]s.1; echo 2 >%[2]s.2`, 3+promoted, name)
			first := s.tryData(t, script, "--guard")
			s.output(t, "approve", first.ID, "--yes", "--targets", name+".1")
			parts := []string{first.ID, strings.Fields(strings.Split(s.output(t, "list"), "\n")[1])[0]}
			s.output(t, "tenant", "promote", parts[promoted], "--yes")
			s.refuses(t, "promoted already", "drawbridge", "tenant", "promote", parts[1-promoted], "--yes")
			s.output(t, "approve", parts[1], "--yes")
			undo := s.checked(t, "drawbridge", "undo", first.ID, "--json")
			wantText(t, "the undo", s.output(t, "show", undo.ID), "`drawbridge tenant restore` takes that back")
			s.output(t, "deny", undo.ID)
		}
		s.wantUsers(t, "Ann Bob Cy Di")
	})
}

func TestAViewThatHasNoBranchSaysWhy(t *testing.T) {
	onIsland(t, func(t *testing.T, tools string) {
		s := site{account: asUser, tools: tools}.build(t).withTenant(t)
		const script = `cat .env.local; ./sql "SELECT 1" || true; echo two > a.txt`
		wantText(t, "an unguarded review", s.output(t, "show", s.try(t, script).ID), "could reach the tenant's real data")

		settings, file := s.read("project/.env.local"), s.read("project/.cohesivity")
		testkit.Must(t, os.Remove(filepath.Join(s.project, ".env.local")))
		bare := s.tryData(t, `./sql "DELETE FROM users"`, "--guard")
		if summaryOf(bare.Database) != "sqlite users: 2 removed; " || len(bare.LeftOut)+len(bare.Changes) > 0 {
			t.Errorf("without settings:\n%s", bare.stdout)
		}

		hub := regexp.MustCompile(`http://[\d.:]+`).FindString(file)
		for why, move := range map[string]*strings.Replacer{
			"Cohesivity's service": strings.NewReplacer(regexp.MustCompile(`(?m)^.*`+hub+`.*\n`).FindString(file), ""),
			"127.0.0.1:9":          strings.NewReplacer(hub, "http://127.0.0.1:9"),
		} {
			s.write(t, "project/.cohesivity", move.Replace(file))
			s.write(t, "project/.env.local", move.Replace(settings))
			r := s.tryData(t, script, "--guard")
			wantText(t, "the warnings", fmt.Sprint(r.Warnings), why)
			if strings.Contains(r.stderr, "coh_app_") {
				t.Errorf("the real key was in the view:\n%s", r.stderr)
			}
		}
	})
}

func TestEachRacerHasItsOwnBranchOnATeamsHub(t *testing.T) {
	onIsland(t, func(t *testing.T, _ string) {
		s := botSite(t, site{account: asUser})
		s.env = append(s.env, "DRAWBRIDGE_HUB_URL="+s.serveHub(t, filepath.Join(s.home, "team")))
		s.withTenant(t)
		var race delegate.Runs
		r := s.run(t, "drawbridge", "run", "bot,bot", "--guard", `[[run ./sql "INSERT INTO users VALUES (3, 'Cy')"]]`)
		if json.Unmarshal([]byte(r.stdout), &race) != nil || len(race.Jobs) != 2 {
			t.Fatalf("%+v", r)
		}
		for _, job := range race.Jobs {
			wantText(t, "a racer's data", summaryOf(job.Database), "users: 1 added")
		}
		s.output(t, "tenant", "promote", race.Jobs[1].PlanID, "--yes")
		s.refuses(t, "", "drawbridge", "tenant", "promote", race.Jobs[0].PlanID, "--yes")
		s.wantUsers(t, "Ann Bob Cy")
	})
}

func TestTheEmbeddedHubRunsItsOwnServersAndAViewReachesOnlyItsBranch(t *testing.T) {
	onIsland(t, func(t *testing.T, tools string) {
		needPostgres(t)
		needPrograms(t, "redis-server")
		s := site{account: asUser, tools: tools}.build(t).withTenant(t, "postgres", "redis", "object-storage")
		const prelude = `. ./.env.local; edge() { curl -sS "$DRAWBRIDGE_EDGE_URL/$1?key=$DRAWBRIDGE_APPLICATION_KEY" -X $2 -d "$3"; }; `
		s.shell(t, prelude+`psql "$DATABASE_URL" -c "DROP SCHEMA public; CREATE SCHEMA public; CREATE TABLE notes AS SELECT 'kept' n"
			edge redis POST '{"command": "SET", "args": ["note", "kept"]}'`)
		realURL := strings.TrimSpace(s.shell(t, prelude+`echo "$DATABASE_URL"`))

		// The servers end with a hub that is killed, and come back at the same address.
		s.shell(t, `kill -9 $(drawbridge hub status --json | sed -n 's/.*"pid": \([0-9]*\).*/\1/p')`)
		s.shell(t, `while psql '`+realURL+`' -c ''; do sleep 0.1; done`)
		r := s.tryData(t, prelude+`psql "$DATABASE_URL" -c 'DELETE FROM notes'
			edge redis POST '{"command": "DEL", "args": ["note"]}'
			curl -sS --noproxy '*' $(edge object-storage/a.txt PUT uploaded | sed 's/.*"url":"\([^"]*\)".*/\1/')
			timeout -s INT 1 psql "$DATABASE_URL" -c 'SELECT pg_sleep(10)' || true
			psql "$DATABASE_URL" -c '\c postgres' || true
			! psql '`+realURL+`' -c 'DROP TABLE notes'`, "--guard")
		for _, want := range []string{"uploaded", "canceling statement due to user request", `only the database "branch"`} {
			wantText(t, "the output", r.stderr, want)
		}
		wantText(t, "the changes", summaryOf(r.Database), "object-storage files: 1 added; postgres notes: 1 removed; redis keys: 1 removed; ")
		s.output(t, "hub", "backup", "../hub.zip")
		s.output(t, "hub", "stop")
		s.shell(t, `! psql '`+realURL+`' -c ''; mv ../.drawbridge/hub ../lost; drawbridge hub restore ../hub.zip`)
		s.serveHub(t, filepath.Join(s.home, ".drawbridge/hub"), "--embedded", "--listen", "127.0.0.1:7433")
		s.output(t, "tenant", "env")
		restored := s.shell(t, prelude+`psql "$DATABASE_URL" -c 'TABLE notes'; edge redis POST '{"command": "GET", "args": ["note"]}'`)
		if strings.Count(restored, "kept") != 2 {
			t.Errorf("the real data is %s", restored)
		}
		s.output(t, "tenant", "promote", r.ID, "--yes")
		wantText(t, "the promoted data", s.shell(t, prelude+`psql "$DATABASE_URL" -c 'TABLE notes'`), "(0 rows)")
	})
}

func TestAFullDiskIsNamed(t *testing.T) {
	t.Parallel()
	s := site{account: asOwnRoot, tools: sandboxTools(t)}.build(t)
	needPrograms(t, "curl", "mount")
	s.write(t, "project/sql", sql)
	out := s.shell(t, `mkdir ../.drawbridge/hub; mount -t tmpfs -o size=16m,mode=700 tmpfs ../.drawbridge/hub
		trap 'drawbridge hub stop' EXIT; export DRAWBRIDGE_HUB_LISTEN=127.0.0.1:0
		drawbridge tenant create; drawbridge tenant provision sqlite; drawbridge tenant env; . ./.env.local
		cat /dev/zero > ../.drawbridge/hub/ballast || true
		sh sql "CREATE TABLE big AS SELECT zeroblob(100000)"
		curl -sS -w '%{http_code}\n' "${DRAWBRIDGE_EDGE_URL%/edge}/readyz"
		rm ../.drawbridge/hub/ballast; sh sql "CREATE TABLE big AS SELECT 1"`)
	for _, want := range []string{`"disk_full"`, `"disk":"down"`, "503\n", `"rowCount"`} {
		wantText(t, "the answers", out, want)
	}
}

func TestAServerThatIsNotInstalledIsNamedWithItsCommand(t *testing.T) {
	t.Parallel()
	s := site{account: asUser, tools: sandboxTools(t)}.build(t)
	t.Cleanup(func() { stopHub(s) })
	s.shell(t, `mkdir ../bin; ln -s $(command -v git) $(command -v drawbridge) ../bin
		PATH=$HOME/bin DRAWBRIDGE_HUB_LISTEN=127.0.0.1:0 drawbridge tenant create`)
	s.refuses(t, "apt install redis-server", "drawbridge", "tenant", "provision", "redis")
}
