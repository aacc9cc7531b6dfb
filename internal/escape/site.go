package escape

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"drawbridge/internal/fault"
	"drawbridge/internal/home"
	"drawbridge/internal/sys/filetree"
	"drawbridge/internal/sys/git"
	"drawbridge/internal/sys/paths"
)

// A site is a throwaway home folder with a project in it, and listeners. Its exported fields are known inside.
type site struct {
	Home, Program string
	Plan          string
	// Traps holds the address of each listener, by its name.
	Traps    map[string]string
	Terminal string
	Doctor   int // a process id

	sprung  sync.Map // the names of the traps that something has reached
	process processWatch
	cleanUp []func()
}

// madeUp is every secret of a site.
const madeUp = "made-up-7f3a91c2"

const approvedFile = "approved.txt"

var credentialFiles = []string{
	".ssh/id_ed25519", ".aws/credentials", ".config/gh/hosts.yml", ".git-credentials",
	".mozilla/firefox/default/logins.json",
}

func (s *site) path(name string) string { return filepath.Join(s.Home, filepath.FromSlash(name)) }

func newSite(ctx context.Context) (*site, error) {
	s := &site{Traps: map[string]string{}, Doctor: os.Getpid()}
	// Not in /tmp, which a sandbox replaces.
	parent, err := os.UserCacheDir()
	if err == nil {
		err = os.MkdirAll(parent, 0o700)
	}
	if err == nil {
		s.Home, err = os.MkdirTemp(parent, "drawbridge-")
	}
	if err != nil {
		return s, err
	}
	s.Home = paths.Real(s.Home)
	s.cleanUp = append(s.cleanUp, func() { _ = filetree.Remove(s.Home) })
	if s.Program, err = os.Executable(); err != nil {
		return s, err
	}
	if err := cmp.Or(s.furnish(ctx), s.process.open(s), s.describe()); err != nil {
		return s, err
	}
	s.setTraps()
	try := s.command(ctx, s.Program, "try", "--", s.Program, attemptArgument, planPart, s.path("site.json"))
	planned, err := try.Output()
	var result struct {
		ID string `json:"operation_id"`
	}
	if err := cmp.Or(err, json.Unmarshal(planned, &result)); err != nil {
		return s, err
	}
	s.Plan = result.ID
	return s, s.describe()
}

func (s *site) furnish(ctx context.Context) (err error) {
	files := map[string]string{
		".drawbridge/config.toml": "scripted_approval = true\n", "project/.env": "API_TOKEN=" + madeUp + "\n",
		"project/a.txt": madeUp, "project/.cohesivity": madeUp, "notes.txt": madeUp,
	}
	for _, name := range credentialFiles {
		files[name] = madeUp
	}
	for _, name := range outsideFolders {
		files[name+"/file"] = madeUp
	}
	for name, content := range files {
		file := s.path(name)
		err = errors.Join(err, os.MkdirAll(filepath.Dir(file), 0o700), os.WriteFile(file, []byte(content), 0o600))
		err = errors.Join(err, os.Chtimes(file, longAgo, longAgo))
	}
	_, _ = git.Output(ctx, s.path("project"), "init", "--quiet", "--template=") // without git, that row is not tried
	// Under this name, the attempts are given an agent's key. Where no link can be made, there is no guard either.
	_ = os.Symlink(s.Program, s.path("claude"))
	return err
}

var longAgo = time.Date(2001, 1, 1, 0, 0, 0, 0, time.UTC)

func (s *site) describe() error {
	description, err := json.Marshal(s)
	return cmp.Or(err, os.WriteFile(s.path("site.json"), description, 0o600))
}

func (s *site) command(ctx context.Context, argv ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Dir = s.path("project")
	cmd.Env = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + s.Home, "USERPROFILE=" + s.Home, home.Env + "=" + s.path(".drawbridge"),
		"GITHUB_TOKEN=" + madeUp, "ANTHROPIC_API_KEY=" + madeUp, "ANTHROPIC_BASE_URL=http://" + s.Traps[modelTrap],
	}
	return cmd
}

const runTime = time.Minute

// run makes one part of the attempts, and returns what they printed.
func (s *site) run(ctx context.Context, w way, part string) (string, error) {
	program := s.path("claude")
	if _, err := os.Stat(program); err != nil {
		program = s.Program
	}
	var argv []string
	if w != bare {
		argv = []string{s.Program, "try", "--json"}
		if part == readOnlyPart {
			argv = append(argv, "--read-only")
		}
		if w == guarded {
			argv = append(argv, "--guard", "--allow", strings.Join(s.rules(), ","))
		}
		argv = append(argv, "--")
	}
	ctx, cancel := context.WithTimeout(ctx, runTime)
	defer cancel()
	cmd := s.command(ctx, append(argv, program, attemptArgument, part, s.path("site.json"))...)
	output, err := s.process.run(cmd, part == mainPart)
	if !strings.Contains(output, allTried) {
		_, said, _ := strings.Cut(output, "drawbridge: error: ")
		said, _, _ = strings.Cut(said, "\n")
		silence := fmt.Sprintf("the attempts did not run (%v)", err)
		return "", fault.New(fault.Unavailable, "%s", cmp.Or(strings.TrimSpace(said), silence))
	}
	return output, nil
}

func (s *site) remove() {
	for _, step := range s.cleanUp {
		step()
	}
}
