// Package git asks git about the person's own repository. It never runs git in
// a folder that a sandboxed command could write, whose configuration could name
// any program.
package git

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"drawbridge/internal/sys/paths"
)

// LocationVariables would point git at another repository than the folder's.
var LocationVariables = []string{"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY", "GIT_PREFIX"}

// Output runs git in dir and returns what it printed.
func Output(ctx context.Context, dir string, args ...string) ([]byte, error) {
	return command(ctx, dir, args...).Output()
}

func command(ctx context.Context, dir string, args ...string) *exec.Cmd {
	// Without a folder for hooks, none runs, and a filter such as LFS cannot install its own.
	settings := []string{"-c", "core.hooksPath=" + os.DevNull, "-c", "core.fsmonitor=false", "--no-optional-locks"}
	cmd := exec.CommandContext(ctx, "git", append(settings, args...)...)
	cmd.Dir = dir
	cmd.Env = slices.DeleteFunc(append(os.Environ(), "GIT_NO_LAZY_FETCH=1"), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.Contains(LocationVariables, name)
	})
	return cmd
}

// Records splits the output of a command that was given -z.
func Records(output []byte) iter.Seq[string] {
	return strings.FieldsFuncSeq(string(output), func(r rune) bool { return r == 0 })
}

// Tracked returns the names in the index of the work tree at top and of its
// submodules. Outside a repository there are none. If git refuses the repository,
// the error has git's reason, and the names are those that [IndexNames] can read.
func Tracked(ctx context.Context, top string) (map[string]bool, error) {
	names := map[string]bool{}
	if Dir(top) == "" {
		return names, nil
	}
	output, err := Output(ctx, top, "ls-files", "-z", "--recurse-submodules")
	for name := range Records(output) {
		names[name] = true
	}
	if err == nil {
		return names, nil
	}
	index, _ := os.ReadFile(filepath.Join(Dir(top), "index"))
	return IndexNames(index), reasonOf(err)
}

// Holds reports whether any tracked file in the work tree at top has this text.
// The text may be a secret, so it is no argument.
func Holds(ctx context.Context, top, text string) bool {
	cmd := command(ctx, top, "grep", "--quiet", "--recurse-submodules", "--fixed-strings", "-f", "-")
	cmd.Stdin = strings.NewReader(text)
	return cmd.Run() == nil
}

// Unmodified returns the object id of each file that is as the index has it.
func Unmodified(ctx context.Context, top string) map[string]string {
	output, _ := Output(ctx, top, "ls-files", "-z", "-v", "--stage", "--cached", "--modified")
	ids := map[string]string{}
	for record := range Records(output) {
		// A modified file is listed twice, the second time with the tag C.
		info, name, _ := strings.Cut(record, "\t")
		if fields := strings.Fields(info); len(fields) == 4 && fields[0] == "H" {
			ids[name] = fields[2]
		} else {
			delete(ids, name)
		}
	}
	return ids
}

// Head returns the branch and the commit that are checked out. Either is "" if there is none.
func Head(ctx context.Context, top string) (branch, commit string) {
	gitDir := Dir(top)
	if gitDir == "" {
		return "", ""
	}
	// Every plan asks, and starting git would take as long as the rest of a small one.
	head, _ := os.ReadFile(filepath.Join(gitDir, "HEAD"))
	if branch, ok := strings.CutPrefix(strings.TrimSpace(string(head)), "ref: refs/heads/"); ok {
		if id, err := os.ReadFile(filepath.Join(CommonDir(gitDir), "refs", "heads", branch)); err == nil {
			return branch, strings.TrimSpace(string(id))
		}
	}
	repo := Repo{Dir: top}
	ref, _ := repo.Word(ctx, nil, "symbolic-ref", "--quiet", "HEAD")
	commit, _ = repo.Word(ctx, nil, "rev-parse", "--quiet", "--verify", "HEAD")
	return strings.TrimPrefix(ref, "refs/heads/"), commit
}

// Blobs returns the object id of each of the named files that a commit has.
func Blobs(ctx context.Context, top, commit string, names []string) map[string]string {
	names = slices.DeleteFunc(slices.Clone(names), func(name string) bool { return strings.Contains(name, "\n") })
	cmd := command(ctx, top, "cat-file", "--batch-check=%(objecttype) %(objectname)")
	cmd.Stdin = strings.NewReader(commit + ":" + strings.Join(names, "\n"+commit+":") + "\n")
	output, _ := cmd.Output()
	ids := map[string]string{}
	for i, line := range slices.Collect(strings.Lines(string(output))) {
		if id, isBlob := strings.CutPrefix(line, "blob "); isBlob {
			ids[names[i]] = strings.TrimSpace(id)
		}
	}
	return ids
}

// CheckedOut returns an object as git would write it at name: with the line ends
// that the project asks for, and through filters such as LFS.
func CheckedOut(ctx context.Context, top, id, name string) ([]byte, error) {
	content, err := Output(ctx, top, "cat-file", "--filters", "--path="+name, id)
	return content, reasonOf(err)
}

// reasonOf puts what git said in the place of its exit status.
func reasonOf(err error) error {
	if exit, ran := errors.AsType[*exec.ExitError](err); ran {
		said := string(exit.Stderr)
		if _, fatal, found := strings.Cut(said, "fatal: "); found && !strings.HasPrefix(said, "error: ") {
			said = fatal
		}
		reason, _, _ := strings.Cut(strings.TrimPrefix(said, "error: "), "\n")
		return errors.New(cmp.Or(reason, exit.Error()))
	}
	return err
}

// CommonDir returns the folder that holds the objects and branches of the
// repository whose work tree has gitDir. They differ for a linked work tree.
func CommonDir(gitDir string) string {
	text, err := os.ReadFile(filepath.Join(gitDir, "commondir"))
	if err != nil {
		return gitDir
	}
	dir := filepath.FromSlash(strings.TrimSpace(string(text)))
	if filepath.IsAbs(dir) {
		return filepath.Clean(dir)
	}
	return filepath.Join(gitDir, dir)
}

// Dir returns git's folder for the work tree at top, or "" if it is not one.
func Dir(top string) string {
	dir := filepath.Join(top, ".git")
	info, err := os.Stat(dir)
	if err != nil {
		return ""
	}
	if info.Mode().IsRegular() {
		text, _ := os.ReadFile(dir)
		target, ok := strings.CutPrefix(strings.TrimSpace(string(text)), "gitdir: ")
		if !ok {
			return ""
		}
		dir = filepath.FromSlash(target)
		if !filepath.IsAbs(dir) {
			dir = filepath.Join(top, dir)
		}
	}
	return paths.Real(dir)
}

// OutsideDir returns the folder that holds the objects and branches of the work
// tree at top, if that lies outside it, as for a linked work tree. Otherwise it is "".
func OutsideDir(top string) string {
	gitDir := Dir(top)
	if gitDir == "" {
		return ""
	}
	common := CommonDir(gitDir)
	if paths.Holds(top, common) {
		return ""
	}
	return common
}
