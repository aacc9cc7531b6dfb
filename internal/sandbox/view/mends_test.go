//go:build unix

package view_test

import (
	"os"
	"testing"

	"drawbridge/internal/sandbox"
	"drawbridge/internal/testkit"
)

func TestPathsToTheProjectLeadToTheViewAndComeBackAsTheyWere(t *testing.T) {
	eachIsolation(t, func(t *testing.T, isolation sandbox.Isolation) {
		s := newSite(t, isolation, map[string]string{"src/a.txt": "real\n", ".gitignore": "env\n"})
		s.person(`mkdir -p env/bin; cp /bin/sh env/bin/sh; ln -s "$PWD/src" env/link
			printf '%s/src\n%s-other\n' "$PWD" "$PWD" >env/a.pth
			printf '#!%s/env/bin/sh\ncat "%s/src/a.txt"\n' "$PWD" "$PWD" >env/bin/tool; chmod +x env/bin/tool; cp env/bin/tool tracked`)
		t.Setenv("PATH", s.dir+"/env/bin:"+os.Getenv("PATH"))
		o := s.try(use{script: `echo view >src/a.txt; tool; cat env/link/a.txt "$(head -1 env/a.pth)/a.txt"; tail -1 env/a.pth
			touch env/a.pth; echo "# $PWD" >>tracked; ! grep -s real '` + s.dir + `/src/a.txt'`})
		expect(t, "the output", o.output, "view\nview\nview\n"+s.dir+"-other\n")
		expect(t, "the plan", changes(o.Plan)+notes(o.Plan.LeftOut), "update src/a.txt, update tracked[]")
		s.approve(o.Plan.ID)
		expect(t, "the script", s.person("cat tracked"), s.person(`cat env/bin/tool; echo "# $PWD"`))
	})
}

func TestACopyGoesOnElsewhereOnceItCannotBeMounted(t *testing.T) {
	eachIsolation(t, func(t *testing.T, isolation sandbox.Isolation) {
		s := newSite(t, isolation, project)
		s.person(`ln -s "$PWD/a.txt" node_modules/link`)
		first := s.try(use{script: "echo x >a.txt; git commit -qam X"})
		must(t, testkit.WithholdNamespaces())
		s.isolation = sandbox.Copy
		o := s.try(use{script: "cat node_modules/link; git log --format=%s -1; git show HEAD~:a.txt", in: first.view})
		expect(t, "the output", o.output, "x\nX\na\n")
		expect(t, "the plan", o.Plan.ID, first.Plan.ID)
	})
}
