//go:build linux

package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"drawbridge/internal/testkit"
)

const realEnv = "NAME=app\r\n\r\nPORT=3000\r\nAPI_KEY=\"hush-one\"\r\nDATABASE_URL=postgres://app:hush-two@localhost/app\r\n"

func withDotenvs(t *testing.T, body func(t *testing.T, s *site, guarded func(script string, flags ...string) trial)) {
	onIsland(t, func(t *testing.T, tools string) {
		for _, w := range ways[:2] {
			t.Run(w.name, func(t *testing.T) {
				t.Parallel()
				s := site{account: asUser, tools: tools}.build(t)
				s.write(t, "project/.env", realEnv)
				s.write(t, "project/.gitignore", "dist/\n.env*\n")
				body(t, s, func(script string, flags ...string) trial {
					t.Helper()
					r := s.try(t, script, append(flags, "--guard", "--isolation", w.flag)...)
					if strings.Contains(r.stderr+r.stdout, "hush") {
						t.Errorf("%q saw a secret:\n%s", script, r.stderr)
					}
					return r
				})
			})
		}
	})
}

func TestUntrackedDotenvFilesAreMaskedAndCountAsUntouched(t *testing.T) {
	withDotenvs(t, func(t *testing.T, s *site, guarded func(string, ...string) trial) {
		s.write(t, "project/apps/wéb site/.env.local", "\ufeffSECRET=hush-three\nNAME=web\n")
		s.write(t, "project/dist/server/.env", realEnv)
		s.write(t, "project/.env.test", "PASSWORD=tracked-value\n")
		s.write(t, "shared/app.vars", "TOKEN=hush-four\n")
		s.shell(t, "ln -s ../shared/app.vars .env.shared; git add -f .env.test; git commit -qm Test")
		const readAll = `cat .env apps/*/.env.local dist/server/.env .env.shared ../shared/app.vars .env.test`
		first := guarded(readAll + "; echo two > a.txt")
		for _, want := range []string{"PORT=3000\r\nAPI_KEY=\"drawbridge-masked-", "@localhost/app\r\n", "NAME=web", "tracked-value"} {
			wantText(t, "the files", first.stderr, want)
		}
		if len(first.Changes) != 1 || len(first.LeftOut) != 0 {
			t.Errorf("masks count as changes:\n%s", first.stdout)
		}

		s.write(t, "project/.env", "PORT=4000\nAPI_KEY=hush-five\n")
		s.shell(t, "rm -r apps")
		second := guarded("cat .env; test ! -e apps/*/.env.local; rm -r dist", "--in", first.ID)
		wantText(t, "the person's later version", second.stderr, "PORT=4000")
		if second.ID != first.ID || len(second.LeftOut) != 1 {
			t.Errorf("want the same plan, and only dist/server/.env left out:\n%s", second.stdout)
		}

		s.configure(t, `expose = [".env"]`)
		wantText(t, "an exposed file", s.try(t, "cat .env", "--in", first.ID).stderr, "hush-five")
		s.approve(t, first.ID)
		s.wantFiles(t, map[string]string{".env": "PORT=4000\nAPI_KEY=hush-five\n", "dist/server/.env": realEnv})
	})
}

func TestAnEditedDotenvFileGetsItsValuesBackAndNoPlanTakesAMask(t *testing.T) {
	withDotenvs(t, func(t *testing.T, s *site, guarded func(string, ...string) trial) {
		first := guarded(`sed -i s/3000/8080/ .env; echo DEBUG=1 >> .env; cp .env copy.txt; sed s/API/PUBLIC/ .env > .env.copy
			git add copy.txt; git commit -qm Copy; echo two > a.txt`)
		wantText(t, "what was left out", fmt.Sprint(first.LeftOut), "copy.txt holds a mask")
		var included trial
		testkit.Must(t, json.Unmarshal([]byte(s.output(t, "include", first.ID, ".env", ".env.copy", "copy.txt")), &included))
		if got := fmt.Sprint(included.Changes); got != "[{.env} {a.txt}]" {
			t.Fatalf("the plan has %s", got)
		}
		// A rebase puts the plan's own content, with its real values, in the view.
		s.write(t, "project/.env", "# Mine\r\n"+realEnv)
		s.shell(t, "git commit -q --allow-empty -m Moved")
		s.output(t, "rebase", included.ID)
		last := guarded("cat .env", "--in", first.ViewID)
		wantText(t, "the view's file", last.stderr, "DEBUG=1")
		s.output(t, "approve", last.ID, "--yes", "--targets", ".env")
		wantText(t, "the real file", s.read("project/.env"), "# Mine\r\n"+strings.Replace(realEnv, "3000", "8080", 1)+"DEBUG=1\n")
		if _, err := os.Stat(filepath.Join(s.project, "copy.txt")); err == nil {
			t.Error("a mask reached the project")
		}
	})
}

func TestAMovedDotenvFileKeepsItsValuesAndATrackedOneGetsNone(t *testing.T) {
	withDotenvs(t, func(t *testing.T, s *site, guarded func(string, ...string) trial) {
		s.write(t, "project/.env.test", "")
		s.shell(t, "mkdir old; mv .env old; git add -f .env.test; git commit -qm Test")
		first := guarded("mv old new; cp new/.env .env.test")
		wantText(t, "what was left out", fmt.Sprint(first.LeftOut), ".env.test holds a mask")
		s.output(t, "include", first.ViewID, "old/.env", "new/.env")
		s.approve(t, guarded("cat new/.env", "--in", first.ViewID).ID)
		s.wantFiles(t, map[string]string{"new/.env": realEnv, "old/.env": "", ".env.test": ""})
		if last := guarded("cat new/.env", "--in", first.ViewID); len(last.LeftOut) != 1 || last.ID != "" {
			t.Errorf("only .env.test should be left:\n%s", last.stdout)
		}
	})
}
