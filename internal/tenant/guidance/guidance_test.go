package guidance

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"drawbridge/internal/text/textfile"
)

func TestOnlyTheBlockChanges(t *testing.T) {
	block := begin + "\n" + Text + end
	crlf := strings.ReplaceAll(block, "\n", "\r\n")
	quoted := "```\n" + begin + "\n" + end + "\n```\n"
	for before, want := range map[string]string{
		"":                                      block + "\n",
		"caf\xe9":                               "caf\xe9\n\n" + block + "\n",
		"\ufeff# Café \r\n":                     "\ufeff# Café \r\n\r\n" + crlf + "\r\n",
		quoted:                                  quoted + "\n" + block + "\n",
		"a\n" + begin + "\nold\n" + end + "\nb": "a\n" + block + "\nb",
		begin + "\nmine\n":                      "",
		end + "\n" + begin + "\n":               "",
		"```go\n":                               "",
	} {
		if got, err := withBlock([]byte(before)); string(got) != want || (err != nil) != (want == "") {
			t.Errorf("%q became %q, %v", before, got, err)
		}
	}
	wide := []byte("\xff\xfea\x00\n\x00")
	if got, _ := withBlock(wide); !bytes.HasPrefix(got, wide) || string(textfile.Decode(got)) != "a\n\n"+block+"\n" {
		t.Errorf("UTF-16 became %q", got)
	}
}

func TestLinksAreNotFollowedAndNoFileIsMade(t *testing.T) {
	root, outside := t.TempDir(), filepath.Join(t.TempDir(), "theirs.md")
	if stale, notes := Stale(root); stale != nil || notes != nil {
		t.Errorf("an empty folder gives %q, %q", stale, notes)
	}
	for _, err := range []error{
		os.WriteFile(outside, nil, 0o644), os.WriteFile(filepath.Join(root, "AGENTS.md"), nil, 0o644),
		os.Symlink("AGENTS.md", filepath.Join(root, "CLAUDE.md")), os.Symlink(outside, filepath.Join(root, "README.md")),
	} {
		if err != nil {
			t.Fatal(err)
		}
	}
	stale, notes := Stale(root)
	if !slices.Equal(stale, []string{"AGENTS.md"}) || !slices.Equal(notes, []string{"README.md is left alone: it is a link"}) {
		t.Errorf("got %q, %q", stale, notes)
	}
}

func FuzzTheBlockIsAddedOnce(f *testing.F) {
	for _, seed := range []string{"", "a\r", "a\r\nb", "~~~\n~~~", "\xfe\xff\x00a", begin + "\n" + end} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, before []byte) {
		once, err := withBlock(before)
		if err != nil {
			return
		}
		if !bytes.Contains(textfile.Decode(before), []byte(begin)) && !bytes.HasPrefix(once, before) {
			t.Errorf("%q lost bytes: %q", before, once)
		}
		if twice, err := withBlock(once); err != nil || bytes.Count(twice, []byte("B")) != bytes.Count(once, []byte("B")) {
			t.Errorf("%q then became %q, %v", once, twice, err)
		}
	})
}
