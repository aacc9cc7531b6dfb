package lifecycle

import (
	"context"
	"strings"

	"drawbridge/internal/fault"
	"drawbridge/internal/gate"
	"drawbridge/internal/lifecycle/artifact"
	"drawbridge/internal/lifecycle/feature"
	"drawbridge/internal/lifecycle/qa"
	"drawbridge/internal/lifecycle/ref"
	"drawbridge/internal/lifecycle/ux"
)

// A kind is one lifecycle. Its list is of every artifact, or of the one with the id given.
type kind struct {
	lifecycle string
	list      lister
	approve   func(ctx context.Context, g *gate.Gate, d Decision) error
}

type lister func(ctx context.Context, g *gate.Gate, id string) []Record

var kinds = []kind{
	{"cocospec", specs, func(ctx context.Context, g *gate.Gate, d Decision) error {
		return feature.Approve(ctx, g, d.ID, d.Hash, d.Channel)
	}},
	{"cocoux", folders(artifact.UX, uxRecord), func(ctx context.Context, g *gate.Gate, d Decision) error {
		return ux.Approve(ctx, g, d.ID, d.Hash, d.Role, d.Channel)
	}},
	{"cocoref", folders(artifact.Ref, refRecord), func(ctx context.Context, g *gate.Gate, d Decision) error {
		return ref.Approve(ctx, g, d.ID, d.Hash, d.Channel)
	}},
	{"cocoqa", folders(artifact.QA, qaRecord), func(ctx context.Context, g *gate.Gate, d Decision) error {
		return qa.Approve(ctx, g, d.ID, d.Hash, d.Channel)
	}},
}

func specs(_ context.Context, g *gate.Gate, id string) (records []Record) {
	for _, f := range feature.All(g.Workspace) {
		if id == "" || id == f.ID {
			r := specRecord(f)
			r.Source = f.Source
			records = append(records, r)
		}
	}
	return records
}

func specRecord(f *feature.Feature) Record {
	if f.Err != nil {
		return broken(f.ID, f.File, f.Err)
	}
	r := Record{
		ID: f.ID, State: "ready", File: f.File, Title: f.Title, Approval: f.Approval, Hash: f.Hash,
		Counts: Counts{Criteria: len(f.Criteria)}, Criteria: f.Criteria, Open: f.Open, NextAction: f.Next(),
	}
	if f.Approved() {
		r.State = string(artifact.Approved)
	} else if len(f.Open) > 0 {
		r.State = "draft"
	}
	if s := f.Foreign; s != nil {
		r.Counts = Counts{len(f.Criteria), len(s.Requirements), len(s.Scenarios), s.Tasks, s.Done}
	}
	return r
}

// folders lists a kind that has one JSON file in each of its folders.
func folders(k artifact.Kind, load func(context.Context, *gate.Gate, string) (Record, error)) lister {
	return func(ctx context.Context, g *gate.Gate, only string) (records []Record) {
		ids, err := artifact.IDs(g.Workspace, k)
		if err != nil {
			return []Record{broken(k.Dir(), k.Dir(), err)}
		}
		for _, id := range ids {
			if only != "" && only != id {
				continue
			}
			r, err := Record{}, feature.CheckFolder(k, id)
			if err == nil {
				r, err = load(ctx, g, id)
			}
			r.ID = id
			r.File = k.File(id)
			if err != nil {
				r = broken(id, k.File(id), err)
			}
			records = append(records, r)
		}
		return records
	}
}

func uxRecord(_ context.Context, g *gate.Gate, id string) (Record, error) {
	u, err := ux.Open(g.Workspace, id)
	if err != nil {
		return Record{}, err
	}
	return Record{State: u.State, Title: u.Feature.Title, Approval: u.Standing, Hash: u.Hash, NextAction: u.Next()}, nil
}

func refRecord(_ context.Context, g *gate.Gate, id string) (Record, error) {
	r, err := ref.Open(g.Workspace, id)
	if err != nil {
		return Record{}, err
	}
	return Record{State: r.State, Title: r.Title, Approval: r.Standing, Hash: r.Hash, NextAction: r.Next()}, nil
}

func qaRecord(ctx context.Context, g *gate.Gate, id string) (Record, error) {
	// A plan is assessed against its spec, whose faults must not hide its own.
	file := artifact.QA.File(id)
	if _, err := artifact.Read(g.Workspace, file, new(qa.Plan)); err != nil {
		return Record{}, err
	}
	q, err := qa.Load(ctx, g.Workspace, id)
	if err != nil {
		cause := fault.From(err)
		if !strings.Contains(cause.Message, file) {
			err = fault.New(cause.Code, "%s cannot be assessed: %s", file, cause.Message).Then("%s", cause.Next)
		}
		return Record{}, err
	}
	r := Record{State: string(q.State), Title: q.Feature.Title, Approval: q.Approval, Hash: q.Hash, NextAction: q.Next()}
	if q.Stale && q.State != qa.StateFailed {
		r.State = Stale
	}
	return r, nil
}
