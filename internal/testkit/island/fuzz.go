package island

import (
	"flag"
	"os"
	"regexp"
	"runtime"
	"slices"
	"testing"

	"drawbridge/internal/testkit"
)

// Fuzz is [Run] for a fuzz test, whose body adds the seeds and calls f.Fuzz.
func Fuzz(f *testing.F, body func()) {
	f.Helper()
	if isInside(f) {
		body()
		return
	}
	args := []string{"-test.run=" + Exactly(f.Name())}
	pattern := flag.Lookup("test.fuzz").Value.String()
	fuzzing := pattern != "" && regexp.MustCompile(pattern).MatchString(f.Name())
	if fuzzing {
		args = slices.Concat(os.Args[1:], args)
	}
	cmd, err := Again(args...)
	if err != nil {
		testkit.Missing(f, "there are no network namespaces here: "+err.Error())
	}
	runtime.LockOSThread() // for the same reason as in Run
	defer runtime.UnlockOSThread()
	output, err := cmd.CombinedOutput()
	switch {
	case cmd.ProcessState == nil:
		testkit.Missing(f, "this user cannot create namespaces: "+err.Error())
	case err != nil:
		f.Fatalf("the isolated test failed: %v\n%s", err, output)
	case fuzzing:
		f.Skipf("it was fuzzed inside the namespaces:\n%s", output)
	}
	f.Fuzz(func(*testing.T, []byte) {}) // which testing requires, although the seeds have run
}
