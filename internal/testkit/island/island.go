// Package island runs a test in a network of its own, from which nothing can be reached.
// Tests of the guard run there, so that a faulty guard does no harm.
//
// Beside loopback, an island has the addresses 203.0.113.0/24, which stand for the
// internet, names for some of those, and an empty /run of 64 MiB. Any user can listen on any port.
package island

import (
	"bytes"
	"net"
	"os"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"drawbridge/internal/testkit"
)

// The addresses. Own is that of an interface, and Public is not.
const (
	Own    = "203.0.113.1"
	Public = "203.0.113.5"
)

// NameServer is where look-ups go that /etc/hosts does not answer. Nothing listens there at first.
const NameServer = "203.0.113.53"

const hosts = "127.0.0.1 localhost inward.test\n" + Own + " own.test\n" +
	Public + " allowed.test other.test files.cdn.test model.test registry.test\n"

const insideVariable = "DRAWBRIDGE_TEST_ISLAND"

// Run runs body on a new island, with these variables too. Call it at most
// once in a test, and first: what comes before runs twice.
func Run(t *testing.T, body func(t *testing.T), env ...string) {
	t.Helper()
	if isInside(t) {
		body(t)
		return
	}
	t.Parallel()
	cmd, err := Again("-test.v", "-test.run="+Exactly(t.Name()))
	if err != nil {
		testkit.Missing(t, "there are no network namespaces here: "+err.Error())
	}
	cmd.Env = append(cmd.Env, env...)
	// The signal at a parent's death follows the thread that forked, not the process.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	output, err := cmd.CombinedOutput()
	if cmd.ProcessState == nil {
		testkit.Missing(t, "this user cannot create namespaces: "+err.Error())
	}
	Adopt(t)(output, err)
}

func isInside(t testing.TB) bool {
	t.Helper()
	if os.Getenv(insideVariable) == "" {
		return false
	}
	interfaces, err := net.Interfaces()
	if err != nil || len(interfaces) > 1 && interfaces[1].Flags&net.FlagUp != 0 {
		t.Fatalf("%s is set outside an island; unset it", insideVariable)
	}
	return true
}

// Exactly returns the -test.run pattern that selects one test and its subtests.
func Exactly(name string) string {
	return "^" + strings.ReplaceAll(regexp.QuoteMeta(name), "/", "$/^") + "$"
}

// Adopt returns a function that makes the outcome of t that of a process which has run it.
func Adopt(t *testing.T) func(output []byte, err error) {
	return func(output []byte, err error) {
		t.Helper()
		switch {
		case err != nil:
			t.Fatalf("the isolated test failed: %v\n%s", err, output)
		case bytes.Contains(output, []byte("--- SKIP: "+t.Name()+" (")):
			t.Skipf("the isolated test was skipped:\n%s", output)
		case !bytes.Contains(output, []byte("--- PASS: "+t.Name()+" (")):
			t.Fatalf("the isolated process did not run this test; is its name the same on every run?\n%s", output)
		default:
			t.Logf("inside the namespaces:\n%s", output)
		}
	}
}

// Listen listens at an address of the island until the test ends.
func Listen(t testing.TB, address string) net.Listener {
	t.Helper()
	listener, err := net.Listen("tcp", address)
	testkit.Must(t, err)
	t.Cleanup(func() { listener.Close() })
	return listener
}
