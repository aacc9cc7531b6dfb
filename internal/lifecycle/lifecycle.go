// Package lifecycle looks over all of a project's specs, UX contracts,
// references and QA plans at once. Each kind has its own package below it.
package lifecycle

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"drawbridge/internal/fault"
	"drawbridge/internal/gate"
	"drawbridge/internal/gate/plan"
	"drawbridge/internal/lifecycle/artifact"
	"drawbridge/internal/lifecycle/feature"
)

// All selects every lifecycle.
const All = "all"

// Records describes the artifacts of one lifecycle, or of [All]. With a name it
// describes only that feature's, its spec first. A broken artifact is a record
// like the others.
func Records(ctx context.Context, g *gate.Gate, lifecycle, name string) ([]Record, error) {
	if lifecycle != All {
		if _, err := kindOf(lifecycle); err != nil {
			return nil, err
		}
	}
	id, err := idOf(g, name)
	if err != nil {
		return nil, err
	}
	var records []Record
	for _, k := range kinds {
		if lifecycle == All || lifecycle == k.lifecycle {
			for _, r := range k.list(ctx, g, id) {
				r.Lifecycle = k.lifecycle
				records = append(records, r.shown())
			}
		}
	}
	return records, ctx.Err()
}

// idOf returns the id that name stands for. It need not have a usable spec.
func idOf(g *gate.Gate, name string) (string, error) {
	if name == "" {
		return "", nil
	}
	f, err := feature.Find(g.Workspace, name)
	switch {
	case err == nil:
		return f.ID, nil
	case fault.Is(err, fault.InvalidInput):
		return "", err
	}
	return artifact.ID(g.Workspace, name)
}

// Next says which of the records most needs attention, and what to do about it.
func Next(records []Record) string {
	if len(records) == 0 {
		return "Nothing was found. Start a feature with cocospecs_next, or `drawbridge spec create NAME --brief TEXT`."
	}
	for _, urgent := range []func(Record) bool{
		func(r Record) bool { return !r.Valid },
		func(r Record) bool { return r.State == Stale || r.Approval == artifact.Lapsed },
		func(r Record) bool { return r.Approval == artifact.NeedsConfirmation },
		func(Record) bool { return len(records) == 1 },
	} {
		if i := slices.IndexFunc(records, urgent); i >= 0 {
			return fmt.Sprintf("%s (%s): %s", records[i].File, records[i].State, records[i].NextAction)
		}
	}
	return "Follow the nextAction of the feature that you are working on; only that feature needs approving."
}

// A Decision is a person's approval of the artifact whose hash they were shown.
type Decision struct {
	Lifecycle, ID, Hash string
	Role                plan.Role // a UX contract records it
	Channel             plan.Channel
}

// Approve records d, unless the artifact has changed or is not complete.
func Approve(ctx context.Context, g *gate.Gate, d Decision) error {
	k, err := kindOf(d.Lifecycle)
	if err != nil {
		return err
	}
	return k.approve(ctx, g, d)
}

func kindOf(lifecycle string) (kind, error) {
	var names []string
	for _, k := range kinds {
		if k.lifecycle == lifecycle {
			return k, nil
		}
		names = append(names, k.lifecycle)
	}
	return kind{}, fault.New(fault.InvalidInput, "%.40q is not a lifecycle", lifecycle).
		Then("choose from %s", strings.Join(names, ", "))
}
