package sandbox

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// A group is the folder of a control group, in version 2, that holds one box. It is "" if there is none.
type group string

const groupPrefix = "drawbridge-"

// ownGroup returns the folder of this process's group, or "".
func ownGroup() string {
	table, _ := os.ReadFile("/proc/self/cgroup") // only Linux has it
	if path, unified := strings.CutPrefix(string(table), "0::"); unified {
		return filepath.Join("/sys/fs/cgroup", strings.TrimSpace(path))
	}
	return ""
}

// joinGroup moves a process to a new group with a limit on memory. That goes below the
// nearest group above own that has been delegated to this user, as systemd does with a session's.
func joinGroup(own string, pid int, wanted Limits) group {
	if own == "" || wanted.Memory == 0 {
		return ""
	}
	for dir := own; group(dir).read("cgroup.controllers") != nil; dir = filepath.Dir(dir) {
		if !slices.Contains(group(dir).read("cgroup.subtree_control"), "memory") {
			continue
		}
		removeStaleGroups(dir)
		g := group(filepath.Join(dir, groupPrefix+rand.Text()))
		if os.Mkdir(string(g), 0o755) == nil && g.write("memory.max", wanted.Memory) && g.write("cgroup.procs", pid) {
			g.write("memory.swap.max", 0) // which a system without swap lacks
			return g
		}
		g.remove()
		break
	}
	return ""
}

// removeStaleGroups removes those of earlier turns. The kernel keeps one that is in use.
func removeStaleGroups(dir string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		info, err := entry.Info()
		if err == nil && strings.HasPrefix(entry.Name(), groupPrefix) && time.Since(info.ModTime()) > time.Minute {
			group(filepath.Join(dir, entry.Name())).remove()
		}
	}
}

// read returns the words of a file, or nil if there is no such file.
func (g group) read(name string) []string {
	text, err := os.ReadFile(filepath.Join(string(g), name))
	if err != nil {
		return nil
	}
	return append([]string{}, strings.Fields(string(text))...)
}

func (g group) write(name string, value any) bool {
	return os.WriteFile(filepath.Join(string(g), name), fmt.Append(nil, value), 0o644) == nil
}

func (g group) limitProcesses(limit uint64) bool { return limit > 0 && g.write("pids.max", limit) }

// ranOutOfMemory reports whether the kernel has killed a process for the group's limit.
func (g group) ranOutOfMemory() bool {
	if g == "" {
		return false
	}
	events := g.read("memory.events")
	at := slices.Index(events, "oom_kill")
	return at >= 0 && at+1 < len(events) && events[at+1] != "0"
}

func (g group) remove() { os.Remove(string(g)) }
