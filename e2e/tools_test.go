//go:build linux

package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"drawbridge/internal/testkit"
	"drawbridge/internal/testkit/pinned"
)

// Each archive in testdata/tools is a script, and the files of a home folder. setup.sh
// prepares the project, and warm.sh takes away what a warm home must do without.
// The script puts $WORD in the source, so that running older code shows.
var realTools = []struct {
	name     string
	needs    []string // programs or paths
	packages pinned.Package
}{
	{name: "git"},
	{name: "npm", needs: []string{"node", "npm"}},
	{name: "pnpm", needs: []string{"node"}, packages: pinned.Pnpm},
	{name: "vite", needs: []string{"node"}, packages: pinned.Vite},
	{name: "next", needs: []string{"node"}, packages: pinned.Next},
	{name: "go", needs: []string{"go", "python3"}},
	{name: "cargo", needs: []string{"cargo"}},
	{name: "maven", needs: []string{"mvn", "javac", "/usr/share/maven-repo/org/apache/maven/plugins/maven-compiler-plugin"}},
	{name: "python", needs: []string{"python3", "/usr/lib/python3/dist-packages/pip", "/usr/lib/python3/dist-packages/wheel"}},
}

// A way is an isolation, on a system that may lack something.
type way struct {
	name, flag, isolation string
	lacks                 []string
}

var ways = []way{
	{"overlay", "auto", "overlay", nil}, {"copy", "copy", "copy", nil}, {"copy elsewhere", "auto", "copy", []string{noClone}},
}

func TestRealToolsDoInsideWhatTheyDoOutside(t *testing.T) {
	path := sandboxTools(t) + ":/usr/local/bin:/usr/local/go/bin"
	for _, tool := range realTools {
		t.Run(tool.name, func(t *testing.T) {
			t.Parallel()
			needLandlock(t, 2)
			archive, err := txtar.ParseFile("testdata/tools/" + tool.name + ".txtar")
			testkit.Must(t, err)
			modules := shareModules(t, tool.packages)
			for _, who := range []account{asRoot, asUser} {
				t.Run(string(who), func(t *testing.T) {
					s := site{account: who, tools: path}.build(t)
					for _, need := range tool.needs {
						if !s.run(t, "sh", "-c", `command -v "$0" || test -e "$0"`, need).ok {
							testkit.Missing(t, need+" is not installed for every user")
						}
					}
					// Java goes by the account's home folder, whatever HOME says.
					s.env = append(s.env, "MODULES="+modules, "MAVEN_OPTS=-XX:TieredStopAtLevel=1 -Duser.home="+s.home)
					compareWithOutside(t, s, archive)
				})
			}
		})
	}
}

func compareWithOutside(t *testing.T, s *site, archive *txtar.Archive) {
	s.write(t, "warm.sh", "")
	for _, file := range archive.Files {
		s.write(t, file.Name, string(file.Data))
	}
	s.shell(t, "sh -e ../setup.sh; git add -A; git commit -q --allow-empty -m Project; cp -a .git ../pristine")
	// What the script prints goes to a file of the view, which the plan then has.
	script := "export WORD=$0 TMPDIR=${TMPDIR:-$HOME}; exec >printed.txt\n" + string(archive.Comment)
	printed := map[string]string{}
	inside := func(home string) {
		for _, w := range ways {
			if w.lacks != nil && s.account == asRoot {
				continue // it is ordinary users whom systems deny namespaces
			}
			s.lacks = w.lacks
			r := s.try(t, strings.Replace(script, "$0", "inside", 1), "--isolation", w.flag)
			name := w.name + ", " + home + " home"
			if r.Isolation != w.isolation || strings.Contains(r.stdout, "thrown away (") != (w.lacks == nil && strings.Contains(script, "../beside")) {
				t.Errorf("%s: the result is\n%s", name, r.stdout)
			}
			printed[name] = s.run(t, "drawbridge", "show", r.ID, "--targets", "printed.txt").stdout
			if diff := s.run(t, "drawbridge", "show", r.ID).stdout; strings.Contains(diff, "/views/") {
				t.Errorf("%s: the plan has the view's own path:\n%s", name, diff)
			}
		}
		s.lacks = nil
	}
	inside("cold")
	s.shell(t, strings.Replace(script, "$0", "outside", 1))
	want := strings.ReplaceAll(s.read("project/printed.txt"), "outside", "inside")
	s.shell(t, "rm -rf .git lib/.git; mv ../pristine .git; git reset -q --hard; git clean -qffd; rm -f lib/*; sh -e ../warm.sh")
	inside("warm")
	for name, shown := range printed {
		var got string
		for line := range strings.Lines(shown) {
			if text, added := strings.CutPrefix(line, "+"); added {
				got += text
			}
		}
		if got != want || !strings.Contains(got, "inside") {
			t.Errorf("%s: it printed\n%s\nand outside\n%s", name, got, want)
		}
	}
}

// shareModules puts a pinned package where every account can read it.
func shareModules(t *testing.T, p pinned.Package) string {
	if p.Name == "" {
		return ""
	}
	modules, err := p.Find()
	if err != nil {
		testkit.Missing(t, err.Error())
	}
	shared := filepath.Join(testkit.OpenFolder(t, "/var/tmp"), "node_modules")
	if exec.Command("cp", "-al", modules, shared).Run() != nil {
		testkit.Must(t, os.RemoveAll(shared))
		testkit.Must(t, exec.Command("cp", "-a", modules, shared).Run())
	}
	return shared
}
