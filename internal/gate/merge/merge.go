// Package merge merges the versions of one file three ways.
package merge

import (
	"fmt"

	"drawbridge/internal/gate/plan"
	"drawbridge/internal/sys/blob"
	"drawbridge/internal/text/diff"
	"drawbridge/internal/workspace"
)

// An Outcome is the result of a merge.
type Outcome struct {
	workspace.State
	// Obstacle says, to the person whose side is ours, why there is no clean merge.
	Obstacle string
	// Marked says that State holds both sides between conflict markers.
	Marked bool
}

// States makes in ours the change that leads from base to theirs. New content is added to blobs.
func States(blobs blob.Set, base, ours, theirs workspace.State) Outcome {
	if merged, ok := pick(base, ours, theirs); ok {
		return Outcome{State: merged}
	}
	stuck := func(obstacle string) Outcome { return Outcome{Obstacle: obstacle} }
	switch {
	case base == workspace.Unknown && ours == workspace.Absent:
		return stuck("whether it was there when the command started is not known")
	case ours == workspace.Absent:
		return stuck("you deleted it, and the plan changes it")
	case theirs == workspace.Absent:
		return stuck("you changed it, and the plan deletes it")
	case !ours.IsFile() || !theirs.IsFile() || base.Mode != 0 && !base.IsFile():
		return stuck("only ordinary files can be merged")
	case !base.IsFile():
		return withoutBase(blobs, base, ours, theirs)
	}
	mode, ok := pick(base.Mode, ours.Mode, theirs.Mode)
	if !ok {
		return stuck("both you and the plan changed its mode")
	}
	merged := contents(blobs, base, ours, theirs)
	merged.Mode = mode
	return merged
}

// withoutBase sets two whole files against each other.
func withoutBase(blobs blob.Set, base, ours, theirs workspace.State) Outcome {
	merged := contents(blobs, workspace.State{Hash: blobs.Add(nil)}, ours, theirs)
	merged.Mode = ours.Mode
	merged.Obstacle = "both you and the plan created it"
	if base == workspace.Unknown {
		merged.Obstacle = "what it held when the command started is not known"
	}
	return merged
}

// pick merges a value that at most one side changed.
func pick[T comparable](base, ours, theirs T) (T, bool) {
	if theirs == base {
		return ours, true
	}
	return theirs, ours == base || ours == theirs
}

func contents(blobs blob.Set, base, ours, theirs workspace.State) Outcome {
	content := func(s workspace.State) workspace.State { return workspace.State{Hash: s.Hash, Size: s.Size} }
	if merged, ok := pick(content(base), content(ours), content(theirs)); ok {
		return Outcome{State: merged}
	}
	var texts [3][]byte
	for i, s := range []workspace.State{base, ours, theirs} {
		if s.Size > plan.MaxShownSize {
			return Outcome{Obstacle: "it is too large to merge"}
		}
		var err error
		if texts[i], err = blob.Read(blobs, s.Hash); err != nil {
			return Outcome{Obstacle: "what it held when the plan was made is no longer kept"}
		}
		if diff.IsBinary(texts[i]) {
			return Outcome{Obstacle: "it is binary"}
		}
	}
	text, line, ok := diff.Merge(texts[0], texts[1], texts[2])
	merged := Outcome{State: workspace.State{Hash: blobs.Add(text), Size: int64(len(text))}, Marked: !ok}
	if !ok {
		merged.Obstacle = fmt.Sprintf("both you and the plan changed it at line %d", line)
	}
	return merged
}
