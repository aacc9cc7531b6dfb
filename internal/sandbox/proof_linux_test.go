package sandbox

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"drawbridge/internal/home"
	"drawbridge/internal/network"
	"drawbridge/internal/sandbox/jail"
	"drawbridge/internal/testkit"
	"drawbridge/internal/testkit/island"
	"drawbridge/internal/workspace"
)

// Scripts stand in for sandbox-exec, so this tests all around the profile, and not the profile.
func TestSeatbeltHasToProveItselfAtEachStart(t *testing.T) {
	island.Run(t, func(t *testing.T) {
		const skipProfile = `while [ "$1" != -- ]; do shift; done; shift; [ "$1" != /proc/self/exe ] || { shift; set -- "$SELF" "$@"; }; `
		// These point an attempt at something else, so that it fails.
		const write, read, connection = `"$4"`, `"$5"`, `"$6"`
		attempting := func(write, read, connection string) string {
			return skipProfile + `[ "$2" != ` + proofArgument + ` ] || set -- "$1" "$2" "$3" ` + write + " " + read + " " + connection + `; exec "$@"`
		}
		for script, want := range map[string]string{
			skipProfile + `exec "$@"`:                     "let a write and a read and a connection through",
			attempting(write, "/none", "127.0.0.1:1"):     "let a write through",
			attempting("/none/x", read, "127.0.0.1:1"):    "let a read through",
			attempting("/none/x", "/none", connection):    "let a connection through",
			`echo "unbound variable" >&2; exit 65`:        "a plain command failed under the Seatbelt profile",
			`exit 0`:                                      "a plain command did not run",
			attempting("/none/x", "/none", "127.0.0.1:1"): "",
		} {
			box, err := confineWith(t, script)
			if want != "" {
				if err == nil || !strings.Contains(err.Error(), want) {
					t.Errorf("%s: got %v, want %q", script, err, want)
				}
				continue
			}
			testkit.Must(t, err)
			const check = `case $HTTPS_PROXY in http://drawbridge:*) grep -q drawbridge-placeholder ~/.cli/auth ;; *) false ;; esac`
			status, err := box.Run(t.Context(), Command{Argv: []string{"sh", "-c", check}}, func(network.Report) {})
			if box.Close(); status != 0 || err != nil || !box.Enforced || box.Network.Mode != network.Offline {
				t.Errorf("the command ended with %d and %v, in %+v", status, err, box.Report)
			}
		}
	})
}

func confineWith(t *testing.T, script string) (*Box, error) {
	self, err := os.Executable()
	testkit.Must(t, err)
	dir := testkit.Folder(t, map[string]string{"sandbox-exec": "#!/bin/sh\nSELF=" + self + "\n" + script, ".cli/auth": "real", "copy/a": "", "project/a": ""})
	t.Setenv("HOME", dir)
	t.Setenv("PATH", "/bin")
	seatbelt = filepath.Join(dir, "sandbox-exec")
	testkit.Must(t, os.Chmod(seatbelt, 0o755))
	h, err := home.At(filepath.Join(dir, ".drawbridge"))
	testkit.Must(t, err)
	project, err := workspace.Open(filepath.Join(dir, "project"), h)
	testkit.Must(t, err)
	t.Cleanup(func() { project.Close() })
	profile := Profile{Private: []string{dir + "/.cli"}, Model: func(m *Model) { m.Show(dir+"/.cli/auth", []byte(Placeholder)) }}
	reach, err := NewReach(t.Context(), project, Access{Guard: network.Guard{Mode: network.Offline}, Profile: profile})
	testkit.Must(t, err)
	return reach.Confine(Layout{
		Isolation: Copy, Elsewhere: true, Top: project.Top(), Root: dir + "/copy", Git: dir + "/git", Scratch: h.Path("scratch"),
		Door: jail.Door{Path: h.Path("door"), Key: "key"},
	})
}
