package land

import (
	"context"
	"fmt"
	"io"
	"os"
	"path"
	"strings"

	"drawbridge/internal/gate/plan"
	"drawbridge/internal/sys/blob"
	"drawbridge/internal/sys/git"
	"drawbridge/internal/workspace"
)

// Patch returns changes as `git apply` takes them, with names that start from the folder sub.
// Git writes it, in a repository of its own. Lost names the changes that no patch can hold whole.
func Patch(
	ctx context.Context, sub string, changes plan.Changes, content blob.Source,
) (patch []byte, lost []string, err error) {
	dir, err := os.MkdirTemp("", "drawbridge-patch-")
	if err != nil {
		return nil, nil, err
	}
	defer os.RemoveAll(dir)
	repo := git.Repo{Dir: dir, Env: []string{"GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=" + os.DevNull}}
	if _, err := repo.Output(ctx, nil, "init", "--bare", "--template="); err != nil {
		return nil, nil, err
	}
	_, err = repo.Import(ctx, func(w io.Writer) error {
		for _, side := range []string{"before", "after"} {
			fmt.Fprintf(w, "commit refs/heads/%s\ncommitter <> 0 +0000\ndata 0\n", side)
			for _, c := range changes {
				s := map[string]workspace.State{"before": c.Before, "after": c.After}[side].InGit()
				if s == workspace.Absent {
					continue
				}
				name := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace(path.Join(sub, c.Path.String()))
				fmt.Fprintf(w, "M %s inline \"%s\"\ndata %d\n", s.Mode, name, s.Size)
				if err := blob.Copy(w, content, s.Hash); err != nil {
					return fmt.Errorf("%s: %w", c.Path, err)
				}
			}
		}
		return nil
	})
	if err != nil {
		return nil, nil, err
	}
	for _, c := range changes {
		oddMode := c.After.IsFile() && c.After.Mode&0o044 != 0o044 && c.After.Mode != workspace.NewFileMode()
		if oddMode || c.Before.InGit() == c.After.InGit() {
			lost = append(lost, c.Path.String())
		}
	}
	patch, err = repo.Output(ctx, nil, "diff-tree", "--patch", "--binary", "--find-renames", "before", "after")
	return patch, lost, err
}
