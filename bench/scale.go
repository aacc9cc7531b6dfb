package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"
)

// scaleRounds is few because the larger sizes take seconds.
const scaleRounds = 5

// A growth is one way in which a job can be large.
type growth struct {
	name  string
	usual int
	// argv does a job of the size that is added to it.
	argv   []string
	commit bool
}

func growths(self string) []growth {
	shell := func(script string) []string { return []string{"sh", "-ec", script, "sh"} }
	return []growth{
		{name: "files", usual: 200, argv: shell(`git ls-files | head -n $1 | xargs sed -i '7s/$/ ./'`)},
		{
			name: "KiB in each of 20 files", usual: 100,
			argv: shell(`for i in $(seq 20); do seq -f "line %010g of file $i" 99999 | head -c $1K > text$i; done`),
		},
		{name: "MiB in one file", usual: 20, argv: shell(`head -c $1M /dev/urandom > large`)},
		{
			name: "commits", usual: 20, commit: true,
			argv: shell(`for i in $(seq $1); do echo $i >> log$((i % 5)); git add log*; git commit -qm "Step $i"; done`),
		},
		{name: "contacts", usual: 100, argv: []string{self, knocker}},
	}
}

var scaledCommands = [...]string{"try", "show", "approve", "undo"}

// A passage is what each of those commands took, and the most memory that any had.
type passage struct {
	ms  [len(scaledCommands)][]float64
	mib []float64
}

// scale takes a plan through its life, at a usual size and at ten times that.
func scale(ctx context.Context, shared *arena) (rows []row, err error) {
	a, _, err := shared.approver(ctx, "scale")
	if err != nil {
		return nil, err
	}
	project, err := a.repository(ctx, "scaled", 2_000, generatedFile)
	if err != nil {
		return nil, err
	}
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	for _, d := range growths(self) {
		var usual, large passage
		for range min(a.rounds, scaleRounds) {
			err := errors.Join(a.pass(ctx, project, d, d.usual, &usual), a.pass(ctx, project, d, 10*d.usual, &large))
			if err != nil {
				return nil, fmt.Errorf("%s: %w", d.name, err)
			}
		}
		size := fmt.Sprintf("%d %s", 10*d.usual, d.name)
		peer := strconv.Itoa(d.usual)
		for i, command := range scaledCommands {
			rows = append(rows, row{
				measure: command + ", " + size, unit: "ms", peer: peer, ours: large.ms[i], theirs: usual.ms[i], target: 12,
			})
		}
		rows = append(rows,
			row{measure: "peak memory, " + size, unit: "MiB", peer: peer, ours: large.mib, theirs: usual.mib})
	}
	return rows, nil
}

// pass leaves the project's files as they were. Undoing includes the approval of the reverse.
func (a *arena) pass(ctx context.Context, project string, d growth, size int, p *passage) error {
	metered := *a
	metered.meter = new(meter)
	approval := []string{"approve", "--yes"}
	if d.commit {
		approval = append(approval, "--commit")
	}
	var id string
	run := func(args ...string) error {
		_, err := metered.run(ctx, project, a.binary, args...)
		return err
	}
	for i, step := range [len(scaledCommands)]func() (err error){
		func() (err error) {
			args := slices.Concat([]string{"--guard", "--"}, d.argv, []string{strconv.Itoa(size)})
			id, err = metered.plan(ctx, project, args...)
			return err
		},
		func() error {
			// A child's peak is never below ours at its start, so this process must not hold the diff.
			_, err := metered.run(ctx, project, "sh", "-c", `exec "$0" show $1 >/dev/null`, a.binary, id)
			return err
		},
		func() error { return run(append(approval, id)...) },
		func() error {
			reverse, err := planID(metered.run(ctx, project, a.binary, "undo", id))
			return errors.Join(err, run(append(approval, reverse)...))
		},
	} {
		if err := stopwatch(&p.ms[i], step); err != nil {
			return err
		}
	}
	p.mib = append(p.mib, metered.meter.peakMiB)
	if status, err := a.run(ctx, project, "git", "status", "--porcelain"); err != nil || len(status) > 0 {
		return errors.Join(err, fmt.Errorf("the undo has left %.200s", status))
	}
	return nil
}

// knock looks up so many names, each of which the guard denies and notes, and writes a file.
func knock(count string) error {
	n, err := strconv.Atoi(count)
	for i := range n {
		name := fmt.Sprintf("host%d.test.", i)
		if addresses, err := net.LookupHost(name); err == nil {
			return fmt.Errorf("%s leads to %s", name, strings.Join(addresses, " "))
		}
	}
	return errors.Join(err, os.WriteFile("knocked", []byte(count), 0o644))
}
