package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"drawbridge/internal/testkit/pinned"
)

// inView measures everyday commands in a view, from the start of try to its end,
// beside the same commands outside.
func inView(ctx context.Context, a *arena) (rows []row, err error) {
	files, err := a.project(ctx, 5_000)
	if err != nil {
		return nil, err
	}
	module, err := a.repository(ctx, "module", 201, goFile)
	if err != nil {
		return nil, err
	}
	site, err := a.repository(ctx, "site", 503, viteFile)
	if err != nil {
		return nil, err
	}
	modules, err := pinned.Vite.Install(ctx)
	if err != nil {
		return nil, err
	}
	if err := os.CopyFS(filepath.Join(site, "node_modules"), os.DirFS(modules)); err != nil {
		return nil, err
	}
	for _, c := range []struct {
		name, dir string
		argv      []string
	}{
		{"git status, 5000 files", files, []string{"git", "status"}},
		{"warm go build, 200 packages", module, []string{"go", "build", "./..."}},
		{"vite build, 500 modules", site, []string{"node", "node_modules/vite/bin/vite.js", "build"}},
	} {
		r := row{measure: "in a view: " + c.name, unit: "ms", peer: "the same outside", target: 1.1, margin: 100}
		// The first round fills the caches.
		for round := range a.rounds + 1 {
			_, outside, err := a.measure(ctx, nil, c.dir, c.argv[0], c.argv[1:]...)
			if err != nil {
				return nil, err
			}
			_, inside, err := a.measure(ctx, nil, c.dir, a.binary,
				append([]string{"try", "--json", "--"}, c.argv...)...)
			if err != nil {
				return nil, err
			}
			if round > 0 {
				r.ours = append(r.ours, inside.ms)
				r.theirs = append(r.theirs, outside.ms)
			}
		}
		rows = append(rows, r)
	}
	return rows, nil
}

func goFile(i int) (name, text string) {
	if i == 0 {
		return "go.mod", "module example.invalid/bench\n\ngo 1.24\n"
	}
	const source = "package p%d\n\nimport \"net/http\"\n\nfunc Text() string { return http.StatusText(%[1]d) }\n"
	return fmt.Sprintf("p%d/p.go", i), fmt.Sprintf(source, i)
}

func viteFile(i int) (name, text string) {
	switch i {
	case 500:
		return ".gitignore", "node_modules\ndist\n"
	case 501:
		return "index.html", `<script type="module" src="/main.js"></script>`
	case 502:
		var imports strings.Builder
		for i := range 500 {
			fmt.Fprintf(&imports, "import \"./%s\";\n", generatedName(i))
		}
		return "main.js", imports.String()
	}
	return generatedName(i), fmt.Sprintf("console.log(document.title + %d);\n", i)
}
