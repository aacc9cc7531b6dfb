package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// checks measures what Drawbridge adds to a check's command, and races eight jobs.
func checks(ctx context.Context, a *arena) (rows []row, err error) {
	for _, files := range []int{5_000, 50_000} {
		measure := fmt.Sprintf("a guarded check of a 20-file plan, %d files", files)
		r := row{measure: measure, unit: "ms", peer: "its bare command", margin: 100}
		if err := a.timeCheck(ctx, &r, files); err != nil {
			return nil, err
		}
		rows = append(rows, r)
	}
	eight, err := a.raceEight(ctx)
	return append(rows, eight), err
}

func (a *arena) timeCheck(ctx context.Context, r *row, files int) error {
	project, err := a.project(ctx, files)
	if err != nil {
		return err
	}
	const command = "grep -q edited src/area0/part0/file19.js; true"
	rules := filepath.Join(project, "drawbridge.toml")
	defer os.Remove(rules)
	if err := os.WriteFile(rules, []byte("[checks]\ntest = '"+command+"'\n"), 0o644); err != nil {
		return err
	}
	const edit = "for i in $(seq 0 19); do echo // edited >> src/area0/part0/file$i.js; done"
	id, err := a.plan(ctx, project, "--no-checks", "--", "sh", "-c", edit)
	if err != nil {
		return err
	}
	err = a.alternate(ctx, r, project, a.rounds, []string{a.binary, "check", id}, []string{"sh", "-c", command})
	_, denial := a.run(ctx, project, a.binary, "deny", id)
	return errors.Join(err, denial)
}

// racingStandIn names its conversation after its view, and signs a file with that.
const racingStandIn = `#!/bin/sh
cat > /dev/null
echo '{"type":"system","subtype":"init","session_id":"'$DRAWBRIDGE_SANDBOX'"}'
echo $DRAWBRIDGE_SANDBOX >> signed.txt
echo '{"type":"result","subtype":"success","result":"done","session_id":"'$DRAWBRIDGE_SANDBOX'"}'
`

// raceEight fails unless each of eight jobs at once ends with its own conversation, plan and check.
func (a *arena) raceEight(ctx context.Context) (row, error) {
	r := row{measure: "8 checked jobs at once, each keeping its state", unit: "ms", peer: "one", target: 8}
	project, err := a.project(ctx, 5_000)
	own := arena{binary: a.binary, state: filepath.Join(a.dir, "racing")}
	bin := filepath.Join(a.dir, "racing-bin")
	own.env = []string{"PATH=" + bin + ":" + os.Getenv("PATH"), "HOME=" + a.dir, "DRAWBRIDGE_HOME=" + own.state}
	err = errors.Join(err, os.MkdirAll(bin, 0o755), os.MkdirAll(own.state, 0o700),
		os.WriteFile(filepath.Join(bin, "claude"), []byte(racingStandIn), 0o755),
		os.WriteFile(filepath.Join(own.state, "config.toml"), []byte("[delegate]\nmax_jobs = 8\n"), 0o600))
	run := func(clis string, samples *[]float64) []byte {
		out, took, failure := own.measure(ctx, nil, project, a.binary, "run", clis, "Sign", "--check", "cat signed.txt")
		*samples = append(*samples, took.ms)
		err = errors.Join(err, failure)
		return out
	}
	for round := 0; round < a.rounds && err == nil; round++ {
		run("claude", &r.theirs)
		if out := run(strings.Repeat("claude,", 7)+"claude", &r.ours); err == nil {
			err = own.keptApart(ctx, project, out)
		}
	}
	return r, err
}

func (a *arena) keptApart(ctx context.Context, project string, result []byte) error {
	var race struct {
		Runs []struct {
			View         string `json:"view_id"`
			Conversation string `json:"conversation_id"`
			Plan         string `json:"operation_id"`
			Checks       []struct{ Output string }
		}
	}
	if err := json.Unmarshal(result, &race); err != nil || len(race.Runs) != 8 {
		return fmt.Errorf("want eight runs; got %.500s", result)
	}
	for _, job := range race.Runs {
		patch, err := a.run(ctx, project, a.binary, "show", job.Plan, "--patch")
		signed := bytes.HasSuffix(patch, []byte("@@\n+"+job.View+"\n"))
		checked := len(job.Checks) == 1 && job.Checks[0].Output == job.View
		if err != nil || !signed || !checked || job.Conversation != job.View {
			return errors.Join(err, fmt.Errorf("a job has another's state: %+v\n%s", job, patch))
		}
	}
	return nil
}
