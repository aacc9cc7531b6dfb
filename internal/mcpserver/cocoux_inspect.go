package mcpserver

import (
	"encoding/json"

	"drawbridge/internal/fault"
	"drawbridge/internal/gate"
	"drawbridge/internal/lifecycle/ref"
	"drawbridge/internal/lifecycle/ux"
)

var cocouxInspect = &tool{
	name: "cocoux_inspect", title: "Inspect UX", toolset: lifecycleTools, effect: reads,
	description: "Read a feature's UX contract, and list what it still lacks.",
	properties:  `"feature": {"type": "string"}, "cursor": {"type": "string"}`,
	required:    []string{"feature"},
	handler:     handle(inspectUX),
}

type uxParams struct {
	bridgeScope
	Feature string `json:"feature"`
	Cursor  string `json:"cursor"`
}

// inspectUX pages all its lists with one cursor, as project_inspect does.
func inspectUX(_ *call, s *gate.Session, p uxParams) (any, error) {
	u, err := ux.Open(s.Workspace, p.Feature)
	if err != nil {
		return nil, err
	}
	status := u.Status()
	return withinPage(u.File())(pageParams{Cursor: p.Cursor}.page(maxLimit, func(offset, limit int) any {
		w := &window{offset: offset, limit: limit}
		st := status
		st.Questions = nil
		st.Check.Diagnostics = through(w, st.Check.Diagnostics)
		if st.Preview != nil {
			preview := *st.Preview
			preview.Screenshots = through(w, preview.Screenshots)
			preview.Feedback = through(w, preview.Feedback)
			st.Preview = &preview
		}
		design := ux.Design{
			Actors: through(w, u.Actors), Journeys: through(w, u.Journeys), Screens: through(w, u.Screens), States: through(w, u.States),
			Transitions: through(w, u.Transitions), Interactions: through(w, u.Interactions), Visuals: through(w, u.Visuals), Components: through(w, u.Components),
		}
		sources, inventory := through(w, u.Sources), through(w, u.Inventory)
		return struct {
			Lifecycle string `json:"lifecycle"`
			ux.Status
			Sources   []ux.Source `json:"sources"`
			Inventory []ref.Item  `json:"inventory"`
			ux.Design
			MutationRequired bool   `json:"mutationRequired"`
			NextCursor       string `json:"nextCursor,omitempty"`
		}{"cocoux", st, sources, inventory, design, false, nextCursor(offset, limit, w.longest)}
	}))
}

// A window shows the same part of several lists.
type window struct{ offset, limit, longest int }

func through[T any](w *window, list []T) []T {
	w.longest = max(w.longest, len(list))
	return append([]T{}, list[min(w.offset, len(list)):min(w.offset+w.limit, len(list))]...)
}

// withinPage points to the file when even one item of each list is too long a reply.
func withinPage(file string) func(any, error) (any, error) {
	return func(data any, err error) (any, error) {
		if encoded, _ := json.Marshal(data); len(encoded) > pageBytes { // page has encoded it before
			return nil, fault.New(fault.Unavailable, "an item of %s is too long for a reply", file).
				Then("read the file with project_read")
		}
		return data, err
	}
}
