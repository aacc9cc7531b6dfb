package sandbox

import (
	"fmt"
	"path/filepath"
	"testing"

	"drawbridge/internal/testkit"
)

// Plain folders stand in for the kernel's, so this shows only which files are written.
func TestAGroupIsMadeWhereMemoryIsDelegated(t *testing.T) {
	root := testkit.Folder(t, map[string]string{
		"user/cgroup.controllers": "memory pids", "user/cgroup.subtree_control": "pids memory\n",
		"user/shell/cgroup.controllers": "memory pids", "user/shell/cgroup.subtree_control": "",
		"other/cgroup.controllers": "pids", "other/cgroup.subtree_control": "pids",
	})
	wanted := Limits{Memory: 1 << 30}
	g := joinGroup(filepath.Join(root, "user", "shell"), 42, wanted)
	got := fmt.Sprint(g.read("memory.max"), g.read("memory.swap.max"), g.read("cgroup.procs"))
	if filepath.Dir(string(g)) != filepath.Join(root, "user") || got != "[1073741824] [0] [42]" {
		t.Errorf("the group %s has %s", g, got)
	}
	for events, want := range map[string]bool{"oom 1\noom_kill 0\n": false, "oom 1\noom_kill 2\n": true} {
		if g.write("memory.events", events); g.ranOutOfMemory() != want {
			t.Errorf("with %q, running out should be %t", events, want)
		}
	}
	if g := joinGroup(filepath.Join(root, "other"), 42, wanted); g != "" {
		t.Errorf("without the memory controller there is the group %s", g)
	}
}
