package review

import (
	"encoding/json"
	"net/http"
	"slices"

	"drawbridge/internal/gate"
	"drawbridge/internal/gate/plan"
	"drawbridge/internal/text/diff"
)

// A draft is what a tab remembers of a review that is under way. It names files by the index of their change.
type draft struct {
	ID       string `json:"id"`
	Unticked []int  `json:"unticked"`
	// Hunks holds the ticked hunks of each file that is ticked in part.
	Hunks    map[int][]int  `json:"hunks"`
	Viewed   []int          `json:"viewed"`
	Reason   string         `json:"reason"`
	Comments []plan.Comment `json:"comments"`
	// Outdated are the comments of an earlier draft whose lines have changed.
	Outdated []plan.Comment `json:"outdated,omitempty"`
}

// carryDraft answers with what the draft for an earlier plan means for this one.
func (s *Server) carryDraft(w http.ResponseWriter, r *http.Request) error {
	var old draft
	if json.Unmarshal([]byte(r.PostForm.Get("draft")), &old) != nil {
		return errIncomplete()
	}
	earlier, err := s.gate.Review(r.Context(), old.ID)
	if err != nil {
		return err
	}
	defer earlier.Close()
	later, err := s.gate.Review(r.Context(), r.PathValue("id"))
	if err != nil {
		return err
	}
	defer later.Close()
	// Ticks have been used up by a decision, and its comments are on record.
	if d := earlier.Decision; d != nil && d.Channel != plan.ByDrawbridge {
		old = draft{Viewed: old.Viewed, Comments: d.Comments}
	}
	return answerJSON(w, newMove(earlier, later).carry(old))
}

// A move leads from one plan to a later one.
type move struct {
	earlier, later *gate.Review
	// files holds each file that both plans have, by the index of its change in the earlier.
	files map[int][2]plan.File
}

func newMove(earlier, later *gate.Review) move {
	m := move{earlier, later, map[int][2]plan.File{}}
	byPath := map[string]plan.File{}
	for _, f := range later.Files(later.Changes) {
		byPath[f.Path.String()] = f
	}
	for _, was := range earlier.Files(earlier.Changes) {
		if now, has := byPath[was.Path.String()]; has {
			m.files[was.Index] = [2]plan.File{was, now}
		}
	}
	return m
}

// carry keeps each mark whose lines are unchanged. In doubt, a file is neither viewed nor ticked.
func (m move) carry(old draft) draft {
	d := draft{
		ID: m.later.ID, Reason: old.Reason,
		Unticked: []int{}, Hunks: map[int][]int{}, Viewed: []int{}, Comments: []plan.Comment{},
	}
	for index, file := range m.files {
		was, now := file[0], file[1]
		ticked, partial := old.Hunks[index]
		if partial {
			same, all := m.sameHunks(file, func(h diff.Hunk) bool { return slices.Contains(ticked, h.Index) })
			if len(same) == 0 && !now.Renamed() {
				d.Unticked = append(d.Unticked, now.Index)
			} else if len(same) < all {
				d.Hunks[now.Index] = same
			}
		}
		if slices.Contains(old.Unticked, index) {
			d.Unticked = append(d.Unticked, now.Index)
		}
		if slices.Contains(old.Viewed, index) && (was.Change == now.Change || m.hasNothingNew(file)) {
			d.Viewed = append(d.Viewed, now.Index)
		}
	}
	for _, c := range old.Comments {
		if line := m.follow(c); line > 0 {
			c.Line = line
			d.Comments = append(d.Comments, c)
		} else {
			d.Outdated = append(d.Outdated, c)
		}
	}
	return d
}

func (m move) hasNothingNew(file [2]plan.File) bool {
	same, all := m.sameHunks(file, func(diff.Hunk) bool { return true })
	return all > 0 && len(same) == all && file[0].After.Mode == file[1].After.Mode
}

// sameHunks returns the later file's hunks that make the same edit as an earlier one that counts, and how many it has.
func (m move) sameHunks(file [2]plan.File, counts func(diff.Hunk) bool) (same []int, all int) {
	was, _ := m.earlier.Diff(file[0], diff.Options{}) // what cannot be read has no hunks
	now, _ := m.later.Diff(file[1], diff.Options{})
	same = []int{}
	unused := was.Hunks
	for _, h := range now.Hunks {
		if at := slices.IndexFunc(unused, h.SameEdit); at >= 0 {
			if counts(unused[at]) {
				same = append(same, h.Index)
			}
			unused = unused[at+1:]
		}
	}
	return same, now.AllHunks
}

// follow returns the line of a comment in the later plan, or 0 if that has changed.
func (m move) follow(c plan.Comment) int {
	index, planned := m.earlier.Changes.Index(c.Path)
	file, shared := m.files[index]
	if !planned || !shared {
		return 0
	}
	wasBefore, wasAfter := m.earlier.Content(file[0].Change)
	nowBefore, nowAfter := m.later.Content(file[1].Change)
	if c.Side == plan.OldSide {
		return diff.Follow(wasBefore, nowBefore, c.Line)
	}
	return diff.Follow(wasAfter, nowAfter, c.Line)
}
