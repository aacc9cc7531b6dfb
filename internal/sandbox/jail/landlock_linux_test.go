package jail

import (
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"testing"

	"drawbridge/internal/testkit"
)

// The command of these tests is the test binary, told by its environment what to try.
const actionVariable, pathVariable = "JAIL_TEST_ACTION", "JAIL_TEST_PATH"

const refused = 3

func TestMain(m *testing.M) {
	path := os.Getenv(pathVariable)
	var err error
	switch os.Getenv(actionVariable) {
	case "":
		os.Exit(m.Run())
	case "read":
		_, err = os.ReadFile(path)
	case "write":
		err = os.WriteFile(path, []byte("new"), 0o600)
	case "truncate":
		err = os.Truncate(path, 0)
	case "connect":
		_, err = net.Dial("unix", path)
	}
	if err != nil {
		os.Exit(refused)
	}
}

func TestEachVersionOfLandlockEnforcesWhatItCan(t *testing.T) {
	const never = 1000
	for _, version := range []int{1, 2, LandlockTruncate, LandlockScopes - 1, LandlockScopes, LandlockSockets - 1, LandlockSockets} {
		t.Run(fmt.Sprint("version ", version), func(t *testing.T) {
			if LandlockVersion() < min(version, LandlockScopes) {
				testkit.Missing(t, "this kernel's Landlock is absent or too old")
			}
			if LandlockVersion() < version {
				t.Skip("this needs a later kernel, which no script can install")
			}
			dir, err := os.MkdirTemp("", "jail-") // short enough for a socket
			check(t, err)
			t.Cleanup(func() { os.RemoveAll(dir) })
			dir, err = filepath.EvalSymlinks(dir)
			check(t, err)
			check(t, os.Mkdir(dir+"/own", 0o700))
			for _, name := range []string{"/other", "/hidden"} {
				check(t, os.WriteFile(dir+name, []byte("old"), 0o600))
			}
			for _, address := range []string{dir + "/socket", "@" + dir} {
				listener, err := net.Listen("unix", address)
				check(t, err)
				t.Cleanup(func() { listener.Close() })
			}
			spec := Spec{Confinement: Confinement{Landlock: version}, Temp: dir + "/own", Hidden: []string{dir + "/hidden"}}

			for _, c := range []struct {
				action, path string
				refusedSince int
			}{
				{"read", dir + "/other", never},
				{"write", dir + "/own/file", never},
				{"read", dir + "/hidden", 1},
				{"write", dir + "/other", 1},
				{"truncate", dir + "/other", LandlockTruncate},
				{"connect", "@" + dir, LandlockScopes},
				{"connect", dir + "/socket", LandlockSockets},
			} {
				want := 0
				if version >= c.refusedSince {
					want = refused
				}
				if got := statusIn(t, spec, actionVariable+"="+c.action, pathVariable+"="+c.path); got != want {
					t.Errorf("%s %s: status %d, want %d", c.action, c.path, got, want)
				}
			}
		})
	}
}

func statusIn(t *testing.T, spec Spec, env ...string) int {
	t.Helper()
	self, err := os.Executable()
	check(t, err)
	p, err := Start(spec, Files{})
	check(t, err)
	defer p.Close()
	status, err := p.Run(t.Context(), Command{Argv: []string{self}, Dir: "/", Env: env})
	check(t, err)
	return status
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestADoorLetsInOnlyWhoHasItsKey(t *testing.T) {
	door := Door{Path: filepath.Join(t.TempDir(), "door"), Key: "right"}
	p, err := Start(Spec{Door: door}, Files{})
	check(t, err)
	defer p.Close()
	for key, want := range map[string]error{"right": nil, "wrong": ErrEnded, "": ErrEnded} {
		mark := filepath.Join(t.TempDir(), "mark")
		_, err := Door{door.Path, key}.Run(t.Context(), Command{Argv: []string{"/bin/touch", mark}, Dir: "/"}, Files{})
		if _, unmarked := os.Stat(mark); !errors.Is(err, want) || (unmarked == nil) != (want == nil) {
			t.Errorf("with the key %q: %v, and %v", key, err, unmarked)
		}
	}
}
