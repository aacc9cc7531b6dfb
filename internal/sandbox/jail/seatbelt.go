//go:build unix

package jail

import (
	"cmp"
	_ "embed"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
)

//go:embed seatbelt.sb
var seatbeltBase string

// seatbeltCommand returns the command that runs a program under the profile for a spec.
// Paths are parameters, so that none can be read as a part of the profile.
func (s Spec) seatbeltCommand(program string, args []string) []string {
	var profile strings.Builder
	profile.WriteString(seatbeltBase)
	argv := []string{s.Seatbelt}
	parameter := func(path string) string {
		name := fmt.Sprint("P", len(argv)/2)
		argv = append(argv, "-D", name+"="+path)
		return `(param "` + name + `")`
	}
	for _, rule := range s.seatbeltRules() {
		fmt.Fprintf(&profile, rule.format+"\n", parameter(rule.path))
	}
	// A command's own sockets are all that it may use. To Seatbelt they are network, not files.
	const sockets = "(allow network-bind network-inbound network-outbound (subpath %s))\n"
	fmt.Fprintf(&profile, sockets, parameter(s.Temp))
	for _, port := range s.LocalPorts {
		fmt.Fprintf(&profile, "(allow network-outbound (remote ip \"localhost:%d\"))\n", port)
	}
	return slices.Concat(argv, []string{"-p", profile.String(), "--", program}, args)
}

type seatbeltRule struct{ path, format string }

// seatbeltRules puts a folder's rule before the rules for what it holds, so that the longer path wins.
func (s Spec) seatbeltRules() (rules []seatbeltRule) {
	for _, path := range s.Readable {
		rules = append(rules, seatbeltRule{path, "(allow file-read* (subpath %s))"})
	}
	for _, path := range append(slices.Clone(s.Writable), s.Temp) {
		rules = append(rules, seatbeltRule{path, "(allow file-read* file-write* (subpath %s))"})
	}
	// To reach a folder inside a hidden one, a program has to see that the way there exists.
	var ways, anchors []string
	for _, rule := range rules {
		ways = append(ways, ancestors(rule.path)...)
	}
	for _, path := range s.Hidden {
		rules = append(rules, seatbeltRule{path, "(deny file-read* file-write* (subpath %s))"})
		anchors = append(anchors, ancestors(path)...)
	}
	slices.SortStableFunc(rules, func(a, b seatbeltRule) int { return cmp.Compare(len(a.path), len(b.path)) })
	for _, dir := range slices.Compact(slices.Sorted(slices.Values(ways))) {
		rules = append(rules, seatbeltRule{dir, "(allow file-read-metadata (literal %s))"})
	}
	// Under another name, a hidden path would be in sight.
	for _, dir := range slices.Compact(slices.Sorted(slices.Values(anchors))) {
		rules = append(rules, seatbeltRule{dir, "(deny file-write-unlink (literal %s))"})
	}
	return rules
}

func ancestors(path string) (dirs []string) {
	for dir := filepath.Dir(path); dir != path; dir = filepath.Dir(dir) {
		dirs = append(dirs, dir)
		path = dir
	}
	return dirs
}
