package view

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"drawbridge/internal/gate"
	"drawbridge/internal/home"
	"drawbridge/internal/text/clip"
)

// Troubles finds the views whose record or plan cannot be trusted.
func Troubles(ctx context.Context, g *gate.Gate) (found []gate.Trouble) {
	for _, id := range viewIDs(g) {
		v := &View{gate: g, dir: filepath.Join(viewsDir(g), id)}
		err := v.load()
		if err == nil && v.Plan != "" {
			if rec, failure := v.follow(ctx, v.Plan); rec == nil && failure == nil {
				err = fmt.Errorf("the plan of view %s is %w", clip.ID(id), errPlanGone)
			}
		}
		if errors.Is(err, home.ErrUnsigned) || errors.Is(err, errPlanGone) {
			remedy := "keeps its files, so that `drawbridge snapshot " + clip.ID(id) + "` makes a new plan of them"
			found = append(found, gate.Repairable(err, remedy, v.adopt))
		}
	}
	return found
}

var errPlanGone = errors.New("no longer on record")

// adopt signs a view's record anew, without its plan or anything that the person
// had let in. That trusts it with little: its files still need a plan and an approval.
func (v *View) adopt(_ context.Context, aside string) error {
	if err := v.acquire(); err != nil {
		return err
	}
	defer v.unlock()
	text, err := os.ReadFile(v.path(recordFile))
	if err != nil {
		return err
	}
	var r record
	sound := json.Unmarshal(text, &r) == nil && r.ID == filepath.Base(v.dir) &&
		fs.ValidPath(r.Project) && r.Bases != nil
	if !sound || strings.ContainsAny(r.Git, `./\`) {
		return gate.SetAside(filepath.Join(aside, "views"), v.dir)
	}
	v.record = r
	v.Plan = ""
	v.TrialOf = ""
	v.Included = nil
	v.Tracked = nil
	v.Unplanned = max(1, v.Unplanned)
	for i := range v.Turns {
		v.Turns[i].Harvested = false
	}
	return v.save()
}
