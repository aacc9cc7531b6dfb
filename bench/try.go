package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"time"
)

const (
	editedFiles = 20
	// worktreeRounds is few because each takes seconds.
	worktreeRounds = 3
)

// A cost is what one task took.
type cost struct{ ms, kib float64 }

// try measures a whole sandboxed edit, from the start to a pending plan, beside
// merely making the worktree in which the edit could begin.
func try(ctx context.Context, a *arena) (rows []row, err error) {
	for _, size := range []struct {
		files                                 int
		timeTarget, guardedTarget, diskTarget float64
	}{{files: 5_000}, {50_000, 1.0 / 15, 1.0 / 30, 1.0 / 50}} {
		project, err := a.project(ctx, size.files)
		if err != nil {
			return nil, err
		}
		took := row{measure: fmt.Sprintf("try, %d files: time", size.files), unit: "ms", peer: "git worktree add", target: size.timeTarget}
		disk := row{measure: fmt.Sprintf("try, %d files: disk", size.files), unit: "KiB", peer: took.peer, target: size.diskTarget}
		guarded := took
		guarded.measure = "guarded " + took.measure
		guarded.target = size.guardedTarget
		// The first round warms the page cache. The peer's few are spread among ours.
		for round := range a.rounds + 1 {
			ours, err := a.tryEdit(ctx, project, size.files)
			if err != nil {
				return nil, err
			}
			underGuard, err := a.tryEdit(ctx, project, size.files, "--guard")
			if err != nil {
				return nil, err
			}
			if round == 0 {
				continue
			}
			guarded.ours = append(guarded.ours, underGuard.ms)
			took.ours, disk.ours = append(took.ours, ours.ms), append(disk.ours, ours.kib)
			if len(took.theirs) < round*worktreeRounds/a.rounds {
				theirs, err := a.addWorktree(ctx, project)
				if err != nil {
					return nil, err
				}
				took.theirs, disk.theirs = append(took.theirs, theirs.ms), append(disk.theirs, theirs.kib)
			}
		}
		guarded.theirs = took.theirs
		rows = append(rows, took, guarded, disk)
	}
	return rows, nil
}

func (a *arena) tryEdit(ctx context.Context, project string, files int, flags ...string) (cost, error) {
	args := append([]string{"try", "--json"}, flags...)
	args = append(args, "--", "sh", "-c", `for file; do echo "// edited" >> "$file"; done`, "sh")
	for i := range editedFiles {
		args = append(args, generatedName(i*files/editedFiles))
	}
	out, c, err := a.measure(ctx, []string{a.state, filepath.Join(project, ".drawbridge")}, project, a.binary, args...)
	if err != nil {
		return c, err
	}
	var result struct {
		ID                 string `json:"operation_id"`
		Isolation          string
		Changes, Conflicts []struct{}
	}
	if json.Unmarshal(out, &result) != nil || len(result.Changes) != editedFiles || len(result.Conflicts) > 0 {
		return c, fmt.Errorf("want a plan of %d files without conflicts; got %s", editedFiles, out)
	}
	if result.Isolation != "overlay" {
		fmt.Fprintln(os.Stderr, "this system has no overlay; measuring a", result.Isolation)
	}
	_, err = a.run(ctx, project, a.binary, "deny", result.ID)
	return c, err
}

func (a *arena) addWorktree(ctx context.Context, project string) (cost, error) {
	tree := filepath.Join(a.dir, "worktree")
	_, c, err := a.measure(ctx, []string{tree, filepath.Join(project, ".git", "worktrees")}, project, "git", "worktree", "add", "--quiet", "--detach", tree)
	if err == nil {
		_, err = a.run(ctx, project, "git", "worktree", "remove", "--force", tree)
	}
	return c, err
}

// measure runs a program, and returns its time and how much the folders grew.
func (a *arena) measure(
	ctx context.Context, folders []string, dir, program string, args ...string,
) ([]byte, cost, error) {
	before, err := a.diskKiB(ctx, folders)
	if err != nil {
		return nil, cost{}, err
	}
	start := time.Now()
	out, err := a.run(ctx, dir, program, args...)
	elapsed := time.Since(start)
	if err != nil {
		return nil, cost{}, err
	}
	after, err := a.diskKiB(ctx, folders)
	return out, cost{elapsed.Seconds() * 1000, after - before}, err
}

func (a *arena) diskKiB(ctx context.Context, folders []string) (total float64, err error) {
	for _, folder := range folders {
		if _, err := os.Stat(folder); err != nil {
			continue
		}
		out, err := a.run(ctx, a.dir, "du", "-sk", folder)
		if err != nil {
			return 0, err
		}
		var kib float64
		if _, err := fmt.Sscan(string(out), &kib); err != nil {
			return 0, fmt.Errorf("read the size of %s: %w", folder, err)
		}
		total += kib
	}
	return total, nil
}
