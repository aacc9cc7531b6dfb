package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
)

const shownFiles = 2_000

// show measures reading a large plan, beside reading the same change as a commit.
func show(ctx context.Context, shared *arena) ([]row, error) {
	a, _, err := shared.approver(ctx, "show")
	if err != nil {
		return nil, err
	}
	project, err := a.repository(ctx, "shown", shownFiles, generatedFile)
	if err != nil {
		return nil, err
	}
	// Half of the files move, and half of those change too. The other half change in place.
	const edit = `git ls-files src/area0 'src/area1/part*[02468]/*' |
		xargs sed -i '7s/const/let/'; mv src/area1 src/moved`
	id, err := a.plan(ctx, project, "--", "sh", "-ec", edit)
	if err != nil {
		return nil, err
	}
	if _, err := a.run(ctx, project, a.binary, "branch", id, "work", "--yes", "-m", "Edit"); err != nil {
		return nil, err
	}
	r := row{measure: fmt.Sprintf("show of %d files, half of them renamed", shownFiles), unit: "ms", target: 2}
	r.peer = "git diff -M"
	read := func(samples *[]float64, program string, args ...string) error {
		return stopwatch(samples, func() error {
			out, err := a.run(ctx, project, program, args...)
			if got, want := bytes.Count(out, []byte("\n+export let")), shownFiles*3/4; got != want {
				return errors.Join(err, fmt.Errorf("%s shows %d changed lines of %d", program, got, want))
			}
			return err
		})
	}
	for range a.rounds {
		err := errors.Join(read(&r.ours, a.binary, "show", id), read(&r.theirs, "git", "diff", "-M", "HEAD", "work"))
		if err != nil {
			return nil, err
		}
	}
	return []row{r}, nil
}
