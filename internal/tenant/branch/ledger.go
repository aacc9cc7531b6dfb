package branch

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"drawbridge/internal/backend"
	"drawbridge/internal/datadiff"
	"drawbridge/internal/fault"
	"drawbridge/internal/home"
	"drawbridge/internal/sys/atomicfile"
	"drawbridge/internal/tenant/remote"
	"drawbridge/internal/workspace"
)

// The ledger has an entry for each view that has asked for its branch. It is written
// first, and outlasts the view, so that no branch is forgotten on a hub.
const ledgerDir = "branches"

const (
	entryVersion = 1
	renewEvery   = 24 * time.Hour
	retryEvery   = 10 * time.Minute
	// briefly is how long a person waits for a hub on the way to something else.
	briefly = 5 * time.Second
)

type entry struct {
	Version int `json:"version"`
	// Root is the folder of the tenant's credentials, from the top of the work tree.
	Root      string    `json:"root"`
	RenewedAt time.Time `json:"renewedAt"`
	FailedAt  time.Time `json:"failedAt,omitzero"`
}

func note(project *workspace.Workspace, view, root string) error {
	below, err := filepath.Rel(project.Top(), root)
	if err != nil {
		return err
	}
	return entry{Version: entryVersion, Root: below, RenewedAt: time.Now().UTC()}.save(project, view)
}

func (e entry) save(project *workspace.Workspace, view string) error {
	text, err := json.Marshal(e)
	if err != nil {
		return err
	}
	if err := home.MakeDir(project.StatePath(ledgerDir)); err != nil {
		return err
	}
	return atomicfile.Write(project.StatePath(ledgerDir, view), text, 0o600)
}

func readEntry(project *workspace.Workspace, view string) (e entry, err error) {
	path := project.StatePath(ledgerDir, view)
	text, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(text, &e)
	}
	if e.Version > entryVersion {
		return e, fault.Newer(path, e.Version, entryVersion)
	}
	return e, err
}

func (e entry) hub(ctx context.Context, project *workspace.Workspace) (remote.Client, error) {
	return hubOf(ctx, filepath.Join(project.Top(), e.Root))
}

// Changes says what a view's turns have done to the data of its branch.
func Changes(ctx context.Context, project *workspace.Workspace, view string) (datadiff.Changes, error) {
	e, err := readEntry(project, view)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	hub, err := e.hub(ctx, project)
	if err != nil {
		return nil, err
	}
	changes, err := hub.BranchChanges(ctx, view)
	if remote.IsRefusal(err, "branch_not_found") {
		return nil, nil // it was never made, or has expired
	}
	return changes, err
}

// Promote makes the data of a view's branch the tenant's, if that is still what was reviewed.
func Promote(
	ctx context.Context, project *workspace.Workspace, view string, reviewed datadiff.Changes,
) (backend.Promotion, error) {
	e, err := readEntry(project, view)
	if errors.Is(err, fs.ErrNotExist) {
		err = fault.New(fault.Unavailable, "the plan's view has gone, and its branch with it").
			Then("run the migration on the real data, or again in a new view")
	}
	if err != nil {
		return backend.Promotion{}, err
	}
	hub, err := e.hub(ctx, project)
	if err != nil {
		return backend.Promotion{}, err
	}
	return hub.Promote(ctx, view, reviewed)
}

// End destroys the branch of a view that has gone. If the hub cannot be reached, [Sweep] tries again.
func End(ctx context.Context, project *workspace.Workspace, view string) {
	tend(ctx, project, view, false)
}

// Sweep ends the branches whose views have gone, and keeps the others from expiring.
func Sweep(ctx context.Context, project *workspace.Workspace, exists func(view string) bool) {
	entries, _ := os.ReadDir(project.StatePath(ledgerDir)) // there is no folder before the first branch
	for _, e := range entries {
		if !strings.HasPrefix(e.Name(), atomicfile.TempPrefix) {
			tend(ctx, project, e.Name(), exists(e.Name()))
			continue
		}
		// No lock keeps writers out, so only its age shows that a killed process left it.
		if info, err := e.Info(); err == nil && time.Since(info.ModTime()) > time.Hour {
			_ = os.Remove(project.StatePath(ledgerDir, e.Name())) // or the next sweep does
		}
	}
}

func tend(ctx context.Context, project *workspace.Workspace, view string, wanted bool) {
	e, err := readEntry(project, view)
	if err != nil || time.Since(e.FailedAt) < retryEvery || wanted && time.Since(e.RenewedAt) < renewEvery {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, briefly)
	defer cancel()
	hub, err := e.hub(ctx, project)
	switch {
	case err != nil:
	case wanted:
		err = hub.RenewBranch(ctx, view)
	default:
		err = hub.DropBranch(ctx, view)
	}
	expired := time.Since(e.RenewedAt) > backend.BranchLife
	switch {
	case !wanted && (err == nil || expired):
		_ = os.Remove(project.StatePath(ledgerDir, view)) // or the next sweep does
		return
	case err == nil:
		e.RenewedAt = time.Now().UTC()
	default:
		e.FailedAt = time.Now().UTC()
	}
	_ = e.save(project, view) // at worst the hub is asked again sooner
}
