package audit_test

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"drawbridge/internal/gate/audit"
	"drawbridge/internal/home"
	"drawbridge/internal/sys/crashpoint"
	"drawbridge/internal/testkit"
)

func logIn(t *testing.T, dir string) audit.Log {
	root, err := os.OpenRoot(dir)
	testkit.Must(t, err)
	t.Cleanup(func() { root.Close() })
	return audit.Log{Records: root, HeadPath: filepath.Join(dir, "audit-head.json"), Key: home.Key(bytes.Repeat([]byte("test"), 8))}
}

// version1 returns a copy of the committed log, which has three entries.
func version1(t *testing.T) audit.Log {
	dir := t.TempDir()
	testkit.Must(t, os.CopyFS(dir, os.DirFS("testdata/v1")))
	return logIn(t, dir)
}

func lines(t *testing.T, l audit.Log) []string {
	text, err := l.Records.ReadFile(audit.FileName)
	testkit.Must(t, err)
	return slices.Collect(strings.Lines(string(text)))
}

func rewrite(t *testing.T, l audit.Log, lines ...string) {
	testkit.Must(t, l.Records.WriteFile(audit.FileName, []byte(strings.Join(lines, "")), 0o600))
}

func verifies(t *testing.T, l audit.Log, want int) {
	t.Helper()
	if entries, err := l.Verify(); err != nil || len(entries) != want {
		t.Fatalf("%d entries verify, want %d: %v", len(entries), want, err)
	}
}

var event = audit.Event{Type: audit.PlanRefused}

func TestVerifyFindsTampering(t *testing.T) {
	other := logIn(t, t.TempDir())
	for range 4 {
		testkit.Must(t, other.Append(event))
	}
	own, foreign := lines(t, version1(t)), lines(t, other)
	for name, c := range map[string]struct {
		lines []string
		sound int
		want  string
	}{
		"changed":         {[]string{own[0], strings.Replace(own[1], "approve", "decline", 1), own[2]}, 1, "audit.jsonl:2 does not verify: it was changed"},
		"first removed":   {own[1:], 0, "removed or reordered"},
		"middle removed":  {[]string{own[0], own[2]}, 1, "removed or reordered"},
		"reordered":       {[]string{own[0], own[2], own[1]}, 1, "removed or reordered"},
		"repeated":        {append(own[:3:3], own[2]), 3, "removed or reordered"},
		"last removed":    {own[:2], 2, "ends at entry 2 of 3"},
		"cut in a line":   {[]string{own[0], own[1], own[2][:40]}, 2, "ends at entry 2 of 3"},
		"emptied":         {nil, 0, "ends at entry 0 of 3"},
		"spliced":         {[]string{own[0], foreign[1], own[2]}, 1, "does not follow"},
		"another's log":   {foreign, 2, "not the entry that was written"},
		"an endless line": {[]string{own[0], strings.Repeat("x", 1<<17)}, 1, "audit.jsonl:2"},
	} {
		t.Run(name, func(t *testing.T) {
			l := version1(t)
			rewrite(t, l, c.lines...)
			if entries, err := l.Verify(); err == nil || !strings.Contains(err.Error(), c.want) || len(entries) != c.sound {
				t.Fatalf("got %d entries and %v, want %d and %q", len(entries), err, c.sound, c.want)
			}
			testkit.Must(t, l.Append(event))
			if _, err := l.Verify(); err == nil {
				t.Error("a further entry covered it up")
			}
		})
	}
}

func TestALogWithoutItsHeadDoesNotVerify(t *testing.T) {
	l := version1(t)
	testkit.Must(t, os.Remove(l.HeadPath))
	if _, err := l.Verify(); err == nil || !strings.Contains(err.Error(), "cannot be checked") {
		t.Errorf("got %v", err)
	}
	testkit.Must(t, l.Append(event))
	verifies(t, l, 4)
}

func TestACrashIsNotTakenForTampering(t *testing.T) {
	l := version1(t)
	verifies(t, l, 3)
	crashpoint.Hook = func(step string) error {
		if step == "move the audit head" {
			return syscall.EIO
		}
		return nil
	}
	err := l.Append(event)
	crashpoint.Hook = nil
	testkit.Must(t, err)
	rewrite(t, l, append(lines(t, l), `{"version":1,"seq`)...)
	verifies(t, l, 4)
	testkit.Must(t, l.Append(event))
	verifies(t, l, 5)
}

func TestALaterVersionAsksForAnUpgrade(t *testing.T) {
	l := version1(t)
	entry, err := l.Key.Seal("audit", audit.Entry{Version: 2})
	testkit.Must(t, err)
	rewrite(t, l, append(lines(t, l), string(entry))...)
	_, ofEntry := l.Verify()
	testkit.Must(t, l.Key.WriteFile(l.HeadPath, "audit head", audit.Entry{Version: 2}))
	for _, err := range []error{ofEntry, l.Append(event)} {
		if err == nil || !strings.HasSuffix(err.Error(), "version 2, and this Drawbridge reads version 1; upgrade Drawbridge") {
			t.Errorf("got %v", err)
		}
	}
}
