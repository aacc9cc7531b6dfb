// Package view keeps private versions of a project, and turns what a command
// changed in one into a plan.
//
// A view is a folder in the user's Drawbridge folder, and outlives any process.
// It holds the upper layer of an overlay where the system allows one, and a copy
// of the work tree elsewhere. Package turn calls its methods in the right order.
package view

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"drawbridge/internal/backend"
	"drawbridge/internal/gate"
	"drawbridge/internal/gate/plan"
	"drawbridge/internal/network"
	"drawbridge/internal/sandbox"
	"drawbridge/internal/sys/filelock"
	"drawbridge/internal/sys/filetree"
	"drawbridge/internal/tenant/branch"
	"drawbridge/internal/text/clip"
	"drawbridge/internal/workspace"
)

// What a view's folder holds.
const (
	recordFile     = "view.json"
	lockFile       = "lock"
	recordLockFile = "record.lock"
	basesDir       = "bases"   // what changed files were, by hash
	scratchDir     = "scratch" // lasts one turn
	upperDir       = "upper"
	gitLayer       = "git" // for a repository outside the work tree
	manifestFile   = "manifest.json"
	networkFile    = "network.json" // outlasts a turn that is killed
	presenceFile   = scratchDir + "/presence"
	surveyFile     = scratchDir + "/survey"
)

// A record is what a view remembers between turns. Its names, like all names in
// this package, are slash-separated and start from the top of the work tree.
type record struct {
	Version   int               `json:"version"`
	ID        string            `json:"id"`
	Project   string            `json:"project"`
	Isolation sandbox.Isolation `json:"isolation"`
	Fallback  string            `json:"fallback,omitempty"` // why it is a copy
	// OwnPath is true of a copy that is mounted at the project's path.
	OwnPath bool      `json:"ownPath,omitempty"`
	UsedAt  time.Time `json:"usedAt"`
	// EnteredAt is when a turn began that has not been harvested.
	EnteredAt time.Time   `json:"enteredAt,omitzero"`
	Origin    plan.Origin `json:"origin"`
	Plan      string      `json:"plan,omitempty"`
	// Unplanned counts changes worth keeping that no plan could take.
	Unplanned int `json:"unplanned,omitempty"`
	// Bases holds what each touched name was when the view first touched it.
	Bases map[string]workspace.State `json:"bases"`
	// Masks are folders below which the view no longer shows the project.
	Masks []string `json:"masks,omitempty"`
	// Hidden holds the names that the view does not show. None ever leaves it,
	// or its absence would look like a deletion.
	Hidden []string `json:"hidden,omitempty"`
	// Tracked holds names that count as tracked, although the project's git does not know them.
	Tracked []string `json:"tracked,omitempty"`
	// Included holds the files that the person has asked for by name.
	Included []string `json:"included,omitempty"`
	// TrialOf is a plan from elsewhere that the view was made to try out.
	TrialOf string `json:"trialOf,omitempty"`
	// Git takes the place of gitLayer in a copy that was once an overlay.
	Git   string `json:"git,omitempty"`
	Turns []Turn `json:"turns,omitempty"`
	// Branch is the one that the project was on when the view began.
	Branch string `json:"branch,omitempty"`
	// Heads are the project's commits at which the view's git has stood. It stands at the last.
	Heads []string `json:"heads,omitempty"`
	// Absorbed counts the view's commits whose changes the project's own have since made.
	Absorbed int `json:"absorbed,omitempty"`
	// Written holds the hash of what the view's plans last wrote at each name.
	Written map[string]string `json:"written,omitempty"`
	// Unsettled holds the names that were written while a turn ran, and that the layer may not know of.
	Unsettled []string `json:"unsettled,omitempty"`
	// Prelude is what a snapshot said before it told of the turn, which the next plan tells of again.
	Prelude *prelude `json:"prelude,omitempty"`
	// Guard holds for every later turn, once a turn has had it.
	Guard network.Guard `json:"guard,omitzero"`
	// Dotenvs holds the files whose secrets are masked, each with the hash of its content unless a command
	// has changed it.
	Dotenvs map[string]string `json:"dotenvs,omitempty"`
	// StandIn is what those files have in the place of the tenant's settings.
	StandIn *backend.StandIn `json:"standIn,omitempty"`
}

