package gate_test

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"drawbridge/internal/testkit"
)

const (
	inNamespace = "DRAWBRIDGE_TEST_IN_NAMESPACE"
	cannotMount = "cannot mount a tmpfs"
)

func TestARealDiskThatRunsFullLosesNothing(t *testing.T) {
	if os.Getenv(inNamespace) == "" {
		rerunInNamespace(t)
		return
	}
	refusals := 0
	for pages, written := 0, false; !written; pages++ {
		written = true
		t.Run(strconv.Itoa(pages)+" pages free", func(t *testing.T) {
			dir := t.TempDir()
			if err := syscall.Mount("tmpfs", dir, "tmpfs", 0, "nr_blocks=64"); err != nil {
				t.Fatalf("%s: %v", cannotMount, err)
			}
			t.Cleanup(func() { testkit.Must(t, syscall.Unmount(dir, syscall.MNT_DETACH)) })
			p := newProjectIn(t, dir, allOld)
			id := p.offer(oldToNew).ID

			var disk syscall.Statfs_t
			testkit.Must(t, syscall.Statfs(dir, &disk))
			ballast := filepath.Join(dir, "ballast")
			testkit.Must(t, os.WriteFile(ballast, make([]byte, (int(disk.Bavail)-pages)*os.Getpagesize()), 0o600))
			err := p.approve(id)
			if written = err == nil; !written {
				refusals++
				p.holds(allOld)
				if !strings.Contains(err.Error(), "no space left") {
					t.Errorf("the error does not name the cause: %v", err)
				}
			}
			testkit.Must(t, os.Remove(ballast))
			p.survives(id, err)
		})
	}
	if refusals < 3 {
		t.Errorf("the disk was full only %d times", refusals)
	}
}

func rerunInNamespace(t *testing.T) {
	cmd := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	cmd.Env = append(os.Environ(), inNamespace+"=1")
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNS,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
	}
	out, err := cmd.CombinedOutput()
	if _, ran := errors.AsType[*exec.ExitError](err); err != nil && !ran || strings.Contains(string(out), cannotMount) {
		testkit.Missing(t, "user namespaces with mounts are not allowed: "+err.Error())
	} else if err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
}
