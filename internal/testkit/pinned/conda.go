package pinned

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/gofrs/flock"
)

// A Conda is one version of a conda-forge package, which micromamba installs.
type Conda struct{ Name, Version string }

// Node22 runs the MCP conformance suite and sandbox-runtime, which need more than Node 20.
var Node22 = Conda{"nodejs", "22.22.3"}

// SeaweedFS is the S3 server of the tests.
var SeaweedFS = Conda{"seaweedfs", "4.18"}

// Goreleaser builds the release archives.
var Goreleaser = Conda{"goreleaser", "2.11.2"}

// AllConda lists every pinned conda-forge package.
var AllConda = []Conda{SeaweedFS, Node22, Goreleaser}

const finished = ".installed"

func (c Conda) String() string { return c.Name + "=" + c.Version }

func (c Conda) prefix() (string, error) {
	return Package{Name: "conda-" + c.Name, Version: c.Version}.prefix()
}

// Find returns the folder that holds c's programs.
func (c Conda) Find() (string, error) {
	prefix, err := c.prefix()
	if err != nil {
		return "", err
	}
	if _, err := os.Stat(filepath.Join(prefix, finished)); err != nil {
		return "", fmt.Errorf("%s is not installed; run go run ./internal/testkit/pinned/install: %w", c, err)
	}
	return filepath.Join(prefix, "bin"), nil
}

// Install is like [Conda.Find], but first downloads c if it is absent. A conda
// folder cannot be renamed, so a marker says that it is complete.
func (c Conda) Install(ctx context.Context) (string, error) {
	prefix, err := c.prefix()
	if err != nil {
		return "", err
	}
	if err := os.MkdirAll(filepath.Dir(prefix), 0o755); err != nil {
		return "", err
	}
	lock := flock.New(filepath.Join(filepath.Dir(prefix), "conda.lock"))
	if err := lock.Lock(); err != nil {
		return "", err
	}
	defer lock.Close()
	if bin, err := c.Find(); err == nil {
		return bin, nil
	}
	if err := os.RemoveAll(prefix); err != nil {
		return "", err
	}
	create := exec.CommandContext(ctx, "micromamba", "create", "--yes", "--quiet", "--prefix",
		prefix, "--override-channels", "--channel", "conda-forge", c.String())
	if out, err := create.CombinedOutput(); err != nil {
		return "", fmt.Errorf("install %s with micromamba, which must be on PATH: %w\n%s", c, err, out)
	}
	if err := os.WriteFile(filepath.Join(prefix, finished), nil, 0o644); err != nil {
		return "", err
	}
	return c.Find()
}
