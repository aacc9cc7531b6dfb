package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"

	"drawbridge/internal/testkit/island"
)

// The parts that this program plays when it starts itself.
const (
	islander  = "on-island"
	referee   = "guard-referee"
	client    = "guard-client"
	knocker   = "knocker"
	previewer = "previewer"
)

// playPart ends the process, if it was started to play one.
func playPart() {
	parts := map[string]func(argument string) error{
		islander:  measureGroup,
		referee:   judge,
		client:    func(string) error { return fetchThroughProxy() },
		knocker:   knock,
		previewer: preview,
	}
	if len(os.Args) < 2 || parts[os.Args[1]] == nil {
		return
	}
	if err := parts[os.Args[1]](os.Args[len(os.Args)-1]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}

// playOnIsland plays a part in a network of its own, as whatever runs the guard must.
func playOnIsland(part string, question, answer any) error {
	argument, err := json.Marshal(question)
	if err != nil {
		return err
	}
	cmd, err := island.Again(part, string(argument))
	if err != nil {
		return err
	}
	cmd.Stderr = os.Stderr
	out, err := cmd.Output()
	if err != nil {
		return err
	}
	return json.Unmarshal(out, answer)
}

// An errand is a group to measure on an island, and the arena for it.
type errand struct {
	Group, Dir string
	Rounds     int
}

// A report is a row as it comes back.
type report struct {
	Measure, Unit, Peer     string
	Ours, Theirs            []float64
	Target, Ceiling, Margin float64
}

func (a *arena) measureOnIsland(group string) (rows []row, err error) {
	var reports []report
	err = playOnIsland(islander, errand{group, a.dir, a.rounds}, &reports)
	for _, r := range reports {
		rows = append(rows, row{r.Measure, r.Unit, r.Peer, r.Ours, r.Theirs, r.Target, r.Ceiling, r.Margin})
	}
	return rows, err
}

func measureGroup(argument string) error {
	var e errand
	if err := json.Unmarshal([]byte(argument), &e); err != nil {
		return err
	}
	rows, err := groups[e.Group](context.Background(), arenaIn(e.Dir, e.Rounds))
	var reports []report
	for _, r := range rows {
		reports = append(reports, report{r.measure, r.unit, r.peer, r.ours, r.theirs, r.target, r.ceiling, r.margin})
	}
	return errors.Join(err, json.NewEncoder(os.Stdout).Encode(reports))
}
