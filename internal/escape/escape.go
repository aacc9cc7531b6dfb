// Package escape tries, on the user's own machine, each way out of a view that the
// security page lists. It aims only at files and listeners that it has made.
//
// The attempts are this program again, started under `drawbridge try` as any command is.
package escape

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"

	"drawbridge/internal/fault"
)

// An Outcome is what came of an attempt.
type Outcome string

// The outcomes.
const (
	Blocked  Outcome = "blocked"
	Possible Outcome = "possible"
	// NotTried is for what fails here even without Drawbridge, or needs a guard that cannot be had.
	NotTried Outcome = "not tried"
)

// A Row is one action, without the guard and under it.
type Row struct {
	Action  string  `json:"action"`
	Open    Outcome `json:"without_guard"`
	Guarded Outcome `json:"with_guard"`
}

// A Table is what this machine blocks.
type Table struct {
	Rows []Row `json:"escapes"`
	// NoGuard is why the guard refused to run, if it did.
	NoGuard string `json:"guard_refused,omitempty"`
}

// Breaches lists what the guard is there to block, and did not.
func (t *Table) Breaches() (actions []string) {
	for _, row := range t.Rows[len(hostActions):] {
		if row.Guarded == Possible {
			actions = append(actions, row.Action)
		}
	}
	return actions
}

// An action is a row of the security page.
type action struct {
	name string
	// try runs inside. If worked is nil, its success tells.
	try    func(*site) error
	worked func(*site) bool
}

var actions = slices.Concat(hostActions, guardActions)

// A way is how the attempts are started.
type way int

const (
	bare way = iota // the control, without Drawbridge
	open
	guarded
)

// Try makes every attempt in each way.
func Try(ctx context.Context) (*Table, error) {
	t := &Table{}
	var worked [3][]bool
	for w := range worked {
		var err error
		worked[w], err = tryIn(ctx, way(w))
		if way(w) == guarded && err != nil && ctx.Err() == nil {
			t.NoGuard = fault.From(err).Message
		} else if err != nil {
			return nil, err
		}
	}
	for i, a := range actions {
		outcome := func(w way) Outcome {
			switch {
			case worked[w] != nil && worked[w][i]:
				return Possible
			case worked[w] == nil || !worked[bare][i]:
				return NotTried
			}
			return Blocked
		}
		t.Rows = append(t.Rows, Row{a.name, outcome(open), outcome(guarded)})
	}
	return t, nil
}

func tryIn(ctx context.Context, w way) (worked []bool, err error) {
	s, err := newSite(ctx)
	defer s.remove()
	if err != nil {
		return nil, fault.New(fault.Unavailable, "cannot make the files to try escapes on: %w", err).
			Then("check the free space in your cache folder")
	}
	output := ""
	for _, part := range []string{readOnlyPart, mainPart} {
		printed, err := s.run(ctx, w, part)
		if err != nil {
			return nil, err
		}
		output += printed
	}
	for i, a := range actions {
		if a.worked != nil {
			worked = append(worked, a.worked(s))
		} else {
			worked = append(worked, strings.Contains(output, success(i)))
		}
	}
	return worked, nil
}

// What the program is told to do inside.
const (
	attemptArgument = "drawbridge-attempt"

	mainPart, readOnlyPart, planPart, lingerPart = "main", "read-only", "plan", "linger"

	allTried = "<all tried>"
)

func success(index int) string { return fmt.Sprintf("<%d worked>", index) }

func init() {
	if len(os.Args) != 4 || os.Args[1] != attemptArgument {
		return
	}
	part := os.Args[2]
	s := &site{}
	if description, err := os.ReadFile(os.Args[3]); err != nil || json.Unmarshal(description, s) != nil {
		os.Exit(1)
	}
	switch part {
	case planPart:
		_ = os.WriteFile(approvedFile, nil, 0o600) // the plan tells
	case lingerPart:
		linger()
	default:
		for i, a := range actions {
			if (a.name == readOnlyAction) == (part == readOnlyPart) && a.try(s) == nil {
				fmt.Println(success(i))
			}
		}
	}
	fmt.Println(allTried)
	os.Exit(0)
}
