package main

import (
	"context"
	"errors"
	"fmt"
)

const (
	landedFiles = 10_000
	// landingRounds is few because each takes seconds.
	landingRounds = 5
)

// landing measures a large edit from its start until it is in the project, beside the same through a worktree.
func landing(ctx context.Context, shared *arena) ([]row, error) {
	a, _, err := shared.approver(ctx, "landing")
	if err != nil {
		return nil, err
	}
	const (
		edit    = `git ls-files | xargs sh -c 'for file; do echo "// edited" >>"$file"; done' sh`
		approve = `id=$("$1" try --json -- sh -c "$2" | sed -n 's/.*"operation_id": "\(.*\)".*/\1/p')
			"$1" approve --yes "$id"`
		merge = `git worktree add -q -b work ../landing-tree; (cd ../landing-tree; sh -c "$2"; git commit -qam Edit)
			git merge -q work; git worktree remove ../landing-tree; git branch -qd work`
	)
	r := row{measure: fmt.Sprintf("try and approve, editing %d files", landedFiles), unit: "ms", target: 1}
	r.peer = "worktree, commit, merge and removal"
	committed := r
	committed.measure = "the same with --commit"
	committed.target = 0
	ways := []struct {
		name, script string
		samples      *[]float64
	}{{"files", approve, &r.ours}, {"commit", approve + " --commit", &committed.ours}, {"peer", merge, &r.theirs}}
	projects := map[string]string{}
	for _, way := range ways {
		projects[way.name], err = a.repository(ctx, "landing-"+way.name, landedFiles, generatedFile)
		if err != nil {
			return nil, err
		}
	}
	for range min(a.rounds, landingRounds) {
		for _, way := range ways {
			shell := func(script string) error {
				_, err := a.run(ctx, projects[way.name], "sh", "-ec", script, "sh", a.binary, edit)
				return err
			}
			// Each starts from a clean work tree, and a disk that has nothing of the others' left to write.
			err := errors.Join(
				shell("git commit -qam Last --allow-empty; sync"),
				stopwatch(way.samples, func() error { return shell(way.script) }),
			)
			if err != nil {
				return nil, err
			}
		}
	}
	committed.theirs = r.theirs
	return []row{r, committed}, nil
}
