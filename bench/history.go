package main

import (
	"context"
	"fmt"

	"drawbridge/internal/text/clip"
)

const (
	pastOperations = 10_000
	// briefRepeats is for calls so short that a few samples show only the scheduler.
	briefRepeats = 40
)

// A visit is one round's use of one project.
type visit struct {
	*arena
	project string
	session *session
	round   int
	id      string // of the round's plan
}

// A visitStep is one timed call.
type visitStep struct {
	name    string
	repeats int // in each round
	do      func(*visit) error
}

// visitSteps follows one plan from its start to its write, among the other calls.
func visitSteps(ctx context.Context) []visitStep {
	command := func(v *visit, args ...string) error {
		_, err := v.run(ctx, v.project, v.binary, args...)
		return err
	}
	return []visitStep{
		{"start-up", 1, func(v *visit) error {
			_, err := v.server(v.project).serve(ctx, func(*session) (float64, error) { return 0, nil })
			return err
		}},
		{"project_read", briefRepeats, func(v *visit) error { return v.session.use("project_read", `{"path":"src/part0/file1.js"}`) }},
		{"workflow_status", briefRepeats, func(v *visit) error { return v.session.use("workflow_status", `{}`) }},
		{"mutation_plan", 1, func(v *visit) (err error) {
			v.id, err = v.session.propose(rewrites(1, v.round))
			return err
		}},
		{"drawbridge list", 1, func(v *visit) error { return command(v, "list") }},
		{"approve by prefix", 1, func(v *visit) error { return command(v, "approve", "--yes", clip.ID(v.id)) }},
		{"mutation_status by id", briefRepeats, func(v *visit) error { return v.session.onOperation("mutation_status", v.id) }},
		{"mutation_status by prefix", briefRepeats, func(v *visit) error { return v.session.onOperation("mutation_status", clip.ID(v.id)) }},
		{"mutation_execute", 1, func(v *visit) error { return v.session.onOperation("mutation_execute", v.id) }},
		{"try", 1, func(v *visit) error {
			id, err := v.plan(ctx, v.project, "--", "sh", "-c", "echo // >> src/part0/file2.js")
			v.id = id
			return err
		}},
		{"deny by prefix", 1, func(v *visit) error { return command(v, "deny", clip.ID(v.id)) }},
	}
}

// history measures each call in a project with a long past, and in one that
// has only what the rounds themselves leave.
func history(ctx context.Context, shared *arena) ([]row, error) {
	var visits [2]visit
	for i, name := range []string{"history", "history-peer"} {
		var err error
		if visits[i].arena, visits[i].project, err = shared.approver(ctx, name); err != nil {
			return nil, err
		}
	}
	old, fresh := &visits[0], &visits[1]
	if err := old.fillHistory(ctx, old.project); err != nil {
		return nil, err
	}
	steps := visitSteps(ctx)
	rows := make([]row, len(steps))
	for i, step := range steps {
		rows[i] = row{measure: "10,000 past operations: " + step.name, unit: "ms", peer: "with none", ceiling: 50}
	}
	for round := range shared.rounds + 1 {
		_, err := old.server(old.project).serve(ctx, func(first *session) (float64, error) {
			return fresh.server(fresh.project).serve(ctx, func(second *session) (float64, error) {
				old.session = first
				fresh.session = second
				old.round = round
				fresh.round = round
				for i, step := range steps {
					samples := [2]*[]float64{&rows[i].ours, &rows[i].theirs}
					for n := range 2 * step.repeats {
						turn := (round + n + n/2) % 2 // each goes first as often as the other
						if err := stopwatch(samples[turn], func() error { return step.do(&visits[turn]) }); err != nil {
							return 0, fmt.Errorf("%s: %w", step.name, err)
						}
					}
				}
				return 0, nil
			})
		})
		if err != nil {
			return nil, err
		}
	}
	for i, step := range steps { // the first round warms the caches
		rows[i].ours, rows[i].theirs = rows[i].ours[step.repeats:], rows[i].theirs[step.repeats:]
	}
	return rows, nil
}
