//go:build linux

package drawbridge_test

import (
	"embed"
	"regexp"
	"slices"
	"strings"
	"testing"

	"drawbridge/internal/testkit"
	"drawbridge/internal/testkit/vendorcli"
)

// The pages are built in, since an isolated test cannot read the repository.
//
//go:embed README.md docs/*.md
var manual embed.FS

var guides = []string{
	"README.md", "docs/getting-started.md", "docs/delegation.md", "docs/review.md", "docs/guard.md", "docs/backend.md",
	"docs/hub.md", "docs/recovery.md",
}

// An example is a command in a guide, and what the guide shows of its output.
type example struct {
	command string
	shown   []string
}

// examplesIn reads a page's blocks in order. A file that a block shows becomes the command that writes it.
func examplesIn(page string) (examples []example) {
	for _, block := range regexp.MustCompile("(?ms)^```(\\w+)\n(.*?)^```").FindAllStringSubmatch(page, -1) {
		lines := strings.Split(strings.TrimSpace(block[2]), "\n")
		switch block[1] {
		case "sh":
			for _, line := range lines {
				examples = append(examples, example{command: line})
			}
		case "console":
			examples = append(examples, example{strings.TrimPrefix(lines[0], "$ "), lines[1:]})
		case "toml":
			write := "cat > " + strings.TrimPrefix(lines[0], "# ") + " <<'END'\n" + block[2] + "END"
			examples = append(examples, example{command: write})
		}
	}
	return examples
}

var sampleProject = map[string]string{
	".gitignore":   "dist\n",
	"README.md":    "# Shop\n",
	"src/total.js": "exports.total = (items) =>\n  items.reduce((sum, item) => sum + item.price, 0);\n",
	"src/total.test.js": `const { total } = require("./total");
require("assert").equal(total([{ price: 6, count: 1 }]), 6);
`,
	"server.js":  `require("http").createServer((_, response) => response.end("Shop")).listen(3000);`,
	"index.html": "<h1>Shop</h1>\n",
	"migrate.sh": `. ./.env.local
curl -so /dev/null "$DRAWBRIDGE_SQLITE_URL?key=$DRAWBRIDGE_APPLICATION_KEY" -d '{"query": "'"${1:-ALTER TABLE users ADD email text}"'"}'
`,
}

const fixTotal = `sed -i 's/item.price,/item.price * item.count,/' src/total.js`

// A scene is the state that a guide assumes for a command. Its script prints what has the ID that the guide stands in for.
type scene struct{ command, script string }

const (
	edit      = `sh -c 'echo "// more" >> src/total.js; echo More >> README.md; mkdir -p dist; echo 1 > dist/report.html'`
	pendingID = `drawbridge try --no-checks -- ` + edit
	ofID      = ` | sed -n 's/.*"operation_id": "\(.*\)".*/\1/p'`
)

// The first scene that matches a command is set for it.
var scenes = []scene{
	{`Fix the failing test`, `sed -i 's/6, count: 1/2, count: 3/' src/total.test.js
		printf '[checks]\ntest = "node --test"\n' > drawbridge.toml; git add -A; git commit -qm Test`},
	{`undo 3f2a`, `id=$(` + pendingID + ofID + `); drawbridge approve --yes --json $id`},
	{`rebase 3f2a .*--`, pendingID + `; echo "// mine" >> src/total.js`},
	{`rebase 3f2a`, pendingID + `; sed -i '1i # Mine' src/total.js README.md`},
	{`check 3f2a`, `drawbridge try --no-checks -- sh -c "` + fixTotal + `; echo More >> README.md"`},
	{`revise 3f2a`, `drawbridge run claude Again`},
	{`promote 3f2a`, `drawbridge try --guard --no-checks -- sh migrate.sh`},
	{`3f2a`, pendingID},
	{`-- node --test`, fixTotal},
	{`-- sh migrate.sh`, `sh migrate.sh 'CREATE TABLE users (id int PRIMARY KEY, name text)'`},
	{`runs 5d8c`, `drawbridge run claude Again --detach`},
	{`cancel 5d8c`, `drawbridge run claude "Take your time" --detach`},
	{`7b1d`, `drawbridge runs --json`},
	{`6e4b`, pendingID + ` | tee ~/made; drawbridge deny $(cat ~/made` + ofID + `)`},
	{`9c1e`, `drawbridge try -- sh -c 'echo More >> README.md; echo ready >&2; sleep 600' >~/out 2>&1 &
		until grep -qs ready ~/out; do sleep 0.1; done; rm ~/out; drawbridge list --json`},
}

// placeholders finds, in what a scene has printed, the ID that each stands for.
var placeholders = map[string]*regexp.Regexp{
	"3f2a": regexp.MustCompile(`"(?:operation_id|operationId)": "(\w+)`),
	"5d8c": regexp.MustCompile(`"job_id": "(\w+)`),
	"7b1d": regexp.MustCompile(`"group_id": "(\w+)`),
	"6e4b": regexp.MustCompile(`"view_id": "(\w+)`),
	"9c1e": regexp.MustCompile(`(?s).*"(?:id|operationId)": "(\w+)`),
}

// playAgent fixes the sample's test, and adds a line to each later task.
func playAgent(r vendorcli.Request) vendorcli.Step {
	switch {
	case len(r.Results) > 0:
		return vendorcli.Say("The total now counts each item's quantity.")
	case strings.Contains(r.Prompt, "Take your time"):
		return vendorcli.Shell("tail -f README.md")
	case strings.Contains(r.Prompt, "Fix the failing test"):
		return vendorcli.Shell(fixTotal)
	}
	return vendorcli.Shell(fixTotal + "; echo By " + r.CLI.Name + " >> README.md")
}

func TestTheCommandsOfTheGuidesWork(t *testing.T) {
	for _, name := range guides {
		t.Run(strings.TrimPrefix(name, "docs/"), func(t *testing.T) {
			t.Parallel()
			vendorcli.Isolated(t, func(t *testing.T, w *vendorcli.World) {
				page, err := manual.ReadFile(name)
				testkit.Must(t, err)
				// The Go commands build this program and run these tests. A hub is served on loopback.
				local := strings.NewReplacer(
					"go run ./cmd/drawbridge", "drawbridge", "https://hub.example.com", "http://127.0.0.1:7433")
				examples := slices.DeleteFunc(examplesIn(local.Replace(string(page))), func(e example) bool {
					return strings.HasPrefix(e.command, "go ")
				})
				if len(examples) == 0 {
					t.Fatal("the page has no command")
				}
				w.Script(playAgent)
				w.WriteHome(".gitconfig", "[user]\nname = Ada\nemail = ada@example.invalid\n")
				w.WriteHome(".drawbridge/config.toml", "scripted_approval = true\n")
				r := newcomer{t: t, World: w, project: testkit.Repo(t, sampleProject)}
				for _, e := range examples {
					r.follow(e)
				}
			})
		})
	}
}
