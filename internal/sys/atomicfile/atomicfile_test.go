package atomicfile_test

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"drawbridge/internal/sys/atomicfile"
)

func TestAWriteThatFailsLeavesOnlyTheOldFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "file")
	if err := atomicfile.Create(path, []byte("old"), 0o600); err != nil {
		t.Fatal(err)
	}
	if err := atomicfile.Create(path, []byte("new"), 0o600); !errors.Is(err, fs.ErrExist) {
		t.Errorf("creating it again: %v", err)
	}
	err := atomicfile.Stream(path, 0o600, func(w io.Writer) error {
		_, _ = w.Write(make([]byte, 1<<16))
		return syscall.ENOSPC
	})
	if !errors.Is(err, syscall.ENOSPC) {
		t.Errorf("streaming: %v", err)
	}
	content, _ := os.ReadFile(path)
	if entries, _ := os.ReadDir(filepath.Dir(path)); len(entries) != 1 || string(content) != "old" {
		t.Errorf("left %v, with %q in the file", entries, content)
	}
}

func TestSeveralFilesAppearOnlyAfterWhatComesFirst(t *testing.T) {
	for name, c := range map[string]struct {
		first  error
		second string
		want   string
	}{
		"all goes well":            {nil, "b", "a b"},
		"the first step fails":     {syscall.ENOSPC, "b", ""},
		"a file cannot be written": {nil, "missing/b", ""},
	} {
		t.Run(name, func(t *testing.T) {
			root, err := os.OpenRoot(t.TempDir())
			if err != nil {
				t.Fatal(err)
			}
			defer root.Close()
			err = atomicfile.WriteAll(func() error {
				if _, err := root.Stat("a"); err == nil {
					t.Error("a file appeared early")
				}
				return c.first
			}, 0o600, atomicfile.File{Root: root, Name: "a", Data: []byte("a")}, atomicfile.File{Root: root, Name: c.second, Data: []byte("b")})
			var left []string
			entries, _ := os.ReadDir(root.Name())
			for _, entry := range entries {
				content, _ := root.ReadFile(entry.Name())
				left = append(left, string(content))
			}
			if strings.Join(left, " ") != c.want || (err == nil) != (c.want != "") {
				t.Errorf("left %q, with the error %v", left, err)
			}
		})
	}
}