// A View is a locked view folder.
type View struct {
	record
	// Merged is the new id of the view's plan, if this turn began by merging it with the project's new commits.
	Merged string

	gate *gate.Gate
	dir  string
	lock *filelock.Lock
	// recordLock is for changing the record while a command runs, which other processes do too.
	recordLock *filelock.Lock
	survey     *survey    // of this turn
	trial      *plan.Plan // the plan of TrialOf, until the view has been filled with it
	rehearsal  bool       // it is for a check of trial
	lent       []string   // the folders of git objects that a copy reads
	lag        *lag       // if the view's git is behind the project's
	turn       int        // the index of this process's turn
	// presence is set once a command is about to run, or if one runs in another process.
	presence presence
	// live is true if the view is another process's, whose command is changing it.
	live bool
}

// Workspace is the project that the view is of.
func (v *View) Workspace() *workspace.Workspace { return v.gate.Workspace }

// Layout says where the view keeps its files.
func (v *View) Layout() sandbox.Layout {
	return sandbox.Layout{
		ViewID: v.ID, Isolation: v.Isolation, Fallback: v.Fallback, Hidden: v.Hidden,
		Elsewhere: v.isElsewhere(), Top: v.Workspace().Top(), Lent: v.lent, Door: v.presence.Door,
		Root: v.layer().root(), Git: v.gitPath(), Scratch: v.path(scratchDir),
	}
}

// isElsewhere reports whether commands find the view at another path than the project's.
func (v *View) isElsewhere() bool { return v.Isolation == sandbox.Copy && !v.OwnPath }

func (v *View) gitPath(names ...string) string {
	return v.path(cmp.Or(v.Git, gitLayer), strings.Join(names, "/"))
}

func viewsDir(g *gate.Gate) string { return g.Workspace.StatePath("views") }

func (v *View) path(names ...string) string {
	return filepath.Join(v.dir, filepath.FromSlash(strings.Join(names, "/")))
}

// inCopy is a path in the view's copy. Each copy has a name of its own, since
// some agents file their conversations under their folder's name.
func (v *View) inCopy(names ...string) string {
	return v.path("tree-"+clip.ID(filepath.Base(v.dir)), strings.Join(names, "/"))
}

func (v *View) load() error {
	key, err := v.Workspace().Home().Key()
	if err != nil {
		return err
	}
	var r record
	if err := key.ReadFile(v.path(recordFile), "view", &r); err != nil {
		return err
	}
	v.record = r
	v.gate = v.gate.At(v.Project)
	v.recallNetwork()
	return nil
}

func (v *View) save() error {
	key, err := v.Workspace().Home().Key()
	if err != nil {
		return err
	}
	v.UsedAt = time.Now().UTC()
	return key.WriteFile(v.path(recordFile), "view", v.record)
}

func (v *View) unlock() {
	v.recordLock.Close()
	v.lock.Close()
}

// Leave ends a turn, and removes the view if that loses nothing.
func (v *View) Leave() {
	defer v.unlock()
	v.survey.stop()
	_ = filetree.Remove(v.path(scratchDir)) // the next turn or sweep tries again
	if v.standing(context.Background()) == finished {
		_ = v.remove()
	}
}

// remove takes the record first, so that half a view is never taken for one.
func (v *View) remove() error {
	if err := os.Remove(v.path(recordFile)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	branch.End(context.Background(), v.Workspace(), filepath.Base(v.dir))
	return filetree.RemoveMany(v.dir)
}

func removeAll(trees ...string) (err error) {
	for _, tree := range trees {
		err = errors.Join(err, filetree.Remove(tree))
	}
	return err
}
